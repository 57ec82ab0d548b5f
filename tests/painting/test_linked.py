"""The folded kernels against the textbook recursion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from painting import textbook
from stages import paint_recipients

from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.options.painting import PaintOptions
from finedeme.painting.linked import copying as linked
from finedeme.painting.linked import folding, imputing
from finedeme.painting.linked.copying import Painter, Panel, Sweep
from finedeme.painting.linked.imputing import Imputer
from finedeme.simulation import simulate


def painted(alleles, morgans, ploidy, ne, mu, region=100, **options):
    names = [f"s{number}" for number in range(alleles.shape[1] // ploidy)]
    places = 100 * np.cumsum([0, *morgans])
    data = Haplotypes(alleles.T, np.arange(len(alleles)), names, places)
    chosen = PaintOptions(ne=ne, mu=mu, region_chunks=region, **options)
    return paint_recipients([data], chosen, Runtime(1)).totals


def assert_exact(alleles, morgans, ploidy, ne, mu, rtol=2e-5):
    morgans = np.diff(100 * np.cumsum([0, *morgans])) / 100
    owners = np.arange(alleles.shape[1]) // ploidy
    counts, lengths, *_ = textbook.paint(alleles, morgans, owners, ne, mu)
    totals = painted(alleles, morgans, ploidy, ne, mu)
    np.testing.assert_allclose(totals.counts, counts, rtol=rtol, atol=1e-12)
    np.testing.assert_allclose(totals.lengths, lengths, rtol=rtol, atol=1e-12)


def sample(size, sites, **options):
    (data,) = simulate(1, size, 1, sites, **options).chromosomes
    return np.ascontiguousarray(data.alleles.T), np.diff(data.positions) * 1e-8


@given(
    seed=st.integers(0, 10**6),
    samples=st.integers(2, 20),
    ploidy=st.integers(1, 3),
    sites=st.integers(1, 60),
    kinds=st.integers(2, 5),
    mu=st.sampled_from([0.3, 1e-3, 1e-9]),
    ne=st.sampled_from([1e-2, 100, 1e6]),
)
def test_any_small_panel(seed, samples, ploidy, sites, kinds, mu, ne):
    rng = np.random.default_rng(seed)
    founders = rng.integers(kinds, size=(sites, 4))
    alleles = founders[:, rng.integers(4, size=samples * ploidy)]
    alleles[rng.random(alleles.shape) < 0.02] = 0
    alleles[0, :2] = 0, 1
    morgans = rng.exponential(1e-3, sites - 1) * (rng.random(sites - 1) < 0.8)
    assert_exact(alleles.astype(np.int8), morgans, ploidy, ne, mu)


@pytest.mark.parametrize("mu", [1e-3, 1e-8, 1e-15])
def test_sequence_density_and_tiny_mu(mu):
    assert_exact(*sample(9, 2500, rare=True, megabases=0.3), 2, 300, mu)


@pytest.mark.parametrize("mu", [1e-3, 1e-8])
def test_a_flat_map_takes_more_range_than_single_precision_has(mu):
    alleles, morgans = sample(8, 400, megabases=4)
    morgans[100:200] = 0
    assert_exact(alleles, morgans, 2, 3000, mu)


def test_errors_do_not_build_up_along_a_chromosome():
    alleles, morgans = sample(2, 12_000, megabases=100)
    assert_exact(alleles[:, :3], morgans, 1, 20_000, 1e-3)


def test_regions_close_where_the_textbook_closes_them():
    alleles, morgans = sample(12, 500, megabases=3)
    expected = textbook.paint(alleles, morgans, np.arange(24) // 2, 2000, 1e-3, 2.5)
    for ours, theirs in zip(painted(alleles, morgans, 2, 2000, 1e-3, 2.5), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-7)


def test_keeping_fewer_forward_values_gives_the_same(monkeypatch):
    alleles, morgans = sample(10, 1500)
    whole = painted(alleles, morgans, 2, 1000, 1e-3, 10)
    monkeypatch.setattr(linked, "KEPT_BYTES", 1)
    for ours, theirs in zip(painted(alleles, morgans, 2, 1000, 1e-3, 10), whole, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_identical_haplotypes_copy_nothing_from_their_owner():
    alleles, morgans = sample(6, 600)
    alleles[:, 1] = alleles[:, 0]
    assert not painted(alleles, morgans, 2, 3000, 1e-6).counts.diagonal().any()
    assert_exact(alleles, morgans, 2, 3000, 1e-6)


def test_the_unlinked_limit():
    alleles, morgans = sample(6, 200)
    counts = textbook.paint(alleles, morgans + np.inf, np.arange(12) // 2, 1, 0.01)[0]
    ours = painted(alleles, morgans, 2, None, 0.01, unlinked=True).counts
    np.testing.assert_allclose(ours, counts, rtol=1e-5)


@pytest.mark.parametrize("room", [1, imputing.KEPT_BYTES])
def test_likelihood_and_imputation(room, monkeypatch):
    monkeypatch.setattr(imputing, "KEPT_BYTES", room)
    alleles, morgans = sample(20, 500, megabases=3)
    recipients, donors = alleles[:, :4].copy(), alleles[:, 4:]
    recipients[np.random.default_rng(1).random(recipients.shape) < 0.3] = -1
    owners = 10 + np.arange(36)
    forest = folding.apart(folding.fold(donors, leaf_span=1))
    assert len(forest.roots) > 32
    painter = Painter(Panel(forest, morgans, owners, owners, 46), Imputer)
    likelihoods = painter.run(Sweep.log_likelihood, recipients, np.arange(4), 900, 1e-3)
    filled = painter.run(Imputer.fill, recipients, np.arange(4), 900, 1e-3)
    for lane, recipient in enumerate(recipients.T):
        copying, _, likelihood = textbook.posterior(recipient, donors, morgans, 900, 1e-3)
        assert likelihoods[lane] == pytest.approx(likelihood, rel=1e-5)
        likeliest = np.where(recipient < 0, (copying * donors).sum(axis=1) > 0.5, recipient)
        assert np.array_equal(filled[:, lane], likeliest)


@pytest.mark.parametrize("shape", [(9000, 3), (300, 700), (1, 1)])
def test_a_root_groups_exactly_the_equal_strings(shape):
    alleles = (np.random.default_rng(0).random(shape) < 5 / np.prod(shape) + 0.01).astype(np.int8)
    forest = folding.fold(alleles)
    spans = forest.nodes[forest.roots][:, [folding.START, folding.STOP]]
    assert [0, *spans[:, 1]] == [*spans[:, 0], len(alleles)]
    for (start, stop), labels in zip(spans, forest.labels, strict=True):
        strings = [column.tobytes() for column in alleles[start:stop].T]
        assert len(set(strings)) == len(set(labels)) == len(set(zip(strings, labels, strict=True)))


def test_a_missing_donor_allele_emits_like_the_average_known_one():
    alleles, morgans = sample(20, 300, rare=True, megabases=1)
    recipient, donors = alleles[:, :1], alleles[:, 2:].copy()
    donors[np.random.default_rng(1).random(donors.shape) < 0.02] = -1
    forward, expected = np.zeros(38), 0
    for own, row, stay in zip(recipient, donors, [0, *np.exp(-900 * morgans)], strict=True):
        prior, emission = stay * forward + (1 - stay) / 38, np.where(row == own, 0.999, 0.001)
        likelihood = np.average(emission[row >= 0], weights=prior[row >= 0])
        forward = prior * np.where(row >= 0, emission / likelihood, 1)
        expected += np.log(likelihood)
    owners = 1 + np.arange(38)
    painter = Painter(Panel(folding.fold(donors), morgans, owners, owners, 39), Sweep)
    found = painter.run(Sweep.log_likelihood, recipient, np.arange(1), 900, 1e-3)
    assert found[0] == pytest.approx(expected, rel=1e-5)

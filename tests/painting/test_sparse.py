"""The sparse painter, against the exact one and the textbook recursion."""

import pickle
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stages import read

import finedeme
from finedeme import limits
from finedeme.data.quality import Quality
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.options.painting import PaintOptions
from finedeme.painting.donors import Design
from finedeme.painting.inflation import squares
from finedeme.painting.linked import blocks, pieces
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.genome import Genome, Stretch
from finedeme.painting.paint import paint
from finedeme.painting.sparse import matrix
from finedeme.painting.sparse.painter import SLOTS, Copier, SparsePainter
from finedeme.painting.sparse.pbwt import WINDOW, index_of
from finedeme.painting.sparse.sampling import sample
from finedeme.simulation import simulate
from finedeme.workflow.store import load_matrix

FIXED = {"ne": 300, "mu": 1e-4}


def run(data, quality=None, runtime=None, **options):
    options, runtime = PaintOptions(**FIXED | options), runtime or Runtime(1)
    return paint(read(data, options, runtime), quality or Quality(), options, runtime)


def distance(first, second):
    """The mean over rows of the total variation."""
    first, second = (rows / rows.sum(axis=1, keepdims=True) for rows in (first, second))
    return np.abs(first - second).sum(axis=1).mean() / 2


@pytest.fixture(scope="module")
def demes():
    return simulate(3, 100, 2, 1500, megabases=8)


@pytest.fixture(scope="module")
def exact(demes):
    return run(demes.chromosomes)


@pytest.fixture(scope="module")
def sparse(demes):
    return run(demes.chromosomes, sparse=True)


def random_panel(seed, sites, haplotypes, kinds=2):
    rng = np.random.default_rng(seed)
    founders = rng.integers(kinds, size=(sites, 5))
    sources = rng.integers(5, size=(sites // 50 + 1, haplotypes)).repeat(50, axis=0)[:sites]
    alleles = np.take_along_axis(founders, sources, 1).astype(np.int8)
    alleles[rng.random(alleles.shape) < 0.005] = 0
    return alleles, rng


@given(seed=st.integers(0, 10**6), sites=st.integers(1, 200), haplotypes=st.integers(2, 40))
def test_the_index_is_sorted_by_reversed_prefixes(seed, sites, haplotypes):
    alleles, rng = random_panel(seed, sites, haplotypes)
    donors = np.union1d([0], np.flatnonzero(rng.random(haplotypes) < 0.6))
    index = index_of(alleles, donors)
    for window, stop in enumerate(index.starts[1:]):

        def start(one, two, stop=stop):
            return np.flatnonzero(alleles[:stop, one] != alleles[:stop, two]).max(initial=-1) + 1

        order, divergences = index.order[window, 1:-1, :2].T
        prefixes = [alleles[:stop, donor][::-1].tobytes() for donor in order]
        assert (sorted(order), prefixes) == (list(donors), sorted(prefixes))
        assert list(divergences[1:]) == list(map(start, order, order[1:]))
        for haplotype in range(haplotypes):
            if others := [start(haplotype, donor) for donor in donors if donor != haplotype]:
                assert index.places[window, haplotype, 1:].min() == min(others)


@given(
    seed=st.integers(0, 10**6),
    sites=st.integers(2, 150),
    samples=st.integers(3, 60),
    kinds=st.integers(2, 4),
    mu=st.sampled_from([1e-3, 1e-9]),
    ne=st.sampled_from([1, 100, 1e5]),
)
def test_the_recursion_is_the_textbooks_on_the_candidates(seed, sites, samples, kinds, mu, ne):
    alleles, rng = random_panel(seed, sites, 2 * samples, kinds)
    morgans, owners = rng.exponential(1e-3, sites - 1) + 1e-6, np.arange(2 * samples) // 2
    stretch = Stretch((SimpleNamespace(ploidy=np.full(samples, 2), shares=[1]),), morgans)
    genome = Genome(None, (stretch,), Design.of(["s"] * samples, None))
    painter = SparsePainter.of(genome, stretch, alleles, (), Fit(ne, mu, 0), Runtime(1))
    copier = Copier(painter, Fit(ne, mu, 0), np.array([1]))
    copier.choose(np.array([3]))
    copier.copy()
    runs = copier.found.runs[0, : copier.found.counts[0]]
    assert not (owners[runs[:, 0]] == 1).any()

    # A state for each run, one for each empty slot, and the background.
    windows = np.arange(sites)[:, None] // WINDOW
    held = (runs[:, 2] <= windows) & (windows <= runs[:, 3])
    for column in (0, 1):
        assert all(len(set(runs[here, column])) == here.sum() for here in held)
    matching = alleles[:, runs[:, 0]] == alleles[:, [3]]
    carriers = (alleles % 2 == alleles[:, [3]] % 2).mean(axis=1)
    emit = np.column_stack([held * np.where(matching, 1 - mu, mu), mu + (1 - 2 * mu) * carriers])
    prior = np.append(np.ones(len(runs)), max(2 * samples - 2 - painter.slots, 1))
    stay = np.exp(-ne * np.append(np.inf, morgans))[:, None]
    jump = (1 - stay) * prior / (2 * samples - 2)
    forward, backward, scale = np.zeros_like(emit), np.ones_like(emit), np.ones((sites, 1))
    for site in range(sites):
        forward[site] = emit[site] * (stay[site] * forward[site - 1] + jump[site])
        scale[site] = forward[site].sum()
        forward[site] /= scale[site]
    for site in range(sites - 1, 0, -1):
        ahead = emit[site] * backward[site] / scale[site]
        backward[site - 1] = stay[site] * ahead + jump[site] @ ahead
    counts = (emit * backward * jump / scale).sum(axis=0)
    lengths = np.diff(copier.model.edges) @ (forward * backward)
    cells = np.append(runs[:, 2] * (painter.slots + 1) + runs[:, 1], painter.slots)
    slack = 1e-4 + 100 * mu  # empty slots emit mu
    np.testing.assert_allclose(copier.passes.counts[cells, 0], counts, atol=slack * counts.max())
    np.testing.assert_allclose(copier.passes.lengths[cells, 0], lengths, atol=slack * lengths.max())


def test_it_is_close_to_the_exact_painting(exact, sparse):
    assert (exact.details["painter"], sparse.details["painter"]) == ("exact", "sparse")
    assert distance(sparse.lengths, exact.lengths) < 0.07
    assert distance(sparse.counts, exact.counts) < 0.1
    assert sparse.c == pytest.approx(exact.c, rel=0.15)
    np.testing.assert_allclose(sparse.lengths.sum(axis=1), exact.lengths.sum(axis=1), rtol=1e-3)
    assert not sparse.counts.diagonal().any()
    ours, theirs = (each.blocks.among(np.arange(300)) for each in (sparse, exact))
    assert distance(ours.reshape(-1, 300), theirs.reshape(-1, 300)) < 0.1


def test_sparse_blocks_change_no_matrix(demes, sparse, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_CELLS", 1)
    thinned = run(demes.chromosomes, sparse=True)
    np.testing.assert_allclose(thinned.counts, sparse.counts, rtol=1e-4)
    np.testing.assert_allclose(thinned.lengths, sparse.lengths, rtol=1e-4)
    assert thinned.c == pytest.approx(sparse.c, rel=1e-4)
    assert distance(thinned.blocks.among(np.arange(300)).sum(axis=0), sparse.lengths) < 0.05


@pytest.mark.parametrize("held_out", [(), ("ind5", "ind7")])
def test_a_large_study_has_sparse_matrices(demes, sparse, monkeypatch, held_out):
    monkeypatch.setattr(limits, "MAX_DENSE", 299)
    quality = Quality(held_out=held_out)
    large = run(demes.chromosomes, quality)
    assert large.sparse and not run(demes.chromosomes, exact=True).sparse
    for ours, theirs in ((large.counts, sparse.counts), (large.lengths, sparse.lengths)):
        np.testing.assert_allclose(ours.sum(axis=1), theirs.sum(axis=1), rtol=1e-3)
        assert distance(ours.toarray(), theirs) < 0.2
        assert ours[:, [5]].sum() > 0
    assert large.blocks.rows(np.arange(300), np.array([5])).any() == (not held_out)


def test_the_text_holds_the_painting_whole(demes, sparse, tmp_path):
    ours = finedeme.paint(demes.chromosomes, tmp_path / "a", sparse=True, quiet=True, **FIXED)
    np.testing.assert_allclose(ours.lengths, sparse.lengths, rtol=0.0055)
    shutil.copytree(tmp_path / "a", tmp_path / "b", ignore=shutil.ignore_patterns(".*"))
    again = load_matrix(tmp_path / "b")
    assert np.array_equal(again.counts, ours.counts) and np.array_equal(again.lengths, ours.lengths)
    assert np.array_equal(again.blocks.values, ours.blocks.values)


def test_workers_in_other_processes_give_the_same_bytes(demes, sparse):
    class Elsewhere(Runtime):
        def map(self, function, items):
            return (function(pickle.loads(pickle.dumps(item))) for item in items)

    again = run(demes.chromosomes, runtime=Elsewhere(1), sparse=True)
    assert np.array_equal(again.lengths, sparse.lengths)
    assert np.array_equal(again.blocks.values, sparse.blocks.values)


def test_a_donor_panel(demes):
    donors = {name: demes.labels[name] for name in demes.names[::2]}
    ours, theirs = (run(demes.chromosomes, donors=donors, sparse=s) for s in (True, False))
    assert distance(ours.lengths, theirs.lengths) < 0.01
    np.testing.assert_allclose(ours.blocks.rows(np.arange(300)).sum(0), ours.lengths, rtol=1e-4)


@pytest.mark.parametrize("ploidy", [1, 3, 15])
@pytest.mark.parametrize("group", [None, 2])
def test_any_ploidy_and_the_smallest_groups(demes, ploidy, group):
    names = [f"s{number}" for number in range(300 // ploidy)]
    data = [replace(each, alleles=each.alleles[::2], names=names) for each in demes.chromosomes]
    donors = group and {name: f"g{number // group}" for number, name in enumerate(names[4:])}
    ours, theirs = (run(data, donors=donors, sparse=s) for s in (True, False))
    assert distance(ours.lengths, theirs.lengths) < 0.1
    assert not ours.lengths[theirs.lengths == 0].any()


def test_neighbours_in_the_file_are_not_favoured_among_equals():
    alleles = np.random.default_rng(1).integers(2, size=(600, 4))
    sources = np.random.default_rng(0).integers(4, size=(12, 1000)).repeat(50, axis=0)
    data = Haplotypes(np.take_along_axis(alleles, sources, 1).T, 5000 * np.arange(600))
    lengths = run([data], sparse=True, ne=3000, mu=1e-6).lengths
    near = np.abs(np.subtract.outer(np.arange(500), np.arange(500))) < 100
    np.fill_diagonal(near, False)
    assert lengths[near].mean() == pytest.approx(lengths.mean(), rel=0.03)


def test_more_donors_are_held_where_many_tie(demes):
    def slots(alleles):
        sites, haplotypes = alleles.shape
        part = SimpleNamespace(ploidy=np.full(haplotypes // 2, 2), shares=np.ones(sites))
        stretch = Stretch((part,), np.full(sites - 1, 5e-5))
        genome = Genome(None, (stretch,), Design.of(["s"] * (haplotypes // 2), None))
        return SparsePainter.of(
            genome, stretch, alleles, (), Fit(300, 1e-4, 0.01), Runtime(1)
        ).slots

    assert slots(demes.chromosomes[0].alleles.T) == SLOTS[0]
    assert slots(random_panel(1, 600, 1000)[0]) > SLOTS[0]


def test_short_chunks_are_found_in_real_people(shared):
    folder = shared / "data/genotypes/hapmap3"
    options = {"maps": [folder / "chr2.map.gz"], "regions": ["2:1-20000000"], "ne": 216, "mu": 1e-3}
    ours, theirs = (run([folder / "chr2.phased.bcf"], sparse=s, **options) for s in (True, False))
    assert distance(ours.lengths, theirs.lengths) < 0.12


@given(seed=st.integers(0, 10**6), count=st.integers(0, 60), room=st.integers(1, 30))
def test_a_sample_of_a_row_fills_its_room_and_keeps_its_mean(seed, count, room):
    rng = np.random.default_rng(seed)
    values = (rng.lognormal(0, 2, count) * (rng.random(count) < 0.9)).astype(np.float32)
    donors, means = np.arange(count, dtype=np.uint32), np.zeros(count)
    for repeat in range(400):
        kept, columns = np.zeros(room, np.float32), np.zeros(room, np.uint32)
        size = sample(values, donors, repeat, kept, columns)
        assert size == np.count_nonzero(kept) == min(room, np.count_nonzero(values))
        assert kept.sum() == pytest.approx(values.sum(), rel=1e-4)
        means[columns[:size]] += kept[:size] / 400
    np.testing.assert_allclose(means, values, atol=0.02 * values.sum() / room)


@pytest.mark.parametrize("entries", [10**6, 3000])
def test_a_matrix_is_the_sum_of_its_blocks(demes, monkeypatch, entries):
    monkeypatch.setattr(blocks, "MOST_CELLS", 1)
    monkeypatch.setattr(matrix, "ENTRIES", entries)
    parts = run(demes.chromosomes, sparse=True).blocks
    whole = parts.among(np.arange(300)).sum(axis=0)
    added = matrix.added_up(parts, whole.sum(axis=1), 20)
    assert added.matrix.has_canonical_format
    np.testing.assert_allclose(added.squares, squares(whole), rtol=1e-4)
    ours = added.matrix.toarray()
    wanted = 60 * 300 if entries == 3000 else np.count_nonzero(whole)
    assert added.matrix.nnz == pytest.approx(wanted, abs=3)  # rounding may cost a row its last
    strong = whole >= np.where(ours > 0, ours, np.inf).min(axis=1, keepdims=True)
    np.testing.assert_allclose(ours[strong], whole[strong], rtol=1e-4)
    np.testing.assert_allclose(ours.sum(axis=1), whole.sum(axis=1), rtol=1e-4)


def test_a_flat_map_stays_in_range(demes):
    data = demes.chromosomes[0]
    places = np.concatenate([np.zeros(700), data.centimorgans[700:]])
    result = run([replace(data, centimorgans=places)], sparse=True, mu=1e-15)
    assert np.isfinite(result.counts).all() and np.isfinite(result.lengths).all()


def test_gaps_are_imputed_from_some_of_the_donors(demes, sparse, monkeypatch):
    monkeypatch.setattr(pieces, "IMPUTING_DONORS", 150)
    rng = np.random.default_rng(0)
    gappy = [
        replace(data, alleles=np.where(rng.random(data.alleles.shape) < 0.02, -1, data.alleles))
        for data in demes.chromosomes
    ]
    assert distance(run(gappy, sparse=True).lengths, sparse.lengths) < 0.1


@pytest.mark.parametrize("other", [{"exact": True}, {"region_chunks": 5}, {"unlinked": True}])
def test_options_that_rule_it_out_are_refused(demes, other):
    with pytest.raises(InputError, match="--sparse"):
        run(demes.chromosomes, sparse=True, **other)

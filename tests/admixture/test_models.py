"""The kernels against the same models written out as matrices."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from finedeme.admixture import jackknife
from finedeme.admixture.local import dating, likelihoods, source_kernels
from finedeme.admixture.local.calibration import Calibration, Segments, calibrate
from finedeme.admixture.local.matches import Matches
from finedeme.admixture.local.source_kernels import SWITCHES, Copying
from finedeme.admixture.local.tracts import Chains
from finedeme.admixture.local.windows import MOST_STRINGS, Bins, cut_windows
from finedeme.painting.linked.vectors import BATCH, batch_rows
from finedeme.painting.sparse.candidates import Candidates


@given(
    st.integers(0, 2**32), st.integers(1, 80), st.sampled_from([2, 9, 600]), st.sampled_from([2, 5])
)
def test_windows_spell_every_donor(seed, sites, donors, kinds):
    rng = np.random.default_rng(seed)
    alleles = rng.integers(-1, kinds, (sites, donors), np.int8)
    places = np.cumsum(rng.choice([0, 1e-5, 1e-3], sites, p=[0.8, 0.15, 0.05]))
    bins = Bins.of(places, 300)
    windows = cut_windows(alleles, places, bins, 300)
    assert set(bins.starts) <= set(windows.starts)
    for n, carried in enumerate(windows.carried):
        inside = alleles[windows.starts[n] : windows.starts[n + 1]].T
        strings = windows.strings[windows.offsets[n] : windows.offsets[n + 1]]
        strings = strings.reshape(-1, inside.shape[1])
        assert len(strings) == len(np.unique(inside, axis=0)) <= MOST_STRINGS
        assert np.array_equal(strings[carried], inside)


@pytest.mark.parametrize("step", [1, -1])
def test_the_source_likelihoods_are_those_of_the_joint_chain(step):
    rng, model, edges = (
        np.random.default_rng(1),
        Copying(300.0, 0.02, 0.2, 1500.0),
        np.array([0, 3, 7]),
    )
    donors, alleles = (
        rng.integers(2, size=(25, 10), dtype=np.int8),
        rng.integers(-1, 2, (25, BATCH), np.int8),
    )
    places = np.cumsum(rng.uniform(6e-4, 3e-3, 25))
    barred = np.zeros((10, BATCH), bool)
    barred[[1, 8], 1] = True
    windows = cut_windows(donors, places, Bins.of(places, 300), 300)
    totals, ratios = likelihoods._sweep(windows, edges, model, alleles, barred, step)

    for lane in (0, 1):
        pool = [d for d in range(7, 10) if not barred[d, lane]]
        owns = [[d for d in range(*span) if not barred[d, lane]] for span in ((0, 3), (3, 7))]
        copied = np.concatenate([[*own, *pool] for own in owns])
        source = np.repeat([0, 1], [len(own) + len(pool) for own in owns])
        shares = [
            np.repeat([0.8 / len(own), 0.2 / len(pool)], [len(own), len(pool)]) for own in owns
        ]
        rates = [np.repeat([300, 1500], [len(own), len(pool)]) for own in owns]
        values = start = np.concatenate(shares) / 2
        order = np.arange(25)[::step]
        for site, gap in zip(order, np.abs(np.diff(places[order], prepend=-1e3)), strict=True):
            within = []
            for share, rate in zip(shares, rates, strict=True):
                leave = 1 - np.exp(-rate * gap)
                within.append(np.diag(1 - leave) + np.outer(leave, share * leave / (share @ leave)))
            kept = np.exp(-SWITCHES * gap)
            prior = kept * values @ block_diag(*within) + (1 - kept) * start
            mismatch = (donors[site, copied] != alleles[site, lane]) & (alleles[site, lane] >= 0)
            values = prior * np.where(mismatch, 0.02 / 0.98, 1)
            each = np.bincount(source, values) / np.bincount(source, prior)
            assert totals[site, lane] == pytest.approx(values.sum(), 1e-4)
            assert ratios[site, :, lane] == pytest.approx(each / each.max(), 1e-4)
            values = values / values.sum()


@pytest.mark.parametrize("step", [1, -1])
def test_a_match_is_copied_as_any_donor_is(step, monkeypatch):
    """The third donor of each source is a match. The two swap slots at a break in the map."""
    rng, model = np.random.default_rng(1), Copying(300.0, 0.02, 0.2, 1500.0)
    donors = rng.integers(2, size=(20, 8), dtype=np.int8)
    alleles = rng.integers(-1, 2, (20, BATCH), np.int8)
    places = np.cumsum(rng.uniform(1e-5, 3e-4, 20) + 1e3 * (np.arange(20) == 12))
    starts, bins = np.array([0, 5, 12, 20]), Bins.of(places, 300)
    found, labels = Candidates.empty(3, 16), batch_rows(3 * 17, np.float32)
    found.changes[:], labels[:] = 0, -1
    found.changes[[17, 18]] = 0xFFFF
    for word, sites in enumerate(map(slice, starts, starts[1:])):
        for slot, source in enumerate([1, 0] if word == 2 else [0, 1]):
            differ = donors[sites, [2 + 3 * source]] != alleles[sites]
            found.mismatches[17 * word + slot] = (1 << np.arange(len(differ))) @ differ
            labels[17 * word + slot] = source
    matches = Matches(16, starts, found.mismatches, found.changes, labels, np.full(2, 1 / 3))

    def ratios(columns, edges, *matches):
        windows = cut_windows(donors[:, columns], places, bins, 300, starts)
        barred = np.zeros((len(columns), BATCH), bool)
        return likelihoods._sweep(windows, edges, model, alleles, barred, step, *matches)[1]

    def as_one_of_three(*given, sweep=source_kernels.sweep):
        given[4].priors[:2] = 1 / 3
        sweep(*given)

    whole = ratios(range(8), np.array([0, 3, 6]))
    monkeypatch.setattr(source_kernels, "sweep", as_one_of_three)
    assert ratios([0, 1, 3, 4, 6, 7], np.array([0, 2, 4]), matches) == pytest.approx(whole, 1e-4)


def test_the_tracts_posterior_is_the_sum_over_all_paths():
    rng, shares, rate, switch = np.random.default_rng(2), np.array([0.2, 0.3, 0.5]), 8.0, 6.0
    logs = rng.normal(size=(4, 2, 3, BATCH)).astype(np.float16)
    bins = Bins(np.arange(5), np.array([0, 0.01, 0.015, 0.025]))
    chains = Chains([logs], [bins], Calibration(1.0, np.zeros(3)))
    (posterior,) = chains.posteriors(np.array([rate, switch, *shares])[:, None])

    steps = []
    for gap in np.diff(bins.places):
        one = np.exp(-rate * gap) * np.eye(3) - np.expm1(-rate * gap) * shares
        swap = -np.expm1(-2 * switch * gap) / 2
        both = np.einsum("ac,bd->abcd", one, one)
        steps.append((1 - swap) * both + swap * both.swapaxes(0, 1))
    chances = np.zeros((4, 3, 3))
    for path in product(product(range(3), repeat=2), repeat=4):
        weight = shares[list(path[0])].prod()
        weight *= np.prod([step[*a, *b] for step, a, b in zip(steps, path, path[1:], strict=False)])
        weight *= np.exp(
            sum(float(logs[n, h, pair[h], 5]) for n, pair in enumerate(path) for h in (0, 1))
        )
        chances[range(4), *zip(*path, strict=True)] += weight
    chances /= chances[0].sum()
    assert posterior.ancestries[:, 0, :, 5] == pytest.approx(chances.sum(axis=2), abs=1e-4)
    assert posterior.ancestries[:, 1, :, 5] == pytest.approx(chances.sum(axis=1), abs=1e-4)
    assert posterior.unlike[:, 5] == pytest.approx(1 - chances.trace(axis1=1, axis2=2), abs=1e-4)


def test_the_chains_rates_are_fitted_and_dated_from_clear_tracts():
    rng, count = np.random.default_rng(3), 20_000
    bins = Bins(np.arange(count + 1), np.arange(count) * 5e-4)
    tracts = np.cumsum(rng.random((count, 2, BATCH)) < 15 * 5e-4, axis=0)
    sources = np.take_along_axis(rng.random(tracts.shape) < 0.3, tracts, axis=0)
    swapped = np.cumsum(rng.random((count, 1, BATCH)) < 40 * 5e-4, axis=0) % 2 == 1
    sources = np.where(swapped, sources[:, ::-1], sources)
    chains = Chains(
        [np.stack([sources, ~sources], axis=2) * np.float16(-8)],
        [bins],
        Calibration(1.0, np.zeros(2)),
    )
    parameters = chains.fit()
    assert parameters.mean(axis=1) == pytest.approx([15, 40, 0.7, 0.3], 0.1)

    grids = [dating.Grid(bins, jackknife.blocks_of(np.arange(count), count))]
    sums = dating.sum_products(grids, list(chains.one_sided(parameters)))
    rest = dating.count_pairs(grids), grids[0].lengths
    date = dating.fit_date("g", dating.Products.of(sums, [0 * sums], [1]), *rest)
    assert date.low < 15 < date.high < 1.25 * date.low
    assert dating.fit_date("g", dating.Products.of(sums, [sums], [1]), *rest).generations is None


def test_calibration_undoes_a_power_and_a_bias():
    rng = np.random.default_rng(4)
    sources = rng.choice(2, 20_000, p=[0.8, 0.2])
    true_odds = rng.normal(2 * sources - 1, np.sqrt(2))
    logs = np.column_stack([np.zeros(len(sources)), 2 * true_odds + 3])
    power, offsets = calibrate([Segments(logs, np.full(len(sources), 10), sources)])
    assert (power, 10 * np.diff(offsets)[0]) == pytest.approx((0.5, -1.5), 0.05)


def test_the_jackknife_leaves_each_block_out():
    rng = np.random.default_rng(5)
    sums, weights = rng.random(8), rng.random(8)
    value, errors = jackknife.ratio(sums, weights)
    without = np.array([np.delete(sums, n).sum() / np.delete(weights, n).sum() for n in range(8)])
    assert errors @ errors == pytest.approx(7 / 8 * np.square(without - value).sum())

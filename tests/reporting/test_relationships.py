import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reporting.results import clustering_of, matrix
from sklearn.decomposition import PCA

from finedeme.analysis import relationships
from finedeme.data.coancestry import Coancestry
from finedeme.reporting import scenes
from finedeme.reporting.findings import Findings
from finedeme.reporting.layout import Layout


def findings_of(coancestry, labels):
    return Findings(coancestry, Layout(clustering_of(coancestry, labels)))


def test_averages_and_distance_by_hand():
    counts = np.array([[99.0, 6, 2], [4, 99, 4], [1, 3, 99]])  # the diagonal is ignored
    found = findings_of(Coancestry(tuple("abc"), counts, 1), np.array([0, 0, 1]))
    np.testing.assert_allclose(found.averages, [[5, 3], [2, np.nan]])
    # The profiles are (10, 6) / 16 and (4, 0) / 4.
    np.testing.assert_allclose(found.distances, [[0, 0.375], [0.375, 0]])


def test_distances_match_a_plain_loop():
    coancestry, labels = matrix([150, 1, 100, 30])
    blocks = [
        [coancestry.counts[labels == a][:, labels == b].sum() for b in range(4)] for a in range(4)
    ]
    found = findings_of(coancestry, labels).distances
    for a, b in itertools.product(range(4), repeat=2):
        gaps = (
            x / sum(blocks[a]) - y / sum(blocks[b])
            for x, y in zip(blocks[a], blocks[b], strict=True)
        )
        assert found[a, b] == pytest.approx(sum(map(abs, gaps)) / 2)


def mixtures_of(totals, own_columns):
    distances = relationships.total_variation(totals)
    return relationships.mixtures(totals, distances, own_columns=own_columns)


def test_an_exact_mixture_is_recovered_despite_its_own_drift():
    sources = np.array([[60.0, 20, 20, 7], [10, 70, 20, 3], [15, 15, 70, 9]])
    target = 0.3 * sources[0] + 0.7 * sources[2]
    target[3] = 500
    weights, misfit = mixtures_of(np.vstack([sources, target]), own_columns=True)
    np.testing.assert_allclose(weights[3], [0.3, 0, 0.7, 0], atol=1e-9)
    assert misfit[3] == pytest.approx(0, abs=1e-9)


@given(st.integers(0, 10**6), st.sampled_from([1e-3, 1.0]))
def test_mixtures_match_least_squares_on_every_subset(seed, spread):
    totals = 1 + spread * np.random.default_rng(seed).exponential(size=(5, 7))
    profiles = totals / totals.sum(axis=1, keepdims=True)
    candidates = []
    for size in range(1, 5):
        for first, *rest in itertools.combinations(range(1, 5), size):
            weights = np.zeros(5)
            directions = (profiles[rest] - profiles[first]).T
            weights[rest] = np.linalg.lstsq(directions, profiles[0] - profiles[first])[0]
            weights[first] = 1 - weights.sum()
            if weights.min() >= 0:
                candidates.append(weights)
    best = min(candidates, key=lambda weights: np.linalg.norm(weights @ profiles - profiles[0]))
    np.testing.assert_allclose(mixtures_of(totals, own_columns=False).weights[0], best, atol=1e-7)


def test_a_population_that_copies_only_itself_has_no_mixture():
    weights, misfit = mixtures_of(np.array([[5.0, 0, 0], [0, 4, 1], [0, 1, 4]]), own_columns=True)
    assert not weights[0].any() and np.isnan(misfit[0])
    np.testing.assert_allclose(weights[1:].sum(axis=1), 1)


@pytest.mark.parametrize("sizes", [[5, 4, 3, 6], [90, 60, 80, 70]], ids=["dense", "iterative"])
def test_pca_matches_scikit_learn(sizes):
    coancestry, _ = matrix(sizes)
    rows = coancestry.counts / coancestry.counts.sum(axis=1, keepdims=True)
    np.fill_diagonal(rows, np.nan)
    np.fill_diagonal(rows, np.nanmean(rows, axis=0))
    expected = PCA(6, svd_solver="full").fit(rows)
    found = relationships.principal_components(coancestry)
    np.testing.assert_allclose(found.explained, expected.explained_variance_ratio_, rtol=1e-3)
    scores = expected.transform(rows)[:, :3]
    scores *= np.sign((scores * found.scores[:, :3]).sum(axis=0))
    np.testing.assert_allclose(found.scores[:, :3], scores, atol=1e-4 * scores.max())


def test_pca_of_donor_groups_keeps_the_diagonal():
    counts = np.random.default_rng(0).uniform(1, 9, (8, 3))
    coancestry = Coancestry(tuple("abcdefgh"), counts, 1, donors=tuple("xyz"))
    expected = PCA(2).fit_transform(counts / counts.sum(axis=1, keepdims=True))
    found = relationships.principal_components(coancestry)
    np.testing.assert_allclose(np.abs(found.scores[:, :2]), np.abs(expected))
    np.testing.assert_allclose(found.explained[2:], 0, atol=1e-12)


def test_block_means_leave_out_the_diagonal():
    rng = np.random.default_rng(0)
    values, order = rng.uniform(size=(11, 11)), rng.permutation(11)
    padded = np.full((12, 12), np.nan)
    padded[:11, :11] = values[np.ix_(order, order)]
    np.fill_diagonal(padded, np.nan)
    expected = np.nanmean(padded.reshape(4, 3, 4, 3), axis=(1, 3))
    found = scenes.block_means(values, order, order, 4, skip_diagonal=True)
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("averages", [False, True])
def test_relatives_do_not_wash_out_the_colours(averages):
    coancestry, labels = matrix([4, 4, 4])
    before = scenes.coancestry_map(findings_of(coancestry, labels), averages=averages)
    pair = np.flatnonzero(labels == 0)[:2]
    coancestry.counts[pair, pair[::-1]] *= 30
    after = scenes.coancestry_map(findings_of(coancestry, labels), averages=averages)
    assert after.high - after.low == pytest.approx(before.high - before.low, rel=0.1)

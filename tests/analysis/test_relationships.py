import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reporting.results import large, matrix, result
from sklearn.decomposition import PCA

from finedeme.analysis import geography
from finedeme.analysis.mixtures import mixtures
from finedeme.analysis.pca import pca
from finedeme.analysis.profiles import distances, sample_profiles
from finedeme.analysis.simplex import closest_to_zero
from finedeme.data.coancestry import Coancestry
from finedeme.data.quality import Quality
from finedeme.errors import InputError
from finedeme.io.text.matrix import read_matrix


def noiseless(rates, sizes):
    """Each sample copies from each other at its populations' rate."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    counts = np.array(rates, float)[np.ix_(labels, labels)]
    np.fill_diagonal(counts, 0)
    return Coancestry(tuple(f"s{i}" for i in range(len(labels))), counts, 1), labels


def drift(*loadings):
    """Rates as of unlinked data, from how much of each branch's drift each population has."""
    loadings = np.array(loadings, float)
    return 100 + loadings @ loadings.T


def test_a_distance_by_hand():
    counts = np.array([[99.0, 6, 2, 2], [6, 99, 2, 2], [1, 1, 99, 4], [1, 1, 4, 99]])
    found = distances(Coancestry(tuple("abcd"), counts, 1), [0, 0, 1, 1])
    # With a cell for itself like its mate's, and not the diagonal: (12, 4) / 16 and (2, 8) / 10.
    np.testing.assert_allclose(found.values, [[0, 0.55], [0.55, 0]])
    assert found.populations == ("P1", "P2")


@given(st.lists(st.integers(2, 6), min_size=2, max_size=5))
def test_parts_of_one_population_are_no_distance_apart(sizes):
    coancestry, labels = noiseless(np.ones((len(sizes), len(sizes))), sizes)
    np.testing.assert_allclose(distances(coancestry, labels).values, 0, atol=1e-12)
    expected = np.tile(np.divide(sizes, sum(sizes)), (sum(sizes), 1))
    np.testing.assert_allclose(sample_profiles(coancestry, labels), expected, rtol=1e-5)


def test_a_lone_sample_is_nearest_to_its_kin():
    coancestry, labels = noiseless(drift([1, 0], [1, 0], [0, 1]), [1, 30, 30])
    found = distances(coancestry, labels).values
    assert found[0, 1] < 1e-3 * found[0, 2]


@pytest.mark.parametrize("labels", [[0, 1], [0, 2, 2], [1, 1, 2], [0.0, 1, 1]])
def test_bad_populations_are_refused(labels):
    with pytest.raises(InputError, match="population"):
        distances(noiseless([[1]], [3])[0], labels)


def test_unlinked_sisters_are_each_others_source_whatever_their_sizes():
    rates = drift([1, 0.1, 0, 0, 0], [1, 0, 0.1, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 1, 1])
    found = mixtures(*noiseless(rates, [5, 20, 12, 9]))
    assert found.weights[0, 1] > 0.99 and found.weights[1, 0] > 0.99
    assert not found.intermediate.any()
    assert np.nanmax(np.count_nonzero(found.weights > 0, axis=1)) < 3  # so no fit is exact


@pytest.mark.parametrize("outgroups", [0, 2])
def test_a_real_mixture_is_recovered_and_called_intermediate(outgroups):
    sources = np.eye(2 + outgroups)
    rates = drift(0.3 * sources[0] + 0.7 * sources[1], *sources)
    found = mixtures(*noiseless(rates, [8] * len(rates)))
    np.testing.assert_allclose(found.weights[0, :3], [0, 0.3, 0.7], atol=2e-3)
    assert np.flatnonzero(found.intermediate).tolist() == [0]


@pytest.mark.parametrize("k", [2, 3, 4, 7])
def test_unrelated_populations_are_not_mixtures_of_each_other(k):
    found = mixtures(*noiseless(drift(*np.eye(k)), [6] * k))
    assert np.isnan(found.weights).all() and np.isnan(found.misfit).all()


def test_a_population_that_copies_only_itself_has_no_mixture():
    found = mixtures(*noiseless([[5, 0, 0], [0, 4, 1], [0, 1, 4]], [3, 3, 3]))
    assert np.isnan(found.misfit[0])
    np.testing.assert_allclose(found.weights[1:].sum(axis=1), 1)


@given(st.integers(0, 10**6), st.sampled_from([1e-3, 1.0]))
def test_the_simplex_fit_matches_least_squares_on_every_subset(seed, spread):
    gaps = spread * np.random.default_rng(seed).normal(size=(7, 4))
    candidates = []
    for size in range(1, 5):
        for first, *rest in itertools.combinations(range(4), size):
            weights = np.zeros(4)
            weights[rest] = np.linalg.lstsq(gaps[:, rest] - gaps[:, [first]], -gaps[:, first])[0]
            weights[first] = 1 - weights.sum()
            if weights.min() >= 0:
                candidates.append(weights)
    best = min(candidates, key=lambda weights: np.linalg.norm(gaps @ weights))
    np.testing.assert_allclose(closest_to_zero(gaps), best, atol=1e-7)


@pytest.mark.parametrize("sizes", [[5, 4, 3, 6], [90, 60, 80, 70]], ids=["dense", "iterative"])
def test_pca_matches_scikit_learn(sizes):
    coancestry, _ = matrix(sizes)
    rows = coancestry.counts / coancestry.counts.sum(axis=1, keepdims=True)
    np.fill_diagonal(rows, rows.max(axis=0))
    rows /= rows.sum(axis=1, keepdims=True)
    expected = PCA(6, svd_solver="full").fit(rows)
    found = pca(coancestry, 6)
    np.testing.assert_allclose(found.explained, expected.explained_variance_ratio_, rtol=1e-3)
    scores = expected.transform(rows)[:, :3]
    scores *= np.sign((scores * found.scores[:, :3]).sum(axis=0))
    np.testing.assert_allclose(found.scores[:, :3], scores, atol=1e-4 * scores.max())


def test_pca_of_donor_groups_keeps_the_diagonal():
    counts = np.random.default_rng(0).uniform(1, 9, (8, 3))
    found = pca(Coancestry(tuple("abcdefgh"), counts, 1, donors=tuple("xyz")))
    expected = PCA(2).fit_transform(counts / counts.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(np.abs(found.scores[:, :2]), np.abs(expected))
    np.testing.assert_allclose(found.explained[2:], 0, atol=1e-12)


def apart(found, first, second, components):
    """The widest gap between two samples, as a share of a component's range."""
    scores = found.scores[:, :components]
    a, b = found.names.index(first), found.names.index(second)
    return (np.abs(scores[a] - scores[b]) / np.ptp(scores, axis=0)).max()


def test_relatives_lie_together_and_if_held_out_among_their_population():
    coancestry, labels = matrix([20, 20, 20])
    a, b, *others = np.flatnonzero(labels == 0)
    coancestry.counts[[a, b], [b, a]] *= 20
    assert apart(pca(coancestry), f"s{a}", f"s{b}", 3) < 0.05
    found = pca(replace(coancestry, quality=Quality(held_out=(f"s{b}",))))
    assert max(apart(found, f"s{i}", f"s{others[0]}", 2) for i in (a, b)) < 0.15


def test_the_east_asian_pairs_lie_together(shared):
    found = pca(read_matrix(shared / "data/matrices/eastasia.chunkcounts.out"))
    assert max(apart(found, "Naxi3", "Naxi6", 6), apart(found, "She1", "She4", 4)) < 0.15


@pytest.mark.parametrize("held_out", [(), ("s3", "s50")])
@pytest.mark.parametrize("n", [90, 300])
def test_a_sparse_matrix_gives_what_the_dense_one_does(n, held_out):
    sparse, clustering = large(n, 3, donors=20)
    sparse = replace(sparse, quality=Quality(held_out=held_out))
    before, dense = sparse.counts.copy(), sparse.dense()
    found, expected = pca(sparse), pca(dense)
    np.testing.assert_allclose(found.explained[:2], expected.explained[:2], rtol=1e-3)
    np.testing.assert_allclose(found.scores[:, :2], expected.scores[:, :2], atol=2e-4)
    profiles = (sample_profiles(each, clustering.labels) for each in (sparse, dense))
    np.testing.assert_allclose(*profiles, rtol=1e-4)
    assert not (sparse.counts != before).nnz


def test_great_circles_of_known_length():
    starts, ends = (
        np.array([[0, 179.5], [90, 0], [60, 0]]),
        np.array([[0, -179.5], [-90, 7], [60, 180]]),
    )
    np.testing.assert_allclose(
        geography.great_circle_km(starts, ends), np.array([1, 180, 60]) * 111.195, rtol=1e-5
    )


def test_each_located_pair_comes_once_with_its_similarity():
    coancestry, _ = result([4, 3])
    coancestry = replace(coancestry, quality=Quality(held_out=("s5",)))
    found = geography.located_pairs(coancestry, {f"s{i}": (0, i) for i in range(6)})
    assert sorted(zip(*found[:2], strict=True)) == list(itertools.combinations(range(5), 2))
    np.testing.assert_allclose(found.km, 111.195 * (found.second - found.first), rtol=1e-5)
    relative = 6 * coancestry.counts / coancestry.counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found.similarity, ((relative + relative.T) / 2)[found[:2]])

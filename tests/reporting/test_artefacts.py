import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reporting.results import matrix
from sklearn.metrics import adjusted_rand_score

from finedeme.io.text.matrix import read_matrix
from finedeme.reporting import artefacts, chains
from finedeme.reporting.artefacts import Fate


def close_pairs(coancestry):
    return artefacts.close_pairs(*artefacts.closest_donors(coancestry), coancestry.c)


def test_a_pair_and_a_trio_are_found_and_nobody_else():
    coancestry, _ = matrix([150, 100, 50])
    assert close_pairs(coancestry) == {}
    planted = [(3, 290), (10, 20), (10, 30), (20, 30)]
    for a, b in planted:
        coancestry.counts[[a, b], [b, a]] = 1200
    coancestry.counts[5, 6] = 1200  # one way only
    assert sorted(close_pairs(coancestry)) == planted


def test_noise_in_small_counts_is_not_kinship():
    coancestry, _ = matrix([200])
    coancestry.counts[:] = np.random.default_rng(0).poisson(0.05, (200, 200)) * coancestry.c
    assert close_pairs(coancestry) == {}


def test_pairs_in_the_east_asian_matrix(shared):
    coancestry = read_matrix(shared / "data/matrices/eastasia.chunkcounts.out")
    found = {(coancestry.names[a], coancestry.names[b]) for a, b in close_pairs(coancestry)}
    assert found == {("Naxi3", "Naxi6"), ("She1", "She4")}


def test_only_the_gappy_batch_follows_missingness():
    labels = np.repeat([0, 1, 2], [30, 20, 10])
    missing = np.random.default_rng(0).uniform(0, 0.2, 60)
    assert not artefacts.missingness_by_population(missing, labels).suspect.any()
    missing[labels == 2] += 0.3
    found = artefacts.missingness_by_population(missing, labels)
    assert found.suspect.tolist() == [False, False, True]
    assert found.outside[2] == pytest.approx(missing[:50].mean())
    assert not artefacts.missingness_by_population(missing, labels * 0).suspect.any()


def test_fates_under_a_larger_c():
    labels = np.repeat([0, 1, 2, 3], 4)
    other = np.array([0] * 8 + [1] * 4 + [2, 2, 3, 3])
    expected = [Fate("merges", (1,)), Fate("merges", (0,)), Fate("holds"), Fate("splits")]
    assert artefacts.fates(labels, other) == expected
    assert artefacts.stay_apart(labels // 2, other)
    assert not artefacts.stay_apart(labels, other)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=20))
def test_adjusted_rand_matches_scikit_learn(pairs):
    first, second = np.array(pairs).T
    assert artefacts.adjusted_rand(first, second) == pytest.approx(
        adjusted_rand_score(first, second)
    )


def test_split_rhat_matches_arviz():
    from arviz_stats.base import array_stats

    trace = np.random.default_rng(0).normal(size=100).cumsum() - 1e9
    expected = array_stats.rhat(trace.reshape(2, 50) + 1e9, method="identity")
    assert chains.split_rhat(trace) == pytest.approx(expected)
    assert chains.split_rhat(np.ones(10)) is None

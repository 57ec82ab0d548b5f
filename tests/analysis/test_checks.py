import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reporting.results import matrix
from sklearn.metrics import adjusted_rand_score

from finedeme.analysis import close_pairs as pairs
from finedeme.analysis import inflation
from finedeme.analysis.inflation import Fate
from finedeme.io.text.matrix import read_matrix


def close_pairs(coancestry):
    return pairs.close_pairs(*pairs.closest_donors(coancestry), coancestry.c)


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


def test_fates_under_a_larger_c():
    labels = np.repeat([0, 1, 2, 3], 4)
    other = np.array([0] * 8 + [1] * 4 + [2, 2, 3, 3])
    expected = [Fate("merges", (1,)), Fate("merges", (0,)), Fate("holds"), Fate("splits")]
    assert inflation.fates(labels, other) == expected
    assert inflation.stay_apart(labels // 2, other)
    assert not inflation.stay_apart(labels, other)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=20))
def test_adjusted_rand_matches_scikit_learn(both):
    first, second = np.array(both).T
    assert inflation.adjusted_rand(first, second) == pytest.approx(
        adjusted_rand_score(first, second)
    )

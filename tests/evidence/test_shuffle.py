"""The test's parts, against slow and obvious answers."""

import numpy as np
import pytest
from evidence.made_up import demes, study_of
from hypothesis import given
from hypothesis import strategies as st

from finedeme.data.coancestry import Coancestry
from finedeme.evidence import kernels
from finedeme.evidence.alleles import Alleles
from finedeme.evidence.scatter import raised_c
from finedeme.evidence.shuffle import Pairs, compare
from finedeme.evidence.tetrads import closest
from finedeme.io.text.matrix import read_matrix


def alleles_of(calls):
    study = study_of(calls)
    return Alleles.of(study, study.names)


@given(st.integers(5, 12), st.integers(1, 4), st.integers(0, 99))
def test_kernels_match_numpy(n, count, seed):
    rng = np.random.default_rng(seed)
    blocks = rng.standard_normal((4, n, n), np.float32)
    blocks = (blocks + blocks.transpose(0, 2, 1)) * (1 - np.eye(n, dtype=np.float32))
    chosen, total = rng.permutation(4)[:count], np.empty((n, n), np.float32)
    orders = np.array([rng.permutation(n) for _ in chosen], np.uint32)
    kernels.shuffled_sum(blocks, chosen, orders, total)
    slow = sum(blocks[b][np.ix_(order, order)] for b, order in zip(chosen, orders, strict=True))
    assert np.allclose(total, slow, atol=1e-5)
    ranked = np.argsort(np.where(np.eye(n), np.inf, -total), axis=1)
    assert (closest(total, count) == ranked[:, :count]).all()


def test_sequential_p_values_keep_their_level():
    rng = np.random.default_rng(1)
    found = [compare(rng.gumbel(), rng.gumbel, 0.05).p_value for _ in range(2000)]
    assert 0.02 < np.mean(np.array(found) <= 0.05) < 0.06


def test_a_clear_result_needs_few_shuffles():
    values = iter(range(8))
    assert compare(1000, lambda: next(values), 0.01).p_value < 1e-100


def test_one_gappy_population_seldom_fails():
    failed = 0
    for seed in range(100):
        calls, rng = demes([30], 0.1, 600, seed)[0], np.random.default_rng(seed)
        calls[rng.random(600) < 0.5, :10] = -1
        failed += Pairs(alleles_of(calls).among(np.arange(30)), rng).test(0.05)[0] <= 0.05
    assert failed <= 8


def test_drift_is_on_the_scale_of_fst():
    calls, _ = demes([20, 3], 0.2, 20_000)
    calls[:, 0, 1] = calls[:, 0, 0]
    alleles, everyone, few = alleles_of(calls), np.arange(23), np.arange(20, 23)
    # Each has lost 0.2 of the ancestor's diversity, and 0.8 of it is left in the reference.
    inbreeding, remoteness = (v.sum(axis=0) for v in alleles.drift(everyone, everyone, few))
    assert inbreeding == pytest.approx([1] + [0] * 19 + [0.5] * 3, abs=0.06)
    assert remoteness == pytest.approx([0] * 20 + [0.5] * 3, abs=0.06)
    assert alleles.kinship(few, everyone) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("n", [12, 16, 60])
def test_c_is_raised_only_where_it_is_too_small(n):
    names, deme = tuple(f"s{i}" for i in range(n)), np.arange(n) % 3
    for seed in range(5):
        counts = np.random.default_rng(seed).poisson(200 + 150 * (deme == deme[:, None])) * 1.0
        np.fill_diagonal(counts, 0)
        assert raised_c(Coancestry(names, counts, 1)) == 1
    assert 0.5 < raised_c(Coancestry(names, counts, 0.05)) < 2


def test_radpainter_is_raised_and_chromopainter_is_not(shared):
    rad = read_matrix(shared / "data/rad/simulated/clean.radpainter_chunks.out")
    linked = read_matrix(shared / "data/matrices/eastasia.chunkcounts.out")
    assert raised_c(rad) >= 2 * rad.c
    assert raised_c(linked) == linked.c

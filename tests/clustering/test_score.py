from dataclasses import replace

import mpmath
import numpy as np
import pytest
from clustering.exact import log_posterior, planted, small_matrix
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gamma

from finedeme.clustering.fit import cluster
from finedeme.clustering.mcmc import special
from finedeme.clustering.model import Forced, Model, Sampling
from finedeme.clustering.posterior import score
from finedeme.errors import InputError
from finedeme.execution.jit import kernel
from finedeme.io.text.matrix import read_matrix
from finedeme.io.text.samples import read_assignments


def precise(matrix, labels, model):
    with mpmath.workdps(40):
        f, delta = mpmath.mpf(model.f), mpmath.mpf(model.delta)
        return float(log_posterior(matrix, labels, model, f, delta, mpmath.loggamma, mpmath.log))


@kernel
def _both_forms(y, z):
    return special.lgamma(y) + special.lgamma(z), special.lgamma_sum(y, z)


@given(st.floats(-12, 12), st.floats(-12, 12))
def test_the_vector_lgamma_matches_mpmath(y, z):
    expected = float(mpmath.loggamma(10**y) + mpmath.loggamma(10**z))
    assert _both_forms(10**y, 10**z) == pytest.approx((expected,) * 2, rel=2e-15, abs=1e-8)


@given(
    labels=st.lists(st.integers(0, 4), min_size=2, max_size=8),
    groups=st.sampled_from([0, 3]),
    log_f=st.floats(-13, -0.01),
    log_c=st.floats(-6, 3),
    delta=st.floats(0, 5),
    uniform=st.booleans(),
)
def test_the_score_matches_mpmath(labels, groups, log_f, log_c, delta, uniform):
    matrix = small_matrix(len(labels), groups=groups)
    model = Model(c=10**log_c, f=10**log_f, delta=delta, alpha=2.5, uniform_prior=uniform)
    expected = precise(matrix, labels, model)
    assert score(matrix, np.array(labels), model) == pytest.approx(expected, abs=1e-4, rel=0)


def test_the_profile_score_is_the_peak_of_a_grid():
    matrix, labels = planted([5, 4, 3])
    f, delta = np.geomspace(1e-5, 0.1, 700)[:, None], np.geomspace(0.003, 1, 700)
    grid = log_posterior(matrix, labels, Model(), f, delta)
    grid = grid + gamma.logpdf(f, 2, scale=0.01) + gamma.logpdf(delta, 2, scale=0.01)
    assert score(matrix, labels, Model()) == pytest.approx(grid.max(), abs=2e-3, rel=0)


@pytest.mark.parametrize("name", ["eastasia", "kestrel", "olm", "coral", "tuna"])
def test_real_matrices_score_as_in_the_reference(name, shared, reference):
    matrix = read_matrix(shared / f"data/matrices/{name}.chunkcounts.out")
    labels = read_assignments(shared / f"data/matrices/{name}.best.tsv", matrix.names)
    slow = reference("posterior")
    profile = slow.profile_score(*slow.block_sums(matrix.counts / matrix.c, labels))
    assert score(matrix, labels, Model()) == pytest.approx(profile, abs=1e-3, rel=0)
    model = Model(f=3e-8, delta=0.1)
    expected = precise(matrix, labels, model)
    assert score(matrix, labels, model) == pytest.approx(expected, abs=1e-3, rel=0)


@pytest.mark.parametrize("groups", [0, 4])
def test_each_draw_carries_its_own_log_posterior(groups):
    matrix = small_matrix(12, groups=groups)
    model = Model(alpha=3, forced=(Forced("a", ("s1", "s2")), Forced("b", ("s5", "s0"), True)))
    draws = cluster(matrix, model, Sampling(draws=20), seed=3).draws
    for labels, value, f, delta in zip(*(part[0] for part in draws), strict=True):
        assert value == pytest.approx(log_posterior(matrix, labels, model, f, delta), abs=1e-5)


@pytest.mark.parametrize("c", [None, 0.0, float("nan"), -1.0])
def test_a_missing_c_is_an_error_that_says_what_c_is(c):
    with pytest.raises(InputError, match=r"c says how much more .* --c"):
        score(replace(small_matrix(), c=c), np.zeros(6, int), Model())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Model(f=1.0), "F must be below 1"),
        (Model(f=1e-15), "at least 1e-12"),
        (Model(alpha=0), "alpha must be a positive"),
        (Model(delta=-1), "delta must be zero or more"),
        (Model(k=7), "from 1 to 6"),
        (Model(c=1e-30), "check c"),
        (Model(forced=(Forced("a", ("s1", "x")),)), "'x', which is not among"),
        (Model(forced=(Forced("a", ("s1",)), Forced("b", ("s1",)))), "listed twice"),
    ],
)
def test_a_bad_model_is_named(model, message):
    with pytest.raises(InputError, match=message):
        cluster(small_matrix(), model, Sampling(), seed=1)

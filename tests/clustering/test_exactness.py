"""Draws against the posterior of every partition."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from clustering.exact import (
    log_posterior,
    partitions,
    planted,
    posterior,
    small_matrix,
    total_variation,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import circulant
from scipy.optimize import brentq
from scipy.special import expit, softmax

from finedeme.clustering.fit import cluster
from finedeme.clustering.mcmc import chain, sweep
from finedeme.clustering.mcmc.bridges import bridge, end_to_end
from finedeme.clustering.model import Forced, Gamma, Model, Sampling
from finedeme.clustering.posterior import Partition
from finedeme.clustering.problem import prepare
from finedeme.clustering.result import renumber
from finedeme.data.coancestry import Coancestry

FIXED = Model(f=0.05, delta=0.3)
PAIR, CONTINENT = Forced("pair", ("s1", "s4")), Forced("far", ("s0", "s3"), continent=True)
MODELS = {
    "fixed": (6, 0, FIXED),
    "sampled": (6, 0, Model()),
    "seven, fixed": (7, 0, FIXED),
    "seven, sampled": (7, 0, Model()),
    "priors": (6, 0, Model(alpha=0.3, f_prior=Gamma(3, 0.02), delta_prior=Gamma(1.5, 0.4))),
    "uniform": (6, 0, Model(uniform_prior=True)),
    "fixed K": (6, 0, Model(k=3)),
    "super-individual": (7, 0, Model(forced=(PAIR,))),
    "continent": (8, 0, Model(forced=(CONTINENT, PAIR))),
    "continent, fixed K": (7, 0, Model(forced=(CONTINENT,), k=3)),
    "reference": (6, 3, Model()),
    "reference, forced": (8, 4, Model(f=0.1, forced=(CONTINENT, PAIR))),
    "two": (2, 0, Model()),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_default_run_draws_from_the_posterior(name):
    n, groups, model = MODELS[name]
    matrix = small_matrix(n, groups=groups, depth=1.5 if model.k else 6.0)
    result = cluster(matrix, model, Sampling(draws=10_000), seed=1)
    probabilities, mean_log_f = posterior(matrix, model)
    assert result.converged
    assert result.draws.labels.shape == (4, 10_000, n)
    assert max(probabilities.values()) < 0.9  # or the test would show little
    assert total_variation(result.draws.labels, probabilities) < 0.035
    assert np.log(result.draws.f).mean() == pytest.approx(mean_log_f, abs=0.03)


def any_bridge(first, second, rng):
    """Bridges must keep the posterior whatever chances the survey believed."""
    chances = np.eye(max(*first, *second) + 1)[[first, second]]
    doubts = rng.dirichlet(np.full(chances.shape[2], 0.3), chances.shape[:2])
    chances += (
        doubts * rng.exponential(0.5, (len(first), 1)) * (chances[0] != chances[1]).any(1)[:, None]
    )
    return bridge(np.arange(len(first)), *chances / chances.sum(axis=2, keepdims=True))


def draws_of(matrix, model, modes, count, seed=2, among=None, **rates):
    """Draws from the first of `modes`, by moves at the given rates. Only `among` has partners."""
    rng, (problem, _) = np.random.default_rng(seed), prepare(matrix, model)
    n, others = problem.movable, modes[1:]
    ends = [(modes[0], one) for one in others] + list(pairwise(others))
    bridges = end_to_end([any_bridge(*both, rng) for both in ends])
    among = np.arange(n) if among is None else among
    partners = np.array([rng.choice(among[among != i], 4) for i in range(n)], np.int32)
    mix = sweep.Mix(
        visits=np.full(n, rates.get("visits", 0.0)),
        everywhere=rates.get("everywhere", 1.0),
        reallocations=rates.get("reallocations", 0.0),
        jumps=np.cumsum(np.full(len(ends), rates.get("jumps", 0.0) / max(1, len(ends)))),
        slices=1.0,
    )
    start = np.array([(0, *problem.hyperparameters, 0)], sweep.VALUES)
    one = chain.Chain(sweep.Trace(np.array(modes[:1]), start), partners, bridges, mix, 1.0)
    return chain.draw(problem, one, count, 1, rng)[1]


DOMINANT = {
    "Gibbs among all": {"visits": 0.6},
    "Gibbs among partners": {"visits": 2.0, "everywhere": 0.01},
    "reallocate": {"reallocations": 6.0},
    "jump": {"jumps": 100.0, "visits": 0.04},
}


@pytest.mark.parametrize("model", [FIXED, Model()], ids=["fixed", "sampled"])
@pytest.mark.parametrize("move", DOMINANT)
def test_each_move_keeps_the_posterior(move, model):
    matrix = small_matrix()
    modes = [np.arange(6) % 2, *np.random.default_rng(0).integers(4, size=(40, 6)), [0] * 6]
    draws = draws_of(matrix, model, modes, 50_000, **DOMINANT[move])
    assert total_variation(renumber(draws.labels), posterior(matrix, model)[0]) < 0.035


@pytest.mark.parametrize("move", ["reallocate", "jump"])
def test_trials_that_update_only_their_members_keep_the_posterior(move):
    """Five samples are in doubt, among 59 that are each plainly alone."""
    squares = np.isin(np.arange(59), np.arange(59) ** 2 % 59)  # no two shifts of these are alike
    counts = np.pad(200.0 * circulant(squares), (5, 0))
    counts[:5] = counts[:, :5] = 100
    counts[:5, :5] = 12 * small_matrix(5).counts
    np.fill_diagonal(counts, 0)
    counts *= 6000 / counts.sum(axis=1, keepdims=True)
    matrix = Coancestry(tuple(f"s{i}" for i in range(64)), counts, 1.0)
    model = Model(f=1e-5, delta=0.1, uniform_prior=True)
    states = [(*start, *range(max(start) + 1, max(start) + 60)) for start in partitions(5)]
    heights = [Partition.of(matrix, p, model, 1).log_posterior(1e-5, 0.1) for p in states]
    modes = [(*start, *range(5, 64)) for start in partitions(5)[7:]]
    rates = {"reallocations": 40.0} if move == "reallocate" else {"jumps": 100.0, "visits": 0.05}
    draws = draws_of(matrix, model, modes, 6000, among=np.arange(5), **rates)
    expected = dict(zip(states, softmax(heights), strict=True))
    assert max(expected.values()) < 0.5
    assert total_variation(renumber(draws.labels), expected) < 0.05


def test_trying_large_groups_less_often_keeps_the_posterior():
    """Six super-individuals of unequal sizes, so that every reallocation is thinned differently."""
    sizes = [2, 3, 5, 8, 13, 20]
    unit = np.repeat(np.arange(6), sizes)
    names = tuple(f"s{i}" for i in range(len(unit)))
    counts = (small_matrix().counts / np.outer(sizes, sizes) ** 0.1 / 300)[np.ix_(unit, unit)]
    forced = tuple(Forced(f"u{u}", tuple(np.array(names)[unit == u])) for u in range(6))
    matrix, model = Coancestry(names, counts, 1.0), Model(f=0.05, delta=0.3, uniform_prior=True)
    heights = [log_posterior(matrix, np.array(p)[unit], model, 0.05, 0.3) for p in partitions(6)]
    expected = dict(zip(partitions(6), softmax(heights), strict=True))
    draws = draws_of(matrix, replace(model, forced=forced), [[0] * 6], 40_000, reallocations=20.0)
    assert max(expected.values()) < 0.5
    assert total_variation(renumber(draws.labels), expected) < 0.035


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([30, 3000, 300_000]))
def test_cached_scores_are_fresh_scores_at_200_samples(seed, chunks):
    matrix, truth = planted([60, 50, 40, *[5] * 10], seed, 20 / chunks**0.5, chunks)
    rng = np.random.default_rng(seed)
    modes = [truth, *(np.where(truth == rng.integers(13), a, truth) for a in range(13))]
    draws = draws_of(matrix, Model(), modes, 30, seed, visits=0.5, reallocations=30.0, jumps=20.0)
    assert len(np.unique(draws.labels, axis=0)) > 1
    for labels, values in zip(*draws, strict=True):
        fresh = Partition.of(matrix, labels, Model(), 1.0)
        expected = fresh.log_posterior(values["f"], values["delta"])
        assert values["log_posterior"] == pytest.approx(expected, abs=1e-4, rel=0)


@pytest.mark.parametrize("lead", [0.0, 1.2])
def test_two_far_modes_get_their_weights(lead):
    """Four groups on a square pair off by rows or by columns, and K = 2 allows nothing between."""
    group, model = np.repeat(np.arange(4), 10), Model(k=2, f=0.01, delta=0.05)
    rows, columns = group // 2, group % 2

    def matrix(tilt):
        counts = 100 + (30 + tilt) * (rows[:, None] == rows) + 30 * (columns[:, None] == columns)
        return Coancestry(tuple(f"s{i}" for i in range(40)), counts, 1.0)

    def ahead(tilt):
        by_rows, by_columns = (
            log_posterior(matrix(tilt), p, model, 0.01, 0.05) for p in (rows, columns)
        )
        return by_rows - by_columns - lead

    result = cluster(matrix(brentq(ahead, -1.0, 1.0)), model, Sampling(), seed=1)
    in_rows, in_columns = ((result.draws.labels == p).all(axis=-1) for p in (rows, columns))
    assert result.diagnostics["agreement"] == "independent"
    assert (in_rows | in_columns).all()
    assert in_rows.mean() == pytest.approx(expit(lead), abs=0.04)

"""Searches by annealing: for a chain's start, and for its best partition."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from finedeme.clustering.mcmc import atlas
from finedeme.clustering.mcmc.chain import LEARN, Chain
from finedeme.clustering.mcmc.jump import Atlas
from finedeme.clustering.mcmc.replicas import Aids
from finedeme.clustering.mcmc.sweep import DELTA, F, K
from finedeme.clustering.model import Model
from finedeme.clustering.posterior import best_of
from finedeme.clustering.problem import Problem, prepare
from finedeme.clustering.result import renumber
from finedeme.clustering.starts import embed, k_means
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry

_SMALL = 300  # units, up to which more searches cost nothing that a user would notice
_SUBTLE_K = (2, 3, 4, 6, 8)
_RIVAL = 25  # nats within which a mode is worth charting; the prior of F is worth some 15


def best_partition(coancestry: Coancestry, model: Model, *, seed: int) -> Ints:
    """The best partition that one search finds, without sampling. The seed alone decides it."""
    problem, unit_of = prepare(coancestry, model)
    found = search(problem, embed(problem), None, np.random.default_rng(seed))
    return best_of(coancestry, [found.best.labels[0][unit_of]], model).astype(int)


def search(problem: Problem, points: Floats, given: Ints | None, rng: Generator) -> Chain:
    """A chain of one replica, at the best end of its own under-split and over-split searches."""
    fixed = problem.fixed_k and problem.fixed_k - problem.continents

    def at(k: int) -> Chain:
        labels = k_means(points, fixed or min(k, problem.movable), rng)
        return Chain.at(problem, labels, *problem.hyperparameters, rng)

    if given is not None:
        return Chain.at(problem, given, *problem.hyperparameters, rng).anneal(problem, 1, 1, rng)
    many = round(1.5 * problem.movable**0.5)
    starts = [(2, 0.15), (many, 0.8)] + [(many, 0.15)] * (problem.movable <= _SMALL)
    ends = [at(k).anneal(problem, heat, 1.5, rng) for k, heat in starts]
    # Heat and merges dissolve weak structure, and it does not grow back from one population.
    found = max(ends, key=lambda end: end.score).best.values[0, K] - problem.continents
    subtle = (k for k in _SUBTLE_K if found < k <= problem.movable and not fixed)
    ends += [at(k).anneal(problem, 1, 1.5, rng, LEARN) for k in subtle]
    winner = max(ends, key=lambda end: end.score)
    fits = [end.best.values[0, F] for end in ends if end.best.values[0, K] > 1]
    fits.append(min(0.1, problem.scalars["f_shape"] * problem.scalars["f_scale"]))
    f_range = np.array([min(fits) / 3, min(0.9, 3 * max(fits))])
    k = int(winner.best.values[0, K])
    return replace(winner, aids=Aids(k, f_range, _own_atlas(problem, ends, winner.score, rng)))


def _own_atlas(problem: Problem, ends: list[Chain], top: float, rng: Generator) -> Atlas:
    """Charts of the ends that may hold real mass, if there are several."""
    # A mode's breadth can make up for a lower peak, but by no more than a nat or so a unit.
    near = (end for end in ends if end.score > top - _RIVAL - problem.movable)
    rivals = {renumber(end.replicas.labels).tobytes(): end for end in near}.values()
    if len(rivals) < 2:
        return atlas.EMPTY
    pooled = np.concatenate([end.replicas.labels for end in rivals])
    charts = [end.chart(problem, pooled, rng) for end in rivals]
    most = max(chart.log_mass for chart in charts)
    charts = [chart for chart in charts if chart.log_mass > most - _RIVAL]
    return atlas.bind(charts) if len(charts) > 1 else atlas.EMPTY


def polish(problem: Problem, chain: Chain, rng: Generator) -> Ints:
    """The best partition met while freezing from the chain's best."""
    labels, (f, delta) = chain.best.labels[0], chain.best.values[0, [F, DELTA]]
    return Chain.at(problem, labels, f, delta, rng).anneal(problem, 1.5, 30, rng).best.labels[0]

"""A chain's first walk, over the whole partition, which ends when it has long gained nothing."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from finedeme.clustering.model import Model
from finedeme.clustering.posterior import best_of, undivided
from finedeme.clustering.problem import Problem, prepare, start_of_units
from finedeme.clustering.search.findings import Search, with_optima
from finedeme.clustering.search.grafting import Optima
from finedeme.clustering.search.starts import embed, k_means
from finedeme.clustering.search.walks import GAIN, QUENCH, Optimum, ascend, walk
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry

_FEW_POPULATIONS = (1, 2, 3, 4, 6, 8)
_GENTLY = np.append(np.geomspace(1.1, 2, 20), QUENCH)


class FirstWalk(NamedTuple):
    search: Search
    walker: Optimum
    steps: int = 0
    gained_at: int = 0
    ended: bool = False


def _start(problem: Problem, points: Floats, k: int, powers: Floats, rng: Generator) -> Optimum:
    k = problem.fixed_k - problem.continents if problem.fixed_k else min(k, problem.movable)
    labels = np.pad(k_means(points, k, rng), (0, problem.continents))
    return ascend(problem, labels, *problem.hyperparameters, powers, rng)


def with_few(problem: Problem, points: Floats, search: Search, rng: Generator) -> Search:
    """Weak structure does not grow from fewer populations, since no single split of it pays."""
    found = len(np.unique(search.best.labels)) - problem.continents
    if problem.fixed_k or found > _FEW_POPULATIONS[-1]:
        return search
    ends = [_start(problem, points, k, _GENTLY, rng).as_row() for k in _FEW_POPULATIONS]
    return with_optima(problem, search, Optima.joined(*ends), rng)


def begin(
    problem: Problem, points: Floats, given: Ints | None, work: float, rng: Generator
) -> FirstWalk:
    """Set out from an over-split start or a given one."""
    if given is None:
        start = _start(problem, points, round(1.5 * problem.movable**0.5), QUENCH, rng)
    else:
        start = ascend(problem, given, *problem.hyperparameters, QUENCH, rng)
    return go_on(problem, FirstWalk(Search.at(start), start, ended=problem.movable < 2), work, rng)


def go_on(problem: Problem, first: FirstWalk, work: float, rng: Generator) -> FirstWalk:
    """For about this much work at the most."""
    search, walker, steps, gained_at, ended = first
    until = search.work + work
    while not ended and search.work < until:
        best, left = search.best, until - search.work
        patience = max(20 + 12 * len(np.unique(best.labels)), gained_at // 2)
        part = walk(problem, walker, problem.free, best.as_row().labels, patience // 4, left, rng)
        walker, steps = part.last, steps + part.steps
        search = search._replace(
            best=best._replace(partners=walker.partners), work=search.work + part.work
        )
        search = with_optima(problem, search, part.met, rng)
        gained_at = steps if search.best.score > best.score + GAIN else gained_at
        ended = steps >= gained_at + patience
    return FirstWalk(search, walker, steps, gained_at, ended)


def best_partition(
    coancestry: Coancestry, model: Model, *, seed: int, start: Ints | None = None
) -> Ints:
    """The best partition that a first walk finds, without sampling. The seed alone decides it."""
    problem, unit_of = prepare(coancestry, model)
    given, rng = start_of_units(start, unit_of, problem), np.random.default_rng(seed)
    points = embed(problem, problem.free) if given is None else np.zeros(0)
    found = begin(problem, points, given, math.inf, rng).search
    if given is None:
        found = with_few(problem, points, found, rng)
    # The search ranks by a density, which puts one population lower than the profile score does.
    candidates = [*undivided(coancestry, model), found.best.labels[unit_of]]
    return best_of(coancestry, candidates, model).astype(int)

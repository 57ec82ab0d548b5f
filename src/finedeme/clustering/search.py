"""The search for modes: basin hopping from random starts, with crossover between its results."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from finedeme.clustering.mcmc import hopping
from finedeme.clustering.mcmc.bridges import novel
from finedeme.clustering.mcmc.hopping import GREEDY, Optima
from finedeme.clustering.mcmc.moves import FIT
from finedeme.clustering.mcmc.state import State
from finedeme.clustering.mcmc.sweep import Trace
from finedeme.clustering.model import Model
from finedeme.clustering.posterior import best_of, undivided
from finedeme.clustering.problem import Problem, prepare, start_of_units
from finedeme.clustering.starts import embed, k_means
from finedeme.data.arrays import Array, Floats, Ints
from finedeme.data.coancestry import Coancestry

_PARTNERS = 8
_FEW_POPULATIONS = (1, 2, 3, 4, 6, 8)
_PARENTS, _RECALLED = 8, 4
_TOLERANCES = (3.0, 12.0)  # nats that a step may lose
_QUENCH = np.full(4, GREEDY)  # as many sweeps as it takes to find all partners
_GENTLY = np.append(np.geomspace(1.1, 2, 20), _QUENCH)
_CROSSING = 0.25  # of the work of a step
_WALK_SHARE = 0.35  # of the work so far
_GAIN = 1.0  # nats that count as progress
_NEAR = 40.0  # nats below the best, within which an optimum may hold a region's other mode
_NEAR_CELLS, _MOST_NEAR = 1_000_000, 400
_LEAST_WORK = 500_000  # of a call, so that calling costs little


class Optimum(NamedTuple):
    """A partition that no move of one unit improves."""

    fits: Array
    score: float
    f: float
    delta: float
    partners: Ints

    @property
    def labels(self) -> Ints:
        return self.fits["home"]


class Search(NamedTuple):
    """All that one chain has found."""

    best: Optimum
    ends: list[Optimum]
    """The best ends of other starts, to cross with."""
    near: Optima
    """Each holds a variant of some region of the best."""
    work: int
    walker: Optimum
    """Where the walk from the latest start stands."""
    walker_work: int = 0


class Climb(NamedTuple):
    best: Optimum
    last: Optimum
    near: Optima
    """A sample of the optima met that scored about as well as those before them."""
    work: int


def _optimum(s: State, fits: Array, score: float, partners: Ints) -> Optimum:
    return Optimum(fits, score, float(s.now["f"]), float(s.now["delta"]), partners)


def _no_optima(count: int, n: int) -> Optima:
    return Optima(np.zeros((count, n), FIT), np.full(count, -math.inf))


def _most_near(n: int) -> int:
    return min(_MOST_NEAR, _NEAR_CELLS // n + 1)


def ascend(
    problem: Problem, labels: Ints, f: float, delta: float, powers: Floats, rng: Generator
) -> Optimum:
    """Anneal any partition by moves of one unit, and find the units' partners on the way."""
    n, movable = len(labels), problem.movable
    steps = rng.integers(1, max(2, movable), (n, _PARTNERS))
    strangers = ((np.arange(n)[:, None] + steps) % movable).astype(np.int32)

    def job(s: State) -> Optimum:
        fits, partners = np.zeros(n, FIT), strangers.copy()
        return _optimum(s, fits, hopping.anneal(s, partners, fits, powers, True), partners)

    return problem.work_on(labels, f, delta, rng, job)


def climb(
    problem: Problem, start: Optimum, parents: list[Optimum], work: float, rng: Generator
) -> Climb:
    """Hop for this much work or, with none given, until that stops gaining."""
    n, seed = len(start.fits), rng.integers(2**32)
    others = np.array([one.labels for one in parents or [start]])

    def job(s: State) -> Climb:
        fits, partners, near = (
            start.fits.copy(),
            start.partners.copy(),
            _no_optima(_most_near(n), n),
        )
        best, top, now = _no_optima(2, n), start, s.now
        steps, gained_at, walk = 0, 0, np.random.default_rng(seed)
        while True:
            before = int(now["work"])
            score = hopping.anneal(s, partners, fits, np.array([GREEDY]), True)
            if score > best.scores[0]:
                best.fits[0], best.scores[0] = fits, score
            if best.scores[0] > top.score + _GAIN:
                gained_at = steps
            if best.scores[0] > top.score:
                top = _optimum(s, best.fits[0].copy(), float(best.scores[0]), partners)
            patience = max(20 + 12 * int(now["k"]), gained_at // 2)
            if problem.movable < 2 or (
                now["work"] > work if work else steps > gained_at + patience
            ):
                last = _optimum(s, fits, score, partners)
                return Climb(top._replace(partners=partners), last, near, int(now["work"]))
            until = now["work"] + max(_LEAST_WORK, 4 * (now["work"] - before))
            tolerance = math.exp(walk.uniform(*np.log(_TOLERANCES)))
            steps += hopping.hop(
                s, partners, fits, others, bool(parents), tolerance, until, near, best
            )

    return problem.work_on(start.labels, start.f, start.delta, rng, job)


def _start(problem: Problem, points: Floats, k: int, powers: Floats, rng: Generator) -> Optimum:
    k = problem.fixed_k - problem.continents if problem.fixed_k else min(k, problem.movable)
    labels = np.pad(k_means(points, k, rng), (0, problem.continents))
    return ascend(problem, labels, *problem.hyperparameters, powers, rng)


def _over_split(problem: Problem, points: Floats, rng: Generator) -> Optimum:
    return _start(problem, points, round(1.5 * problem.movable**0.5), _QUENCH, rng)


def with_optima(search: Search, ends: list[Optimum], near: list[Optima], work: int) -> Search:
    """Add to what a search has found, keeping what is best and not yet known."""
    best, *ends = sorted([search.best, *search.ends, *ends], key=lambda one: -one.score)
    rows = novel(best.fits, np.array([one.fits for one in [best, *ends]]))
    ends = [ends[row - 1] for row in rows[:_PARENTS]]
    fits, scores = map(np.concatenate, zip(search.near, *near, strict=True))
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > best.score - _NEAR)]
    rows = order[novel(best.fits, fits[order])][: _most_near(len(best.fits))]
    kept = Optima(fits[rows], scores[rows])
    return search._replace(best=best, ends=ends, near=kept, work=search.work + work)


def begin(problem: Problem, points: Floats, given: Ints | None, rng: Generator) -> Search:
    """One climb, from an over-split start or a given one."""
    if given is None:
        start = _over_split(problem, points, rng)
    else:
        start = ascend(problem, given, *problem.hyperparameters, _QUENCH, rng)
    best, last, near, work = climb(problem, start, [], 0, rng)
    ends = []
    found = len(np.unique(best.labels)) - problem.continents
    if given is None and not problem.fixed_k and found <= _FEW_POPULATIONS[-1]:
        # Weak structure does not grow from fewer populations, since no single split of it pays.
        ends = [_start(problem, points, k, _GENTLY, rng) for k in _FEW_POPULATIONS]
    return with_optima(Search(best, [], near, 0, last), ends, [], work)


def extend(problem: Problem, points: Floats, search: Search, work: float, rng: Generator) -> Search:
    """Walk on from another start, and then from the best, crossing it with the others.

    A walk that is called back to its best would seldom leave that basin, so the first never is.
    It starts anew once it has had a fair share of all the work.
    """
    if not work:
        return search
    walker, age = search.walker, search.walker_work
    if age > _WALK_SHARE * search.work:
        walker, age = _over_split(problem, points, rng), 0
    walk = climb(problem, walker, [], (1 - _CROSSING) * work, rng)
    search = search._replace(walker=walk.last, walker_work=age + walk.work)
    search = with_optima(search, [walk.best], [walk.near], walk.work)
    cross = climb(problem, search.best, search.ends, _CROSSING * work, rng)
    return with_optima(search, [cross.best], [cross.near], cross.work)


def with_draws(problem: Problem, search: Search, draws: Trace, rng: Generator) -> Search:
    """Add the modes that a chain has drifted into, which may be broad and low."""
    some = draws.rows(np.linspace(0, len(draws.labels) - 1, _RECALLED + 1).astype(int)[1:])
    ends = [
        ascend(problem, labels, values["f"], values["delta"], _QUENCH, rng)
        for labels, values in zip(*some, strict=True)
    ]
    near = Optima(np.array([end.fits for end in ends]), np.array([end.score for end in ends]))
    return with_optima(search, ends, [near], 0)


def best_partition(
    coancestry: Coancestry, model: Model, *, seed: int, start: Ints | None = None
) -> Ints:
    """The best partition that one search finds, without sampling. The seed alone decides it."""
    problem, unit_of = prepare(coancestry, model)
    given = start_of_units(start, unit_of, problem)
    points = embed(problem) if given is None else np.zeros(0)
    found = begin(problem, points, given, np.random.default_rng(seed))
    # The search ranks by a density, which puts one population lower than the profile score does.
    candidates = [*undivided(coancestry, model), found.best.labels[unit_of]]
    return best_of(coancestry, candidates, model).astype(int)

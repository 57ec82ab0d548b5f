"""Later searching: short walks, each in one region, and mostly where the best is in doubt."""

import numpy as np
from numpy.random import Generator

from finedeme.clustering.problem import Problem
from finedeme.clustering.search.findings import Search, with_optima
from finedeme.clustering.search.grafting import Optima
from finedeme.clustering.search.starts import embed, k_means
from finedeme.clustering.search.walks import QUENCH, Optimum, Walk, walk
from finedeme.data.arrays import Floats, Ints

_AT_VARIANT = 0.5  # the share of forays that go where a promising variant differs
_AFRESH = 0.5  # the share that forget the region's partition
_PROMISING = 60  # variants
_WIDEST = 16  # populations added to a region
_WIDE = 0.25  # the share of regions that are widened; all are, in a search that is behind
_STEPS, _STEPS_AFRESH = 30, 15  # without gain, to end a foray; one afresh, for each population
_TOGETHER = 4  # forays whose optima are grafted at once


def _early(count: int, rng: Generator) -> int:
    """A number below `count`, log-uniformly."""
    return int((count + 1) ** rng.random()) - 1


def _pick_population(problem: Problem, search: Search, rng: Generator) -> int:
    best, variants = search.best.labels, search.variants.labels[:_PROMISING]
    if len(variants) and rng.random() < _AT_VARIANT:
        return int(rng.choice(best[variants[_early(len(variants), rng)] != best]))
    tries, misses = search.restarts
    odds = (((misses + 0.5) / (tries + 1)) ** 2 / np.sqrt(np.bincount(best)[best]))[problem.free]
    return int(best[rng.choice(problem.free, p=odds / odds.sum())])


def _region(best: Optimum, other: Ints, home: int, wide: bool, rng: Generator) -> Ints:
    """The units of `home`, of the populations that `other` changes, and of some neighbours."""
    moved = other != best.labels
    inside = np.isin(best.labels, [home, *best.labels[moved], *other[moved]])
    for _ in range(_early(_WIDEST, rng) if wide or rng.random() < _WIDE else 0):
        partners = best.partners[inside]
        if len(outside := partners[~inside[partners]]):
            inside |= best.labels == best.labels[rng.choice(outside)]
    return np.flatnonzero(inside)


def _overlap(first: Ints, second: Ints) -> Floats:
    """The Jaccard index of each unit's two populations."""
    cells = first * (second.max() + 1) + second
    both = np.bincount(cells)[cells]
    return both / (np.bincount(first)[first] + np.bincount(second)[second] - both)


def _foray(
    problem: Problem, search: Search, work: float, behind: bool, rng: Generator
) -> tuple[Walk, Floats]:
    """A walk from the best or a variant, or afresh, and what it adds to `restarts`."""
    best, home = search.best, _pick_population(problem, search, rng)
    local = ((search.variants.labels == home) != (best.labels == home)).any(axis=1)
    known = Optima.joined(best.as_row(), search.variants.rows(np.flatnonzero(local)[:_PROMISING]))
    start = Optimum.in_row(known, _early(len(known.values), rng), best.partners)
    region, restarts = (
        _region(best, start.labels, home, behind, rng),
        np.zeros_like(search.restarts),
    )
    steps = max(_STEPS, len(best.labels) ** 2 // 200_000)  # more work than building the state
    if rng.random() > _AFRESH:
        return walk(problem, start, region, known.labels, steps, work, rng), restarts

    k = len(np.unique(start.labels[region]))
    parts = k if problem.fixed_k else min(len(region), int(rng.integers(k, 2 * k + 2)))
    groups = k_means(embed(problem, region, parts), parts, rng)
    start.labels[region] = start.labels.max() + 1 + groups
    steps = max(steps, _STEPS_AFRESH * k)
    made = walk(problem, start, region, known.labels[:1], steps, work, rng, len(QUENCH))
    restarts[0, region] = 1
    restarts[1, region] = 1 - _overlap(best.labels, made.last.labels)[region]
    return made, restarts


def extend(problem: Problem, search: Search, work: float, behind: bool, rng: Generator) -> Search:
    """Search on, for about this much work. One that is `behind` has missed something large."""
    until = search.work + work
    while search.work < until and problem.movable > 1:
        met: list[Optima] = []
        while search.work < until and len(met) < _TOGETHER:
            made, more = _foray(problem, search, work, behind, rng)
            search = search._replace(work=search.work + made.work, restarts=search.restarts + more)
            met.append(made.met)
        search = with_optima(problem, search, Optima.joined(*met), rng)
    return search

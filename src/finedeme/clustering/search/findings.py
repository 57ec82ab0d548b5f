"""What a chain has found: its best partition, and variants that differ from it in one region."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from finedeme.clustering.mcmc.state import State
from finedeme.clustering.mcmc.sweep import Trace
from finedeme.clustering.problem import Problem
from finedeme.clustering.search import grafting, hopping
from finedeme.clustering.search.grafting import Optima
from finedeme.clustering.search.walks import GAIN, QUENCH, Optimum, ascend, most_optima
from finedeme.data.arrays import Floats, Ints

_WORTH = 6.0  # nats of score that a variant may trade for being e times as far from all better ones
_RECALLED = 32  # draws


class Search(NamedTuple):
    best: Optimum
    variants: Optima
    """In the best's own labels. The most promising come first."""
    restarts: Floats
    """For each unit: how often its region was searched afresh, and then ended unlike the best."""
    work: int = 0

    @classmethod
    def at(cls, start: Optimum) -> "Search":
        n = len(start.labels)
        return cls(start, Optima.empty(0, n), np.zeros((2, n)))


def _without_gaps(problem: Problem, best: Ints, variants: Ints) -> tuple[Ints, Ints]:
    """Renumber the best's slots as its next state will, and keep the variants in step."""
    slots = np.arange(max(best.max(), variants.max(initial=0)) + 1)
    open_slots, used = slots[len(problem.donated) :].copy(), np.unique(best)
    slots[np.append(used, np.setdiff1d(open_slots, used))] = open_slots
    return slots[best], slots[variants].astype(np.int16)


def _ranked(best: Ints, variants: Optima) -> Optima:
    """First those that are good and far from any better one, or one mode would fill the list."""
    variants = variants.rows(np.argsort(-variants.values["score"], kind="stable"))
    moved = variants.labels != best
    distances = moved.sum(axis=1)
    grafting.isolation(np.ascontiguousarray(variants.labels[:, moved.any(axis=0)]), distances)
    rows = np.flatnonzero(distances > 1)  # Gibbs steps do the rest
    promise = variants.values["score"][rows] + _WORTH * np.log(distances[rows])
    return variants.rows(rows[np.argsort(-promise, kind="stable")][: most_optima(len(best))])


def with_optima(problem: Problem, search: Search, optima: Optima, rng: Generator) -> Search:
    """Graft the regions of these optima: for good where they gain, and otherwise as variants."""
    start, others = search.best, Optima.joined(search.variants, optima)
    top = int(others.values["score"].argmax())
    if others.values["score"][top] > start.score + GAIN:  # its regions may pay only together
        start = Optimum.in_row(others, top, start.partners)
        others = Optima.joined(others, search.best.as_row())

    def job(s: State) -> tuple[Optimum, Optima, int]:
        partners, known, changed = start.partners.copy(), others, start is not search.best
        while True:
            score = hopping.anneal(s, partners, problem.free, QUENCH[:1], changed)
            best, found = Optimum.of(s, score, partners), Optima.empty(2 * len(others.values), n)
            rows, changed = grafting.graft(s, known, grafting.Scratch.of(s, known), found)
            known = found.rows(slice(rows))
            if not changed:  # or the variants are of a partition that is no longer the best
                return best, known, int(s.now["work"])

    n = len(start.labels)
    best, variants, work = problem.work_on(start.labels, start.f, start.delta, rng, job)
    labels, rows = _without_gaps(problem, best.labels, variants.labels)
    variants = _ranked(labels, variants._replace(labels=rows))
    return Search(best._replace(labels=labels), variants, search.restarts, search.work + work)


def with_draws(problem: Problem, search: Search, draws: Trace, rng: Generator) -> Search:
    """Add the modes that a chain has drifted into, which may be broad and low."""
    some = draws.rows(np.linspace(0, len(draws.labels) - 1, _RECALLED + 1).astype(int)[1:])
    ends = [
        ascend(problem, labels, values["f"], values["delta"], QUENCH, rng).as_row()
        for labels, values in zip(*some, strict=True)
    ]
    return with_optima(problem, search, Optima.joined(*ends), rng)

"""Ascents and walks, each on a state of its own."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from finedeme.clustering.mcmc.state import State
from finedeme.clustering.problem import Problem
from finedeme.clustering.search import hopping
from finedeme.clustering.search.grafting import OPTIMUM, Optima
from finedeme.data.arrays import Floats, Ints

GAIN = 1.0
"""Nats that count as progress."""
QUENCH = np.full(4, hopping.GREEDY)
"""As many sweeps as it takes to find all partners."""
_PARTNERS = 8
_TOLERANCES = (2.0, 10.0)  # nats that a step may lose
_OPTIMA_CELLS, _MOST_OPTIMA = 1_000_000, 400
_LEAST_WORK = 500_000  # of a call, so that calling costs little


class Optimum(NamedTuple):
    """A partition that no move of one unit improves, or nearly so."""

    labels: Ints
    score: float
    f: float
    delta: float
    partners: Ints

    @classmethod
    def of(cls, s: State, score: float, partners: Ints) -> "Optimum":
        return cls(s.labels.astype(int), score, float(s.now["f"]), float(s.now["delta"]), partners)

    @classmethod
    def in_row(cls, optima: Optima, row: int, partners: Ints) -> "Optimum":
        score, f, delta = optima.values[row].tolist()
        return cls(optima.labels[row].astype(int), score, f, delta, partners)

    def as_row(self) -> Optima:
        values = np.array([(self.score, self.f, self.delta)], OPTIMUM)
        return Optima(self.labels[None].astype(np.int16), values)


class Walk(NamedTuple):
    last: Optimum
    met: Optima
    steps: int
    work: int


def most_optima(n: int) -> int:
    """To hold at once, with this many units."""
    return min(_MOST_OPTIMA, _OPTIMA_CELLS // n + 1)


def ascend(
    problem: Problem, labels: Ints, f: float, delta: float, powers: Floats, rng: Generator
) -> Optimum:
    """Anneal any partition by moves of one unit, and find the units' partners on the way."""
    n, movable = len(labels), problem.movable
    steps = rng.integers(1, max(2, movable), (n, _PARTNERS))
    strangers = ((np.arange(n)[:, None] + steps) % movable).astype(np.int32)

    def job(s: State) -> Optimum:
        partners = strangers.copy()
        return Optimum.of(s, hopping.anneal(s, partners, problem.free, powers, True), partners)

    return problem.work_on(labels, f, delta, rng, job)


def walk(
    problem: Problem,
    start: Optimum,
    region: Ints,
    parents: Ints,
    steps: int,
    work: float,
    rng: Generator,
    sweeps: int = 1,
) -> Walk:
    """Settle a region in so many `sweeps`, then hop until so many `steps` have gained nothing."""
    n, seed = len(start.labels), rng.integers(2**32)

    def job(s: State) -> Walk:
        partners, met = start.partners.copy(), Optima.empty(most_optima(n), n)
        now, taken, rows, draws = s.now, 0, 0, np.random.default_rng(seed)
        top, last_step = -math.inf, steps
        hopping.anneal(s, partners, region, QUENCH[1:sweeps], True)
        while True:
            before = int(now["work"])
            score = hopping.anneal(s, partners, region, QUENCH[:1], True)
            if (height := met.values["score"][:rows].max(initial=score)) > top + GAIN:
                top, last_step = height, taken + steps
            if taken and (taken >= last_step or now["work"] >= work or rows == len(met.values)):
                last = Optimum.of(s, score, partners)
                met = Optima.joined(met.rows(slice(rows)), last.as_row())
                return Walk(last, met, taken, int(now["work"]))
            until = now["work"] + max(_LEAST_WORK, 6 * (now["work"] - before))
            tolerance = math.exp(draws.uniform(*np.log(_TOLERANCES)))
            room = met.rows(slice(rows, None))
            more = hopping.hop(
                s, partners, parents, region, tolerance, last_step - taken, until, room
            )
            taken, rows = taken + more[0], rows + more[1]

    return problem.work_on(start.labels, start.f, start.delta, rng, job)

"""The compiled loop of the sampler."""

import math
import random
from typing import Any, NamedTuple

import numpy as np

from finedeme.clustering.mcmc.hyperparameters import redraw_unused_f, slice_hyperparameters
from finedeme.clustering.mcmc.jump import Bridges, jump
from finedeme.clustering.mcmc.moves import gibbs, learn_partners
from finedeme.clustering.mcmc.reallocate import reallocate
from finedeme.clustering.mcmc.state import State, entry, inner, retotal
from finedeme.data.arrays import Array, Floats, Ints

VALUES = np.dtype([(name, "f8") for name in ("log_posterior", "f", "delta", "k")])
TALLY = np.dtype([(name, "f8") for name in ("tries", "successes")])


class Mix(NamedTuple):
    """How often each move is tried in a sweep. None of it depends on the state."""

    visits: Floats
    """Gibbs steps of each unit."""
    everywhere: float
    """The share of them that choose among all populations."""
    reallocations: float
    jumps: Floats
    """Over each bridge, as a cumulative sum."""
    slices: float
    """Of F and delta, besides one a draw."""


class Trace(NamedTuple):
    """Draws: the labels of the units, and VALUES."""

    labels: Ints
    values: Array

    def rows(self, which: Any) -> "Trace":
        return Trace(self.labels[which], self.values[which])

    def then(self, later: "Trace") -> "Trace":
        return Trace(np.vstack([self.labels, later.labels]), np.append(self.values, later.values))


class Tallies(NamedTuple):
    """What the moves have achieved, from which the next `Mix` is chosen."""

    units: Array
    """A TALLY each, whose successes are the sum of one less the probability of the best choice."""
    jumping: Ints
    """The work that went into jumps, as one element."""


@inner
def _times(expected: float) -> int:
    return int(expected + random.random())


@inner
def _doubt(weights: Floats, count: int) -> float:
    top, total = -math.inf, 0.0
    for m in range(count):
        top = max(top, weights[m])
    for m in range(count):
        total += math.exp(weights[m] - top)
    return 1 - 1 / total


@inner
def _bisect(cumulative: Floats, value: float) -> int:
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] <= value else (low, middle)
    return low


@entry
def sample(
    s: State,
    mix: Mix,
    partners: Ints,
    bridges: Bridges,
    thin: int,
    trace: Trace,
    tallies: Tallies,
    adapt: bool,
) -> None:
    """Fill the trace, with `thin` sweeps a draw. With `adapt`, the partners change."""
    now, movable = s.now, len(mix.visits)
    for draw in range(len(trace.values)):
        for turn in range(thin):
            redraw_unused_f(s)
            for i in range(movable if movable > 1 else 0):
                for _ in range(_times(mix.visits[i])):
                    everywhere = random.random() < mix.everywhere
                    count = gibbs(s, i, partners, everywhere, 1.0)
                    if adapt and count:
                        tallies.units[i].tries += 1
                        tallies.units[i].successes += _doubt(s.weights, count)
                        if everywhere:
                            learn_partners(s, i, count, partners)

            for _ in range(_times(mix.reallocations) if movable > 1 else 0):
                redraw_unused_f(s)
                reallocate(s, partners)

            tallies.jumping[0] -= now.work
            for _ in range(_times(mix.jumps[-1]) if len(mix.jumps) else 0):
                redraw_unused_f(s)
                jump(s, bridges, _bisect(mix.jumps, random.random() * mix.jumps[-1]))
            tallies.jumping[0] += now.work

            for _ in range(_times(mix.slices) + (turn == 0)):
                slice_hyperparameters(s, 1.0)
        retotal(s)
        for i in range(len(s.labels)):
            trace.labels[draw, i] = s.labels[i]
        values = trace.values[draw]
        values.log_posterior = now.likelihood + now.size_prior + now.k * now.log_alpha
        values.f, values.delta, values.k = now.f, now.delta, now.k

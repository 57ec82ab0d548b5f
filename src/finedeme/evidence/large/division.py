"""Dividing a large group, if its graph shows more than one population.

Structure that is plain among all the members can be invisible in any 2,000 of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import stdtr

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence import counts
from finedeme.evidence.large import axes, mixture
from finedeme.evidence.large.graph import Graph
from finedeme.evidence.shuffle import FEWEST_SHUFFLES, SMALLEST


class Division(NamedTuple):
    p_value: float
    chances: Floats
    """Members x parts."""
    apart: Floats | None
    """Parts x parts: the p-value of two being one population. None if no member is in doubt."""


def divide(
    graphs: list[Graph], level: float, rng: Generator, start: Ints | None = None
) -> Division | None:
    """On the one of the `graphs` that shows the most. `start` replaces the first parts."""
    halves = [(graph, *parts) for graph in graphs if (parts := graph.parted())]
    if not halves:
        return None
    count, level = axes.FEWEST_AXES, level / len(halves)
    each = [axes.test(most, held_out, count, level, rng) for _, most, held_out in halves]
    best = int(np.argmax([one.strength for one in each]))
    found, (graph, most, held_out) = each[best], halves[best]
    if found.p_value > level:
        return None
    p_value = found.p_value * len(halves)
    while found.points.shape[1] == count < axes.MOST_AXES:
        found = axes.test(most, held_out, count := 4 * count, level, rng)
    labels = mixture.first_parts(found.points) if start is None else start
    first = mixture.chances_of(mixture.refine(most, _indicators(labels)))
    scores = mixture.refine(graph, first)
    kept = np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]) >= SMALLEST
    if kept.sum() < 2:
        return None
    chances = mixture.chances_of(scores[:, kept])
    labels = chances.argmax(axis=1)
    # As in a small group, parts that trade members are left together if others are beyond doubt.
    if (sides := counts.sides(labels, chances)).any():
        return Division(p_value, _indicators(sides), None)
    apart = _apart(held_out, first[:, kept], found.kinship, rng)
    return Division(p_value, chances, apart)


def _indicators(labels: Ints) -> Floats:
    return np.asarray(labels[:, None] == np.unique(labels), np.float32)


def _apart(held_out: Graph, chances: Floats, kinship: float, rng: Generator) -> Floats:
    """Whether each two parts, fitted without the held-out blocks, differ in them."""
    shares = chances / np.maximum(chances.sum(axis=0), 1e-30)

    def contrasts(products: Floats) -> Floats:
        own = products.diagonal()
        return np.asarray(own + own[:, None] - products - products.T, float)

    def likeness(shares: Floats) -> Floats:
        return contrasts(shares.T @ held_out.times(shares))

    found = likeness(shares) - kinship * contrasts(shares.T @ shares)
    # Signs are flipped, since a shuffle would scatter members who copy most from each other.
    flips = rng.choice(np.array([-1, 1], np.float32), (FEWEST_SHUFFLES, len(shares), 1))
    spread = np.sqrt(np.mean([likeness(shares * signs) ** 2 for signs in flips], axis=0))
    return np.asarray(stdtr(FEWEST_SHUFFLES, -found / np.maximum(spread, 1e-300)))

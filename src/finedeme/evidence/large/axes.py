"""A large group's main axes, found in most of the genome and tested in the rest."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import qr

from finedeme.data.arrays import Floats
from finedeme.evidence.large.graph import Graph
from finedeme.evidence.shuffle import compare

FEWEST_AXES, MOST_AXES = 8, 128
"""A group with more populations than the most is divided in stages."""
_MOST_STEPS = 24
_SETTLED = 100  # the leading axis has outgrown the noise so many times
_PROBES = 8


class Axes(NamedTuple):
    p_value: float
    """Of "one population"."""
    strength: float
    """The leading axis's likeness in the held-out blocks, over the highest of the shuffles."""
    points: Floats
    """Members x the axes that stand out."""
    kinship: float
    """What related pairs alone add to any axis's likeness in the held-out blocks, at most."""


def test(most: Graph, held_out: Graph, count: int, level: float, rng: Generator) -> Axes:
    axes, growth, noise = _leading(most, count, rng)
    agreement = max(_agreement(most, held_out, rng), 0.0)

    def likeness(axes: Floats) -> Floats:
        products = axes.T @ held_out.times(axes)
        return np.asarray(products + products.T) / 2

    values, turns = np.linalg.eigh(likeness(axes) - np.diag(agreement / np.maximum(growth, noise)))
    found = compare(
        values[-1], lambda: float(np.linalg.eigvalsh(likeness(rng.permutation(axes)))[-1]), level
    )
    points = axes @ turns[:, values > found.highest].astype(np.float32)
    return Axes(found.p_value, values[-1] / max(found.highest, 1e-30), points, agreement / noise)


def _leading(graph: Graph, count: int, rng: Generator) -> tuple[Floats, Floats, float]:
    """Orthonormal axes, the factor by which a step grows each, and that for a random one.

    In this power iteration a walk never takes two steps running in one block. Chance segments then
    make no axes, and real ones stand further above the noise.
    """
    start = qr(rng.standard_normal((graph.size, count), np.float32), mode="economic")[0]
    sums = np.zeros((len(graph.products), graph.size, count), np.float32)
    scaling, noise, lead = np.eye(count, dtype=np.float32), 0.0, 1.0
    for step in range(_MOST_STEPS):
        for block, rest in graph.walk(sums):
            sums[block] = graph.products[block](rest @ scaling if step else start)
        axes, triangle = qr(sums.sum(axis=0), mode="economic", check_finite=False)
        scaling, growth = np.linalg.pinv(triangle), np.abs(triangle.diagonal())
        noise = noise or float(growth.mean()) or 1.0
        if (lead := lead * growth[0] / noise) > _SETTLED:
            break
    return np.ascontiguousarray(axes), growth, noise


def _agreement(most: Graph, held_out: Graph, rng: Generator) -> float:
    """How far the same pairs are alike in both, as relatives are: a member's sum, both ways."""
    probes = rng.standard_normal((most.size, _PROBES), np.float32)
    there = most.times(probes)
    both = np.vdot(probes, held_out.times(there)) + np.vdot(held_out.times(probes), there)
    return float(both) / probes.size

"""How far c must exceed the counts' variance, because their noise is not normal.

With normal noise the bare variance would just keep one population whole. Real noise has two
more ways to split it: directions in which many samples vary together, when loci are few for the
sample size, and a few samples that happen to share rare alleles or one long haplotype.
"""

import math
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints

BASE = 1.15
"""The margin with very many loci."""
SEEDS = 256
BACKGROUND_QUANTILE, BACKGROUND_Z = 0.9, 1.2816
OCCAM = 7.0
"""The least that the model charges, in nats, for one more population's copying rates."""
SAFETY = 1.1
SPLIT_STEPS = 20
SPARED = 0.7
"""A broad split is found reliably up to this share of the c at which it breaks even."""


def for_broad_splits(spectrum_skew: float) -> float:
    """The square of how far the top of a Wishart spectrum lies beyond a semicircle's."""
    return BASE * (1 + max(spectrum_skew, 0) / 2) ** 2


def within_chance(entry_skew: float, spectrum_skew: float) -> float:
    """The margin that the most alike few of a single population seldom needs more than."""
    return (1 + max(entry_skew, 3 * spectrum_skew, 0)) ** 2


def largest_group(linkage: float) -> int:
    """Independent loci throw up chance pairs and trios; a shared haplotype can join more."""
    return 3 if linkage < 1.15 else 6


def c_of_main_split(counts: Floats) -> float:
    """The c at which the best division into two large groups gains just what it costs."""
    n = len(counts)
    mean = counts.sum() / (n * (n - 1))

    def excess(side: Floats) -> Floats:
        side = side - side.mean()
        product = counts @ side + mean * side  # as if the diagonal held the mean
        return product - product.mean()

    side = counts.sum(axis=0)  # any start will do that does not depend on the samples' order
    for _ in range(SPLIT_STEPS):  # clipping keeps a few close relatives from taking over
        side = excess(side)
        side = np.clip(side / (side.std() or 1), -1, 1)
    side = (side > np.mean(side)).astype(float)
    size = int(side.sum())
    if min(size, n - size) < 2:
        return 0.0
    strength = max(side @ excess(side), 0) / (n * side.var())
    return float(strength**2 / (2 * mean) / _cost(size, n))


def _cost(size: int, n: int) -> float:
    """What the model's prior charges for splitting a group of this size off."""
    return math.lgamma(n) - math.lgamma(size) - math.lgamma(n - size) + OCCAM


class ChanceGroups(NamedTuple):
    """The small groups of a matrix that are most alike."""

    counts: Floats
    probe: Ints
    """Samples spread over the whole matrix."""
    variance: float

    def c_that_holds(self, largest: int, limit: float) -> float:
        """The least c at which no group of up to `largest` splits off.

        Groups that even a c of `limit` cannot hold are real, and do not count.
        """
        counts, n = self.counts, len(self.counts)
        if n < 6:
            return 0.0
        groups = np.column_stack([np.arange(n), counts.argmax(axis=1)])
        needs = self._needs(groups)
        order = np.argsort(-needs, kind="stable")
        seeds = order[needs[order] <= limit][:SEEDS]
        groups, needs = groups[seeds], needs[seeds]
        while groups.shape[1] < min(largest, n // 2):
            closeness = counts[groups].sum(axis=1)
            np.put_along_axis(closeness, groups, -np.inf, axis=1)
            groups = np.column_stack([groups, closeness.argmax(axis=1)])
            needs = np.maximum(needs, self._needs(groups))
        return float(needs[needs <= limit].max(initial=0))

    def _needs(self, groups: Ints) -> Floats:
        """For each group, the c at which leaving its population gains just what it costs."""
        counts, size = self.counts, groups.shape[1]
        cells = size * (size - 1)
        inside = counts[groups[:, :, None], groups[:, None, :]].sum(axis=(1, 2)) / cells

        # The level of the group's own population: its closest outsiders, less their noise.
        outside = counts[groups[:, :, None], self.probe].mean(axis=1)
        members = (groups[:, :, None] == self.probe).any(axis=1)
        mean = np.mean(outside, axis=1, where=~members, keepdims=True)
        closest = np.quantile(np.where(members, mean, outside), BACKGROUND_QUANTILE, axis=1)
        closest -= BACKGROUND_Z * math.sqrt(self.variance / size)
        background = np.maximum(np.maximum(mean[:, 0], closest), 1e-9)

        ratio = np.maximum(inside / background, 1)
        gain = cells * background * (ratio * np.log(ratio) - ratio + 1)
        return SAFETY * gain / _cost(size, len(counts))

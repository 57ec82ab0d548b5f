"""Standard errors from leaving out each block of the genome in turn."""

import numpy as np
from scipy.special import stdtrit

from finedeme.data.ancestry import Estimates
from finedeme.data.arrays import Array, Floats, Ints

BLOCKS = 25
"""Each is about as long as a chromosome in a whole genome, so that few tracts span two."""


def blocks_of(sites: Ints, total: int) -> Ints:
    """The block of each of these sites, out of `total` in the genome's order."""
    return sites * BLOCKS // total


def ratio(sums: Array, weights: Array) -> tuple[Floats, Floats]:
    """The ratio of two totals, and each block's error in it. Blocks are the first axis.

    The errors' squares add up to the ratio's variance. With no weight the ratio is 0.
    """
    total = weights.sum(axis=0, dtype=float)
    value = sums.sum(axis=0, dtype=float) / np.where(total > 0, total, np.inf)
    blocks = np.maximum(np.count_nonzero(weights, axis=0), 1)
    rest = np.where(total > weights, total - weights, np.inf)
    return value, (sums - weights * value) * (np.sqrt(1 - 1 / blocks) / rest)


def margin(variance: Floats | float, blocks: Ints | int = BLOCKS) -> Floats:
    """Half the width of a 95% interval. One block gives no end to it."""
    half = stdtrit(np.maximum(blocks - 1, 1), 0.975) * np.sqrt(variance)
    return np.where(np.greater(blocks, 1), half, np.inf)


def shares(value: Floats, half: Floats) -> Estimates:
    """Estimates that lie between 0 and 1."""
    value = np.clip(value, 0, 1)
    return Estimates(value, np.maximum(value - half, 0), np.minimum(value + half, 1))

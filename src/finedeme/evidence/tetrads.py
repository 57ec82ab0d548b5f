"""Measuring noise where there may be structure.

A sample's partner is the sample most like it, and so is nearly always of its population. For two
pairs of partners (i, i') and (j, j'), structure cancels from the tetrad
x[i, j] - x[i', j] - x[i, j'] + x[i', j'], and the noise of four cells is left.
"""

from collections.abc import Iterable

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence import kernels


def closest(matrix: Floats, count: int) -> Ints:
    """Samples x count: each sample's highest cells off the diagonal, from the top."""
    found = np.zeros((len(matrix), count), np.uint32)
    kernels.find_closest(matrix, found)
    return found


def tetrads(blocks: Iterable[Floats], partners: Ints) -> tuple[Floats, Floats]:
    """The tetrads of the blocks' sum, and each row's sum of squared tetrads within blocks."""
    total, squares = np.zeros((len(partners),) * 2, np.float32), np.zeros(len(partners))
    for block in blocks:
        kernels.add_tetrads(block, partners, total, squares)
    return total, squares


def linkage(blocks: Iterable[Floats], total: Floats) -> float:
    """The variance of the noise in the blocks' sum, over what independent blocks would give."""
    summed, squares = tetrads(blocks, closest(total, 1).ravel())
    if not squares.all():
        return 1.0
    return float(np.median(np.einsum("ij,ij->i", summed, summed) / squares))

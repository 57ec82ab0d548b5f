"""Pairs that copy unusually much from each other: all that a bare matrix shows of relatives."""

import numpy as np

from finedeme.analysis.profiles import row_blocks
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry

CLOSE_RATIO = 1.5


def closest_donors(coancestry: Coancestry) -> tuple[Ints, Floats]:
    """Each recipient's three closest donors and what it copies from them, closest first."""
    found, counts = [], []
    for _, block in row_blocks(coancestry):
        rows = np.arange(len(block))
        for _ in range(3):
            found.append(block.argmax(axis=1))
            counts.append(block[rows, found[-1]])
            block[rows, found[-1]] = 0
    donors, copied = (
        np.column_stack([np.concatenate(parts[rank::3]) for rank in range(3)])
        for parts in (found, counts)
    )
    return donors, copied


def close_pairs(donors: Ints, copied: Floats, c: float) -> dict[tuple[int, int], float]:
    """Pairs that copy far more from each other than from their third-closest donors, by ratio."""
    usual = copied[:, 2:]
    beyond_noise = copied - usual > 4 * np.sqrt(c * usual)
    close = (copied >= CLOSE_RATIO * usual) & beyond_noise & (usual > 0)
    ratios = {
        (int(sample), int(donors[sample, rank])): float(copied[sample, rank] / usual[sample, 0])
        for sample, rank in np.argwhere(close)
    }
    return {
        (a, b): min(ratio, ratios[b, a])
        for (a, b), ratio in ratios.items()
        if a < b and (b, a) in ratios
    }

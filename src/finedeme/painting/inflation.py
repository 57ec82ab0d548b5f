"""c, the inflation factor: how much more the counts vary than a multinomial would."""

from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Floats

SYMMETRY = 2.0
"""The matrix is nearly symmetric, so the model counts each pair's evidence twice."""
NEGLIGIBLE = 1e-5
"""A variance, or a c, that is no more than rounding."""
_ROWS_AT_ONCE = 64


class Totals(NamedTuple):
    """ChromoPainter's tables, recipients x columns. Those of several chromosomes add up."""

    counts: Floats
    lengths: Floats
    region_sums: Floats
    """The counts within whole regions. Without regions, this and the next have no columns."""
    region_squares: Floats
    regions: Floats
    """Each recipient's number of whole regions."""

    @classmethod
    def zeros(cls, rows: int, columns: int, dtype: Any, regions: bool = True) -> "Totals":
        counts, lengths = (np.zeros((rows, columns), dtype) for _ in range(2))
        sums, squares = (np.zeros((rows, columns * regions), dtype) for _ in range(2))
        return cls(counts, lengths, sums, squares, np.zeros(rows, dtype))


def c_factor(totals: Totals, square: bool = True) -> float | None:
    """ChromoPainter's c, a mean over pairs; None if no recipient has two regions.

    `square` says that rows and columns are the same samples, so that a pair's two directions
    are summed.
    """
    usable = totals.regions >= 2
    regions = np.maximum(totals.regions, 2).astype(float)[:, None]
    chunks = np.maximum(totals.region_sums.sum(axis=1, dtype=float), 1e-300)[:, None]

    def variances(rows: slice, columns: slice) -> Floats:
        sums, r = totals.region_sums[rows, columns].astype(float), regions[rows]
        observed = (totals.region_squares[rows, columns] - sums**2 / r) / (r - 1)
        expected = sums * (1 - sums / chunks[rows]) / r
        return np.stack([observed, expected]) * usable[rows, None]

    total, pairs = 0.0, 0
    for start in range(0, len(regions), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        both = variances(rows, slice(None))
        if square:
            both += variances(slice(None), rows).transpose(0, 2, 1)
        used = both[1] > NEGLIGIBLE
        total += (both[0][used] / both[1][used]).sum()
        pairs += int(used.sum())
    return float(SYMMETRY * total / pairs) if total > NEGLIGIBLE * pairs else None


def squares(counts: Floats) -> Floats:
    """Along the last axis, the sum of the squared counts over the sum of the counts."""
    total = counts.sum(axis=-1, dtype=float)
    return np.einsum("...j,...j->...", counts, counts, dtype=float) / np.maximum(total, 1e-300)


def pooled_c(sums: Floats, whole: Floats, block_squares: Floats, blocks: int) -> float | None:
    """The variance between blocks over a multinomial's, each summed over all cells.

    It takes each row's sum, its `squares`, and the sum of its blocks' `squares`. A mean of the
    cells' ratios would run to 0 as samples are added, since most pairs then share no real chunk.
    """
    observed = np.sum(block_squares - whole)
    expected = (blocks - 1) * np.sum(1 - whole / sums)
    if not (expected > NEGLIGIBLE and observed > NEGLIGIBLE * expected):
        return None
    return float(SYMMETRY * observed / expected)

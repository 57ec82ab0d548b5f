"""What painting adds up, and the c that follows from how regions of the genome differ."""

from typing import Any, NamedTuple

import numpy as np

from finedeme.arrays import Floats
from finedeme.painting.inflation import SYMMETRY

_LEAST_VARIANCE = 1e-5
_ROWS_AT_ONCE = 256


class Totals(NamedTuple):
    """Recipients x columns. The totals of several chromosomes add up."""

    counts: Floats
    lengths: Floats
    region_sums: Floats
    """The counts within whole regions."""
    region_squares: Floats
    regions: Floats
    """Each recipient's number of whole regions."""

    @classmethod
    def zeros(cls, rows: int, columns: int, dtype: Any) -> "Totals":
        counts, lengths, sums, squares = (np.zeros((rows, columns), dtype) for _ in range(4))
        return cls(counts, lengths, sums, squares, np.zeros(rows, dtype))


def c_factor(totals: Totals, square: bool = True) -> float | None:
    """The mean over pairs of 2 x observed / multinomial variance between regions.

    `square` says that rows and columns are the same samples, so that a pair's two directions are
    pooled. Recipients with under two regions take no part; None if that is all of them.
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
        used = both[1] > _LEAST_VARIANCE
        total += (both[0][used] / both[1][used]).sum()
        pairs += int(used.sum())
    return float(SYMMETRY * total / pairs) if total > 0 else None

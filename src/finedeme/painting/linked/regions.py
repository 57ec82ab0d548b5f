"""What painting adds up, and the c that follows from how regions of the genome differ."""

from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Floats
from finedeme.painting.locuswise.inflation import SYMMETRY

_LEAST_VARIANCE = 1e-5
_ROWS_AT_ONCE = 64
_SPARSE_CHUNKS = 2.0
_SPARSE_MARGIN = 1.5
"""For the heavy tails of small counts."""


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


class Inflation(NamedTuple):
    """Two ways to average 2 x observed / multinomial variance between regions."""

    by_pairs: float
    """The mean of the pairs' ratios: ChromoPainter's c."""
    pooled: float
    """The ratio of the sums over pairs."""

    def for_sparsity(self, chunks_per_pair: float) -> float:
        """ChromoPainter's c where pairs share many chunks, and a larger one where they share few.

        A pair that shares no real chunk has a tiny count of tiny variance. When most pairs are like
        that, they drag `by_pairs` far below the noise in the counts that the clustering sees.
        """
        weight = 1 / (1 + (chunks_per_pair / _SPARSE_CHUNKS) ** 2)
        return self.by_pairs + weight * max(_SPARSE_MARGIN * self.pooled - self.by_pairs, 0)


def c_factor(totals: Totals, square: bool = True) -> float | None:
    """ChromoPainter's c; None if no recipient has two regions."""
    inflation = measure_inflation(totals, square)
    return None if inflation is None else inflation.by_pairs


def measure_inflation(totals: Totals, square: bool) -> Inflation | None:
    """`square` says that rows and columns are the same samples, so that a pair's two directions
    are summed. Recipients with under two regions take no part."""
    usable = totals.regions >= 2
    regions = np.maximum(totals.regions, 2).astype(float)[:, None]
    chunks = np.maximum(totals.region_sums.sum(axis=1, dtype=float), 1e-300)[:, None]

    def variances(rows: slice, columns: slice) -> Floats:
        sums, r = totals.region_sums[rows, columns].astype(float), regions[rows]
        observed = (totals.region_squares[rows, columns] - sums**2 / r) / (r - 1)
        expected = sums * (1 - sums / chunks[rows]) / r
        return np.stack([observed, expected]) * usable[rows, None]

    total, pairs, sums = 0.0, 0, np.zeros(2)
    for start in range(0, len(regions), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        both = variances(rows, slice(None))
        if square:
            both += variances(slice(None), rows).transpose(0, 2, 1)
        used = both[1] > _LEAST_VARIANCE
        total += (both[0][used] / both[1][used]).sum()
        pairs += int(used.sum())
        sums += both.sum(axis=(1, 2))
    if not total > _LEAST_VARIANCE * pairs:
        return None
    return Inflation(float(SYMMETRY * total / pairs), float(SYMMETRY * sums[0] / sums[1]))

"""Coancestry in each of several nearly independent parts of the genome."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from finedeme.data.arrays import Floats, Ints

MOST_CELLS = 1 << 27
"""Blocks x recipients x donors that are kept in full, in 256 MiB."""
FEW_COLUMNS = 256
"""In a wider row, chance moves a cell far more than rounding it to three digits does."""
_CELLS_AT_ONCE = 1 << 17
_HALF_UNIT = 1024
"""Multiplies shares in half precision, to keep the small ones in its range."""


def precision(width: int) -> type[np.floating]:
    """For the values of rows this wide."""
    return np.float16 if width > FEW_COLUMNS else np.float32


def pack(shares: Floats, dtype: Any) -> Floats:
    """As `Blocks.values` holds them. Rounding by hand is twenty times as fast as `astype`."""
    if dtype != np.float16:
        return shares
    bits = np.multiply(shares, _HALF_UNIT, dtype=np.float32).view(np.int32)
    bits -= (127 - 15 << 23) - (1 << 12)  # change the exponent's bias, and round
    bits >>= 13
    bits *= (bits >= 1 << 10) & (shares > 0)  # what is too small for a normal number is 0
    return bits.astype(np.uint16).view(np.float16)


@dataclass(frozen=True, eq=False)
class Blocks:
    """cM from the linked model, and chunks from the others. Read them through the methods."""

    names: tuple[str, ...]
    """What each block covers, such as "chr2" or "loci 1 to 60"."""
    values: Floats
    """Blocks x recipients x donors, `pack`ed as shares of `sizes`. If sparse, see `columns`."""
    sizes: tuple[float, ...] | None = None
    """Each block's cM or loci."""
    chromosomes: tuple[str, ...] | None = None
    """Where each block lies, if known. Those that were cut from one chromosome are linked."""
    columns: Ints | None = None
    """If sparse, each value's donor. A row is then a sample, with the whole row as its mean."""
    width: int | None = None
    """If sparse, the number of donors."""

    def among(self, samples: Ints) -> Floats:
        """Blocks x samples x samples, as a new array of single precision."""
        return self.rows(samples, samples)

    def rows(self, recipients: Ints, donors: Ints | None = None) -> Floats:
        """Blocks x recipients x donors (by default all; none twice), in the same form."""
        width = self.width or self.values.shape[2]
        donors = np.arange(width) if donors is None else donors
        result = np.zeros((len(self.names), len(recipients), len(donors)), np.float32)
        places = np.full(width, -1, np.int32)
        places[donors] = np.arange(len(donors))
        for number, block in enumerate(result):
            values = self.values[number][recipients]
            if self.columns is None:
                block[:] = values.take(donors, axis=1)
            else:
                columns = places[self.columns[number][recipients]]
                rows, slots = np.nonzero((columns >= 0) & (values != 0))
                block[rows, columns[rows, slots]] = values[rows, slots]
            block *= self._unit(number)
        return result

    def by_group(self, recipients: Ints, group_of: Ints, groups: int) -> Floats:
        """Blocks x recipients x groups: sums over each group's donors. A donor of group -1 is in
        none. The cost is that of the values that are stored."""
        result = np.zeros((len(self.names), len(recipients), groups), np.float32)
        step = max(_CELLS_AT_ONCE // max(self.values.shape[2], groups), 1)
        bins = np.where(group_of < 0, groups, group_of)
        for number, start in product(range(len(result)), range(0, len(recipients), step)):
            rows = recipients[start : start + step]
            cells = bins if self.columns is None else bins.take(self.columns[number][rows])
            cells = cells + (groups + 1) * np.arange(len(rows))[:, None]
            values = self.values[number][rows].ravel()
            sums = np.bincount(cells.ravel(), values, len(rows) * (groups + 1))
            result[number, start : start + step] = sums.reshape(len(rows), -1)[:, :-1] * self._unit(
                number
            )
        return result

    def _unit(self, number: int) -> float:
        size = 1 if self.sizes is None else self.sizes[number]
        return size / _HALF_UNIT if self.values.dtype == np.float16 else size

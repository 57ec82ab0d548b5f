"""Coancestry in each of several nearly independent parts of the genome."""

from dataclasses import dataclass

import numpy as np

from finedeme.data.arrays import Floats, Ints

MOST_CELLS = 1 << 27
"""Blocks x recipients x donors that are kept in full, in 256 MiB."""


def precision(width: int) -> type[np.floating]:
    """For the values of rows this wide. Chance moves a cell far more than half precision does."""
    return np.float16 if width > 256 else np.float32


@dataclass(frozen=True, eq=False)
class Blocks:
    """cM from the linked model, and chunks from the others. Read them with `among` or `rows`."""

    names: tuple[str, ...]
    """What each block covers, such as "chr2" or "loci 1 to 60"."""
    values: Floats
    """Blocks x recipients x donors, as shares of `sizes`. If sparse, the donors are `columns`."""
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
            if self.sizes is not None:
                block *= self.sizes[number]
        return result

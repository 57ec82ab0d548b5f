"""What the linked painters are asked for, and what they add up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.data.blocks import Blocks
from finedeme.painting.inflation import Totals, squares
from finedeme.painting.linked.blocks import Layout, keep
from finedeme.painting.linked.fitting import Fit


class Task(NamedTuple):
    """Some recipients on one stretch."""

    recipients: Ints
    fit: Fit
    region: float | None
    layout: Layout
    blocks: slice
    """The stretch's."""


class Sums(NamedTuple):
    """With a row for each recipient."""

    totals: Totals
    """For a sparse matrix, only each row's sum."""
    block_squares: Floats
    """For `pooled_c`."""
    blocks: Blocks | None
    """None in a shard of the first format."""
    matrix: tuple[Blocks, ...] = ()
    """The blocks of a sparse matrix: its counts, and its lengths unless they are `blocks`."""

    @classmethod
    def zeros(
        cls, rows: int, layout: Layout, region: float | None, blocks: slice = slice(None)
    ) -> "Sums":
        totals = Totals.zeros(
            rows, 1 if layout.matrices else layout.width, np.float32, bool(region)
        )
        matrix = tuple(layout.zeros(rows, blocks) for _ in range(layout.matrices))
        return cls(totals, np.zeros(rows), layout.zeros(rows, blocks), matrix)

    @classmethod
    def joined(cls, parts: Sequence["Sums"]) -> "Sums":
        """The rows of each in turn."""
        totals = Totals(*map(np.concatenate, zip(*(part.totals for part in parts), strict=True)))
        blocks = [_joined(same) for same in zip(*(part._all for part in parts), strict=True)]
        block_squares = np.concatenate([part.block_squares for part in parts])
        return cls(totals, block_squares, blocks[0] if blocks else None, tuple(blocks[1:]))

    @property
    def _all(self) -> tuple[Blocks, ...]:
        return (self.blocks, *self.matrix) if self.blocks else ()

    @property
    def nbytes(self) -> int:
        arrays = [*self.totals, *(a for some in self._all for a in (some.values, some.columns))]
        return sum(array.nbytes for array in arrays if array is not None)

    def add(self, part: "Sums", rows: slice, blocks: slice) -> None:
        for total, more in zip(self.totals, part.totals, strict=True):
            total[rows] += more
        self.block_squares[rows] += part.block_squares
        for whole, some in zip(self._all, part._all, strict=True):
            whole.values[blocks, rows] = some.values
            if whole.columns is not None and some.columns is not None:
                whole.columns[blocks, rows] = some.columns

    def fill(self, task: Task, rows: slice, counts: Floats, lengths: Floats) -> None:
        """From blocks x these rows x columns."""
        assert self.blocks is not None
        self.totals.counts[rows], self.totals.lengths[rows] = counts.sum(0), lengths.sum(0)
        self.block_squares[rows] = squares(counts).sum(axis=0)
        keep(self.blocks, rows, lengths, task.recipients[rows], task.blocks.start)


def _joined(parts: Sequence[Blocks]) -> Blocks:
    columns = [part.columns for part in parts if part.columns is not None]
    return replace(
        parts[0],
        values=np.concatenate([part.values for part in parts], axis=1),
        columns=np.concatenate(columns, axis=1) if columns else None,
    )

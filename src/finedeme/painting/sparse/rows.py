"""From each donor's runs of windows to a sample's rows, without touching the other donors."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array
from finedeme.painting.linked.blocks import thin
from finedeme.painting.linked.kernels import entry, inner
from finedeme.painting.linked.vectors import BATCH, numbers
from finedeme.painting.sparse.candidates import DONOR, FIRST, LAST, ROWS, SLOT, SLOTS, Candidates
from finedeme.painting.sparse.kernels import Passes

COUNTS, LENGTHS = 0, 1


class Rows(NamedTuple):
    """Counts and lengths x blocks x recipients, of what is copied from known donors."""

    values: Array
    """And x columns; or, if `thinned`, x a sample of them."""
    columns: Array
    sums: Array
    background: Array
    """What is copied from the others."""
    squares: Array
    """Of the counts alone."""
    thinned: int
    """0 for neither, 1 for the lengths, and 2 for the counts too."""

    @classmethod
    def zeros(cls, blocks: int, recipients: int, kept: int, thinned: int = 0) -> "Rows":
        shape = 2, blocks, recipients
        values = np.zeros((*shape, kept), np.float32)
        columns = np.zeros((*shape, kept if thinned else 0), np.uint32)
        return cls(values, columns, np.zeros(shape), np.zeros(shape), np.zeros(shape[1:]), thinned)


class Scratch(NamedTuple):
    """The columns that one sample copies in one block."""

    places: Array
    """Each column's place in the others, from 1; 0 if it has none."""
    columns: Array
    values: Array

    @classmethod
    def zeros(cls, width: int) -> "Scratch":
        places, columns = np.zeros((2, width + 1), np.uint32)
        return cls(places, columns, np.zeros((2, width + 1), np.float32))


@inner
def _gather(
    found: Candidates, passes: Passes, columns: Array, lane: int, begin: int, end: int,
    scratch: Scratch, used: int,
) -> int:  # fmt: skip
    """Add one haplotype's runs in windows `begin` to `end`. Returns the places in use."""
    counts, lengths = numbers(passes.counts, lane), numbers(passes.lengths, lane)
    places, touched = numbers(scratch.places, 0), numbers(scratch.columns, 0)
    chunks, copied = numbers(scratch.values, 0), numbers(scratch.values, len(scratch.places))
    for number in range(found.counts[lane]):
        run = numbers(found.runs, 4 * (lane * found.runs.shape[1] + number))
        if (run[FIRST] >= end) | (run[LAST] < begin):
            continue
        column = numbers(columns, 0)[run[DONOR]]
        if not places[column]:
            touched[used], chunks[used], copied[used] = column, 0, 0
            used += 1
            places[column] = used
        cell, place = (max(run[FIRST], begin) * ROWS + run[SLOT]) * BATCH, places[column] - 1
        chunks[place] += counts[cell]
        copied[place] += lengths[cell]
    return used


@entry
def add_rows(
    found: Candidates, passes: Passes, edges: Array, columns: Array, ploidy: Array, first_row: int,
    recipients: Array, first_block: int, scratch: Scratch, rows: Rows,
    counts: Array, lengths: Array,
) -> None:  # fmt: skip
    """The batch's samples have `ploidy` lanes each. Blocks lie between the windows `edges`.

    Rows that are thinned are first added whole to `counts` and `lengths`, if those are dense.
    """
    first_lane = 0
    for sample in range(len(ploidy)):
        row = first_row + sample
        for block in range(len(edges) - 1):
            used, begin = 0, edges[block]
            for lane in range(first_lane, first_lane + ploidy[sample]):
                used = _gather(found, passes, columns, lane, begin, edges[block + 1], scratch, used)
                rows.background[COUNTS, block, row] += passes.counts[begin * ROWS + SLOTS, lane]
                rows.background[LENGTHS, block, row] += passes.lengths[begin * ROWS + SLOTS, lane]
            chunks = copied = squares = 0.0
            for place in range(used):
                column = scratch.columns[place]
                count, length = scratch.values[COUNTS, place], scratch.values[LENGTHS, place]
                scratch.places[column] = 0
                chunks, copied, squares = chunks + count, copied + length, squares + count * count
                if rows.thinned == 0:
                    rows.values[COUNTS, block, row, column] = count
                    rows.values[LENGTHS, block, row, column] = length
                elif rows.thinned == 1:
                    counts[row, column] += count
                    lengths[row, column] += length
            rows.sums[COUNTS, block, row], rows.sums[LENGTHS, block, row] = chunks, copied
            rows.squares[block, row] = squares
            for kind in range(LENGTHS, LENGTHS - rows.thinned, -1):
                thin(
                    scratch.values[kind, :used], scratch.columns[:used],
                    (first_block + block) << 24 | recipients[row],
                    rows.values[kind, block, row], rows.columns[kind, block, row],
                )  # fmt: skip
        first_lane += ploidy[sample]

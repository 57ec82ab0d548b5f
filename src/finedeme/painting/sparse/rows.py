"""From each donor's runs of windows to a sample's rows, without touching the other donors."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Ints
from finedeme.painting.linked.kernels import entry, inner
from finedeme.painting.linked.vectors import BATCH, numbers
from finedeme.painting.sparse.candidates import DONOR, FIRST, LAST, SLOT, Candidates
from finedeme.painting.sparse.kernels import Passes
from finedeme.painting.sparse.sampling import sample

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
    """For one sample at a time."""

    block_of: Array
    """Each window's block."""
    pieces: Array
    """The column and the cell of `Passes` for each run in each block, with room between blocks."""
    ends: Array
    """Where each block's pieces end."""
    places: Array
    """In one block, each column's place in the next two, from 1; 0 if it has none."""
    columns: Array
    values: Array

    @classmethod
    def of(cls, edges: Ints, width: int, slots: int) -> "Scratch":
        blocks = np.arange(len(edges) - 1)
        return cls(
            blocks.repeat(np.diff(edges)),
            np.empty((edges[-1] * slots * BATCH, 2), np.uint32),
            blocks,
            np.zeros(width + 1, np.uint32),
            np.zeros(width + 1, np.uint32),
            np.zeros((2, width + 1), np.float32),
        )


@inner
def _cut(found: Candidates, edges: Array, columns: Array, lane: int, scratch: Scratch) -> None:
    """List a haplotype's runs in the blocks that they cover."""
    ends, pieces, begins = numbers(scratch.ends, 0), numbers(scratch.pieces, 0), numbers(edges, 0)
    for number in range(found.counts[lane]):
        run = numbers(found.runs, 4 * (lane * found.runs.shape[1] + number))
        column, window = numbers(columns, 0)[run[DONOR]], np.int64(run[FIRST])
        block = numbers(scratch.block_of, 0)[window]
        while window <= run[LAST]:
            at = 2 * ends[block]
            pieces[at], pieces[at + 1] = (
                column,
                (window * (found.slots + 1) + run[SLOT]) * BATCH + lane,
            )
            ends[block] += 1
            block += 1
            window = begins[block]


@inner
def _merge(passes: Passes, scratch: Scratch, begin: int, end: int) -> int:
    """Add these pieces up by column, and return the number of columns."""
    counts, lengths = numbers(passes.counts, 0), numbers(passes.lengths, 0)
    places, touched = numbers(scratch.places, 0), numbers(scratch.columns, 0)
    chunks, copied = numbers(scratch.values, 0), numbers(scratch.values, len(scratch.places))
    pieces, used = numbers(scratch.pieces, 0), 0
    for piece in range(begin, end):
        column, cell = pieces[2 * piece], pieces[2 * piece + 1]
        touched[used], chunks[used], copied[used] = column, 0, 0
        new = int(places[column] == 0)  # arithmetic, as a branch could not be predicted
        used += new
        place = places[column] = places[column] + new * used
        chunks[place - 1] += counts[cell]
        copied[place - 1] += lengths[cell]
    for place in range(used):
        places[touched[place]] = 0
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
    first_lane, blocks, touched = 0, len(edges) - 1, numbers(scratch.columns, 0)
    chunks, copied = numbers(scratch.values, 0), numbers(scratch.values, len(scratch.places))
    room = found.slots * BATCH  # the most runs that a sample can have in one window
    for row, lanes in enumerate(ploidy, first_row):
        for block in range(blocks):
            scratch.ends[block] = edges[block] * room
        for lane in range(first_lane, first_lane + lanes):
            _cut(found, edges, columns, lane, scratch)
            for block in range(blocks):
                cell = edges[block] * (found.slots + 1) + found.slots
                rows.background[COUNTS, block, row] += passes.counts[cell, lane]
                rows.background[LENGTHS, block, row] += passes.lengths[cell, lane]
        first_lane += lanes
        for block in range(blocks):
            used = _merge(passes, scratch, edges[block] * room, scratch.ends[block])
            count = length = squares = 0.0
            for at in range(used):
                count, length = count + chunks[at], length + copied[at]
                squares += chunks[at] * chunks[at]
            rows.sums[COUNTS, block, row], rows.sums[LENGTHS, block, row] = count, length
            rows.squares[block, row] = squares
            for kind in range(LENGTHS, LENGTHS - rows.thinned, -1):
                sample(
                    scratch.values[kind, :used], scratch.columns,
                    (first_block + block) << 24 | recipients[row],
                    rows.values[kind, block, row], rows.columns[kind, block, row],
                )  # fmt: skip
            if rows.thinned < 2:
                to_counts = counts[row] if rows.thinned else rows.values[COUNTS, block, row]
                to_lengths = lengths[row] if rows.thinned else rows.values[LENGTHS, block, row]
                for at in range(used):
                    to_counts[touched[at]] += chunks[at]
                    to_lengths[touched[at]] += copied[at]

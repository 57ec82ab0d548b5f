"""From each donor's runs of windows to a sample's rows, without touching the other donors."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Ints
from finedeme.painting.linked.blocks import thin
from finedeme.painting.linked.kernels import entry, inner
from finedeme.painting.linked.vectors import BATCH, numbers
from finedeme.painting.sparse.candidates import DONOR, FIRST, LAST, ROWS, SLOT, Candidates
from finedeme.painting.sparse.kernels import Passes
from finedeme.painting.sparse.slots import SLOTS

COUNTS, LENGTHS, _WEIGHTS = range(3)
_ROOM = SLOTS * BATCH
"""The most runs that a sample can have in one window."""


class Rows(NamedTuple):
    """Counts and lengths x blocks x recipients, of what is copied from known donors."""

    values: Array
    """And x columns; or, if `thinned`, x a sample of them."""
    columns: Array
    """Blocks x recipients x that sample."""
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
        columns = np.zeros((*shape[1:], kept if thinned else 0), np.uint32)
        return cls(values, columns, np.zeros(shape), np.zeros(shape), np.zeros(shape[1:]), thinned)


class Scratch(NamedTuple):
    """For one sample."""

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
    """Counts, lengths and the weights to sample by."""
    numbers: Array
    """0, 1, 2 and so on."""

    @classmethod
    def of(cls, edges: Ints, width: int) -> "Scratch":
        blocks = np.arange(len(edges) - 1)
        return cls(
            blocks.repeat(np.diff(edges)),
            np.empty((edges[-1] * _ROOM, 2), np.uint32),
            blocks,
            *np.zeros((2, width + 1), np.uint32),
            np.zeros((3, width + 1), np.float32),
            np.arange(width, dtype=np.uint32),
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
            pieces[at], pieces[at + 1] = column, (window * ROWS + run[SLOT]) * BATCH + lane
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
        new = np.int64(places[column] == 0)  # arithmetic, as a branch could not be predicted
        used += new
        place = places[column] = places[column] + new * used
        chunks[place - 1] += counts[cell]
        copied[place - 1] += lengths[cell]
    for place in range(used):
        places[touched[place]] = 0
    return used


@inner
def _sample_both(scratch: Scratch, used: int, seed: int, rows: Rows, block: int, row: int) -> None:
    """Keep the same donors for counts as for lengths, so that the matrices share their indices."""
    values, kept, places = scratch.values, rows.values[0, block, row], rows.columns[block, row]
    per_chunk = np.float32(1 / max(rows.sums[COUNTS, block, row], 1e-30))
    per_length = np.float32(1 / max(rows.sums[LENGTHS, block, row], 1e-30))
    for at in range(used):
        values[_WEIGHTS, at] = values[COUNTS, at] * per_chunk + values[LENGTHS, at] * per_length
    thin(values[_WEIGHTS, :used], scratch.numbers[:used], seed, kept, places)
    for slot in range(len(kept)):
        if kept[slot] > 0:
            at = places[slot]
            raised, places[slot] = kept[slot] / values[_WEIGHTS, at], scratch.columns[at]
            for kind in range(2):
                rows.values[kind, block, row, slot] = raised * values[kind, at]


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
    for sample in range(len(ploidy)):
        row = first_row + sample
        for block in range(blocks):
            scratch.ends[block] = edges[block] * _ROOM
        for lane in range(first_lane, first_lane + ploidy[sample]):
            _cut(found, edges, columns, lane, scratch)
            for block in range(blocks):
                cell = edges[block] * ROWS + SLOTS
                rows.background[COUNTS, block, row] += passes.counts[cell, lane]
                rows.background[LENGTHS, block, row] += passes.lengths[cell, lane]
        first_lane += ploidy[sample]
        for block in range(blocks):
            used = _merge(passes, scratch, edges[block] * _ROOM, scratch.ends[block])
            count = length = squares = 0.0
            for at in range(used):
                count, length = count + chunks[at], length + copied[at]
                squares += chunks[at] * chunks[at]
            rows.sums[COUNTS, block, row], rows.sums[LENGTHS, block, row] = count, length
            rows.squares[block, row] = squares
            seed = (first_block + block) << 24 | recipients[row]
            if rows.thinned == 2:
                _sample_both(scratch, used, seed, rows, block, row)
                continue
            to_counts = counts[row] if rows.thinned else rows.values[COUNTS, block, row]
            to_lengths = lengths[row] if rows.thinned else rows.values[LENGTHS, block, row]
            for at in range(used):
                to_counts[touched[at]] += chunks[at]
                to_lengths[touched[at]] += copied[at]
            if rows.thinned:
                thin(
                    scratch.values[LENGTHS, :used], scratch.columns[:used], seed,
                    rows.values[LENGTHS, block, row], rows.columns[block, row],
                )  # fmt: skip

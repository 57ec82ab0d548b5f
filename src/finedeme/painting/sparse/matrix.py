"""A sparse matrix, as a sample of the sum of its sparse blocks."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from finedeme.data.arrays import Array, Floats
from finedeme.data.blocks import Blocks
from finedeme.painting.inflation import squares
from finedeme.painting.linked.kernels import entry
from finedeme.painting.linked.vectors import numbers
from finedeme.painting.sparse.pbwt import trailing_zeros
from finedeme.painting.sparse.sampling import sample

ENTRIES = 40_000_000
"""A matrix is sampled down to this many, or if that is more, to KEPT_PER_CHUNK."""
KEPT_PER_CHUNK, MOST_FOR_CHUNKS = 3, 1500
_ROWS_AT_ONCE = 64


class Added(NamedTuple):
    matrix: Any
    block_squares: Floats
    """Each row's sum of its blocks' `squares`."""
    squares: Floats
    """The row's own, before it was sampled."""


class _Scratch(NamedTuple):
    sums: Array
    """For each donor. It is left at 0, as is the next."""
    marks: Array
    """A bit for each donor."""
    donors: Array
    values: Array


def added_up(blocks: Blocks, totals: Floats, chunks: float) -> Added:
    """The rows are scaled to their `totals`. `chunks` is about how many a sample has."""
    assert blocks.columns is not None and blocks.width is not None
    count, room = len(totals), blocks.values[:, 0].size
    most = min(max(min(int(KEPT_PER_CHUNK * chunks), MOST_FOR_CHUNKS), ENTRIES // count), room)
    whole = np.int32 if count * most < 1 << 31 else np.int64
    data, indices = np.empty(count * most, np.float32), np.empty(count * most, whole)
    starts, (by_block, own) = np.zeros(count + 1, whole), np.zeros((2, count))
    scratch = _Scratch(
        np.zeros(blocks.width, np.float32),
        np.zeros(blocks.width // 64 + 1, np.uint64),
        np.empty(room + 1, np.uint32),
        np.empty(room, np.float32),
    )
    for first in range(0, count, _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        values = blocks.values[:, rows].astype(np.float32, order="C")
        values *= np.array(blocks.sizes, np.float32)[:, None, None]
        values *= (totals[rows] / np.maximum(values.sum(axis=(0, 2)), 1e-30))[:, None]
        by_block[rows] = squares(values).sum(axis=0)
        columns = blocks.columns[:, rows].astype(np.uint32, order="C")
        _add(values, columns, first, most, scratch, data, indices, starts, own)
    size = starts[-1]
    matrix = csr_array((data[:size], indices[:size], starts), (count, blocks.width))
    return Added(matrix, by_block, own / totals)


@entry
def _add(
    values: Array, columns: Array, first: int, most: int, scratch: _Scratch,
    data: Array, indices: Array, starts: Array, squared: Array,
) -> None:  # fmt: skip
    """Append these rows, from row `first`, with at most `most` donors each, in order."""
    sums, marks, donors = scratch.sums, scratch.marks, numbers(scratch.donors, 0)
    for row in range(values.shape[1]):
        used = 0
        for block in range(values.shape[0]):
            for slot in range(values.shape[2]):
                value, donor = values[block, row, slot], columns[block, row, slot]
                donors[used] = donor
                used += (sums[donor] == 0) & (value > 0)
                sums[donor] += value
        total = 0.0
        for place in range(used):
            value = scratch.values[place] = sums[donors[place]]
            total, sums[donors[place]] = total + value * value, 0
        squared[first + row], start = total, starts[first + row]
        kept, chosen = data[start : start + most], indices[start : start + most]
        size = sample(scratch.values[:used], scratch.donors, first + row, kept, chosen)
        starts[first + row + 1] = start + size

        for place in range(size):
            donor = np.uint32(chosen[place])
            sums[donor] = kept[place]
            marks[donor >> 6] |= np.uint64(1) << np.uint64(donor & 63)
        place = 0
        for word in range(len(marks)):
            bits, marks[word] = marks[word], 0
            while bits:
                donor = np.uint32(64 * word + np.int64(trailing_zeros(bits)))
                kept[place], chosen[place], sums[donor] = sums[donor], donor, 0
                bits, place = bits & bits - np.uint64(1), place + 1

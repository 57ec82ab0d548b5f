"""A sparse matrix, as the sum of its sparse blocks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from finedeme.data.arrays import Floats
from finedeme.data.blocks import Blocks
from finedeme.painting.inflation import squares

_ROWS_AT_ONCE = 512


def _parts(blocks: Blocks, totals: Floats) -> Iterator[tuple[Floats, Any]]:
    """For some rows at a time, the blocks' values and their sum, scaled to the rows' `totals`."""
    assert blocks.columns is not None
    for start in range(0, len(totals), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        values = blocks.values[:, rows].astype(np.float32)
        values *= np.array(blocks.sizes, np.float32)[:, None, None]
        values *= (totals[rows] / np.maximum(values.sum(axis=(0, 2)), 1e-30))[:, None]
        by_row, columns = values.transpose(1, 0, 2), blocks.columns[:, rows].transpose(1, 0, 2)
        kept = by_row > 0
        starts = np.concatenate([[0], kept.sum(axis=(1, 2)).cumsum()]).astype(np.int32)
        part = csr_array(
            (by_row[kept], columns[kept].astype(np.int32), starts), (len(kept), blocks.width)
        )
        part = part.tocsc().tocsr()  # sorts in linear time
        part.sum_duplicates()
        yield values, part


def added_up(blocks: Blocks, totals: Floats) -> Any:
    return vstack([part for _, part in _parts(blocks, totals)], format="csr")


def counts_and_squares(blocks: Blocks, totals: Floats) -> tuple[Any, Floats, Floats]:
    """The matrix, each row's sum of its blocks' `squares`, and its own."""
    parts, by_block, whole = [], [], []
    for values, part in _parts(blocks, totals):
        parts.append(part)
        by_block.append(squares(values).sum(axis=0))
        whole.append(part.power(2).sum(axis=1, dtype=float))
    return vstack(parts, format="csr"), np.concatenate(by_block), np.concatenate(whole) / totals

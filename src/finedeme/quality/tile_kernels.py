"""Comparing every sample with every other, eight pairs to an instruction.

Numba vectorises along the sites, and then spends as long adding up the lanes as comparing. Here a
lane is a sample, and the sums stay in registers. LLVM narrows the vectors to suit the processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel

LANES = 8
NONE, HET, BOTH, TYPED, PLANES = range(5)
"""Where a sample has no copy of the allele, one of two, only that allele, or any call."""
_ROWS = 4
_WORD, _LANE = ir.IntType(64), ir.IntType(32)
_WORDS, _FLOATS = ir.VectorType(_WORD, LANES), ir.VectorType(ir.FloatType(), LANES)


def _counter(gaps: bool) -> Any:
    """Compares `_ROWS` lanes of one tile with all of another. Each pointer is an address.

    Stores the opposite homozygotes and shared heterozygotes, and with `gaps` also the sites
    typed in both at which either is heterozygous, and the weight of all that are typed in both.
    """

    def generate(context: Any, b: Any, signature: Any, arguments: Any) -> None:
        mine, theirs, weights, words, out, row_step, field_step = arguments
        kind = ir.FunctionType(_WORDS, [_WORDS])
        ones = cgutils.get_or_insert_function(b.module, kind, f"llvm.ctpop.v{LANES}i64")

        def at(address: Any, offset: Any, kind: Any) -> Any:
            return b.inttoptr(b.add(address, offset), kind.as_pointer())

        def spread(word: Any) -> Any:
            first = b.insert_element(_WORDS(None), word, _LANE(0))
            return b.shuffle_vector(first, first, ir.VectorType(_LANE, LANES)(None))

        fields = range(4 if gaps else 2)
        sums = [[cgutils.alloca_once_value(b, _WORDS(None)) for _ in fields] for _ in range(_ROWS)]
        with cgutils.for_range(b, words) as loop:
            start = b.mul(loop.index, _WORD(8 * LANES * PLANES))
            planes = [b.add(start, _WORD(8 * LANES * plane)) for plane in range(PLANES)]
            y = [b.load(at(theirs, plane, _WORDS), align=8) for plane in planes]
            weight = spread(b.zext(b.load(at(weights, b.shl(loop.index, _WORD(2)), _LANE)), _WORD))
            for row, totals in enumerate(sums):
                x = [spread(b.load(at(mine, b.add(p, _WORD(8 * row)), _WORD))) for p in planes]
                sites = (
                    b.or_(b.and_(x[NONE], y[BOTH]), b.and_(x[BOTH], y[NONE])),
                    b.and_(x[HET], y[HET]),
                    b.or_(b.and_(x[HET], y[TYPED]), b.and_(x[TYPED], y[HET])),
                    b.and_(x[TYPED], y[TYPED]),
                )
                counts = [b.call(ones, [each]) for each in sites]
                counts[-1] = b.mul(counts[-1], weight)
                for total, count in zip(totals, counts, strict=False):
                    b.store(b.add(b.load(total), count), total)
        for row, totals in enumerate(sums):
            for field, total in enumerate(totals):
                offset = b.add(b.mul(row_step, _WORD(row)), b.mul(field_step, _WORD(field)))
                narrow = b.trunc(b.load(total), ir.VectorType(_LANE, LANES))
                b.store(b.sitofp(narrow, _FLOATS), at(out, offset, _FLOATS), align=4)

    def typed(
        context: Any, mine: Any, theirs: Any, weights: Any, words: Any, out: Any, r: Any, f: Any
    ) -> Any:
        return types.void(*[types.int64] * 7), generate

    return intrinsic(typed)


_count_complete, _count_with_gaps = _counter(False), _counter(True)


@kernel
def compare_tiles(
    tiles: Ints, weights: Ints, hets: Floats, weight: float, row: int, column: int, counts: Floats
) -> None:
    """Fill the fields of `Counts` x rows x columns, for the samples from `row` and `column` on.

    `tiles` is samples / LANES x words x PLANES x LANES. If all samples are typed at the same sites,
    `weight` is theirs and `hets` each sample's total, which saves half the work; otherwise it is 0.
    """
    _, rows, columns = counts.shape
    field_step, row_step, _ = counts.strides
    words, step = tiles.shape[1], tiles.strides[0]
    start, scales = np.int64(tiles.ctypes.data), np.int64(weights.ctypes.data)
    for first in range(0, rows, LANES):
        for c in range(0, columns, LANES):
            theirs = start + (column + c) // LANES * step
            for lane in range(0, LANES, _ROWS):
                mine = start + (row + first) // LANES * step + 8 * lane
                out = np.int64(counts.ctypes.data) + (first + lane) * row_step + 4 * c
                if weight:
                    _count_complete(mine, theirs, scales, words, out, row_step, field_step)
                else:
                    _count_with_gaps(mine, theirs, scales, words, out, row_step, field_step)
        others = hets[column:]
        for r in range(first, first + LANES):
            a, b, e, d = counts[0, r], counts[1, r], counts[2, r], counts[3, r]
            own, half, whole = hets[row + r], np.float32(0.5), np.float32(weight)
            for c in range(columns):
                opposite, shared = a[c], b[c]
                either = own + others[c] - shared if weight else e[c]
                a[c] = whole if weight else d[c]
                b[c] = opposite + half * either
                e[c] = d[c] = half * (either + shared)

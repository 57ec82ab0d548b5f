"""Numbers of three significant digits, rounded and written by looking them up in tables.

That is the precision of a sparse painting, whose matrices have tens of millions of cells. A number
takes seven characters, so that with its separator it is one machine word.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Floats, Ints

_DECADES = range(-30, 38)
"""What is smaller becomes 0, and single precision holds little that is larger."""
_DROPPED = 12
"""Bits of a single. The rest tell apart bins that are under half as wide as the last digit."""
_CELLS_AT_ONCE = 1 << 15


class _Tables(NamedTuple):
    first: int
    """The leading bits of the first bin."""
    values: Floats
    texts: Array
    """Each ends with a space."""


def _pattern(decade: int) -> str:
    """How this power of ten is written, with `d` for each of the three digits."""
    if -3 <= decade < 0:
        return ("0." + "0" * (-decade - 1) + "ddd").ljust(7, "0")
    if 0 <= decade < 5:
        digits = "ddd".ljust(6, "0")
        return f"{digits[: decade + 1]}.{digits[decade + 1 :]}"
    return f"d.dde{decade:+}" if abs(decade) < 10 else f"ddde{decade - 2:+03}"


@cache
def _tables() -> _Tables:
    mantissas = np.arange(100, 1000)
    digits = mantissas[:, None] // [100, 10, 1] % 10 + ord("0")
    patterns = np.array([list(f"{_pattern(decade)} ".encode()) for decade in _DECADES], np.uint8)
    letters = patterns[:, None].repeat(len(mantissas), axis=1)
    letters[letters == ord("d")] = np.tile(digits.ravel(), len(patterns))
    texts = np.append(np.array(b"0.00000 "), letters.view("S8"))
    values = texts.astype(float).astype(np.float32)
    first, last = (values[[1, -1]].view(np.int32) >> _DROPPED).tolist()
    # A bin holds the number that is nearest to its middle.
    ends = ((values[1:-1] + values[2:]) / 2).view(np.int32) + (1 << _DROPPED - 1) >> _DROPPED
    bins = np.diff([first - 1, first], append=np.append(ends, last + 1))
    return _Tables(first - 1, values.repeat(bins), texts.view(np.uint64).repeat(bins))


def _bins(values: Floats) -> Ints:
    bins = np.right_shift(np.asarray(values, np.float32).view(np.int32), _DROPPED, dtype=np.intp)
    bins -= _tables().first
    return bins


def shorten(values: Floats) -> None:
    """Round rows of single precision in place. None may be negative."""
    step = max(_CELLS_AT_ONCE // values.shape[1], 1)
    for start in range(0, len(values), step):
        rows = values[start : start + step]
        _tables().values.take(_bins(rows), mode="clip", out=rows)


def short_texts(values: Floats) -> Array:
    """Eight bytes for each value, once it is rounded: its text and a space."""
    return _tables().texts.take(_bins(values), mode="clip")


def exact_short_texts(values: Floats) -> Array | None:
    """The same, unless that would change a value."""
    bins, tables = _bins(values), _tables()
    unchanged = (tables.values.take(bins, mode="clip") == values).all()
    return tables.texts.take(bins, mode="clip") if unchanged else None

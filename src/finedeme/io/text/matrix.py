"""Coancestry matrices as text: reading, checking and writing them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from finedeme.data.arrays import Floats
from finedeme.data.coancestry import Coancestry
from finedeme.data.subsets import subset
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.text.grid import read_grid
from finedeme.io.text.samples import choose
from finedeme.io.text.short import exact_short_texts, short_texts, shorten
from finedeme.io.text.table import enclose, quote
from finedeme.storage.files import FilePath, atomic_write

DIGITS = 9
_LINES_AT_ONCE = 1 << 15
_HOW_TO_DROP = "to drop it, give --ids a file that lists the samples to keep"


def read_matrix(path: FilePath, ids: FilePath | None = None) -> Coancestry:
    """A checked matrix, of only the samples that `ids` includes if that is given.

    Columns that name none of the rows are donor groups. A c that is absent, 0 or NaN is None.
    """
    c, names, columns, counts = read_grid(path)
    donors = align(names, columns, counts, path)
    if donors is None:  # the diagonal takes no part, so it is often left blank
        np.fill_diagonal(counts, np.nan_to_num(np.diagonal(counts), posinf=np.inf))
    _refuse_lengths(counts, path)
    matrix = Coancestry(tuple(names), counts, c, donors)
    if ids is not None:
        matrix = subset(matrix, choose(ids, names))
    check_matrix(matrix, path)
    return matrix


def _refuse_lengths(counts: Floats, path: FilePath) -> None:
    """Every row of lengths adds up to the genome. Rows of counts are equal only in whole loci."""
    name = Path(path).name.lower()
    with np.errstate(all="ignore"):
        totals = counts.sum(axis=1)
        spread, fraction = np.ptp(totals), abs(totals.mean() - np.rint(totals.mean()))
    one_total = len(totals) > 3 and fraction > 10 * spread + 0.01 and spread < 1e-4 * totals.mean()
    if "chunklengths" in name or (one_total and not re.search("count|chunks", name)):
        raise InputError(
            "these are chunk lengths, which the model and its c are not for; give the chunk counts",
            path,
        )


def align(
    names: list[str], columns: list[str], counts: Floats, path: FilePath | None = None
) -> tuple[str, ...] | None:
    """Put the columns in the rows' order, in place, or return them if they are donor groups."""
    position = {name: index for index, name in enumerate(columns)}
    # R rewrites a header that it has read: `1a` becomes `X1a`, and `a-b` becomes `a.b`.
    in_r = [re.sub(r"^(?=[\d_])", "X", re.sub(r"[^\w.]", ".", name)) for name in names]
    order = [position.get(a, position.get(b)) for a, b in zip(names, in_r, strict=True)]
    found = set(order) - {None}
    if not found:
        unnamed = len(names) == len(columns) and not np.nan_to_num(np.diagonal(counts)).any()
        return None if unnamed else tuple(columns)
    if None in order:
        raise InputError(f"the row {names[order.index(None)]!r} has no column", path)
    if len(found) < len(columns) or len(names) > len(columns):
        absent = next((name for name, index in position.items() if index not in found), "")
        cause = f"{len(names)} rows for {len(columns)} columns, and none for {absent!r}"
        raise InputError(f"{cause}; is the file cut off?", path)
    if order != list(range(len(order))):
        picks = np.array(order)
        for row in counts:
            row[:] = row[picks]
    return None


def check_matrix(matrix: Coancestry, path: FilePath | None = None) -> None:
    """Refuse counts that the model cannot take, naming the sample."""
    counts: Any = matrix.counts
    names = matrix.names
    columns = matrix.donors or names
    if counts.shape != (len(names), len(columns)):
        cause = f"the matrix has shape {counts.shape}, not {len(names)} x {len(columns)}"
        raise InputError(cause, path)
    if len(names) < 2:
        raise InputError("at least 2 samples are needed", path)
    with np.errstate(all="ignore"):
        totals = counts.sum(axis=1)
        own = 0 if matrix.donors else counts.diagonal()
        negative = (counts < 0).sum(axis=1) if matrix.sparse else counts.min(axis=1) < 0
        suspects = np.flatnonzero(~np.isfinite(totals) | (negative > 0))
    if suspects.size:
        # A failed sample also spoils one cell of every other row, so name the worst row.
        rows = (counts[[row]].toarray()[0] if matrix.sparse else counts[row] for row in suspects)
        bad = [np.flatnonzero(~(values >= 0) | np.isinf(values)) for values in rows]
        worst = max(range(len(bad)), key=lambda index: bad[index].size)
        row = suspects[worst]
        if not bad[worst].size:
            raise InputError(f"the counts of {names[row]!r} are too large to add up", path)
        column = bad[worst][0]
        cause = (
            f"the row of {names[row]!r} holds {counts[row, column]:g} (column "
            f"{columns[column]!r}), and counts must be finite and not negative"
        )
        raise InputError(f"{cause}; {_HOW_TO_DROP}", path)
    if (empty := np.flatnonzero(totals - own <= 0)).size:
        raise InputError(f"the row of {names[empty[0]]!r} is all zeros; {_HOW_TO_DROP}", path)


def round_for_text(values: Floats, rounded: Floats | None = None) -> Floats:
    """Values of `DIGITS` significant digits, which a short text gives back exactly."""
    rounded = np.empty(values.shape) if rounded is None else rounded
    step = max(1, (1 << 16) // values.shape[1])
    powers = 10.0 ** np.arange(23)  # the powers of ten that a double holds exactly
    for start in range(0, len(values), step):
        block = values[start : start + step].astype(np.float64)
        exponent = np.floor(np.log10(np.maximum(block, 1e-30))).astype(np.intp)
        scale = powers.take(DIGITS - 1 - exponent, mode="clip")
        rounded[start : start + step] = np.rint(block * scale) / scale
    return rounded


def round_matrix(matrix: Coancestry, runtime: Runtime) -> Coancestry:
    """A new painting, with just the values that its text files will hold. It is used up."""
    if matrix.sparse:  # they are never read back
        return matrix
    both: list[Any] = [values for values in (matrix.counts, matrix.lengths) if values is not None]
    rough = matrix.counts.dtype == np.float32  # as only a sparse painting is
    runtime.here(shorten if rough else lambda v: round_for_text(v, v), both)
    return matrix


def write_matrix(
    path: FilePath,
    names: Sequence[str],
    values: Floats,
    *,
    c: float | None = None,
    donors: Sequence[str] | None = None,
    corner: str = "Recipient",
    separator: str | None = None,
) -> None:
    """Write the values so that they read back exactly. Tabs are used if a name needs them."""
    columns = names if donors is None else donors
    if separator is None:
        separator = "\t" if re.search(r'[\s,;"]', "".join([*names, *columns])) else " "
    mark = separator.encode()
    for_spreadsheets = str(path).lower().endswith((".tsv", ".csv"))

    def cell(name: str) -> bytes:
        text = quote(name) if for_spreadsheets else enclose(name)
        return (f'"{text}"' if separator in name and '"' not in text else text).encode()

    with atomic_write(path, "wb") as file:
        if c is not None:
            file.write(f"#Cfactor {float(c)!r}\n".encode())
        file.write(mark.join(map(cell, [corner, *columns])) + b"\n")
        for name, row in zip(names, values, strict=True):
            file.write(cell(name) + mark)
            if row.dtype == np.float32 and (texts := exact_short_texts(row)) is not None:
                letters = texts.view(np.uint8)
                if separator != " ":
                    letters[7::8] = ord(separator)
                letters[-1] = ord("\n")
                file.write(letters)
                continue
            # orjson prints the shortest exact form, eight times faster than Python does.
            text = orjson.dumps(np.ascontiguousarray(row), option=orjson.OPT_SERIALIZE_NUMPY)
            file.write(text[1:-1].replace(b",", mark) + b"\n")


def write_matrix_market(path: FilePath, matrix: Any) -> None:
    """A `csr_array`, to three digits. Its lines are of one width, and so need no formatting."""
    size = max(matrix.shape)
    width = len(str(size))
    numbers = np.array([f"{number + 1:<{width}} " for number in range(size)], bytes)
    line = np.dtype([("row", numbers.dtype), ("column", numbers.dtype), ("value", np.uint64)])
    step = max(_LINES_AT_ONCE * matrix.shape[0] // max(matrix.nnz, 1), 1)
    with atomic_write(path, "wb") as file:
        file.write(b"%%MatrixMarket matrix coordinate real general\n")
        file.write(b"%d %d %d\n" % (*matrix.shape, matrix.nnz))
        for first, stop in pairwise([*range(0, matrix.shape[0], step), matrix.shape[0]]):
            starts = matrix.indptr[first : stop + 1]
            cells, lines = slice(starts[0], starts[-1]), np.empty(starts[-1] - starts[0], line)
            lines["row"] = numbers[first:stop].repeat(np.diff(starts))
            lines["column"] = numbers.take(matrix.indices[cells])
            lines["value"] = short_texts(matrix.data[cells])
            letters = lines.view(np.uint8)
            letters[line.itemsize - 1 :: line.itemsize] = ord("\n")
            file.write(letters)

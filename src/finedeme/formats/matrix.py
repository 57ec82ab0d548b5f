"""Coancestry matrices as text, in ChromoPainter's layout and as people edit it."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import orjson

from finedeme.arrays import Floats
from finedeme.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.formats.files import FilePath, atomic_write, open_bytes
from finedeme.formats.samples import check_names, choose
from finedeme.formats.table import Row, parse_number, quote, read_rows
from finedeme.limits import MAX_INDIVIDUALS

DIGITS = 9
_HEAD_ROWS = 12
_NOT_AVAILABLE = {"", "na", "n/a", "#n/a", "-nan(ind)", "null"}
_CFACTOR = re.compile(r"#\s*cfactor[\s,;:=]*(.*?)[\s,;]*", re.IGNORECASE)
_HOW_TO_DROP = "to drop it, give --ids a file that lists the samples to keep"


class Grid(NamedTuple):
    c: float | None
    rows: list[str]
    columns: list[str]
    values: Floats


def read_grid(path: FilePath, *, whole: bool = False) -> Grid:
    """Any named rectangle of numbers. With `whole`, a last line without its ending is refused."""
    rows = read_rows(path)
    c, header, body = _read_head(rows, path)
    leads, values = _read_body(chain(body, rows), _common_width(body), path)
    grid = Grid(c, *_name_axes(header, leads, values, path))
    check_names(grid.rows, path)
    check_names(grid.columns, path)
    if whole:
        with open_bytes(path) as file:
            file.seek(-1, os.SEEK_END)
            if file.read() not in b"\r\n":
                raise InputError("the last line is not complete; is the file cut off?", path)
    return grid


def read_matrix(path: FilePath, ids: FilePath | None = None) -> Coancestry:
    """A checked matrix, of only the samples that `ids` includes if that is given.

    Columns that name none of the rows are donor groups. A c that is absent, 0 or NaN is None.
    """
    c, names, columns, counts = read_grid(path)
    donors = _align(names, columns, counts, path)
    matrix = Coancestry(tuple(names), counts, c, donors)
    if ids is not None:
        matrix = select_samples(matrix, ids)
    check_matrix(matrix, path)
    return matrix


def select_samples(matrix: Coancestry, ids: FilePath) -> Coancestry:
    """The counts among the samples that an ids file includes."""
    keep = choose(ids, matrix.names)
    counts = matrix.counts[keep] if matrix.donors else matrix.counts[np.ix_(keep, keep)]
    return Coancestry(tuple(matrix.names[i] for i in keep), counts, matrix.c, matrix.donors)


def looks_like_matrix(path: FilePath) -> bool:
    """Whether a text file holds a matrix of counts, rather than genotypes or RAD loci."""
    head = list(islice(read_rows(path), _HEAD_ROWS))
    if any(_CFACTOR.match(r.cells[0]) or r.cells[0].lower() == "recipient" for r in head):
        return True
    # Phase files have one cell a row, and genotype tables hold whole numbers or letters.
    body = [row.filled[1:] for row in head[len(head) // 2 :]]
    cells = [cell for row in body for cell in row[:50]]
    return (
        len({len(row) for row in body}) == 1
        and all(parse_number(cell) is not None for cell in cells)
        and any(not cell.isdigit() or int(cell) > 9 for cell in cells)
    )


def _is_numeric(row: Row) -> bool:
    cells = row.filled[1:40]
    numbers = sum(parse_number(cell) is not None or cell.upper() == "NA" for cell in cells)
    return 2 * numbers > len(cells)


def _common_width(rows: list[Row]) -> int:
    widths = [len(row.filled) for row in rows]
    return max(widths, key=widths.count)


def _read_head(rows: Iterator[Row], path: FilePath) -> tuple[float | None, Row | None, list[Row]]:
    """c, the header and the first rows of numbers. Titles and comments are passed over."""
    c = None
    head = []
    for row in islice(rows, _HEAD_ROWS):
        if found := _CFACTOR.fullmatch(" ".join(row.filled)):
            c = _parse_c(found[1], path, row.line)
        else:
            head.append(row)
    numeric = [row for row in head if _is_numeric(row)]
    if not numeric:
        raise InputError("no rows of numbers: this is not a coancestry matrix", path)
    width = _common_width(numeric[::-1] if len(numeric) > 2 else numeric)
    if width > MAX_INDIVIDUALS + 1:
        raise InputError(f"{width - 1:,} columns; the limit is {MAX_INDIVIDUALS:,}", path)
    for index, row in enumerate(head[:-1]):
        if row.cells[0].lower() == "recipient" or (not row.cells[0] and len(row.filled) == width):
            return c, row, head[index + 1 :]
    start = next(i for i, row in enumerate(head) if row in numeric and 2 * len(row.filled) > width)
    first, *below = head[start:]
    if below and _is_header_of_numbers(first.filled, [row.filled for row in below]):
        return c, first, below
    above = head[start - 1].filled if start else []
    if above and (abs(len(above) - width) <= 1 or first.cells[0] in above):
        return c, head[start - 1], head[start:]
    return c, None, head[start:]


def _is_header_of_numbers(cells: list[str], below: list[list[str]]) -> bool:
    cornered = parse_number(cells[0]) is None or len(cells) < len(below[0])
    if cornered and {row[0] for row in below} <= set(cells):  # they name the rows too
        return True
    zeros = (row[i : i + 1] and parse_number(row[i]) == 0 for i, row in enumerate(below))
    return all(zeros) and all(map(str.isdigit, cells))  # the diagonal starts a row lower


def _parse_c(text: str, path: FilePath, line: int) -> float | None:
    c = math.nan if text.lower() in _NOT_AVAILABLE else parse_number(text)
    if c is None:
        raise InputError(f"#Cfactor is followed by {text[:30]!r}, not a number", path, line)
    return c if 0 < c < math.inf else None


def _read_body(rows: Iterator[Row], width: int, path: FilePath) -> tuple[list[str], Floats]:
    """Each row's first cell, and the numbers after it."""
    leads: list[str] = []
    # Untouched pages cost nothing, and only a reference-mode matrix outgrows this.
    values = np.empty((width + 1, width - 1))
    for row in rows:
        cells = row.filled if len(row.cells) != width or not row.cells[-1] else row.cells
        if len(cells) < width <= len(row.cells):  # pandas leaves NaN blank
            cells = row.cells[:width]
        if cells[0].startswith("#") and len(cells) != width:
            continue
        if len(cells) != width:
            hint = "; is the file cut off?" if len(cells) < width else ""
            cause = f"{cells[0]!r} has {len(cells) - 1} values where {width - 1} are expected"
            raise InputError(cause + hint, path, row.line)
        if len(leads) == len(values):
            if len(leads) > MAX_INDIVIDUALS:
                raise InputError(f"more rows than the limit of {MAX_INDIVIDUALS:,}", path)
            values = np.concatenate([values, np.empty_like(values)])
        try:
            values[len(leads)] = cells[1:]
        except ValueError:
            text = "".join(cells[1:])
            if "," in text and "." in text:
                cause = "numbers have both points and commas; save them without thousands marks"
                raise InputError(cause, path, row.line) from None
            values[len(leads)] = [_parse_cell(cell, row, path) for cell in cells[1:]]
        leads.append(cells[0])
    return leads, values[: len(leads)]


def _parse_cell(cell: str, row: Row, path: FilePath) -> float:
    value = math.nan if cell.lower() in _NOT_AVAILABLE else parse_number(cell)
    if value is None:
        cause = f"{cell[:30]!r} in the row of {row.cells[0]!r} is not a number"
        raise InputError(cause, path, row.line)
    return value


def _name_axes(
    header: Row | None, leads: list[str], values: Floats, path: FilePath
) -> tuple[list[str], list[str], Floats]:
    """The rows' names, the columns' names and the counts, whichever names the file has."""
    height, width = values.shape
    columns = header.filled if header else []
    first = [parse_number(lead) for lead in leads]
    cornered = columns and columns[0].lower() in ("", "recipient")
    if None not in first and not cornered and height == width + 1 and len(columns) in (0, height):
        names = columns or [f"IND{number + 1}" for number in range(height)]
        return names, names, np.column_stack([np.array(first), values])
    if header is None:
        if height != width:
            cause = f"{height} rows of {width} values, and no header; is the file cut off?"
            raise InputError(cause, path)
        return leads, leads, values
    if len(columns) not in (width, width + 1) or (
        len(columns) == width and columns[0].lower() == "recipient"
    ):
        cause = f"the header names {len(columns) - 1} columns, but the rows hold {width} values"
        raise InputError(cause, path, header.line)
    return leads, columns[-width:], values


def _align(
    names: list[str], columns: list[str], counts: Floats, path: FilePath
) -> tuple[str, ...] | None:
    """Put the columns in the rows' order, in place, or return them if they are donor groups."""
    position = {name: index for index, name in enumerate(columns)}
    # R rewrites a header that it has read: `1a` becomes `X1a`, and `a-b` becomes `a.b`.
    in_r = [re.sub(r"^(?=[\d_])", "X", re.sub(r"[^\w.]", ".", name)) for name in names]
    order = [position.get(a, position.get(b)) for a, b in zip(names, in_r, strict=True)]
    found = set(order) - {None}
    if not found:
        unnamed = len(names) == len(columns) and not np.diagonal(counts).any()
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
    names, counts = matrix.names, matrix.counts
    columns = matrix.donors or names
    if counts.shape != (len(names), len(columns)):
        cause = f"the matrix has shape {counts.shape}, not {len(names)} x {len(columns)}"
        raise InputError(cause, path)
    if len(names) < 2:
        raise InputError("at least 2 samples are needed", path)
    with np.errstate(all="ignore"):
        totals = counts.sum(axis=1)
        own = 0 if matrix.donors else np.diagonal(counts)
        suspects = np.flatnonzero(~(np.isfinite(totals) & (counts.min(axis=1) >= 0)))
    if suspects.size:
        # A failed sample also spoils one cell of every other row, so name the worst row.
        bad = [np.flatnonzero(~(counts[row] >= 0) | np.isinf(counts[row])) for row in suspects]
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


def round_for_text(values: Floats) -> Floats:
    """Values of `DIGITS` significant digits, which a short text gives back exactly."""
    rounded = np.empty(values.shape)
    step = max(1, (1 << 16) // values.shape[1])
    powers = 10.0 ** np.arange(23)  # the powers of ten that a double holds exactly
    for start in range(0, len(values), step):
        block = values[start : start + step].astype(np.float64)
        exponent = np.floor(np.log10(np.maximum(block, 1e-30))).astype(np.intp)
        scale = powers.take(DIGITS - 1 - exponent, mode="clip")
        rounded[start : start + step] = np.rint(block * scale) / scale
    return rounded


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

    def cell(name: str) -> bytes:
        return (f'"{name}"' if separator in name and '"' not in name else quote(name)).encode()

    with atomic_write(path, "wb") as file:
        if c is not None:
            file.write(f"#Cfactor {float(c)!r}\n".encode())
        file.write(mark.join(map(cell, [corner, *columns])) + b"\n")
        for name, row in zip(names, values, strict=True):
            # orjson prints the shortest exact form, eight times faster than Python does.
            text = orjson.dumps(np.ascontiguousarray(row), option=orjson.OPT_SERIALIZE_NUMPY)
            file.write(cell(name) + mark + text[1:-1].replace(b",", mark) + b"\n")

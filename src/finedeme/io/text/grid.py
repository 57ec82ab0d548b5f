"""A rectangle of numbers, in ChromoPainter's layout or as people edit it."""

import math
import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats
from finedeme.errors import InputError
from finedeme.io.text.samples import check_names
from finedeme.io.text.table import Row, parse_number, read_rows
from finedeme.limits import MAX_INDIVIDUALS, MAX_TEXT_MATRIX
from finedeme.storage.files import FilePath, open_bytes

_HEAD_ROWS = 12
_NOT_AVAILABLE = {"", "na", "n/a", "#n/a", "-nan(ind)", "null"}
_CFACTOR = re.compile(r"#\s*cfactor[\s,;:=]*(.*?)[\s,;]*", re.IGNORECASE)


class Grid(NamedTuple):
    c: float | None
    rows: list[str]
    columns: list[str]
    values: Floats


def read_grid(path: FilePath, *, whole: bool = False) -> Grid:
    """Any named rectangle of numbers. With `whole`, a last line without its ending is refused."""
    rows = _without_text(read_rows(path))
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


def says_matrix(rows: list[Row]) -> bool:
    """Whether a table that starts with these rows is surely a matrix, whatever its numbers."""
    head = rows[:_HEAD_ROWS]
    if any(_CFACTOR.match(r.cells[0]) or r.cells[0].lower() == "recipient" for r in head):
        return True
    # Its rows are named as its columns are, and its cells are numbers.
    above, below = head[: len(head) // 2], head[len(head) // 2 :]
    names = {row.cells[0] for row in below}
    headers = (set(row.filled) for row in above if len(set(row.filled)) == len(row.filled))
    return (
        len(names) == len(below) > 1
        and all(parse_number(name) is None for name in names)
        and all(map(_is_numeric, below))
        and any(names <= header for header in headers)
    )


def looks_like_matrix(rows: list[Row]) -> bool:
    """Whether a table that no format of genotypes has claimed may be a matrix of counts."""
    head = list(_without_text(iter(rows[:_HEAD_ROWS])))
    body = [row.filled[1:] for row in head[len(head) // 2 :]]
    cells = [cell for row in body for cell in row[:50] if cell.lower() not in _NOT_AVAILABLE]
    return (
        len({len(row) for row in body}) == 1
        and all(parse_number(cell) is not None for cell in cells)
        and any(not cell.isdigit() or int(cell) > 9 for cell in cells)
    )


def _without_text(rows: Iterator[Row]) -> Iterator[Row]:
    """The rows without any columns of words, such as populations, beside the names."""
    head = list(islice(rows, _HEAD_ROWS))
    body = [row.cells for row in head[len(head) // 2 :]]
    width = len(body[0]) if len({len(cells) for cells in body}) == 1 else 0
    edges = {*range(1, min(width, 5)), *range(max(width - 4, 1), width)}
    words = [
        column
        for column in sorted(edges, reverse=True)
        if all(
            parse_number(cells[column]) is None and cells[column].lower() not in _NOT_AVAILABLE
            for cells in body
        )
    ]
    for row in chain(head, rows):
        if 2 * len(words) < width and len(row.cells) in (width - 1, width):
            short = width - len(row.cells)  # R leaves out the corner of the header
            for column in words if row.line <= head[len(head) // 2].line or not short else ():
                row = Row(
                    row.line, [*row.cells[: column - short], *row.cells[column - short + 1 :]]
                )
        yield row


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
    if not numeric or len(head[-1].cells) == 1 == _common_width(head):
        raise InputError("no rows of numbers: this is not a coancestry matrix", path)
    width = _common_width(numeric[::-1] if len(numeric) > 2 else numeric)
    if width > MAX_TEXT_MATRIX + 1:
        raise InputError(f"{width - 1:,} columns; the limit is {MAX_TEXT_MATRIX:,}", path)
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
            if len(leads) > (most := min(MAX_INDIVIDUALS, MAX_TEXT_MATRIX**2 // width)):
                raise InputError(f"more rows than the limit of {most:,}", path)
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

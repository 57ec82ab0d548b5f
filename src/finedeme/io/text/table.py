"""The one table reader: any common separator and quoting, as people and programs save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.limits import MAX_LINE
from finedeme.storage.files import FilePath, open_bytes, open_text

SAMPLED_LINES = 24
SAMPLED_CHARACTERS = 4000
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = r"[-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_TWO_NUMBERS = re.compile(rf"(?:^|\s){_NUMBER} +{_NUMBER}$")
_FORMULA = re.compile(r"'*\s*[-+=@]")
"""Text that already starts with an apostrophe gets another, so that reading undoes writing."""
_TOTAL = re.compile(r"(grand)?totals?|sum|mean|average|count")
_SPACE_AFTER_QUOTE = re.compile(r'" +(?=[\t;,]|$)')


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells without the empty ones that trailing separators leave."""
        end = len(self.cells)
        while end and not self.cells[end - 1]:
            end -= 1
        return self.cells if end == len(self.cells) else self.cells[:end]


def read_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """Each line with its number, without its ending."""
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise InputError(f"longer than the limit of {MAX_LINE:,} characters", path, number)
            yield number, line.removesuffix("\n")


def read_chunks(path: FilePath, size: int) -> Iterator[tuple[Ints, Ints]]:
    """Whole lines as bytes, about `size` at a time, with where each line ends.

    A last line that lacks its ending comes by itself.
    """
    with open_bytes(path) as file:
        rest = np.zeros(0, np.uint8)
        while True:
            text = np.empty(len(rest) + max(size, len(rest)), np.uint8)
            text[: len(rest)] = rest
            if not (count := file.readinto(text[len(rest) :].data)):  # type: ignore[attr-defined]
                break
            text = text[: len(rest) + count]
            ends = np.flatnonzero(text == ord("\n"))
            if not len(ends):  # old Macs end lines with a carriage return alone
                text[ends := np.flatnonzero(text[:-1] == ord("\r"))] = ord("\n")
            rest = text[ends[-1] + 1 :] if len(ends) else text
            if len(rest) >= MAX_LINE:
                raise InputError(f"a line is over the limit of {MAX_LINE:,} characters", path)
            if len(ends):
                yield text[: ends[-1] + 1], ends
        if len(rest):
            yield rest, np.array([len(rest)])


def read_rows(path: FilePath, cuts: int = -1) -> Iterator[Row]:
    """Each row that holds anything, with its line number and its cells stripped.

    Cells are always text. Empty cells are kept, unless runs of white space are the separator.
    With `cuts`, a plain tab-separated row may be cut only so many times, which is quicker.
    """
    lines = (item for item in read_lines(path) if item[1].strip(' \t;,"'))
    head = list(islice(lines, SAMPLED_LINES))
    if head and re.fullmatch(r"sep=.", head[0][1]):  # a hint that Excel reads
        head.pop(0)
    separator = find_separator([text for _, text in head])
    rest = chain(head, lines)
    for number, text in rest:
        if '"' in text:
            try:
                cells = _split_quoted(chain([text], (f" {more}" for _, more in rest)), separator)
            except csv.Error:
                raise InputError('a quote (") is not closed', path, number) from None
        elif separator == "\t" and " " not in text and "'" not in text and text.isascii():
            cells = text.split(separator, cuts)
        else:
            cells = text.split(separator)
            if separator and (" " in text or not text.isascii()):
                cells = [cell.strip() for cell in cells]
        if "'" in text:
            cells = [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells]
        if any(cells):
            yield Row(number, cells)


def without_total(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows of a table of genotypes, less a last one that sums up the columns.

    A sample could have such a name too, but its cells would be like those of the row above.
    """
    above: Row | None = None
    last: Row | None = None
    for row in rows:
        if last:
            yield last
        above, last = last, row
    if last and above and _TOTAL.fullmatch(heading((cells := [*filter(None, last.cells)])[0])):
        usual = set(above.cells)
        if cells[0] not in usual and 2 * sum(cell not in usual for cell in cells) > len(cells):
            return
    if last:
        yield last


def find_separator(lines: list[str]) -> str | None:
    """The separator of a table that starts with these lines; None for runs of white space."""
    body = [line for line in lines if not line.startswith("#")] or lines
    starts = (_QUOTED.sub("x", line[:SAMPLED_CHARACTERS]).strip() for line in body)
    voters = [line for line in starts if re.search(r"[\s;,]", line)]  # one word says nothing
    voters = voters[len(voters) // 2 :]  # titles come first
    common = [mark for mark in "\t;," if 2 * sum(_parts(v, mark) for v in voters) > len(voters)]
    if len(common) > 1 and common[0] == ";":  # either may be part of the cells' text
        common.sort(key=lambda mark: len({line.count(mark) for line in body}) > 1)
    return common[0] if common else None


def _parts(line: str, mark: str) -> bool:
    """Whether `mark` cuts the line into cells, leaving no numbers side by side in one."""
    cells = line.split(mark)
    runs = sum(bool(_TWO_NUMBERS.search(cell.strip())) for cell in cells)
    return len(cells) > 1 and not runs


def _split_quoted(lines: Iterable[str], separator: str | None) -> list[str]:
    """The first record, which a quoted cell may carry over several lines."""
    if separator is None:
        lines = (line.replace("\t", " ").strip() for line in lines)
    lines = (_SPACE_AFTER_QUOTE.sub('"', line) for line in lines)
    reader = csv.reader(lines, delimiter=separator or " ", skipinitialspace=True, strict=True)
    return [cell.strip() for cell in next(reader)]


def heading(cell: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", cell.lower())


def parse_number(cell: str) -> float | None:
    """The cell's value, with a decimal point or comma; None if it is not a number."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def quote(cell: str) -> str:
    """Users' text as a cell of a TSV or CSV: read back as it is, and never run by a spreadsheet."""
    runs = _FORMULA.match(cell) and not re.fullmatch(_NUMBER, cell)
    return enclose("'" + cell if runs else cell)


def enclose(cell: str) -> str:
    """The cell in double quotes, if a tab-separated file could not hold it otherwise."""
    return '"' + cell.replace('"', '""') + '"' if re.search(r'["\t\n\r]', cell) else cell

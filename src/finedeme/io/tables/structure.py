"""STRUCTURE's input: a row for each copy of an individual, or one row with its copies side by side.

The file does not say which, nor how many columns come before the loci, so both are worked out.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from statistics import median_high

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Source
from finedeme.io.head import Head
from finedeme.io.sites import Sites
from finedeme.io.tables.cells import Cells, numbered_apart, zero_is_missing
from finedeme.io.text.table import Row, parse_number, read_rows, without_total
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

SUFFIXES = (".str", ".stru", ".struct", ".structure", ".ustr", ".strct_in")
MOST_LEADING = 6
"""Columns between the name and the loci: population, flag, location, phenotype and so on."""
_ALLELE = re.compile(r"-?[0-9]{1,4}(\.0)?|NA")


def is_structure(head: Head) -> bool:
    if head.suffix in SUFFIXES:
        return True
    header, body = _split(list(_rows(head.rows)))
    cells = [cell for row in body for cell in row.cells[1:][MOST_LEADING:][-40:]]
    if len(body) < 4 or not cells or not all(map(_ALLELE.fullmatch, cells)):
        return False
    width, labels = _width(body), [row.cells[0] for row in body]
    if len(header) >= width - 1 - MOST_LEADING and _paired(header[-6:]):
        return True
    if header and width - 2 * len(header) in range(1, MOST_LEADING + 2):
        return True
    runs = [len(list(run)) for _, run in groupby(labels)]
    if len(runs) > 1 and 1 < median_high(runs) <= 4:
        return True
    # With one row and no header: a locus's two copies are more often alike than other neighbours.
    pairs = [row.cells[-2 * ((width - 1) // 4) :][-400:] for row in body if len(row.cells) == width]
    within = sum(a == b for cells in pairs for a, b in zip(cells[::2], cells[1::2], strict=True))
    across = sum(a == b for cells in pairs for a, b in zip(cells[1::2], cells[2::2], strict=False))
    return not header and within > 1.1 * across + len(body)


def open_structure(head: Head, options: Reading) -> Source:
    path = head.path
    header, body = _split(list(_rows(head.rows)))
    if not body:
        raise InputError("it holds no genotypes", path)
    labels, cells, width = [], Cells(path), _width(body)
    for row in _rows(read_rows(path)):
        if row.line >= body[0].line:
            if len(row.cells) != width:
                cause = f"{len(row.cells):,} cells, where other rows have {width:,}"
                raise InputError(cause, path, row.line)
            labels.append(row.cells[0])
            cells.add(row.cells[1:], row.line)
    table, loci, names = _arrange(cells.table(), cells.kinds, labels, header, options.ploidy, path)
    names, notes = numbered_apart(names)
    leading = (width - 1) - len(loci) * (1 if len(names) < len(labels) else table.shape[2])
    rows = f"{len(labels) // len(names)} row{'s' * (len(names) < len(labels))}"
    note = f"STRUCTURE: {rows} a sample, and {leading} columns between its name and the loci."

    kinds, used = np.array(cells.kinds), np.unique(table)
    zero = np.isin(kinds, ["0", "0.0"])[table]
    blank = zero_is_missing(
        [kind.removesuffix(".0") for kind in kinds[used]],
        bool((zero.any(axis=2) > zero.all(axis=2)).any()),
    )

    def alleles(cell: str) -> list[str | None]:
        if not _ALLELE.fullmatch(cell):
            raise ValueError("is not an allele's number")
        number = -9 if cell == "NA" else int(float(cell))
        return [None if number < blank else str(number)]

    sites = Sites.unplaced(len(loci), loci)
    return cells.source(names, sites, table, alleles)._replace(notes=(note, *notes))


def _rows(rows: Iterable[Row]) -> Iterator[Row]:
    """STRUCTURE sees only white space, and some programs pad the rows with empty cells."""
    filled = (Row(r.line, list(filter(None, r.cells))) for r in rows if r.cells[0][:1] != "#")
    return without_total(filled)


def _width(rows: list[Row]) -> int:
    return median_high(len(row.cells) for row in rows)


def _split(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The loci's names, if any, and the samples' rows. A row of map distances is passed over."""
    if not rows:
        return [], []
    width = _width(rows)

    def is_sample(row: Row) -> bool:
        named = len(row.cells) > width // 2 + 1 and parse_number(row.cells[0]) is None
        alleles = all(map(_ALLELE.fullmatch, row.cells[1:][width // 2 :][-40:]))
        return alleles and (len(row.cells) == width or named)

    start = next((index for index, row in enumerate(rows) if is_sample(row)), len(rows))
    above = [row.cells for row in rows[:start] if 2 * len(row.cells) >= width - 1 - MOST_LEADING]
    return above[0] if above else [], rows[start:]


def _paired(names: list[str]) -> bool:
    """Whether the names are those of loci, each given twice: `a a`, `a.1 a.2` or `a a.1`."""
    pairs = list(zip(names[::2], names[1::2], strict=False))
    stems = [{re.sub(r"[._-][12ab]$", "", name, flags=re.I) for name in pair} for pair in pairs]
    alike = all(len(s) == 1 or b[:-2] == a for s, (a, b) in zip(stems, pairs, strict=True))
    return alike and len(set(map(min, stems))) == len(pairs) > 2 and parse_number(names[0]) is None


def _arrange(
    table: Ints,
    kinds: list[str],
    labels: list[str],
    header: list[str],
    ploidy: int | None,
    path: FilePath,
) -> tuple[Ints, list[str], list[str]]:
    """Samples x loci x copies, with the names of the loci and of the samples."""
    runs = [(label, len(list(run))) for label, run in groupby(labels)]
    copies, columns = median_high(length for _, length in runs), table.shape[1]
    wordy = [
        c for c in range(min(columns, MOST_LEADING)) if not _ALLELE.fullmatch(kinds[table[0, c]])
    ]
    leading = max(wordy, default=-1) + 1
    if len(header) > columns:  # it names every column
        titles = re.compile(r"pop.*|loc(data|ation)|flag|pheno.*|site|group|sex", re.IGNORECASE)
        header = header[1:]
        while leading < MOST_LEADING and titles.fullmatch(header[leading]):
            leading += 1
        header = header[leading:]
    if copies > 1:
        for label, length in runs:
            if length != copies:
                cause = f"{label!r} has {length} rows, where most have {copies}"
                raise InputError(f"{cause}: is the file cut off, or a name repeated?", path)
        table, labels = table.reshape(-1, copies, columns).swapaxes(1, 2), labels[::copies]
        while not header and leading < min(MOST_LEADING, columns - 1):
            column = table[:, leading]  # a locus has a heterozygote or a gap
            if (column != column[:, :1]).any() or _has_gaps(column, kinds):
                break
            leading += 1
        leading = columns - len(header) if header else leading
    else:
        copies = ploidy or 2
        if len(header) * copies > columns:
            header = header[::copies]
        leading = (
            columns - copies * len(header) if header else leading + (columns - leading) % copies
        )
        while not header and leading + copies <= min(MOST_LEADING, columns - 1):
            if not _describe(table[:, leading : leading + copies], kinds):
                break
            leading += copies
    if not 0 <= leading <= min(MOST_LEADING + copies, columns - 1):
        cause = f"{len(header):,} loci are named, which does not fit rows of {columns + 1:,} cells"
        raise InputError(cause, path)
    table = table[:, leading:].reshape(len(labels), -1, copies)
    return table, header or [""] * table.shape[1], labels


def _has_gaps(cells: Ints, kinds: list[str]) -> bool:
    return any(kinds[kind].startswith("-") for kind in np.unique(cells))


def _describe(columns: Ints, kinds: list[str]) -> bool:
    """Whether columns are about the samples: each is flags, or has its values in runs."""

    def is_no_locus(column: Ints) -> bool:
        values = {kinds[kind] for kind in np.unique(column)}
        return np.count_nonzero(np.diff(column)) + 1 == len(values) or values == {"0", "1"}

    homozygous = columns.shape[1] > 1 and (columns == columns[:, :1]).all()
    return all(map(is_no_locus, columns.T)) and not homozygous and not _has_gaps(columns, kinds)

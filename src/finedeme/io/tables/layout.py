"""Where a plain table has its header and its genotypes, from its first rows."""

import re
from collections import Counter
from typing import NamedTuple

from finedeme.io.tables.spellings import BLANK, KINDS
from finedeme.io.text.table import Row, heading

MOST_OTHERS = 16
"""Columns at either edge that may hold something other than genotypes."""
SAMPLED = 200

SAMPLE = re.compile(r"(sample|ind|indiv|individual|specimen|accession|taxa|taxon)(s|id|name)?|iid")
MARKER = re.compile(r"(snp|marker|locus|loci|variant|rs)(s|id|name)?")
CHROMOSOME = re.compile(r"chr(om(osome)?)?")
POSITION = re.compile(r"pos(ition)?|bp")
_OTHER = re.compile(
    r"|id|name|fid|pat|mat|sex|phenotype|pop(ulation)?(id)?|group|site|location|species"
    r"|cm|ref|alt|counted|alleles?|strand|assembly|center|(prot|assay|panel)lsid|qccode"
)


class Layout(NamedTuple):
    kind: str
    """One of `KINDS`."""
    header: Row
    """With a cell for every column."""
    first: int
    last: int
    """The genotypes are in the columns `first:last`."""
    sample: set[str]
    """Some of them."""

    def others(self, cells: list[str]) -> list[str]:
        """A row's cells that are not genotypes."""
        width = len(self.header.cells)
        return cells[: self.first] + (cells[self.last :] + [""] * MOST_OTHERS)[: width - self.last]


def find_layout(rows: list[Row]) -> Layout | None:
    if len(rows) < 3:
        return None
    width = Counter(len(row.cells) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    wide = [row for row in rows if len(row.cells) >= width - 1 and 2 * len(row.filled) > width]
    header = (wide or rows)[0]  # titles are narrower
    body = [row for row in rows if row.line > header.line and len(row.cells) == width]
    if (kind := _commonest_kind(_sample(body, width // 2, width))) is None:
        return None
    titles = ["", *header.cells] if len(header.cells) == width - 1 else header.cells[:width]  # R
    while titles and not titles[-1] and not any(row.cells[len(titles) - 1] for row in body):
        titles.pop()
    if sum(bool(KINDS[kind].fullmatch(title)) for title in titles) > len(set(titles)):
        return None  # the first row is genotypes too

    def holds_other(column: int) -> bool:
        cells = [row.cells[column] for row in body if not BLANK.fullmatch(row.cells[column])]
        return 2 * sum(not KINDS[kind].fullmatch(cell) for cell in cells) > len(cells)

    def is_headed(column: int) -> bool:
        forms = (SAMPLE, MARKER, CHROMOSOME, POSITION, _OTHER)
        return any(form.fullmatch(heading(titles[column])) for form in forms)

    first, last = 0, len(titles)
    for column in range(min(MOST_OTHERS, last // 2 + 1, last - 2)):
        if holds_other(column) or (column == first and is_headed(column)):
            first = column + 1
    while last > max(first + 2, len(titles) - MOST_OTHERS):
        if not (holds_other(last - 1) or is_headed(last - 1)):
            break
        last -= 1
    if last - first < 2:
        return None
    return Layout(kind, Row(header.line, titles), first, last, set(_sample(body, first, last)))


def _sample(rows: list[Row], first: int, last: int) -> Counter[str]:
    cells = Counter(cell for row in rows for cell in row.cells[max(first, last - SAMPLED) : last])
    return Counter({cell: count for cell, count in cells.items() if not BLANK.fullmatch(cell)})


def _commonest_kind(cells: Counter[str]) -> str | None:
    """The one that spells over two thirds of the cells."""
    for kind, form in KINDS.items():
        if 3 * sum(n for cell, n in cells.items() if form.fullmatch(cell)) > 2 * cells.total():
            return kind
    return None

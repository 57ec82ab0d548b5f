"""RAD tables with a locus on each line: RADpainter's matrices and Stacks' haplotypes.tsv."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from statistics import median_low
from typing import NamedTuple

from finedeme.errors import InputError
from finedeme.io.loci import Loci
from finedeme.io.text.samples import check_names
from finedeme.io.text.table import Row, read_rows
from finedeme.limits import MAX_PLOIDY
from finedeme.storage.files import FilePath

HEAD_ROWS = 100
SAMPLED_CELLS = 200
OLD_EXPORT_COLUMNS = 12

_GENOTYPE = re.compile(r"[ACGT]+( *[/|] *[ACGT]+)*|consensus", re.IGNORECASE)
_GAP = re.compile(r"[-ACGTN/|.? ]*", re.IGNORECASE)
_HEADING = re.compile(r"|chr|chrom|chromosome|cnt|catalog|(catalog)?(locus)?(id)?|unnamed0")


class Columns(NamedTuple):
    names: list[str]
    leading: int
    """Cells of a locus's row that come before the first sample's."""


def table_layout(head: list[Row]) -> str | None:
    """The layout of a table that starts with these rows; None if it holds no haplotypes."""
    if any(re.search("catalog.*cnt", _word("".join(row.cells[:6]))) for row in head[:10]):
        return "stacks"
    return "rad-matrix" if any(map(_surely_a_locus, head)) else None


def read_table(path: FilePath, ploidy: int | None) -> Loci:
    from finedeme.io.rad.cells import parse_loci

    rows = read_rows(path)
    head = list(islice(rows, HEAD_ROWS))
    header = _find_header(head, path)
    body = [row for row in head[header + 1 :] if not _is_comment(row)]
    columns = _find_columns(head[header], body)
    check_names(columns.names, path)
    cells = _sample_cells(chain(body, rows), columns, path)
    return parse_loci(columns.names, cells, ploidy or _written_ploidy(body), path)


def _word(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#")


def _surely_a_locus(row: Row) -> bool:
    """Whether the row ends in genotypes. A header might by chance, but would repeat none."""
    filled = row.filled
    last = min(max(len(filled) // 3, 4), SAMPLED_CELLS)
    cells = [cell for cell in filled[-last:] if cell]
    genotypes = [cell for cell in cells if _GENOTYPE.fullmatch(cell)]
    strange = sum(not (_GENOTYPE.fullmatch(cell) or _GAP.fullmatch(cell)) for cell in cells)
    telling = len(set(genotypes)) < len(genotypes) or any("/" in cell for cell in genotypes)
    return telling and 4 * strange < len(cells)


def _find_header(head: list[Row], path: FilePath) -> int:
    """Titles may come before the header, and loci that are all missing after it."""
    if not head:
        raise InputError("the file is empty", path)
    first = next((i for i, row in enumerate(head) if _surely_a_locus(row)), len(head))
    if first == 0:
        raise InputError("the header of sample names is missing", path, head[0].line)
    width = median_low([len(row.cells) for row in head[first:] or head])
    wordy = [i for i in range(first) if not _GAP.fullmatch("".join(head[i].cells[-3:]))]
    return min(wordy or range(first), key=lambda i: max(abs(len(head[i].filled) - width), 3))


def _find_columns(header: Row, body: list[Row]) -> Columns:
    cells = header.filled
    words = [_word(cell.removeprefix("X..")) for cell in cells[:OLD_EXPORT_COLUMNS]]
    headings = next((i for i, word in enumerate(words) if not _HEADING.fullmatch(word)), len(words))
    if "chr" in words[2:4] and "catalog" in "".join(words[:2]):
        headings = words.index("chr") - 2 + OLD_EXPORT_COLUMNS
    if not body:
        return Columns(cells[headings:], headings)

    # Rows are longer where R has numbered them, and shorter where spaces have cut up a heading.
    surplus = median_low([len(row.cells) for row in body]) - len(header.cells)
    numbered = 0
    while numbered < len(cells) and _holds_numbers(body, numbered):
        numbered += 1
    if surplus == 1 and numbered > 0 and (numbered > headings or _last_is_filled(body, header)):
        headings = max(headings, numbered - 1)
        return Columns(cells[headings:], headings + 1)
    if surplus < 0 and "cnt" in words[:headings] and numbered == headings + surplus:
        return Columns(cells[headings:], numbered)
    headings = max(headings, numbered)
    return Columns(cells[headings:], headings)


def _holds_numbers(body: list[Row], column: int) -> bool:
    """Whether the column names or counts the loci. One number throughout may mean "missing"."""
    cells = [row.cells[column] for row in body if column < len(row.cells)]
    numbers = [cell for cell in cells if re.search(r"\d", cell)]
    return 2 * len(numbers) > len(body) and not set(numbers) <= {"0", "0/0", "-9"}


def _last_is_filled(body: list[Row], header: Row) -> bool:
    return 2 * sum(len(row.filled) > len(header.filled) for row in body) > len(body)


def _written_ploidy(body: list[Row]) -> int:
    """Two, unless most cells spell out more copies."""
    cells = (cell for row in body for cell in row.cells[-SAMPLED_CELLS:])
    copies = Counter(cell.count("/") + 1 for cell in cells if _GENOTYPE.fullmatch(cell))
    many = sum(count for k, count in copies.items() if k > 2)
    return min(max(copies), MAX_PLOIDY) if 2 * many > copies.total() else 2


def _sample_cells(
    rows: Iterable[Row], columns: Columns, path: FilePath
) -> Iterator[tuple[int, str]]:
    leading, width = columns.leading, columns.leading + len(columns.names)
    for row in rows:
        cells = row.cells
        if len(cells) != width:
            if _is_comment(row):
                continue
            if len(cells) < width or len(row.filled) > width:
                raise InputError(
                    f"{len(cells)} cells, where the header calls for {width}: the file is cut off, "
                    "or a cell was lost or added (a missing genotype keeps its tab, or is -)",
                    path,
                    row.line,
                )
        text = "\t".join(cells[leading:width] if leading or len(cells) > width else cells)
        if text.count("\t") != width - leading - 1:
            raise InputError("a cell holds a tab", path, row.line)
        yield row.line, text

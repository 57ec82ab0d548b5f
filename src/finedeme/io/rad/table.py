"""RAD tables with a locus on each line: RADpainter's matrices and Stacks' haplotypes.tsv."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, islice
from statistics import median_low
from typing import NamedTuple

import numpy as np

from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Losses
from finedeme.io.head import Head
from finedeme.io.loci import Loci, piece_length
from finedeme.io.sites import Sites
from finedeme.io.text.samples import check_names
from finedeme.io.text.table import Row, heading, read_rows, without_total
from finedeme.limits import MAX_PLOIDY
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

SAMPLED_CELLS = 200
OLD_EXPORT_COLUMNS = 12

_GENOTYPE = re.compile(r"[ACGT]+( *[/|] *[ACGT]+)*|consensus", re.IGNORECASE)
_GAP = re.compile(r"[-ACGTN/|.? ]*", re.IGNORECASE)
_HEADING = re.compile(r"|chr|chrom|chromosome|cnt|catalog|(catalog)?(locus)?(id)?|unnamed0")
_MEANING = dict(zip(b"ACGTNacgtn/|\t", b"ACGTNACGTN//\t", strict=True))
_CODES = bytes(_MEANING.get(byte, ord("?")) for byte in range(256))
_NOT_TEXT = re.compile(r"[-ACGTNRYSWKM/|.? ]*|consensus|NaN|0(/0)?|-9", re.IGNORECASE)


class Columns(NamedTuple):
    names: list[str]
    leading: int
    """Cells of a locus's row that come before the first sample's."""
    trailing: int = 0


def is_stacks(head: Head) -> bool:
    return any(re.search("catalog.*cnt", heading("".join(r.cells[:6]))) for r in head.rows[:10])


def is_rad_matrix(head: Head) -> bool:
    return any(map(_surely_a_locus, head.rows))


def read_rad_table(head: Head, options: Reading) -> tuple[Loci, Losses]:
    from finedeme.io.rad import kernels
    from finedeme.io.rad.pieces import TOO_VARIED, Gathered, with_ploidy

    path, start = head.path, _find_header(head.rows, head.path)
    header, body = head.rows[start], [row for row in head.rows[start + 1 :] if not _is_comment(row)]
    columns = _without_text(_find_columns(header, body), body)
    names, ploidy = columns.names, max(options.ploidy or _written_ploidy(body), 2)
    check_names(names, path)
    below = without_total(islice(read_rows(path, columns.leading), start + 1, None))
    if columns.leading and _holds_numbers(body, 0):
        below = filterfalse(_is_remark, below)
    rows = _sample_cells(below, columns, path)
    gathered, crowded = Gathered(path), np.zeros(len(names), np.int64)
    while batch := list(islice(rows, piece_length(len(names)))):
        lines, leads, cells = zip(*batch, strict=True)
        text = np.frombuffer("\t".join([*cells, ""]).encode().translate(_CODES, b" "), np.uint8)
        out = kernels.Numbered.empty(len(batch), len(names), ploidy, len(text))
        fault, locus, sample = kernels.from_cells(text.copy(), out, crowded)
        if fault:
            uneven = (
                f"the haplotype of {names[sample]} differs in length from others at this locus;"
                " each row must be one locus"
            )
            raise InputError(uneven if fault == kernels.UNEVEN else TOO_VARIED, path, lines[locus])
        gathered.add(out, _sites(header, leads))
    return with_ploidy(gathered.loci(names), Losses(crowded=crowded), options.ploidy)


def _sites(header: Row, leads: Sequence[list[str]]) -> Sites:
    """From the cells that come before the samples'."""
    words = [heading(cell) for cell in header.cells[: len(leads[0])]]

    def column(pattern: str) -> list[str]:
        found = [at for at, word in enumerate(words) if re.fullmatch(pattern, word)]
        return [cells[found[0]] if found else "" for cells in leads]

    positions = [int(c) if c.isdecimal() and len(c) < 19 else 0 for c in column("bp|pos(ition)?")]
    return Sites.of(column("chr(om(osome)?)?"), positions, column("x?catalog.*|locus(id)?|marker"))


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#")


def _is_remark(row: Row) -> bool:
    """In a table whose loci are numbered: a row with neither a number nor a genotype."""
    if re.search(r"\d", row.cells[0]):
        return False
    return not any(_GENOTYPE.fullmatch(cell) for part in row.cells for cell in part.split("\t"))


def _surely_a_locus(row: Row) -> bool:
    """Whether the row ends in genotypes. A header might by chance, but would repeat none."""
    filled = row.filled
    filled = filled if _NOT_TEXT.fullmatch(filled[-1]) else filled[:-1]  # a column of notes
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
    words = [heading(cell.removeprefix("X..")) for cell in cells[:OLD_EXPORT_COLUMNS]]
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


def _without_text(columns: Columns, body: list[Row]) -> Columns:
    """Columns of notes, before the samples or after them, are not samples."""

    def is_text(column: int) -> bool:
        cells = [row.cells[column] for row in body if column < len(row.cells) and row.cells[column]]
        return 2 * sum(not _NOT_TEXT.fullmatch(cell) for cell in cells) > len(cells)

    first, last = columns.leading, columns.leading + len(columns.names)
    while last - first > 1 and is_text(first):
        first += 1
    while last - first > 1 and is_text(last - 1):
        last -= 1
    names = columns.names[first - columns.leading : last - columns.leading]
    return Columns(names, first, columns.leading + len(columns.names) - last)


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
) -> Iterator[tuple[int, list[str], str]]:
    leading, width = columns.leading, columns.leading + len(columns.names)
    for row in rows:
        cells = row.cells
        if len(cells) == leading + 1:  # the samples' cells are still joined
            if cells[-1].count("\t") == width - leading - 1:
                yield row.line, cells[:leading], cells[-1]
                continue
            row = Row(row.line, cells := [*cells[:-1], *cells[-1].split("\t")])
        if len(cells) != width:
            if _is_comment(row):
                continue
            if len(cells) < width or len(row.filled) > width + columns.trailing:
                raise InputError(
                    f"{len(cells)} cells, where the header calls for {width}: the file is cut off, "
                    "or a cell was lost or added (a missing genotype keeps its tab, or is -)",
                    path,
                    row.line,
                )
        text = "\t".join(cells[leading:width] if leading or len(cells) > width else cells)
        if text.count("\t") != width - leading - 1:
            raise InputError("a cell holds a tab", path, row.line)
        yield row.line, cells[:leading], text

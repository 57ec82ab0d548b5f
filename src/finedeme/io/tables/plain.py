"""Plain tables of genotypes such as `1`, `A/G` or `001/002`, with samples in rows or in columns."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Source
from finedeme.io.head import Head
from finedeme.io.sites import Sites
from finedeme.io.tables.cells import Alleles, Cells, zero_is_missing
from finedeme.io.text.table import Row, heading, parse_number, read_rows
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

MOST_OTHERS = 16
"""Columns at either edge that may hold something else than genotypes."""
SAMPLED = 200
_BLANK = re.compile(r"(na|nan|n|-9|[-.?]+)([/|: ]?(na|n|-9|[-.?]))*|n/a|#n/a|null|", re.IGNORECASE)
_KINDS = {
    "counts": re.compile(r"(-1|[0-9])([.,]0*)?"),
    "letters": re.compile(r"[ABCGTN]([/|: ][ABCGTN])+|[ABCGTN]{2}|[ACGTRYSWKM]", re.IGNORECASE),
    "codes": re.compile(r"([0-9]+|\.|-9)([/|]([0-9]+|\.|-9))+"),
}
_AMBIGUOUS = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
_SAMPLE = re.compile(r"(sample|ind|indiv|individual|specimen|accession|taxa|taxon)(s|id|name)?|iid")
_MARKER = re.compile(r"(snp|marker|locus|loci|variant|rs)(s|id|name)?")
_CHROMOSOME, _POSITION = re.compile(r"chr(om(osome)?)?"), re.compile(r"pos(ition)?|bp")
_OTHER = re.compile(
    r"|id|name|fid|pat|mat|sex|phenotype|pop(ulation)?(id)?|group|site|location|species"
    r"|cm|ref|alt|counted|alleles?|strand|assembly|center|(prot|assay|panel)lsid|qccode"
)
_MARKER_NAME = re.compile(
    r"(snp|rs|loc|locus|marker|ax|chr|scaffold|contig|dDocent_Contig)[-_.]?\d.*|\w+:\d+(:.*)?",
    re.IGNORECASE,
)


class _Layout(NamedTuple):
    kind: str
    header: Row
    """With a cell for every column."""
    first: int
    last: int
    """The genotypes are in the columns `first:last`."""


def is_table(head: Head) -> bool:
    """Not a table of one-SNP RAD loci, which is laid out as RADpainter takes it."""
    if (layout := _layout(head.rows)) is None:
        return False
    cells = [
        cell
        for row in _body(head.rows, layout)
        for cell in _sampled(row, layout.first, layout.last)
    ]
    if layout.kind != "letters":
        return True
    if any(
        len(part) > 1
        for cell in cells
        if "/" in cell
        for part in cell.split("/")
        if not _BLANK.fullmatch(part)
    ):
        return False
    lengths = {len(cell) for cell in cells if not _BLANK.fullmatch(cell)}
    titles = [heading(cell) for cell in layout.header.cells[: layout.first]]
    labelled = any(not _CHROMOSOME.fullmatch(title) for title in titles)
    if lengths == {2} or any(cell.upper() in _AMBIGUOUS for cell in cells):
        return True
    return (
        labelled
        and not (2 in lengths and len(lengths) > 1)
        and all(
            _KINDS["letters"].fullmatch(cell) or _BLANK.fullmatch(cell) or not cell.isalpha()
            for cell in cells
        )
    )


def open_table(head: Head, options: Reading, samples_in_rows: bool | None = None) -> Source:
    path = head.path
    if (layout := _layout(head.rows)) is None:
        raise InputError("expected a header of names, above genotypes such as 1 or A/G", path)
    kind, header, first, last = layout
    leads, cells = [], Cells(path)
    for row in read_rows(path):
        if row.line > header.line and not (row.cells[0][:1] == "#" and len(row.cells) < last):
            if len(row.cells) < last or len(row.filled) > len(header.cells):
                cause = (
                    f"{len(row.cells):,} cells, where the header calls for {len(header.cells):,}"
                )
                raise InputError(cause, path, row.line)
            leads.append(row.cells[:first])
            cells.add(row.cells[first:last], row.line)
    table, across = cells.table(), header.cells[first:last]
    about = dict(zip(map(heading, header.cells), zip(*leads, strict=True), strict=False))
    down = _labels(about)
    alleles = _READERS[kind](cells.kinds, options.ploidy, path)
    if samples_in_rows is None:
        samples_in_rows = bool(about) and _in_rows(about, down, across, cells, alleles, table)
    if samples_in_rows and not down:
        raise InputError("no column holds a different name for each sample", path)
    names, sites = (
        (down, Sites.unplaced(len(across), across))
        if samples_in_rows
        else (across, _sites(about, down, len(table)))
    )
    table = table if samples_in_rows else table.T
    source = cells.source(names, sites, table[..., None], alleles, counted=kind == "counts")
    return source._replace(
        notes=(f"The samples are the table's {'rows' if samples_in_rows else 'columns'}.",)
    )


def _sampled(row: Row, first: int, last: int) -> list[str]:
    return row.cells[max(first, last - SAMPLED) : last]


def _body(rows: list[Row], layout: _Layout) -> list[Row]:
    return [row for row in rows if row.line > layout.header.line and len(row.cells) >= layout.last]


def _layout(rows: list[Row]) -> _Layout | None:
    if len(rows) < 3:
        return None
    width = Counter(len(row.cells) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    start = next(
        (
            i
            for i, row in enumerate(rows)
            if len(row.cells) >= width - 1 and 2 * len(row.filled) > width
        ),
        0,
    )
    body = [row for row in rows[start + 1 :] if len(row.cells) == width]
    cells = Counter(cell for row in body for cell in _sampled(row, width // 2, width))
    written = {cell: count for cell, count in cells.items() if not _BLANK.fullmatch(cell)}
    counts = {
        k: sum(n for c, n in written.items() if form.fullmatch(c)) for k, form in _KINDS.items()
    }
    kind = max(counts, key=counts.__getitem__)
    if 3 * counts[kind] <= 2 * sum(written.values()):
        return None
    titles = rows[start].cells
    if len(titles) == width - 1:  # R leaves the names of rows without a heading
        titles = ["", *titles]
    titles = Row(0, titles).filled
    if sum(bool(_KINDS[kind].fullmatch(cell)) for cell in titles) > len(set(titles)):
        return None  # no header
    titles = titles[:width]

    def is_other(column: int) -> bool:
        cells = [row.cells[column] for row in body if not _BLANK.fullmatch(row.cells[column])]
        return 2 * sum(not _KINDS[kind].fullmatch(cell) for cell in cells) > len(cells)

    known = (_SAMPLE, _MARKER, _CHROMOSOME, _POSITION, _OTHER)
    first, last = 0, len(titles)
    for column in range(min(MOST_OTHERS, last - 2)):
        named = any(form.fullmatch(heading(titles[column])) for form in known)
        if is_other(column) or (named and column == first):
            first = column + 1
    while last > max(first + 2, len(titles) - MOST_OTHERS) and is_other(last - 1):
        last -= 1
    return _Layout(kind, Row(rows[start].line, titles), first, last) if last - first > 1 else None


def _labels(about: dict[str, tuple[str, ...]]) -> list[str]:
    """The rows' names: a column that is headed so, or else the first that is no mere numbering."""
    for title, column in about.items():
        if _SAMPLE.fullmatch(title) or _MARKER.fullmatch(title):
            if title == "iid" and "fid" in about and len(set(column)) < len(column):
                return [
                    f"{family}_{name}" for family, name in zip(about["fid"], column, strict=True)
                ]
            return list(column)
    distinct = [
        c
        for title, c in about.items()
        if 2 * len(set(c)) > len(c) and not _POSITION.fullmatch(title)
    ]
    return list(min(distinct, key=lambda column: "".join(column).isdigit(), default=()))


def _sites(about: dict[str, tuple[str, ...]], ids: list[str], count: int) -> Sites:
    def column(form: re.Pattern[str]) -> Sequence[str]:
        return next(
            (cells for title, cells in about.items() if form.fullmatch(title)), [""] * count
        )

    places = np.array([parse_number(cell) for cell in column(_POSITION)], float)
    positions = np.where((places > 0) & (places < 1e15), places, 0).astype(np.int64)
    alleles: Sequence[str] = [""] * count
    for pair in (("ref", "alt"), ("alt", "counted")):  # the second is PLINK's .traw
        if all(title in about for title in pair):
            alleles = list(map(",".join, zip(*(about[title] for title in pair), strict=True)))
    return Sites.of(column(_CHROMOSOME), positions, ids or "", alleles)


def _in_rows(
    about: dict[str, tuple[str, ...]],
    down: list[str],
    across: list[str],
    cells: Cells,
    alleles: Alleles,
    table: Ints,
) -> bool:
    """Whether the samples are the rows. Each sign has a vote, and the lead must be two."""

    def are_markers(names: list[str]) -> bool:
        return 2 * sum(bool(_MARKER_NAME.fullmatch(name)) for name in names[:SAMPLED]) > len(
            names[:SAMPLED]
        )

    def headed(*forms: re.Pattern[str]) -> bool:
        return any(form.fullmatch(title) for form in forms for title in about)

    # The alleles along a locus are less varied than those along a sample.
    corner = table[:SAMPLED, :SAMPLED]
    calls = cells.parse(alleles, corner)[1][corner]
    by_row, by_column = _diversity(calls), _diversity(calls.swapaxes(0, 1))
    votes = (
        headed(_SAMPLE)
        + 2 * ("iid" in about)
        - headed(_MARKER)
        - 3 * headed(_CHROMOSOME, _POSITION),
        2 * (are_markers(across) - are_markers(down)),
        int(np.sign(by_row - by_column)) * (1 if calls.max() < 2 else 3),
        int(np.sign(table.shape[1] - table.shape[0])),
    )
    if abs(sum(votes)) < 2:
        raise InputError(
            f"are the samples its {len(table):,} rows or its {len(across):,} columns?"
            " Give --format table-rows or --format table-columns",
            cells.path,
        )
    return sum(votes) > 0


def _diversity(calls: Ints) -> float:
    """The chance that two alleles of one row differ."""
    counts = np.array([np.bincount(row[row >= 0], minlength=calls.max() + 1) for row in calls])
    totals = counts.sum(axis=1)
    return 1 - (counts * (counts - 1)).sum() / max((totals * (totals - 1)).sum(), 1)


def _counts(kinds: list[str], ploidy: int | None, path: FilePath) -> Alleles:
    values = {parse_number(kind) for kind in kinds if not _BLANK.fullmatch(kind)} - {9}
    centred = values == {-1, 0, 1} and ploidy != 1
    if centred and ploidy is None:
        cause = "is -1 a homozygote (give --ploidy 2), or missing in haploids (give --ploidy 1)?"
        raise InputError(cause, path)
    copies = ploidy or (1 if values <= {0, 1} else 2)
    copies = 2 if copies == 1 and 2 in values else copies  # haploids that were called as diploids

    def alleles(cell: str) -> Sequence[str | None]:
        value = parse_number(cell)
        if _BLANK.fullmatch(cell) or value == 9 > copies or (value == -1 and not centred):
            return [None]
        if value is None or value + centred not in range(copies + 1):
            raise ValueError(
                f"is not a count from 0 to {copies}. Write NA for a missing call, give --ploidy for"
                " polyploids, and round imputed dosages"
            )
        count = int(value) + centred
        return ["0"] * (copies - count) + ["1"] * count

    return alleles


def _letters(kinds: list[str], ploidy: int | None, path: FilePath) -> Alleles:
    def written(cell: str) -> list[str]:
        text = _AMBIGUOUS.get(cell.upper(), cell.upper())
        return re.split(r" *[/|: ] *", text) if re.search("[/|: ]", text) else list(text)

    lengths = [len(written(kind)) for kind in kinds if _KINDS["letters"].fullmatch(kind)]
    copies = ploidy or min(max(lengths, default=1), 2)

    def alleles(cell: str) -> Sequence[str | None]:
        if _BLANK.fullmatch(cell) or not cell.strip("0/|: "):
            return [None]
        parts = written(cell)
        if not all(re.fullmatch(r"[ABCGTN]+|[-.?*0]", part) for part in parts):
            raise ValueError("is not a genotype such as A/G")
        return [None if part in "N.?0" else part for part in parts] * (
            copies if len(parts) == 1 else 1
        )

    return alleles


def _codes(kinds: list[str], ploidy: int | None, path: FilePath) -> Alleles:
    calls = [re.split("[/|]", kind) for kind in kinds if _KINDS["codes"].fullmatch(kind)]
    mixed = any(0 < sum(not part.strip("0") for part in call) < len(call) for call in calls)
    blank = zero_is_missing({part for call in calls for part in call} - {"."}, mixed)

    def alleles(cell: str) -> Sequence[str | None]:
        if _BLANK.fullmatch(cell):
            return [None]
        parts = re.split("[/|]", cell)
        if not all(re.fullmatch(r"[0-9]{1,9}|\.|-9", part) for part in parts):
            raise ValueError("is not a genotype such as 001/002")
        lost = (part in (".", "-9", "00", "000") or (blank and part == "0") for part in parts)
        return [None if gone else str(int(part)) for part, gone in zip(parts, lost, strict=True)]

    return alleles


_READERS = {"counts": _counts, "letters": _letters, "codes": _codes}

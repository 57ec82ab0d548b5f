"""Plain tables of genotypes such as `1`, `A/G` or `001/002`, with samples in rows or in columns."""

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Source, default_names
from finedeme.io.head import Head
from finedeme.io.sites import Sites
from finedeme.io.tables.cells import Cells
from finedeme.io.tables.layout import (
    CHROMOSOME,
    MARKER,
    POSITION,
    SAMPLE,
    SAMPLED,
    Layout,
    find_layout,
)
from finedeme.io.tables.spellings import AMBIGUOUS, KINDS, READERS
from finedeme.io.text.table import heading, parse_number, read_rows, without_total
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

About: TypeAlias = dict[str, tuple[str, ...]]
"""The columns that are not genotypes, by their headings."""
_HAPLOTYPES = re.compile(r"[ACGTN]{3,}|[ACGTN]{2,}( *[/|] *[ACGTN]{2,})+")
_MARKER_NAME = re.compile(
    r"(snp|rs|loc|locus|marker|ax|chr|scaffold|contig|ddocent_contig)[-_.]?\d.*|\w+:\d+(:.*)?",
    re.IGNORECASE,
)


def is_table(head: Head) -> bool:
    """A table of letters is left to the RAD reader if RADpainter would take it as it is."""
    layout = find_layout(head.rows)
    if layout is None or layout.kind != "letters":
        return layout is not None
    cells = {cell.upper() for cell in layout.sample}
    lengths = {len(cell) for cell in cells if KINDS["letters"].fullmatch(cell)}
    if any(map(_HAPLOTYPES.fullmatch, cells)) or lengths >= {1, 2}:
        return False
    titles = map(heading, layout.others(layout.header.cells))
    return (
        lengths == {2}
        or not cells.isdisjoint(AMBIGUOUS)
        or not all(map(CHROMOSOME.fullmatch, titles))
        or _are_markers(layout.header.cells)
    )


def open_table(head: Head, options: Reading, samples_in_rows: bool | None = None) -> Source:
    path = head.path
    if (layout := find_layout(head.rows)) is None:
        raise InputError("expected a header of names, above genotypes such as 1 or A/G", path)
    cells, about = _read(path, layout)
    table, across = cells.table(), layout.header.cells[layout.first : layout.last]
    down = _row_names(about)
    alleles = READERS[layout.kind](cells.kinds, options.ploidy, path)
    if samples_in_rows is None:
        corner = table[:SAMPLED, :SAMPLED]
        lead = _votes_for_rows(about, down, across, cells.parse(alleles, corner)[1][corner])
        lead += int(np.sign(len(across) - len(table)))  # loci are usually the more numerous
        if abs(lead) < 2:
            raise InputError(
                f"are the samples its {len(table):,} rows or its {len(across):,} columns?"
                " Give --format table-rows or --format table-columns",
                path,
            )
        samples_in_rows = lead > 0
    if samples_in_rows:
        names, sites = down or default_names(len(table)), Sites.unplaced(len(across), across)
    else:
        names, sites, table = across, _sites(about, down, len(table)), table.T
    source = cells.source(names, sites, table[..., None], alleles, layout.kind == "counts")
    note = f"The samples are the table's {'rows' if samples_in_rows else 'columns'}."
    return source._replace(notes=(note,))


def _read(path: FilePath, layout: Layout) -> tuple[Cells, About]:
    cells, others, width = Cells(path), [], len(layout.header.cells)
    for row in without_total(read_rows(path)):
        short = len(row.cells) < layout.last
        if row.line <= layout.header.line or (short and row.cells[0].startswith("#")):
            continue
        if short or len(row.filled) > width:
            cause = f"{len(row.cells):,} cells, where the header calls for {width:,}"
            raise InputError(cause, path, row.line)
        others.append(layout.others(row.cells))
        cells.add(row.cells[layout.first : layout.last], row.line)
    titles = map(heading, layout.others(layout.header.cells))
    return cells, dict(zip(titles, zip(*others, strict=True), strict=False))


def _row_names(about: About) -> list[str]:
    """The column that is headed so, or else the first of names that is no mere numbering."""
    if "iid" in about and "fid" in about and len(set(about["iid"])) < len(about["iid"]):
        return list(map("_".join, zip(about["fid"], about["iid"], strict=True)))
    headed = [column for t, column in about.items() if SAMPLE.fullmatch(t) or MARKER.fullmatch(t)]
    columns = (column for title, column in about.items() if not POSITION.fullmatch(title))
    distinct = [column for column in columns if 2 * len(set(column)) > len(column)]
    distinct.sort(key=lambda column: "".join(column).isdigit())
    return list([*headed, *distinct, ()][0])


def _sites(about: About, ids: list[str], count: int) -> Sites:
    def column(form: re.Pattern[str]) -> Sequence[str]:
        return next((about[title] for title in about if form.fullmatch(title)), [""] * count)

    places = np.array([parse_number(cell) for cell in column(POSITION)], float)
    positions = np.where((places > 0) & (places < 1e15), places, 0).astype(np.int64)
    alleles = [""] * count
    for first, counted in (("ref", "alt"), ("alt", "counted")):  # the second is PLINK's .traw
        if first in about and counted in about:
            alleles = list(map(",".join, zip(about[first], about[counted], strict=True)))
    return Sites.of(column(CHROMOSOME), positions, ids or "", alleles)


def _are_markers(names: list[str]) -> bool:
    some = names[:SAMPLED]
    return 2 * sum(bool(_MARKER_NAME.fullmatch(name)) for name in some) > len(some)


def _votes_for_rows(about: About, down: list[str], across: list[str], calls: Ints) -> int:
    """Signs that the samples are the rows, less those for the columns, by their weight."""

    def headed(*forms: re.Pattern[str]) -> bool:
        return any(form.fullmatch(title) for form in forms for title in about)

    votes = headed(SAMPLE) - headed(MARKER) + 2 * ("iid" in about)
    votes -= 3 * headed(CHROMOSOME, POSITION)
    votes += 2 * (_are_markers(across) - _are_markers(down))
    votes -= not (down or _are_markers(across))  # samples have names
    # Alleles vary less along a locus than along a sample; much less, if loci differ in alleles.
    gap = _diversity(calls) - _diversity(calls.swapaxes(0, 1))
    weight = 3 if abs(gap) > 0.15 and calls.max() > 1 else abs(gap) > 0.01
    return votes + int(np.sign(gap)) * weight


def _diversity(calls: Ints) -> float:
    """The chance that two alleles of one row differ."""
    counts = np.array([np.bincount(row[row >= 0], minlength=calls.max() + 2) for row in calls])
    totals = counts.sum(axis=1)
    return 1 - (counts * (counts - 1)).sum() / max((totals * (totals - 1)).sum(), 1)

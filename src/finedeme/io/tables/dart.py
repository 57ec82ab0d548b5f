"""DArT's SNP reports, with one row for each SNP or one for each of its two alleles."""

import re

import numpy as np

from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Source
from finedeme.io.head import Head
from finedeme.io.sites import Sites
from finedeme.io.tables.cells import Cells, numbered_apart
from finedeme.io.text.table import Row, heading, read_rows, without_total
from finedeme.options.reading import Reading

_METRIC = re.compile(r"repavg|reproducibility|avgcountsnp|avgpic|callrate|rdepth|maf")
_BLANK = ("-", "", "NA")
_ONE_ROW = {"0": ["0", "0"], "1": ["1", "1"], "2": ["0", "1"]}


def is_dart(head: Head) -> bool:
    return _header(head.rows) is not None


def open_dart(head: Head, options: Reading) -> Source:
    path = head.path
    if (start := _header(head.rows)) is None:
        raise InputError("no header with AlleleID or CloneID: this is not a DArT report", path)
    header, words = head.rows[start], [heading(cell) for cell in head.rows[start].filled]
    if "snp" not in words:
        cause = (
            "it has no SNP column. SilicoDArT's presences are not genotypes; give the SNP report"
        )
        raise InputError(cause, path, header.line)
    stars = [at for row in head.rows[:start] for at, cell in enumerate(row.cells) if cell == "*"]
    metrics = [at for at, word in enumerate(words) if word == "snp" or _METRIC.fullmatch(word)]
    first = max(stars + metrics) + 1
    last, body = len(words), head.rows[start + 1 :]
    while last > first and any(
        re.search("[a-z]{3}", "".join(r.cells[last - 1 : last])) for r in body
    ):
        last -= 1  # notes
    names, notes = numbered_apart(header.cells[first:last])

    def column(pattern: str) -> int | None:
        return next((at for at, w in enumerate(words[:first]) if re.fullmatch(pattern, w)), None)

    wanted = [
        column("chrom(?!pos).*"),
        column("chrompossnp.*") or column("chrompos.*"),
        column("alleleid|cloneid|markername"),
        column("snp"),
    ]
    about, cells = [], Cells(path)
    for row in (row for row in without_total(read_rows(path)) if row.line > header.line):
        if not len(row.filled) <= len(words) <= len(row.cells):
            cause = f"{len(row.cells):,} cells, where the header has {len(words):,}"
            raise InputError(cause, path, row.line)
        about.append(["" if at is None else row.cells[at] for at in wanted])
        cells.add(row.cells[first:last], row.line)
    table = cells.table()
    if not about[0][3] or ("2" not in cells.kinds and about[1:] and about[0][2] == about[1][2]):
        return _two_rows(cells, table, names, about)._replace(notes=notes)

    def alleles(cell: str) -> list[str] | list[None]:
        if cell not in _ONE_ROW and cell not in _BLANK:
            raise ValueError("is not 0, 1, 2 or -; a report of read counts holds no genotypes")
        return _ONE_ROW.get(cell, [None])

    source = cells.source(names, _sites(about), table.T[..., None], alleles, counted=True)
    return source._replace(notes=notes)


def _two_rows(cells: Cells, table: np.ndarray, names: list[str], about: list[list[str]]) -> Source:
    """The reference allele's row, whose SNP cell is blank, and then the other's: 1 is present."""
    strays = [row for at, row in enumerate(about) if not about[0][3] and bool(row[3]) != at % 2]
    if strays or len(about) % 2:
        cause = f"the rows do not come in pairs, near {[*strays, about[-1]][0][2]}"
        raise InputError(f"{cause}: is the file cut off, or was it sorted?", cells.path)

    def presence(cell: str) -> list[str | None]:
        if cell not in ("0", "1", *_BLANK):
            raise ValueError("is not 0, 1 or -; a report of read counts holds no genotypes")
        return [None]

    cells.parse(presence, table)
    present = np.array([kind == "1" for kind in cells.kinds]).view(np.uint8)[table]
    both = Cells(cells.path)
    both.add(["-", "0", "1", "2"], 0)  # as one row has them
    coded = (present[::2] + 2 * present[1::2]).T[..., None]
    return both.source(names, _sites(about[1::2]), coded, lambda c: _ONE_ROW.get(c, [None]), True)


def _header(rows: list[Row]) -> int | None:
    for index, row in enumerate(rows[:20]):
        words = set(map(heading, row.cells[:60]))
        if words & {"alleleid", "cloneid"} and words & {"snp", "callrate"}:
            return index
    return None


def _sites(about: list[list[str]]) -> Sites:
    chromosomes, places, ids, changes = zip(*about, strict=True)
    positions = [int(place) if re.fullmatch(r"[0-9]{1,18}", place) else 0 for place in places]
    alleles = [change.rpartition(":")[2].replace(">", ",") for change in changes]
    return Sites.of(chromosomes, positions, ids, alleles)

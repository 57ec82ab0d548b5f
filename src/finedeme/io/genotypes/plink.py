"""PLINK's genotypes: .bed with .bim and .fam, .pgen with .pvar and .psam, and .ped with .map."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from finedeme.data.arrays import Bools, Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import (
    MISSING,
    Block,
    Losses,
    Source,
    beside,
    block_length,
    from_counts,
)
from finedeme.io.genotypes.request import Request
from finedeme.io.head import Head
from finedeme.io.sites import Sites
from finedeme.io.tables.cells import Cells
from finedeme.io.text.table import read_lines
from finedeme.limits import MAX_ALLELES
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

MAGIC = b"\x6c\x1b"
SAMPLE_MAJOR, SNP_MAJOR = b"\0", b"\1"
FAM_COLUMNS = 6


def is_bed(head: Head) -> bool:
    return head.start[:3] in (MAGIC + SAMPLE_MAJOR, MAGIC + SNP_MAJOR) and head.suffix != ".pgen"


def is_pgen(head: Head) -> bool:
    return head.start[:2] == MAGIC and not is_bed(head)


def open_bed(head: Head, options: Reading) -> Source:
    path = head.path
    if head.start[:3] != MAGIC + SNP_MAJOR:
        raise InputError("not a SNP-major .bed file; write one with plink --make-bed", path)
    require_unzipped(head)
    fam = companion(path, ".fam")
    names = plink_names([cells for _, cells in columns_of(fam, FAM_COLUMNS)], fam)
    return Source.fetching(path, names, partial(_bed_blocks, Path(path), len(names)), phased=False)


def _bed_blocks(path: Path, samples: int, request: Request) -> Iterator[Block]:
    import bed_reader

    sites = read_bim(companion(path, ".bim"))
    size, needed = path.stat().st_size, 3 + len(sites) * -(-samples // 4)
    if size != needed:
        raise InputError(
            f"{size:,} bytes, where the {samples:,} samples of the .fam and {len(sites):,} sites of"
            f" the .bim need {needed:,}: a file is cut off, or they do not belong together",
            path,
        )

    def read(rows: Ints) -> Block:
        with bed_reader.open_bed(path, samples, len(sites), num_threads=1) as bed:
            counts = bed.read(np.s_[:, rows], dtype="int8", order="F")
        return Block(sites[rows], from_counts(counts.T))

    return request.map(read, _batches(request.wanted(sites), block_length(samples)))


def _batches(marked: Bools, size: int) -> Iterator[Ints]:
    rows = np.flatnonzero(marked).astype(np.uint32)
    return (rows[start : start + size] for start in range(0, len(rows), size))


def open_pgen(head: Head, options: Reading) -> Source:
    require_unzipped(head)
    psam = beside(head.path, ".psam") or beside(head.path, ".fam") or companion(head.path, ".psam")
    rows = [cells for _, cells in columns_of(psam, 1) if not cells[0].startswith("##")]
    titles = rows.pop(0) if rows and rows[0][0].startswith("#") else ["#FID", "IID"]
    if titles[0] != "#IID" and any(len(cells) < 2 for cells in rows):
        raise InputError("both FID and IID are needed", psam)
    names = plink_names([["0", *cells] if titles[0] == "#IID" else cells for cells in rows], psam)
    return Source.fetching(head.path, names, partial(_pgen_blocks, head.path, len(names), options))


def _pgen_blocks(
    path: FilePath, samples: int, options: Reading, request: Request
) -> Iterator[Block]:
    import pgenlib

    sites, passed = _read_pvar(path)
    passed |= options.keep_filtered
    offsets = np.append(0, np.cumsum(np.maximum(np.strings.count(sites.alleles, ",") + 1, 2)))
    wanted, own = request.wanted(sites), threading.local()
    losses = Losses(failed=int(np.sum(wanted & ~passed)))
    yield Block(sites[:0], np.zeros((0, samples, 2), np.int8), None, losses)

    def read(rows: Ints) -> Block:
        if not hasattr(own, "reader"):  # one serves one thread, and closes when it is dropped
            own.reader = pgenlib.PgenReader(
                bytes(Path(path)), samples, len(sites), allele_idx_offsets=offsets.astype(np.uintp)
            )
        calls = np.empty((len(rows), 2 * samples), np.int32)
        phased = np.empty((len(rows), samples), np.uint8)
        own.reader.read_alleles_and_phasepresent_list(rows, calls, phased)
        if calls.max() < MAX_ALLELES:
            calls = calls.astype(np.int8)
        if calls.min() < MISSING:
            np.maximum(calls, np.full_like(calls[0], MISSING), out=calls)
        unphased = None if phased.all() else phased == 0
        return Block(sites[rows], calls.reshape(-1, samples, 2), unphased)

    try:
        yield from request.map(read, _batches(wanted & passed, block_length(2 * samples)))
    except RuntimeError as error:
        cause = "it is damaged, or does not belong with its .pvar and .psam"
        raise InputError(f"{cause} ({error})", path) from None


def _read_pvar(pgen: FilePath) -> tuple[Sites, Bools]:
    """The sites, and which of them passed FILTER."""
    path = beside(pgen, ".pvar") or beside(pgen, ".bim")
    if path is None and (zipped := beside(pgen, ".pvar.zst")):
        raise InputError("unpack it first, with plink2 --zst-decompress", zipped)
    path = path or companion(pgen, ".pvar")
    lines = (item for item in columns_of(path, 1) if not item[1][0].startswith("##"))
    titles = next(lines, (0, [""]))[1]
    if titles[0] != "#CHROM":
        sites = read_bim(path)
        return sites, np.ones(len(sites), bool)
    if not {"POS", "ID", "REF", "ALT"} <= set(titles):
        raise InputError("the header must name POS, ID, REF and ALT", path)
    rows = []
    for line, cells in lines:
        if len(cells) < len(titles):
            raise InputError(f"{len(cells)} columns, where {len(titles)} are needed", path, line)
        row = dict(zip(titles, cells, strict=False))
        alleles = f"{row['REF']},{row['ALT']}".removesuffix(",.")
        passed = row.get("FILTER", ".") in (".", "PASS")
        rows.append((line, cells[0], row["POS"], row["ID"], alleles, passed))
    return sites_of([row[:5] for row in rows], path), np.array([row[5] for row in rows])


def open_ped(head: Head, options: Reading) -> Source:
    path, table = head.path, companion(head.path, ".map")
    sites = sites_of([(n, c[0], c[:4][-1], c[1], "") for n, c in columns_of(table, 3)], table)
    ids, cells, widths = [], Cells(path), {2 * len(sites), len(sites)}
    for line, row in columns_of(path, FAM_COLUMNS):
        if row[0].startswith("#"):
            continue
        if (width := len(row) - FAM_COLUMNS) not in widths:
            cause = f"{width:,} alleles, where the {len(sites):,} sites of the .map need"
            raise InputError(f"{cause} {max(widths):,}", path, line)
        widths = {width}
        ids.append(row[:2])
        cells.add(row[FAM_COLUMNS:], line)
    names, compound = plink_names(ids, path), widths == {len(sites)}

    def alleles(cell: str) -> list[str | None]:
        if compound and len(cell) != 2:
            raise ValueError("is not two alleles")
        parts = list(cell.upper()) if compound else [cell.upper()]
        return [None if allele in ("0", "N", ".") else allele for allele in parts]

    return cells.source(names, sites, cells.table().reshape(len(names), len(sites), -1), alleles)


def require_unzipped(head: Head) -> None:
    with Path(head.path).open("rb") as raw:
        if raw.read(3) != head.start[:3]:
            raise InputError("a binary file of genotypes must be unzipped first", head.path)


def companion(path: FilePath, suffix: str) -> Path:
    """The file of the same name that must lie beside this one."""
    if found := beside(path, suffix):
        return found
    raise InputError("no such file", Path(str(path).removesuffix(".gz")).with_suffix(suffix))


def columns_of(path: FilePath, least: int) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and its cells, between white space."""
    for number, text in read_lines(path):
        if cells := text.split():
            if len(cells) < least:
                raise InputError(f"{len(cells)} columns, where {least} are needed", path, number)
            yield number, cells


def plink_names(ids: Sequence[Sequence[str]], path: FilePath) -> tuple[str, ...]:
    """Individuals' ids; where those repeat, joined to their families' as PLINK joins them."""
    if not ids:
        raise InputError("the file is empty", path)
    names = tuple(row[1] for row in ids)
    return names if len(set(names)) == len(names) else tuple(f"{r[0]}_{r[1]}" for r in ids)


def read_bim(path: FilePath) -> Sites:
    """The allele that a .bed counts, A1, is numbered 1: PLINK puts a VCF's ALT there."""
    rows = [(n, c[0], c[3], c[1], f"{c[5]},{c[4]}") for n, c in columns_of(path, 6)]
    return sites_of(rows, path)


def sites_of(rows: Sequence[tuple[int, str, str, str, str]], path: FilePath) -> Sites:
    """From each site's line number, chromosome, position, id and alleles."""
    if not rows:
        raise InputError("the file is empty", path)
    lines, chromosomes, cells, ids, alleles = zip(*rows, strict=True)
    positions = np.empty(len(rows), np.int64)
    for row, cell in enumerate(cells):
        try:
            positions[row] = max(float(cell), 0)  # R writes 1e+06, and PLINK -1 for unknown
        except (ValueError, OverflowError):
            raise InputError(f"the position {cell!r} is not a number", path, lines[row]) from None
    return Sites.of(chromosomes, positions, ["" if name == "." else name for name in ids], alleles)

"""PLINK's binary genotypes: .bed with .bim and .fam, and .pgen with .pvar and .psam."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Block, Source, beside, block_length, from_counts
from finedeme.io.sites import Sites
from finedeme.io.text.table import read_lines
from finedeme.storage.files import FilePath, open_bytes

MAGIC = b"\x6c\x1b"
SNP_MAJOR = b"\x01"
FAM_COLUMNS = 6


def is_bed(path: FilePath) -> bool:
    with open_bytes(path) as file:
        return file.read(2) == MAGIC


def open_bed(path: FilePath) -> Source:
    with open_bytes(path) as file:
        if (start := file.read(3)) != MAGIC + SNP_MAJOR:
            raise InputError("not a SNP-major .bed file; write one with plink --make-bed", path)
    with Path(path).open("rb") as raw:
        if raw.read(3) != start:
            raise InputError("a .bed file must be unzipped first", path)
    fam = companion(path, ".fam")
    names = plink_names([cells for _, cells in columns_of(fam, FAM_COLUMNS)], fam)
    return Source(path, names, lambda: _bed_blocks(Path(path), len(names)), phased=False)


def _bed_blocks(path: Path, samples: int) -> Iterator[Block]:
    import bed_reader

    sites = read_bim(companion(path, ".bim"))
    size, needed = path.stat().st_size, 3 + len(sites) * -(-samples // 4)
    if size != needed:
        raise InputError(
            f"{size:,} bytes, where the {samples:,} samples of the .fam and {len(sites):,} sites of"
            f" the .bim need {needed:,}: a file is cut off, or they do not belong together",
            path,
        )
    step = block_length(samples)
    with bed_reader.open_bed(path, samples, len(sites), num_threads=1) as bed:
        for start in range(0, len(sites), step):
            counts = bed.read(np.s_[:, start : start + step], dtype="int8", order="F")
            yield Block(sites[start : start + step], from_counts(counts.T))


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
    rows = [(n, c[0], c[1], c[3], f"{c[5]},{c[4]}") for n, c in columns_of(path, 6)]
    if not rows:
        raise InputError("the file is empty", path)
    lines, chromosomes, ids, positions, alleles = zip(*rows, strict=True)
    return Sites.of(chromosomes, whole_numbers(positions, lines, path), ids, alleles)


def whole_numbers(cells: Sequence[str], lines: Sequence[int], path: FilePath) -> Ints:
    """Positions, which R may have written as `1e+06`. PLINK's negative ones are unknown."""
    positions = np.empty(len(cells), np.int64)
    for row, cell in enumerate(cells):
        try:
            positions[row] = float(cell)
        except (ValueError, OverflowError):
            raise InputError(f"the position {cell!r} is not a number", path, lines[row]) from None
    return positions.clip(0)

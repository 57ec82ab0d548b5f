"""Oxford .haps files, with the samples in a .sample file beside them."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import (
    ABSENT,
    MISSING,
    Block,
    Source,
    beside,
    block_length,
    named_chromosome,
)
from finedeme.io.genotypes.vcf_blocks import heterozygous
from finedeme.io.text.table import read_lines, read_rows
from finedeme.storage.files import FilePath

_INVALID = 127
_SYMBOLS = {ord("0"): 0, ord("1"): 1, ord("?"): MISSING, ord("."): MISSING, ord("-"): ABSENT}
_CODES = bytes(_SYMBOLS.get(byte, _INVALID) % 256 for byte in range(256))


class _Site(NamedTuple):
    chromosome: str
    marker: str
    position: int
    codes: bytes
    starred: Bools | None


def looks_like_haps(path: FilePath, line: str) -> bool:
    """From the file's name, or from its first line."""
    named = Path(str(path).lower().removesuffix(".gz")).suffix in (".haps", ".hap")
    return named or bool(re.match(r"\S+\s+\S+\s+\d+(\s+[A-Za-z<]\S*){2}(\s+[01?-]\*?){4}", line))


def sample_file(path: FilePath) -> Path | None:
    return beside(path, ".sample") or beside(path, ".samples")


def open_haps(path: FilePath) -> Source:
    if (samples := sample_file(path)) is None:
        raise InputError("no .sample file of the same name lies beside it", path)
    names = _read_samples(samples)
    return Source(path, names, lambda: _blocks(path, len(names)))


def _read_samples(path: Path) -> tuple[str, ...]:
    """ID_2 if it tells the samples apart, or else ID_1, or else both as PLINK joins them."""
    rows = list(read_rows(path))
    start = next((i for i, row in enumerate(rows[:5]) if row.cells[0] == "0"), 0)
    if not start or set(rows[start].filled) - set("0DCPB") or len(rows) == start + 1:
        raise InputError("expected a header, a row of column types (0 0 0), then samples", path)
    paired = rows[start].cells[1:2] == ["0"] and "missing" not in rows[start - 1].cells[1:2]
    width = 1 + paired
    for row in rows[start + 1 :]:
        if len(row.filled) < width:
            raise InputError("both ID_1 and ID_2 are needed", path, row.line)
    ids = [row.cells[:width] for row in rows[start + 1 :]]
    for names in ([pair[-1] for pair in ids], [pair[0] for pair in ids]):
        if len(set(names)) == len(names):
            return tuple(names)
    return tuple("_".join(pair) for pair in ids)


def _sites(path: FilePath, samples: int) -> Iterator[_Site]:
    for number, text in read_lines(path):
        if not (cells := text.split(maxsplit=5)):
            continue
        if len(cells) < 6 or not re.fullmatch(r"[0-9]{1,18}", cells[2]):
            cause = "expected chromosome, id, position, two alleles and the haplotypes"
            raise InputError(cause, path, number)
        codes = cells[5].encode().translate(_CODES, b" \t*")
        if len(codes) != 2 * samples:
            cause = f"{len(codes)} alleles, where the {samples} samples need {2 * samples}"
            raise InputError(cause, path, number)
        if _INVALID in codes:
            raise InputError("an allele is not 0, 1, ? or -", path, number)
        starred = None
        if "*" in cells[5]:  # marks an unphased allele
            starred = np.array([cell.endswith("*") for cell in cells[5].split()])
            if len(starred) != len(codes):
                raise InputError("the alleles are not separated by spaces", path, number)
        chromosome = cells[0].partition(":")[0]
        if not chromosome.strip("-.") or chromosome == cells[1]:
            chromosome = named_chromosome(path) or Path(path).name
        yield _Site(chromosome, cells[1], int(cells[2]), codes, starred)


def _blocks(path: FilePath, samples: int) -> Iterator[Block]:
    for chromosome, run in groupby(_sites(path, samples), lambda site: site.chromosome):
        while sites := list(islice(run, block_length(2 * samples))):
            codes = bytearray().join(site.codes for site in sites)
            calls = np.frombuffer(codes, np.int8).reshape(len(sites), samples, 2)
            unphased = None
            if any(site.starred is not None for site in sites):
                unphased = heterozygous(calls)
                for row, site in zip(unphased, sites, strict=True):
                    row &= site.starred is not None and site.starred[::2] | site.starred[1::2]
            yield Block(
                chromosome,
                np.array([site.position for site in sites]),
                calls,
                unphased,
                sites[0].marker,
            )

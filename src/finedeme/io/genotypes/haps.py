"""Oxford .haps files, with the samples in a .sample file beside them."""

import re
from collections.abc import Iterator
from itertools import islice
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
from finedeme.io.head import Head
from finedeme.io.sites import Sites, chromosome_key
from finedeme.io.text.table import parse_number, read_lines, read_rows
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

SUFFIXES = ".haps", ".hap"
_INVALID = 127
_HEAD_SITES = 200
_THOUSANDS = re.compile(r"\d{1,3}\.000")
_UNSTARRED = np.zeros(0, bool)
_SYMBOLS = {ord("0"): 0, ord("1"): 1, ord("?"): MISSING, ord("."): MISSING, ord("-"): ABSENT}
_CODES = bytes(_SYMBOLS.get(byte, _INVALID) % 256 for byte in range(256))


class _Site(NamedTuple):
    chromosome: str
    position: int
    id: str
    alleles: str
    codes: bytes
    starred: Bools


def is_haps(head: Head) -> bool:
    """From the file's name, or from its first line."""
    form = r"\S+\s+\S+\s+\d+(\s+[A-Za-z<]\S*){2}(\s+[01?-]\*?){4}"
    return head.suffix in SUFFIXES or bool(re.match(form, "".join(head.lines[:1])))


def open_haps(head: Head, options: Reading) -> Source:
    path = head.path
    if (samples := beside(path, ".sample") or beside(path, ".samples")) is None:
        raise InputError("no .sample file of the same name lies beside it", path)
    names = _read_samples(samples)
    only = _only_chromosome(path, len(names))
    nameless = only == Path(path).name
    return Source(path, names, lambda: _blocks(path, len(names), only), nameless=nameless)


def _read_samples(path: Path) -> tuple[str, ...]:
    """ID_2 if it tells the samples apart, or else ID_1, or else both as PLINK joins them."""
    rows = list(read_rows(path))
    types = [["0" if parse_number(c) == 0 else c.upper() for c in r.filled[:3]] for r in rows[:5]]
    start = next((i for i, cells in enumerate(types) if cells[0] == "0"), 0)
    if not start or set(types[start]) - set("0DCPB") or len(rows) == start + 1:
        raise InputError("expected a header, a row of column types (0 0 0), then samples", path)
    paired = types[start][1:2] == ["0"] and types[start - 1][1:2] != ["MISSING"]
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
        if not (cells := text.replace('"', "").split(maxsplit=5)):
            continue
        if len(cells) < 6:
            cause = "expected chromosome, id, position, two alleles and the haplotypes"
            raise InputError(f"{cause}, with spaces or tabs between them", path, number)
        position = parse_number(cells[2].replace(",", "?"))  # R writes 1e+06, and pandas 5.0
        if (
            position is None
            or not (0 <= position < 1e15 and position.is_integer())
            or _THOUSANDS.fullmatch(cells[2])
        ):
            cause = (
                f"the position, in the third column, is {cells[2][:30]!r} and not a whole number"
            )
            raise InputError(cause, path, number)
        codes = cells[5].encode().translate(_CODES, b" \t*")
        if len(codes) != 2 * samples:
            cause = f"{len(codes)} alleles, where the {samples} samples need {2 * samples}"
            raise InputError(cause, path, number)
        if _INVALID in codes:
            raise InputError("an allele is not 0, 1, ? or -", path, number)
        starred = _UNSTARRED
        if "*" in cells[5]:  # marks an unphased allele
            starred = np.array([cell.endswith("*") for cell in cells[5].split()])
            if len(starred) != len(codes):
                raise InputError("the alleles are not separated by spaces", path, number)
        chromosome = cells[0].partition(":")[0]
        if not chromosome.strip("-.") or chromosome == cells[1]:
            chromosome = ""
        yield _Site(chromosome, int(position), cells[1], ",".join(cells[3:5]), codes, starred)


def _only_chromosome(path: FilePath, samples: int) -> str | None:
    """The file's one chromosome, if its first column does not name one on every row.

    IMPUTE2 puts a SNP's id there, or `---` where it imputed the site.
    """
    head = [site.chromosome for site in islice(_sites(path, samples), _HEAD_SITES)]
    named = [name for name in head if name]
    if len(named) > 2 and 2 * len(set(named)) > len(named):
        named = []
    elif len(named) == len(head) or len(set(map(chromosome_key, named))) > 1:
        return None
    return named[0] if named else named_chromosome(path) or Path(path).name


def _blocks(path: FilePath, samples: int, only: str | None) -> Iterator[Block]:
    rows, last = _sites(path, samples), ""
    while sites := list(islice(rows, block_length(2 * samples))):
        chromosomes, positions, ids, alleles, codes, stars = zip(*sites, strict=True)
        filled = only or [last := name or last for name in chromosomes]
        calls = np.frombuffer(bytearray().join(codes), np.int8).reshape(len(sites), samples, 2)
        unphased = np.zeros(calls.shape[:2], bool) if any(map(len, stars)) else None
        for row, starred in enumerate(stars):
            if unphased is not None and len(starred):
                unphased[row] = starred[::2] | starred[1::2]
        yield Block(Sites.of(filled, positions, ids, alleles), calls, unphased)

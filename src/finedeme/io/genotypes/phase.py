"""ChromoPainter's phase files, in the present layout and the older one."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import (
    MISSING,
    Block,
    Source,
    blocks_of_rows,
    default_names,
    named_chromosome,
)
from finedeme.io.genotypes.request import Request
from finedeme.io.head import Head
from finedeme.io.sites import Sites
from finedeme.io.text.samples import read_ids
from finedeme.io.text.table import read_lines
from finedeme.limits import MAX_INDIVIDUALS, MAX_PLOIDY
from finedeme.options.painting import PaintOptions
from finedeme.storage.files import FilePath

_INVALID = 127
_FIRST_BASE = 9
_BASES_FROM_0 = np.array([*[0] * 8, 4, 0, 1, 2, 3, MISSING], np.int8)
_SYMBOLS = (
    {str(digit): digit for digit in range(9)}
    | {base: _FIRST_BASE + index % 4 for index, base in enumerate("ACGTacgt")}
    | dict.fromkeys("9?.Nn", MISSING)
    | {"-": 8}  # a gap, as ChromoPainter reads it
)
_CODES = bytes(_SYMBOLS.get(chr(byte), _INVALID) % 256 for byte in range(256))
_COUNT = re.compile(r"[0-9]{1,12}(\.0*)?")


class _Header(NamedTuple):
    rows: int
    """Haplotypes, or in the older layout individuals."""
    older: bool
    positions: Ints


def is_phase(head: Head) -> bool:
    """From the file's name, or from its first four lines."""
    counts = [bool(_COUNT.fullmatch(line)) for line in head.lines]
    return head.suffix == ".phase" or (
        counts[:2] == [True, True] and any(re.match(r"P\s", line) for line in head.lines[2:])
    )


def open_phase(head: Head, options: PaintOptions) -> Source:
    """An ids file names all the samples, in order. One name a haplotype means haploids."""
    path, ploidy = head.path, options.ploidy
    names = [entry.name for entry in read_ids(options.ids)] if options.ids else None
    header = _header(_lines(path), path)
    if header.older:
        samples, ploidy = header.rows, ploidy or 2
    else:
        ploidy = ploidy or (1 if names and len(names) == header.rows else 2)
        samples, spare = divmod(header.rows, ploidy)
        if spare:
            cause = f"{header.rows} haplotypes do not make samples of ploidy {ploidy}"
            raise InputError(f"{cause}; give --ploidy", path)
    if samples > MAX_INDIVIDUALS or ploidy > MAX_PLOIDY:
        cause = f"past the limit of {MAX_INDIVIDUALS:,} samples of ploidy {MAX_PLOIDY}"
        raise InputError(cause, path)
    if names and len(names) != samples:
        raise InputError(
            f"{samples} samples of ploidy {ploidy}, but the ids file lists {len(names)}. It must"
            " list them all, in order, with 0 in its third column for those to leave out",
            path,
        )
    return Source.fetching(
        path,
        tuple(names or default_names(samples)),
        partial(_blocks, path, samples, ploidy),
        whole=True,
        nameless=named_chromosome(path) is None,
    )


def _lines(path: FilePath) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, text in read_lines(path) if (line := text.strip()))


def _header(lines: Iterator[tuple[int, str]], path: FilePath) -> _Header:
    counts: list[int] = []
    number, text = next(lines, (1, ""))
    while len(counts) < 3 and _COUNT.fullmatch(text):
        counts.append(int(float(text)))
        number, text = next(lines, (number, ""))
    if len(counts) < 2 or not all(counts[-2:]) or text[:1] not in ("P", "p"):
        cause = "expected the number of haplotypes, the number of sites, then P and the positions"
        raise InputError(cause, path, number)
    try:
        positions = np.array(text[1:].split(), float)
    except ValueError as error:
        raise InputError(f"a position is not a number ({error})", path, number) from None
    if len(positions) != counts[-1] or not (np.abs(positions) < 1e15).all():
        cause = f"{len(positions):,} positions, where {counts[-1]:,} finite ones are needed"
        raise InputError(cause, path, number)
    return _Header(counts[-2], len(counts) == 3, np.rint(positions).astype(np.int64))


def _blocks(path: FilePath, samples: int, ploidy: int, request: Request) -> Iterator[Block]:
    if not request.wants(chromosome := named_chromosome(path) or Path(path).name):
        return iter(())
    lines = _lines(path)
    positions = _header(lines, path).positions
    codes, sites, wanted = bytearray(), len(positions), samples * ploidy
    for number, text in lines:
        if not codes and not text.strip("S "):  # the older layout's row of site types
            continue
        row = text.encode().translate(_CODES, b" \t")
        if len(codes) == wanted * sites:
            raise InputError(f"more than the {wanted} haplotypes of the header", path, number)
        if len(row) != sites:
            raise InputError(f"{len(row):,} alleles, where there are {sites:,} sites", path, number)
        if _INVALID in row:
            cause = f"allele {row.index(_INVALID) + 1} is not a digit, A, C, G, T, - or ."
            raise InputError(cause, path, number)
        codes += row
    if len(codes) < wanted * sites:
        cause = f"{len(codes) // sites} haplotypes, where {wanted} are needed"
        raise InputError(f"{cause}: the file is cut off, or needs another --ploidy", path)
    rows = np.frombuffer(codes, np.int8).reshape(wanted, sites)
    alleles = ""
    if rows.max() >= _FIRST_BASE and not ((rows >= 0) & (rows < _FIRST_BASE - 1)).any():
        rows, alleles = _BASES_FROM_0[rows], "A,C,G,T,-"
    return blocks_of_rows(Sites.of(chromosome, positions, "", alleles), rows, samples)

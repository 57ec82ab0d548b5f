"""The records of a VCF that is text.

htslib is not used for these. It is several times slower, takes quadratic time over contigs that
the header leaves out, and refuses or ignores fields that are undeclared or not of their type.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import ABSENT, Losses
from finedeme.io.genotypes.request import Request
from finedeme.io.sites import Sites
from finedeme.io.vcf import bgzf, tokens
from finedeme.io.vcf.header import VcfHeader
from finedeme.io.vcf.index import read_index
from finedeme.io.vcf.records import Records
from finedeme.limits import MAX_LINE, MAX_PLOIDY
from finedeme.storage.files import FilePath, open_bytes

CHUNK = 1 << 21
FEWEST_LINES = 16
_CHROMOSOME = re.compile(rb"[^#\s][^\t\n]*(?=\t)")


class _Parsed(NamedTuple):
    records: Records
    lines: int
    ended: bool
    """Whether the last line has its ending."""


class _Fault(NamedTuple):
    cause: str
    line: int
    """Within the text that was parsed, from 0."""
    site: str


def read_text(header: VcfHeader, keep_filtered: bool, request: Request) -> Iterator[Records]:
    path, size = header.path, max(CHUNK, 4 * FEWEST_LINES * len(header.names))
    line: int | None = header.lines + 1
    if not bgzf.is_bgzf(path):
        texts = _whole_lines(request.ahead(_pieces(path, size)), path, header.size)
    elif request.everything or (spans := read_index(path)) is None:
        texts = _whole_lines(bgzf.unzip(path, size, request), path, header.size)
    else:
        wanted = (span for span in spans if request.wants(span.chromosome))
        pieces = (bgzf.unzip(path, size, request, span.start, span.stop) for span in wanted)
        texts, line = _whole_lines(chain.from_iterable(pieces), path, 0), None

    last = 0
    for parsed in request.map(lambda text: _parse(text, header, keep_filtered, request), texts):
        if isinstance(parsed, _Fault):
            if line is None:
                raise InputError(f"at {parsed.site}, {parsed.cause}", path)
            raise InputError(parsed.cause, path, line + parsed.line)
        if len(calls := parsed.records.calls):
            written = np.count_nonzero(calls[-1] != ABSENT, axis=1)
            if not parsed.ended and written[-1] < (last or written.min()):
                raise InputError("the file is cut off in its last call", path, line)
            last = written[-1]
        yield parsed.records
        line = line and line + parsed.lines


def _pieces(path: FilePath, size: int) -> Iterator[bytes]:
    with open_bytes(path) as file:
        yield from iter(lambda: file.read(size), b"")


def _whole_lines(pieces: Iterable[bytes], path: FilePath, skip: int) -> Iterator[list[memoryview]]:
    """What follows `skip` bytes, in parts to be joined. A last line without an ending is alone."""
    parts: list[memoryview] = []
    for piece in pieces:
        piece, skip = piece[skip:], max(skip - len(piece), 0)
        if cut := piece.rfind(b"\n") + 1:
            yield [*parts, memoryview(piece)[:cut]]
            parts = []
        parts.append(memoryview(piece)[cut:])
        if sum(map(len, parts)) >= MAX_LINE:
            raise InputError(f"a line is over the limit of {MAX_LINE:,} characters", path)
    if any(map(len, parts)):
        yield parts


def _parse(
    parts: list[memoryview], header: VcfHeader, keep_filtered: bool, request: Request
) -> _Parsed | _Fault:
    text, bounds = b"".join(parts), [0]
    while bounds[-1] < len(text):
        bounds.append(text.find(b"\n", bounds[-1]) + 1 or len(text))
    lines, starts, ends = len(bounds) - 1, np.array(bounds[:-1]), np.array(bounds[1:])
    if not request.everything:
        for line, start in enumerate(bounds[:-1]):
            name = _CHROMOSOME.match(text, start)
            if name and not request.wants(name[0].decode(errors="replace")):
                ends[line] = start
    copies = 2
    while (found := _records(text, starts, ends, copies, header, keep_filtered)) is None:
        copies *= 2
    return found if isinstance(found, _Fault) else _Parsed(found, lines, text.endswith(b"\n"))


def _records(
    text: bytes, starts: Ints, ends: Ints, copies: int, header: VcfHeader, keep_filtered: bool
) -> Records | _Fault | None:
    """None if a call has more than `copies` alleles."""
    samples = len(header.names)
    rows = min(len(ends), len(text) // samples + 1)
    calls = np.empty((rows, samples * copies), np.int16)
    unphased = np.zeros((rows, samples), np.uint8)
    # Pages that are never written to cost nothing.
    depths, sets = np.zeros((rows, samples), np.int32), np.zeros((rows, samples), np.int32)
    positions, words = np.empty(rows, np.int64), np.empty(len(text) + 1, np.uint8)
    found = np.zeros(tokens.COUNTERS, np.int64)
    filled = calls, unphased, depths, sets, positions, words, found
    codes = np.frombuffer(text, np.uint8)
    fault, at, value = tokens.parse(codes, starts, ends, keep_filtered, copies, *filled)
    if fault == tokens.MORE_COPIES and copies < MAX_PLOIDY:
        return None
    if fault:
        cells = text[starts[at] : ends[at]].rstrip().decode(errors="replace").split("\t")
        return _Fault(_explain(fault, cells, value, header), at, ":".join(cells[:2])[:60])
    n = found[tokens.KEPT]
    texts = words[: found[tokens.WORDS]].tobytes().decode(errors="replace").split("\t")[:-1]
    return Records(
        Sites.of(texts[0::3], positions[:n], texts[1::3], texts[2::3]),
        calls[:n].reshape(n, samples, copies)[..., : max(found[tokens.COPIES], 1)],
        unphased[:n].view(bool) if unphased[:n].any() else None,
        depths[:n] - 1 if found[tokens.WITH_DEPTHS] else None,
        sets[:n] if found[tokens.WITH_SETS] else None,
        Losses(failed=int(found[tokens.FAILED]), uncalled=int(found[tokens.UNCALLED])),
    )


def _explain(fault: int, cells: list[str], sample: int, header: VcfHeader) -> str:
    if len(cells) != (needed := len(header.names) + 9):
        return f"{len(cells)} columns, where the header has {needed}: cut off or damaged"
    if fault == tokens.BAD_POSITION:
        return f"the position {cells[1][:30]!r} is not a whole number"
    call = f"the call of {header.names[sample]}, {cells[9 + sample][:30]!r},"
    if fault == tokens.MORE_COPIES:
        return f"{call} is past the limit of {MAX_PLOIDY} alleles"
    if fault == tokens.UNLISTED_ALLELE:
        return f"{call} has an allele that ALT ({cells[4][:30]}) does not list"
    return f"{call} is cut off or damaged"

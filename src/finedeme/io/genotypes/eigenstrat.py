"""EIGENSTRAT's .geno, as text or packed, with the .snp and .ind beside it."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from finedeme.data.arrays import Bools, Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Block, Source, block_length, from_counts
from finedeme.io.genotypes.plink import columns_of, companion, require_unzipped, sites_of
from finedeme.io.genotypes.request import Request
from finedeme.io.head import Head
from finedeme.io.text.table import read_lines
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

SHORTEST_RECORD = 48
_PACKED = re.compile(rb"(T?)GENO +(\d+) +(\d+)")
_FOUR_COUNTS = (np.arange(256)[:, None] >> [6, 4, 2, 0] & 3).astype(np.int8)


def is_eigenstrat(head: Head) -> bool:
    digits = re.fullmatch(rb"[0129\s]+", head.start.removeprefix(b"\xef\xbb\xbf"))
    return bool(_PACKED.match(head.start) or (head.suffix.endswith("geno") and digits))


def open_eigenstrat(head: Head, options: Reading) -> Source:
    path = head.path
    names = tuple(cells[0] for _, cells in columns_of(companion(path, ".ind"), 1))
    if not names:
        raise InputError("the file is empty", companion(path, ".ind"))

    def fetch(request: Request) -> Iterator[Block]:
        snp = companion(path, ".snp")
        rows = [(n, c[1], c[3], c[0], ",".join(c[4:6])) for n, c in columns_of(snp, 4)]
        sites, read = sites_of(rows, snp), _packed if _PACKED.match(head.start) else _text
        for at, counts in request.ahead(read(head, len(names), request.wanted(sites))):
            # The file counts the first allele, and calls count the second.
            yield Block(sites[at : at + len(counts)], from_counts(2 - counts))

    return Source.fetching(path, names, fetch, phased=False)


def _text(head: Head, samples: int, wanted: Bools) -> Iterator[tuple[int, Ints]]:
    """Runs of sites that hold all those wanted, each with the number of its first."""
    done, lines = (
        0,
        ((number, text.strip()) for number, text in read_lines(head.path) if text.strip()),
    )
    while batch := list(islice(lines, block_length(samples))):
        for number, text in batch:
            if len(text) != samples or text.encode().translate(None, b"0129"):
                cause = f"expected 0, 1, 2 or 9 for each of the {samples:,} samples of the .ind"
                raise InputError(cause, head.path, number)
        digits = np.frombuffer("".join(text for _, text in batch).encode(), np.int8)
        if done + len(batch) <= len(wanted):
            yield done, digits.reshape(len(batch), samples) - np.int8(ord("0"))
        done += len(batch)
    if done != len(wanted):
        raise _mismatch(f"{done:,} rows, where the .snp has {len(wanted):,}", head.path)


def _packed(head: Head, samples: int, wanted: Bools) -> Iterator[tuple[int, Ints]]:
    """Four calls a byte, in a record for each site or, under `TGENO`, for each sample."""
    require_unzipped(head)
    found, sites = _PACKED.match(head.start), len(wanted)
    assert found
    if (int(found[2]), int(found[3])) != (samples, sites):
        cause = f"{int(found[2]):,} samples at {int(found[3]):,} sites"
        raise _mismatch(
            f"{cause}, where the .ind and .snp have {samples:,} at {sites:,}", head.path
        )
    records, calls = (samples, sites) if found[1] else (sites, samples)
    length = max(SHORTEST_RECORD, -(-calls // 4))
    start = SHORTEST_RECORD if found[1] else length
    if (size := Path(head.path).stat().st_size) != start + records * length:
        raise _mismatch(f"{size:,} bytes, where {start + records * length:,} are needed", head.path)
    data = np.memmap(head.path, np.uint8, "r", start, (records, length))
    step = 4 * max(block_length(4 * samples), 64)
    for at in range(0, sites, step):
        if not wanted[at : at + step].any():
            continue
        if found[1]:
            counts = _FOUR_COUNTS[data[:, at // 4 : (at + step) // 4]].reshape(samples, -1)
            yield at, np.ascontiguousarray(counts[:, : sites - at].T)
        else:
            some = data[at : at + step]
            yield at, _FOUR_COUNTS[some].reshape(len(some), -1)[:, :samples]


def _mismatch(cause: str, path: FilePath) -> InputError:
    return InputError(f"{cause}: a file is cut off, or they do not belong together", path)

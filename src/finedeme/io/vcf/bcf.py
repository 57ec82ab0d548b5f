"""The records of a BCF file, through htslib."""

import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Losses, block_length, split_copies
from finedeme.io.genotypes.request import Request
from finedeme.io.sites import Sites
from finedeme.io.vcf.header import VcfHeader, open_bcf
from finedeme.io.vcf.index import read_index
from finedeme.io.vcf.records import NO_SET, Records
from finedeme.limits import MAX_PLOIDY

MOST_THREADS = 4
"""On which htslib unzips. More would wait for the one that takes its records, under the GIL."""


class _Record(NamedTuple):
    site: tuple[str, int, str, str]
    codes: Ints
    """Samples x copies, as BCF stores them: 2 x (allele + 1) + phased."""
    depths: Ints | None
    sets: Ints | None


def read_bcf(header: VcfHeader, keep_filtered: bool, request: Request) -> Iterator[Records]:
    records = _records(header, keep_filtered, request)
    while batch := list(islice(records, block_length(2 * len(header.names)))):
        yield _join(batch, header)


def _records(
    header: VcfHeader, keep_filtered: bool, request: Request
) -> Iterator[_Record | Losses]:
    path, number = header.path, 0
    with closing(open_bcf(path, min(request.threads, MOST_THREADS))) as reader:
        indexed = not request.everything and str(path).endswith(".bcf")  # as cyvcf2 needs
        spans = read_index(path, reader.seqnames) if indexed else None
        if spans is not None and all(span.records for span in spans):
            for _, _, name, expected in (s for s in spans if request.wants(s.chromosome)):
                number = 0
                with suppress(Exception):  # cyvcf2 raises the bare class, or else just stops
                    for variant in reader(name):
                        yield _parse(variant, len(header.names), keep_filtered)
                        number += 1
                if number != expected:
                    cause = f"{number:,} records can be read on {name}, and its index lists"
                    raise InputError(f"{cause} {expected:,}: one of the two is damaged", path)
            return
        try:
            for variant in reader:
                if request.wants(variant.CHROM):
                    yield _parse(variant, len(header.names), keep_filtered)
                number += 1
        except Exception:
            raise InputError(f"record {number + 1:,} is cut off or damaged", path) from None


def _parse(variant: Any, samples: int, keep_filtered: bool) -> _Record | Losses:
    if variant.FILTER and not keep_filtered:
        return Losses(failed=1)
    if "GT" not in (fields := variant.FORMAT):
        return Losses(uncalled=1)
    depths = sets = None
    depth = "DP" if "DP" in fields else "AD"
    if depth in fields and (values := variant.format(depth)).dtype.kind in "if":
        known = values >= 0
        depths = np.where(known.any(axis=1), np.where(known, values, 0).sum(axis=1), -1)
    if (name := "PS" if "PS" in fields else "PSL") in fields:
        values = variant.format(name).reshape(samples, -1)[:, 0]
        if values.dtype.kind != "i":
            values = np.array([zlib.crc32(str(value).encode()) for value in values])
        sets = np.where(values < 0, NO_SET, values.astype(np.int64) + NO_SET + 1)
    site = variant.CHROM, variant.POS, variant.ID or "", ",".join([variant.REF, *variant.ALT])
    return _Record(site, variant.format("GT", int).reshape(samples, -1), depths, sets)


def _join(batch: list[_Record | Losses], header: VcfHeader) -> Records:
    losses = sum((item for item in batch if isinstance(item, Losses)), Losses())
    if not (records := [item for item in batch if isinstance(item, _Record)]):
        nothing = np.zeros((0, len(header.names), 1), np.int8)
        return Records(Sites.unplaced(0), nothing, None, None, None, losses)
    places, rows, depths, sets = zip(*records, strict=True)
    sites = Sites.of(*zip(*places, strict=True))
    copies = max(row.shape[1] for row in rows)
    if copies > MAX_PLOIDY:
        cause = f"a call near {sites.label(0)} is past the limit of {MAX_PLOIDY} alleles"
        raise InputError(cause, header.path)
    # Every kind of padding becomes ABSENT, and phased.
    codes = np.full((len(rows), len(header.names), copies), -1, np.int32)
    for slot, row in zip(codes, rows, strict=True):
        np.maximum(row, slot[:, : row.shape[1]], out=slot[:, : row.shape[1]])
    highest, listed = codes.max(axis=(1, 2)) // 2 - 1, np.strings.count(sites.alleles, ",")
    for row in np.flatnonzero(highest > listed)[:1]:
        cause = f"a call of allele {highest[row]}, but ALT lists {listed[row]}"
        raise InputError(f"{sites.label(row)} has {cause}", header.path)
    codes = codes.astype(np.min_scalar_type(-1 - max(codes.max(), 0)))
    phased = reduce(np.bitwise_and, split_copies(codes)[1:], np.ones(codes.shape[:2], np.int8))

    def stacked(rows: tuple[Ints | None, ...], blank: int) -> Ints | None:
        if all(row is None for row in rows):
            return None
        return np.array([np.full(codes.shape[1], blank) if r is None else r for r in rows], int)

    calls = (codes >> 1) - 1
    unphased = None if phased.all() else phased == 0
    return Records(sites, calls, unphased, stacked(depths, -1), stacked(sets, 0), losses)

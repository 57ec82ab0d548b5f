"""The records of a BCF file, through htslib."""

import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Losses, block_length
from finedeme.io.sites import Sites
from finedeme.io.vcf.header import VcfHeader, open_bcf
from finedeme.io.vcf.records import NO_SET, Records
from finedeme.limits import MAX_PLOIDY


class _Record(NamedTuple):
    site: tuple[str, int, str, str]
    codes: Ints
    """Samples x copies, as BCF stores them: 2 x (allele + 1) + phased."""
    depths: Ints | None
    sets: Ints | None


def read_bcf(header: VcfHeader, keep_filtered: bool) -> Iterator[Records]:
    records = _records(header, keep_filtered)
    while batch := list(islice(records, block_length(2 * len(header.names)))):
        losses = sum((item for item in batch if isinstance(item, Losses)), Losses())
        if kept := [item for item in batch if isinstance(item, _Record)]:
            yield _join(kept, losses, header)
        else:
            nothing = np.zeros((0, len(header.names), 1), np.int8)
            yield Records(Sites.unplaced(0), nothing, None, None, None, losses)


def _records(header: VcfHeader, keep_filtered: bool) -> Iterator[_Record | Losses]:
    with closing(open_bcf(header.path)) as reader:
        for number in count(1):
            try:
                record = _parse(next(reader), len(header.names), keep_filtered)
            except StopIteration:
                return
            except Exception:  # cyvcf2 raises the bare class
                raise InputError(f"record {number:,} is cut off or damaged", header.path) from None
            yield record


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


def _join(records: list[_Record], losses: Losses, header: VcfHeader) -> Records:
    places, rows, depths, sets = zip(*records, strict=True)
    sites = Sites.of(*zip(*places, strict=True))
    copies = max(row.shape[1] for row in rows)
    if copies > MAX_PLOIDY:
        cause = f"a call near {sites.label(0)} is past the limit of {MAX_PLOIDY} alleles"
        raise InputError(cause, header.path)
    codes = np.full((len(rows), len(header.names), copies), -1, np.int32)
    for slot, row in zip(codes, rows, strict=True):
        slot[:, : row.shape[1]] = row
    np.maximum(codes, -1, out=codes)  # every kind of padding becomes ABSENT, and phased
    highest, listed = codes.max(axis=(1, 2)) // 2 - 1, np.strings.count(sites.alleles, ",")
    for row in np.flatnonzero(highest > listed)[:1]:
        cause = f"a call of allele {highest[row]}, but ALT lists {listed[row]}"
        raise InputError(f"{sites.label(row)} has {cause}", header.path)
    phased = np.ones(codes.shape[:2], np.int8)
    for copy in range(1, copies):
        phased &= codes[..., copy].astype(np.int8)

    def stacked(rows: tuple[Ints | None, ...], blank: int) -> Ints | None:
        if all(row is None for row in rows):
            return None
        return np.array([np.full(codes.shape[1], blank) if r is None else r for r in rows], int)

    calls = ((codes >> 1) - 1).astype(np.int16)
    unphased = None if phased.all() else phased == 0
    return Records(sites, calls, unphased, stacked(depths, -1), stacked(sets, 0), losses)

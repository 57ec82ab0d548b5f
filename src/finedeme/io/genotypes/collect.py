"""Reading the sites of any mix of files, once, into a spool."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import (
    MISSING,
    Block,
    Losses,
    Source,
    heterozygous,
    split_copies,
)
from finedeme.io.genotypes.packed import Shelf, ShelvedCalls, Spool, Ticket
from finedeme.io.genotypes.request import Request
from finedeme.io.loci import Loci, indices
from finedeme.io.sites import Sites
from finedeme.limits import MAX_ALLELES


class Heterozygotes(NamedTuple):
    """Counts for each sample."""

    rising: Ints
    """Those that are written with a lower allele before a higher one, as `0|1` is."""
    falling: Ints
    unphased: Ints
    total: Ints


@dataclass(frozen=True, eq=False)
class Collected:
    """Every site of every source, in the order that they were read."""

    names: tuple[str, ...]
    sources: Sequence[Source]
    starts: Ints
    """The row at which each source starts."""
    sites: Sites
    shelf: Shelf
    shares: Floats
    """At each site, the share of known alleles that differ from the highest one there."""
    checksums: Ints
    heterozygotes: Heterozygotes
    losses: Losses

    def source_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.starts, rows, "right") - 1

    def loci(self, rows: Ints, sites: Sites | None) -> Loci:
        return Loci.of_snps(self.names, [ShelvedCalls(self.shelf, rows)], sites)


class _Stored(NamedTuple):
    sites: Sites
    ticket: Ticket
    unphased: Ticket | None
    shares: Floats
    checksums: Ints


def collect(
    sources: Sequence[Source],
    names: Sequence[str],
    spool: Spool,
    ploidy: int | None = None,
    request: Request | None = None,
    advance: Callable[[int], object] = lambda sites: None,
) -> Collected:
    """The samples `names` of every source. Those that hold nothing requested are left out."""
    asked = request or Request()
    # glibc keeps freed memory up to twice the largest array yet freed, if that is under 32 MiB.
    # Without this one, each block's arrays go back to the system, and reading takes twice as long.
    np.empty(30 << 20, np.uint8)

    def read(source: Source) -> tuple[list[_Stored], Ints, Losses]:
        columns = indices(source.names, names)
        picked = None if source.names == tuple(names) else columns

        def keep(block: Block) -> tuple[_Stored | None, Ints, Losses]:
            kept, counts = None, np.zeros((4, len(names)), np.int32)
            if (wanted := asked.wanted(block.sites)).any():
                some = _adjust(block, wanted, picked, ploidy, source)
                kept = _store(some, spool, counts if source.phased else None)
            return kept, counts, block.losses or Losses()

        stored, counts, losses = [], np.zeros((4, len(names)), np.int64), Losses()
        blocks = source.fetch(asked) if request and source.fetch else asked.ahead(source.blocks())
        for kept, more, lost in map(keep, blocks) if source.holds_gil else asked.map(keep, blocks):
            if asked.abandoned:
                break
            counts += more
            losses += lost
            if kept:
                stored.append(kept)
                advance(len(kept.sites))
        return stored, counts, losses.select(columns)

    each, counts, losses = zip(*asked.each_file(read, sources), strict=True)
    for source, stored, lost in zip(sources, each, losses, strict=True):
        if not stored and (not asked.unread or lost.failed or lost.uncalled):
            raise InputError(lost.why_empty(), source.origin)
    if not any(each):
        held = ", ".join(asked.unread[:30]) or "no names for them"
        raise InputError(
            f"none of the chromosomes that were asked for is there; the input has {held}"
        )
    sites, tickets, unphased, shares, checksums = zip(*(b for s in each for b in s), strict=True)
    lengths = [sum(len(block.sites) for block in stored) for stored in each if stored]
    return Collected(
        names=tuple(names),
        sources=list(compress(sources, each)),
        starts=np.cumsum([0, *lengths])[:-1],
        sites=Sites.join(sites),
        shelf=Shelf(spool, tickets, unphased),
        shares=np.concatenate(shares),
        checksums=np.concatenate(checksums),
        heterozygotes=Heterozygotes(*np.sum(counts, axis=0)),
        losses=sum(losses, Losses()),
    )


def _adjust(
    block: Block, rows: Bools, columns: Ints | None, ploidy: int | None, source: Source
) -> Block:
    """Pick the sites and samples, and read haploids that were called as diploids."""
    calls, unphased = block.calls, block.unphased
    if not rows.all():
        block, calls = block._replace(sites=block.sites[rows]), calls[rows]
        unphased = None if unphased is None else unphased[rows]
    if calls.max() >= MAX_ALLELES:
        site = block.sites.label(int(calls.max(axis=(1, 2)).argmax()))
        cause = f"the site {site} is past the limit of {MAX_ALLELES} alleles"
        raise InputError(cause, source.origin)
    calls = np.ascontiguousarray(calls, np.int8)
    if columns is not None:
        calls = calls.take(columns, axis=1)
        unphased = None if unphased is None else unphased.take(columns, axis=1)
    if ploidy == 1 and calls.shape[2] > 1:
        known = reduce(np.maximum, split_copies(calls))
        calls, unphased = np.where(heterozygous(calls), np.int8(MISSING), known)[..., None], None
    return block._replace(calls=calls, unphased=unphased)


def _store(block: Block, spool: Spool, counts: Ints | None) -> _Stored:
    """`counts` are the rows of `Heterozygotes`, and are added to."""
    calls, mask = block.calls, None
    ticket = spool.put(calls)
    flat = calls.reshape(len(calls), -1)
    highest = np.packbits(flat == flat.max(axis=1, keepdims=True), axis=1)
    known = flat.shape[1] if ticket.emptied.lowest >= 0 else _ones(np.packbits(flat >= 0, axis=1))
    shares = np.maximum(known - _ones(highest), 0) / np.maximum(known, 1)
    if counts is not None and calls.shape[2] > 1:
        pairs = list(pairwise(split_copies(calls)))
        rising = reduce(np.logical_or, [(a < b) & (a >= 0) for a, b in pairs])
        falling = reduce(np.logical_or, [(a > b) & (b >= 0) for a, b in pairs])
        hets = rising | falling if len(pairs) == 1 else heterozygous(calls)
        counts[[0, 1, 3]] += [_by_sample(flags) for flags in (rising, falling, hets)]
        if block.unphased is not None and (unphased := block.unphased & hets).any():
            mask = spool.put(unphased.view(np.int8)[..., None])
            counts[2] += _by_sample(unphased)
    checksums = np.fromiter(map(zlib.crc32, highest), np.uint32, len(highest))
    return _Stored(block.sites, ticket, mask, shares.astype(np.float32), checksums)


def _ones(bits: Ints) -> Ints:
    return np.bitwise_count(bits).sum(axis=1, dtype=np.int64)


def _by_sample(flags: Bools) -> Ints:
    return flags.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(flags)))

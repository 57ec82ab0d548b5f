"""Genotypes from any mix of files: read once, checked, and kept on disk by chromosome."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import pairwise
from threading import Event

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import ABSENT, MISSING, Block, Source, chromosome_key
from finedeme.io.genotypes.packed import Packed, Spool, Ticket
from finedeme.io.genotypes.vcf_blocks import heterozygous
from finedeme.io.loci import Loci
from finedeme.limits import MAX_SITES
from finedeme.storage.files import FilePath

COMMON = 0.05


@dataclass(eq=False)
class _Part:
    """What one source holds of one chromosome."""

    name: str
    source: Source
    tally: Ints
    """For each number of copies in a call, each sample's calls; under 0, those wholly missing."""
    unphased: Ints
    tickets: list[Ticket] = field(default_factory=list)
    masks: list[Ticket | None] = field(default_factory=list)
    positions: list[Ints] = field(default_factory=list)
    shares: list[Floats] = field(default_factory=list)
    checksums: list[Ints] = field(default_factory=list)
    markers: dict[str, int] = field(default_factory=dict)
    sites: int = 0


@dataclass(frozen=True, eq=False)
class Chromosome:
    name: str
    source: Source
    positions: Ints
    rows: Ints
    """Where each site lies among the stored ones, which may be unsorted or repeated."""
    shares: Floats
    """At each site, the share of known alleles that differ from the highest one there."""
    ploidy: Ints
    """Each sample's usual number of copies here; 0 if it has no call at all."""
    missing: Ints
    unphased: Ints
    """Each sample's heterozygotes of unknown phase."""
    markers: dict[str, int]
    """The positions of a few sites that have dbSNP ids."""
    checksum: int
    tickets: list[Ticket]
    masks: list[Ticket | None]


@dataclass(frozen=True, eq=False)
class Genotypes:
    names: tuple[str, ...]
    chromosomes: tuple[Chromosome, ...]
    spool: Spool
    stored: tuple[str, ...]
    """The samples in the spool, which `names` may leave some of out."""

    def __len__(self) -> int:
        return sum(len(chromosome.positions) for chromosome in self.chromosomes)

    def select(self, names: Sequence[str]) -> "Genotypes":
        kept = _indices(self.names, names)
        chromosomes = tuple(
            replace(c, ploidy=c.ploidy[kept], missing=c.missing[kept], unphased=c.unphased[kept])
            for c in self.chromosomes
        )
        return replace(self, names=tuple(names), chromosomes=chromosomes)

    def missingness(self) -> Floats:
        return np.sum([chromosome.missing for chromosome in self.chromosomes], axis=0) / len(self)

    def packed(self, chromosome: Chromosome, sites: Ints | None = None) -> Iterator[Packed]:
        """The calls of the `stored` samples, as read, in order."""
        for block, rows in _runs(chromosome, sites):
            yield self.spool.get(chromosome.tickets[block])[rows]

    def as_loci(self, sites: int | None = None) -> Loci:
        """The genotypes without their phase: all, or about this many of the commonest variants."""
        chosen: list[Ints | None] = [None] * len(self.chromosomes)
        if sites is not None and len(self) > sites:
            rarity = [np.abs(chromosome.shares - 0.5) for chromosome in self.chromosomes]
            bound = max(np.partition(np.concatenate(rarity), sites)[sites], 0.5 - COMMON)
            common = [np.flatnonzero(values <= bound) for values in rarity]
            step = sum(map(len, common)) // sites
            chosen = [indices[::step] for indices in common]
        pairs = zip(self.chromosomes, chosen, strict=True)
        blocks = [block for pair in pairs for block in self.packed(*pair)]
        return Loci.of_snps(self.stored, blocks).select(self.names)

    def unphased_shares(self) -> Floats:
        """The share of each sample's heterozygotes whose phase is unknown."""
        unphased = np.sum([chromosome.unphased for chromosome in self.chromosomes], axis=0)
        if not unphased.any():
            return np.zeros(len(self.names))
        blocks = (block for c in self.chromosomes for block in self.packed(c))
        hets = np.zeros(len(self.stored))
        for block in blocks:
            hets += heterozygous(np.asarray(block)).sum(axis=0)
        return np.minimum(unphased / np.maximum(hets[_indices(self.stored, self.names)], 1), 1)

    def haplotypes(self, chromosome: Chromosome, sites: Ints | None = None) -> Ints:
        """Sites x haplotypes, `ploidy` for each sample. Unphased heterozygotes are missing."""
        ploidy = chromosome.ploidy
        samples = np.repeat(_indices(self.stored, self.names), ploidy)
        copy = np.arange(len(samples)) - np.repeat(np.cumsum(ploidy) - ploidy, ploidy)
        length = len(chromosome.rows if sites is None else sites)
        alleles, done = np.empty((length, len(samples)), np.int8), 0
        for block, rows in _runs(chromosome, sites):
            packed = self.spool.get(chromosome.tickets[block])[rows]
            calls = np.asarray(packed)
            if mask := chromosome.masks[block]:
                calls[np.asarray(self.spool.get(mask)[rows])[..., 0] != 0] = MISSING
            if (short := ploidy.max() - packed.copies) > 0:
                calls = np.pad(calls, [(0, 0), (0, 0), (0, short)], constant_values=MISSING)
            flat = calls.reshape(len(calls), -1)
            if flat.shape[1] > len(samples):
                flat = flat.take(samples * calls.shape[2] + copy, axis=1)
            if packed.lowest == ABSENT:
                flat = np.maximum(flat, MISSING)
            alleles[done : done + len(flat)] = flat
            done += len(flat)
        return alleles


def _indices(among: Sequence[str], names: Sequence[str]) -> Ints:
    position = {name: index for index, name in enumerate(among)}
    return np.array([position[name] for name in names], np.int64)


def _runs(chromosome: Chromosome, sites: Ints | None) -> Iterator[tuple[int, Ints]]:
    """Each run of sites that lie in one stored block, as the block and their rows in it."""
    rows = chromosome.rows if sites is None else chromosome.rows[sites]
    starts = np.cumsum([0, *(ticket.sites for ticket in chromosome.tickets)])
    blocks = np.searchsorted(starts, rows, "right") - 1
    for start, stop in pairwise([*np.flatnonzero(np.diff(blocks, prepend=-1)), len(rows)]):
        yield int(blocks[start]), rows[start:stop] - starts[blocks[start]]


def read_genotypes(
    sources: Sequence[Source],
    names: Sequence[str],
    spool: Spool,
    ploidy: int | None = None,
    threads: int = 1,
    advance: Callable[[int], object] = lambda sites: None,
) -> Genotypes:
    """The samples `names` of every source. Chromosomes come in the natural order of their names."""
    stop = Event()

    def read(source: Source) -> list[_Part]:
        columns = None if source.names == tuple(names) else _indices(source.names, names)
        parts: dict[str, _Part] = {}
        for block in source.blocks():
            if stop.is_set():
                break
            if (key := chromosome_key(block.chromosome)) not in parts:
                zeros = np.zeros(len(names), np.int32)
                parts[key] = _Part(block.chromosome, source, zeros[None].copy(), zeros)
            _store(parts[key], _adjust(block, columns, ploidy), spool)
            advance(len(block.positions))
        if not parts:
            raise InputError("it holds no sites", source.origin)
        return list(parts.values())

    groups: dict[tuple[str, int], list[_Part]] = defaultdict(list)
    with ThreadPoolExecutor(threads) as pool:
        try:
            for number, parts in enumerate(pool.map(read, sources), 1):
                for part in parts:
                    groups[chromosome_key(part.name), number * part.source.whole].append(part)
        finally:
            stop.set()
    chromosomes = [_join(groups[key]) for key in sorted(groups, key=_natural)]
    seen: dict[int, Chromosome] = {}
    for chromosome in chromosomes:
        first = seen.setdefault(chromosome.checksum, chromosome)
        if first.source is not chromosome.source and not _named_apart(first, chromosome):
            raise _given_twice(chromosome.name, chromosome.source.origin, first.source.origin)
    return Genotypes(tuple(names), tuple(chromosomes), spool, tuple(names))


def _named_apart(first: Chromosome, second: Chromosome) -> bool:
    """Whether the files say that these are two chromosomes."""
    nameless = first.source.nameless or second.source.nameless
    return not nameless and chromosome_key(first.name) != chromosome_key(second.name)


def _natural(key: tuple[str, int]) -> tuple[list[str], int]:
    return [
        piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", key[0])
    ], key[1]


def _adjust(block: Block, columns: Ints | None, ploidy: int | None) -> Block:
    """Pick the samples, and read haploids that were called as diploids."""
    calls, unphased = block.calls, block.unphased
    if columns is not None:
        calls = calls.take(columns, axis=1)
        unphased = None if unphased is None else unphased.take(columns, axis=1)
    if ploidy == 1 and calls.shape[2] > 1:
        known = np.maximum.reduce(list(np.moveaxis(calls, 2, 0)))
        calls, unphased = np.where(heterozygous(calls), np.int8(MISSING), known)[..., None], None
    return block._replace(calls=calls, unphased=unphased)


def _store(part: _Part, block: Block, spool: Spool) -> None:
    calls = block.calls
    sites, _, copies = calls.shape
    part.sites += sites
    if part.sites > MAX_SITES:
        cause = f"chromosome {part.name} has more than the limit of {MAX_SITES:,} sites"
        raise InputError(cause, part.source.origin)
    if len(part.tally) <= copies:
        part.tally = np.pad(part.tally, [(0, copies + 1 - len(part.tally)), (0, 0)])
    ticket = spool.put(calls)
    flat = calls.reshape(sites, -1)
    highest = np.packbits(flat == flat.max(axis=1, keepdims=True), axis=1)
    known: int | Ints = flat.shape[1]
    if ticket.emptied.lowest >= 0:
        part.tally[copies] += sites
    else:
        known = np.count_nonzero(flat >= 0, axis=1)
        each = list(np.moveaxis(calls, 2, 0))
        counted = sum((copy != ABSENT).view(np.int8) for copy in each)
        counted = counted * (np.maximum.reduce(each) >= 0)
        for number in range(copies + 1):
            part.tally[number] += np.count_nonzero(counted == number, axis=0)
    others = np.maximum(known - np.bitwise_count(highest).sum(axis=1, dtype=np.int64), 0)
    part.shares.append((others / np.maximum(known, 1)).astype(np.float32))
    part.checksums.append(np.array([zlib.crc32(row) for row in highest], np.uint32))
    part.tickets.append(ticket)
    part.positions.append(block.positions)
    if block.marker.startswith("rs"):
        part.markers[block.marker] = int(block.positions[0])
    part.masks.append(None)
    if block.unphased is not None and block.unphased.any():
        part.masks[-1] = spool.put(block.unphased.view(np.int8)[..., None])
        part.unphased += np.count_nonzero(block.unphased, axis=0)


def _join(parts: list[_Part]) -> Chromosome:
    """One chromosome from its parts: sorted, and without records that repeat another."""
    spans = {part: np.concatenate(part.positions) for part in parts}
    parts.sort(key=lambda part: spans[part].min())
    for first, second in pairwise(parts):
        if spans[second].min() < spans[first].max() or spans[second].max() <= spans[first].max():
            raise _given_twice(second.name, second.source.origin, first.source.origin)
    positions = np.concatenate([spans[part] for part in parts])
    checksums = np.concatenate([block for part in parts for block in part.checksums])
    shares = np.concatenate([block for part in parts for block in part.shares])
    order = np.lexsort([checksums, positions])
    repeats = (np.diff(positions[order]) == 0) & (np.diff(checksums[order]) == 0)
    rows = np.delete(np.arange(len(positions)), order[1:][repeats])
    if not parts[0].source.whole:
        rows = rows[np.argsort(positions[rows], kind="stable")]

    tally = np.zeros((max(len(part.tally) for part in parts), len(parts[0].unphased)), np.int64)
    for part in parts:
        tally[: len(part.tally)] += part.tally
    return Chromosome(
        name=parts[0].name,
        source=parts[0].source,
        positions=positions[rows],
        rows=rows,
        shares=shares[rows],
        ploidy=np.where(tally[1:].any(axis=0), len(tally) - 1 - tally[:0:-1].argmax(axis=0), 0),
        missing=tally[0] * len(rows) // len(positions),
        unphased=np.sum([part.unphased for part in parts], axis=0),
        markers={name: place for part in parts for name, place in part.markers.items()},
        checksum=zlib.crc32(positions[rows].tobytes()) << 31
        ^ zlib.crc32(checksums[rows].tobytes()),
        tickets=[ticket for part in parts for ticket in part.tickets],
        masks=[mask for part in parts for mask in part.masks],
    )


def _given_twice(name: str, path: FilePath, other: FilePath) -> InputError:
    return InputError(f"a stretch of chromosome {name} is given twice, here and in {other}", path)

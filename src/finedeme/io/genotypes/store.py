"""Phased genotypes, kept on disk and taken by chromosome."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.collect import Collected
from finedeme.io.genotypes.haplotypes import MISSING, Source, block_length, heterozygous
from finedeme.io.genotypes.order import Order
from finedeme.io.loci import Loci, indices
from finedeme.io.sites import Sites
from finedeme.limits import MAX_SITES

COMMON = 0.05
MARKERS = 100
"""Sites of a chromosome whose ids are looked for in a map."""


@dataclass(frozen=True, eq=False)
class Chromosome:
    name: str
    source: Source
    positions: Ints
    rows: Ints
    """Where each site lies among those that were read, which may be unsorted or repeated."""
    first: int
    """The row at which `source` starts."""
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


@dataclass(frozen=True, eq=False)
class Genotypes:
    names: tuple[str, ...]
    chromosomes: tuple[Chromosome, ...]
    collected: Collected
    """All that was read, which `names` and `chromosomes` may leave some of out."""
    sorted_only: Ints
    """The columns of `collected` whose heterozygotes only seem to be phased."""

    @classmethod
    def of(cls, collected: Collected, order: Order, sorted_only: Sequence[str] = ()) -> "Genotypes":
        genotypes = cls(collected.names, (), collected, indices(collected.names, sorted_only))
        runs = np.split(order.rows, np.flatnonzero(np.diff(order.chromosomes)) + 1)
        return replace(genotypes, chromosomes=tuple(map(genotypes._chromosome, runs)))

    def __len__(self) -> int:
        return sum(len(chromosome.positions) for chromosome in self.chromosomes)

    @cached_property
    def sites(self) -> Sites:
        return self.collected.sites[self._rows]

    @property
    def _rows(self) -> Ints:
        return np.concatenate([np.zeros(0, np.int64), *(c.rows for c in self.chromosomes)])

    @cached_property
    def _columns(self) -> Ints:
        return indices(self.collected.names, self.names)

    def select(self, names: Sequence[str]) -> "Genotypes":
        kept = indices(self.names, names)
        chromosomes = tuple(
            replace(c, ploidy=c.ploidy[kept], missing=c.missing[kept], unphased=c.unphased[kept])
            for c in self.chromosomes
        )
        return replace(self, names=tuple(names), chromosomes=chromosomes)

    def with_sites(self, kept: Bools) -> "Genotypes":
        marks = np.split(kept, np.cumsum([len(c.rows) for c in self.chromosomes])[:-1])
        chromosomes = tuple(
            chromosome if mark.all() else self._chromosome(chromosome.rows[mark])
            for chromosome, mark in zip(self.chromosomes, marks, strict=True)
            if mark.any()
        )
        return replace(self, chromosomes=chromosomes)

    def missingness(self) -> Floats:
        return np.sum([chromosome.missing for chromosome in self.chromosomes], axis=0) / len(self)

    def as_loci(self, sites: int | None = None) -> Loci:
        """The genotypes without their phase: all, or about this many of the commonest variants."""
        rows = self._rows
        if sites is not None and len(rows) > sites:
            rarity = np.abs(self.collected.shares[rows] - 0.5)
            common = rows[rarity <= max(np.partition(rarity, sites)[sites], 0.5 - COMMON)]
            rows = common[:: len(common) // sites]
        known = self.sites if len(rows) == len(self) else None
        return self.collected.loci(rows, known).select(self.names)

    def haplotypes(self, chromosome: Chromosome, sites: Ints | None = None) -> Ints:
        """Sites x haplotypes, `ploidy` for each sample. Unphased heterozygotes are missing."""
        ploidy = chromosome.ploidy
        samples = np.repeat(self._columns, ploidy)
        copy = np.arange(len(samples)) - np.repeat(np.cumsum(ploidy) - ploidy, ploidy)
        rows = chromosome.rows if sites is None else chromosome.rows[sites]
        alleles = np.empty((len(rows), len(samples)), np.int8)
        step = 4 * block_length(2 * len(self.collected.names))
        for start in range(0, len(rows), step):
            calls = self.collected.shelf.calls(rows[start : start + step], phased_only=True)
            sites_at, samples_at = np.nonzero(heterozygous(calls[:, self.sorted_only]))
            calls[sites_at, self.sorted_only[samples_at]] = MISSING
            if (short := ploidy.max() - calls.shape[2]) > 0:
                calls = np.pad(calls, [(0, 0), (0, 0), (0, short)], constant_values=MISSING)
            flat, wanted = calls.reshape(len(calls), -1), samples * calls.shape[2] + copy
            if not np.array_equal(wanted, np.arange(flat.shape[1])):
                flat = flat.take(wanted, axis=1)
            alleles[start : start + step] = (
                flat if flat.min(initial=0) >= MISSING else flat.clip(MISSING)
            )
        return alleles

    def _chromosome(self, rows: Ints) -> Chromosome:
        collected, sites = self.collected, self.collected.sites
        number = int(collected.source_of(rows[0]))
        name, source = str(sites.chromosome[rows[0]]), collected.sources[number]
        if len(rows) > MAX_SITES:
            cause = f"chromosome {name} has more than the limit of {MAX_SITES:,} sites"
            raise InputError(cause, source.origin)
        tally, unphased = (counts[..., self._columns] for counts in collected.shelf.tally(rows))
        usual = len(tally) - 1 - tally[:0:-1].argmax(axis=0)
        few = rows[:: -(-len(rows) // MARKERS)]
        markers = zip(sites.id[few].tolist(), sites.position[few].tolist(), strict=True)
        positions = sites.position[rows]
        return Chromosome(
            name=name,
            source=source,
            positions=positions,
            rows=rows,
            first=int(collected.starts[number]),
            shares=collected.shares[rows],
            ploidy=np.where(tally[1:].any(axis=0), usual, 0),
            missing=tally[0].astype(np.int64),
            unphased=unphased,
            markers={marker: place for marker, place in markers if marker.startswith("rs")},
            checksum=zlib.crc32(positions.data) << 31 ^ zlib.crc32(collected.checksums[rows].data),
        )

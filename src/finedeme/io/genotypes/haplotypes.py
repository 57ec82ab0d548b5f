"""Genotypes in memory: what users may pass in place of files, and what the readers give."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.request import Request
from finedeme.io.sites import Sites, chromosome_key
from finedeme.limits import MAX_ALLELES
from finedeme.storage.files import FilePath

MISSING = -1
ABSENT = -2
"""Pads a call that has fewer alleles than others at its site."""


@dataclass(frozen=True, eq=False)
class Haplotypes:
    """One chromosome of phased genotypes."""

    alleles: Ints
    """Haplotypes x sites, each sample's rows together. Alleles count from 0; -1 is missing."""
    positions: Ints
    """Each site's position in bases."""
    names: Sequence[str] | None = None
    """The samples. Without names they are called IND1, IND2 ... and taken to be diploid."""
    centimorgans: Floats | None = None
    """Each site's place on the genetic map."""
    chromosome: str | None = None


class Block(NamedTuple):
    """Some consecutive sites of one file."""

    sites: Sites
    calls: Ints
    """Sites x samples x copies."""
    unphased: Bools | None = None
    """Sites x samples: the calls that are written without phase, if there are any."""
    losses: "Losses | None" = None


@dataclass(frozen=True, eq=False)
class Losses:
    """What was passed over in reading some records, and the read depths that they gave."""

    failed: int = 0
    """Records that failed FILTER."""
    uncalled: int = 0
    """Records without GT."""
    shallow: Ints | int = 0
    """For each sample, calls of too few reads."""
    crowded: Ints | int = 0
    """For each sample, RAD cells of more haplotypes than the ploidy."""
    reads: Ints | int = 0
    measured: Ints | int = 0
    """For each sample, the calls whose depths add up to `reads`."""

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def select(self, samples: Ints) -> "Losses":
        return Losses(*(each[samples] if np.ndim(each) else each for each in vars(self).values()))

    def in_words(self, min_depth: int, path: FilePath) -> list[str]:
        """What was left out. If that is everything, it is an error."""
        if np.any(self.shallow) and np.array_equal(self.shallow, self.measured):
            cause = f"every call has a depth under {min_depth}. If DP is only a placeholder, give"
            raise InputError(f"{cause} --min-depth 0", path)
        reads = "no reads" if min_depth == 1 else f"fewer than {min_depth} reads"
        counts = {
            ("record", "that failed FILTER"): self.failed,
            ("record", "without GT"): self.uncalled,
            ("call", f"with {reads}"): self.shallow,
            ("call", "of more haplotypes than the ploidy (see --ploidy)"): self.crowded,
        }
        totals = ((int(np.sum(count)), *words) for words, count in counts.items())
        return [f"{n:,} {noun}{'s' * (n > 1)} {cause}" for n, noun, cause in totals if n]

    def why_empty(self) -> str:
        """For a file that gave no sites."""
        if self.failed:
            return f"all its {self.failed:,} records failed FILTER; --keep-filtered uses them"
        if self.uncalled:
            return "no record has GT. Call genotypes first, as with bcftools call"
        return "it holds no sites"

    @property
    def depths(self) -> Floats | None:
        """Each sample's mean; NaN for one that has none."""
        if not np.any(self.measured):
            return None
        return self.reads / np.where(self.measured, self.measured, np.nan)


class Source(NamedTuple):
    """One input whose samples are known, and whose sites are yet to be read."""

    origin: FilePath
    names: tuple[str, ...]
    blocks: Callable[[], Iterator[Block]]
    whole: bool = False
    """Whether this is a chromosome of its own, with its sites already in order."""
    nameless: bool = False
    """Whether nothing says which chromosome that is."""
    centimorgans: Floats | None = None
    phased: bool = True
    """False if the file holds no phase at all."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the file is read."""
    fetch: Callable[[Request], Iterator[Block]] | None = None
    """Does the work of `blocks`, if the format lets it skip chromosomes or use several threads."""
    holds_gil: bool = False
    """If so, its blocks are stored sooner by the thread that reads them than by another."""

    @classmethod
    def fetching(
        cls,
        origin: FilePath,
        names: tuple[str, ...],
        fetch: Callable[[Request], Iterator[Block]],
        **rest: Any,
    ) -> "Source":
        return cls(origin, names, lambda: fetch(Request()), fetch=fetch, **rest)


def split_copies(calls: Ints) -> list[Ints]:
    """Each copy along the last axis, in an array of its own."""
    if calls.shape[-1] == 2 and calls.itemsize == 1 and calls.flags.c_contiguous:
        pairs = calls.view("<i2")[..., 0]  # several times faster than a strided copy
        return [pairs.astype(np.int8), (pairs >> 8).astype(np.int8)]
    return [np.ascontiguousarray(copy) for copy in np.moveaxis(calls, -1, 0)]


def heterozygous(calls: Ints) -> Bools:
    """Which calls hold two known alleles that differ. The last axis is the copies."""
    copies = split_copies(calls)
    highest = reduce(np.maximum, copies)
    return reduce(np.logical_or, [(copy >= 0) & (copy != highest) for copy in copies])


def from_counts(counts: Ints) -> Ints:
    """Diploid calls from counts of allele 1, as int8. A count that is not 0, 1 or 2 is missing."""
    pairs = np.full((256, 2), MISSING, np.int8)
    pairs[:3] = (0, 0), (0, 1), (1, 1)
    return pairs.view(np.int16)[:, 0].take(counts.view(np.uint8))[..., None].view(np.int8)


def block_length(haplotypes: int) -> int:
    """Sites in a block that stays in the processor's cache."""
    return max(16, (1 << 19) // haplotypes)


def named_chromosome(path: FilePath) -> str | None:
    """The chromosome that a file's name mentions, as `pop.chr21.phase` does."""
    found = re.search(
        r"chr(?:om(?:osome)?)?[_-]?(\d+[a-z]?|[xyzw])(?![a-z])", Path(path).name.lower()
    )
    return chromosome_key(found[1]) if found else None


def beside(path: FilePath, suffix: str) -> Path | None:
    """The file, gzipped or not, that has this one's stem and another suffix."""
    other = Path(str(path).removesuffix(".gz")).with_suffix(suffix)
    return next((file for file in (other, Path(f"{other}.gz")) if file.is_file()), None)


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"IND{number}" for number in range(1, count + 1))


def blocks_of_rows(sites: Sites, rows: Ints, samples: int) -> Iterator[Block]:
    """Cut haplotypes x sites into blocks."""
    step = max(256, block_length(len(rows)))
    for start in range(0, len(sites), step):
        calls = np.ascontiguousarray(np.ascontiguousarray(rows[:, start : start + step], np.int8).T)
        yield Block(sites[start : start + step], calls.reshape(len(calls), samples, -1))


def open_haplotypes(data: Haplotypes, number: int, ploidy: int | None) -> Source:
    """Check the `number`th chromosome that was given in memory."""
    chromosome = str(data.chromosome or number)
    origin = f"chromosome {chromosome}"
    alleles, positions = np.asarray(data.alleles), np.asarray(data.positions)
    if alleles.ndim != 2 or not alleles.size or positions.shape != alleles.shape[1:]:
        cause = f"alleles of shape {alleles.shape} and positions of shape {positions.shape}"
        raise InputError(f"{cause}; haplotypes x sites and sites are needed", origin)
    if alleles.dtype.kind not in "biu" or alleles.min() < MISSING or alleles.max() >= MAX_ALLELES:
        raise InputError(f"alleles must be integers from -1 to {MAX_ALLELES - 1}", origin)
    if data.names is None:
        names = default_names(len(alleles) // (ploidy or 2))
    else:
        names = tuple(map(str, data.names))
    if not names or len(alleles) % len(names):
        raise InputError(f"{len(alleles)} haplotypes do not divide among the samples", origin)
    places = None if data.centimorgans is None else np.asarray(data.centimorgans, float)
    for what, values in (("positions", positions), ("centimorgans", places)):
        if values is not None and not (
            values.shape == positions.shape
            and np.isfinite(values).all()
            and (values[1:] >= values[:-1]).all()
        ):
            raise InputError(f"{what} must be a number for each site, never decreasing", origin)
    return Source(
        origin,
        names,
        lambda: blocks_of_rows(Sites.of(chromosome, positions), alleles, len(names)),
        whole=True,
        nameless=data.chromosome is None,
        centimorgans=places,
    )

"""From the posterior of each bin to calls and tracts, chromosome by chromosome."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from finedeme.admixture.local.likelihoods import Pairs
from finedeme.admixture.local.windows import Bins
from finedeme.data.ancestry import ChromosomeAncestry, Tracts
from finedeme.data.arrays import Array, Floats, Ints
from finedeme.painting.linked.genome import Stretch


class Calls(NamedTuple):
    """For the haplotypes of some targets on one stretch, in order."""

    sources: Array
    """Bins x haplotypes."""
    chances: Array
    """Of the source that is called."""
    percentages: Array | None

    @classmethod
    def of(cls, ancestries: Floats, pairs: Pairs, ploidy: Ints, keep_all: bool) -> "Calls":
        """From bins x 2 x sources x BATCH."""
        real = pairs.firsts[:, None] + np.arange(2) < ploidy[pairs.samples, None]
        lanes, sides = np.nonzero(real)
        each = np.ascontiguousarray(ancestries.transpose(2, 0, 1, 3))[:, :, sides, lanes]
        percentages = None
        if keep_all:
            percentages = (100 * each + 0.5).astype(np.uint8).transpose(1, 2, 0)
        return cls(
            each.argmax(axis=0).astype(np.int8), each.max(axis=0).astype(np.float16), percentages
        )


def by_chromosome(
    stretch: Stretch, bins: Bins, parts: Sequence[Calls], targets: Ints, first: int
) -> Iterator[tuple[ChromosomeAncestry, Tracts]]:
    """Join the batches' calls. `first` is the number of the stretch's first chromosome."""
    sources = np.concatenate([part.sources for part in parts], axis=1)
    chances = np.concatenate([part.chances for part in parts], axis=1)
    kept = [part.percentages for part in parts if part.percentages is not None]
    percentages = np.concatenate(kept, axis=1) if kept else None
    ploidy = stretch.ploidy[targets]
    sites = np.cumsum([0, *(len(chromosome.positions) for chromosome in stretch.chromosomes)])
    spans = pairwise(np.searchsorted(bins.starts, sites).tolist())
    sizes = bins.sites
    for number, (chromosome, span) in enumerate(
        zip(stretch.chromosomes, spans, strict=True), first
    ):
        rows = slice(*span)
        painted = ChromosomeAncestry(
            name=chromosome.name,
            positions=chromosome.positions,
            bins=np.repeat(np.arange(span[1] - span[0]), sizes[rows]),
            ploidy=ploidy,
            calls=sources[rows],
            percentages=None if percentages is None else percentages[rows],
        )
        yield painted, _tracts(painted, chances[rows], sizes[rows], number)


def _tracts(painted: ChromosomeAncestry, chances: Array, sizes: Ints, number: int) -> Tracts:
    calls, ploidy, count = painted.calls.T, painted.ploidy, len(sizes)
    starts = np.flatnonzero(np.diff(calls, axis=1, prepend=np.int8(-1)))
    haplotypes, firsts = np.divmod(starts, count)
    stops = np.append(starts[1:], calls.size) - haplotypes * count
    edges = np.append(0, np.cumsum(sizes))
    weighted = np.multiply(chances.T, sizes, dtype=np.float32, order="C").ravel()
    samples = np.repeat(np.arange(len(ploidy)), ploidy)[haplotypes]
    return Tracts(
        sample=samples,
        haplotype=haplotypes - (np.cumsum(ploidy) - ploidy)[samples],
        chromosome=np.full(len(starts), number),
        start=painted.positions[edges[firsts]],
        end=painted.positions[edges[stops] - 1],
        source=calls[haplotypes, firsts],
        probability=np.add.reduceat(weighted, starts) / (edges[stops] - edges[firsts]),
    )


def join_tracts(parts: Sequence[Tracts]) -> Tracts:
    """In order of sample, haplotype and place."""
    tracts = Tracts(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.lexsort([tracts.haplotype, tracts.sample])
    return Tracts._make(column[order] for column in tracts)

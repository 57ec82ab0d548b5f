"""One study from two that hold different samples."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from finedeme.admixture.matching import Recoding, match_sites
from finedeme.data.arrays import Bools, Ints
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.collect import collect
from finedeme.io.genotypes.haplotypes import ABSENT, Block, Source, heterozygous, split_copies
from finedeme.io.genotypes.order import put_in_order
from finedeme.io.genotypes.packed import Spool
from finedeme.io.genotypes.store import Genotypes
from finedeme.io.loci import Loci, indices, piece_length
from finedeme.io.sites import Sites
from finedeme.io.study import Study
from finedeme.storage.files import FilePath

FEWEST_SHARED = 50
"""Sites: two for each block of the genome."""
LEAST_SHARE = 0.05
"""Of the smaller file's sites. Files on different builds share a few by chance."""


class _Joined(NamedTuple):
    sites: Sites
    parts: tuple[Loci, Loci]
    rows: tuple[Ints, Ints]
    recodings: list[Recoding]
    phased: tuple[Genotypes, ...] = ()
    """The parts again, if both are phased."""

    def blocks(self, start: int, stop: int) -> Iterator[Block]:
        step = piece_length(sum(len(part.names) for part in self.parts))
        for at in range(start, stop, step):
            span = slice(at, min(at + step, stop))
            ours, theirs = (_take(p, r[span]) for p, r in zip(self.parts, self.rows, strict=True))
            for calls, recoding in zip(theirs, self.recodings[span], strict=True):
                if recoding.numbers != tuple(range(len(recoding.numbers))):
                    calls[:] = np.where(
                        calls < 0, calls, np.take(recoding.numbers, calls, mode="clip")
                    )
            copies = max(ours.shape[2], theirs.shape[2])
            calls = np.hstack([_padded(ours, copies), _padded(theirs, copies)])
            marks = [_unphased(g, r[span]) for g, r in zip(self.phased, self.rows, strict=False)]
            unphased = np.hstack(marks) if any(each.any() for each in marks) else None
            yield Block(self.sites[span], calls, unphased)


def merge(
    first: Study, second: Study, origins: tuple[FilePath, FilePath], runtime: Runtime
) -> Study:
    """At the sites that both have, spelled as in the first. A sample of both is the first's."""
    rad = first.model == "rad"
    if rad != (second.model == "rad"):
        cause = f"RAD loci and SNPs cannot be matched, and this and {origins[0]} are one of each"
        raise InputError(f"{cause}; see --format", origins[1])
    present = set(first.names)
    if not (added := [name for name in second.names if name not in present]):
        raise InputError(
            f"all its samples are in {origins[0]}, which has others too; see --ids", origins[1]
        )
    ours, theirs = first.sites, second.sites
    match = match_sites(ours, theirs, rad)
    kept = np.flatnonzero(match.rows >= 0)
    if len(kept) < max(FEWEST_SHARED, LEAST_SHARE * min(len(ours), len(theirs))):
        raise InputError(
            f"only {len(kept):,} of its {len(theirs):,} sites are among the {len(ours):,} of"
            f" {origins[0]}, which is too few. Its first is {theirs.label(0)} and that file's is"
            f" {ours.label(0)}: are they on one build, with the same names for chromosomes?",
            origins[1],
        )
    note = "; ".join([f"{origins[1]} shares {len(kept):,} sites with {origins[0]}", *match.notes])
    runtime.say(f"{note}.")

    recodings = [each for site in kept if (each := match.recodings[site])]
    alleles = [each.alleles for each in recodings]
    sites = Sites.of(ours.chromosome[kept], ours.position[kept], ours.id[kept], alleles)
    parts = first.loci(), second.loci().select(added)
    joined = _Joined(sites, parts, (kept, match.rows[kept]), recodings)
    names = (*first.names, *added)
    if rad:
        calls = (block.calls for block in joined.blocks(0, len(kept)))
        return Study("rad", first.reason, Loci.of_snps(names, calls, sites))

    unphased = next((study for study in (first, second) if study.model != "linked"), None)
    sources = [Source(origins[0], names, partial(joined.blocks, 0, len(kept)), phased=False)]
    if unphased is None:
        assert first.genotypes is not None and second.genotypes is not None
        joined = joined._replace(phased=(first.genotypes, second.genotypes.select(added)))
        sources = list(_chromosomes(first.genotypes, kept, joined, names))
    collected = collect(sources, names, Spool(runtime.work))
    if unphased is not None:
        return Study("unlinked", unphased.reason, collected.loci(np.arange(len(kept)), sites))
    genotypes = Genotypes.of(collected, put_in_order(collected))
    return Study("linked", first.reason, genotypes, first.tracks)


def _chromosomes(
    genotypes: Genotypes, kept: Ints, joined: _Joined, names: tuple[str, ...]
) -> Iterator[Source]:
    """Each with the map that its file came with."""
    offset = 0
    for chromosome in genotypes.chromosomes:
        start, stop = np.searchsorted(kept, [offset, offset + len(chromosome.rows)]).tolist()
        source, places = chromosome.source, chromosome.source.centimorgans
        if places is not None:
            places = places[chromosome.rows[kept[start:stop] - offset] - chromosome.first]
        if start < stop:
            yield source._replace(
                names=names, blocks=partial(joined.blocks, start, stop), centimorgans=places
            )
        offset += len(chromosome.rows)


def _take(loci: Loci, rows: Ints) -> Ints:
    """The calls at these loci, in this order."""
    starts = np.cumsum([0, *(len(piece.calls) for piece in loci.pieces)])
    order = np.argsort(rows)
    pieces = np.searchsorted(starts, rows[order], "right") - 1
    parts = [
        loci.pieces[n].part(rows[order][pieces == n] - starts[n]).read() for n in np.unique(pieces)
    ]
    copies = max(part.shape[2] for part in parts)
    return np.concatenate([_padded(part, copies) for part in parts])[np.argsort(order)]


def _unphased(genotypes: Genotypes, sites: Ints) -> Bools:
    """Sites x samples: the heterozygotes whose phase is unknown."""
    collected, sorted_only = genotypes.collected, genotypes.sorted_only
    rows = np.concatenate([chromosome.rows for chromosome in genotypes.chromosomes])[sites]
    calls = collected.shelf.calls(rows)
    known = collected.shelf.calls(rows, phased_only=True)
    marks = np.logical_or.reduce(split_copies(calls != known))
    marks[:, sorted_only] |= heterozygous(calls[:, sorted_only])
    return marks[:, indices(collected.names, genotypes.names)]


def _padded(calls: Ints, copies: int) -> Ints:
    return np.pad(calls, [(0, 0), (0, 0), (0, copies - calls.shape[2])], constant_values=ABSENT)

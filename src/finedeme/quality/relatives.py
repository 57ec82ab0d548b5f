"""Clones and relatives, to the third degree.

Kinship is one minus the ratio of how often two samples' alleles differ to how often they would if
the two were strangers of the same ancestry. KING takes that baseline from the pair's own
heterozygosity, so an isolated population is no family. Here it is also raised by the study's usual
deficit of heterozygotes (selfing, dropout), and held down to the distance of each sample's nearest
strangers (hybrids).
"""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.data.quality import KINDS, RelatedPair
from finedeme.execution.runtime import Runtime
from finedeme.quality import search
from finedeme.quality.chance import chance_limit, is_genome_wide
from finedeme.quality.comparing import BLOCKS, CLONE, Counts, pack
from finedeme.quality.search import LEAST, Candidates, find_candidates
from finedeme.quality.survey import Survey

POWER = 0.8
"""A degree counts as sought if chance reaches at most this share of its expected kinship."""


class Relatives(NamedTuple):
    pairs: tuple[RelatedPair, ...] = ()
    degree_sought: int | None = None
    likely: tuple[tuple[str, str], ...] = ()
    """Pairs that reach half of what it takes to be named: enough, if they share a family."""


def find_relatives(survey: Survey, degree: int, runtime: Runtime) -> Relatives:
    """The pairs up to `degree` that stand clear of chance, and how far the data could show them."""
    names = survey.loci.names
    if len(names) < 3 or np.count_nonzero(survey.variants.count > 1) < 4 * BLOCKS:
        return Relatives()
    parts = pack(survey, runtime)
    found = find_candidates(parts, runtime)
    expected, clones = _baselines(survey, found)

    cautious, noise = _kinship(found, expected, survey.ploidy)
    by_chance = chance_limit(parts, found.strangers) * noise
    # For the degree, heterozygosity is trusted as KING trusts it, unless it is clearly too high.
    hets = found.counts[2:]
    plain = np.where(hets - expected < 3 * np.sqrt(hets), np.maximum(hets, expected), expected)
    kinship = np.where(clones, 0.5, _kinship(found, plain, survey.ploidy)[0])

    is_related = (kinship > LEAST[degree]) & ((cautious > by_chance) | clones)
    distant = np.flatnonzero(is_related & (kinship <= LEAST[0]))
    baselines = plain[:, distant].mean(axis=0)
    is_related[distant] = is_genome_wide(parts, found.pairs[:, distant], baselines)
    related = np.flatnonzero(is_related)
    ends, once = np.unique(np.sort(found.pairs[:, related], axis=0), return_index=True, axis=1)
    pairs = tuple(
        RelatedPair(names[i], names[j], KINDS[np.sum(value <= LEAST)], round(value, 4))
        for (i, j), value in zip(ends.T, kinship[related[once]].tolist(), strict=True)
    )
    typical = np.median(by_chance) if len(by_chance) else np.inf
    if len(names) > search.MANY:
        degree = min(degree, search.SURE_DEGREE)
    visible = int(np.sum(typical < POWER * np.sqrt(2) * LEAST[: degree + 1]))
    halfway = (kinship > LEAST[degree] / 2) & (cautious > by_chance / 2) & ~is_related
    likely = tuple((names[i], names[j]) for i, j in found.pairs[:, halfway].T)
    return Relatives(pairs, visible - 1 if visible else None, likely)


def _kinship(found: Candidates, expected: Floats, ploidy: Ints) -> tuple[Floats, Floats]:
    """Kinship on the scale of outbred diploids, and the unit of its noise."""
    # A sample's kinship with itself is 1/2 if it is an outbred diploid, and 1 if it is haploid.
    selves = 1 - (1 - 1 / ploidy[found.pairs]) * np.minimum(found.counts[2:] / expected, 1)
    baseline = expected.mean(axis=0)
    unit = 1 / (2 * baseline * np.sqrt(selves.prod(axis=0)))
    kinship = np.minimum((baseline - Counts(*found.counts).between) * unit, 0.5)
    return kinship, np.sqrt((expected * selves).mean(axis=0)) * unit


def _baselines(survey: Survey, found: Candidates) -> tuple[Floats, Bools]:
    """The differences that each sample of each pair would have from a stranger, and which pairs
    are too close to be anything but clones."""
    first, counts, is_stranger = found.pairs[0], Counts(*found.counts), found.is_stranger
    n, distance = len(survey.ploidy), counts.distance
    nearest = _nearest(first[is_stranger], distance[is_stranger], n, rank=0)
    is_nearest = is_stranger & (distance == nearest[first])
    outbred = is_nearest & (counts.first_hets > 0)
    ratios = counts.between[outbred] / counts.first_hets[outbred]
    deficit = max(np.quantile(ratios, 0.25), 1) if len(ratios) else 1
    homozygous = survey.hets == 0
    by_hets = np.where(homozygous[found.pairs], np.inf, deficit * found.counts[2:])

    usual = np.quantile(distance[is_nearest], 0.75) if is_nearest.any() else 0
    scale = np.minimum(usual * counts.weight, by_hets.mean(axis=0))
    clones = counts.between + 3 * np.sqrt(counts.between + 1) < CLONE * scale

    # With no heterozygotes, three equally close samples could as well be an island as a family.
    others = is_stranger & ~clones
    runner_up = _nearest(first[others], distance[others], n, rank=1)
    reach = np.where(homozygous, np.where(runner_up < np.inf, runner_up, 0), found.unselected)
    return np.maximum(np.minimum(by_hets, reach[found.pairs] * counts.weight), 1e-6), clones


def _nearest(samples: Ints, distances: Floats, n: int, rank: int) -> Floats:
    """Each sample's distance of this rank, from 0; infinite if it has too few."""
    order = np.lexsort([distances, samples])
    starts = np.searchsorted(samples[order], np.arange(n + 1))
    enough = np.diff(starts) > rank
    nearest = np.full(n, np.inf)
    nearest[enough] = distances[order[starts[:-1][enough] + rank]]
    return nearest

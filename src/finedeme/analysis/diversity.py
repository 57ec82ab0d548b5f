"""Fst, heterozygosity and Fis, from how often alleles match within and between samples.

Counting matches between different samples only is unbiased at any ploidy, under inbreeding and
for pseudo-haploid calls, and serves for any number of alleles.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from math import ceil

import numpy as np
from scipy.special import stdtrit

from finedeme.data.arrays import Floats, Ints
from finedeme.data.diversity import Diversity, Estimate
from finedeme.io.loci import Piece
from finedeme.io.study import Study

BLOCKS = 25
MOST_CALLS = 1 << 29
"""Past this many samples x loci, evenly spaced loci are used."""


def diversity(
    study: Study,
    labels: Ints,
    *,
    names: Sequence[str] | None = None,
    held_out: Collection[str] = (),
) -> Diversity:
    """Pairwise Fst, and each population's heterozygosity and Fis.

    `labels` numbers the population of each of `names`, which are the study's samples by default.
    Relatives in `held_out` are not counted.
    """
    skipped = set(held_out)
    population = dict(zip(study.names if names is None else names, labels, strict=True))
    groups = np.array(
        [-1 if n in skipped else population.get(n, -1) for n in study.names], np.int64
    )
    k, loci = int(np.max(labels)) + 1, study.loci()
    step = max(1, ceil(len(loci) * len(groups) / MOST_CALLS))
    used = ceil(len(loci) / step)
    edges = np.linspace(0, used, min(BLOCKS, used) + 1).astype(int) * step
    pairs = np.empty((len(edges) - 1, 2, k, k), np.float32)
    singles = np.empty((len(edges) - 1, 6, k))
    for block, (start, stop) in enumerate(pairwise(edges)):
        pairs[block], singles[block] = _sums(loci.between(start, stop, step), groups, k)
    observed, with_copies, expected, with_pairs = singles[:, :4].sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return Diversity(
            sizes=np.bincount(groups[groups >= 0], minlength=k),
            loci=used,
            blocks=len(pairs),
            fst=_jackknife(pairs[:, 0], pairs[:, 1]),
            observed=observed / with_copies,
            expected=expected / with_pairs,
            fis=_jackknife(singles[:, 4], singles[:, 5]),
        )


def _sums(pieces: Iterable[Piece], groups: Ints, k: int) -> tuple[Floats, Floats]:
    """The numerators and denominators, summed over loci: of Fst; then of Ho, He and Fis."""
    from finedeme.analysis.diversity_kernels import tally

    within, between, singles = np.zeros((k, k)), np.zeros((k, k)), np.zeros((6, k))
    for piece in pieces:
        calls = piece.read()
        alleles = np.maximum(calls.reshape(len(calls), -1).max(axis=1), 0).astype(np.int64) + 1
        frequencies = np.zeros((alleles.sum(), k))
        observed, expected = np.empty((2, len(calls), k))
        tally(calls, groups, alleles, frequencies, observed, expected)
        has_copies, has_pairs = observed >= 0, expected >= 0
        observed, expected, known = observed * has_copies, expected * has_pairs, has_pairs * 1.0
        within += expected.T @ known
        between += known.T @ known - frequencies.T @ frequencies
        both = has_copies & has_pairs
        terms = observed, has_copies, expected, has_pairs
        singles += np.sum([*terms, (expected - observed) * both, expected * both], axis=1)
    excess = between - (within + within.T) / 2
    np.fill_diagonal(excess, 0)
    return np.array([excess, between]), singles


def _jackknife(numerators: Floats, denominators: Floats) -> Estimate:
    """The ratio of the sums over blocks, with the interval from leaving out each in turn."""
    blocks = len(numerators)
    top, bottom = numerators.sum(axis=0, dtype=float), denominators.sum(axis=0, dtype=float)
    value = top / bottom
    total, squares = np.zeros_like(value), np.zeros_like(value)
    for numerator, denominator in zip(numerators, denominators, strict=True):
        change = (top - numerator) / (bottom - denominator) - value
        total += change
        squares += change**2
    variance = np.maximum(squares - total**2 / blocks, 0) * (blocks - 1) / blocks
    reach = stdtrit(blocks - 1, 0.975) * np.sqrt(variance)
    return Estimate(value, value - reach, np.minimum(value + reach, 1))

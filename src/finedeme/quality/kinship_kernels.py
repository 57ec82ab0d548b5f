"""Genotypes as bits, and the counts that compare two samples."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel

TYPED, HETEROZYGOUS, HOMOZYGOUS = range(3)
SITES, DISTANCE, HETS = range(3)


def _count_ones(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_ones: Any = intrinsic(_count_ones)


@kernel
def pack(calls: Ints, alleles: int, bits: Ints, site: int) -> int:
    """Add each informative locus to `bits` (3 x words x samples) as its commonest allele against
    the rest, from bit `site` on. Returns the next free bit."""
    samples, copies = calls.shape[1:]
    totals, states = np.empty(alleles, np.int64), np.empty(samples, np.uint64)
    for locus in calls:
        for allele in range(alleles):
            totals[allele] = 0
        for sample in range(samples):
            for copy in range(copies):
                if locus[sample, copy] >= 0:
                    totals[locus[sample, copy]] += 1
        commonest = everything = 0
        for allele in range(alleles):
            everything += totals[allele]
            if totals[allele] > totals[commonest]:
                commonest = allele
        typed = heterozygous = 0
        for sample in range(samples):
            same = other = False
            for copy in range(copies):
                same |= locus[sample, copy] == commonest
                other |= (locus[sample, copy] != commonest) & (locus[sample, copy] >= 0)
            states[sample] = (same | other) + 2 * (same & other) + 4 * (other > same)
            typed += same | other
            heterozygous += same & other
        # Collapsed paralogues are heterozygous in nearly everyone, which looks like kinship.
        paralogous = copies == 2 and heterozygous > 0.5 * typed + 1.5 * np.sqrt(typed)
        if totals[commonest] == everything or paralogous:
            continue
        for plane in range(3):
            for sample in range(samples):
                bit = states[sample] >> np.uint64(plane) & np.uint64(1)
                bits[plane, site >> 6, sample] |= bit << np.uint64(site & 63)
        site += 1
    return site


@kernel
def compare(bits: Ints, sample: int, others: Ints, words: int, counts: Floats) -> None:
    """Compare one sample of `bits` (samples x 3 x words) with others, at sites typed in both.

    The distance is the sum of squared differences in dosage.
    """
    mine = bits[sample]
    for column, other in enumerate(others):
        theirs = bits[other]
        sites = unlike = opposite = hets = np.uint64(0)
        for word in range(words):
            both = mine[TYPED, word] & theirs[TYPED, word]
            my_hets, their_hets = mine[HETEROZYGOUS, word], theirs[HETEROZYGOUS, word]
            homozygous = both & ~(my_hets | their_hets)
            sites += _ones(both)
            unlike += _ones(both & (my_hets ^ their_hets))
            opposite += _ones(homozygous & (mine[HOMOZYGOUS, word] ^ theirs[HOMOZYGOUS, word]))
            hets += _ones(my_hets & their_hets)
        counts[SITES, column] = sites
        counts[DISTANCE, column] = unlike + np.uint64(4) * opposite
        counts[HETS, column] = unlike + np.uint64(2) * hets

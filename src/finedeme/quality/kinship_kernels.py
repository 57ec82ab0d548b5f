"""Comparing samples whose genotypes are held as bits."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import compiled, vector_kernel


def _count_ones(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_ones: Any = intrinsic(_count_ones)


@vector_kernel
def pack(dosages: Ints, order: Ints, ploidy: Ints, bits: Ints, totals: Floats) -> None:
    """Fill `bits` (planes x words x samples) with the sites in this order, 32 to a word.

    Plane k marks the dosages of at least k. `totals` get each site's calls and heterozygosity.
    """
    copies = ploidy.astype(np.float32)
    pairs = np.empty_like(copies)
    for sample in range(len(copies)):
        pairs[sample] = 2 / max(copies[sample] * (copies[sample] - 1), 1)
    for site in range(len(order)):
        row, bit = dosages[order[site]], np.uint32(1 << (site & 31))
        for plane in range(len(bits)):
            word = bits[plane, site >> 5]
            for sample in range(len(row)):
                word[sample] |= bit if row[sample] >= np.int8(plane) else np.uint32(0)
        typed = hets = np.float32(0)
        for sample in range(len(row)):
            carried = np.float32(max(row[sample], np.int8(0)))
            typed += np.float32(row[sample] >= 0)
            hets += carried * (copies[sample] - carried) * pairs[sample]
        totals[0, site], totals[1, site] = typed, hets


@compiled(_nrt=False, no_cpython_wrapper=True)
def _mean_unlike(first: Ints, second: Ints, mine: Ints, theirs: Ints, within: bool) -> float:
    """Sites typed in both at which two copies differ, averaged over the pairs of copies."""
    unlike, pairs = np.uint64(0), 0
    for a in range(1, len(first)):
        for b in range(1, a if within else len(second)):
            pairs += 1
            for word in range(len(mine)):
                unlike += _ones((first[a, word] ^ second[b, word]) & mine[word] & theirs[word])
    return unlike / max(pairs, 1)


@compiled(_nrt=False)
def compare(
    bits: Ints, weights: Ints, ploidy: Ints, first: Ints, second: Ints, counts: Floats
) -> None:
    """Fill `counts` (4 x pairs) from `bits` (samples x planes x words).

    Over the sites typed in both: their weight, the differences between a copy from each sample,
    and those between two copies of the first and of the second.
    """
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        weight = np.uint64(0)
        if ploidy[i] == 2 and ploidy[j] == 2:  # the same sums, in one pass
            opposite = either = my_hets = their_hets = np.uint64(0)
            for word in range(len(weights)):
                both = bits[i, 0, word] & bits[j, 0, word]
                my_het = (bits[i, 1, word] ^ bits[i, 2, word]) & both
                their_het = (bits[j, 1, word] ^ bits[j, 2, word]) & both
                homozygous = both & ~(my_het | their_het)
                weight += _ones(both) * np.uint64(weights[word])
                opposite += _ones(homozygous & (bits[i, 1, word] ^ bits[j, 1, word]))
                either += _ones(my_het | their_het)
                my_hets += _ones(my_het)
                their_hets += _ones(their_het)
            counts[1, pair] = opposite + either / 2
            counts[2, pair] = my_hets
            counts[3, pair] = their_hets
        else:
            mine, theirs = bits[i, : ploidy[i] + 1], bits[j, : ploidy[j] + 1]
            for word in range(len(weights)):
                weight += _ones(mine[0, word] & theirs[0, word]) * np.uint64(weights[word])
            for field in range(1, 4):
                a, b = theirs if field == 3 else mine, mine if field == 2 else theirs
                counts[field, pair] = _mean_unlike(a, b, mine[0], theirs[0], field > 1)
        counts[0, pair] = weight

"""Comparing samples whose genotypes are held as bits."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel

TILE = 64


def _count_ones(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_ones: Any = intrinsic(_count_ones)


@kernel
def pack(dosages: Ints, bits: Ints) -> None:
    """Fill `bits` (planes x words x samples). Plane k marks the dosages of at least k."""
    for site in range(len(dosages)):
        row, shift = dosages[site], np.uint64(site & 63)
        for plane in range(len(bits)):
            word = bits[plane, site >> 6]
            for sample in range(len(row)):
                word[sample] |= np.uint64(row[sample] >= plane) << shift


@kernel
def _mean_unlike(first: Ints, second: Ints, mine: Ints, theirs: Ints, within: bool) -> float:
    """Sites typed in both at which two copies differ, averaged over the pairs of copies."""
    unlike, pairs = np.uint64(0), 0
    for a in range(1, len(first)):
        for b in range(1, a if within else len(second)):
            pairs += 1
            for word in range(len(mine)):
                unlike += _ones((first[a, word] ^ second[b, word]) & mine[word] & theirs[word])
    return unlike / max(pairs, 1)


@kernel
def compare(
    bits: Ints, weights: Ints, ploidy: Ints, rows: Ints, columns: Ints, counts: Floats
) -> None:
    """Fill `counts` (4 x rows x columns) from `bits` (samples x planes x words).

    Over the sites typed in both: their weight, the differences between a copy from each sample,
    and those between two copies of the row's sample and of the column's.
    """
    for column in range(len(columns)):
        j = columns[column]
        for row in range(len(rows)):
            i = rows[row]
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
                counts[1, row, column] = opposite + either / 2
                counts[2, row, column] = my_hets
                counts[3, row, column] = their_hets
            else:
                mine, theirs = bits[i, : ploidy[i] + 1], bits[j, : ploidy[j] + 1]
                for word in range(len(weights)):
                    weight += _ones(mine[0, word] & theirs[0, word]) * np.uint64(weights[word])
                counts[1, row, column] = _mean_unlike(mine, theirs, mine[0], theirs[0], False)
                counts[2, row, column] = _mean_unlike(mine, mine, mine[0], theirs[0], True)
                counts[3, row, column] = _mean_unlike(theirs, theirs, mine[0], theirs[0], True)
            counts[0, row, column] = weight


@kernel
def sketch_scores(sketch: Ints, rows: Ints, scores: Ints) -> None:
    """KING's numerator for rows x all samples: shared heterozygotes less twice the opposites.

    `sketch` is tiles x words x 3 x TILE, so that the inner loop runs over neighbouring samples.
    """
    sums = np.empty(TILE, np.int64)
    for tile in range(len(sketch)):
        for row in range(len(rows)):
            mine = sketch[rows[row] // TILE, :, :, rows[row] % TILE]
            sums[:] = 0
            for word in range(len(mine)):
                none, some, every = mine[word, 0], mine[word, 1], mine[word, 2]
                theirs = sketch[tile, word]
                for k in range(TILE):
                    opposite = _ones((none & theirs[2, k]) | (every & theirs[0, k]))
                    sums[k] += np.int64(_ones(some & theirs[1, k])) - 2 * np.int64(opposite)
            for k in range(TILE):
                scores[row, tile * TILE + k] = sums[k]

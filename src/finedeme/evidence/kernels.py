"""Loops over shuffled blocks, and over allele counts.

An allele count is one byte: the copies of the allele, plus 16 times the copies called.
"""

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel, vector_kernel

MOST_COPIES = 15


@kernel
def shuffled_sum(blocks: Floats, chosen: Ints, orders: Ints, total: Floats) -> None:
    """The sum of the `chosen` symmetric blocks, with the samples of each in its own order."""
    for i in range(len(total)):
        row = total[i]
        row[: i + 1] = 0
        for number in range(len(chosen)):
            order = orders[number]
            source = blocks[chosen[number], order[i]]
            for j in range(i):
                row[j] += source[order[j]]
        for j in range(i):
            total[j, i] = row[j]


@kernel
def find_closest(matrix: Floats, closest: Ints) -> None:
    """Each row's highest cells off the diagonal, from the top."""
    last = closest.shape[1] - 1
    values = np.empty(last + 1)
    for i in range(len(matrix)):
        values[:] = -np.inf
        for j in range(len(matrix)):
            value = matrix[i, j]
            if value > values[last] and j != i:
                place = last
                while place and value > values[place - 1]:
                    values[place], closest[i, place] = values[place - 1], closest[i, place - 1]
                    place -= 1
                values[place], closest[i, place] = value, j


@vector_kernel
def add_tetrads(block: Floats, partners: Ints, total: Floats, squares: Floats) -> None:
    """For each two pairs of partners with no sample in common, the double difference."""
    for i in range(len(total)):
        own, other, square = block[i], block[partners[i]], 0.0
        for j in range(len(total)):
            k = partners[j]
            apart = (j != i) & (j != partners[i]) & (k != i) & (k != partners[i])
            tetrad = (own[j] - other[j] - own[k] + other[k]) * apart
            total[i, j] += tetrad
            square += tetrad * tetrad
        squares[i] += square


@kernel
def list_alleles(calls: Ints, present: Ints) -> None:
    """Mark the alleles that each locus has."""
    for locus in range(len(calls)):
        for allele in calls[locus].ravel():
            if allele >= 0:
                present[locus, allele] += 1


@kernel
def count_alleles(calls: Ints, loci: Ints, alleles: Ints, counts: Ints) -> None:
    """Columns x samples: the count of each column's allele at its locus."""
    for column in range(len(loci)):
        locus, allele = calls[loci[column]], alleles[column]
        for sample in range(len(locus)):
            count = 0
            for copy in range(min(locus.shape[1], MOST_COPIES)):
                count += 16 * (locus[sample, copy] >= 0) + (locus[sample, copy] == allele)
            counts[column, sample] = count


@vector_kernel
def add_moments(counts: Ints, samples: Ints, moments: Floats) -> None:
    """At each column: the samples typed, and the sums of their frequencies and squares."""
    typed, first, second = moments[0], moments[1], moments[2]
    for sample in samples:
        row = counts[sample]
        for column in range(len(row)):
            x = np.float32(row[column] & 15) / np.float32(max(row[column] >> 4, 1))
            typed[column] += np.float32(row[column] > 0)
            first[column] += x
            second[column] += x * x


@vector_kernel
def standardise(
    counts: Ints, samples: Ints, start: int, means: Floats, weights: Floats, scores: Floats
) -> None:
    """Weighted departures from the means, in the columns from `start`; 0 where untyped."""
    for i in range(len(samples)):
        row, score = counts[samples[i], start : start + len(means)], scores[i]
        for column in range(len(row)):
            x = np.float32(row[column] & 15) / np.float32(max(row[column] >> 4, 1))
            score[column] = (x - means[column]) * weights[column] * np.float32(row[column] > 0)


@vector_kernel
def own_drift(counts: Ints, moments: Floats, inside: float, edges: Ints, sums: Floats) -> None:
    """One sample against a reference, without bias, and without itself if it is `inside`.

    By block: the kinship of its own copies; its excess of differences from the reference; and the
    diversity of the reference, where the sample has two copies and where it is typed at all.
    """
    one, own = np.float32(1), np.float32(inside)
    for block in range(len(edges) - 1):
        span = slice(edges[block], edges[block + 1])
        row, typed, first, second = (
            counts[span],
            moments[0, span],
            moments[1, span],
            moments[2, span],
        )
        inbred = remote = paired_scale = scale = np.float32(0)
        for column in range(len(row)):
            copies = np.float32(row[column] >> 4)
            x = np.float32(row[column] & 15) / max(copies, one)
            others = typed[column] - own
            used = np.float32((copies > 0) & (others > 1))
            p = (first[column] - own * x) / max(others, one)
            noise = ((second[column] - own * x * x) / max(others, one) - p * p) / max(
                others - one, one
            )
            paired = used * np.float32(copies > 1)
            inbred += paired * ((x - p) ** 2 - x * (one - x) / max(copies - one, one) - noise)
            remote += used * ((x - p) * (one - p - p) - noise - noise)
            paired_scale += paired * (p * (one - p) + noise)
            scale += used * (p * (one - p) + noise)
        sums[block, 0], sums[block, 1] = inbred, remote
        sums[block, 2], sums[block, 3] = paired_scale, scale

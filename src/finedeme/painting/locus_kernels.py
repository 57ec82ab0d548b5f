"""Kernels that paint each locus by itself.

Every typed sample weighs 1, divided equally among its copies. At one locus, recipient i takes
sum_h r[h, i] g[h, j] from donor j, where g[h, j] is the donor's weight on allele h. So the whole
matrix is a product of two tall ones. A donor's weights, with "missing" as one more allele, sum to
1; the commonest allele therefore needs no row, only a constant for each recipient.
"""

import numpy as np

from finedeme.arrays import Floats, Ints
from finedeme.jit import kernel

TINY = 1e-6  # far below the weight of one copy
NEAREST = -1.0  # in place of a mutation rate: copy only from the nearest haplotypes


@kernel
def tally(locus: Ints, alleles: int, weights: Floats, totals: Floats) -> tuple[int, int, int]:
    """Fill in the weight of each sample's copies, and the total on each allele.

    Returns the number of typed samples, the number of alleles seen, and the commonest.
    """
    for allele in range(alleles):
        totals[allele] = 0.0
    typed = 0
    for sample in range(locus.shape[0]):
        copies = 0
        for copy in range(locus.shape[1]):
            copies += locus[sample, copy] >= 0
        weight = 1.0 / copies if copies else 0.0
        weights[sample] = weight
        typed += copies > 0
        for copy in range(locus.shape[1]):
            if locus[sample, copy] >= 0:
                totals[locus[sample, copy]] += weight
    seen = commonest = 0
    for allele in range(alleles):
        seen += totals[allele] > 0
        if totals[allele] > totals[commonest]:
            commonest = allele
    return typed, seen, commonest


@kernel
def survey(calls: Ints, alleles: int, typed: Ints, seen: Ints, typed_loci: Ints) -> None:
    """Count typed samples and alleles at each locus, and add to each sample's typed loci."""
    weights, totals = np.empty(calls.shape[1]), np.empty(alleles)
    for locus in range(len(calls)):
        typed[locus], seen[locus], _ = tally(calls[locus], alleles, weights, totals)
        for sample in range(len(weights)):
            typed_loci[sample] += weights[sample] > 0


@kernel
def _nearest(
    allele: int, others: Floats, bases: Ints, width: int, alleles: int, distances: Ints
) -> tuple[int, float]:
    """Fill in each donor allele's distance; return the least, and the weight that lies at it."""
    least, weight = width + 1, 0.0
    for donor in range(alleles):
        distance = width + 2
        if others[donor] > TINY:
            distance = 0
            for base in range(width):
                distance += bases[allele * width + base] != bases[donor * width + base]
        distances[donor] = distance
        if distance < least:
            least, weight = distance, 0.0
        if distance == least:
            weight += others[donor]
    return least, weight


@kernel
def factorise(
    calls: Ints,
    used: Ints,
    alleles: int,
    widths: Ints,
    starts: Ints,
    bases: Ints,
    mu: float,
    recipients: Ints,
    donors: Ints,
    taking: Floats,
    giving: Floats,
    typed: Floats,
    constant: Floats,
) -> tuple[int, int]:
    """Fill the zeroed rows of r (`taking`) and g (`giving`) for the loci `used`.

    `constant` gathers what each recipient takes from every donor. `typed` gets a row of all samples
    for each locus with a gap. Returns how many rows of the factors, and of `typed`, were filled.
    """
    samples, copies = calls.shape[1:]
    weights, totals = np.empty(samples), np.empty(alleles)
    rows, distances = np.empty(alleles, np.int64), np.empty(alleles, np.int64)
    filled = gappy = 0
    for index in used:
        locus = calls[index]
        present, _, commonest = tally(locus, alleles, weights, totals)
        first = filled
        for allele in range(alleles):
            if totals[allele] > 0 and allele != commonest:
                rows[allele] = filled
                filled += 1
        base = rows[commonest] = filled  # in the end this row stands for "missing"
        scale = (present - 1) / (samples - 1)

        for column, sample in enumerate(recipients):
            own = weights[sample]
            if own == 0:
                continue
            for copy in range(copies):
                if locus[sample, copy] >= 0:
                    totals[locus[sample, copy]] -= own
            for copy in range(copies):
                allele = locus[sample, copy]
                if allele < 0:
                    continue
                if mu != NEAREST:
                    share = own * scale / (mu * (present - 1) + (1 - 2 * mu) * totals[allele])
                    for row in range(first, base + 1):
                        taking[row, column] += share * mu
                    if totals[allele] > TINY:
                        taking[rows[allele], column] += share * (1 - 2 * mu)
                elif totals[allele] > TINY:
                    taking[rows[allele], column] += own * scale / totals[allele]
                else:
                    least, weight = _nearest(
                        allele, totals, bases[starts[index] :], widths[index], alleles, distances
                    )
                    for donor in range(alleles):
                        if distances[donor] == least:
                            taking[rows[donor], column] += own * scale / weight
            for copy in range(copies):
                if locus[sample, copy] >= 0:
                    totals[locus[sample, copy]] += own

        for column, sample in enumerate(donors):
            for copy in range(copies):
                if locus[sample, copy] >= 0:
                    giving[rows[locus[sample, copy]], column] += weights[sample]
            giving[base, column] = weights[sample] == 0

        for row in range(first, base):
            for column in range(len(recipients)):
                taking[row, column] -= taking[base, column]
        for column in range(len(recipients)):
            constant[column] += taking[base, column]
            taking[base, column] *= -1.0 if present < samples else 0.0
        if present < samples:
            for sample in range(samples):
                typed[gappy, sample] = weights[sample] > 0
            filled += 1
            gappy += 1
    return filled, gappy

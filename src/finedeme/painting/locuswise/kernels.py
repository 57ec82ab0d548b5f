"""Kernels that paint each locus by itself.

Every typed sample weighs 1, divided equally among its copies. At one locus, recipient i takes
sum_h r[h, i] g[h, j] from donor j, where g[h, j] is the donor's weight on allele h. So the whole
matrix is a product of two tall ones. A donor's weights, with "missing" as one more allele, sum to
1; the commonest allele therefore needs no row, only a constant for each recipient.
"""

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel, vector_kernel

TINY = 1e-6  # far below the weight of one copy
CACHED_ROWS = 64
SLOTS = 128
KEY_BASE = (1 << 15) + 11  # keys are exact up to tetraploids, and 64-bit hashes beyond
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
def survey(calls: Ints, alleles: int, typed: Ints, seen: Ints) -> None:
    """Count typed samples and alleles at each locus."""
    weights, totals = np.empty(calls.shape[1]), np.empty(alleles)
    for locus in range(len(calls)):
        typed[locus], seen[locus], _ = tally(calls[locus], alleles, weights, totals)


@kernel
def nearest(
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
def _find_repeats(locus: Ints, recipients: Ints, keys: Ints, firsts: Ints, same: Ints) -> None:
    """For each recipient, an earlier one with the same call, or else itself.

    Few calls are distinct, and equal calls copy alike. A slot remembers the last call to reach it.
    """
    for slot in range(SLOTS):
        keys[slot] = -1
    for column, sample in enumerate(recipients):
        key = 0
        for copy in range(locus.shape[1]):
            key = key * KEY_BASE + max(locus[np.uint64(sample), copy], -1) + 1
        slot = key & (SLOTS - 1)
        if keys[slot] != key:
            keys[slot], firsts[slot] = key, column
        same[column] = firsts[slot]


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
    absent: Floats,
    gap_rows: Ints,
    constant: Floats,
    filled: int,
    gappy: int,
) -> tuple[int, int]:
    """Fill the zeroed rows of r (`taking`) and g (`giving`) for the loci `used`.

    `constant` gathers what each recipient takes from every donor. A locus with gaps adds a row to
    `absent`, which marks the recipients that lack it, and notes in `gap_rows` the row of g that
    marks the donors. `filled` and `gappy` count the rows in use, and are returned updated.
    """
    samples, copies = calls.shape[1:]
    weights, totals = np.empty(samples), np.empty(alleles)
    rows, distances = np.empty(alleles, np.int64), np.empty(alleles, np.int64)
    keys, firsts = np.empty(SLOTS, np.int64), np.empty(SLOTS, np.int64)
    same = np.empty(len(recipients), np.uint32)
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

        _find_repeats(locus, recipients, keys, firsts, same)
        for column, sample in enumerate(recipients):
            own = weights[sample]
            if own == 0 or same[column] != column:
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
                    least, weight = nearest(
                        allele, totals, bases[starts[index] :], widths[index], alleles, distances
                    )
                    for donor in range(alleles):
                        if distances[donor] == least:
                            taking[rows[donor], column] += own * scale / weight
            for copy in range(copies):
                if locus[sample, copy] >= 0:
                    totals[locus[sample, copy]] += own

        for column, sample in enumerate(donors):
            own = weights[np.uint64(sample)]
            for copy in range(copies):
                allele = locus[np.uint64(sample), copy]
                row = rows[np.uint64(allele)] if allele >= 0 else base
                giving[np.uint64(row), column] += own
            giving[base, column] = own == 0

        for row in range(first, base + 1):
            for column in range(len(recipients)):
                taking[row, column] = taking[row, same[column]]
        for row in range(first, base):
            for column in range(len(recipients)):
                taking[row, column] -= taking[base, column]
        for column in range(len(recipients)):
            constant[column] += taking[base, column]
            taking[base, column] *= -1.0 if present < samples else 0.0
        if present < samples:
            for column, sample in enumerate(recipients):
                absent[gappy, column] = weights[sample] == 0
            gap_rows[gappy] = base
            filled += 1
            gappy += 1
    return filled, gappy


@vector_kernel
def add_sparse_product(
    left: Floats, left_rows: Ints, right: Floats, rows: Ints, out: Floats
) -> None:
    """Add left[left_rows].T @ right[rows] to `out`, where `left` is nearly all zeros."""
    for start in range(0, left.shape[1], CACHED_ROWS):
        for index, left_row in enumerate(left_rows):
            source = right[rows[index]]
            for column in range(start, min(start + CACHED_ROWS, left.shape[1])):
                weight = left[left_row, column]
                if weight != 0:
                    target = out[column]
                    for k in range(len(source)):
                        target[k] += weight * source[k]

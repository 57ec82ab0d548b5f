"""One task of painting locus by locus from groups of donors."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel
from finedeme.io.loci import Piece
from finedeme.painting.donors import Design, left_out
from finedeme.painting.locuswise.kernels import NEAREST, TINY, nearest, tally


class GroupTask(NamedTuple):
    pieces: list[Piece]
    used: Ints
    """For each locus of the pieces; 0 if it is not used."""
    mu: float
    design: Design


def donors_of(design: Design) -> tuple[Ints, Ints]:
    """Recipients x groups: the sample that is left out, and the number that are copied."""
    donors = np.flatnonzero(design.columns >= 0)
    barred = left_out(design.recipients, donors, design.columns[donors], design.width)
    return barred, np.bincount(design.columns[donors], minlength=design.width) - (barred >= 0)


def paint_groups(task: GroupTask) -> tuple[Floats, Floats]:
    """Shares copied from each group, and the loci typed in both, as a mean over its donors."""
    design, start = task.design, 0
    barred, sizes = donors_of(design)
    sums, both = np.zeros((2, *sizes.shape))
    for piece in task.pieces:
        calls = piece.read()
        used = np.flatnonzero(task.used[start : start + len(calls)])
        _add_loci(
            calls, used, piece.widths, piece.starts, piece.bases, task.mu,
            design.columns, design.recipients, barred, sums, both,
        )  # fmt: skip
        start += len(calls)
    return sums / np.maximum(sizes.sum(axis=1, keepdims=True), 1), both / np.maximum(sizes, 1)


@kernel
def _add_loci(
    calls: Ints, used: Ints, widths: Ints, starts: Ints, bases: Ints, mu: float,
    columns: Ints, recipients: Ints, barred: Ints, sums: Floats, both: Floats,
) -> None:  # fmt: skip
    """Shares are multiplied by the number of typed donors, so that gaps raise no one's."""
    (_, samples, copies), groups = calls.shape, sums.shape[1]
    weights = np.empty(samples)
    for index in used:
        locus, alleles = calls[index], 1
        for code in locus.flat:
            alleles = max(alleles, code + 1)
        pooled, distances = np.empty(alleles), np.empty(alleles, np.int64)
        tally(locus, alleles, weights, pooled)
        # Each group's weight on each allele, and in a last row its typed donors.
        whole, held = np.zeros((alleles + 1, groups)), np.empty((alleles + 1, groups))
        for sample in range(samples):
            if columns[sample] >= 0:
                _count(whole, locus, sample, columns[sample], weights[sample])
        for row in range(len(recipients)):
            own = weights[recipients[row]]
            if own == 0:
                continue
            for allele in range(alleles + 1):
                for group in range(groups):
                    held[allele, group] = whole[allele, group]
            for group in range(groups):
                if barred[row, group] >= 0:
                    _count(held, locus, barred[row, group], group, -weights[barred[row, group]])
            typed = 0.0
            for allele in range(alleles):
                pooled[allele] = 0.0
                for group in range(groups):
                    pooled[allele] += held[allele, group]
                typed += pooled[allele]
            if typed < TINY:
                continue
            for group in range(groups):
                both[row, group] += held[alleles, group]
            for copy in range(copies):
                allele = locus[recipients[row], copy]
                if allele < 0:
                    continue
                if mu != NEAREST:
                    share = own * typed / (mu * typed + (1 - 2 * mu) * pooled[allele])
                    for group in range(groups):
                        weight = mu * held[alleles, group] + (1 - 2 * mu) * held[allele, group]
                        sums[row, group] += share * weight
                elif pooled[allele] > TINY:
                    for group in range(groups):
                        sums[row, group] += own * typed / pooled[allele] * held[allele, group]
                else:
                    least, weight = nearest(
                        allele, pooled, bases[starts[index] :], widths[index], alleles, distances
                    )
                    for donor in range(alleles):
                        if distances[donor] == least:
                            for group in range(groups):
                                sums[row, group] += own * typed / weight * held[donor, group]


@kernel
def _count(table: Floats, locus: Ints, sample: int, group: int, weight: float) -> None:
    """Add a sample's copies to its group; with a negative weight, take them away."""
    for copy in range(locus.shape[1]):
        if locus[sample, copy] >= 0:
            table[locus[sample, copy], group] += weight
    table[len(table) - 1, group] += (weight > 0) - (weight < 0)

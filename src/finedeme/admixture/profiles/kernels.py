"""Profiles from single alleles, and the sums for interclass heterozygosity."""

import numpy as np

from finedeme.admixture.sources import FEWEST_DONORS
from finedeme.data.arrays import Array
from finedeme.execution.jit import kernel

FEWEST_COPIES = 4
"""Of each source at a locus, for unbiased fourth powers of its frequencies."""


@kernel
def _count(calls: Array, sources: Array, counts: Array, carriers: Array, held: Array) -> None:
    """One locus: each source's alleles, each allele's carriers, and each sample's called copies."""
    counts[:] = 0
    carriers[:] = 0
    for sample in range(calls.shape[0]):
        held[sample] = 0
        for copy in range(calls.shape[1]):
            allele = calls[sample, copy]
            if allele >= 0:
                held[sample] += 1
                fresh = True
                for earlier in range(copy):
                    fresh &= calls[sample, earlier] != allele
                carriers[allele] += fresh
                if sources[sample] >= 0:
                    counts[sources[sample], allele] += 1


@kernel
def _profiles(
    calls: Array,
    sources: Array,
    counts: Array,
    totals: Array,
    weights: Array,
    held: Array,
    out: Array,
) -> None:
    """One locus: samples x columns. A source whose total is 0 takes no part."""
    count, present = len(totals), np.count_nonzero(totals)
    for sample in range(calls.shape[0]):
        for source in range(count):
            out[sample, source] = 0
        plain = weighted = 0.0
        for copy in range(calls.shape[1]):
            allele = calls[sample, copy]
            if allele < 0:
                continue
            for source in range(count):
                if totals[source]:
                    like, among = counts[source, allele], totals[source]
                    if source == sources[sample]:
                        among -= held[sample]
                        for other in range(calls.shape[1]):
                            like -= calls[sample, other] == allele
                    frequency = like / (among * held[sample])
                    out[sample, source] += weights[allele] * frequency
                    weighted += weights[allele] * frequency
                    plain += frequency
        for source in range(count - 1):
            out[sample, source] -= weighted / present * (totals[source] > 0)
        out[sample, count - 1] = plain / present


@kernel
def add_residuals(
    calls: Array,
    sources: Array,
    targets: Array,
    target_weights: Array,
    donors: Array,
    donor_weights: Array,
) -> None:
    """Add loci x samples x copies to the sums of one block of `Residuals`.

    An allele resembles a source by its frequency there, over the share of all samples that carry
    it. Targets count in that share, and a donor is left out of its source's frequency, so that
    donors and targets of one population have the same expected profile. The last column is the
    allele's plain frequency, averaged over the sources.
    """
    samples, count, most = calls.shape[1], targets.shape[1], max(calls.max() + 1, 1)
    counts, carriers, held = np.zeros((count, most)), np.zeros(most), np.zeros(samples)
    typed, totals, weights = np.zeros(count), np.zeros(count), np.zeros(most)
    profiles, means = np.zeros((samples, count)), np.zeros((count, count))
    for locus in range(len(calls)):
        _count(calls[locus], sources, counts, carriers, held)
        typed[:] = 0
        called = 0
        for sample in range(samples):
            called += held[sample] > 0
            if held[sample] and sources[sample] >= 0:
                typed[sources[sample]] += 1
        for source in range(count):
            totals[source] = counts[source].sum() if typed[source] >= FEWEST_DONORS else 0
        if not np.count_nonzero(totals):
            continue
        for allele in range(most):
            weights[allele] = called / max(carriers[allele], 1)
        _profiles(calls[locus], sources, counts, totals, weights, held, profiles)

        means[:] = 0
        for sample in range(samples):
            source = sources[sample]
            if source >= 0 and held[sample]:
                for column in range(count):
                    means[source, column] += profiles[sample, column] / typed[source]
        donor = target = 0
        for sample in range(samples):
            source = sources[sample]
            if source >= 0:
                if held[sample] and totals[source]:
                    donor_weights[donor] += 1
                    for column in range(count):
                        donors[donor, column] += profiles[sample, column] - means[source, column]
                donor += 1
                continue
            for source in range(count if held[sample] else 0):
                if totals[source]:
                    target_weights[target, source] += 1
                    for column in range(count):
                        gap = profiles[sample, column] - means[source, column]
                        targets[target, source, column] += gap
            target += 1


@kernel
def add_heterozygosity(calls: Array, sources: Array, sums: Array) -> None:
    """Add loci x samples x copies to targets x 4 `sums`, for two sources.

    With a and b an allele's frequencies in them, each sum is weighted by (a - b)^2: the target's
    heterozygosity, each source's, and the excess (a - b)^2 that a copy from each would add.
    """
    loci, samples, copies = calls.shape
    most = max(calls.max() + 1, 1)
    counts, carriers, held = np.zeros((2, most)), np.zeros(most), np.zeros(samples)
    a, b, weights, expected = np.ones(5), np.ones(5), np.zeros(most), np.zeros(3)
    for locus in range(loci):
        row = calls[locus]
        _count(row, sources, counts, carriers, held)
        first, second = counts[0].sum(), counts[1].sum()
        if min(first, second) < FEWEST_COPIES:
            continue
        expected[:] = 0
        for allele in range(most):
            for power in range(4):  # unbiased estimates of each frequency's powers
                a[power + 1] = a[power] * (counts[0, allele] - power) / (first - power)
                b[power + 1] = b[power] * (counts[1, allele] - power) / (second - power)
            weights[allele] = _gap(a, b, 0, 0)
            expected[0] += 2 * (_gap(a, b, 1, 0) - _gap(a, b, 2, 0))
            expected[1] += 2 * (_gap(a, b, 0, 1) - _gap(a, b, 0, 2))
            expected[2] += _gap(a, b, 2, 0) - 2 * _gap(a, b, 1, 1) + _gap(a, b, 0, 2)
        target = -1
        for sample in range(samples):
            if sources[sample] >= 0:
                continue
            target += 1
            pairs, unlike = 0, 0.0
            for copy in range(copies):
                for other in range(copy):
                    one, two = row[sample, copy], row[sample, other]
                    if one >= 0 and two >= 0:
                        pairs += 1
                        unlike += (weights[one] + weights[two]) * (one != two)
            if pairs:
                sums[target, 0] += unlike / pairs
                for column in range(3):
                    sums[target, column + 1] += expected[column]


@kernel
def _gap(a: Array, b: Array, i: int, j: int) -> float:
    """a^i b^j (a - b)^2, from the powers of a and b."""
    return a[i + 2] * b[j] - 2 * a[i + 1] * b[j + 1] + a[i] * b[j + 2]

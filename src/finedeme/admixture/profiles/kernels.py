"""Profiles from single alleles, and the sums for interclass heterozygosity."""

import numpy as np

from finedeme.admixture.sources import FEWEST_DONORS
from finedeme.data.arrays import Array
from finedeme.execution.jit import compiled, kernel

FEWEST_COPIES = 4
"""Of each source at a locus, for unbiased fourth powers of its frequencies."""
_SLOTS = 256

inline = compiled(inline="always")


@inline
def _first_of_its_kind(
    calls: Array, locus: int, sources: Array, firsts: Array, kinds: Array
) -> None:
    """For each sample, an earlier one of its source with the same call, or else itself.

    `firsts` is a hash table in which a clash only means that some work is done twice.
    """
    firsts[:] = -1
    for sample in range(calls.shape[1]):
        key = np.uint64(sources[sample] + 1)
        for copy in range(calls.shape[2]):
            key = key * np.uint64(5) + np.uint64(calls[locus, sample, copy] + 2)
        key %= np.uint64(_SLOTS)
        first = firsts[key]
        same = first >= 0 and sources[first] == sources[sample]
        for copy in range(calls.shape[2]):
            same &= calls[locus, first, copy] == calls[locus, sample, copy]
        kinds[sample] = firsts[key] = first if same else sample


@inline
def _profile(
    call: Array, own: int, counts: Array, totals: Array, weights: Array, out: Array
) -> None:
    """Of one call, by a sample of source `own`. A source whose total is 0 takes no part."""
    held = present = 0
    for allele in call:
        held += allele >= 0
    plain = weighted = 0.0
    for source in range(len(totals)):
        out[source] = 0
        if not totals[source]:
            continue
        present += 1
        for allele in call:
            if allele >= 0:
                like, among = counts[source, allele], totals[source]
                if source == own:
                    among -= held
                    for other in call:
                        like -= other == allele
                out[source] += weights[allele] * like / (among * held)
                plain += like / (among * held)
        weighted += out[source]
    for source in range(len(totals) - 1):
        out[source] -= weighted / present * (totals[source] > 0)
    out[-1] = plain / present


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
    (loci, samples, copies), count = calls.shape, targets.shape[1]
    most = max(calls.max() + 1, 1)
    # Targets, whose source is -1, are counted in a last row.
    counts, carriers, weights = np.zeros((count + 1, most)), np.zeros(most), np.zeros(most)
    typed, totals = np.zeros(count + 1), np.zeros(count)
    profiles, means = np.zeros((samples, count)), np.zeros((count + 1, count))
    firsts, kinds = np.zeros(_SLOTS, np.int32), np.zeros(samples, np.int32)
    alike, distinct = np.zeros(samples, np.int32), np.zeros(samples, np.int32)
    for locus in range(loci):
        _first_of_its_kind(calls, locus, sources, firsts, kinds)
        found = 0
        for sample in range(samples):
            alike[sample] = 0
            alike[kinds[sample]] += 1
            distinct[found] = sample
            found += kinds[sample] == sample

        counts[:], carriers[:], typed[:], means[:] = 0, 0, 0, 0
        for number in range(found):
            sample, held = distinct[number], 0
            for copy in range(copies):
                allele = calls[locus, sample, copy]
                if allele >= 0:
                    held, fresh = held + 1, True
                    for earlier in range(copy):
                        fresh &= calls[locus, sample, earlier] != allele
                    counts[sources[sample], allele] += alike[sample]
                    carriers[allele] += alike[sample] * fresh
            alike[sample] *= held > 0
            typed[sources[sample]] += alike[sample]
        for source in range(count):
            totals[source] = counts[source].sum() if typed[source] >= FEWEST_DONORS else 0
        if not totals.sum():
            continue
        for allele in range(most):
            weights[allele] = typed.sum() / max(carriers[allele], 1)
        for number in range(found):
            sample = distinct[number]
            if alike[sample]:
                own = sources[sample]
                _profile(calls[locus, sample], own, counts, totals, weights, profiles[sample])
                for column in range(count):
                    means[own, column] += profiles[sample, column] * alike[sample] / typed[own]

        donor = target = 0
        for sample in range(samples):
            own, kind = sources[sample], kinds[sample]
            if own >= 0:
                if alike[kind] and totals[own]:
                    donor_weights[donor] += 1
                    for column in range(count):
                        donors[donor, column] += profiles[kind, column] - means[own, column]
                donor += 1
                continue
            for source in range(count if alike[kind] else 0):
                if totals[source]:
                    target_weights[target, source] += 1
                    for column in range(count):
                        gap = profiles[kind, column] - means[source, column]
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
    counts = np.zeros((2, most))
    a, b, weights, expected = np.ones(5), np.ones(5), np.zeros(most), np.zeros(3)
    for locus in range(loci):
        row = calls[locus]
        counts[:] = 0
        for sample in range(samples):
            for copy in range(copies if sources[sample] >= 0 else 0):
                if row[sample, copy] >= 0:
                    counts[sources[sample], row[sample, copy]] += 1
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

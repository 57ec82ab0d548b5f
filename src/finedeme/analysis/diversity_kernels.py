"""The loop over genotypes behind Fst and heterozygosity."""

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel


@kernel
def tally(
    calls: Ints,
    groups: Ints,
    alleles: Ints,
    frequencies: Floats,
    observed: Floats,
    expected: Floats,
) -> None:
    """For each locus and population: allele frequencies, and how often two copies differ.

    `observed` is within a sample and `expected` between samples; -1 where there is no such pair.
    Each sample weighs the same whatever its ploidy. `frequencies` has a row for each allele of
    each locus, and is left at zero where fewer than two samples were called.
    """
    k, copies = observed.shape[1], calls.shape[2]
    first = 0
    for locus in range(len(calls)):
        called, paired, alike, differing = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros(k)
        for sample, group in enumerate(groups):
            known = matches = 0
            for a in range(copies):
                allele = calls[locus, sample, a]
                known += allele >= 0
                for b in range(a):
                    matches += (allele >= 0) & (allele == calls[locus, sample, b])
            if group < 0 or known == 0:
                continue
            weight = 1 / known
            for a in range(copies):
                if calls[locus, sample, a] >= 0:
                    frequencies[first + calls[locus, sample, a], group] += weight
            called[group] += 1
            alike[group] += (known + 2 * matches) * weight * weight
            if known > 1:
                paired[group] += 1
                differing[group] += 1 - 2 * matches / (known * (known - 1))
        for group in range(k):
            n, matching = called[group], -alike[group]
            for row in range(first, first + alleles[locus]):
                matching += frequencies[row, group] ** 2
                frequencies[row, group] *= 1 / n if n > 1 else 0
            observed[locus, group] = differing[group] / paired[group] if paired[group] else -1
            expected[locus, group] = max(1 - matching / (n * (n - 1)), 0) if n > 1 else -1
        first += alleles[locus]

"""Counting alleles, by locus and by sample."""

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel


@kernel
def tally(
    calls: Ints, alleles: Ints, typed: Ints, sample_typed: Ints, copies: Ints, hets: Floats
) -> None:
    """Add to `alleles` (loci x alleles) and `typed` by locus, and to the others by sample.

    A call's heterozygosity is the chance that two of its copies differ, whatever the ploidy.
    """
    loci, samples, width = calls.shape
    for locus in range(loci):
        row = calls[locus].ravel()
        for allele in range(alleles.shape[1]):
            found = 0
            for at in range(len(row)):
                found += row[at] == allele
            alleles[locus, allele] = found
        called = 0
        if width == 2:  # the usual case, in a loop that vectorises
            for sample in range(samples):
                first, second = row[2 * sample], row[2 * sample + 1]
                known = (first >= 0) + (second >= 0)
                called += known > 0
                sample_typed[sample] += known > 0
                copies[sample] += known
                hets[sample] += (known == 2) & (first != second)
        else:
            for sample in range(samples):
                call = calls[locus, sample]
                known = unlike = 0
                for a in range(width):
                    known += call[a] >= 0
                    for b in range(a):
                        unlike += (call[a] >= 0) & (call[b] >= 0) & (call[a] != call[b])
                called += known > 0
                sample_typed[sample] += known > 0
                copies[sample] += known
                hets[sample] += 2 * unlike / max(known * (known - 1), 1)
        typed[locus] = called


@kernel
def count_carried(calls: Ints, alleles: Ints, ploidy: Ints, dosages: Ints) -> None:
    """Each sample's copies of one allele for each locus; -1 unless the call is whole."""
    loci, samples, width = calls.shape
    for locus in range(loci):
        row, allele, out = calls[locus].ravel(), alleles[locus], dosages[locus]
        if width == 2:
            for sample in range(samples):
                first, second = row[2 * sample], row[2 * sample + 1]
                whole = (first >= 0) + (second >= 0) == ploidy[sample]
                out[sample] = (first == allele) + (second == allele) if whole else -1
        else:
            for sample in range(samples):
                known = carried = 0
                for copy in range(width):
                    known += calls[locus, sample, copy] >= 0
                    carried += calls[locus, sample, copy] == allele
                out[sample] = carried if known == ploidy[sample] else -1

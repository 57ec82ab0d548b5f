"""One pass over the genotypes, and the allele dosages that the other checks work on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci, Piece
from finedeme.quality import survey_kernels


@dataclass(frozen=True, eq=False)
class Variants:
    """Every allele but the commonest of its locus, in the order of the loci. A SNP has one."""

    locus: Ints
    allele: Ints
    count: Ints
    copies: Ints
    """Of all alleles at the locus."""

    def __len__(self) -> int:
        return len(self.locus)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Variants":
        return Variants(self.locus[rows], self.allele[rows], self.count[rows], self.copies[rows])

    @property
    def frequency(self) -> Floats:
        return self.count / self.copies

    def thinned(self, most: int) -> "Variants":
        return self[evenly(len(self), most)]


class Survey(NamedTuple):
    loci: Loci
    variants: Variants
    call_rate: Floats
    """Of each locus. The fields below are of each sample."""
    typed: Ints
    hets: Floats
    ploidy: Ints

    def dosages(self, variants: Variants, samples: Ints | None = None) -> Ints:
        """Variants x samples: the copies carried, or -1 where the call is missing."""
        ploidy = self.ploidy if samples is None else self.ploidy[samples]
        dosages = np.empty((len(variants), len(ploidy)), np.int8)
        starts = np.cumsum([0, *(len(piece.calls) for piece in self.loci.pieces)])
        edges = np.searchsorted(variants.locus, starts)
        for number in np.flatnonzero(np.diff(edges)):
            rows = slice(edges[number], edges[number + 1])
            piece = self.loci.pieces[number].part(variants.locus[rows] - starts[number])
            calls = (piece if samples is None else piece.select(samples)).read()
            survey_kernels.count_carried(calls, variants.allele[rows], ploidy, dosages[rows])
        return dosages


def evenly(count: int, most: int) -> Ints:
    """Up to `most` indices below `count`, evenly spaced."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)


def survey(loci: Loci, runtime: Runtime) -> Survey:
    """Count the alleles and calls of at least one locus."""
    totals = np.zeros((3, len(loci.names)))
    found, typed_samples, start = [], [], 0
    for variants, typed, by_sample in runtime.map(_survey_piece, loci.pieces):
        variants[0] += start
        start += len(typed)
        found.append(variants)
        typed_samples.append(typed)
        totals += by_sample
    calls, copies, hets = totals
    ploidy = np.maximum(np.rint(copies / np.maximum(calls, 1)), 1).astype(np.int8)
    call_rate = np.concatenate(typed_samples) / len(loci.names)
    every = Variants(*np.concatenate(found, axis=1))
    return Survey(loci, every, call_rate, calls.astype(np.int64), hets, ploidy)


def _survey_piece(piece: Piece) -> tuple[Ints, Ints, Floats]:
    calls = piece.read()
    loci, samples, _ = calls.shape
    alleles = np.zeros((loci, int(calls.max(initial=0)) + 1), np.int64)
    typed, by_sample = np.zeros(loci, np.int64), np.zeros((2, samples), np.int32)
    hets = np.zeros(samples, np.float32)
    survey_kernels.tally(calls, alleles, typed, by_sample[0], by_sample[1], hets)
    copies = alleles.sum(axis=1)
    alleles[np.arange(loci), alleles.argmax(axis=1)] = 0
    locus, allele = np.nonzero(alleles)
    variants = np.array([locus, allele, alleles[locus, allele], copies[locus]])
    return variants, typed, np.vstack([by_sample, hets])

"""How often the alleles of two samples differ: the counts that kinship is made from."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Floats, Ints
from finedeme.quality import kinship_kernels
from finedeme.quality.survey import Survey, Variants, evenly

SITES = 16_384
BLOCKS = 16
"""Runs of neighbouring sites, whose scatter shows the noise in kinship."""
COMMON = 0.05
CLONE = 0.1
"""Clones differ by less than this share of what their neighbours do."""
PROBE = 32


class Counts(NamedTuple):
    """Of pairs of samples, over the sites typed in both."""

    weight: Floats
    """In proportion to the diversity of those sites, so that pairs with other gaps compare."""
    between: Floats
    """Differences between a random allele of each. Ploidy and inbreeding do not change its mean."""
    first_hets: Floats
    second_hets: Floats

    def at(self, pairs: Array | int) -> "Counts":
        return Counts(*(values[pairs] for values in self))

    @property
    def hets(self) -> Floats:
        return np.maximum((self.first_hets + self.second_hets) / 2, np.float32(1e-6))

    @property
    def distance(self) -> Floats:
        """Infinite for samples with no site in common."""
        nothing = np.full_like(self.weight, np.inf)
        return np.divide(self.between, self.weight, out=nothing, where=self.weight > 0)

    @property
    def king(self) -> Floats:
        """KING's robust kinship (Manichaikul et al. 2010), for any ploidy."""
        return ((self.first_hets + self.second_hets) / 2 - self.between) / self.hets

    @property
    def king_error(self) -> Floats:
        """The most that its standard error can be in strangers, if sites are independent."""
        return np.sqrt(0.375 / self.hets)


class Bits(NamedTuple):
    bits: Ints
    """Samples x planes x words. Each block has the same number of words."""
    weights: Ints
    ploidy: Ints

    def compare(self, rows: Ints, columns: Ints) -> Floats:
        """The fields of `Counts` x rows x columns."""
        counts = np.empty((4, len(rows), len(columns)), np.float32)
        kinship_kernels.compare(self.bits, self.weights, self.ploidy, rows, columns, counts)
        return counts

    def block(self, number: int, samples: Ints) -> "Bits":
        length = len(self.weights) // BLOCKS
        words = slice(number * length, (number + 1) * length)
        bits = np.ascontiguousarray(self.bits[samples, :, words])
        return Bits(bits, self.weights[words], self.ploidy[samples])


def pack(survey: Survey) -> tuple[Bits, Bits]:
    """Two interleaved sets of variants: a quarter that screens all pairs, and the rest."""
    variants = _informative(survey.variants)
    blocks = np.array_split(np.arange(len(variants)), BLOCKS)
    screening, paralogous = _pack(survey, [variants[block[::4]] for block in blocks])
    others, more = _pack(survey, [variants[np.delete(block, np.s_[::4])] for block in blocks])
    probe = evenly(len(survey.ploidy), PROBE)
    hets = others.bits[probe, 1] & ~others.bits[probe, survey.ploidy[probe]]
    every, elsewhere = (np.bitwise_count(sites).sum(axis=1) for sites in (hets, hets & ~more))
    # In a study that is mostly one clone, nearly all heterozygous sites are shared by right.
    if np.mean(elsewhere < CLONE * every) < 0.5:
        screening.bits[:, 0] &= ~paralogous
        others.bits[:, 0] &= ~more
    return screening, others


def _informative(variants: Variants) -> Variants:
    """Common variants from all over the genome, made up with the next commonest if they are few."""
    variants = variants[variants.count > 1]
    if len(variants) > SITES:
        frequency = variants.frequency
        variants = variants[frequency >= min(np.partition(frequency, -SITES)[-SITES], COMMON)]
    return variants.thinned(SITES)


def _pack(survey: Survey, blocks: list[Variants]) -> tuple[Bits, Ints]:
    """Also marks sites with more heterozygotes than any population has: collapsed paralogues."""
    ploidy = survey.ploidy
    n, planes, words = len(ploidy), int(ploidy.max()) + 1, -(-len(blocks[0]) // 64)
    bits = np.zeros((n, planes, BLOCKS, words), np.uint64)
    weights = np.zeros((BLOCKS, words), np.uint32)
    paralogous = np.zeros((BLOCKS, words * 64), bool)
    pairs = 2 / np.maximum(ploidy * (ploidy - np.float32(1)), 1)
    for number, variants in enumerate(blocks):
        # Sites of like diversity share a word, so that one weight serves them all.
        diversity = variants.frequency * (1 - variants.frequency)
        order = np.argsort(diversity, kind="stable")
        word = np.arange(len(order)) // 64
        sums = np.bincount(word, diversity[order], words)
        weights[number] = np.ceil(1000 * sums / np.maximum(np.bincount(word, None, words), 1))
        dosages = survey.dosages(variants)[order]
        packed = np.zeros((planes, words, n), np.uint64)
        kinship_kernels.pack(dosages, packed)
        bits[:, :, number] = packed.transpose(2, 0, 1)
        typed = np.count_nonzero(dosages >= 0, axis=1)
        carried = np.maximum(dosages, 0).astype(np.float32)
        hets = (carried * (ploidy - carried)) @ pairs
        paralogous[number, : len(order)] = hets > 0.5 * typed + 1.5 * np.sqrt(typed)
    mask = np.packbits(paralogous, bitorder="little").view(np.uint64)
    return Bits(bits.reshape(n, planes, -1), weights.ravel(), ploidy), mask

"""How often the alleles of two samples differ: the counts that kinship is made from."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.runtime import Runtime
from finedeme.quality import kinship_kernels
from finedeme.quality.neighbour_kernels import VARIANCE
from finedeme.quality.survey import Survey, Variants, evenly
from finedeme.quality.tile_kernels import BOTH, HET, LANES, NONE, PLANES, TYPED, compare_tiles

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
        return np.sqrt(VARIANCE / self.hets)


class Bits(NamedTuple):
    bits: Ints
    """Samples x planes x words. Each block has the same number of words."""
    weights: Ints
    ploidy: Ints

    def compare(self, first: Ints, second: Ints) -> Floats:
        """The fields of `Counts` x pairs. The two arrays of samples are broadcast."""
        if first.shape != second.shape:
            first, second = (each.copy() for each in np.broadcast_arrays(first, second))
        counts = np.empty((4, *first.shape), np.float32)
        kinship_kernels.compare(*self, first.ravel(), second.ravel(), counts.reshape(4, -1))
        return counts

    def compare_all(self, row: int, column: int, counts: Floats) -> None:
        """Fill fields x rows x columns from these two samples on, as far as there are samples."""
        samples, (_, rows, columns) = np.arange(len(self.ploidy)), counts.shape
        found = self.compare(samples[row : row + rows, None], samples[column : column + columns])
        counts[:, : found.shape[1], : found.shape[2]] = found

    def block(self, number: int, samples: Ints) -> "Bits":
        length = len(self.weights) // BLOCKS
        words = slice(number * length, (number + 1) * length)
        bits = np.ascontiguousarray(self.bits[samples, :, words])
        return Bits(bits, self.weights[words], self.ploidy[samples])


class Tiles(NamedTuple):
    """The `Bits` of haploids and diploids, laid out to compare all pairs five times faster."""

    bits: Ints
    weights: Ints
    hets: Floats
    weight: float
    """Of the typed sites, if they are the same in every sample; otherwise 0."""

    @classmethod
    def of(cls, part: Bits, multiple: int) -> "Tiles":
        """With empty samples added, up to a `multiple` of samples."""
        n, _, words = part.bits.shape
        typed, some, every = part.bits[:, 0], part.bits[:, 1], part.bits[np.arange(n), part.ploidy]
        het, room = some & ~every & typed, [(0, -n % multiple), (0, 0)]
        bits = _zeros((n + room[0][1]) // LANES, words, PLANES, LANES)
        for plane, sites in {
            NONE: typed & ~some,
            HET: het,
            BOTH: typed & every,
            TYPED: typed,
        }.items():
            bits[:, :, plane] = np.pad(sites, room).reshape(-1, LANES, words).transpose(0, 2, 1)
        hets = np.pad(np.bitwise_count(het).sum(axis=1, dtype=np.float32), room[0])
        weight = np.bitwise_count(typed[0]) @ part.weights if (typed == typed[0]).all() else 0
        return cls(bits, part.weights, hets, float(weight))

    def compare_all(self, row: int, column: int, counts: Floats) -> None:
        """As for `Bits`, but both fields of heterozygotes get their mean."""
        assert max(row + counts.shape[1], column + counts.shape[2]) <= len(self.hets)
        compare_tiles(*self, row, column, counts)


def pack(survey: Survey, runtime: Runtime) -> tuple[Bits, Bits]:
    """Two interleaved sets of variants: a quarter that screens all pairs, and the rest."""
    variants, ploidy = _informative(survey.variants), survey.ploidy
    blocks = np.array_split(np.arange(len(variants)), BLOCKS)
    longest, planes = len(blocks[0]), int(ploidy.max()) + 1
    quarter = -(-longest // 4)
    words = [-(-sites // 64) for sites in (quarter, longest - quarter)]
    bits = [_zeros(len(ploidy), planes, BLOCKS, count) for count in words]

    def pack_block(number: int) -> list[tuple[Ints, Ints]]:
        some = variants[blocks[number]]
        dosages, rows = survey.dosages(some), np.arange(len(some))
        sets = zip((rows[::4], rows[rows % 4 > 0]), bits, strict=True)
        return [_pack(some, dosages, at, ploidy, out[:, :, number]) for at, out in sets]

    packed = zip(*runtime.here(pack_block, range(BLOCKS)), strict=True)
    weights, (paralogous, more) = zip(
        *(map(np.concatenate, zip(*each, strict=True)) for each in packed), strict=True
    )
    screening, others = (
        Bits(each.reshape(len(ploidy), planes, -1), scale, ploidy)
        for each, scale in zip(bits, weights, strict=True)
    )
    probe = evenly(len(survey.ploidy), PROBE)
    hets = others.bits[probe, 1] & ~others.bits[probe, survey.ploidy[probe]]
    every, elsewhere = (np.bitwise_count(sites).sum(axis=1) for sites in (hets, hets & ~more))
    # In a study that is mostly one clone, nearly all heterozygous sites are shared by right.
    if np.mean(elsewhere < CLONE * every) < 0.5:
        screening.bits[:, 0] &= ~paralogous
        others.bits[:, 0] &= ~more
    return screening, others


def _zeros(*shape: int) -> Ints:
    """Words that start on a line of the cache, which saves a quarter of the time in comparing."""
    words = np.zeros(np.prod(shape) + 8, np.uint64)
    return words[-words.ctypes.data % 64 // 8 :][: len(words) - 8].reshape(shape)


def _informative(variants: Variants) -> Variants:
    """Common variants from all over the genome, made up with the next commonest if they are few."""
    variants = variants[variants.count > 1]
    if len(variants) > SITES:
        frequency = variants.frequency
        variants = variants[frequency >= min(np.partition(frequency, -SITES)[-SITES], COMMON)]
    return variants.thinned(SITES)


def _pack(
    variants: Variants, dosages: Ints, rows: Ints, ploidy: Ints, bits: Ints
) -> tuple[Ints, Ints]:
    """Fill `bits` (samples x planes x words) with these rows of the variants and their dosages.

    Returns the words' weights, and a mask of the sites that have more heterozygotes than any
    population has: collapsed paralogues.
    """
    n, planes, words = bits.shape
    # Sites of like diversity share a word, so that one weight serves them all.
    diversity = variants.frequency * (1 - variants.frequency)
    order, word = rows[np.argsort(diversity[rows], kind="stable")], np.arange(len(rows)) // 64
    sums = np.bincount(word, diversity[order], words)
    weights = np.ceil(1000 * sums / np.maximum(np.bincount(word, None, words), 1))
    halves, totals = np.zeros((planes, 2 * words, n), np.uint32), np.zeros((2, 64 * words))
    kinship_kernels.pack(dosages, order, ploidy, halves, totals)
    bits.view(np.uint32)[:] = halves.transpose(2, 0, 1)
    typed, hets = totals
    paralogous = np.packbits(hets > 0.5 * typed + 1.5 * np.sqrt(typed), bitorder="little")
    return weights.astype(np.uint32), paralogous.view(np.uint64)

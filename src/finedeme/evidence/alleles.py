"""How alike samples are in each block of the genome, from their alleles."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence import kernels
from finedeme.evidence.large.graph import Graph
from finedeme.evidence.likeness import membership
from finedeme.evidence.linked_loci import MOST_SAMPLES, linked_sets
from finedeme.io.loci import Loci
from finedeme.io.study import Study

BLOCKS = 20
MOST_CHROMOSOMES = 200
"""More are taken to be contigs, whose order tells nothing of their linkage."""
MOST_SITES = 1 << 19
MOST_CELLS = 1 << 30
"""Samples x sites, a byte each. Past either limit, sites are thinned evenly."""
LEAST_VARIANCE = 0.025
"""Added to each allele's p(1 - p), so that no single rare allele outweighs the others."""
_CELLS_AT_ONCE = 1 << 22
_MOST_REMEMBERED = 1 << 26


class Drift(NamedTuple):
    """Blocks x samples, which sum over blocks to shares of a reference's diversity."""

    inbreeding: Floats
    """The kinship of a sample's own copies; NaN for a haploid."""
    remoteness: Floats
    """How much more a sample differs from the reference's members than they do from each other."""


class Alleles:
    """Samples x columns of allele counts: one column for each allele but a locus's commonest."""

    def __init__(self, counts: Ints, edges: Ints) -> None:
        self.counts, self.edges = counts, edges
        self._remembered: dict[bytes, Floats] = {}

    @classmethod
    def of(
        cls, study: Study, names: Sequence[str], most_sites: int = MOST_SITES, blocks: int = BLOCKS
    ) -> "Alleles":
        loci, sites = study.loci().select(names), study.sites
        step = -(-len(loci) // min(most_sites, MOST_CELLS // len(names)))
        counts, rows = _count(loci, step)
        chromosomes, positions = sites.chromosomes()[1][rows], sites.position[rows]
        if not positions.any() or len(np.unique(chromosomes)) > MOST_CHROMOSOMES:
            # Linked loci move together. The rest keep their order, which may be the genome's.
            runs, first = np.unique(
                np.column_stack([chromosomes, rows]), axis=0, return_inverse=True
            )
            scores = cls(counts, np.array([0, len(rows)]))._some_scores()
            chromosomes = linked_sets(scores, first.ravel(), len(runs) // (2 * blocks))
        order = np.lexsort((positions, chromosomes))
        if (np.diff(order) < 0).any():
            for row in counts:
                row[:] = row[order]
        return cls(counts, _edges(chromosomes[order], rows[order], blocks))

    def _some_scores(self) -> Floats:
        n, columns = self.counts.shape
        samples = np.linspace(
            0, n - 1, min(n, MOST_SAMPLES, _MOST_REMEMBERED // columns + 1)
        ).astype(np.int64)
        return np.hstack([scores for *_, scores in self._scores(samples, *self._standard(samples))])

    @property
    def blocks(self) -> int:
        return len(self.edges) - 1

    def _counted(self, members: Ints) -> Floats:
        moments = np.zeros((3, self.counts.shape[1]), np.float32)
        kernels.add_moments(self.counts, members, moments)
        return moments

    def _moments(self, members: Ints) -> Floats:
        if (key := members.tobytes()) not in self._remembered:
            if len(self._remembered) * 3 * self.counts.shape[1] > _MOST_REMEMBERED:
                self._remembered.popitem()
            self._remembered[key] = self._counted(members)
        return self._remembered[key]

    def _standard(self, members: Ints) -> tuple[Floats, Floats]:
        """The members' allele frequencies, and each column's weight."""
        typed, total, _ = self._moments(members)
        means = total / np.maximum(typed, 1)
        return means, (typed > 1) / np.sqrt(means * (1 - means) + np.float32(LEAST_VARIANCE))

    def _scores(
        self, samples: Ints, means: Floats, weights: Floats, only: int | None = None
    ) -> Iterator[tuple[int, slice, Floats]]:
        """Stretches of columns, each with its block and the samples' standard scores there."""
        step = max(1024, _CELLS_AT_ONCE // len(samples))
        for block in range(self.blocks) if only is None else [only]:
            first, last = self.edges[block : block + 2].tolist()
            for start in range(first, last, step):
                span = slice(start, min(start + step, last))
                scores = np.empty((len(samples), span.stop - start), np.float32)
                kernels.standardise(self.counts, samples, start, means[span], weights[span], scores)
                yield block, span, scores

    def among(self, members: Ints) -> Floats:
        blocks = np.zeros((self.blocks, len(members), len(members)), np.float32)
        for block, _, scores in self._scores(members, *self._standard(members)):
            blocks[block] += scores @ scores.T
        return blocks

    def towards(self, samples: Ints, groups: Sequence[Ints], within: Ints) -> Floats:
        means, weights = self._standard(within)
        moments, own = [self._moments(group) for group in groups], membership(samples, groups)
        sums = np.zeros((self.blocks, len(samples), len(groups)))
        for block, span, scores in self._scores(samples, means, weights):
            typed, total = np.array([one[:2, span] for one in moments]).transpose(1, 0, 2)
            sums[block] += scores @ ((total - typed * means[span]) * weights[span]).T
            sums[block] -= np.einsum("ij,ij->i", scores, scores)[:, None] * own
        others = np.maximum(np.array([len(group) for group in groups]) - own, 1)
        typed = np.array([np.count_nonzero(self.counts[sample]) for sample in samples])
        return sums / others / np.maximum(typed, 1)[:, None]

    def graphs(self, members: Ints) -> list[Graph]:
        means, weights = self._standard(members)
        own = np.zeros((self.blocks, len(members), 1), np.float32)
        for block, _, scores in self._scores(members, means, weights):
            own[block, :, 0] += np.einsum("ij,ij->i", scores, scores)
        scales = np.maximum(own.sum(axis=0), 1e-30) ** -0.5  # gaps change a sample's spread

        def times(block: int, columns: Floats) -> Floats:
            columns = columns * scales
            columns -= scales * (columns.sum(axis=0) / scales.sum())
            sums = -own[block] * columns
            for *_, scores in self._scores(members, means, weights, block):
                sums += scores @ (scores.T @ columns)
            return np.asarray(sums * scales)

        blocks = range(self.blocks)
        return [Graph(len(members), [partial(times, b) for b in blocks], [b > 0 for b in blocks])]

    def drift(self, samples: Ints, members: Ints, less: Ints) -> Drift:
        """Against the `members`, `less` some of them and less the sample itself."""
        moments = self._moments(members) - self._counted(less)
        insiders = np.isin(samples, members) & ~np.isin(samples, less)
        sums = np.zeros((len(samples), self.blocks, 4))
        for sample, inside, own in zip(samples, insiders, sums, strict=True):
            kernels.own_drift(self.counts[sample], moments, float(inside), self.edges, own)
        scales = sums[..., 2:].sum(axis=1, keepdims=True)
        return Drift(*(sums[..., :2] / np.where(scales > 0, scales, np.nan)).T)

    def kinship(self, few: Ints, members: Ints) -> float:
        """Between two of the `few` on average, against the other `members`, as `drift` is."""
        m, first, second = own = self._counted(few)
        n, total, squares = self._moments(members) - own
        used = (m > 1) & (n > 1)
        m, first, second, n = m[used], first[used], second[used], n[used]
        p = total[used] / n
        noise = (squares[used] / n - p**2) / (n - 1)
        shared = (first**2 - second) / (m * (m - 1)) - 2 * p * first / m + p**2 - noise
        return float(shared.sum() / max((p * (1 - p) + noise).sum(), 1e-30))


def _count(loci: Loci, step: int) -> tuple[Ints, Ints]:
    """The counts at every `step`th locus, and each column's locus."""
    parts, rows, done = [], [], 0
    for piece in loci.between(0, len(loci), step):
        calls = piece.read()
        present = np.zeros((len(calls), int(calls.max(initial=0)) + 1), np.int64)
        kernels.list_alleles(calls, present)
        present[np.arange(len(calls)), present.argmax(axis=1)] = 0
        locus, allele = map(np.ascontiguousarray, np.nonzero(present))
        parts.append(np.empty((len(locus), len(loci.names)), np.uint8))
        kernels.count_alleles(calls, locus, allele, parts[-1])
        rows.append((done + locus) * step)
        done += len(calls)
    counts = np.empty((len(loci.names), end := sum(map(len, parts))), np.uint8)
    while parts:
        part = parts.pop()
        counts[:, end - len(part) : end] = part.T
        end -= len(part)
    return counts, np.concatenate(rows)


def _edges(chromosomes: Ints, loci: Ints, blocks: int) -> Ints:
    """Nearly equal runs of columns, which end with a chromosome where one ends nearby."""
    even = np.linspace(0, len(loci), blocks + 1)

    def nearest_end(keys: Ints) -> Ints:
        ends = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
        return ends[np.searchsorted((ends[1:] + ends[:-1]) / 2, even)]

    ends = nearest_end(chromosomes)
    return np.unique(np.where(np.abs(ends - even) <= even[1] / 2, ends, nearest_end(loci)))

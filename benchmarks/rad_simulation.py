"""A quick simulator of RAD loci, with the faults of real ones.

Populations split from one ancestor at one moment, and each group of linked loci has its own
coalescent tree. A haplotype is a number whose bits are its SNPs.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np

from finedeme.io.loci import Loci, Piece


@dataclass(frozen=True)
class Design:
    sizes: tuple = (80,)
    fst: float = 0.0
    loci: int = 3000
    snps: int = 4
    missing: float = 0.0
    batch_missing: float = 0.0
    """Further loss in every fourth sample."""
    dropout: float = 0.0
    """Share of loci where a mutation has destroyed the cut site of some haplotypes."""
    shallow: float = 0.0
    """Share of the batch's heterozygotes that are called as homozygotes."""
    linked: int = 1
    """Mean number of loci on one tree. They are listed in random order."""
    siblings: int = 0
    """Pairs of full siblings: samples 0 and 1, 2 and 3, and so on."""


class Sample(NamedTuple):
    calls: np.ndarray  # loci x samples x 2
    snps: int
    truth: np.ndarray

    @property
    def names(self):
        return tuple(f"s{i}" for i in range(len(self.truth)))

    def spellings(self):
        return ["".join("AC"[h >> s & 1] for s in range(self.snps)) for h in range(1 << self.snps)]

    def loci(self):
        bases = np.frombuffer("".join(self.spellings()).encode(), np.uint8).copy()
        starts = np.zeros(len(self.calls), np.int64)
        return Loci(self.names, (Piece(self.calls, starts + self.snps, starts, bases),))

    def write(self, path):
        """As RADpainter's haplotype matrix."""
        spelled = self.spellings()
        cells = [[a if a == b else f"{a}/{b}" for b in spelled] + [""] for a in spelled]
        cells = np.array([*cells, [""] * len(cells[0])], object)
        with Path(path).open("w") as file:
            print(*self.names, sep="\t", file=file)
            for locus in self.calls:
                file.write("\t".join(cells[locus[:, 0], locus[:, 1]].tolist()) + "\n")


def simulate(design, seed):
    rng = np.random.default_rng(seed)
    n = sum(design.sizes)
    tree = np.cumsum(rng.random(design.loci) * design.linked < 1)
    sizes, split = 2 * np.array(design.sizes), -np.log1p(-design.fst)
    # The last "SNP" is the cut site.
    haplotypes = _haplotypes(rng, sizes, split, tree, design.snps + 1).reshape(-1, n, 2)

    for first in range(0, 2 * design.siblings, 2):
        parents = haplotypes[:, first : first + 2].copy()
        for child, parent in np.ndindex(2, 2):
            passed = rng.integers(2, size=tree[-1] + 1)[tree]
            haplotypes[:, first + child, parent] = parents[np.arange(len(tree)), parent, passed]

    calls = haplotypes & ((1 << design.snps) - 1)
    batch = np.arange(n) % 4 == 0
    unseen = (haplotypes > calls) & (rng.random((design.loci, 1, 1)) < design.dropout)
    unseen[:, :, 0] |= batch & (rng.random((design.loci, n), np.float32) < design.shallow)
    calls = np.where(unseen, calls[:, :, ::-1], calls)
    rate = 1 - (1 - design.missing) * (1 - design.batch_missing * batch)
    calls[
        unseen[:, :, 0] & unseen[:, :, 1] | (rng.random((design.loci, n), np.float32) < rate)
    ] = -1
    truth = np.repeat(np.arange(len(design.sizes)), design.sizes)
    return Sample(calls[rng.permutation(design.loci)], design.snps, truth)


@numba.njit(cache=True)
def _haplotypes(rng, sizes, split, tree, snps):
    tips = sizes.sum()
    haplotypes = np.empty((len(tree), tips), np.int8)
    parent, length = _tree(rng, sizes, split)
    for locus in range(len(tree)):
        if locus and tree[locus] != tree[locus - 1]:
            parent, length = _tree(rng, sizes, split)
        state = np.zeros(len(parent) + 1, np.int8)
        for snp in range(snps):
            state[np.searchsorted(length, rng.random() * length[-1])] |= 1 << snp
        for node in range(len(parent) - 1, -1, -1):
            state[node] |= state[parent[node]]
        for tip in range(tips):
            haplotypes[locus, tip] = state[tip]
    return haplotypes


@numba.njit(cache=True)
def _tree(rng, sizes, split):
    """Each node's parent, and the running total of the branch lengths."""
    tips = sizes.sum()
    parent, born = np.empty(2 * tips - 2, np.int64), np.zeros(2 * tips - 1)
    live = np.empty(tips, np.int64)
    nodes, first, top = tips, np.int64(0), np.int64(0)
    for population in range(len(sizes) + 1):
        bottom, now, end = 0, split, np.inf
        if population < len(sizes):
            bottom, now, end = top, 0.0, split
            for tip in range(first, first + sizes[population]):
                live[top] = tip
                top += 1
            first += sizes[population]
        for k in range(top - bottom, 1, -1):
            now += rng.standard_exponential() / (k * (k - 1) / 2)
            if now > end:
                break
            for _ in range(2):
                chosen = bottom + int(rng.random() * (top - bottom))
                parent[live[chosen]] = nodes
                top -= 1
                live[chosen] = live[top]
            live[top], born[nodes] = nodes, now
            top += 1
            nodes += 1
    length = np.empty(len(parent))
    total = 0.0
    for node in range(len(parent)):
        total += born[parent[node]] - born[node]
        length[node] = total
    return parent, length

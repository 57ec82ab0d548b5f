"""Paintings drawn from the copying model, and each site's posterior over the donors."""

from collections.abc import Iterator

import numpy as np

from finedeme.admixture import path_kernels as kernels
from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.painting.linked.copying import LEAST_JUMP

SEGMENT_CELLS = 1 << 17


class Haplotype:
    """One recipient's forward pass. Only the edges of segments are kept, and the rest is redone."""

    def __init__(
        self, donors: Ints, alleles: Ints, allowed: Bools, morgans: Floats, ne: float, mu: float
    ) -> None:
        """`donors` is sites x haplotypes, and `morgans` lead from each site to the next."""
        self._donors, self._alleles, self._mu = donors, np.ascontiguousarray(alleles), mu
        self._jumps = np.maximum(-np.expm1(-ne * np.append(np.inf, morgans)), LEAST_JUMP)
        self._prior = allowed / allowed.sum()
        step = max(SEGMENT_CELLS // len(allowed), int(len(alleles) ** 0.5))
        self._spans = [
            slice(at, min(at + step, len(alleles))) for at in range(0, len(alleles), step)
        ]
        self._rows = np.empty((step + 1, len(allowed)))
        self._edges = [self._prior]
        for number in range(len(self._spans)):
            self._edges.append(self._forward(number)[-1].copy())

    def _forward(self, number: int) -> Floats:
        sites = self._spans[number]
        rows = self._rows[: sites.stop - sites.start + 1]
        rows[0] = self._edges[number]
        kernels.forward(*self._at(sites), rows)
        return rows

    def _at(self, sites: slice) -> tuple[Ints, Ints, Floats, Floats, float]:
        return self._donors[sites], self._alleles[sites], self._jumps[sites], self._prior, self._mu

    def _backwards(self) -> Iterator[tuple[slice, Floats]]:
        return ((self._spans[n], self._forward(n)) for n in reversed(range(len(self._spans))))

    def paintings(self, count: int, rng: np.random.Generator) -> Ints:
        """Paintings x sites: the donor that is copied."""
        paths = np.empty((len(self._alleles) + 1, count), np.int64)
        paths[-1] = rng.choice(len(self._prior), count, p=self._edges[-1])
        for sites, rows in self._backwards():
            kernels.sample(
                rows, self._jumps[sites], self._prior, paths[sites.start : sites.stop + 1], rng
            )
        return paths[1:].T

    def posteriors(self, columns: Ints, width: int) -> Iterator[tuple[slice, Floats]]:
        """Runs of sites from the last to the first, each with sites x the donors' `columns`."""
        values = np.ones(len(self._prior))
        for sites, rows in self._backwards():
            posterior = np.zeros((len(rows) - 1, width))
            kernels.backward(*self._at(sites), rows, values, columns, posterior)
            yield sites, posterior / posterior.sum(axis=1, keepdims=True)

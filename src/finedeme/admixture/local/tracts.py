"""The chain of ancestry tracts along the whole genome, for one batch of pairs of haplotypes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from finedeme.admixture.local import tract_kernels as kernels
from finedeme.admixture.local.calibration import Calibration
from finedeme.admixture.local.tract_kernels import RATE, SHARES, SWITCH
from finedeme.admixture.local.windows import UNLINKED, Bins
from finedeme.data.arrays import Array, Floats
from finedeme.painting.linked.vectors import BATCH, batch_rows

ROUNDS = 12
"""Of expectation maximisation. Calls hardly change after the first few."""
FIRST_RATE, FIRST_SWITCH = 20.0, 5.0
PRIOR_EVENTS = 0.5
"""Jeffreys' prior on the rates and shares, so that no event is ruled out."""


class Posterior(NamedTuple):
    ancestries: Floats
    """Bins x 2 haplotypes x sources x BATCH."""
    unlike: Floats
    """Bins x BATCH: the chance that the two haplotypes' ancestries differ."""


class Chains:
    """`parameters` below have a row for RATE, SWITCH and each of the SHARES, and BATCH columns."""

    def __init__(
        self, logs: Sequence[Array], bins: Sequence[Bins], calibration: Calibration
    ) -> None:
        self.count = count = len(calibration.offsets)
        self._gaps = [each.gaps for each in bins]
        pairs = zip(logs, bins, strict=True)
        self._likelihoods = [_aligned(calibration.likelihoods(*pair)) for pair in pairs]
        longest = max(map(len, self._gaps))
        self._chain = kernels.Chain(
            gaps=self._gaps[0],
            likelihoods=self._likelihoods[0],
            parameters=batch_rows(SHARES + count, np.float32),
            states=batch_rows((longest + 1) * count**2, np.float32),
            totals=batch_rows(longest, np.float32),
            backward=batch_rows(2 * count * (count + 1), np.float32),
            margins=batch_rows(2 * count, np.float32),
        )
        self._posterior = batch_rows(longest * (2 * count + 1), np.float32)

    def even(self, rate: float, switch: float) -> Floats:
        """Parameters that favour no source."""
        column = np.array([rate, switch, *[1 / self.count] * self.count])
        return np.repeat(column[:, None], BATCH, axis=1)

    def fit(self) -> Floats:
        """Each pair's own parameters."""
        parameters = self.even(FIRST_RATE, FIRST_SWITCH)
        morgans = sum(gaps[gaps < UNLINKED].sum() for gaps in self._gaps)
        for _ in range(ROUNDS if morgans else 0):
            events = np.full(parameters.shape, PRIOR_EVENTS)
            for stretch in range(len(self._gaps)):
                events += self._both_ways(stretch, parameters)
            parameters[RATE] = events[RATE] / (2 * morgans)
            parameters[SWITCH] = events[SWITCH] / morgans
            parameters[SHARES:] = events[SHARES:] / events[SHARES:].sum(axis=0)
        return parameters

    def posteriors(self, parameters: Floats) -> Iterator[Posterior]:
        """For each stretch. Each lasts until the next is taken."""
        for stretch, gaps in enumerate(self._gaps):
            self._both_ways(stretch, parameters)
            rows = self._posterior.reshape(-1, 2 * self.count + 1, BATCH)[: len(gaps)]
            yield Posterior(rows[:, :-1].reshape(-1, 2, self.count, BATCH), rows[:, -1])

    def one_sided(self, parameters: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each stretch, bins x sources x BATCH shares of the pair's ancestry: from the bins up
        to each one alone, and from the bins from each one on. Neither depends on the phase."""
        count = self.count
        for gaps, likelihoods in zip(self._gaps, self._likelihoods, strict=True):
            mirrored = _aligned(likelihoods.reshape(len(gaps), -1)[::-1])
            sides = []
            for steps, seen in ((gaps, likelihoods), (np.append(gaps[0], gaps[:0:-1]), mirrored)):
                states = self._forward(steps, seen, parameters).states.reshape(
                    -1, count, count, BATCH
                )
                states = states[1 : len(gaps) + 1]
                sides.append((np.einsum("nabl->nal", states) + np.einsum("nabl->nbl", states)) / 2)
            yield sides[0], sides[1][::-1]

    def _forward(self, gaps: Floats, likelihoods: Floats, parameters: Floats) -> kernels.Chain:
        chain = self._chain._replace(gaps=gaps, likelihoods=likelihoods)
        chain.parameters[:] = parameters
        kernels.forward(chain)
        return chain

    def _both_ways(self, stretch: int, parameters: Floats) -> Floats:
        chain = self._forward(self._gaps[stretch], self._likelihoods[stretch], parameters)
        events = batch_rows(len(parameters), np.float32)
        kernels.backward(chain, events, self._posterior)
        return events


def _aligned(values: Floats) -> Floats:
    rows = batch_rows(values.size // BATCH, np.float32)
    rows.reshape(values.shape)[:] = values
    return rows

"""How alike samples are in each block of the genome, from the painter's blocks."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.data.blocks import Blocks

ENOUGH_CHROMOSOMES = 8
"""From this many, a chromosome that the painter cut is whole again: its pieces are linked."""
_CELLS_AT_ONCE = 1 << 24


class Likeness(Protocol):
    """Samples are numbered as the rows of the coancestry matrix."""

    @property
    def blocks(self) -> int: ...

    def among(self, members: Ints) -> Floats:
        """Blocks x members x members, symmetric, as a new array of single precision."""

    def towards(self, samples: Ints, groups: Sequence[Ints], within: Ints) -> Floats:
        """Blocks x samples x groups: mean likeness to a group's members, leaving oneself out.

        `within` is the group whose allele frequencies are the standard.
        """


class Painted:
    """What each sample copies from each other."""

    def __init__(self, source: Blocks) -> None:
        self.source = source
        places = np.array(source.chromosomes or source.names)
        starts = np.flatnonzero(np.append(True, places[1:] != places[:-1]))
        self.starts = starts if len(starts) >= ENOUGH_CHROMOSOMES else np.arange(len(places))

    @property
    def blocks(self) -> int:
        return len(self.starts)

    def _joined(self, pieces: Floats) -> Floats:
        for number, run in enumerate(np.split(pieces, self.starts[1:])):
            pieces[number] = run.sum(axis=0)
        return pieces[: self.blocks]

    def among(self, members: Ints) -> Floats:
        blocks = self._joined(self.source.among(members))
        for block in blocks:
            block += block.T.copy()
        return blocks

    def towards(self, samples: Ints, groups: Sequence[Ints], within: Ints) -> Floats:
        donors, sizes = np.concatenate(groups), np.array([len(group) for group in groups])
        step = max(1, _CELLS_AT_ONCE // (len(donors) * len(self.source.names)))
        sums = [
            np.add.reduceat(self.source.rows(some, donors), np.cumsum(sizes) - sizes, axis=2)
            for some in np.split(samples, range(step, len(samples), step))
        ]
        others = np.maximum(sizes - membership(samples, groups), 1)
        return self._joined(np.concatenate(sums, axis=1)) / others


class FromDonors(Painted):
    """What each sample copies from fixed donor groups, which stand in for any other groups."""

    def towards(self, samples: Ints, groups: Sequence[Ints], within: Ints) -> Floats:
        rows = self._joined(self.source.rows(samples)).astype(float)
        totals = rows.sum(axis=2, keepdims=True)
        usual = self._joined(self.source.rows(within)).sum(axis=1, keepdims=True, dtype=float)
        usual /= np.maximum(usual.sum(axis=2, keepdims=True), 1e-30)
        # Departures from the usual shares, so that a block with gaps pulls nowhere.
        return (rows - totals * usual) / totals.sum(axis=0)


def membership(samples: Ints, groups: Sequence[Ints]) -> Ints:
    """Samples x groups: 1 where the sample is in the group."""
    members = np.concatenate(groups)
    group_of = np.full(max(members.max(), samples.max()) + 1, -1)
    group_of[members] = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return (group_of[samples, None] == np.arange(len(groups))).astype(int)

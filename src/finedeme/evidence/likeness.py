"""How alike samples are in each block of the genome, from the painter's blocks."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.data.blocks import Blocks
from finedeme.evidence.large import links
from finedeme.evidence.large.graph import Graph

ENOUGH_CHROMOSOMES = 8
"""From this many, a chromosome that the painter cut is whole again: its pieces are linked."""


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

    def graphs(self, members: Ints) -> list[Graph]:
        """The members' likeness to each other without a matrix, in one or more weightings."""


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
        group_of = group_numbers(groups, self.source.width or self.source.values.shape[2])
        sums = self._joined(self.source.by_group(samples, group_of, len(groups)))
        sizes = np.array([len(group) for group in groups], np.float32)
        return sums / np.maximum(sizes - membership(samples, groups), 1)

    def graphs(self, members: Ints) -> list[Graph]:
        runs = np.split(np.arange(len(self.source.names)), self.starts[1:])
        return list(links.graphs(self.source, runs, members))


class FromDonors(Painted):
    """What each sample copies from fixed donor groups, which stand in for any other groups."""

    def towards(self, samples: Ints, groups: Sequence[Ints], within: Ints) -> Floats:
        rows = self._joined(self.source.rows(samples)).astype(float)
        totals = rows.sum(axis=2, keepdims=True)
        usual = self._joined(self.source.rows(within)).sum(axis=1, keepdims=True, dtype=float)
        usual /= np.maximum(usual.sum(axis=2, keepdims=True), 1e-30)
        # Departures from the usual shares, so that a block with gaps pulls nowhere.
        return (rows - totals * usual) / totals.sum(axis=0)

    def graphs(self, members: Ints) -> list[Graph]:
        return []  # the members do not copy from each other


def membership(samples: Ints, groups: Sequence[Ints]) -> Bools:
    """Samples x groups: whether the sample is in the group."""
    count = 1 + max(int(some.max()) for some in (samples, *groups))
    return np.asarray(group_numbers(groups, count)[samples, None] == np.arange(len(groups)))


def group_numbers(groups: Sequence[Ints], samples: int) -> Ints:
    """Each sample's group, or -1."""
    group_of = np.full(samples, -1)
    for number, group in enumerate(groups):
        group_of[group] = number
    return group_of

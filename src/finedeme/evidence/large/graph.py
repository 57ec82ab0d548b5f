"""A large group's likeness as products with it, one for each block of the genome."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from finedeme.data.arrays import Floats

_BLOCKS_PER_HELD_OUT = 6
"""Checking an axis takes far less of the genome than finding it does."""


@dataclass(frozen=True)
class Graph:
    size: int
    products: Sequence[Callable[[Floats], Floats]]
    """Each gives the members' likeness to the others, summed with each column as weights. Equal
    weights give 0, and all members' sums are about as noisy."""
    linked: Sequence[bool]
    """Whether each block continues the chromosome of the one before."""

    def times(self, columns: Floats) -> Floats:
        return sum((product(columns) for product in self.products[1:]), self.products[0](columns))

    def near(self, block: int) -> slice:
        """The block, and those that are linked to it."""
        follower = block + 1 < len(self.linked) and self.linked[block + 1]
        return slice(block - self.linked[block], block + 1 + follower)

    def walk(self, sums: Floats) -> Iterator[tuple[int, Floats]]:
        """Each block, with the total of the `sums` of the blocks that are not `near` it.

        What a block said of the members is not used to read it again, or one shared segment would
        pass for evidence over and over. The caller may replace each block's sums as it goes.
        """
        total, before = sums.sum(axis=0), np.zeros_like(sums[0])
        for block in range(len(self.products)):
            rest = total - sums[block : self.near(block).stop].sum(axis=0)
            if self.linked[block]:
                rest -= before
            before[:] = sums[block]
            yield block, rest

    def parted(self) -> tuple["Graph", "Graph"] | None:
        """Most of the blocks, and some that are unlinked to those; None if there are too few."""
        first = len(self.products) - max(1, round(len(self.products) / _BLOCKS_PER_HELD_OUT))
        end = first - self.linked[first]
        most = Graph(self.size, self.products[:end], self.linked[:end])
        if not end or most.near(0).stop == end:
            return None
        return most, Graph(self.size, self.products[first:], [False, *self.linked[first + 1 :]])

"""Cutting a locus-wise painting into tasks. The cuts depend on the data, never on the threads."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Floats, Ints
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci
from finedeme.painting.donors import Design
from finedeme.painting.locuswise.products import Task, paint_task, precision

TILE = 2048
"""Recipients in one task."""
TASK_PRODUCTS = 1 << 35


class Copied(NamedTuple):
    """Blocks x recipients x donors."""

    shares: Floats
    both: Array
    """The loci typed in both."""


class Painter(NamedTuple):
    loci: Loci
    rows: Ints
    """Each locus's number of alleles; 0 if it is not used."""
    mu: float
    runtime: Runtime

    def among(self, samples: Ints, edges: Sequence[int]) -> Copied:
        """What these samples copy from each other, when all are donors, between `edges`."""
        n, everyone = len(samples), len(self.loci.names)
        tiles = np.array_split(np.arange(n), -(-n // TILE))
        work = np.cumsum(self.rows)
        step = max(TASK_PRODUCTS // (n * len(tiles[0])), 8 * TILE)
        cuts = np.union1d(edges, np.searchsorted(work, np.arange(step, work[-1], step))).tolist()
        tasks, places = [], []
        for start, stop in pairwise(cuts):
            pieces, rows = list(self.loci.between(start, stop)), self.rows[start:stop]
            for tile in tiles:
                tasks.append(Task(pieces, rows, self.mu, everyone, samples[tile], samples))
                places.append(
                    (np.searchsorted(edges, start, "right") - 1, slice(tile[0], tile[-1] + 1))
                )
        shape = len(edges) - 1, n, n
        dtype = precision(everyone) if shape[0] > 1 else float
        copied = Copied(np.zeros(shape, dtype), np.zeros(shape, np.int32))
        for place, (shares, both) in zip(places, self._run(paint_task, tasks), strict=True):
            copied.shares[place] += shares
            copied.both[place] += both
        return copied

    def from_groups(self, design: Design, edges: Sequence[int]) -> Copied:
        from finedeme.painting.locuswise.groups import GroupTask, paint_groups

        tasks = [
            GroupTask(list(self.loci.between(start, stop)), self.rows[start:stop], self.mu, design)
            for start, stop in pairwise(edges)
        ]
        return Copied(*map(np.array, zip(*self._run(paint_groups, tasks), strict=True)))

    def _run(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> Iterator[Any]:
        with self.runtime.progress("Painting", len(tasks)) as bar:
            for result in self.runtime.map(function, tasks):
                bar.update()
                yield result

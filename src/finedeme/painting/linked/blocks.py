"""Cutting the genome into blocks, and the form in which their lengths are kept."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.data.blocks import MOST_CELLS, Blocks, pack, precision
from finedeme.execution.jit import VECTOR_MATH, compiled
from finedeme.painting.donors import Design
from finedeme.painting.linked.copying import edges_of
from finedeme.painting.linked.genome import Stretch

BLOCKS = 16
"""A genome of fewer chromosomes is cut into about this many blocks."""
FEWEST_KEPT, KEPT_PER_CHUNK = 128, 4
"""Donors in a row of a sparse block. Sampling so many adds a few percent to the variance."""
KEPT_FOR_MATRICES = 48, 256
"""Blocks that a sparse matrix is summed from keep as many as there is room for, within these."""


class Layout(NamedTuple):
    cuts: tuple[tuple[int, ...], ...]
    """For each stretch, the sites at which its blocks after the first begin."""
    names: tuple[str, ...]
    sizes: tuple[float, ...]
    chromosomes: tuple[str, ...]
    width: int
    kept: int
    """Donors in a row. If fewer than `width`, the blocks are sparse."""
    matrices: int = 0
    """If the matrix is sparse too, how many more sets of blocks it is kept in."""

    def of_stretch(self, number: int) -> slice:
        first = sum(len(cuts) + 1 for cuts in self.cuts[:number])
        return slice(first, first + len(self.cuts[number]) + 1)

    def zeros(self, rows: int, blocks: slice = slice(None)) -> Blocks:
        shape = len(self.names[blocks]), rows, self.kept
        sparse = self.kept < self.width or self.matrices
        return Blocks(
            self.names[blocks],
            np.zeros(shape, precision(self.width)),
            self.sizes[blocks],
            self.chromosomes[blocks],
            np.zeros(shape, np.min_scalar_type(self.width)) if sparse else None,
            self.width if sparse else None,
        )


def lay_out(stretches: Sequence[Stretch], design: Design, chunks: float, matrices: int) -> Layout:
    """Each stretch is a block, or is cut into blocks of equal cM. No cut breaks the copying.

    `chunks` is about how many a sample has.
    """
    places = [edges_of(stretch.morgans) for stretch in stretches]
    usual = sum(float(edges[-1]) for edges in places) / BLOCKS or 1.0
    cuts, blocks = [], []
    for stretch, edges in zip(stretches, places, strict=True):
        count = max(round(edges[-1] / usual), 1)
        starts = np.searchsorted(edges, edges[-1] * np.arange(count) / count)
        starts = np.unique(np.minimum(starts, stretch.sites - 1))
        cuts.append(tuple(starts[1:].tolist()))
        whole = _span(stretch, 0, stretch.sites)
        for start, stop in pairwise([*starts, stretch.sites]):
            size = float(edges[stop] - edges[start]) or 1.0
            blocks.append((_span(stretch, start, stop), size, whole))
    names, sizes, chromosomes = zip(*blocks, strict=True)
    rows, width = len(names) * len(design.recipients), design.width
    wanted, room = int(KEPT_PER_CHUNK * chunks / len(names)), MOST_CELLS // (2 * rows)
    kept = max(min(wanted, room), FEWEST_KEPT)
    if matrices:
        fewest, most = KEPT_FOR_MATRICES
        kept = max(min(max(wanted, most), room), min(wanted, FEWEST_KEPT), fewest)
    if not matrices and (design.groups or rows * width <= MOST_CELLS or 2 * kept >= width):
        kept = width
    return Layout(tuple(cuts), names, sizes, chromosomes, width, kept, matrices)


def _span(stretch: Stretch, start: int, stop: int) -> str:
    """As in "chr2", "chr21 to chr22" or "chr2:1000-90000"."""
    ends = np.cumsum([len(chromosome.positions) for chromosome in stretch.chromosomes])
    first, last = np.searchsorted(ends, [start, stop - 1], "right")
    chromosome = stretch.chromosomes[first]
    if first != last:
        return f"{chromosome.name} to {stretch.chromosomes[last].name}"
    if stop - start == len(chromosome.positions):
        return chromosome.name
    low, high = chromosome.positions[np.array([start, stop - 1]) - ends[first]]
    return f"{chromosome.name}:{low}-{high}"


def keep(blocks: Blocks, rows: slice, lengths: Floats, recipients: Ints, first: int) -> None:
    """Put blocks x recipients x donors into these rows. `first` numbers the first block."""
    assert blocks.sizes is not None
    shares = lengths / np.array(blocks.sizes, np.float32)[:, None, None]
    if blocks.columns is None:
        blocks.values[:, rows] = pack(shares, blocks.values.dtype)
        return
    values = np.zeros(blocks.values[:, rows].shape, np.float32)
    columns = np.zeros(values.shape, np.uint32)
    donors = np.arange(shares.shape[2], dtype=np.uint32)
    for block, row in np.ndindex(*shares.shape[:2]):
        seed = (first + block) << 24 | recipients[row]
        thin(shares[block, row], donors, seed, values[block, row], columns[block, row])
    blocks.values[:, rows], blocks.columns[:, rows] = pack(values, blocks.values.dtype), columns


@compiled(fastmath=VECTOR_MATH, _nrt=False)
def threshold_for(values: Floats, wanted: float, room: int) -> np.float32:
    """The one at which `thin` keeps `wanted` values on average; 0 if there is room for all."""
    threshold, large = np.float32(np.inf), -1
    while True:
        count, positive, rest = 0, 0, np.float32(0)
        for index in range(len(values)):
            value = values[index]
            count += value >= threshold
            positive += value > 0
            rest += value if value < threshold else np.float32(0)
        if positive <= room:
            threshold = np.float32(0)
        if threshold == 0 or count <= large or count >= wanted:
            return threshold
        threshold, large = np.float32(rest / (wanted - count)), count


@compiled(fastmath=VECTOR_MATH, _nrt=False)
def thin(values: Floats, donors: Ints, seed: int, kept: Floats, columns: Ints) -> None:
    """Fill the zeroed `kept` and `columns` with a sample whose mean is `values`.

    Values above a threshold stay. One below it is raised to it with chance value / threshold, and
    is otherwise dropped. Keeping only the largest would lose what many small values say together.
    """
    wanted = len(kept) - 4 * np.sqrt(len(kept))  # so that chance does not overfill the row
    threshold = threshold_for(values, wanted, len(kept))
    used = 0
    for index in range(len(values)):
        mixed = np.uint64(seed << 24 | np.int64(donors[index])) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
        uniform = np.float32(np.int32(mixed >> np.uint64(40))) * np.float32(2.0**-24)
        if values[index] > uniform * threshold and used < len(kept):
            kept[used], columns[used] = max(values[index], threshold), donors[index]
            used += 1

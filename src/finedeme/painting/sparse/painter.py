"""The sparse painter's part of a piece of work."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.data.blocks import pack
from finedeme.execution.runtime import Runtime, Shared
from finedeme.painting.donors import evenly, left_out
from finedeme.painting.linked.copying import batches, model_of
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.genome import Genome, Stretch
from finedeme.painting.linked.sums import Sums, Task
from finedeme.painting.linked.vectors import BATCH
from finedeme.painting.sparse import kernels
from finedeme.painting.sparse.candidates import (
    DONOR,
    FIRST,
    MOST_SLOTS,
    SLOT,
    Barred,
    Candidates,
    choose,
)
from finedeme.painting.sparse.pbwt import WINDOW, Index, index_of, window_for
from finedeme.painting.sparse.rows import COUNTS, LENGTHS, Rows, Scratch, add_rows

LEAST_JUMP = 1e-9
"""Keeps single precision in range where the map is flat."""
SLOTS = (48, 64, 96, 128)
"""The numbers of donors that may be held at once. The time is in proportion."""
TOLERANCE = 0.1
"""The share of the genome that may go to other donors than with MOST_SLOTS."""
TRIED = 2 * BATCH
"""Haplotypes on which that is measured."""


class SparsePainter(NamedTuple):
    """One stretch, in the form that is cheap to hand to a worker."""

    pbwt: tuple[Shared, ...]
    rest: tuple[Shared, ...]
    """The Morgans between sites; each haplotype's sample and column; the same for the donors; and
    the haplotypes that each sample gives, of which the last, 0, is for nobody."""
    width: int
    balanced: bool
    cuts: tuple[int, ...]
    slots: int

    @classmethod
    def of(
        cls,
        genome: Genome,
        stretch: Stretch,
        alleles: Ints,
        cuts: tuple[int, ...],
        fit: Fit,
        runtime: Runtime,
    ) -> "SparsePainter":
        design, owners, morgans = genome.design, stretch.owners, stretch.morgans
        donors = genome.donors(owners)
        parts = index_of(alleles, donors, cuts, window_for(fit, stretch))
        index = tuple(runtime.share("pbwt", part) for part in parts)
        owners, columns = owners.astype(np.int32), design.columns[owners].astype(np.int32)
        given = np.bincount(owners[donors], minlength=owners[-1] + 2)
        rest = morgans, owners, columns, owners[donors], columns[donors], given
        shared = tuple(runtime.share("panel", part) for part in rest)
        painter = cls(index, shared, design.width, design.balanced, cuts, MOST_SLOTS)
        if len(donors) <= MOST_SLOTS:  # more slots would only stand empty
            return painter._replace(slots=SLOTS[0])
        recipients = np.flatnonzero(np.isin(owners, design.recipients))
        tried = recipients[evenly(len(recipients), TRIED)]
        return painter.with_fewer_slots(fit, tried, owners[tried])

    def with_fewer_slots(self, fit: Fit, haplotypes: Ints, samples: Ints) -> "SparsePainter":
        """The fewest that serve. More are needed where many donors tie, as after a bottleneck."""
        best = Copier(self, fit, samples).shares(haplotypes)
        for slots in SLOTS[:-1]:
            painter = self._replace(slots=slots)
            differences = np.abs(Copier(painter, fit, samples).shares(haplotypes) - best)
            if differences.sum(axis=1).mean() / 2 <= TOLERANCE:
                return painter
        return self._replace(slots=SLOTS[-1])

    @staticmethod
    def memory(sites: int, haplotypes: int) -> tuple[int, int]:
        """About how many bytes a stretch takes, and each thread that paints it."""
        return 2 * sites * haplotypes, sites * (16 * MOST_SLOTS * BATCH // WINDOW + 4 * BATCH)

    def paint(self, task: Task) -> Sums:
        copier, layout = Copier(self, task.fit, task.recipients), task.layout
        count, blocks = len(task.recipients), len(self.cuts) + 1
        sums = Sums.zeros(count, layout, None, task.blocks)
        if layout.kept == layout.width and not layout.matrices:
            for start in range(0, count, BATCH):
                some = slice(start, start + BATCH)
                rows = copier.paint(
                    task, some, sums, Rows.zeros(blocks, len(task.recipients[some]), layout.width)
                )
                pooled = rows.background[..., None] * copier.pool(task.recipients[some])
                sums.fill(task, some, *(rows.values + pooled.astype(np.float32)))
            return sums

        rows = copier.paint(
            task,
            slice(None),
            sums,
            Rows.zeros(blocks, count, layout.kept, 1 + bool(layout.matrices)),
        )
        assert sums.blocks is not None
        for kind, kept in zip((LENGTHS, COUNTS), (sums.blocks, *sums.matrix), strict=False):
            assert kept.columns is not None
            sizes = np.array(kept.sizes, np.float32)[:, None, None]
            kept.values[:] = pack(rows.values[kind] / sizes, kept.values.dtype)
            kept.columns[:] = rows.columns[kind]
        # Blocks that are sparse leave out the background, which is alike for all the donors.
        background, others = rows.background, layout.width - 1
        if layout.matrices:
            for total, known, pooled in zip(sums.totals, rows.sums, background, strict=False):
                total[:, 0] = (known + pooled).sum(axis=0)
            return sums
        for total, pooled in zip(sums.totals, background, strict=False):
            total += (pooled.sum(axis=0)[:, None] / others).astype(np.float32)
            total[np.arange(count), task.recipients] = 0
        known, pooled = rows.sums[COUNTS], background[COUNTS]
        squares = rows.squares + pooled * (2 * known + pooled) / others
        sums.block_squares[:] = (squares / np.maximum(known + pooled, 1e-300)).sum(axis=0)
        return sums


class Copier:
    """One thread's memory for copying BATCH haplotypes at a time."""

    def __init__(self, painter: SparsePainter, fit: Fit, samples: Ints) -> None:
        """For the haplotypes of these samples, which are in order."""
        self.painter, self.index = painter, Index(*(part.get() for part in painter.pbwt))
        morgans, self.owners, self.columns, *self.donors, self.given = (
            part.get() for part in painter.rest
        )
        self.samples, self._barred = samples, samples[:, None]
        if painter.balanced:
            self._barred = left_out(samples, self.donors[0], self.donors[1], painter.width)
        model = model_of(morgans, self.columns[:0], np.float32, fit.ne, fit.mu)
        self.model = model._replace(jump=np.maximum(model.jump, np.float32(LEAST_JUMP)))
        self.found = Candidates.empty(len(self.index.order), painter.slots)
        self.passes = kernels.Passes.zeros(len(morgans) + 1, self.found)
        self.edges = np.searchsorted(self.index.starts, [0, *painter.cuts, len(morgans) + 1])
        self.firsts = np.zeros(len(self.index.starts), np.uint8)
        self.firsts[self.edges] = 1

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.donors[1], minlength=self.painter.width)

    def barred(self, samples: Ints) -> Ints:
        return self._barred[np.searchsorted(self.samples, samples)]

    def pool(self, samples: Ints) -> Floats:
        """Samples x columns: the shares in which the background stands for the donors."""
        sizes = np.tile(self._sizes, (len(samples), 1))
        barred = self.barred(samples)
        columns = (
            np.arange(self.painter.width)
            if self.painter.balanced
            else self.columns[np.searchsorted(self.owners, barred)]
        )
        sizes[np.arange(len(samples))[:, None], columns] -= self.given[barred]
        return sizes / sizes.sum(axis=1, keepdims=True)

    def choose(self, haplotypes: Ints) -> None:
        barred = self.barred(self.owners[haplotypes])
        allowed = len(self.donors[0]) - self.given[barred].sum(axis=1)
        self.passes.priors[:] = 1
        self.passes.priors[:, : len(allowed)] = (
            1 / allowed,
            np.maximum(allowed - self.found.slots, 1) / allowed,
        )
        choose(self.index, Barred.of(barred, self.owners, self.columns), haplotypes, self.found)

    def copy(self) -> None:
        kernels.forward(self.index, self.model, self.found, self.passes)
        kernels.backward(self.index, self.model, self.firsts, self.found, self.passes)

    def shares(self, haplotypes: Ints) -> Floats:
        """Haplotypes x haplotypes: the share of the stretch copied from each known donor."""
        lengths, found = np.zeros((len(haplotypes), len(self.owners))), self.found
        self.firsts[1:-1] = 0  # so that a run's first window holds its whole length
        for batch in batches(len(haplotypes)):
            self.choose(haplotypes[batch])
            self.copy()
            for lane, row in enumerate(lengths[batch]):
                runs = found.runs[lane, : found.counts[lane]]
                cells = runs[:, FIRST] * (found.slots + 1) + runs[:, SLOT]
                np.add.at(row, runs[:, DONOR], self.passes.lengths[cells, lane].astype(float))
        return lengths / max(self.model.edges[-1], 1e-300)

    def paint(self, task: Task, some: slice, sums: Sums, rows: Rows) -> Rows:
        """Fill `rows` for some of the recipients, and add to the `sums` of sparse blocks."""
        recipients = task.recipients[some].astype(np.int32)
        starts, stops = (
            np.searchsorted(self.owners, recipients, side) for side in ("left", "right")
        )
        ploidy = stops - starts
        scratch, step = (
            Scratch.of(self.edges, self.painter.width, self.found.slots),
            BATCH // ploidy.max(),
        )
        for row in range(0, len(recipients), step):
            batch = slice(row, row + step)
            self.choose(np.concatenate([*map(np.arange, starts[batch], stops[batch])]))
            self.copy()
            add_rows(
                self.found, self.passes, self.edges, self.columns, ploidy[batch], row,
                recipients, task.blocks.start, scratch, rows, *sums.totals[:2],
            )  # fmt: skip
        return rows

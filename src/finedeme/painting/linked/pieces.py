"""The long work, cut into pieces of one stretch and some recipients, and added up in order."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.data.blocks import Blocks
from finedeme.execution.resources import check_room
from finedeme.execution.runtime import Runtime, Shared
from finedeme.painting.donors import Design
from finedeme.painting.inflation import Totals, squares
from finedeme.painting.linked.blocks import Layout, keep, lay_out
from finedeme.painting.linked.copying import SEGMENT_BYTES, Painter, Sweep, batches
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.genome import Genome, SharedPanel
from finedeme.painting.linked.vectors import BATCH

MOST_RECIPIENTS = 8 * BATCH
SAVE_SECONDS = 1.0
SAVE_SHARE = 0.03
"""Checkpoints take at most this share of the time."""
_FOREST_BYTES = 1000
"""For each site."""
_CHECKPOINT = "painting"


class Sums(NamedTuple):
    """What painting adds up, with a row for each recipient."""

    totals: Totals
    block_squares: Floats
    """For `pooled_c`."""
    blocks: Blocks | None

    def add(self, part: "Sums", rows: slice, blocks: slice) -> None:
        for total, more in zip(self.totals, part.totals, strict=True):
            total[rows] += more
        self.block_squares[rows] += part.block_squares
        if self.blocks and part.blocks:
            self.blocks.values[blocks, rows] = part.blocks.values
            if self.blocks.columns is not None:
                self.blocks.columns[blocks, rows] = part.blocks.columns


class _Piece(NamedTuple):
    panel: SharedPanel
    unrelated: SharedPanel | None
    """The panel for the blocks, if it is another."""
    alleles: Shared
    owners: Ints
    recipients: Ints
    fit: Fit
    region: float | None
    layout: Layout
    blocks: slice


def memory_needed(genome: Genome, recipients: int, layout: Layout, threads: int) -> int:
    """About how many bytes `paint_pieces` and its result take at their peak."""
    cells = recipients * genome.design.width
    blocks = 4 * len(layout.names) * recipients * layout.kept
    sizes = sorted(s.sites * (int(s.ploidy.sum()) + _FOREST_BYTES) for s in genome.stretches)
    copied = genome.design.groups is not None or bool(genome.genotypes.missingness().any())
    alleles = sum(sizes[-2:]) + copied * sizes[-1]  # the next stretch loads as the last one ends
    each = min(SEGMENT_BYTES, 4 * sizes[-1]) + 50 * MOST_RECIPIENTS * genome.design.width
    return blocks + max(16 * cells + alleles + threads * each, 24 * cells)


def paint_pieces(
    genome: Genome,
    recipients: Ints,
    fit: Fit,
    region: float | None,
    runtime: Runtime,
    unrelated: Design | None = None,
) -> Sums:
    """Paint these samples. A checkpoint is the sum so far, so it does not grow with the pieces.

    With `unrelated`, the blocks come from a second painting, from those donors.
    """
    design, count = genome.design, len(recipients)
    layout = lay_out(genome.stretches, len(design.recipients), design.width)
    check_room(memory_needed(genome, count, layout, runtime.threads))
    size = min(MOST_RECIPIENTS, BATCH * (count // (8 * BATCH) + 1))
    ranges = [slice(start, start + size) for start in range(0, count, size)]
    order = [(number, rows) for number in range(len(genome.stretches)) for rows in ranges]
    work = [genome.stretches[number].sites * len(recipients[rows]) for number, rows in order]

    done, sums = 0, _zeros(count, layout, region, slice(None))
    if saved := runtime.restore(_CHECKPOINT, tuple[int, Sums]):
        done, sums = saved
        runtime.say(f"Resuming after {done} of {len(order)} pieces of painting.")

    def load(number: int) -> _Piece:
        stretch, cuts = genome.stretches[number], layout.cuts[number]
        owners, alleles = stretch.owners, genome.haplotypes(stretch)
        if alleles.min() < 0:
            from finedeme.painting.linked.imputing import fill_gaps  # compiled only if needed

            fill_gaps(genome, alleles, owners, stretch.morgans, fit, runtime)

        def panel(chosen: Design) -> SharedPanel:
            folded = replace(genome, design=chosen).panel(alleles, owners, stretch.morgans, cuts)
            return SharedPanel.of(folded, runtime)

        panels = panel(design), panel(unrelated) if unrelated else None
        shared, blocks = runtime.share("haplotypes", alleles), layout.of_stretch(number)
        return _Piece(*panels, shared, owners, recipients, fit, region, layout, blocks)

    def pieces(start: int) -> Iterator[_Piece]:
        for number, same in groupby(order[start:], itemgetter(0)):
            whole = load(number)
            yield from (whole._replace(recipients=recipients[rows]) for _, rows in same)

    due = time.monotonic() + SAVE_SECONDS
    bar = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with runtime.progress("Painting", sum(work), initial=sum(work[:done]), bar_format=bar) as shown:
        for painted in runtime.map(_paint_piece, pieces(done)):
            number, rows = order[done]
            sums.add(painted, rows, layout.of_stretch(number))
            shown.update(work[done])
            done += 1
            if (now := time.monotonic()) >= due:
                runtime.save(_CHECKPOINT, (done, sums))
                due = now + max(SAVE_SECONDS, (time.monotonic() - now) / SAVE_SHARE)
    return sums


def _zeros(rows: int, layout: Layout, region: float | None, blocks: slice) -> Sums:
    totals = Totals.zeros(rows, layout.width, np.float32, bool(region))
    return Sums(totals, np.zeros(rows), layout.zeros(rows, blocks))


def _paint_piece(piece: _Piece) -> Sums:
    """A row depends only on its own run of BATCH recipients, however pieces and shards are cut."""
    sums = _zeros(len(piece.recipients), piece.layout, piece.region, piece.blocks)
    assert sums.blocks is not None
    painter = Painter(piece.panel.get())
    second = Painter(piece.unrelated.get()) if piece.unrelated else None
    for run in batches(len(piece.recipients)):
        recipients = piece.recipients[run]
        counts, lengths, *regions = _paint_samples(painter, piece, recipients, piece.region)
        sums.totals.counts[run], sums.totals.lengths[run] = counts.sum(axis=0), lengths.sum(axis=0)
        sums.block_squares[run] = squares(counts).sum(axis=0)
        if regions:
            sums.totals.counts[run] = np.maximum(sums.totals.counts[run] + regions[0], 0)
            for total, part in zip(sums.totals[2:], regions, strict=True):
                total[run] = part
        if second:
            lengths = _paint_samples(second, piece, recipients, None)[1]
        keep(sums.blocks, run, lengths, recipients, piece.blocks.start)
    return sums


def _paint_samples(
    painter: Painter, piece: _Piece, recipients: Ints, region: float | None
) -> list[Floats]:
    """Counts and lengths as blocks x recipients x columns, and then any tables of regions."""

    def paint(sweep: Sweep) -> list[Floats]:
        tables = [table.transpose(0, 2, 1) for table in sweep.paint()]
        return [*tables, *sweep.regions[:3]] if region else tables

    haplotypes = np.flatnonzero(np.isin(piece.owners, recipients))
    if haplotypes[-1] - haplotypes[0] < len(haplotypes):
        alleles = piece.alleles.get()[:, haplotypes[0] : haplotypes[-1] + 1].copy()
    else:
        alleles = piece.alleles.get().take(haplotypes, axis=1)
    sums: list[Floats] = []
    for batch in batches(len(haplotypes)):
        owners = piece.owners[haplotypes[batch]]
        member = np.zeros((len(recipients), BATCH), np.float32)
        member[:, : len(owners)] = recipients[:, None] == owners
        model = piece.fit.ne, piece.fit.mu, region or np.inf
        tables = painter.run(paint, alleles[:, batch], owners, *model)
        parts = [(member @ table).astype(np.float32, copy=False) for table in tables]
        sums = [np.add(a, b, out=a) for a, b in zip(sums, parts, strict=True)] if sums else parts
    return sums

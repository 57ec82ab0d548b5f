"""The long work, cut into pieces of one stretch and some recipients, and added up in order."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.execution.resources import check_room
from finedeme.execution.runtime import Runtime, Shared
from finedeme.painting.linked.copying import SEGMENT_BYTES, Painter, Sweep, batches
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.genome import Genome, SharedPanel
from finedeme.painting.linked.regions import Totals
from finedeme.painting.linked.vectors import LANES

MOST_RECIPIENTS = 8 * LANES
SAVE_SECONDS = 1.0
SAVE_SHARE = 0.03
"""Checkpoints take at most this share of the time."""
_FOREST_BYTES = 1000
"""For each site."""
_CHECKPOINT = "painting"


class _Piece(NamedTuple):
    panel: SharedPanel
    alleles: Shared
    owners: Ints
    recipients: Ints
    fit: Fit
    region: float


def memory_needed(genome: Genome, recipients: int, threads: int) -> int:
    """About how many bytes `paint_pieces` and its result take at their peak."""
    cells = recipients * genome.design.width
    sizes = sorted(s.sites * (int(s.ploidy.sum()) + _FOREST_BYTES) for s in genome.stretches)
    copied = genome.design.groups is not None or bool(genome.genotypes.missingness().any())
    alleles = sum(sizes[-2:]) + copied * sizes[-1]  # the next stretch loads as the last one ends
    each = min(SEGMENT_BYTES, 4 * sizes[-1]) + 50 * MOST_RECIPIENTS * genome.design.width
    return max(16 * cells + alleles + threads * each, 32 * cells)


def paint_pieces(
    genome: Genome, recipients: Ints, fit: Fit, region: float, runtime: Runtime
) -> Totals:
    """Paint these samples. A checkpoint is the sum so far, so it does not grow with the pieces."""
    check_room(memory_needed(genome, len(recipients), runtime.threads))
    size = min(MOST_RECIPIENTS, LANES * (len(recipients) // (8 * LANES) + 1))
    ranges = [slice(start, start + size) for start in range(0, len(recipients), size)]
    order = [(stretch, rows) for stretch in genome.stretches for rows in ranges]
    work = [stretch.sites * len(recipients[rows]) for stretch, rows in order]

    done, totals = 0, Totals.zeros(len(recipients), genome.design.width, np.float32)
    if saved := runtime.restore(_CHECKPOINT, tuple[int, Totals]):
        done, totals = saved
        runtime.say(f"Resuming after {done} of {len(order)} pieces of painting.")

    def pieces(start: int) -> Iterator[_Piece]:
        loaded = None
        for stretch, rows in order[start:]:
            if stretch is not loaded:
                loaded, owners, alleles = stretch, stretch.owners, genome.haplotypes(stretch)
                if alleles.min() < 0:
                    from finedeme.painting.linked.imputing import (
                        fill_gaps,  # compiled only if needed
                    )

                    fill_gaps(genome, alleles, owners, stretch.morgans, fit, runtime)
                panel = SharedPanel.of(genome.panel(alleles, owners, stretch.morgans), runtime)
                shared = runtime.share("haplotypes", alleles)
            yield _Piece(panel, shared, owners, recipients[rows], fit, region)

    due = time.monotonic() + SAVE_SECONDS
    bar = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with runtime.progress("Painting", sum(work), initial=sum(work[:done]), bar_format=bar) as shown:
        for painted in runtime.map(_paint_piece, pieces(done)):
            for total, part in zip(totals, painted, strict=True):
                total[order[done][1]] += part
            shown.update(work[done])
            done += 1
            if (now := time.monotonic()) >= due:
                runtime.save(_CHECKPOINT, (done, totals))
                due = now + max(SAVE_SECONDS, (time.monotonic() - now) / SAVE_SHARE)
    return totals


def _paint_piece(piece: _Piece) -> Totals:
    """A row depends only on its own run of LANES recipients, however pieces and shards are cut."""
    panel, fit = piece.panel.get(), piece.fit
    painter = Painter(panel)
    totals = Totals.zeros(len(piece.recipients), panel.width, np.float32)
    for run in batches(len(piece.recipients)):
        haplotypes = np.flatnonzero(np.isin(piece.owners, piece.recipients[run]))
        if haplotypes[-1] - haplotypes[0] < len(haplotypes):
            alleles = piece.alleles.get()[:, haplotypes[0] : haplotypes[-1] + 1].copy()
        else:
            alleles = piece.alleles.get().take(haplotypes, axis=1)
        for batch in batches(len(haplotypes)):
            owners = piece.owners[haplotypes[batch]]
            painted = painter.run(
                Sweep.paint, alleles[:, batch], owners, fit.ne, fit.mu, piece.region
            )
            rows = np.searchsorted(piece.recipients, owners)
            copies = np.arange(len(rows)) - np.searchsorted(rows, rows)
            for copy in range(copies.max() + 1):
                lanes = np.flatnonzero(copies == copy)
                for total, part in zip(totals, painted, strict=True):
                    total[rows[lanes]] += part[lanes]
    return totals

"""The long work, cut into pieces of one stretch and some recipients, and added up in order."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from finedeme.data.arrays import Ints
from finedeme.execution.resources import check_room
from finedeme.execution.runtime import Runtime
from finedeme.painting.donors import Design
from finedeme.painting.linked.blocks import Layout
from finedeme.painting.linked.exact import ExactPainter
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.genome import Genome
from finedeme.painting.linked.imputing import Common, fill_gaps
from finedeme.painting.linked.sums import Sums, Task
from finedeme.painting.linked.vectors import BATCH

if TYPE_CHECKING:
    from finedeme.painting.sparse.painter import SparsePainter

AnyPainter: TypeAlias = "ExactPainter | SparsePainter"

MOST_RECIPIENTS = 8 * BATCH
IMPUTING_DONORS = 1000
"""Samples that a sparse painting imputes from, exactly, so that its cost stays linear."""
SAVE_SECONDS = 1.0
SAVE_SHARE = 0.03
"""Checkpoints take at most this share of the time."""
_DISK_SPEED = 300e6
"""Bytes a second, until the first checkpoint has been timed."""
_CHECKPOINT = "painting"


class Method(NamedTuple):
    fit: Fit
    region: float | None
    """Chunks in each of ChromoPainter's regions, if they are wanted."""
    sparse: bool
    unrelated: Design | None
    """The donors of a second painting, if the blocks need one."""
    layout: Layout


class _Piece(NamedTuple):
    task: Task
    painter: AnyPainter
    unrelated: "AnyPainter | None"


def _kind(method: Method) -> "type[AnyPainter]":
    if not method.sparse:
        return ExactPainter
    from finedeme.painting.sparse.painter import SparsePainter

    return SparsePainter


def memory_needed(genome: Genome, rows: int, count: int, method: Method, threads: int) -> int:
    """About how many bytes `paint_pieces` and its result take at their peak, for `count` blocks."""
    layout = method.layout
    kept = count * rows * layout.kept
    blocks = 6 * kept * (1 + layout.matrices) if layout.kept < layout.width else 2 * kept
    sums = 0 if layout.matrices else 8 * rows * layout.width * (1 + bool(method.region))
    result = 16 * kept if layout.matrices else 16 * rows * layout.width
    sizes = sorted(_kind(method).memory(s.sites, int(s.ploidy.sum())) for s in genome.stretches)
    held, each = sizes[-1]
    copies = bool(method.unrelated) + bool(genome.genotypes.missingness().any())
    stretches = sum(size for size, _ in sizes[-2:]) + copies * held  # one loads as another ends
    return blocks + sums + max(stretches + threads * each, result)


def paint_pieces(
    genome: Genome,
    recipients: Ints,
    method: Method,
    runtime: Runtime,
    common: Common | None = None,
    first: int = 0,
) -> Sums:
    """Paint these samples. A checkpoint is the sum so far, so it does not grow with the pieces.

    A shard's `genome` holds only a run of the layout's stretches, from number `first`.
    """
    design, count, layout = genome.design, len(recipients), method.layout
    numbers = range(first, first + len(genome.stretches))
    span = slice(layout.of_stretch(first).start, layout.of_stretch(numbers[-1]).stop)
    check_room(memory_needed(genome, count, span.stop - span.start, method, runtime.threads))
    size = min(MOST_RECIPIENTS, BATCH * (count // (8 * BATCH) + 1))
    ranges = [slice(start, start + size) for start in range(0, count, size)]
    order = [(number, rows) for number in numbers for rows in ranges]
    work = [genome.stretches[n - first].sites * len(recipients[rows]) for n, rows in order]

    done, sums = 0, Sums.zeros(count, layout, method.region, span)
    if saved := runtime.restore(_CHECKPOINT, tuple[int, Sums]):
        done, sums = saved
        runtime.say(f"Resuming after {done} of {len(order)} pieces of painting.")

    def load(number: int) -> tuple[AnyPainter, "AnyPainter | None"]:
        stretch, cuts = genome.stretches[number - first], layout.cuts[number]
        alleles = genome.haplotypes(stretch)
        if alleles.min() < 0:
            here = common and common._replace(runtime=common.runtime.within(f"stretch-{number}"))
            panel = (
                replace(genome, design=design.thinned(IMPUTING_DONORS)) if method.sparse else genome
            )
            fill_gaps(panel, alleles, stretch.owners, stretch.morgans, method.fit, runtime, here)

        def painter(donors: Design) -> AnyPainter:
            return _kind(method).of(
                replace(genome, design=donors), stretch, alleles, cuts, method.fit, runtime
            )

        return painter(design), painter(method.unrelated) if method.unrelated else None

    def pieces(start: int) -> Iterator[_Piece]:
        for number, same in groupby(order[start:], itemgetter(0)):
            painters, blocks = load(number), layout.of_stretch(number)
            for _, rows in same:
                task = Task(recipients[rows], method.fit, method.region, layout, blocks)
                yield _Piece(task, *painters)

    due = time.monotonic() + max(SAVE_SECONDS, sums.nbytes / _DISK_SPEED / SAVE_SHARE)
    bar = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with runtime.progress("Painting", sum(work), initial=sum(work[:done]), bar_format=bar) as shown:
        for painted in runtime.map(_paint_piece, pieces(done)):
            number, rows = order[done]
            own = layout.of_stretch(number)
            sums.add(painted, rows, slice(own.start - span.start, own.stop - span.start))
            shown.update(work[done])
            done += 1
            if (now := time.monotonic()) >= due:
                runtime.save(_CHECKPOINT, (done, sums))
                due = now + max(SAVE_SECONDS, (time.monotonic() - now) / SAVE_SHARE)
    return sums


def _paint_piece(piece: _Piece) -> Sums:
    sums = piece.painter.paint(piece.task)
    if piece.unrelated is None:
        return sums
    assert sums.blocks is not None
    blocks = piece.unrelated.paint(piece.task._replace(region=None)).blocks
    return sums._replace(blocks=blocks, matrix=(*sums.matrix[:1], sums.blocks)[: len(sums.matrix)])

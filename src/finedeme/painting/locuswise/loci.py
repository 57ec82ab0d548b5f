"""Painting locus by locus, as matrix products: what the RAD and unlinked models have in common."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from finedeme.data.arrays import Array, Bools, Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.data.quality import Quality
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci, Piece
from finedeme.painting.locuswise import inflation
from finedeme.painting.locuswise import kernels as locus_kernels
from finedeme.painting.locuswise.products import Task, paint_task, precision

MIN_SAMPLES = 3
BLOCKS = 50
"""Runs of neighbouring loci whose scatter gives c; also the fewest variable loci."""
POOREST = 1 / 3
"""A sample is set aside when typed at less than this share of the median sample's loci."""
PROBE = 256
"""Samples on which c is measured."""
TILE = 2048
"""Recipients in one task."""
NEGLIGIBLE_VARIANCE = 1e-12
TASK_PRODUCTS = 1 << 35


class Method(NamedTuple):
    name: str
    unit: str  # what its loci are called
    mu: float
    keeps_invariant: bool


class Survey(NamedTuple):
    typed: Ints  # samples, at each locus
    alleles: Ints  # at each locus
    typed_loci: Ints  # of each sample


def paint_loci(loci: Loci, method: Method, runtime: Runtime) -> Coancestry:
    """Paint with gaps left as gaps: each pair is judged on the loci typed in both."""
    for note in loci.notes:
        runtime.say(note)
    survey = _survey(loci, runtime)
    set_aside = _nearly_empty(loci, survey, method)
    for name, reason in set_aside.items():
        runtime.say(f"Set aside {name}: {reason}")
    if set_aside:
        loci = loci.select([name for name in loci.names if name not in set_aside])
        survey = _survey(loci, runtime)

    n, variable = len(loci.names), (survey.typed > 1) & (survey.alleles > 1)
    if n < MIN_SAMPLES or variable.sum() < BLOCKS:
        raise InputError(
            f"too few data: {n} samples and {variable.sum()} variable {method.unit}, where at "
            f"least {MIN_SAMPLES} and {BLOCKS} are needed"
        )
    used = survey.typed > 1 if method.keeps_invariant else variable
    painter = _Painter(loci, np.where(used, survey.alleles, 0), method, runtime)
    size = int(used.sum())

    with threadpool_limits(1, "blas"):  # how BLAS divides a product changes its last digits
        blocks = painter.in_blocks(np.arange(n), variable) if n <= PROBE else None
        counts, overlap = (
            painter.whole() if blocks is None else (b.sum(axis=0, dtype=float) for b in blocks)
        )
        missingness = 1 - overlap.diagonal() / size
        _check_overlap(loci.names, overlap, method)
        counts /= overlap
        np.fill_diagonal(counts, 0)
        np.maximum(counts, 0, out=counts)  # rounding can take an exact 0 just below
        scale = size / counts.sum(axis=1)
        counts *= scale[:, None]
        gaps = inflation.from_gaps(overlap, size)

        # An order taken from the data, so that c does not depend on the order of the samples.
        ranked = np.argsort(np.einsum("ij,ij->i", counts, counts), kind="stable")
        probe = ranked[np.linspace(0, n - 1, min(n, PROBE)).round().astype(int)]
        if blocks is None:
            sums, both = painter.in_blocks(probe, variable)
        else:
            sums, both = (b[:, probe[:, None], probe] for b in blocks)
        noise = inflation.measure_noise(sums, both, scale[probe], size, n)
    if not noise.variance > NEGLIGIBLE_VARIANCE:
        raise InputError(f"too few data: all the {method.unit} tell the same, so c is unknown")
    factors = inflation.estimate(counts, probe, noise, gaps)

    details = {"model": method.name, method.unit: size, "c_factors": factors._asdict()}
    if unused := len(used) - size:
        why = "typed in under two samples" + " or with one haplotype" * (not method.keeps_invariant)
        details["left_out"] = [f"{unused:,} {method.unit} {why}"]
    return Coancestry(
        loci.names,
        counts,
        factors.c,
        quality=Quality(set_aside=set_aside, measures={"missingness": missingness}),
        details=details,
    )


def _survey(loci: Loci, runtime: Runtime) -> Survey:
    if not len(loci):
        raise InputError("too few data: there are no loci")
    typed, alleles, typed_loci = zip(*runtime.map(_survey_piece, loci.pieces), strict=True)
    return Survey(np.concatenate(typed), np.concatenate(alleles), np.sum(typed_loci, axis=0))


def _survey_piece(piece: Piece) -> Survey:
    calls = piece.read()
    survey = Survey(*(np.zeros(n, np.int64) for n in (len(calls), len(calls), calls.shape[1])))
    locus_kernels.survey(calls, int(calls.max(initial=0)) + 1, *survey)
    return survey


def _nearly_empty(loci: Loci, survey: Survey, method: Method) -> dict[str, str]:
    median = np.median(survey.typed_loci)
    return {
        name: f"typed at {count:,} {method.unit}, against {median:,.0f} for the median sample"
        for name, count in zip(loci.names, survey.typed_loci, strict=True)
        if count < POOREST * median or count == 0
    }


def _check_overlap(names: tuple[str, ...], overlap: Floats, method: Method) -> None:
    if overlap.all():
        return
    strangers = (overlap == 0).sum(axis=1)
    worst = int(np.lexsort((overlap.diagonal(), -strangers))[0])
    others = [name for name, both in zip(names, overlap[worst], strict=True) if not both]
    others.sort(key=names[worst].__eq__)
    more = f" (or with {len(others) - 1} more)" if len(others) > 1 else ""
    raise InputError(
        f"{names[worst]} has no locus in common with {others[0]}{more}, and is typed at "
        f"{overlap[worst, worst]:,.0f} usable {method.unit}. Drop {names[worst]}: give --ids a "
        "file that lists the samples to keep, one a line"
    )


class _Painter(NamedTuple):
    """Cuts the work into tasks. The cuts depend on the data alone, never on the threads."""

    loci: Loci
    rows: Ints
    method: Method
    runtime: Runtime

    def in_blocks(self, samples: Ints, variable: Bools) -> tuple[Floats, Floats]:
        """Shares copied, and loci typed in both, among `samples` in each block."""
        places = np.flatnonzero(variable)
        firsts = places[-(-np.arange(1, BLOCKS) * len(places) // BLOCKS)]
        spans = pairwise([0, *firsts.tolist(), len(self.rows)])
        tasks = [self._task(*span, samples, samples) for span in spans]
        sums, both = zip(*self._run(tasks), strict=True)
        dtype = precision(len(self.loci.names))
        return np.array(sums, dtype), np.array(both, dtype)

    def whole(self) -> tuple[Floats, Array]:
        """The same for all samples, over all loci."""
        n = len(self.loci.names)
        everyone = np.arange(n)
        tiles = np.array_split(everyone, -(-n // TILE))
        work = np.cumsum(self.rows)
        rows_per_task = max(TASK_PRODUCTS // (n * len(tiles[0])), 8 * TILE)
        cuts = np.searchsorted(work, np.arange(rows_per_task, work[-1], rows_per_task)).tolist()
        spans = list(pairwise([0, *cuts, len(self.rows)]))
        tasks = [self._task(*span, tile, everyone) for span in spans for tile in tiles]
        sums, overlap = np.zeros((n, n)), np.zeros((n, n), np.int32)
        for task, (shares, both) in zip(tasks, self._run(tasks), strict=True):
            tile = slice(task.recipients[0], task.recipients[-1] + 1)
            sums[tile] += shares
            overlap[tile] += both
        return sums, overlap

    def _task(self, start: int, stop: int, recipients: Ints, donors: Ints) -> Task:
        pieces = list(self.loci.between(start, stop))
        samples = len(self.loci.names)
        return Task(pieces, self.rows[start:stop], self.method.mu, samples, recipients, donors)

    def _run(self, tasks: list[Task]) -> Iterator[tuple[Floats, Ints]]:
        with self.runtime.progress("painting", len(tasks)) as bar:
            for result in self.runtime.map(paint_task, tasks):
                bar.update()
                yield result

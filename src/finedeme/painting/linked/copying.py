"""The linked copying model on one chromosome: recipients against a folded panel of donors."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.painting.donors import left_out
from finedeme.painting.linked import kernels
from finedeme.painting.linked.folding import SIZE, SLOT, START, STOP, Forest
from finedeme.painting.linked.vectors import BATCH, batch_rows

Result = TypeVar("Result")

SEGMENT_BYTES = 1 << 27
"""Forward values that a thread keeps. A longer chromosome takes a second forward pass."""
SAFE_BACKWARD = 1e28
"""Below this, whatever underflows in single precision has a posterior under 1e-10."""
LEAST_JUMP = 1e-200
"""Keeps double precision in range where the map is flat."""


class Panel(NamedTuple):
    """The donors on one chromosome."""

    forest: Forest
    morgans: Floats
    """From each site to the next; infinite at a break."""
    owners: Ints
    """The sample of each donor haplotype, in order."""
    columns: Ints
    """The column that each counts toward."""
    width: int
    """The number of columns."""
    balanced: bool = False
    """Whether every recipient goes without the samples that `left_out` names."""
    cuts: tuple[int, ...] = ()
    """The sites at which the blocks after the first begin. Each begins a root."""


class Painted(NamedTuple):
    """Blocks x columns x lanes."""

    counts: Floats
    lengths: Floats


class OutOfRange(ArithmeticError):
    """The precision in use cannot hold this recipient's probabilities."""


def edges_of(morgans: Floats) -> Floats:
    """The cM to the left of each site's share of the chromosome, and then the whole length."""
    gaps = 100 * np.where(np.isinf(morgans), 0, morgans)
    places = np.concatenate([[0], np.cumsum(gaps)])
    return np.concatenate([[0], places[:-1] + gaps / 2, places[-1:]])


def model_of(
    morgans: Floats, columns: Ints, dtype: Any, ne: float, mu: float, region: float = np.inf
) -> kernels.Model:
    rate = np.concatenate([[np.inf], ne * morgans])
    return kernels.Model(
        jump=np.maximum(-np.expm1(-rate), LEAST_JUMP).astype(dtype),
        stay=np.exp(-rate).astype(dtype),
        edges=edges_of(morgans),
        columns=columns.astype(np.uint32),
        mu=float(mu),
        region=float(dtype(region - 1e-7)),
    )


class Sweep:
    """One thread's memory for painting BATCH haplotypes at a time, in one precision."""

    def __init__(self, panel: Panel, dtype: Any) -> None:
        self.panel, self.forest, self.dtype = panel, panel.forest, dtype
        nodes, roots = self.forest.nodes, self.forest.roots
        self.donors = donors = len(panel.owners)
        width = panel.width
        rows = np.arange(len(roots)) * donors + 2 * nodes[roots, START]
        segment = rows // max(SEGMENT_BYTES // (BATCH * 4), 32 * donors)
        cuts = [0, *(np.flatnonzero(np.diff(segment)) + 1).tolist(), len(roots)]
        self.segments = list(pairwise(cuts))
        self.block_starts = [0, *np.searchsorted(nodes[roots, START], panel.cuts).tolist()]
        self.batch = kernels.Batch(
            alleles=np.empty((nodes[-1, STOP], BATCH), np.int8),
            barred=np.empty(donors, f"<u{BATCH // 8}"),
            state=batch_rows(5, dtype),
            table=batch_rows(
                kernels.BACKWARD_ROWS * (nodes[:, SLOT] + nodes[:, SIZE]).max(), dtype
            ),
            forward=batch_rows((np.diff(cuts).max() + 1) * donors, dtype),
            scales=batch_rows(2 * max(self.sites(*span) for span in self.segments), dtype),
            backward=batch_rows(donors, dtype),
            counts=batch_rows(width, dtype),
            lengths=batch_rows(width, dtype),
        )
        self.regions = kernels.Regions(
            np.zeros((BATCH, width)),
            np.zeros((BATCH, width)),
            np.zeros(BATCH),
            np.zeros(4 * donors),
            np.zeros(width),
        )

    def sites(self, begin: int, end: int) -> int:
        nodes, roots = self.forest.nodes, self.forest.roots
        return int(nodes[roots[end - 1], STOP] - nodes[roots[begin], START])

    def set_model(self, ne: float, mu: float, region: float = np.inf) -> None:
        self.model = model_of(self.panel.morgans, self.panel.columns, self.dtype, ne, mu, region)

    def set_recipients(self, alleles: Ints, owners: Ints) -> None:
        """Sites x at most BATCH haplotypes, and their samples. Spare lanes repeat the last."""
        self.batch.alleles[:, : len(owners)] = alleles
        self.batch.alleles[:, len(owners) :] = alleles[:, -1:]
        lanes = owners[np.minimum(np.arange(BATCH), len(owners) - 1)]
        panel = self.panel
        barred = lanes[:, None]
        if panel.balanced:
            barred = left_out(lanes, panel.owners, panel.columns, panel.width)[:, panel.columns]
        self.bar((barred == panel.owners).T)
        self.batch.state[kernels.OPEN] = np.where(np.arange(BATCH) < len(owners), 0, -np.inf)

    def bar(self, barred: Bools) -> None:
        """Donors x BATCH: those that each recipient may not copy."""
        self.allowed = ~barred
        self.batch.barred.view(np.uint8)[:] = np.packbits(barred, bitorder="little")
        self.batch.state[kernels.PRIOR] = 1 / self.allowed.sum(axis=0)

    def forwards(self) -> Iterator[tuple[int, int]]:
        """Run the forward pass, pausing after each segment."""
        values, donors = self.batch.forward, self.donors
        values[:donors] = 0  # the first site is a certain jump
        for begin, end in self.segments:
            kernels.forward(self.forest, self.model, self.batch, begin, end)
            yield begin, end
            if end < len(self.forest.roots):
                values[:donors] = values[(end - begin) * donors :][:donors]

    def backwards(self) -> Iterator[tuple[int, int]]:
        """The segments from last to first, each ready for the caller to run `backward` on."""
        batch, donors = self.batch, self.donors
        starts = [batch.forward[:donors].copy() for _ in self.forwards()]
        batch.backward[:] = self.allowed
        batch.state[kernels.RESCALE :] = 1
        for array in (batch.counts, batch.lengths, *self.regions):
            array[:] = 0
        yield self.segments[-1]
        for span, start in zip(self.segments[-2::-1], starts[-2::-1], strict=True):
            batch.forward[:donors] = start
            kernels.forward(self.forest, self.model, batch, *span)
            yield span
        safe = self.dtype == np.float64 or (batch.state[kernels.PEAK] < SAFE_BACKWARD).all()
        if not (safe and np.isfinite(batch.backward).all()):
            raise OutOfRange

    def log_likelihood(self) -> Floats:
        total = np.zeros(BATCH)
        for span in self.forwards():
            scales = self.batch.scales[: 2 * self.sites(*span) : 2]
            with np.errstate(all="ignore"):
                total += np.log(scales).sum(axis=0, dtype=np.float64)
        if not np.isfinite(total).all():
            raise OutOfRange
        return total

    def paint(self) -> Painted:
        """The chunks of closed regions are left in `regions`, and are not among those returned."""
        batch, starts = self.batch, self.block_starts
        counts, lengths = np.zeros((2, len(starts), *batch.counts.shape), self.dtype)
        for begin, end in self.backwards():
            edges = [end, *(start for start in starts[::-1] if begin < start < end), begin]
            for stop, start in pairwise(edges):
                kernels.backward(self.forest, self.model, batch, self.regions, begin, start, stop)
                block = bisect_right(starts, start) - 1
                lengths[block] += batch.lengths
                batch.lengths[:] = 0
                if not start or np.isinf(self.model.region):  # a region runs on across blocks
                    counts[block] += batch.counts
                    batch.counts[:] = 0
        if not np.isfinite(counts.sum() + lengths.sum() + self.regions.sums.sum()):
            raise OutOfRange
        return Painted(counts, lengths)


class Painter:
    """Works in single precision, and repeats in double the rare batch that needs its range."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._sweeps: dict[Any, Sweep] = {}
        self._models: dict[Any, tuple[float, ...]] = {}

    def run(
        self, job: Callable[[Sweep], Result], alleles: Ints, owners: Ints, *model: float
    ) -> Result:
        """`job` on at most BATCH recipients, under Ne, mu and perhaps the size of a region."""
        try:
            return job(self._prepare(np.float32, alleles, owners, model))
        except OutOfRange:
            return job(self._prepare(np.float64, alleles, owners, model))

    def _prepare(self, dtype: Any, alleles: Ints, owners: Ints, model: tuple[float, ...]) -> Sweep:
        if dtype not in self._sweeps:
            self._sweeps[dtype] = Sweep(self._panel, dtype)
        sweep = self._sweeps[dtype]
        if self._models.get(dtype) != model:
            sweep.set_model(*model)
            self._models[dtype] = model
        sweep.set_recipients(alleles, owners)
        return sweep


def batches(count: int) -> Iterator[slice]:
    return (slice(start, min(start + BATCH, count)) for start in range(0, count, BATCH))

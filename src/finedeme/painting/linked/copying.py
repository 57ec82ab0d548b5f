"""The linked copying model on one chromosome: recipients against a folded panel of donors."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.painting.linked import kernels
from finedeme.painting.linked.folding import SIZE, SLOT, START, STOP, Forest
from finedeme.painting.linked.regions import Totals
from finedeme.painting.linked.vectors import LANES, lane_rows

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


class OutOfRange(ArithmeticError):
    """The precision in use cannot hold this recipient's probabilities."""


class Sweep:
    """One thread's memory for painting LANES haplotypes at a time, in one precision."""

    def __init__(self, panel: Panel, dtype: Any) -> None:
        self.panel, self.forest, self.dtype = panel, panel.forest, dtype
        nodes, roots = self.forest.nodes, self.forest.roots
        self.donors = donors = len(panel.owners)
        width = panel.width
        rows = np.arange(len(roots)) * donors + 2 * nodes[roots, START]
        segment = rows // max(SEGMENT_BYTES // (LANES * 4), 32 * donors)
        cuts = [0, *(np.flatnonzero(np.diff(segment)) + 1).tolist(), len(roots)]
        self.segments = list(pairwise(cuts))
        self.batch = kernels.Batch(
            alleles=np.empty((nodes[-1, STOP], LANES), np.int8),
            state=lane_rows(6, dtype),
            table=lane_rows(kernels.BACKWARD_ROWS * (nodes[:, SLOT] + nodes[:, SIZE]).max(), dtype),
            forward=lane_rows((np.diff(cuts).max() + 1) * donors, dtype),
            scales=lane_rows(2 * max(self.sites(*span) for span in self.segments), dtype),
            backward=lane_rows(donors, dtype),
            counts=lane_rows(width, dtype),
            lengths=lane_rows(width, dtype),
        )
        self.regions = kernels.Regions(
            np.zeros((LANES, width)),
            np.zeros((LANES, width)),
            np.zeros(LANES),
            np.zeros(4 * donors),
            np.zeros(width),
        )

    def sites(self, begin: int, end: int) -> int:
        nodes, roots = self.forest.nodes, self.forest.roots
        return int(nodes[roots[end - 1], STOP] - nodes[roots[begin], START])

    def set_model(self, ne: float, mu: float, region: float = np.inf) -> None:
        rate = np.concatenate([[np.inf], ne * self.panel.morgans])
        gaps = 100 * np.where(np.isinf(self.panel.morgans), 0, self.panel.morgans)
        places = np.concatenate([[0], np.cumsum(gaps)])
        self.model = kernels.Model(
            jump=np.maximum(-np.expm1(-rate), LEAST_JUMP).astype(self.dtype),
            stay=np.exp(-rate).astype(self.dtype),
            edges=np.concatenate([[0], places[:-1] + gaps / 2, places[-1:]]),
            owners=self.panel.owners.astype(self.dtype),
            columns=self.panel.columns.astype(np.uint32),
            mu=float(mu),
            region=float(self.dtype(region - 1e-7)),
        )

    def set_recipients(self, alleles: Ints, owners: Ints) -> None:
        """Sites x at most LANES haplotypes, and their samples. Spare lanes repeat the last."""
        self.batch.alleles[:, : len(owners)] = alleles
        self.batch.alleles[:, len(owners) :] = alleles[:, -1:]
        lanes = owners[np.minimum(np.arange(LANES), len(owners) - 1)]
        own = np.searchsorted(self.panel.owners, [lanes, lanes + 1])
        self.batch.state[kernels.OWNER] = lanes
        self.batch.state[kernels.PRIOR] = 1 / (self.donors - own[1] + own[0])
        self.batch.state[kernels.OPEN] = np.where(np.arange(LANES) < len(owners), 0, -np.inf)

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
        np.not_equal(self.model.owners[:, None], batch.state[kernels.OWNER], out=batch.backward)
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
        total = np.zeros(LANES)
        for span in self.forwards():
            scales = self.batch.scales[: 2 * self.sites(*span) : 2]
            with np.errstate(all="ignore"):
                total += np.log(scales).sum(axis=0, dtype=np.float64)
        if not np.isfinite(total).all():
            raise OutOfRange
        return total

    def paint(self) -> Totals:
        """A row for each lane."""
        batch, regions = self.batch, self.regions
        lengths = np.zeros(regions.sums.shape)
        for begin, end in self.backwards():
            kernels.backward(self.forest, self.model, batch, regions, begin, begin, end)
            lengths += batch.lengths.T
            batch.lengths[:] = 0
        counts = np.maximum(regions.sums + batch.counts.T, 0)
        if not np.isfinite(counts.sum() + lengths.sum()):
            raise OutOfRange
        return Totals(counts, lengths, regions.sums, regions.squares, regions.closed)


class Painter:
    """Works in single precision, and repeats in double the rare batch that needs its range."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._sweeps: dict[Any, Sweep] = {}
        self._models: dict[Any, tuple[float, ...]] = {}

    def run(
        self, job: Callable[[Sweep], Result], alleles: Ints, owners: Ints, *model: float
    ) -> Result:
        """`job` on at most LANES recipients, under Ne, mu and perhaps the size of a region."""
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
    return (slice(start, min(start + LANES, count)) for start in range(0, count, LANES))

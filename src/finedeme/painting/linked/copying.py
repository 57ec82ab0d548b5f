"""The linked copying model on one chromosome: recipients against a folded panel of donors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.painting.donors import left_out
from finedeme.painting.linked import kernels
from finedeme.painting.linked.backward import Regions, backward
from finedeme.painting.linked.barring import Bars
from finedeme.painting.linked.folding import MAX_SPAN, SIZE, SLOT, START, STOP, Forest
from finedeme.painting.linked.forward import forward
from finedeme.painting.linked.vectors import BATCH, batch_rows

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound="Sweep")

KEPT_BYTES = 1 << 27
"""The most forward values that a thread keeps."""
MARK_ROOTS = 16
"""Roots between kept forward values."""
SAFE_BACKWARD = 1e28
"""Below this, whatever underflows in single precision has a posterior under 1e-10."""
LEAST_JUMP = 1e-200
"""Keeps double precision in range where the map is flat."""
_LANES = np.arange(BATCH)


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
        sites, donors, width = nodes[-1, STOP], len(panel.owners), panel.width
        self.block_starts = [0, *np.searchsorted(nodes[roots, START], panel.cuts).tolist()]
        slots = (nodes[:, SLOT] + nodes[:, SIZE]).max()
        marks = self.marks()
        self.batch = kernels.Batch(
            alleles=np.empty((sites, BATCH), np.int8),
            bars=Bars.none(self.forest, dtype),
            marks=marks,
            state=batch_rows(5, dtype),
            masses=batch_rows(slots, dtype),
            table=batch_rows(kernels.ROWS * slots, dtype),
            forward=batch_rows(donors, dtype),
            kept=batch_rows(marks.max() + donors, dtype),
            scales=batch_rows(sites, dtype),
            unknown=batch_rows(sites * self.forest.gaps.any(), dtype),
            backward=batch_rows(2 * donors, dtype),
        )
        self.regions = Regions(
            np.zeros((BATCH, width)),
            np.zeros((BATCH, width)),
            np.zeros(BATCH),
            np.zeros(4 * donors),
            np.zeros(width),
        )
        shape = 2, len(self.block_starts), width, BATCH
        self.tables = batch_rows(np.prod(shape[:3]), dtype).reshape(shape)

    def marks(self) -> Ints:
        """f is kept where a block begins, and often enough to stop rounding errors building up."""
        starts, donors = self.forest.nodes[self.forest.roots, START], len(self.panel.owners)
        due = np.arange(len(starts)) / MARK_ROOTS + starts / MAX_SPAN
        due *= min(1, KEPT_BYTES / (4 * BATCH * donors * (due[-1] + 1)))
        marked = np.diff(due.astype(int), prepend=-1) > 0
        marked[self.block_starts] = True
        return np.where(marked, (np.cumsum(marked) - 1) * donors, -1)

    def set_model(self, ne: float, mu: float, region: float = np.inf) -> None:
        self.model = model_of(self.panel.morgans, self.panel.columns, self.dtype, ne, mu, region)

    def set_recipients(self, alleles: Ints, owners: Ints) -> None:
        """Sites x at most BATCH haplotypes, and their samples. Spare lanes repeat the last."""
        panel, batch = self.panel, self.batch
        taken = np.minimum(_LANES, len(owners) - 1)
        if len(owners) < BATCH or alleles.strides[1] > 1:
            alleles = alleles.take(taken, axis=1)
        batch.alleles.view(f"V{BATCH}")[:] = alleles.view(f"V{BATCH}")  # faster than by the byte
        samples = owners[taken, None]
        if panel.balanced:
            samples = left_out(owners[taken], panel.owners, panel.columns, panel.width)
            samples = samples[:, panel.columns]
        barred = samples == panel.owners
        donors = np.flatnonzero(barred.any(axis=0))
        barred = barred[:, donors]
        batch.bars.bits[:] = 0
        batch.bars.bits[donors] = (1 << _LANES) @ barred
        self.batch = batch._replace(bars=batch.bars._replace(donors=donors))
        self._allowed = ~barred.T
        batch.state[kernels.PRIOR] = 1 / (len(panel.owners) - barred.sum(axis=1))
        batch.state[kernels.OPEN] = np.where(len(owners) > _LANES, 0, -np.inf)

    def forward(self) -> None:
        self.batch.forward[:] = 0  # the first site is a certain jump
        forward(self.forest, self.model, self.batch, 0, len(self.forest.roots))

    @contextmanager
    def going_back(self) -> Iterator[None]:
        """Around the calls that make up one backward pass."""
        batch = self.batch
        batch.backward.reshape(-1, 2 * BATCH)[:] = np.repeat([1, 0], BATCH).astype(self.dtype)
        batch.backward[2 * batch.bars.donors] = self._allowed
        batch.state[kernels.RESCALE :] = 1
        yield
        safe = self.dtype == np.float64 or (batch.state[kernels.PEAK] < SAFE_BACKWARD).all()
        if not safe or np.isnan(batch.state[kernels.RESCALE]).any():  # as after any overflow of b
            raise OutOfRange

    def log_likelihood(self) -> Floats:
        self.forward()
        with np.errstate(all="ignore"):
            total = np.log(self.batch.scales).sum(axis=0, dtype=np.float64)
        if not np.isfinite(total).all():
            raise OutOfRange
        return total

    def paint(self) -> Painted:
        """The tables are good until the next call.

        The chunks of closed regions are left in `regions`, and are not among those returned.
        """
        edges = [*self.block_starts, len(self.forest.roots)]
        regional = np.isfinite(self.model.region)
        for array in (self.tables, *self.regions[: 3 * regional]):
            array[:] = 0
        counts, lengths = self.tables
        self.forward()
        with self.going_back():
            for block in reversed(range(len(lengths))):
                chunks = counts[0 if regional else block]  # a region runs on across blocks
                backward(
                    self.forest, self.model, self.batch, self.regions, edges[block],
                    edges[block + 1], chunks, lengths[block],
                )  # fmt: skip
        if not np.isfinite(self.tables.max() + (regional and self.regions.sums.max())):
            raise OutOfRange
        return Painted(counts, lengths)


class Painter(Generic[Kind]):
    """Works in single precision, and repeats in double the rare batch that needs its range."""

    def __init__(self, panel: Panel, kind: type[Kind]) -> None:
        self._panel, self._kind = panel, kind
        self._sweeps: dict[Any, Kind] = {}
        self._models: dict[Any, tuple[float, ...]] = {}

    def run(
        self, job: Callable[[Kind], Result], alleles: Ints, owners: Ints, *model: float
    ) -> Result:
        """`job` on at most BATCH recipients, under Ne, mu and perhaps the size of a region."""
        try:
            return job(self._prepare(np.float32, alleles, owners, model))
        except OutOfRange:
            return job(self._prepare(np.float64, alleles, owners, model))

    def _prepare(self, dtype: Any, alleles: Ints, owners: Ints, model: tuple[float, ...]) -> Kind:
        if dtype not in self._sweeps:
            self._sweeps[dtype] = self._kind(self._panel, dtype)
        sweep = self._sweeps[dtype]
        if self._models.get(dtype) != model:
            sweep.set_model(*model)
            self._models[dtype] = model
        sweep.set_recipients(alleles, owners)
        return sweep


def batches(count: int) -> Iterator[slice]:
    return (slice(start, min(start + BATCH, count)) for start in range(0, count, BATCH))

"""The exact painter's part of a piece of work."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.runtime import Runtime, Shared
from finedeme.painting.linked.copying import KEPT_BYTES, Painter, Sweep, batches
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.genome import Genome, SharedPanel, Stretch
from finedeme.painting.linked.sums import Sums, Task
from finedeme.painting.linked.vectors import BATCH

_FOREST_BYTES = 1000
"""For each site."""


class ExactPainter(NamedTuple):
    """One stretch, in the form that is cheap to hand to a worker."""

    panel: SharedPanel
    alleles: Shared
    owners: Ints

    @classmethod
    def of(
        cls,
        genome: Genome,
        stretch: Stretch,
        alleles: Ints,
        cuts: tuple[int, ...],
        fit: Fit,
        runtime: Runtime,
    ) -> "ExactPainter":
        panel = genome.panel(alleles, stretch.owners, stretch.morgans, cuts)
        shared = runtime.share("haplotypes", alleles)
        return cls(SharedPanel.of(panel, runtime), shared, stretch.owners)

    @staticmethod
    def memory(sites: int, haplotypes: int) -> tuple[int, int]:
        """About how many bytes a stretch takes, and each thread that paints it."""
        held = sites * (haplotypes + _FOREST_BYTES)
        return held, min(KEPT_BYTES, held // 4) + 150 * sites + 4000 * haplotypes

    def paint(self, task: Task) -> Sums:
        """A row depends only on its own run of BATCH recipients, however the work is cut."""
        sums = Sums.zeros(len(task.recipients), task.layout, task.region, task.blocks)
        painter = Painter(self.panel.get(), Sweep)
        haplotypes = np.flatnonzero(np.isin(self.owners, task.recipients))
        if haplotypes[-1] - haplotypes[0] < len(haplotypes):
            alleles = self.alleles.get()[:, haplotypes[0] : haplotypes[-1] + 1].copy()
        else:
            alleles = self.alleles.get().take(haplotypes, axis=1)
        owners = self.owners[haplotypes]
        for rows in batches(len(task.recipients)):
            recipients = task.recipients[rows]
            own = slice(*np.searchsorted(owners, [recipients[0], recipients[-1] + 1]))
            counts, lengths, *regions = _paint_samples(
                painter, task, recipients, alleles[:, own], owners[own]
            )
            sums.fill(task, rows, counts, lengths)
            if regions:
                sums.totals.counts[rows] = np.maximum(sums.totals.counts[rows] + regions[0], 0)
                for total, part in zip(sums.totals[2:], regions, strict=True):
                    total[rows] = part
        return sums


def _paint_samples(
    painter: Painter[Sweep], task: Task, recipients: Ints, alleles: Ints, owners: Ints
) -> list[Floats]:
    """Counts and lengths as blocks x recipients x columns, and then any tables of regions."""

    def paint(sweep: Sweep) -> list[Floats]:
        tables = [table.transpose(0, 2, 1) for table in sweep.paint()]
        return [*tables, *sweep.regions[:3]] if task.region else tables

    model = task.fit.ne, task.fit.mu, task.region or np.inf
    sums: list[Floats] = []
    for batch in batches(len(owners)):
        member = np.zeros((len(recipients), BATCH), np.float32)
        member[:, : batch.stop - batch.start] = recipients[:, None] == owners[batch]
        tables = painter.run(paint, alleles[:, batch], owners[batch], *model)
        parts = [(member @ table).astype(np.float32, copy=False) for table in tables]
        sums = [np.add(a, b, out=a) for a, b in zip(sums, parts, strict=True)] if sums else parts
    return sums

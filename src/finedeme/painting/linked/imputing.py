"""Filling in missing alleles from the copying model.

Any way of painting around the gaps makes a poorly genotyped batch a population of its own.
"""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.runtime import Runtime, Shared
from finedeme.painting.linked.copying import Painter, Sweep, batches
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.folding import apart
from finedeme.painting.linked.genome import Genome, SharedPanel
from finedeme.painting.linked.imputing_kernels import SUMS, impute
from finedeme.painting.linked.kernels import BACKWARD_ROWS
from finedeme.painting.linked.vectors import BATCH, batch_rows

HAPLOTYPES_AT_ONCE = 8 * BATCH


class _Task(NamedTuple):
    panel: SharedPanel
    alleles: Shared
    haplotypes: Ints
    owners: Ints
    fit: Fit


def fill_gaps(
    genome: Genome, alleles: Ints, owners: Ints, morgans: Floats, fit: Fit, runtime: Runtime
) -> None:
    """Replace each missing allele of sites x haplotypes that any donor has a call for."""
    gappy = np.flatnonzero(alleles.min(axis=0) < 0)
    panel = genome.panel(alleles, owners, morgans)
    shared = SharedPanel.of(panel._replace(forest=apart(panel.forest)), runtime)
    source = runtime.share("gappy", alleles)
    parts = np.split(gappy, range(HAPLOTYPES_AT_ONCE, len(gappy), HAPLOTYPES_AT_ONCE))
    tasks = (_Task(shared, source, part, owners[part], fit) for part in parts)
    for part, filled in zip(parts, runtime.map(_fill_some, tasks), strict=True):
        alleles[:, part] = filled  # safe while others run: each reads only its own haplotypes


def _fill_some(task: _Task) -> Ints:
    painter = Painter(task.panel.get())
    alleles = task.alleles.get().take(task.haplotypes, axis=1)
    for batch in batches(len(task.haplotypes)):
        filled = painter.run(
            _fill_batch, alleles[:, batch], task.owners[batch], task.fit.ne, task.fit.mu
        )
        alleles[:, batch] = filled[:, : batch.stop - batch.start]
    return alleles


def _fill_batch(sweep: Sweep) -> Ints:
    batch = sweep.batch
    sums = batch_rows(SUMS * len(batch.table) // BACKWARD_ROWS, sweep.dtype)
    alleles = batch.alleles.copy()
    for begin, end in sweep.backwards():
        impute(sweep.forest, sweep.model, batch, sweep.regions, begin, end, sums, alleles)
    return alleles

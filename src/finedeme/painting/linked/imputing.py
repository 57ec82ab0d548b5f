"""Filling in missing alleles from the copying model.

Any way of painting around the gaps makes a poorly genotyped batch a population of its own.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.runtime import Runtime, Shared
from finedeme.painting.linked.copying import KEPT_BYTES, Painter, Panel, Sweep, batches
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.folding import apart
from finedeme.painting.linked.forward import forward
from finedeme.painting.linked.genome import Genome, SharedPanel
from finedeme.painting.linked.imputing_kernels import SUMS, impute
from finedeme.painting.linked.vectors import BATCH, batch_rows

HAPLOTYPES_AT_ONCE = 8 * BATCH


class Common(NamedTuple):
    """Where the shards of one painting keep the work that all of them need."""

    runtime: Runtime
    place: float
    """From 0 to 1: where this shard begins, so that shards running together do different parts."""


class _Task(NamedTuple):
    panel: SharedPanel
    alleles: Shared
    haplotypes: Ints
    owners: Ints
    fit: Fit


def fill_gaps(
    genome: Genome, alleles: Ints, owners: Ints, morgans: Floats, fit: Fit, runtime: Runtime,
    common: Common | None = None,
) -> None:  # fmt: skip
    """Replace each missing allele of sites x haplotypes that any donor has a call for."""
    gappy = np.flatnonzero(alleles.min(axis=0) < 0)
    parts = np.split(gappy, range(HAPLOTYPES_AT_ONCE, len(gappy), HAPLOTYPES_AT_ONCE))
    store, place = common or (Runtime(1), 0)
    found: dict[int, Ints] = {}
    waiting: deque[int] = deque()

    def prepare() -> tuple[SharedPanel, Shared]:
        panel = genome.panel(alleles, owners, morgans, leaf_span=1)
        shared = SharedPanel.of(panel._replace(forest=apart(panel.forest)), runtime)
        return shared, runtime.share("gappy", alleles)

    def tasks() -> Iterator[_Task]:
        prepared = None
        for number in np.roll(np.arange(len(parts)), -int(place * len(parts))).tolist():
            if saved := store.restore(f"imputed-{number}", tuple[Ints]):
                (found[number],) = saved
                continue
            prepared = prepared or prepare()
            waiting.append(number)
            yield _Task(*prepared, parts[number], owners[parts[number]], fit)

    for values in runtime.map(_fill_some, tasks()):
        number = waiting.popleft()
        found[number] = values
        store.save(f"imputed-{number}", (values,))
    for number, values in found.items():
        some = alleles.take(parts[number], axis=1)
        some[some < 0] = values
        alleles[:, parts[number]] = some


def _fill_some(task: _Task) -> Ints:
    """Only the alleles of the gaps, which tell nothing without the genotypes."""
    painter = Painter(task.panel.get(), Imputer)
    alleles = task.alleles.get().take(task.haplotypes, axis=1)
    gaps = alleles < 0
    for batch in batches(len(task.haplotypes)):
        filled = painter.run(
            Imputer.fill, alleles[:, batch], task.owners[batch], task.fit.ne, task.fit.mu
        )
        alleles[:, batch] = filled[:, : batch.stop - batch.start]
    return alleles[gaps]


class Imputer(Sweep):
    """Needs f at every root, so a long chromosome is taken in segments, with a second pass."""

    def __init__(self, panel: Panel, dtype: Any) -> None:
        self._segment = max(KEPT_BYTES // (4 * BATCH * len(panel.owners)), 32)
        super().__init__(panel, dtype)
        self._sums = batch_rows(SUMS * len(self.batch.masses), dtype)

    def marks(self) -> Ints:
        return np.arange(len(self.forest.roots)) % self._segment * len(self.panel.owners)

    def fill(self) -> Ints:
        """The recipients' alleles, sites x BATCH."""
        batch, roots = self.batch, len(self.forest.roots)
        task, alleles = (self.forest, self.model, batch), batch.alleles.copy()
        batch.forward[:] = 0
        segments = []
        for begin in range(0, roots, self._segment):
            segments.append((begin, min(begin + self._segment, roots), batch.forward.copy()))
            forward(*task, *segments[-1][:2])
        with self.going_back():
            for begin, end, values in reversed(segments):
                if end < roots:
                    batch.forward[:] = values
                    forward(*task, begin, end)
                impute(*task, self.regions, begin, end, self.tables[0, 0], self._sums, alleles)
        return alleles

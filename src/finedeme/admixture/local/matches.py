"""Each haplotype's likely donors in a large panel, as the sparse painter finds them."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Ints
from finedeme.execution.runtime import Runtime, Shared
from finedeme.painting.linked.kernels import entry
from finedeme.painting.linked.vectors import BATCH, batch_rows
from finedeme.painting.sparse.candidates import DONOR, FIRST, LAST, SLOT, Barred, Candidates, choose
from finedeme.painting.sparse.pbwt import Index

SLOTS = 48


class Matches(NamedTuple):
    """Of BATCH haplotypes. A word is one of the PBWT's windows."""

    slots: int
    """0 in an exact painting."""
    starts: Array
    """The first site of each word, and then the number of sites."""
    mismatches: Array
    changes: Array
    """These two are those of `Candidates`."""
    sources: Array
    """Laid out as `mismatches`: the donor's source, or -1 if there is none."""
    priors: Array
    """For each source, 1 / all its donors."""

    @classmethod
    def none(cls, sites: int, sources: int) -> "Matches":
        found, labels = Candidates.empty(1, 0), batch_rows(1, np.float32)
        starts, priors = np.array([0, sites]), np.zeros(sources)
        return cls(0, starts, found.mismatches, found.changes, labels, priors)


class Search(NamedTuple):
    """One stretch, in the form that is cheap to hand to a worker."""

    pbwt: tuple[Shared, ...]
    owners: Shared
    sources: Shared
    """Each haplotype's."""
    sizes: Ints
    """Each source's haplotypes."""

    @classmethod
    def of(cls, index: Index, owners: Ints, sources: Ints, runtime: Runtime) -> "Search":
        return cls(
            tuple(runtime.share("pbwt", part) for part in index),
            runtime.share("panel", owners.astype(np.int32)),
            runtime.share("panel", sources),
            np.bincount(sources[sources >= 0]),
        )

    def find(self, haplotypes: Ints) -> Matches:
        index, owners = Index(*(part.get() for part in self.pbwt)), self.owners.get()
        found = Candidates.empty(len(index.order), SLOTS)
        choose(index, Barred.of(owners[haplotypes, None], owners, owners), haplotypes, found)
        labels = batch_rows(len(found.changes), np.float32)
        labels[:] = -1
        _label(found, self.sources.get(), labels)
        return Matches(SLOTS, index.starts, found.mismatches, found.changes, labels, 1 / self.sizes)


@entry
def _label(found: Candidates, sources: Array, labels: Array) -> None:
    for lane in range(BATCH):
        for run in found.runs[lane, : found.counts[lane]]:
            for word in range(run[FIRST], run[LAST] + 1):
                labels[word * (found.slots + 1) + run[SLOT], lane] = sources[run[DONOR]]

"""What the linked painter works on: stretches of genome, and their panels of donors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.runtime import Runtime, Shared
from finedeme.io.genotypes.store import Chromosome, Genotypes
from finedeme.painting.donors import Design
from finedeme.painting.linked.copying import Panel
from finedeme.painting.linked.folding import LEAF_SPAN, Forest, fold

MANY_CHROMOSOMES = 100
"""More than this are taken for contigs, which ChromoPainter's regions run across."""
SHORT = 1 / 32
"""A chromosome with a smaller share of the sites is painted in a run with its neighbours."""


class Stretch(NamedTuple):
    """Chromosomes that are painted as one."""

    chromosomes: tuple[Chromosome, ...]
    morgans: Floats

    @property
    def sites(self) -> int:
        return len(self.morgans) + 1

    @property
    def ploidy(self) -> Ints:
        return self.chromosomes[0].ploidy

    @property
    def owners(self) -> Ints:
        """The sample of each haplotype."""
        return np.repeat(np.arange(len(self.ploidy)), self.ploidy)

    @property
    def varying(self) -> Ints:
        return np.flatnonzero(np.concatenate([c.shares for c in self.chromosomes]))


@dataclass(frozen=True)
class Genome:
    genotypes: Genotypes
    stretches: tuple[Stretch, ...]
    design: Design

    def haplotypes(self, stretch: Stretch, sites: Ints | None = None) -> Ints:
        """Sites x haplotypes."""
        parts, start = [], 0
        for chromosome in stretch.chromosomes:
            stop = start + len(chromosome.positions)
            within = None if sites is None else sites[(sites >= start) & (sites < stop)] - start
            if within is None or len(within):
                parts.append(self.genotypes.haplotypes(chromosome, within))
            start = stop
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def donors(self, owners: Ints) -> Ints:
        """The haplotypes that are copied. Where ploidy is mixed, every donor gives equally many.

        Otherwise males would donate less on X than females, and be told apart from them.
        """
        columns = self.design.columns[owners]
        copy = np.arange(len(owners)) - np.searchsorted(owners, owners)
        least = np.bincount(owners)[self.design.columns >= 0].min()
        return np.flatnonzero((columns >= 0) & (copy < least))

    def panel(
        self, alleles: Ints, owners: Ints, morgans: Floats, cuts: tuple[int, ...] = (),
        leaf_span: int = LEAF_SPAN,
    ) -> Panel:  # fmt: skip
        donors, design = self.donors(owners), self.design
        if len(donors) < len(owners):
            alleles = alleles.take(donors, axis=1)
        forest, samples = fold(alleles, cuts, leaf_span), owners[donors]
        return Panel(
            forest, morgans, samples, design.columns[samples], design.width, design.balanced, cuts
        )


def stretches_of(
    chromosomes: Sequence[Chromosome], morgans: Sequence[Floats], regions: bool = False
) -> tuple[Stretch, ...]:
    """Short chromosomes are joined, with a break between each two, unless that moves `regions`."""
    sizes = np.array([len(chromosome.positions) for chromosome in chromosomes])
    short = 0 if regions and len(sizes) <= MANY_CHROMOSOMES else SHORT * sizes.sum()
    runs: list[list[int]] = []
    sites, remaining = 0, sizes.sum()
    for index, chromosome in enumerate(chromosomes):
        alike = runs and np.array_equal(chromosome.ploidy, chromosomes[index - 1].ploidy)
        if not (alike and min(sites, remaining) < short):
            runs.append([])
            sites = 0
        runs[-1].append(index)
        sites, remaining = sites + sizes[index], remaining - sizes[index]
    return tuple(
        Stretch(tuple(chromosomes[i] for i in run), end_to_end([morgans[i] for i in run]))
        for run in runs
    )


def end_to_end(morgans: Sequence[Floats]) -> Floats:
    """The distances along several runs of sites, with a break between each two."""
    return np.concatenate([np.append(part, np.inf) for part in morgans])[:-1]


class SharedPanel(NamedTuple):
    """A panel in the form that is cheap to hand to a worker."""

    forest: tuple[Shared, ...]
    rest: tuple[Shared, ...]
    settings: tuple[int, bool, tuple[int, ...]]

    @classmethod
    def of(cls, panel: Panel, runtime: Runtime) -> "SharedPanel":
        rest = panel.morgans, panel.owners, panel.columns
        return cls(
            tuple(runtime.share("forest", array) for array in panel.forest),
            tuple(runtime.share("panel", array) for array in rest),
            (panel.width, panel.balanced, panel.cuts),
        )

    def get(self) -> Panel:
        morgans, owners, columns = (array.get() for array in self.rest)
        return Panel(
            Forest(*(a.get() for a in self.forest)), morgans, owners, columns, *self.settings
        )

"""What the linked painter works on: stretches of genome, and who is painted from whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime, Shared
from finedeme.io.genotypes.store import Chromosome, Genotypes
from finedeme.io.text.donors import DonorPanel
from finedeme.painting.linked.copying import Panel
from finedeme.painting.linked.folding import Forest, fold

MIN_SAMPLES = 3
MANY_CHROMOSOMES = 100
"""More than this are taken for contigs, and painted in runs with a break between each two."""
RUN_SITES = 20_000


class Design(NamedTuple):
    recipients: Ints
    """Samples, in order."""
    columns: Ints
    """For each sample, the column that it donates to; -1 if it is no donor."""
    groups: tuple[str, ...] | None
    """The columns' names, unless they are the samples themselves."""

    @classmethod
    def of(cls, names: Sequence[str], panel: DonorPanel | None) -> "Design":
        everyone = np.arange(len(names))
        if panel is None:
            return cls(everyone, everyone, None)
        present = set(names)
        groups = tuple(dict.fromkeys(g for name, g in panel.groups.items() if name in present))
        number = {group: column for column, group in enumerate(groups)}
        columns = np.array([number[panel.groups[n]] if n in panel.groups else -1 for n in names])
        wanted = [panel.recipients is None or name in panel.recipients for name in names]
        if np.sum(columns >= 0) < 2 or not any(wanted):
            raise InputError("a donor panel needs at least two donors and one recipient")
        return cls(everyone[wanted], columns, groups)

    @property
    def width(self) -> int:
        return len(self.groups or self.columns)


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

    def panel(self, alleles: Ints, owners: Ints, morgans: Floats) -> Panel:
        """Where ploidy is mixed, every donor gives as many haplotypes as the least has.

        Otherwise males would donate less on X than females, and be told apart from them.
        """
        columns = self.design.columns[owners]
        copy = np.arange(len(owners)) - np.searchsorted(owners, owners)
        least = np.bincount(owners)[self.design.columns >= 0].min()
        donors = np.flatnonzero((columns >= 0) & (copy < least))
        if len(donors) < len(owners):
            alleles = alleles.take(donors, axis=1)
        return Panel(fold(alleles), morgans, owners[donors], columns[donors], self.design.width)


def stretches_of(
    chromosomes: Sequence[Chromosome], morgans: Sequence[Floats]
) -> tuple[Stretch, ...]:
    runs: list[list[int]] = []
    sites = 0
    for index, chromosome in enumerate(chromosomes):
        sites += len(chromosome.positions)
        if (
            len(chromosomes) > MANY_CHROMOSOMES
            and runs
            and sites <= RUN_SITES
            and np.array_equal(chromosome.ploidy, chromosomes[index - 1].ploidy)
        ):
            runs[-1].append(index)
        else:
            runs.append([index])
            sites = len(chromosome.positions)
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
    width: int

    @classmethod
    def of(cls, panel: Panel, runtime: Runtime) -> "SharedPanel":
        rest = panel.morgans, panel.owners, panel.columns
        return cls(
            tuple(runtime.share("forest", array) for array in panel.forest),
            tuple(runtime.share("panel", array) for array in rest),
            panel.width,
        )

    def get(self) -> Panel:
        morgans, owners, columns = (array.get() for array in self.rest)
        return Panel(Forest(*(a.get() for a in self.forest)), morgans, owners, columns, self.width)

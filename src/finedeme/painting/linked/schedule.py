"""Dividing a linked painting among jobs, so that each reads only the chromosomes that it paints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Floats
from finedeme.data.quality import Quality
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.store import Genotypes
from finedeme.painting.donors import Design
from finedeme.painting.linked.genome import Genome, Stretch
from finedeme.painting.linked.imputing import Common
from finedeme.painting.linked.pieces import Method, paint_pieces
from finedeme.painting.linked.plan import Plan
from finedeme.painting.linked.shards import Part, Shard
from finedeme.painting.linked.sums import Sums
from finedeme.painting.linked.vectors import BATCH

MOST_TABLE_BYTES = 1 << 30
"""In a shard that has dense tables for each of its stretches."""


class _Share(NamedTuple):
    stretches: range
    rows: range


@dataclass(frozen=True, eq=False)
class Schedule:
    """All that the jobs need to know of the whole study. It holds no genotypes."""

    names: tuple[str, ...]
    design: Design
    method: Method
    chromosomes: tuple[tuple[int, ...], ...]
    """Those of each stretch, numbered as in the checked genotypes."""
    morgans: tuple[Floats, ...]
    details: dict[str, Any]
    quality: Quality

    @classmethod
    def of(cls, plan: Plan, checked: Genotypes, quality: Quality, runtime: Runtime) -> "Schedule":
        numbers = {chromosome: number for number, chromosome in enumerate(checked.chromosomes)}
        stretches = plan.genome.stretches
        return cls(
            checked.names,
            plan.genome.design,
            plan.method(quality.held_out, runtime),
            tuple(tuple(numbers[each] for each in stretch.chromosomes) for stretch in stretches),
            tuple(stretch.morgans for stretch in stretches),
            plan.details,
            quality,
        )

    def paint(
        self,
        number: int,
        count: int,
        read: Callable[[Sequence[int]], Genotypes],
        runtime: Runtime,
        common: Runtime,
    ) -> Shard:
        """Shard `number` of `count`, from 1. `read` gives the genotypes of some chromosomes.

        In `common`, whose folder all the jobs see, those of one stretch share its imputed alleles.
        """
        shares, recipients = self._shares(number, count), self.design.recipients
        parts, genomes = [], None
        for index, (stretches, rows) in enumerate(shares):
            here, first = runtime.within(f"part-{index}"), stretches.start
            if (sums := here.restore("sums", Sums)) is None:
                genomes = genomes or self._genomes(shares[index:], read)
                alone = len(rows) == len(recipients) and len(stretches) == 1
                imputing = None if alone else Common(common, rows.start / len(recipients))
                genome, some = genomes[first], recipients[rows.start : rows.stop]
                sums = paint_pieces(genome, some, self.method, here, imputing, first)
                if shares[index + 1 :]:
                    here.save("sums", sums)
            parts.append(Part(rows.start, self.method.layout.of_stretch(first).start, sums))
        painted = tuple(self.names[sample] for sample in recipients)
        about = self.details, self.quality, number, count
        return Shard(self.names, painted, self.design.groups, tuple(parts), *about)

    def _shares(self, number: int, count: int) -> list[_Share]:
        """An equal share of the work, which is taken stretch by stretch and row by row.

        Sums of floats depend on their order, so a shard keeps its stretches apart. Where their
        tables would be too large for that, it paints its rows on the whole genome. That takes
        thousands of samples and a dense matrix, so reading is then a small part of the cost.
        """
        rows, sites = len(self.design.recipients), [len(each) + 1 for each in self.morgans]
        row = sum(each.nbytes for each in Sums.zeros(1, self.method.layout, self.method.region)[0])
        if rows * row * len(sites) <= count * MOST_TABLE_BYTES:
            runs = [range(stretch, stretch + 1) for stretch in range(len(sites))]
        else:
            runs, sites = [range(len(sites))], [sum(sites)]
        batches, shares = -(-rows // BATCH), []
        for run, size, before in zip(runs, sites, accumulate(sites, initial=0), strict=False):
            places = (edge * sum(sites) - before * count for edge in (number - 1, number))
            start, stop = np.clip(
                [BATCH * (batches * p // (size * count)) for p in places], 0, rows
            )
            if start < stop:
                shares.append(_Share(run, range(start, stop)))
        return shares

    def _genomes(
        self, shares: Sequence[_Share], read: Callable[[Sequence[int]], Genotypes]
    ) -> dict[int, Genome]:
        """For each share, by its first stretch. The inputs are read once for them all."""
        wanted = [stretch for share in shares for stretch in share.stretches]
        genotypes = read([number for stretch in wanted for number in self.chromosomes[stretch]])
        chromosomes, genomes = iter(genotypes.chromosomes), {}
        for share in shares:
            stretches = tuple(
                Stretch(tuple(islice(chromosomes, len(self.chromosomes[n]))), self.morgans[n])
                for n in share.stretches
            )
            own = tuple(each for stretch in stretches for each in stretch.chromosomes)
            genome = Genome(replace(genotypes, chromosomes=own), stretches, self.design)
            genomes[share.stretches.start] = genome
        return genomes

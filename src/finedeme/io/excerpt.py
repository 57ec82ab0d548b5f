"""Reading again some chromosomes of a study that has been read and checked as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.collect import Collected, collect
from finedeme.io.genotypes.haplotypes import Source
from finedeme.io.genotypes.order import Order
from finedeme.io.genotypes.packed import Spool
from finedeme.io.genotypes.request import Request
from finedeme.io.genotypes.store import Genotypes
from finedeme.io.inputs import Inputs
from finedeme.io.sites import chromosome_key


class _Kept(NamedTuple):
    """One chromosome's sites, in order."""

    inputs: tuple[int, ...]
    spellings: tuple[str, ...]
    """Its name in those inputs."""
    places: Ints
    """Among the records that have these names in these inputs."""
    checksum: int


@dataclass(frozen=True, eq=False)
class Selection:
    """What reading and the checks kept of the inputs. It holds no genotypes."""

    names: tuple[str, ...]
    sorted_only: tuple[str, ...]
    chromosomes: tuple[_Kept, ...]

    @classmethod
    def of(cls, genotypes: Genotypes, inputs: Inputs) -> "Selection":
        collected, kept = genotypes.collected, []
        records = _Records(collected, inputs.sources)
        for chromosome in genotypes.chromosomes:
            runs = np.unique(np.searchsorted(records.starts, chromosome.rows, "right") - 1)
            numbers, spellings = zip(*(records.owners[run] for run in runs), strict=True)
            numbers, spellings = tuple(sorted(set(numbers))), tuple(sorted(set(spellings)))
            places = np.searchsorted(records.rows(numbers, spellings), chromosome.rows)
            kept.append(_Kept(numbers, spellings, places, chromosome.checksum))
        sorted_only = tuple(collected.names[column] for column in genotypes.sorted_only)
        return cls(genotypes.names, sorted_only, tuple(kept))

    def read(
        self, numbers: Sequence[int], inputs: Inputs, ploidy: int | None, runtime: Runtime
    ) -> Genotypes:
        """The checked genotypes on these chromosomes. Only the inputs that hold them are opened."""
        assert inputs.names is not None
        wanted = [self.chromosomes[number] for number in numbers]
        keys = {chromosome_key(name) for each in wanted for name in each.spellings}
        sources = [inputs.sources[n] for n in sorted({n for each in wanted for n in each.inputs})]
        request = Request(lambda name: chromosome_key(name) in keys, runtime.threads)
        with runtime.progress("Reading", unit=" sites", unit_scale=True) as bar:
            spool = Spool(runtime.work)
            collected = collect(sources, inputs.names, spool, ploidy, request, bar.update)
        records = _Records(collected, inputs.sources)
        rows = [records.rows(each.inputs, each.spellings)[each.places] for each in wanted]
        runs = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        order = Order(np.concatenate(rows), runs, np.ones(len(runs), bool))
        genotypes = Genotypes.of(collected, order, self.sorted_only).select(self.names)
        for chromosome, each in zip(genotypes.chromosomes, wanted, strict=True):
            if chromosome.checksum != each.checksum:
                raise InputError("has changed since it was checked", chromosome.source.origin)
        return genotypes


class _Records:
    """The rows that were read, in runs of one input and one chromosome."""

    def __init__(self, collected: Collected, sources: Sequence[Source]) -> None:
        names = collected.sites.chromosome
        self.starts = np.union1d(collected.starts, np.flatnonzero(names[1:] != names[:-1]) + 1)
        number = {id(source): n for n, source in enumerate(sources)}
        inputs = (number[id(collected.sources[n])] for n in collected.source_of(self.starts))
        self.owners = list(zip(inputs, names[self.starts].tolist(), strict=True))
        self._runs: dict[tuple[int, str], list[Ints]] = {}
        for owner, rows in zip(
            self.owners, np.split(np.arange(len(names)), self.starts[1:]), strict=True
        ):
            self._runs.setdefault(owner, []).append(rows)

    def rows(self, inputs: Sequence[int], spellings: Sequence[str]) -> Ints:
        runs = (self._runs.get((number, name), ()) for number in inputs for name in spellings)
        return np.sort(np.concatenate([rows for some in runs for rows in some]))

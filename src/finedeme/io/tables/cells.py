"""A table's cells as small numbers, and from those the alleles of each site."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import ABSENT, MISSING, Block, Source, block_length
from finedeme.io.sites import Sites
from finedeme.limits import MAX_PLOIDY
from finedeme.storage.files import FilePath

MOST_KINDS = 1 << 16
MOST_SITES = 1024
"""In a block, whose every site is tested for every allele of the file."""
Alleles = Callable[[str], Sequence[str | None]]
"""The alleles of a cell, with None for a missing one. Raises ValueError with a cause."""


class Cells:
    """A table holds few kinds of cell, so each kind is parsed only once."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._lines: list[int] = []  # where each kind is first seen
        self._rows: list[Ints] = []

    @property
    def kinds(self) -> list[str]:
        return list(self._numbers)

    def add(self, cells: Sequence[str], line: int) -> None:
        row = np.fromiter(map(self._numbers.__getitem__, cells), np.int32, len(cells))
        if len(self._numbers) > MOST_KINDS:
            cause = f"more than the limit of {MOST_KINDS:,} different genotypes"
            raise InputError(cause, self.path, line)
        self._lines += [line] * (len(self._numbers) - len(self._lines))
        self._rows.append(row.astype(np.min_scalar_type(len(self._numbers))))

    def table(self) -> Ints:
        """Each cell's place in `kinds`. The rows are handed over."""
        if not self._rows or not len(self._rows[0]):
            raise InputError("it holds no genotypes", self.path)
        table, self._rows = np.array(self._rows), []
        return table

    def source(
        self,
        names: Sequence[str],
        sites: Sites,
        table: Ints,
        alleles: Alleles,
        counted: bool = False,
    ) -> Source:
        """`table` is samples x sites x the cells of a call.

        If `counted`, the cells' alleles are 0 and 1, of those that `sites` spell.
        """
        spellings, numbers = self.parse(alleles, table)

        def blocks() -> Iterator[Block]:
            step = min(block_length(2 * len(names)), MOST_SITES)
            for start in range(0, len(sites), step):
                some, cells = sites[start : start + step], table[:, start : start + step]
                calls = numbers[cells.swapaxes(0, 1)].reshape(len(some), len(names), -1)
                if counted:
                    digits = np.array([*map(int, spellings), ABSENT, MISSING], np.int8)
                    yield Block(some, digits[calls])
                else:
                    yield _renumbered(some, calls, spellings)

        return Source(self.path, tuple(names), blocks, phased=False)

    def parse(self, alleles: Alleles, table: Ints) -> tuple[list[str], Ints]:
        """All the alleles, and for each kind of cell its alleles' places among them."""
        used = np.zeros(len(self._numbers), bool)
        used[table] = True
        parsed: list[Sequence[str | None]] = []
        for cell, line, needed in zip(self._numbers, self._lines, used, strict=True):
            try:
                parsed.append(alleles(cell) if needed else [None])
                if len(parsed[-1]) > MAX_PLOIDY:
                    raise ValueError(f"is past the limit of {MAX_PLOIDY} alleles")
            except ValueError as error:
                raise InputError(f"{cell[:30]!r} {error}", self.path, line) from None
        spellings = sorted({allele for cell in parsed for allele in cell if allele is not None})
        places = {None: MISSING} | {allele: place for place, allele in enumerate(spellings)}
        numbers = np.full((len(parsed), max(map(len, parsed))), ABSENT, np.int32)
        for row, call in zip(numbers, parsed, strict=True):
            row[: len(call)] = [places[allele] for allele in call]
            if not any(call):
                row[:] = MISSING
        return spellings, numbers


def _renumbered(sites: Sites, calls: Ints, spellings: list[str]) -> Block:
    """With each site's alleles numbered from 0."""
    rows = np.arange(len(sites))[:, None, None]
    present = np.zeros((len(sites), len(spellings) + 2), bool)
    present[rows, calls] = True
    numbers = np.cumsum(present, axis=1, dtype=np.int32) - 1
    numbers[:, -2:] = ABSENT, MISSING
    names = np.array(spellings, object)
    alleles = [",".join(names[row[:-2]]) for row in present]
    spelled = replace(sites, alleles=np.array(alleles, np.dtypes.StringDType()))
    return Block(spelled, numbers[rows, calls])


def zero_is_missing(alleles: Collection[str], in_heterozygotes: bool) -> bool:
    """Programs that number alleles from 1 write 0 for none; others number them from 0."""
    others = {allele.lstrip("0") for allele in alleles} - {""}
    return not in_heterozygotes and len(others) > 1 and not any(a[0] == "-" for a in others)


def numbered_apart(names: Sequence[str]) -> tuple[list[str], tuple[str, ...]]:
    """Where names need not differ: a name's second use becomes `name_2`, with a note."""
    taken, uses, apart = set(names), dict.fromkeys(names, 0), []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name}_{uses[name]}" in taken:
            uses[name] += 1
        apart.append(name if uses[name] == 1 else f"{name}_{uses[name]}")
    changed = [new for old, new in zip(names, apart, strict=True) if old != new]
    note = f"{len(changed):,} repeated names are numbered, such as {''.join(changed[:1])}."
    return apart, (note,) if changed else ()

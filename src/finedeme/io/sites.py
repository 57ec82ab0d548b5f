"""Where each site or RAD locus is, what it is called, and how its alleles are spelled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.dtypes import StringDType

from finedeme.data.arrays import Array, Bools, Ints

Text: TypeAlias = str | Sequence[str] | Array
"""A value for each site, or one for all."""


@dataclass(frozen=True, eq=False)
class Sites:
    """A row for each site. What a format does not say is "", or for a position 0."""

    chromosome: Array
    position: Ints
    id: Array
    alleles: Array
    """Joined by commas, in the order of the calls' numbers: `A,G`, or a RAD locus's haplotypes."""

    @classmethod
    def of(
        cls, chromosome: Text, position: Sequence[int] | Ints, id: Text = "", alleles: Text = ""
    ) -> "Sites":
        def column(text: Text) -> Array:
            return np.broadcast_to(np.asarray(text, StringDType()), len(position))

        return cls(column(chromosome), np.asarray(position, np.int64), column(id), column(alleles))

    @classmethod
    def unplaced(cls, count: int, id: Text = "", alleles: Text = "") -> "Sites":
        return cls.of("", np.zeros(count, np.int64), id, alleles)

    @classmethod
    def join(cls, parts: Sequence["Sites"]) -> "Sites":
        if len(parts) < 2:
            return parts[0] if parts else cls.unplaced(0)
        return cls(*map(np.concatenate, zip(*(part._columns for part in parts), strict=True)))

    @property
    def _columns(self) -> tuple[Array, ...]:
        return self.chromosome, self.position, self.id, self.alleles

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Sites":
        return Sites(*(column[rows] for column in self._columns))

    def label(self, row: int) -> str:
        """What to call a site in a message."""
        if self.id[row] and not self.position[row]:
            return str(self.id[row])
        return f"{self.chromosome[row]}:{self.position[row]}"

    def chromosomes(self) -> tuple[tuple[str, ...], Ints]:
        """The chromosomes in order of first appearance, and each site's number among them."""
        starts = np.flatnonzero(np.append(len(self), self.chromosome[1:] != self.chromosome[:-1]))
        numbers: dict[str, int] = {}
        runs = [numbers.setdefault(name, len(numbers)) for name in self.chromosome[starts].tolist()]
        return tuple(numbers), np.repeat(np.array(runs, np.int64), np.diff([*starts, len(self)]))


def chromosome_key(name: str) -> str:
    """The spelling by which chromosomes are matched: `chr21`, `Chr021` and `21` are one."""
    return _PREFIX.sub("", _WHOLE_NUMBER.sub(r"\1", name.strip().lower()))


def numbered_range(text: str) -> range:
    """The chromosomes that `1-22` stands for; none for other text."""
    ends = re.fullmatch(r"(\d+)-(?:chr)?(\d+)", chromosome_key(text))
    return range(int(ends[1]), int(ends[2]) + 1) if ends else range(0)


def natural_key(name: str) -> str:
    """What sorts `chr2` before `chr10`."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), chromosome_key(name))


_DIGITS = re.compile(r"\d+")
_PREFIX = re.compile(r"^(chr(om(osome)?)?[_-]?)?0*(?=.)")
_WHOLE_NUMBER = re.compile(r"^(\d+)\.0$")

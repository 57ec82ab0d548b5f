"""Genotypes at RAD loci or SNPs, with no phase between one locus and the next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from finedeme.data.arrays import Array, Bools, Floats, Ints
from finedeme.io.sites import Sites

PIECE_CELLS = 1 << 20
NO_BASES = np.zeros(0, np.uint8)


class Calls(Protocol):
    """An array of loci x samples x copies, or a part of a file that can be read as one."""

    def __len__(self) -> int: ...
    def __getitem__(self, loci: slice | Ints, /) -> "Calls": ...
    def __array__(self) -> Array: ...


class Piece(NamedTuple):
    """Consecutive loci. A call is the number of an allele; negative where there is none.

    Allele h of locus l is spelled by the `widths[l]` bases from `starts[l] + h * widths[l]`.
    A width of 0 means that all alleles are equally far apart, as at a SNP.
    """

    calls: Calls
    widths: Ints
    starts: Ints
    bases: Ints = NO_BASES
    samples: Ints | None = None
    """The columns of `calls` that are in use, in order; None for all."""

    @classmethod
    def of_snps(cls, calls: Calls) -> "Piece":
        nothing = np.zeros(len(calls), np.int64)
        return cls(calls, nothing, nothing)

    def part(self, loci: slice | Ints) -> "Piece":
        return self._replace(
            calls=self.calls[loci], widths=self.widths[loci], starts=self.starts[loci]
        )

    def select(self, samples: Ints) -> "Piece":
        return self._replace(samples=samples if self.samples is None else self.samples[samples])

    def read(self) -> Ints:
        """The calls, in the one form that the kernels are compiled for."""
        calls = np.asarray(self.calls)
        if self.samples is not None:
            calls = calls.take(self.samples, axis=1)
        return np.require(calls, np.int16, ["C", "W"])


@dataclass(frozen=True, eq=False)
class Loci:
    names: tuple[str, ...]
    pieces: tuple[Piece, ...]
    sites: Sites | None = None

    @classmethod
    def of_snps(
        cls, names: Sequence[str], arrays: Iterable[Calls], sites: Sites | None = None
    ) -> "Loci":
        """From arrays of sites x samples x copies, which are not copied."""
        step = piece_length(len(names))
        parts = (calls[at : at + step] for calls in arrays for at in range(0, len(calls), step))
        return cls(tuple(names), tuple(map(Piece.of_snps, parts)), sites=sites)

    def __len__(self) -> int:
        return sum(len(piece.calls) for piece in self.pieces)

    def select(self, names: Sequence[str]) -> "Loci":
        """These samples, in this order."""
        if tuple(names) == self.names:
            return self
        samples = indices(self.names, names)
        pieces = tuple(piece.select(samples) for piece in self.pieces)
        return replace(self, names=tuple(names), pieces=pieces)

    def with_sites(self, kept: Bools) -> "Loci":
        marks = np.split(kept, np.cumsum([len(piece.calls) for piece in self.pieces])[:-1])
        pieces = tuple(
            piece if mark.all() else piece.part(np.flatnonzero(mark))
            for piece, mark in zip(self.pieces, marks, strict=True)
            if mark.any()
        )
        return replace(self, pieces=pieces, sites=None if self.sites is None else self.sites[kept])

    def between(self, start: int, stop: int, step: int = 1) -> Iterator[Piece]:
        """The pieces that hold loci `start:stop:step`."""
        for piece in self.pieces:
            length = len(piece.calls)
            first = start if start >= 0 else start % step
            if first < min(stop, length):
                yield piece.part(slice(first, stop, step))
            start, stop = start - length, stop - length

    def missingness(self) -> Floats:
        """Each sample's share of loci with no call."""
        missing = np.zeros(len(self.names))
        for piece in self.pieces:
            calls = piece.read()
            missing += np.logical_and.reduce([c < 0 for c in np.moveaxis(calls, 2, 0)]).sum(axis=0)
        return missing / max(len(self), 1)


def indices(among: Sequence[str], names: Sequence[str]) -> Ints:
    position = {name: index for index, name in enumerate(among)}
    return np.array([position[name] for name in names], np.int64)


def piece_length(samples: int) -> int:
    """Loci in a piece that is small enough to copy freely."""
    return max(256, PIECE_CELLS // max(samples, 1))

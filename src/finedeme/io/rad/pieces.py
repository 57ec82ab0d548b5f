"""Gathering the loci that a reader numbers, with their sites."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from finedeme.data.arrays import Array
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import ABSENT, MISSING, Losses, heterozygous
from finedeme.io.loci import Loci, Piece, piece_length
from finedeme.io.rad.kernels import Numbered
from finedeme.io.sites import Sites
from finedeme.limits import MAX_HAPLOTYPES, MAX_RAD_CELLS
from finedeme.storage.files import FilePath

TOO_VARIED = f"more than the limit of {MAX_HAPLOTYPES:,} haplotypes at one locus"


class Gathered:
    def __init__(self, path: FilePath) -> None:
        self._path, self._count = path, 0
        self._pieces: list[Piece] = []
        self._sites: list[Sites] = []

    def add(self, loci: Numbered, sites: Sites) -> None:
        """Loci that are spelled out get their haplotypes as the alleles of their sites."""
        self._count += len(sites)
        if self._count * loci.calls.shape[1] > MAX_RAD_CELLS:
            raise InputError(f"more than the limit of {MAX_RAD_CELLS:,} samples x loci", self._path)
        bases = loci.bases[: loci.starts[-1]].copy()
        calls = loci.calls.astype(np.int8) if loci.calls.max(initial=0) < 128 else loci.calls
        self._pieces.append(Piece(calls, loci.widths, loci.starts[:-1], bases))
        alleles = np.where(loci.widths > 0, _spelled(loci), sites.alleles)
        self._sites.append(replace(sites, alleles=alleles))

    def loci(self, names: Sequence[str]) -> Loci:
        """In pieces of even length, whatever the file's layout and however it was cut up."""
        if not self._count:
            raise InputError("it holds no loci", self._path)
        parts = [np.asarray(piece.calls) for piece in self._pieces]
        shape = self._count, len(names), max(part.shape[2] for part in parts)
        calls, done = np.full(shape, -1, np.result_type(*{part.dtype for part in parts})), 0
        for part in parts:  # samples and copies may have come to light on the way
            calls[done : done + len(part), : part.shape[1], : part.shape[2]] = part
            calls[done : done + len(part), : part.shape[1], part.shape[2] :] = ABSENT
            done += len(part)
        offsets = np.cumsum([0, *(len(piece.bases) for piece in self._pieces)])
        starts = np.concatenate(
            [p.starts + at for p, at in zip(self._pieces, offsets, strict=False)]
        )
        widths = np.concatenate([piece.widths for piece in self._pieces])
        bases = np.concatenate([piece.bases for piece in self._pieces])
        pieces, step, ends = [], piece_length(len(names)), np.append(starts, len(bases))
        for first in range(0, self._count, step):
            part_of = slice(first, min(first + step, self._count))
            own = bases[ends[first] : ends[part_of.stop]]
            pieces.append(
                Piece(calls[part_of], widths[part_of], starts[part_of] - ends[first], own)
            )
        return Loci(tuple(names), tuple(pieces), sites=Sites.join(self._sites))


def with_ploidy(loci: Loci, losses: Losses, ploidy: int | None) -> tuple[Loci, Losses]:
    """With a ploidy of 1, a homozygote is one haplotype, and a heterozygote is missing."""
    if ploidy != 1:
        return loci, losses
    pieces = []
    for piece in loci.pieces:
        calls = piece.read()
        mixed = heterozygous(calls)
        single = np.where(mixed, MISSING, calls.max(axis=2).clip(MISSING))[..., None]
        pieces.append(piece._replace(calls=single.astype(calls.dtype), samples=None))
        losses += Losses(crowded=mixed.sum(axis=0))
    return replace(loci, pieces=tuple(pieces)), losses


def _spelled(loci: Numbered) -> Array:
    kinds = np.diff(loci.starts) // np.maximum(loci.widths, 1)
    cuts = np.cumsum(np.repeat(loci.widths, kinds))
    text = np.insert(loci.bases[: loci.starts[-1]], cuts, ord(",")).tobytes().decode("latin-1")
    ends = (loci.starts + np.append(0, np.cumsum(kinds))).tolist()
    spans = pairwise(ends)
    return np.array([text[start:end][:-1] for start, end in spans], np.dtypes.StringDType())

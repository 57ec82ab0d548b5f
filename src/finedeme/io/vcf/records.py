"""What VCF, BCF and VCF Zarr have in common: records, whose depths and phase sets are applied."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Ints
from finedeme.io.genotypes.haplotypes import (
    ABSENT,
    MISSING,
    Block,
    Losses,
    heterozygous,
    split_copies,
)
from finedeme.io.genotypes.request import Request
from finedeme.io.sites import Sites

NO_SET = 1
"""The phase set of a call that names none, in a record where others may."""


class Records(NamedTuple):
    """Consecutive records as they are written, without those that were passed over."""

    sites: Sites
    calls: Ints
    unphased: Bools | None
    depths: Ints | None
    """Sites x samples; negative where unknown."""
    sets: Ints | None
    """Sites x samples: a number for each call's phase set; 0 in a record without any."""
    losses: Losses


def to_blocks(
    batches: Iterable[Records], min_depth: int, request: Request | None = None
) -> Iterator[Block]:
    def apply_depths(records: Records) -> Records:
        calls, losses = records.calls, records.losses
        if calls.itemsize > 1 and calls.max(initial=0) <= np.iinfo(np.int8).max:
            calls = calls.astype(np.int8)
        if records.depths is not None:
            losses += _blank_shallow(calls, records.depths, min_depth)
        return records._replace(calls=calls, losses=losses)

    phase_sets, spread = _PhaseSets(), (request or Request()).map
    for sites, calls, unphased, _, sets, losses in spread(apply_depths, batches):
        if sets is not None:
            unphased = np.zeros(sets.shape, bool) if unphased is None else unphased
            phase_sets.mark_starts(sites, heterozygous(calls), sets, unphased)
        yield Block(sites, calls, unphased, losses)


def _blank_shallow(calls: Ints, depths: Ints, least: int) -> Losses:
    measured = np.logical_or.reduce([copy >= 0 for copy in split_copies(calls)]) & (depths >= 0)
    shallow = measured & (depths < least)
    if shallow.any():
        calls[shallow] = np.where(calls[shallow] == ABSENT, ABSENT, MISSING)
    return Losses(
        shallow=shallow.sum(axis=0, dtype=np.int32).astype(np.int64),
        reads=(depths * measured).sum(axis=0, dtype=np.int64),
        measured=measured.sum(axis=0, dtype=np.int32).astype(np.int64),
    )


class _PhaseSets:
    """Phase holds only within a set, so a heterozygote that starts a new one is unphased."""

    def __init__(self) -> None:
        self._chromosome: str | None = None
        self._current = np.zeros(0, np.int64)

    def mark_starts(self, sites: Sites, hets: Bools, sets: Ints, unphased: Bools) -> None:
        counted = hets & ~unphased & (sets != 0)
        for row in np.flatnonzero(counted.any(axis=1)):
            if sites.chromosome[row] != self._chromosome:
                self._chromosome = sites.chromosome[row]
                self._current = np.zeros(sets.shape[1], np.int64)
            unphased[row] |= counted[row] & (self._current != 0) & (sets[row] != self._current)
            np.copyto(self._current, sets[row], where=counted[row])

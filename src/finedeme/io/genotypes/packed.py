"""Calls at a few bits each, and a temporary file that keeps them out of memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Ints
from finedeme.io.genotypes.haplotypes import ABSENT, MISSING, split_copies


@dataclass(frozen=True, eq=False)
class Packed:
    """Sites x samples x copies, as planes of bits. `np.asarray` unpacks it."""

    planes: Array
    """Sites x planes x bytes."""
    lowest: int
    samples: int
    copies: int

    @classmethod
    def of(cls, calls: Ints) -> "Packed":
        lowest = int(calls.min())
        bits = max((int(calls.max()) - lowest).bit_length(), 1)
        codes = calls.reshape(len(calls), -1)
        codes = codes - np.int8(lowest) if lowest else codes
        planes = [np.packbits(codes & (1 << b) if bits > 1 else codes, axis=1) for b in range(bits)]
        return cls(np.stack(planes, axis=1), lowest, *calls.shape[1:])

    def __len__(self) -> int:
        return len(self.planes)

    def __getitem__(self, sites: slice | Ints, /) -> "Packed":
        return replace(self, planes=self.planes[sites])

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Array:
        count = self.samples * self.copies
        codes = np.unpackbits(self.planes[:, 0], axis=1, count=count).view(np.int8)
        for bit in range(1, self.planes.shape[1]):
            plane = np.unpackbits(self.planes[:, bit], axis=1, count=count).view(np.int8)
            codes += plane * np.int8(1 << bit)
        if self.lowest:
            codes += np.int8(self.lowest)
        return codes.reshape(len(self), self.samples, self.copies)


class Ticket(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    emptied: Packed

    @property
    def sites(self) -> int:
        return self.shape[0]


class Spool:
    """The file has no name, so nothing is left behind however the process ends."""

    def __init__(self, folder: Path | None = None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, calls: Ints) -> Ticket:
        packed = Packed.of(calls)
        with self._lock:
            offset = self._file.seek(0, 2)
            self._file.write(packed.planes.tobytes())
        return Ticket(offset, packed.planes.shape, replace(packed, planes=np.empty(0, np.uint8)))

    def get(self, ticket: Ticket, rows: Ints) -> Packed:
        first = int(rows.min())
        planes = np.empty((rows.max() + 1 - first, *ticket.shape[1:]), np.uint8)
        with self._lock:
            self._file.seek(ticket.offset + first * planes[0].nbytes)
            self._file.readinto(planes.data)
        return replace(ticket.emptied, planes=planes[rows - first])


class Shelf:
    """Blocks of calls in a spool, whose sites are numbered in the order that they were read."""

    def __init__(
        self, spool: Spool, tickets: Sequence[Ticket], unphased: Sequence[Ticket | None]
    ) -> None:
        self._spool, self._tickets, self._unphased = spool, tickets, unphased
        self._starts = np.cumsum([0, *(ticket.sites for ticket in tickets)])
        self.samples = tickets[0].emptied.samples

    def calls(self, rows: Ints, *, phased_only: bool = False) -> Ints:
        """Sites x samples x copies. With `phased_only`, unphased heterozygotes are missing."""
        groups = list(self._by_block(rows))
        copies = max((self._tickets[block].emptied.copies for block, _, _ in groups), default=1)
        found = np.empty((len(rows), self.samples, copies), np.int8)
        for block, within, places in groups:
            calls = np.asarray(self._spool.get(self._tickets[block], within))
            if phased_only and (mask := self._unphased[block]):
                calls[np.asarray(self._spool.get(mask, within))[..., 0] != 0] = MISSING
            if short := copies - calls.shape[2]:
                calls = np.pad(calls, [(0, 0), (0, 0), (0, short)], constant_values=ABSENT)
            found[places] = calls
        return found

    def tally(self, rows: Ints) -> tuple[Ints, Ints]:
        """Each sample's calls by number of copies (0: wholly missing), and its unphased ones."""
        groups = list(self._by_block(rows))
        most = max(self._tickets[block].emptied.copies for block, _, _ in groups)
        tally = np.zeros((most + 1, self.samples), np.int32)
        unphased = np.zeros(self.samples, np.int32)
        for block, within, _ in groups:
            ticket = self._tickets[block]
            if mask := self._unphased[block]:
                unphased += np.asarray(self._spool.get(mask, within))[..., 0].sum(axis=0)
            if ticket.emptied.lowest >= 0:
                tally[ticket.emptied.copies] += len(within)
                continue
            each = split_copies(np.asarray(self._spool.get(ticket, within)))
            counted = sum((copy != ABSENT).view(np.int8) for copy in each)
            counted = counted * np.logical_or.reduce([copy >= 0 for copy in each])
            for number in range(len(each) + 1):
                tally[number] += (counted == number).sum(axis=0, dtype=np.int32)
        return tally, unphased

    def _by_block(self, rows: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        """Each block that holds some of the rows: its number, its rows, and their places."""
        blocks = np.searchsorted(self._starts, rows, "right") - 1
        order = np.argsort(blocks, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
            if len(places):
                block = int(blocks[places[0]])
                yield block, rows[places] - self._starts[block], places


@dataclass(frozen=True, eq=False)
class ShelvedCalls:
    """Some sites of a shelf, which stay on disk until they are needed."""

    shelf: Shelf
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, sites: slice | Ints, /) -> "ShelvedCalls":
        return ShelvedCalls(self.shelf, self.rows[sites])

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Array:
        return self.shelf.calls(self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot open the spool, so it is sent the calls themselves."""
        if not len(self):
            return np.array, (np.asarray(self),)
        packed = Packed.of(np.asarray(self))
        return Packed, (packed.planes, packed.lowest, packed.samples, packed.copies)

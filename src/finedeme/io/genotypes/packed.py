"""Calls at a few bits each, and a temporary file that keeps them out of memory."""

import tempfile
import threading
import weakref
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Ints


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

    def get(self, ticket: Ticket) -> Packed:
        planes = np.empty(ticket.shape, np.uint8)
        with self._lock:
            self._file.seek(ticket.offset)
            self._file.readinto(planes.data)
        return replace(ticket.emptied, planes=planes)

    def close(self) -> None:
        self._file.close()

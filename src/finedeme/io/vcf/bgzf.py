"""bgzip's format: gzip in blocks that say their size, so that they can be unzipped in any order.

A place in the file is a block's offset times 2**16, plus a number of its unzipped bytes.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from isal import igzip, isal_zlib

from finedeme.errors import InputError
from finedeme.io.genotypes.request import Request
from finedeme.storage.files import FilePath, open_bytes

_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_HEADER = 18


class _Run(NamedTuple):
    blocks: list[bytes]
    wanted: slice
    """Of their unzipped bytes."""


def is_bgzf(path: FilePath) -> bool:
    with Path(path).open("rb") as file:
        return _block_size(file.read(_HEADER)) > 0


def check_ending(path: FilePath) -> None:
    """A file that stops between two blocks is otherwise valid."""
    with open_bytes(path), Path(path).open("rb") as file:
        if is_bgzf(path) and file.seek(0, os.SEEK_END) >= len(_END):
            file.seek(-len(_END), os.SEEK_END)
            if file.read() != _END:
                raise InputError("the file is cut off: bgzip's end marker is missing", path)


def ends_at(path: FilePath, place: int) -> bool:
    """Whether this is the place after the file's last byte, by any of its spellings."""
    offset, within = divmod(place, 1 << 16)
    with Path(path).open("rb") as file:
        if not 0 <= (left := file.seek(0, os.SEEK_END) - offset) <= (1 << 16) + len(_END):
            return False
        file.seek(offset)
        last = file.read(left).removesuffix(_END)
    return len(last) == _block_size(last) and within == _unzipped_size(last)


def unzip(
    path: FilePath, size: int, request: Request, start: int = 0, stop: int | None = None
) -> Iterator[bytes]:
    """The bytes between two places, about `size` at a time."""

    def inflate(run: _Run) -> bytes:
        try:
            return igzip.decompress(b"".join(run.blocks))[run.wanted]
        except (EOFError, OSError, isal_zlib.error):  # type: ignore[misc]
            raise InputError("the gzip file is cut off or damaged", path) from None

    return request.map(inflate, _runs(path, size, start, stop))


def _runs(path: FilePath, size: int, start: int, stop: int | None) -> Iterator[_Run]:
    offset, skip = divmod(start, 1 << 16)
    blocks, total = [], 0
    with Path(path).open("rb", 1 << 18) as file:
        file.seek(offset)
        while header := file.read(_HEADER):
            if not (length := _block_size(header)):
                raise InputError("the bgzip file is damaged, or is joined to another kind", path)
            blocks.append(header + file.read(length - _HEADER))
            if stop is not None and offset >= stop >> 16:
                total += stop & 0xFFFF
                break
            offset, total = offset + length, total + _unzipped_size(blocks[-1])
            if total >= size:
                yield _Run(blocks, slice(skip, None))
                blocks, skip, total = [], 0, 0
    yield _Run(blocks, slice(skip, None if stop is None else total))


def _block_size(header: bytes) -> int:
    """0 unless a block starts so, as those of bgzip and htslib do."""
    if header[:4] != _END[:4] or header[10:16] != _END[10:16]:
        return 0
    return max(int.from_bytes(header[16:_HEADER], "little") + 1, len(_END))


def _unzipped_size(block: bytes) -> int:
    return int.from_bytes(block[-4:], "little")

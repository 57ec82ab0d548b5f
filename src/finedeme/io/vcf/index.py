"""Where each chromosome lies in a bgzipped VCF or a BCF, from the .tbi or .csi index beside it.

cyvcf2 reads these too, but it tells neither the places nor whether the index fits the file.
"""

import struct
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from finedeme.errors import InputError
from finedeme.io.vcf.bgzf import ends_at
from finedeme.storage.files import FilePath, open_bytes

_TBI_DEPTH = 5
_NAMES_AT = 28
"""In tabix's settings, which a .csi of a text file holds too."""


class Span(NamedTuple):
    start: int
    stop: int
    """Places, as `bgzf` counts them."""
    chromosome: str
    records: int | None


def read_index(path: FilePath, contigs: Sequence[str] | None = None) -> list[Span] | None:
    """In the file's order. A BCF's index has no names, so it needs the header's `contigs`.

    None if there is no index that can be trusted, as when the file was written again since. An
    index only saves time, so the file is then read through.
    """
    for index in (Path(f"{path}.csi"), Path(f"{path}.tbi")):
        try:
            with open_bytes(index) as file:
                spans = sorted(_spans(BytesIO(file.read()), contigs))
        except (InputError, ValueError, struct.error):
            continue
        if spans and ends_at(path, spans[-1].stop):
            return spans
    return None


def _spans(file: BytesIO, contigs: Sequence[str] | None) -> Iterator[Span]:
    def take(layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))

    if is_csi := (magic := file.read(4)) == b"CSI\1":
        _, depth, length = take("iBxxxI")
        names, count = take(f"{length}sI")
        names = names[_NAMES_AT:]
    elif magic == b"TBI\1" and contigs is None:
        depth, (count, length) = _TBI_DEPTH, take("I24xI")
        (names,) = take(f"{length}s")
    else:
        raise ValueError("not an index of this file")
    if contigs is None:
        contigs = names.decode(errors="replace").split("\0")[:-1]
    bins = (8 ** (depth + 1) - 1) // 7
    for name, _ in zip(contigs, range(count), strict=True):
        places: list[int] = []
        records = None
        for _ in range(*take("I")):
            number, chunks = take("I8xI" if is_csi else "II")
            ends = take(f"{2 * chunks}Q")
            if number < bins:
                places += ends
            else:  # an optional summary, laid out as a bin
                _, _, records, _ = ends
        if not is_csi:
            file.read(8 * take("I")[0])
        if places:
            yield Span(min(places), max(places), name, records)

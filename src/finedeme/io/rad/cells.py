"""Cells such as `ACG/ATG` to numbered haplotypes: the inner loop of reading RAD loci."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.execution.jit import kernel
from finedeme.io.loci import Loci, Piece, check_size, piece_length
from finedeme.limits import MAX_HAPLOTYPES
from finedeme.storage.files import FilePath

OTHER, NEXT_COPY, NEXT_CELL = 0, 5, 6  # the bases are 1 to 4
UNEVEN, TOO_VARIED = 1, 2
FAULTS = {
    UNEVEN: "the haplotype of {name} differs in length from others at this locus",
    TOO_VARIED: f"more than the limit of {MAX_HAPLOTYPES:,} haplotypes at one locus",
}
_MEANING = dict(zip(b"ACGTacgt/|\t", [1, 2, 3, 4] * 2 + [NEXT_COPY] * 2 + [NEXT_CELL], strict=True))
_CODES = bytes(_MEANING.get(byte, OTHER) for byte in range(256))


def parse_loci(
    names: Sequence[str], rows: Iterable[tuple[int, str]], ploidy: int, path: FilePath
) -> Loci:
    """From each locus's line number and its cells, one for each name, joined by tabs."""
    rows = iter(rows)
    pieces: list[Piece] = []
    loci = crowded = 0
    while batch := list(islice(rows, piece_length(len(names)))):
        loci += len(batch)
        check_size(len(names), loci, path)
        text = "\t".join([cells for _, cells in batch] + [""]).encode().translate(_CODES, b" ")
        calls = np.full((len(batch), len(names), ploidy), -1, np.int16)
        widths, starts = np.zeros((2, len(batch)), np.int64)
        bases = np.empty(len(text), np.uint8)
        fault, locus, sample, used, over = _parse(
            np.frombuffer(text, np.uint8), calls, widths, starts, bases
        )
        if fault:
            raise InputError(FAULTS[fault].format(name=names[sample]), path, batch[locus][0])
        crowded += over
        narrow = calls.astype(np.int8) if calls.max() <= np.iinfo(np.int8).max else calls
        pieces.append(Piece(narrow, widths, starts, bases[:used].copy()))
    note = (
        f"{path}: {crowded:,} of {loci * len(names):,} cells list more than {ploidy} haplotypes "
        "and count as missing; for polyploids give --ploidy"
    )
    return Loci(tuple(names), tuple(pieces), (note,) if crowded else ())


@kernel
def _parse(
    text: Ints, calls: Ints, widths: Ints, starts: Ints, bases: Ints
) -> tuple[int, int, int, int, int]:
    """Returns a fault with its locus and sample, the bases stored, and the overfull cells."""
    ploidy = calls.shape[2]
    # A haplotype is known by its digits in base 5: exactly up to 27 bases, as a 64-bit hash beyond.
    known, keys = np.empty(MAX_HAPLOTYPES, np.uint64), np.empty(ploidy, np.uint64)
    ends = np.empty(ploidy, np.int64)
    at = used = crowded = 0
    for locus in range(calls.shape[0]):
        starts[locus] = used
        kinds = width = 0
        for sample in range(calls.shape[1]):
            begin, copies, called, code = at, 0, True, NEXT_COPY
            while code != NEXT_CELL:
                key = np.uint64(0)
                code = text[np.uint64(at)]
                called &= code < NEXT_COPY
                while code < NEXT_COPY:
                    called &= code != OTHER
                    key = key * np.uint64(5) + np.uint64(code)
                    at += 1
                    code = text[np.uint64(at)]
                if copies < ploidy:
                    keys[copies], ends[copies] = key, at
                copies += 1
                at += 1
            if not called or copies > ploidy:
                crowded += called
                continue
            width = width or ends[0] - begin
            for copy in range(copies):
                if ends[copy] - begin != width:
                    return UNEVEN, locus, sample, used, crowded
                kind = 0
                while kind < kinds and known[kind] != keys[copy]:
                    kind += 1
                if kind == kinds:
                    if kinds == MAX_HAPLOTYPES:
                        return TOO_VARIED, locus, sample, used, crowded
                    known[kind] = keys[copy]
                    kinds += 1
                    for base in range(width):
                        bases[used + base] = text[begin + base]
                    used += width
                calls[locus, sample, copy] = kind
                begin = ends[copy] + 1
        widths[locus] = width
    return 0, 0, 0, used, crowded

"""ipyrad's and pyRAD's alleles files: an alignment of whole sequences for each locus."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from finedeme.arrays import Ints
from finedeme.errors import InputError
from finedeme.formats.files import FilePath
from finedeme.formats.loci import Loci, check_size
from finedeme.formats.samples import check_names
from finedeme.formats.table import read_lines
from finedeme.limits import MAX_INDIVIDUALS, MAX_PLOIDY

SEQUENCE_LINE = re.compile(r">?\S.*\s[-A-Za-z]+\s*")
_LABEL = re.compile(r">?(.+)_(\d{1,2})")
_BITS = bytes(
    1 << "ACGT".index(b) if b in "ACGT" else 0 for b in bytes(range(256)).upper().decode("latin-1")
)


def read_alleles(path: FilePath, ploidy: int | None) -> Loci:
    from finedeme.formats.rad_cells import parse_loci

    samples: dict[str, int] = {}
    owner: dict[str, int] = {}
    neighbours: set[tuple[int, int]] = set()
    loci: list[tuple[int, Ints, Ints]] = []
    copies = 2
    for line, labels, sequences in _alignments(path):
        for label in [] if owner.keys() >= set(labels) else labels:
            if not (match := _LABEL.fullmatch(label)):
                raise InputError(
                    f"{label!r} does not end in _0 or _1; ipyrad's .alleles.loci file is needed, "
                    "not its .loci",
                    path,
                    line + labels.index(label),
                )
            owner[label] = samples.setdefault(match[1], len(samples))
            copies = min(max(copies, int(match[2]) + 1), MAX_PLOIDY)
        if len(samples) > MAX_INDIVIDUALS:
            break
        check_size(len(samples), len(loci) + 1, path)
        owners = list(map(owner.__getitem__, labels))
        neighbours.update(pairwise(owners))
        loci.append((line, np.array(owners, np.int32), _variable_columns(sequences, path, line)))

    names = list(samples)
    check_names(names, path)
    rows = ((line, _cells(owners, bases, len(names))) for line, owners, bases in loci)
    parsed = parse_loci(names, rows, ploidy or copies, path)
    return parsed.select([names[i] for i in _writing_order(neighbours, len(names))])


def _alignments(path: FilePath) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each locus's first line number, labels and sequences."""
    labels: list[str] = []
    sequences: list[str] = []
    first = number = 0
    for number, text in read_lines(path):
        if text.startswith("//"):
            if len(set(labels)) < len(labels):
                raise InputError("a sequence is repeated in this locus; is a // lost?", path, first)
            if labels:
                yield first, labels, sequences
            labels, sequences = [], []
        elif cells := text.rsplit(maxsplit=1):
            if len(cells) < 2:
                raise InputError("expected a name and a sequence", path, number)
            first = first if labels else number
            labels.append(cells[0].lstrip())
            sequences.append(cells[1])
    if labels:
        raise InputError("the file is cut off: its last locus does not end with //", path, number)


def _variable_columns(sequences: list[str], path: FilePath, line: int) -> Ints:
    """The letters of the columns that hold at least two of A, C, G and T."""
    if len(set(map(len, sequences))) > 1:
        raise InputError("the sequences of this locus differ in length", path, line)
    text = "".join(sequences).encode("ascii", "replace")
    letters, bits = (
        np.frombuffer(form, np.uint8).reshape(len(sequences), -1)
        for form in (text, text.translate(_BITS))
    )
    variable = np.bitwise_count(np.bitwise_or.reduce(bits)) > 1
    # An invariant locus keeps one column, so that its samples count as typed.
    kept = variable if variable.any() else [np.count_nonzero(bits, axis=0).argmax()]
    return np.where(bits[:, kept], letters[:, kept], ord("N")).astype(np.uint8)


def _cells(owners: Ints, bases: Ints, samples: int) -> str:
    cells = [""] * samples
    text, width = bases.tobytes().decode(), bases.shape[1]
    for start, sample in zip(range(0, len(text), width), owners.tolist(), strict=True):
        haplotype = text[start : start + width]
        cells[sample] = f"{cells[sample]}/{haplotype}" if cells[sample] else haplotype
    return "\t".join(cells)


def _writing_order(neighbours: set[tuple[int, int]], samples: int) -> list[int]:
    """The order in which the samples were written, which no one locus need show in full."""
    sorter = TopologicalSorter[int]({sample: () for sample in range(samples)})
    for before, after in sorted(neighbours):
        if before != after:
            sorter.add(after, before)
    try:
        return list(sorter.static_order())
    except CycleError:
        return list(range(samples))

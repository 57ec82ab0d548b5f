"""ipyrad's and pyRAD's alleles files: an alignment of whole sequences for each locus."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.loci import Loci, check_size
from finedeme.io.text.samples import check_names
from finedeme.limits import MAX_INDIVIDUALS, MAX_LINE, MAX_PLOIDY
from finedeme.storage.files import FilePath, open_text

BLOCK = 1 << 22
ORDERING_LOCI = 500
SEQUENCE_LINE = re.compile(r">?\S.*\s[-A-Za-z]+\s*")
_LOCUS_END = re.compile(r"\n//.*(?=\n)")
_LABEL = re.compile(r">?(.+)_(\d{1,2})")
_BITS = bytes(
    1 << "ACGT".index(b) if b in "ACGT" else 0 for b in bytes(range(256)).upper().decode("latin-1")
)


def read_alleles(path: FilePath, ploidy: int | None) -> Loci:
    from finedeme.io.rad.cells import parse_loci

    samples: dict[str, int] = {}
    slots: dict[str, int] = {}  # each label's sample and copy, as one number
    neighbours: set[tuple[int, int]] = set()
    loci: list[tuple[int, Ints, Ints]] = []
    for line, labels, sequences in _alignments(path):
        if len(distinct := set(labels)) < len(labels):
            raise InputError("a sequence is repeated in this locus; is a // lost?", path, line)
        if news := not slots.keys() >= distinct:
            for number, label in enumerate(labels, line):
                name, copy = _split_label(label, path, number)
                slots[label] = samples.setdefault(name, len(samples)) * MAX_PLOIDY + copy
        if len(samples) > MAX_INDIVIDUALS:
            break
        check_size(len(samples), len(loci) + 1, path)
        places = np.fromiter(map(slots.__getitem__, labels), np.int32, len(labels))
        if news or len(loci) < ORDERING_LOCI:
            neighbours.update(pairwise((places // MAX_PLOIDY).tolist()))
        loci.append((line, places, _variable_columns(sequences, path, line)))

    names = list(samples)
    check_names(names, path)
    copies = max((slot % MAX_PLOIDY for slot in slots.values()), default=0) + 1
    rows = ((line, _cells(places, bases, len(names), copies)) for line, places, bases in loci)
    parsed = parse_loci(names, rows, ploidy or copies, path)
    return parsed.select([names[i] for i in _writing_order(neighbours, len(names))])


def _split_label(label: str, path: FilePath, line: int) -> tuple[str, int]:
    if not (match := _LABEL.fullmatch(label)) or int(match[2]) >= MAX_PLOIDY:
        cause = "does not end in _0 or _1; ipyrad's .alleles.loci file is needed, not its .loci"
        raise InputError(f"{label!r} {cause}", path, line)
    return match[1], int(match[2])


def _alignments(path: FilePath) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each locus's first line number, labels and sequences."""
    line = 1
    for text in _locus_texts(path):
        lines, words = text.count("\n"), text.split()
        if len(words) != 2 * lines:  # blank lines, names with spaces, or a fault
            rows = [row.strip().rsplit(maxsplit=1) for row in text.split("\n")]
            if 1 in (widths := list(map(len, rows))):
                raise InputError("expected a name and a sequence", path, line + widths.index(1))
            words = [word for row in rows for word in row]
        if words:
            yield line, words[::2], words[1::2]
        line += lines + 1


def _locus_texts(path: FilePath) -> Iterator[str]:
    """What lies between the lines that start with //."""
    rest = "\n"
    with open_text(path) as file:
        while more := file.read(BLOCK):
            *texts, rest = _LOCUS_END.split(rest + more)
            yield from (text[1:] + "\n" if text else "" for text in texts)
            if len(rest) > MAX_LINE:
                raise InputError(f"a locus is over the limit of {MAX_LINE:,} characters", path)
    last, *after = _LOCUS_END.split(rest + "\n")
    if after:
        yield last[1:] + "\n"
    elif last.strip():
        raise InputError("the file is cut off: its last locus does not end with //", path)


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


def _cells(places: Ints, bases: Ints, samples: int, copies: int) -> str:
    """The locus as a table's row, padded with spaces."""
    sample, copy = np.divmod(places, MAX_PLOIDY)
    text = np.full((samples, copies, bases.shape[1] + 1), ord(" "), np.uint8)
    text[sample, copy, :-1] = bases
    present = text[:, :, 0] != ord(" ")
    text[:, :-1, -1][present[:, 1:] & np.logical_or.accumulate(present, axis=1)[:, :-1]] = ord("/")
    text[:-1, -1, -1] = ord("\t")
    return text.tobytes().decode()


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

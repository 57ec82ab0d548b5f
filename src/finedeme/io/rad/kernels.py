"""The inner loops of reading RAD loci. Each layout spells out the haplotypes of a locus, and
`_number` does the rest."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Ints
from finedeme.execution.jit import kernel
from finedeme.io.genotypes.haplotypes import ABSENT, MISSING
from finedeme.limits import MAX_HAPLOTYPES

UNEVEN, TOO_VARIED, REPEATED = range(1, 4)
UNKNOWN, OTHER, NEXT_COPY, NEXT_CELL = b"N?/\t"
SPACE, SLASH = b" /"
MAX_GAP = 1000
"""Bases between neighbouring SNPs of one locus."""
MAX_SPAN = 10_000
"""Bases in a locus. Only sequence data, given as RAD, run on for longer."""
VECTOR = 32
"""Reading on to a multiple of this many bytes is quicker than stopping at a line's end."""
_U = np.uint64  # indexing with it skips the test for a negative index

BASES = np.full(256, UNKNOWN, np.uint8)
BASES[list(b"ACGTacgt")] = list(b"ACGTACGT")


class Numbered(NamedTuple):
    """Room for some loci, in the form of a `Piece`."""

    calls: Ints
    widths: Ints
    starts: Ints
    """Has one more entry, for the end of the last locus."""
    bases: Ints

    @classmethod
    def empty(cls, loci: int, samples: int, copies: int, bases: int) -> "Numbered":
        calls = np.full((loci, samples, copies), -1, np.int16)
        widths, starts = np.zeros(loci, np.int64), np.zeros(loci + 1, np.int64)
        return cls(calls, widths, starts, np.empty(bases, np.uint8))


@kernel
def _number(text: Ints, begins: Ints, width: int, out: Numbered, locus: int) -> bool:
    """Number the haplotypes that start at `begins`, samples x copies; negative for none.

    False if they are too many.
    """
    calls, bases = out.calls[locus], out.bases[out.starts[locus] :]
    keys = np.empty(min(begins.size, MAX_HAPLOTYPES), np.uint64)
    kinds = partial = 0
    for sample in range(begins.shape[0]):
        for copy in range(begins.shape[1]):
            begin = begins[sample, copy]
            if begin < 0:
                calls[sample, copy] = ABSENT if copy and calls[sample, 0] >= 0 else MISSING
                continue
            key, whole = _U(0), True
            for at in range(begin, begin + width):
                key = key * _U(0x9E3779B97F4A7C15) + _U(text[_U(at)])
                whole &= text[_U(at)] != UNKNOWN
            if not whole:
                partial += 1
                continue
            kind = 0
            while kind < kinds and keys[_U(kind)] != key:
                kind += 1
            if kind == kinds:
                if kinds == MAX_HAPLOTYPES:
                    return False
                keys[kind] = key
                kinds += 1
                for base in range(width):
                    bases[kind * width + base] = text[begin + base]
            calls[sample, copy] = kind
    if partial:
        _complete(text, begins, width, kinds, bases, calls)
    out.widths[locus] = width
    out.starts[locus + 1] = out.starts[locus] + kinds * width
    return True


@kernel
def _complete(text: Ints, begins: Ints, width: int, kinds: int, bases: Ints, calls: Ints) -> None:
    """Take a haplotype with unknown bases for the only whole one that agrees with the rest of it.

    If there is none, or there are several, its sample has no call.
    """
    for sample in range(begins.shape[0]):
        lost = False
        for copy in range(begins.shape[1]):
            begin = begins[sample, copy]
            if begin < 0 or calls[sample, copy] >= 0:
                continue
            known = matches = 0
            for base in range(width):
                known += text[begin + base] != UNKNOWN
            for kind in range(kinds if known else 0):
                same = 0
                for base in range(width):
                    same += text[begin + base] == bases[kind * width + base]
                if same == known:
                    matches += 1
                    calls[sample, copy] = kind
            lost |= matches != 1
        for copy in range(begins.shape[1] if lost else 0):
            calls[sample, copy] = MISSING


@kernel
def from_cells(text: Ints, out: Numbered, crowded: Ints) -> tuple[int, int, int]:
    """Cells such as `ACG/ATG`, each with a tab after it. Returns any fault, its locus and sample.

    `crowded` counts each sample's cells of more haplotypes than there is room for.
    """
    loci, samples, ploidy = out.calls.shape
    begins, ends = np.empty((samples, ploidy), np.int64), np.empty((samples, ploidy), np.int64)
    at = 0
    for locus in range(loci):
        width = 0
        for sample in range(samples):
            cell, copies, called, whole, code = at, 0, True, True, NEXT_COPY
            while code != NEXT_CELL:
                begin, known, code = at, False, text[_U(at)]
                while code > NEXT_COPY:
                    known |= code != UNKNOWN
                    whole &= code != UNKNOWN
                    called &= code != OTHER
                    at += 1
                    code = text[_U(at)]
                called &= known
                if copies < ploidy:
                    begins[sample, copies], ends[sample, copies] = begin, at
                copies, at = copies + 1, at + 1
            if called and not whole and copies == 1 and text[cell] == UNKNOWN:  # R's NA and NaN
                nan = at - cell == 4 and text[cell + 2] == UNKNOWN
                called = not (text[cell + 1] == 65 and (at - cell == 3 or nan))
            if not called or copies > ploidy:
                crowded[sample] += called
                copies = 0
            for copy in range(copies if whole else 0):
                width = width or ends[sample, copy] - begins[sample, copy]
                if ends[sample, copy] - begins[sample, copy] != width:
                    return UNEVEN, locus, sample
            for copy in range(copies, ploidy):  # a homozygote may be written once
                begins[sample, copy] = begins[sample, 0] if copies == 1 else -1
                ends[sample, copy] = ends[sample, 0]
        for sample in range(samples):
            fits = True
            for copy in range(ploidy):
                begin = begins[sample, copy]
                fits &= begin < 0 or ends[sample, copy] - begin == width
            for copy in range(0 if fits else ploidy):
                begins[sample, copy] = -1
        if not _number(text, begins, width, out, locus):
            return TOO_VARIED, locus, 0
    return 0, 0, 0


@kernel
def split_lines(text: Ints, ends: Ints, keys: Ints, begins: Ints, stops: Ints) -> int:
    """Each line's label as a hash (0 if it is blank, 1 for `//`), and where its sequence lies.

    Returns a line that has only one of them, or -1.
    """
    for line in range(len(ends)):
        at, end = ends[line - 1] + 1 if line else 0, ends[line]
        while end > at and text[_U(end - 1)] <= SPACE:
            end -= 1
        while at < end and text[_U(at)] <= SPACE:
            at += 1
        begins[line], stops[line] = at, end
        if at == end or (text[_U(at)] == SLASH and at + 1 < end and text[_U(at + 1)] == SLASH):
            keys[line] = at < end
            continue
        key, digit = _U(0), False
        while at < end:  # a name may hold spaces, but the label ends in its copy's number
            letter = text[_U(at)]
            if letter <= SPACE and digit:
                gap = at
                while text[_U(gap)] <= SPACE:
                    gap += 1
                if gap > at + 1 or not _has_space(text[gap:end]):
                    break
            key, digit = key * _U(0x9E3779B97F4A7C15) + _U(letter), 48 <= letter <= 57
            at += 1
        if at == end:
            return line
        while text[_U(at)] <= SPACE:
            at += 1
        keys[line], begins[line] = key | _U(2), at
    return -1


@kernel
def _has_space(text: Ints) -> bool:
    found = False
    for at in range(len(text)):
        found |= text[at] <= SPACE
    return found


@kernel
def from_alignments(
    text: Ints, begins: Ints, stops: Ints, slots: Ints, lasts: Ints, out: Numbered
) -> tuple[int, int]:
    """The columns that hold two of A, C, G and T. Returns any fault, with its locus's first line.

    `slots` are the lines' samples x copies, flattened, and `lasts` the lines that end the loci.
    """
    _, samples, copies = out.calls.shape
    places = np.empty(samples * copies, np.int64)
    spelled = np.empty(len(text), np.uint8)
    for locus in range(len(lasts)):
        first = lasts[locus - 1] + 1 if locus else 0
        while first < lasts[locus] and slots[first] < 0:
            first += 1
        length = stops[first] - begins[first] if first < lasts[locus] else 0
        seen = np.zeros(-(-length // VECTOR) * VECTOR, np.uint8)
        for line in range(first, lasts[locus]):
            if slots[line] >= 0:
                if stops[line] - begins[line] != length:
                    return UNEVEN, first
                _mark_bases(text, begins[line], seen)
        columns, width = np.empty(length, np.int64), 0
        for column in range(length):
            if seen[column] & (seen[column] - 1):
                columns[width], width = column, width + 1
        for column in range(length):  # an invariant locus keeps one, so that it counts as typed
            if not width and seen[column]:
                columns[0], width = column, 1
        for slot in range(len(places)):
            places[slot] = -1
        used = 0
        for line in range(first, lasts[locus] if width else 0):
            slot = slots[line]
            if slot >= 0:
                if places[slot] >= 0:
                    return REPEATED, first
                places[slot] = used
                for column in range(width):
                    spelled[_U(used)] = BASES[text[_U(begins[line] + columns[column])]]
                    used += 1
        if not _number(spelled, places.reshape(samples, copies), width, out, locus):
            return TOO_VARIED, first
    return 0, 0


@kernel
def _mark_bases(text: Ints, begin: int, seen: Ints) -> None:
    """A bit for each of A, C, G and T, without branches or a table so that it vectorises."""
    byte = np.uint8
    for at in range(min(len(seen), len(text) - begin)):
        letter = byte(text[_U(begin) + _U(at)] & byte(0xDF))
        low = byte((byte(1) if letter == 65 else byte(0)) | (byte(2) if letter == 67 else byte(0)))
        high = byte((byte(4) if letter == 71 else byte(0)) | (byte(8) if letter == 84 else byte(0)))
        seen[at] = byte(seen[at] | low | high)


@kernel
def run_starts(apart: Bools, positions: Ints) -> Bools:
    """The SNPs that start a run which may be one locus. Stacks lists the minus strand backwards."""
    starts, first = apart.copy(), 0
    for site in range(1, len(positions)):
        starts[site] |= abs(positions[site] - positions[site - 1]) > MAX_GAP
        starts[site] |= max(abs(positions[site] - positions[first]), site - first) >= MAX_SPAN
        first = site if starts[site] else first
    return starts


@kernel
def from_records(
    calls: Ints,
    unphased: Bools,
    firsts: Ints,
    text: Ints,
    alleles: Ints,
    offsets: Ints,
    widths: Ints,
    out: Numbered,
) -> int:
    """The haplotypes of records `firsts[l]` to `firsts[l + 1]`. Returns a locus of too many, or -1.

    Allele a of record r is spelled by `widths[r]` letters of `text` from `offsets[alleles[r] + a]`.
    """
    _, samples, copies = calls.shape
    begins = np.empty((samples, copies), np.int64)
    for locus in range(len(firsts) - 1):
        first, last, width = firsts[locus], firsts[locus + 1], 0
        for site in range(first, last):
            width += widths[site]
        spelled = np.empty(samples * copies * width, np.uint8)
        for sample in range(samples):
            mixed = lost = False
            for site in range(first, last):
                differ = False
                for copy in range(1, copies):
                    allele = calls[site, sample, copy]
                    differ |= allele >= 0 and allele != calls[site, sample, 0]
                # One heterozygous SNP needs no phase. The first of several may lack it.
                lost |= differ and mixed and unphased[site, sample]
                mixed |= differ
            for copy in range(copies):
                at, present = (sample * copies + copy) * width, False
                begin = at
                for site in range(first, last):
                    allele = calls[site, sample, copy]
                    present |= allele >= -1
                    offset = offsets[_U(alleles[site] + max(allele, 0))]
                    for base in range(widths[site]):
                        spelled[_U(at)] = text[_U(offset + base)] if allele >= 0 else UNKNOWN
                        at += 1
                begins[sample, copy] = begin if present and not lost else -1
        if not _number(spelled, begins, width, out, locus):
            return locus
    return -1

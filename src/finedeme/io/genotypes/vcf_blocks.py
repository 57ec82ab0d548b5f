"""The genotypes of a VCF or BCF file, in blocks of sites."""

from collections.abc import Iterator
from itertools import groupby, islice
from operator import attrgetter, itemgetter

import numpy as np

from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Block, Source, block_length, heterozygous
from finedeme.io.genotypes.vcf import Record, data_lines, is_bcf, open_vcf
from finedeme.io.sites import Sites
from finedeme.limits import MAX_ALLELES, MAX_PLOIDY
from finedeme.storage.files import FilePath


def open_genotype_vcf(path: FilePath) -> Source:
    with open_vcf(path) as vcf:
        return Source(path, vcf.names, lambda: _blocks(path))


def _blocks(path: FilePath) -> Iterator[Block]:
    with open_vcf(path) as vcf:
        sets = _PhaseSets(len(vcf.names)) if "##FORMAT=<ID=PS," in vcf.header else None
        done = 0
        for block in [None] if is_bcf(path) else _plain_blocks(path, len(vcf.names)):
            if block is None:
                break
            done += len(block.sites)
            yield block
        else:
            return
        for _, run in groupby(islice(vcf.records, done, None), attrgetter("chromosome")):
            while records := list(islice(run, block_length(2 * len(vcf.names)))):
                if sets:
                    for record in records:
                        sets.unflag_new(record)
                yield _block(records)


def _plain_blocks(path: FilePath, samples: int) -> Iterator[Block | None]:
    """Blocks of the usual phased VCF, whose calls all look like `0|1`, at thrice htslib's speed.

    None says that the file stops being like that, so htslib must read or refuse the rest.
    """
    rows = (line.split(b"\t", 9) for _, line in data_lines(path))
    for chromosome, run in groupby(rows, itemgetter(0)):
        while lines := list(islice(run, block_length(2 * samples))):
            yield _plain_block(lines, samples) if chromosome.isascii() else None


def _plain_block(lines: list[list[bytes]], samples: int) -> Block | None:
    for cells in lines:
        if len(cells) < 10 or cells[8] != b"GT" or len(cells[9]) != 4 * samples:
            return None
        if not cells[1].isdigit() or len(cells[1]) > 18:
            return None
    # An allele is the low byte of a pair, and the mark after it the high one.
    pairs = np.frombuffer(b"".join([cells[9] for cells in lines]), "<u2").reshape(len(lines), -1)
    symbols, marks = pairs.astype(np.uint8), (pairs >> 8).astype(np.uint8)
    expected = np.frombuffer((b"|\t" * samples)[:-1] + b"\n", np.uint8)
    slashes = None
    if (odd := marks != expected).any():
        slashes = marks == ord("/")
        if (odd & ~(slashes & (expected == ord("|")))).any():
            return None
    calls = symbols - np.uint8(ord("0"))
    alleles = [1 if cells[4] == b"." else min(2 + cells[4].count(b","), 10) for cells in lines]
    if (beyond := calls >= np.array(alleles, np.uint8)[:, None]).any():
        if (beyond & (symbols != ord("."))).any():
            return None
        calls |= np.negative(beyond.view(np.uint8))  # -1
    shaped = calls.view(np.int8).reshape(len(lines), samples, 2)
    unphased = None if slashes is None else heterozygous(shaped) & slashes[:, ::2]
    positions = np.array([int(cells[1]) for cells in lines], np.int64)
    ids = [cells[2].decode(errors="replace").strip(".") for cells in lines]
    spelled = [b",".join(cells[3:5]).decode(errors="replace").removesuffix(",.") for cells in lines]
    return Block(Sites.of(lines[0][0].decode(), positions, ids, spelled), shaped, unphased)


def _block(records: list[Record]) -> Block:
    rows = [record.codes for record in records]
    widths = {row.shape[1] for row in rows}
    alleles = np.array([len(record.alleles) for record in records])
    if max(widths) > MAX_PLOIDY or alleles.max() > MAX_ALLELES:
        raise InputError(
            f"a site near {records[0].chromosome}:{records[0].position} is past the limit of"
            f" {MAX_ALLELES} alleles, or {MAX_PLOIDY} in a call",
            records[0].path,
        )
    if len(widths) > 1:
        rows = [
            np.pad(r, [(0, 0), (0, max(widths) - r.shape[1])], constant_values=-1) for r in rows
        ]
    codes = np.concatenate(rows).reshape(len(rows), -1, max(widths))
    for index in np.flatnonzero(codes.max(axis=(1, 2)) >= 2 * alleles + 2):
        records[index].check_alleles()
    if codes.min() < 0:
        np.maximum(codes, -1, out=codes)  # every kind of padding becomes ABSENT, and phased
    calls = (codes >> 1).astype(np.int8) - np.int8(1)
    phased = np.ones(calls.shape[:2], np.int8)
    for copy in range(1, codes.shape[2]):
        phased &= codes[..., copy].astype(np.int8)
    unphased = None if phased.all() else heterozygous(calls) & (phased == 0)
    positions = np.array([record.position for record in records], np.int64)
    ids, spelled = [r.marker for r in records], [",".join(r.alleles) for r in records]
    return Block(Sites.of(records[0].chromosome, positions, ids, spelled), calls, unphased)


class _PhaseSets:
    """Phase holds only within a set (PS), so a heterozygote that starts a new one is unphased."""

    def __init__(self, samples: int) -> None:
        self._chromosome = ""
        self._current = np.full(samples, "", object)

    def unflag_new(self, record: Record) -> None:
        if record.chromosome != self._chromosome:
            self._chromosome = record.chromosome
            self._current[:] = ""
        if "PS" not in record.variant.FORMAT:
            return
        sets = record.variant.format("PS").reshape(len(self._current), -1)[:, 0].astype(object)
        counted = record.phased & heterozygous(record.calls)
        record.codes[counted & (self._current != "") & (sets != self._current), 1:2] &= ~1
        self._current[counted] = sets[counted]

"""The genotypes of a VCF or BCF file, in blocks of sites."""

from collections.abc import Iterator

import numpy as np

from finedeme.arrays import Array, Bools, Ints
from finedeme.errors import InputError
from finedeme.formats.files import FilePath
from finedeme.formats.haplotypes import ABSENT, Block, Source, block_length
from finedeme.formats.vcf import Record, open_vcf
from finedeme.limits import MAX_ALLELES, MAX_PLOIDY


def open_genotype_vcf(path: FilePath) -> Source:
    with open_vcf(path) as vcf:
        return Source(path, vcf.names, lambda: _blocks(path))


def _blocks(path: FilePath) -> Iterator[Block]:
    with open_vcf(path) as vcf:
        length = block_length(2 * len(vcf.names))
        sets = _PhaseSets(len(vcf.names)) if "##FORMAT=<ID=PS," in vcf.header else None
        chromosome = ""
        positions: list[int] = []
        rows: list[Ints] = []
        for record in vcf.records:
            if rows and (len(rows) == length or record.chromosome != chromosome):
                yield _block(chromosome, positions, rows)
                positions, rows = [], []
            if len(record.alleles) > MAX_ALLELES or record.genotypes.shape[1] > MAX_PLOIDY + 1:
                raise InputError(
                    f"{record.chromosome}:{record.position} is past the limit of {MAX_ALLELES}"
                    f" alleles at a site or {MAX_PLOIDY} in a call",
                    path,
                )
            if sets:
                sets.unflag_new(record)
            chromosome = record.chromosome
            positions.append(record.position)
            rows.append(record.genotypes)
        if rows:
            yield _block(chromosome, positions, rows)


def _block(chromosome: str, positions: list[int], rows: list[Ints]) -> Block:
    width = max(row.shape[1] for row in rows)
    for index, row in enumerate(rows):
        if row.shape[1] < width:
            rows[index] = np.insert(row, [-1] * (width - row.shape[1]), ABSENT, axis=1)
    genotypes = np.concatenate(rows, dtype=np.int8, casting="unsafe").reshape(len(rows), -1, width)
    # Each call is copied as one item: NumPy is slow along so short a last axis.
    items: Array = genotypes[..., :-1].view(f"V{width - 1}")
    calls = np.ascontiguousarray(items).view(np.int8)
    phased = np.ascontiguousarray(genotypes[..., -1])
    unphased = None if phased.all() else heterozygous(calls) & (phased == 0)
    return Block(chromosome, np.array(positions, np.int64), calls, unphased)


def heterozygous(calls: Ints) -> Bools:
    """Which calls hold two known alleles that differ. The last axis is the copies."""
    copies = [np.ascontiguousarray(copy) for copy in np.moveaxis(calls, -1, 0)]
    highest = np.maximum.reduce(copies)
    return np.logical_or.reduce([(copy >= 0) & (copy != highest) for copy in copies])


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
        record.genotypes[counted & (self._current != "") & (sets != self._current), -1] = 0
        self._current[counted] = sets[counted]

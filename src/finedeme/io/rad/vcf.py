"""RAD loci from a VCF: Stacks' whole haplotypes, or SNPs that lie close together."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.vcf import Record, open_vcf
from finedeme.io.loci import Loci, Piece, check_size, piece_length
from finedeme.limits import MAX_HAPLOTYPES
from finedeme.storage.files import FilePath

MAX_GAP = 1000
"""Bases between neighbouring SNPs of one locus."""
MAX_SPAN = 10_000
"""Bases in a locus. Only sequence data, given as RAD, run on for longer."""

_RAD_SOURCE = re.compile(r"^##source=.*(stacks|ipyrad)", re.IGNORECASE | re.MULTILINE)
_BASES = re.compile("[ACGT]+")


class _Locus(NamedTuple):
    calls: Ints  # samples x copies
    haplotypes: Ints  # haplotypes x bases


def vcf_layout(path: FilePath) -> str | None:
    with open_vcf(path) as vcf:
        record = next(vcf.records, None)
        if record and _has_haplotypes(record):
            return "haps-vcf"
        return "rad-vcf" if _RAD_SOURCE.search(vcf.header) else None


def read_vcf_loci(path: FilePath, ploidy: int | None) -> Loci:
    pieces: list[Piece] = []
    count = 0
    with open_vcf(path) as vcf:
        loci = (locus for run in _runs(vcf.records) for locus in _loci(run, path))
        while batch := list(islice(loci, piece_length(len(vcf.names)))):
            count += len(batch)
            check_size(len(vcf.names), count, path)
            pieces.append(_piece(batch, ploidy))
    return Loci(vcf.names, tuple(pieces))


def _has_haplotypes(record: Record) -> bool:
    return record.variant.INFO.get("snp_columns") is not None


def _runs(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Records that may be one locus. Stacks lists a locus on the minus strand backwards."""
    run: list[Record] = []
    for record in records:
        if run and (
            record.chromosome != run[-1].chromosome
            or abs(record.position - run[-1].position) > MAX_GAP
            or abs(record.position - run[0].position) > MAX_SPAN
            or len(run) == MAX_SPAN
            or _has_haplotypes(record)
        ):
            yield run
            run = []
        run.append(record)
    if run:
        yield run


def _loci(run: list[Record], path: FilePath) -> Iterator[_Locus]:
    if len(run) > 1 and (phased := _phased_locus(run)):
        found = [phased]
    else:
        found = [_single_locus(record, path) for record in run]
    for locus in found:
        if len(locus.haplotypes) > MAX_HAPLOTYPES:
            place = f"{run[0].chromosome}:{run[0].position}"
            raise InputError(f"{place} has over the limit of {MAX_HAPLOTYPES:,} haplotypes", path)
        yield locus


def _single_locus(record: Record, path: FilePath) -> _Locus:
    calls, alleles = record.calls, [allele.upper() for allele in record.alleles]
    called = [bool(_BASES.fullmatch(allele)) for allele in alleles]
    if not all(called):
        calls = np.where(np.isin(calls, np.flatnonzero(np.logical_not(called))), -1, calls)
    if not _has_haplotypes(record):
        return _Locus(calls, np.empty((len(alleles), 0), np.uint8))
    widths = {len(allele) for allele, good in zip(alleles, called, strict=True) if good} or {0}
    if len(widths) > 1:
        place = f"{record.chromosome}:{record.position}"
        raise InputError(f"the haplotypes of {place} differ in length", path)
    (width,) = widths
    text = "".join(a if good else "N" * width for a, good in zip(alleles, called, strict=True))
    return _Locus(calls, np.frombuffer(text.encode(), np.uint8).reshape(len(alleles), width))


def _phased_locus(run: list[Record]) -> _Locus | None:
    """The haplotypes that the SNPs make; None unless most samples that need phase have it."""
    if len({record.genotypes.shape for record in run}) > 1:
        return None
    genotypes = np.array([record.genotypes for record in run])
    calls, flagged = genotypes[:, :, :-1], genotypes[:, :, -1] != 0
    heterozygous = _any_copy((calls != calls[:, :, :1]) & (calls >= 0))
    if np.count_nonzero(heterozygous & flagged) * 2 < np.count_nonzero(heterozygous):
        return None
    if calls.shape[2] > 1 and not flagged.any():
        return None
    # One heterozygous SNP needs no phase. The first of several may be written without it.
    later = heterozygous & (np.cumsum(heterozygous, axis=0) > 1)
    lost = (_any_copy(calls == -1) | (later & ~flagged)).any(axis=0)
    present = (calls >= 0).all(axis=0) & ~lost[:, None]

    spelled = np.ascontiguousarray(calls[:, present].T, np.uint8)
    kinds, numbers = np.unique(spelled.view(f"V{len(run)}").ravel(), return_inverse=True)
    numbered = np.full(present.shape, -2, np.int16)
    numbered[present] = numbers
    return _Locus(numbered, kinds.view(np.uint8).reshape(-1, len(run)))


def _any_copy(flags: Bools) -> Bools:
    """`any` along the short last axis, where NumPy's own is slow."""
    found = flags[..., 0].copy()
    for copy in range(1, flags.shape[-1]):
        found |= flags[..., copy]
    return found


def _piece(loci: list[_Locus], ploidy: int | None) -> Piece:
    copies = max(locus.calls.shape[1] for locus in loci)
    narrow = max(len(locus.haplotypes) for locus in loci) <= np.iinfo(np.int8).max
    calls = np.full((len(loci), len(loci[0].calls), copies), -2, np.int8 if narrow else np.int16)
    for row, locus in zip(calls, loci, strict=True):
        row[:, : locus.calls.shape[1]] = locus.calls
    lost = _any_copy(calls == -1)
    if ploidy and ploidy < copies:
        lost |= calls[:, :, ploidy] >= 0
    calls[lost] = -1
    sizes = np.array([locus.haplotypes.size for locus in loci], np.int64)
    widths = np.array([locus.haplotypes.shape[1] for locus in loci], np.int64)
    bases = np.concatenate([locus.haplotypes.ravel() for locus in loci])
    return Piece(calls, widths, np.cumsum(sizes) - sizes, bases)

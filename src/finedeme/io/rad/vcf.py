"""RAD loci from a VCF: Stacks' whole haplotypes, or SNPs that lie close together."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from finedeme.data.arrays import Bools, Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import ABSENT, Block, Losses, heterozygous, split_copies
from finedeme.io.head import Head
from finedeme.io.loci import Loci
from finedeme.io.sites import Sites
from finedeme.io.vcf.source import open_vcf
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

if TYPE_CHECKING:
    from finedeme.io.rad.kernels import Numbered

FIRST_OTHER = 128
"""In a haplotype, an allele that is not one base is spelled by this plus its number."""


def is_haplotype_vcf(head: Head) -> bool:
    """By INFO or, where a filter has stripped that, by Stacks' alleles of several bases."""
    if not head.is_vcf:
        return False
    records = head.vcf.records
    return any("snp_columns=" in record[7] for record in records) or (
        "stacks" in head.vcf.sources and any(len(record[3]) > 1 for record in records)
    )


def is_rad_vcf(head: Head) -> bool:
    return head.is_vcf and bool(re.search("stacks|pyrad", head.vcf.sources))


def read_haplotype_vcf(head: Head, options: Reading) -> tuple[Loci, Losses]:
    return _read(head, options, haplotypes=True)


def read_snp_vcf(head: Head, options: Reading) -> tuple[Loci, Losses]:
    return _read(head, options, haplotypes=False)


def _read(head: Head, options: Reading, haplotypes: bool) -> tuple[Loci, Losses]:
    from finedeme.io.rad.pieces import Gathered, with_ploidy

    source, gathered, losses, count = open_vcf(head, options), Gathered(head.path), Losses(), 0
    for block, starts in _whole_runs(source.blocks(), haplotypes):
        losses += block.losses or Losses()
        if len(block.sites):
            gathered.add(*_loci(block, starts, haplotypes, options.ploidy, head.path))
            count += len(block.sites)
    if not count:
        raise InputError(losses.why_empty(), head.path)
    return with_ploidy(gathered.loci(source.names), losses, options.ploidy)


def _whole_runs(blocks: Iterator[Block], haplotypes: bool) -> Iterator[tuple[Block, Bools]]:
    """Blocks that cut no run of neighbouring SNPs, with the records that start one."""
    from finedeme.io.rad.kernels import run_starts

    held = None
    for block in blocks:
        if block.unphased is None:
            block = block._replace(unphased=np.zeros(block.calls.shape[:2], bool))
        if haplotypes or not len(block.sites):
            yield block, np.ones(len(block.sites), bool)
            continue
        block = block if held is None else _joined(held, block)
        chromosome = block.sites.chromosome
        starts = run_starts(
            np.append(True, chromosome[1:] != chromosome[:-1]), block.sites.position
        )
        last = np.flatnonzero(starts)[-1]
        yield _part(block, slice(last))._replace(losses=block.losses), starts[:last]
        held = _part(block, slice(last, None))
    if held is not None:
        yield held, np.arange(len(held.sites)) == 0


def _part(block: Block, rows: slice) -> Block:
    assert block.unphased is not None
    return Block(block.sites[rows], block.calls[rows], block.unphased[rows])


def _joined(first: Block, second: Block) -> Block:
    both = [first.calls, second.calls]
    copies = max(calls.shape[2] for calls in both)
    both = [
        np.pad(calls, [(0, 0), (0, 0), (0, copies - calls.shape[2])], constant_values=ABSENT)
        if calls.shape[2] < copies
        else calls
        for calls in both
    ]
    assert first.unphased is not None and second.unphased is not None
    unphased = np.concatenate([first.unphased, second.unphased])
    return Block(
        Sites.join([first.sites, second.sites]), np.concatenate(both), unphased, second.losses
    )


def _loci(
    block: Block, starts: Bools, haplotypes: bool, ploidy: int | None, path: FilePath
) -> tuple["Numbered", Sites]:
    from finedeme.io.rad import kernels
    from finedeme.io.rad.pieces import TOO_VARIED

    firsts = np.append(np.flatnonzero(_locus_starts(block, starts)), len(starts))
    calls = np.ascontiguousarray(block.calls, np.int16)
    spelling = _spelling(block.sites, haplotypes, path)
    sizes = np.add.reduceat(spelling[-1], firsts[:-1])
    _, samples, copies = calls.shape
    out = kernels.Numbered.empty(len(sizes), samples, copies, int(sizes.sum()) * samples * copies)
    unphased = np.ascontiguousarray(block.unphased)
    if (locus := kernels.from_records(calls, unphased, firsts, *spelling, out)) >= 0:
        raise InputError(f"{block.sites.label(firsts[locus])} has {TOO_VARIED}", path)
    if ploidy and 1 < ploidy < copies:
        out.calls[out.calls[:, :, ploidy] >= 0] = -1
    return out, block.sites[firsts[:-1]]


def _locus_starts(block: Block, starts: Bools) -> Bools:
    """A run is one locus if most of its heterozygotes are phased. If not, each SNP is its own."""
    if starts.all() or block.calls.shape[2] == 1:
        return starts
    assert block.unphased is not None
    hets, phased = heterozygous(block.calls), ~block.unphased
    barred = phased & (split_copies(block.calls)[1] >= 0)
    firsts, run = np.flatnonzero(starts), np.cumsum(starts) - 1
    needed, given, any_given = (
        np.add.reduceat(np.count_nonzero(flags, axis=1), firsts)
        for flags in (hets, hets & phased, barred)
    )
    return starts | ((2 * given < needed) | (any_given == 0))[run]


def _spelling(sites: Sites, haplotypes: bool, path: FilePath) -> tuple[Ints, Ints, Ints, Ints]:
    """The alleles as `from_records` takes them: whole, or for SNPs as a letter each."""
    from finedeme.io.rad.kernels import BASES, UNKNOWN

    raw = np.frombuffer(",".join([*sites.alleles.tolist(), ""]).encode(), np.uint8)
    stops = np.flatnonzero(raw == ord(","))
    offsets = np.append(0, stops[:-1] + 1)
    counts = np.strings.count(sites.alleles, ",") + 1
    firsts = np.cumsum(counts) - counts
    text, lengths = BASES[raw], stops - offsets
    called = np.add.reduceat(text != UNKNOWN, offsets, dtype=np.int64) == lengths
    if not haplotypes:
        number = np.arange(len(offsets)) - np.repeat(firsts, counts)
        letters = np.where(lengths == 1, text[offsets], (FIRST_OTHER + number).clip(max=255))
        letters = np.where(called, letters, UNKNOWN).astype(np.uint8)
        return letters, firsts, np.arange(len(offsets)), np.ones(len(firsts), np.int64)
    widths = np.maximum.reduceat(lengths * called, firsts)
    uneven = lengths != np.repeat(widths, counts)
    for site in np.flatnonzero(np.logical_or.reduceat(uneven & called, firsts))[:1]:
        raise InputError(f"the haplotypes of {sites.label(site)} differ in length", path)
    blank = np.full(widths.max(), UNKNOWN, np.uint8)
    return np.append(text, blank), firsts, np.where(uneven, len(text), offsets), widths

"""The one table of input formats, and the recognition of an input by it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from finedeme.errors import InputError
from finedeme.io import unread
from finedeme.io.genotypes import eigenstrat, haps, libraries, phase, plink
from finedeme.io.genotypes.haplotypes import Losses, Source
from finedeme.io.head import Head
from finedeme.io.loci import Loci
from finedeme.io.rad import alleles, table, vcf
from finedeme.io.tables import dart, genepop, plain, structure
from finedeme.io.text.grid import looks_like_matrix, says_matrix
from finedeme.io.vcf.source import open_vcf
from finedeme.options.painting import PaintOptions


class Format(NamedTuple):
    name: str
    """For `--format`."""
    title: str
    matches: Callable[[Head], bool]
    open: Callable[[Head, PaintOptions], Source] | None = None
    """For genotypes at sites."""
    read: Callable[[Head, PaintOptions], tuple[Loci, Losses]] | None = None
    """For RAD loci."""
    beside: tuple[str, ...] = ()
    """The suffixes of the files that go with it."""


def _never(head: Head) -> bool:
    return False


# fmt: off
FORMATS = (
    Format("zarr", "VCF Zarr", libraries.is_zarr, libraries.open_zarr),
    Format("bed", "a PLINK .bed file", plink.is_bed, plink.open_bed, beside=(".bim", ".fam")),
    Format("pgen", "a PLINK .pgen file", plink.is_pgen, plink.open_pgen,
           beside=(".pvar", ".psam", ".bim", ".fam")),
    Format("trees", "a tree sequence", libraries.is_tree_sequence, libraries.open_tree_sequence),
    Format("eigenstrat", "EIGENSTRAT", eigenstrat.is_eigenstrat, eigenstrat.open_eigenstrat,
           beside=(".snp", ".ind")),
    Format("haps-vcf", "a Stacks haps.vcf", vcf.is_haplotype_vcf, read=vcf.read_haplotype_vcf),
    Format("rad-vcf", "a VCF of short loci", vcf.is_rad_vcf, read=vcf.read_snp_vcf),
    Format("vcf", "a VCF", lambda head: head.is_vcf, open_vcf),
    Format("phase", "a phase file", phase.is_phase, phase.open_phase, beside=(".recombfile",)),
    Format("haps", "an Oxford .haps file", haps.is_haps, haps.open_haps,
           beside=(".sample", ".samples")),
    Format("ped", "a PLINK .ped file", lambda head: head.suffix == ".ped", plink.open_ped,
           beside=(".map",)),
    Format("alleles", "ipyrad or pyRAD alleles", alleles.is_alleles, read=alleles.read_alleles),
    Format("genepop", "genepop", genepop.is_genepop, genepop.open_genepop),
    Format("matrix", "a matrix", lambda head: says_matrix(head.rows)),
    Format("dart", "a DArT report", dart.is_dart, dart.open_dart),
    Format("stacks", "a Stacks haplotypes.tsv", table.is_stacks, read=table.read_rad_table),
    Format("structure", "a STRUCTURE file", structure.is_structure, structure.open_structure),
    Format("table", "a table of genotypes", plain.is_table, plain.open_table),
    Format("table-rows", "a table of genotypes", _never,
           partial(plain.open_table, samples_in_rows=True)),
    Format("table-columns", "a table of genotypes", _never,
           partial(plain.open_table, samples_in_rows=False)),
    Format("rad-matrix", "a RADpainter haplotype matrix", table.is_rad_matrix,
           read=table.read_rad_table),
)
"""In the order that they are tried: those with the surest signs first."""
# fmt: on
BY_NAME = {kind.name: kind for kind in FORMATS}
MATRIX = BY_NAME["matrix"]
ANY_RAD = "rad"


def recognise(head: Head, given: str | None = None) -> Format:
    """`given` is the value of `--format`."""
    if given not in (None, ANY_RAD, *BY_NAME):
        names = ", ".join([*BY_NAME, ANY_RAD])
        raise InputError(f"--format must be one of {names}, not {given!r}")
    if given in BY_NAME:
        return BY_NAME[given]
    if Path(head.path).is_dir():
        if not libraries.is_zarr(head):
            raise InputError("is a folder, but neither a result nor a VCF Zarr store", head.path)
    elif not head.start.strip():
        raise InputError("the file is empty", head.path)
    elif not head.is_vcf and (known := unread.by_content(head)):
        raise _refusal(known, head)
    found = next((kind for kind in FORMATS if kind.matches(head)), None)
    if given == ANY_RAD and (found is None or found.name == "vcf"):
        return BY_NAME["rad-vcf" if found else "rad-matrix"]
    guessed = found is None or found.name in ("structure", "table", "rad-matrix")
    if guessed and (known := unread.by_name(head)):
        raise _refusal(known, head)
    if found is None and not looks_like_matrix(head.rows):
        cause = "not recognised as genotypes, RAD loci or a matrix; see --format"
        raise InputError(cause, head.path)
    return found or MATRIX


def _refusal(kind: unread.Unread, head: Head) -> InputError:
    return InputError(
        f"this is {kind.title}, which is not read as an input. {kind.advice}", head.path
    )

"""RAD loci in every layout: which one a file has, and its reader."""

from collections.abc import Sequence
from itertools import islice

from finedeme.errors import InputError
from finedeme.io.genotypes.plink import is_bed
from finedeme.io.genotypes.vcf import is_vcf
from finedeme.io.loci import Loci, join
from finedeme.io.rad.alleles import SEQUENCE_LINE, read_alleles
from finedeme.io.rad.table import HEAD_ROWS, read_table, table_layout
from finedeme.io.rad.vcf import read_vcf_loci, vcf_layout
from finedeme.io.text.table import read_lines, read_rows
from finedeme.limits import MAX_INDIVIDUALS, MAX_PLOIDY
from finedeme.storage.files import FilePath

LAYOUTS = {
    "rad-matrix": "a RADpainter haplotype matrix",
    "stacks": "a Stacks haplotypes.tsv",
    "alleles": "ipyrad or pyRAD alleles",
    "haps-vcf": "a Stacks haps.vcf",
    "rad-vcf": "a VCF of short loci",
}
_READERS = {
    "rad-matrix": read_table,
    "stacks": read_table,
    "alleles": read_alleles,
    "haps-vcf": read_vcf_loci,
    "rad-vcf": read_vcf_loci,
}


def recognise(path: FilePath) -> str | None:
    """The file's layout, one of `LAYOUTS`; None if nothing marks it as RAD loci."""
    if is_vcf(path):
        return vcf_layout(path)
    if is_bed(path):
        return None
    if _starts_with_an_alignment(path):
        return "alleles"
    return table_layout(list(islice(read_rows(path), HEAD_ROWS)))


def read_rad(
    paths: Sequence[FilePath], layout: str | None = None, ploidy: int | None = None
) -> Loci:
    """The loci of all the files. With no `layout`, each one's own; any VCF counts as RAD."""
    if ploidy is not None and not 1 <= ploidy <= MAX_PLOIDY:
        raise InputError(f"--ploidy must be from 1 to {MAX_PLOIDY}, not {ploidy}")
    return join([_read(path, layout, ploidy) for path in paths], paths)


def _read(path: FilePath, layout: str | None, ploidy: int | None) -> Loci:
    layout = layout or ("rad-vcf" if is_vcf(path) else recognise(path) or "rad-matrix")
    return _READERS[layout](path, ploidy)


def _starts_with_an_alignment(path: FilePath) -> bool:
    """Whether lines of one name and one sequence lead up to a line of `//`."""
    lines = (text for _, text in read_lines(path) if text.strip())
    for count, text in enumerate(islice(lines, 2 * MAX_INDIVIDUALS + 1)):
        if text.startswith("//"):
            return count > 0
        if len(text.split(maxsplit=4)) > 4 or not SEQUENCE_LINE.fullmatch(text):
            break
    return False

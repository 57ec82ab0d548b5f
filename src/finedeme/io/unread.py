"""Formats that we know and do not read, each with the way to one that we do."""

import re
from typing import NamedTuple

from finedeme.io.genotypes import haps
from finedeme.io.head import Head


class Unread(NamedTuple):
    title: str
    advice: str
    start: bytes | None = None
    """A pattern for the first bytes."""
    suffixes: tuple[str, ...] = ()


_CALL = "Call genotypes first, with bcftools call or ANGSD's -doGeno and -doPlink 2, and give those"
_PLINK = "Convert it with `plink2 {} --make-pgen`, and give the .pgen"
_SPIDER = "Convert it to genepop or VCF, as with PGDSpider"
_BESIDE = "Give the {} file; this one is found beside it"

UNREAD = (
    Unread("genotype likelihoods in Beagle's layout", _CALL, rb"marker\s+allele[1A]\s+allele[2B]"),
    Unread("ANGSD's likelihoods or frequencies", _CALL, None, (".glf", ".mafs", ".saf", ".geno")),
    Unread(
        "BGEN", _PLINK.format("--bgen FILE ref-first --sample FILE"), rb"(?s).{16}bgen", (".bgen",)
    ),
    Unread(
        "Oxford genotype probabilities",
        _PLINK.format("--gen FILE ref-first --sample FILE"),
        rb"(\S+ ){2,3}\d+ [ACGT]+ [ACGT]+"
        rb"(( 0 0 0)? (1 0 0|0 1 0|0 0 1|[01]\.\d+ \S+ \S+|[01] 0\.\d+ \S+)){12}",
        (".gen",),
    ),
    Unread("PLINK's transposed text", _PLINK.format("--tfile PREFIX"), None, (".tped", ".tfam")),
    Unread("vcftools' 012 matrix", "Give the VCF that it was made from", None, (".012",)),
    Unread(
        "sequence reads",
        "Call genotypes first, and give the VCF",
        rb"BAM\x01|CRAM|@HD\t|@\S+.*\n[ACGTN]+\r?\n\+",
    ),
    Unread(
        "an alignment in FASTA, NEXUS or PHYLIP",
        "Give the VCF that it was made from, or make one with `snp-sites -v`",
        rb"(?i)>[^\n]*\n[-ACGTN]{10}[-A-Z]*\r?\n|#NEXUS|\s*\d+ +\d+\r?\n\S+\s+[-?A-Z]{10}",
    ),
    Unread(
        "GDS",
        "Write a VCF with SeqArray's seqGDS2VCF, or a .bed with SNPRelate's snpgdsGDS2BED",
        rb"COREARRAY",
    ),
    Unread(
        "R data",
        "Write the genotypes as a VCF or a table, as with dartR's gl2vcf",
        rb"(RD[AX][23]\n)?X\n\0\0",
    ),
    Unread(
        "a workbook or zip archive",
        "Save the sheet as CSV, or unpack the archive",
        rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    ),
    Unread(
        "compressed with bzip2, xz or zstd",
        "Unpack it, or use gzip",
        rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    ),
    Unread("an Arlequin project", _SPIDER, rb"(?is).*\[Profile\]"),
    Unread("FSTAT", _SPIDER, rb"\s*\d+[ \t]+\d+[ \t]+\d+[ \t]+[123]\s*\n\S+\r?\n\S+\r?\n"),
    Unread(
        "a GenAlEx sheet",
        "Export it for genepop or STRUCTURE",
        rb"\d+([,;\t])\d+\1\d+.*\n.*\n.*\w\1\1[\w-]+\1\1[\w-]+\1\1",
    ),
    Unread(
        "TreeMix's counts by population", "Give the individuals' genotypes", None, (".treemix",)
    ),
    Unread(
        "fineSTRUCTURE's XML",
        "Give the matrix; `report` and --start take the XML",
        rb"(?s).{0,200}<outputFile>",
    ),
    Unread(
        "part of a PLINK set",
        _BESIDE.format(".bed, .pgen or .ped"),
        None,
        (".bim", ".fam", ".pvar", ".psam", ".map"),
    ),
    Unread("an Oxford list of samples", _BESIDE.format(".haps"), None, (".sample",)),
    Unread("part of an EIGENSTRAT set", _BESIDE.format(".geno"), None, (".snp", ".ind")),
    Unread("an index", "Give the file that it indexes", rb"TBI\x01|CSI\x01"),
)


def by_content(head: Head) -> Unread | None:
    found = next((kind for kind in UNREAD if kind.start and re.match(kind.start, head.start)), None)
    # A row of haplotypes can by chance read as probabilities that are all 0 or 1.
    return None if found and ".gen" in found.suffixes and head.suffix in haps.SUFFIXES else found


def by_name(head: Head) -> Unread | None:
    return next((kind for kind in UNREAD if head.suffix in kind.suffixes), None)

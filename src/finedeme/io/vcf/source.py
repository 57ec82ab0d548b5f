"""A VCF or BCF file as a source of genotypes."""

from collections.abc import Iterator

from finedeme.io.genotypes.haplotypes import Block, Source
from finedeme.io.head import Head
from finedeme.io.vcf.bcf import read_bcf
from finedeme.io.vcf.records import to_blocks
from finedeme.options.reading import Reading


def open_vcf(head: Head, options: Reading) -> Source:
    header = head.vcf

    def blocks() -> Iterator[Block]:
        from finedeme.io.vcf.text import read_text

        read = read_bcf if header.binary else read_text
        return to_blocks(read(header, options.keep_filtered), options.min_depth)

    return Source(head.path, header.names, blocks)

"""A VCF or BCF file as a source of genotypes."""

from collections.abc import Iterator

from finedeme.io.genotypes.haplotypes import Block, Source
from finedeme.io.genotypes.request import Request
from finedeme.io.head import Head
from finedeme.io.vcf.bcf import read_bcf
from finedeme.io.vcf.records import to_blocks
from finedeme.options.reading import Reading


def open_vcf(head: Head, options: Reading) -> Source:
    header = head.vcf

    def fetch(request: Request) -> Iterator[Block]:
        if header.binary:
            return to_blocks(read_bcf(header, options.keep_filtered, request), options.min_depth)
        from finedeme.io.vcf.text import read_text

        records = read_text(header, options.keep_filtered, request)
        return to_blocks(records, options.min_depth, request)

    return Source.fetching(head.path, header.names, fetch, holds_gil=header.binary)

"""VCF and BCF files, one record at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from finedeme.arrays import Bools, Ints
from finedeme.errors import InputError
from finedeme.formats.files import FilePath, open_bytes
from finedeme.formats.samples import check_names

_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


class Record(NamedTuple):
    chromosome: str
    position: int
    alleles: list[str]
    """REF, then each ALT."""
    genotypes: Ints
    """A row per sample: the alleles' indices, then the phase flag."""
    variant: Any
    """cyvcf2's own record, for other fields."""

    @property
    def calls(self) -> Ints:
        """Samples x the record's highest ploidy; -1 is missing and -2 pads a lower ploidy."""
        return self.genotypes[:, :-1]

    @property
    def phased(self) -> Bools:
        """Meaningful for heterozygotes only."""
        return self.genotypes[:, -1] != 0


class Vcf(NamedTuple):
    names: tuple[str, ...]
    header: str
    records: Iterator[Record]


def is_vcf(path: FilePath) -> bool:
    with open_bytes(path) as file:
        start = file.read(64)
    return start.startswith(b"BCF\2") or b"##fileformat=VCF" in start


@contextmanager
def open_vcf(path: FilePath) -> Iterator[Vcf]:
    """The file's samples, header and records. Allele indices are checked against ALT."""
    from cyvcf2 import cyvcf2

    _check_ending(path)
    cyvcf2.set_htslib_log_level(0)
    try:
        reader = cyvcf2.VCF(str(Path(path).absolute()))  # absolute: htslib would fetch a URL
        names, header = tuple(reader.samples), reader.raw_header
    except Exception:  # cyvcf2 raises the bare class
        raise InputError(
            "not a valid VCF or BCF header: it must start with ##fileformat (no byte-order mark)"
            " and end with a tab-separated #CHROM line that repeats no sample",
            path,
        ) from None
    try:
        if not names:
            raise InputError("the VCF holds no samples", path)
        check_names(names, path)
        yield Vcf(names, header, _records(reader, path))
    finally:
        reader.close()


def _check_ending(path: FilePath) -> None:
    """htslib only warns of a bgzip file that stops between two blocks."""
    with open_bytes(path), Path(path).open("rb") as file:
        if file.read(14)[12:] == b"BC" and file.seek(0, os.SEEK_END) >= len(_BGZF_END):
            file.seek(-len(_BGZF_END), os.SEEK_END)
            if file.read() != _BGZF_END:
                raise InputError("the file is cut off: bgzip's end marker is missing", path)


def _records(reader: Any, path: FilePath) -> Iterator[Record]:
    record = None
    while True:
        try:
            variant = next(reader)
            genotypes = variant.genotype.array()
            record = Record(
                variant.CHROM, variant.POS, [variant.REF, *variant.ALT], genotypes, variant
            )
        except StopIteration:
            return
        except Exception:
            place = (
                f"the record after {record.chromosome}:{record.position}"
                if record
                else "the first record"
            )
            raise InputError(f"{place} is cut off, damaged or has no GT field", path) from None
        # The maximum of the whole array is much the quicker, but counts the phase flag.
        if genotypes.max() >= len(record.alleles) and record.calls.max() >= len(record.alleles):
            raise InputError(
                f"{record.chromosome}:{record.position} has a call of allele {record.calls.max()},"
                f" but ALT lists {len(record.alleles) - 1}",
                path,
            )
        yield record

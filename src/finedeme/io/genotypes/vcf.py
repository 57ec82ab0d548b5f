"""VCF and BCF files, one record at a time."""

import os
import tempfile
from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count, dropwhile, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from finedeme.data.arrays import Bools, Ints
from finedeme.errors import InputError
from finedeme.io.text.samples import check_names
from finedeme.limits import MAX_LINE
from finedeme.storage.files import FilePath, open_bytes

_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_CONTIG = b"any"
_COPIED_BYTES = 1 << 20
_DAMAGED = "is cut off, damaged or has no GT"


@dataclass(slots=True)
class Record:
    chromosome: str
    position: int
    alleles: list[str]
    """REF, then each ALT."""
    codes: Ints
    """Samples x ploidy, as BCF stores them: 2 x (allele + 1) + phased. Quick, but unchecked."""
    variant: Any
    """cyvcf2's own record, for other fields. Its CHROM is not to be used."""
    path: FilePath
    _genotypes: Ints | None = None

    @property
    def genotypes(self) -> Ints:
        """A row per sample: the alleles' indices, then the phase flag."""
        if self._genotypes is None:
            self.check_alleles()
            self._genotypes = self.variant.genotype.array()
        return self._genotypes

    @property
    def marker(self) -> str:
        try:
            return self.variant.ID or ""
        except UnicodeDecodeError:
            return ""

    def check_alleles(self) -> None:
        if (highest := self.codes.max() // 2 - 1) >= len(self.alleles):
            cause = f"a call of allele {highest}, but ALT lists {len(self.alleles) - 1}"
            raise InputError(f"{self.chromosome}:{self.position} has {cause}", self.path)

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
        return b"##fileformat=VCF" in file.read(64) or is_bcf(path)


def is_bcf(path: FilePath) -> bool:
    with open_bytes(path) as file:
        return file.read(4) == b"BCF\2"


@contextmanager
def open_vcf(path: FilePath) -> Iterator[Vcf]:
    """The file's samples, header and records."""
    _check_ending(path)
    if is_bcf(path):
        reader = _open(path, path)
        header, records = reader.raw_header, _bcf_records(reader, path)
    else:
        lines = [line for _, line in takewhile(lambda item: item[1][:1] == b"#", _lines(path))]
        header = b"".join(lines).decode(errors="replace")
        kept = [line for line in lines[:-1] if not line.startswith(b"##contig")]
        last = [line.rstrip() + b"\n" for line in lines[-1:]]
        start = b"".join([*kept, b"##contig=<ID=" + _CONTIG + b">\n", *last])
        reader = _open_text([start], path)
        records = _text_records(start, len(reader.samples), path)
    with closing(reader), closing(records):
        if not (names := tuple(reader.samples)):
            raise InputError("the VCF holds no samples", path)
        check_names(names, path)
        yield Vcf(names, header, records)


def data_lines(path: FilePath) -> Iterator[tuple[int, bytes]]:
    """The numbered lines of a text VCF's records, with their endings."""
    return dropwhile(lambda item: item[1][:1] == b"#", _lines(path))


def _lines(path: FilePath) -> Iterator[tuple[int, bytes]]:
    with open_bytes(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), b""), 1):
            if len(line) == MAX_LINE:
                raise InputError(f"longer than the limit of {MAX_LINE:,} characters", path, number)
            if not line.isspace():
                yield number, line.removeprefix(BOM_UTF8) if number == 1 else line


def _check_ending(path: FilePath) -> None:
    """A bgzip file that stops between two blocks is otherwise valid."""
    with open_bytes(path), Path(path).open("rb") as file:
        if file.read(14)[12:] == b"BC" and file.seek(0, os.SEEK_END) >= len(_BGZF_END):
            file.seek(-len(_BGZF_END), os.SEEK_END)
            if file.read() != _BGZF_END:
                raise InputError("the file is cut off: bgzip's end marker is missing", path)


def _open(file: FilePath, path: FilePath) -> Any:
    from cyvcf2 import cyvcf2

    cyvcf2.set_htslib_log_level(0)
    try:
        reader = cyvcf2.VCF(str(Path(file).absolute()))  # absolute: htslib would fetch a URL
        _ = reader.samples, reader.raw_header
    except Exception:  # cyvcf2 raises the bare class
        raise InputError(
            "not a valid VCF or BCF header: it must be UTF-8, start with ##fileformat and end with"
            " a tab-separated #CHROM line that repeats no sample",
            path,
        ) from None
    return reader


def _open_text(lines: list[bytes], path: FilePath) -> Any:
    with tempfile.NamedTemporaryFile(suffix=".vcf") as file:
        file.write(b"".join(lines))
        file.flush()
        return _open(file.name, path)


def _next_record(reader: Any, samples: int, path: FilePath) -> Record:
    variant = next(reader)
    codes = variant.format("GT", int).reshape(samples, -1)
    return Record(variant.CHROM, variant.POS, [variant.REF, *variant.ALT], codes, variant, path)


def _bcf_records(reader: Any, path: FilePath) -> Generator[Record, None, None]:
    samples = len(reader.samples)
    for number in count(1):
        try:
            record = _next_record(reader, samples, path)
        except StopIteration:
            return
        except Exception:
            raise InputError(f"record {number:,} {_DAMAGED}", path) from None
        yield record


def _text_records(header: bytes, samples: int, path: FilePath) -> Generator[Record, None, None]:
    """htslib parses copies of a few lines at a time, all put on one declared contig.

    Contigs that a header leaves out, as RAD pipelines do, would take it quadratic time, and cyvcf2
    crashes on a damaged record that has one.
    """
    lines = data_lines(path)
    while True:
        places, copies, size = [], [header], 0
        for number, line in lines:
            line = line.rstrip()
            if (columns := line.count(b"\t") + 1) != samples + 9:
                cause = f"{columns} columns, where the header has {samples + 9}: cut off or damaged"
                raise InputError(cause, path, number)
            end = line.index(b"\t")
            places.append((number, line[:end].decode(errors="replace")))
            copies += _CONTIG, line[end:], b"\n"
            size += len(line)
            if size > _COPIED_BYTES + 20 * len(header):
                break
        if not places:
            return
        with closing(_open_text(copies, path)) as reader:
            for number, chromosome in places:
                try:
                    record = _next_record(reader, samples, path)
                except Exception:
                    raise InputError(f"the record {_DAMAGED}", path, number) from None
                record.chromosome = chromosome
                yield record

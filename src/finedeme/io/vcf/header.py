"""The header of a VCF or BCF file, and a look at its first records."""

from codecs import BOM_UTF8
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from finedeme.errors import InputError
from finedeme.io.vcf.bgzf import check_ending
from finedeme.limits import MAX_LINE
from finedeme.storage.files import FilePath, open_bytes

FIRST_RECORDS = 50


class VcfHeader(NamedTuple):
    path: FilePath
    binary: bool
    names: tuple[str, ...]
    sources: str
    """The `##source` lines, in lower case."""
    records: list[list[str]]
    """The first few, as far as INFO."""
    lines: int
    size: int
    """The lines and bytes of a text file that come before its records."""


def read_header(path: FilePath, binary: bool) -> VcfHeader:
    check_ending(path)
    with closing(_bcf_lines(path) if binary else _text_lines(path)) as lines:
        sources, size, number, columns = "", 0, 0, []
        for number, line in enumerate(lines, 1):  # noqa: B007
            size += len(line)
            line = line.removeprefix(BOM_UTF8).strip(b'" \t\r\n')
            if b"\r#CHROM" in line:
                raise InputError("it has old Mac line endings; save it with Unix ones", path)
            if line.startswith(b"##source"):
                sources += line.decode("latin-1").lower()
            elif line and not line.startswith(b"##"):
                columns = [cell.strip() for cell in line.split(b"\t")]
                break
        if [cell.upper() for cell in columns[:2]] != [b"#CHROM", b"POS"]:
            raise InputError("the header must end in a tab-separated #CHROM line", path, number)
        if len(columns) < 10:
            raise InputError("the VCF holds no samples", path, number)
        try:
            names = tuple(name.decode() for name in columns[9:])
        except UnicodeDecodeError:
            raise InputError("not UTF-8 text; save it as UTF-8", path, number) from None
        rows = (line.split(b"\t", 8)[:8] for line in islice(lines, FIRST_RECORDS))
        records = [[cell.decode("latin-1") for cell in row] for row in rows if len(row) == 8]
    return VcfHeader(path, binary, names, sources, records, number, size)


def _text_lines(path: FilePath) -> Generator[bytes, None, None]:
    with open_bytes(path) as file:
        while line := file.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise InputError(f"a line is over the limit of {MAX_LINE:,} characters", path)
            yield line


def _bcf_lines(path: FilePath) -> Generator[bytes, None, None]:
    with closing(open_bcf(path)) as reader:
        yield from reader.raw_header.encode().splitlines()
        try:
            for variant in reader:
                yield str(variant).encode()
        except Exception:  # reading the records will name the damaged one
            return


def open_bcf(path: FilePath, threads: int = 1) -> Any:
    from cyvcf2 import cyvcf2

    cyvcf2.set_htslib_log_level(0)
    try:
        reader = cyvcf2.VCF(str(Path(path).absolute()))  # absolute: htslib would fetch a URL
        _ = reader.samples, reader.raw_header
        if threads > 1:
            reader.set_threads(threads)
    except Exception:  # cyvcf2 raises the bare class
        raise InputError("the BCF header is damaged, or is not UTF-8", path) from None
    return reader

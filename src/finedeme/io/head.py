"""The start of an input, read once, by which every format knows its own files."""

from functools import cached_property
from itertools import islice
from pathlib import Path

from finedeme.io.text.table import Row, read_lines, read_rows
from finedeme.io.vcf.header import VcfHeader, read_header
from finedeme.storage.files import FilePath, open_bytes

ROWS = 100
FEWEST_ROWS = 12
MOST_CELLS = 1 << 20


class Head:
    """Each view is made when it is first asked for."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self.suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix

    @cached_property
    def start(self) -> bytes:
        with open_bytes(self.path) as file:
            return file.read(4096)

    @cached_property
    def lines(self) -> list[str]:
        """The first few that hold anything."""
        return list(islice(filter(None, (text.strip() for _, text in read_lines(self.path))), 4))

    @cached_property
    def rows(self) -> list[Row]:
        rows, cells = [], 0
        for row in islice(read_rows(self.path), ROWS):
            rows.append(row)
            cells += len(row.cells)
            if cells > MOST_CELLS and len(rows) >= FEWEST_ROWS:
                break
        return rows

    @property
    def is_vcf(self) -> bool:
        start = self.start.lstrip(b'\xef\xbb\xbf" \t\r\n')
        return start.startswith((b"##", b"#CHROM\t", b"BCF\2")) and any(
            sign in start for sign in (b"##fileformat=VCF", b"#CHROM\t", b"BCF\2")
        )

    @cached_property
    def vcf(self) -> VcfHeader:
        return read_header(self.path, binary=self.start.startswith(b"BCF\2"))

"""The one table reader."""

import csv
from collections.abc import Iterator
from typing import NamedTuple

from finedeme.formats.files import FilePath, open_text


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_rows(path: FilePath) -> Iterator[Row]:
    """Each row that holds anything, with its line number and its cells stripped."""
    with open_text(path) as file:
        head = file.read(1 << 16)
        file.seek(0)
        separator = next((mark for mark in "\t;," if mark in head), " ")
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(reader.line_num, cells)

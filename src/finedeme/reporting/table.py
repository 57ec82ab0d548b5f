"""A table, as it is shown on a page and written as a TSV."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.data.arrays import Array
from finedeme.io.text.table import quote

TEXT, SAMPLE, POPULATION, LABEL = WORDS = "text", "sample", "population", "label"
"""Formats of columns that hold no numbers. On the page, the last three can be selected."""


@dataclass(frozen=True, eq=False)
class Table:
    columns: Sequence[tuple[str, str]]
    """Each column's heading, and its format on the page: one of `WORDS`, or such as ".2f"."""
    rows: Sequence[Sequence[Any]]
    """None and NaN are blank."""

    @classmethod
    def of(cls, columns: dict[str, str], rows: Iterable[Sequence[Any]]) -> "Table":
        return cls(list(columns.items()), list(rows))

    @classmethod
    def of_columns(cls, columns: dict[tuple[str, str], Any]) -> "Table":
        """From each column's values. A column that is None is left out."""
        known = {column: values for column, values in columns.items() if values is not None}
        lists = (v.tolist() if isinstance(v, np.ndarray) else v for v in known.values())
        return cls(list(known), list(zip(*lists, strict=True)))

    @classmethod
    def of_matrix(
        cls, corner: tuple[str, str], rows: Sequence[str], columns: Sequence[str], values: Array
    ) -> "Table":
        cells = [[name, *row] for name, row in zip(rows, values.tolist(), strict=True)]
        return cls([corner, *((name, ".4g") for name in columns)], cells)

    @cached_property
    def filled(self) -> list[int]:
        """The columns that are not blank throughout."""
        columns = range(len(self.columns))
        return [c for c in columns if any(_cell(row[c]) for row in self.rows)]

    @cached_property
    def tsv(self) -> str:
        body = zip(*map(_cells, zip(*self.rows, strict=True)), strict=True)
        rows = [quote(heading) for heading, _ in self.columns], *body
        return "\n".join(map("\t".join, rows)) + "\n"

    def write(self, path: Path) -> None:
        path.write_text(self.tsv, encoding="utf-8", newline="")


def _cells(column: Sequence[Any]) -> list[str]:
    """As `_cell`, but several times as fast for a column of small numbers or repeated words."""
    kinds = set(map(type, column))
    if kinds == {float} and np.abs(column).max() < 1e4:  # which no NaN is
        return ("%.6g\t" * len(column) % tuple(column)).split("\t")[:-1]
    return list(map(cache(_cell) if kinds <= {str, int} else _cell, column))


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return quote(value)
    if value is None or value != value:
        return ""
    return f"{value:.6g}" if -1e4 < value < 1e4 else f"{value:.2f}".removesuffix(".00")

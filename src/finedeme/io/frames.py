"""A coancestry matrix that is given in memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from finedeme.data.coancestry import Coancestry
from finedeme.data.subsets import renamed
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import default_names
from finedeme.io.text.matrix import align
from finedeme.io.text.samples import check_names


def from_array(given: Any, names: Sequence[str] | None) -> Coancestry:
    """From a `Coancestry`, an array, or a table with labelled rows such as a pandas one."""
    matrix = given if isinstance(given, Coancestry) else None
    if matrix is not None and matrix.sparse:
        return _named(matrix, names)
    single = matrix is not None and getattr(matrix.counts, "dtype", None) == np.float32
    try:
        dtype: Any = np.float32 if single else np.float64
        counts = np.ascontiguousarray(matrix.counts if matrix else given, dtype)
    except (TypeError, ValueError):
        raise InputError("the matrix must be a path, or a rectangle of numbers") from None
    if counts.ndim != 2 or not counts.size:
        raise InputError(f"the matrix must have rows and columns, not the shape {counts.shape}")
    if matrix is None:
        rows, donors = default_names(len(counts)), None
        if hasattr(given, "columns"):
            rows, columns = tuple(map(str, given.index)), list(map(str, given.columns))
            if rows != tuple(columns):
                counts = counts.copy()  # its columns may be put in order
            donors = align(list(rows), columns, counts)
            numbered = rows == tuple(map(str, range(len(rows))))
            if donors is None and numbered and set(columns).isdisjoint(rows):
                rows = tuple(columns)
        elif counts.shape[0] != counts.shape[1]:
            donors = tuple(f"DONOR{number + 1}" for number in range(counts.shape[1]))
        matrix = Coancestry(rows, counts, donors=donors)
    return _named(replace(matrix, counts=counts), names)


def _named(matrix: Coancestry, names: Sequence[str] | None) -> Coancestry:
    names = tuple(map(str, matrix.names if names is None else names))
    if len(names) != len(matrix.names):
        raise InputError(f"{len(names):,} names were given for {len(matrix.names):,} samples")
    check_names(names)
    return renamed(matrix, names)

"""Where a coancestry matrix comes from: genotypes, a file, an array, or an earlier result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.io.text.matrix import check_matrix, read_matrix, round_for_text, select_samples
from finedeme.io.text.samples import check_names
from finedeme.options.checking import Checking
from finedeme.options.declare import ArrayLike, FilePath, flags_of, is_path
from finedeme.options.painting import Painting, PaintOptions
from finedeme.options.reading import Reading, Samples
from finedeme.workflow import store
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.genotypes import Genotypes, recognise

Genotyped: TypeAlias = FilePath | Haplotypes | Sequence[FilePath | Haplotypes] | ArrayLike
"""Files or `Haplotypes`, one or several; or an array of haplotypes x sites."""
Matrix: TypeAlias = FilePath | Coancestry | ArrayLike | Sequence[Sequence[float]]
"""A file, a result folder, a `Coancestry`, an array or a data frame."""


@dataclass
class Source:
    """Holds either the `matrix` or the way to `make` it."""

    key: Callable[[], dict[str, Any]]
    """All that the matrix depends on."""
    files: list[Path]
    names: Sequence[str] | None
    """None if they cannot be known before reading the data."""
    matrix: Coancestry | None = None
    make: Callable[[Runtime], Coancestry] | None = None
    genotypes: Genotypes | None = None
    ours: bool = False
    """Whether a result folder was given, and its matrix is still as we wrote it."""

    def get(self, runtime: Runtime) -> Coancestry:
        """Hands the matrix over, so that only the caller keeps it in memory."""
        matrix, self.matrix = self.matrix, None
        if matrix is None:
            assert self.make is not None
            matrix = self.make(runtime)
            if matrix.sparse:
                return matrix
            # What is clustered is then exactly what the text files say.
            lengths = None if matrix.lengths is None else round_for_text(matrix.lengths)
            matrix = replace(matrix, counts=round_for_text(matrix.counts), lengths=lengths)
        return matrix


def as_list(value: Any) -> list[Any]:
    """One input or several. Nested lists of numbers are one array."""
    several = isinstance(value, Sequence) and not isinstance(value, str)
    if several and all(is_path(item) or isinstance(item, Haplotypes) for item in value):
        return list(value)
    return [value]


def any_source(inputs: Genotyped | Matrix, options: PaintOptions, out: FilePath | None) -> Source:
    """A matrix as it is; anything else by painting."""
    items = as_list(inputs)
    first = items[0] if items else ""
    in_memory = not is_path(first) and not isinstance(first, Haplotypes)
    stored = is_path(first) and store.matrix_file(Path(first)).exists()
    if stored and items[1:]:
        raise InputError("is a result folder, so it must be the only input", first)
    if not (stored or (in_memory and options.positions is None)):
        genotypes = genotypes_of(inputs, options)
        if not genotypes.inputs.is_matrix:
            return _painted(genotypes)
    for option in options.given(Reading, Checking, Painting):
        if option.name == "format" and options.format == "matrix":
            continue
        flag = (flags_of(option) or (option.name,))[-1]
        raise InputError(f"{flag} is for painting, and the input is already a matrix")
    return matrix_source(first, options, out)


def genotypes_of(inputs: Any, options: PaintOptions) -> Genotypes:
    items = [Path(item) if is_path(item) else item for item in as_list(inputs)]
    if items and not isinstance(items[0], Path | Haplotypes):
        if options.positions is None:
            raise InputError("an array of haplotypes x sites needs its `positions`")
        items = [Haplotypes(np.asarray(inputs), np.asarray(options.positions), options.names)]
    return recognise(items, options)


def painted_source(inputs: Genotyped, options: PaintOptions) -> Source:
    genotypes = genotypes_of(inputs, options)
    if genotypes.inputs.is_matrix:
        raise InputError("is already a matrix; give it to `cluster`", genotypes.inputs.files[-1])
    return _painted(genotypes)


def _painted(genotypes: Genotypes) -> Source:
    def make(runtime: Runtime) -> Coancestry:
        from finedeme.painting.paint import paint

        study, quality = genotypes.checked(runtime)
        return replace(paint(study, quality, genotypes.options, runtime), origin=genotypes.origin())

    inputs = genotypes.inputs
    return Source(genotypes.key, inputs.files, inputs.names, make=make, genotypes=genotypes)


def matrix_source(given: Matrix, options: Samples, out: FilePath | None) -> Source:
    ids = None if options.ids is None else Path(options.ids)
    if not is_path(given):
        matrix = _from_array(given, options.names)
        matrix = matrix if ids is None else select_samples(matrix, ids)
        check_matrix(matrix)
        parts = (matrix.names, matrix.donors, matrix.counts, matrix.c, matrix.blocks)
        content = fingerprint(parts) if out is not None else None
        return Source(lambda: {"inputs": content}, [], matrix.names, matrix)

    whole = Path(given).is_dir()
    path = store.matrix_file(Path(given)) if whole else Path(given)
    home, target = store.ResultFolder(path.parent), None if out is None else store.ResultFolder(out)
    in_place = bool(target and target.path.resolve() == home.path.resolve())
    if ids is not None and whole and path.name != store.COUNTS:
        raise InputError("is a sparse painting, so give --ids to `paint` instead", given)
    if ids is None and (whole or (in_place and path.name == store.COUNTS)):
        home.settle()
        key, stored = store.text_key(path), None
        record = home.record()
        if ours := record.files.get(path.name) == ("matrix", key["inputs"][0]):
            key, stored = record.published["matrix"].key, home.binary_matrix()
        matrix = stored or store.read_text_matrix(home.path)
        return Source(lambda: key, [path], matrix.names, matrix, ours=ours and whole)

    key, stored = store.text_key(path, ids), None
    if target and target.has_record() and target.holds("matrix", key):
        stored = target.binary_matrix()
    matrix = stored or read_matrix(path, ids)
    return Source(lambda: key, [path, *([ids] if ids else [])], matrix.names, matrix)


def _from_array(given: Any, names: Sequence[str] | None) -> Coancestry:
    """From a `Coancestry`, an array, or a table with labelled rows such as a pandas one."""
    matrix = given if isinstance(given, Coancestry) else None
    if matrix is not None and matrix.sparse:
        return matrix
    try:
        counts = np.ascontiguousarray(matrix.counts if matrix else given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("the matrix must be a path, or a rectangle of numbers") from None
    if counts.ndim != 2 or not counts.size:
        raise InputError(f"the matrix must have rows and columns, not the shape {counts.shape}")
    if matrix is None:
        rows = tuple(f"IND{number + 1}" for number in range(len(counts)))
        columns = rows
        if hasattr(given, "columns"):
            rows, columns = tuple(map(str, given.index)), tuple(map(str, given.columns))
            if rows != columns and sorted(rows) == sorted(columns):
                counts, columns = counts[:, np.argsort(columns)[np.argsort(np.argsort(rows))]], rows
        elif counts.shape[0] != counts.shape[1]:
            columns = tuple(f"DONOR{number + 1}" for number in range(counts.shape[1]))
        matrix = Coancestry(rows, counts, donors=None if rows == columns else columns)
    names = tuple(map(str, matrix.names if names is None else names))
    check_names(names)
    return replace(matrix, names=names, counts=counts)

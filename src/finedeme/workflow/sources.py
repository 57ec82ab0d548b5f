"""Where a coancestry matrix comes from: a file, an array, an earlier result, or painting."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.io.text.grid import looks_like_matrix
from finedeme.io.text.matrix import (
    check_matrix,
    read_matrix,
    round_for_text,
    select_samples,
)
from finedeme.io.text.samples import check_names
from finedeme.options.painting import PaintOptions
from finedeme.workflow.fingerprint import digest, fingerprint, require_file
from finedeme.workflow.folder import Folder
from finedeme.workflow.store import COUNTS, mapped_matrix

_PAINT_FIELDS = tuple(field.name for field in dataclasses.fields(PaintOptions))


@dataclass
class Source:
    """Holds either the `matrix` or the way to `make` it."""

    key: Callable[[], dict[str, Any]]
    files: list[Path]
    names: Sequence[str] | None
    """None if they cannot be known before reading the data."""
    matrix: Coancestry | None = None
    make: Callable[[Runtime], Coancestry] | None = None
    vet: Callable[[Sequence[str]], None] | None = None
    """Called between reading and painting, where only reading gives the names."""

    def get(self, runtime: Runtime) -> Coancestry:
        """Hands the matrix over, so that only the caller keeps it in memory."""
        matrix, self.matrix = self.matrix, None
        if matrix is None:
            assert self.make is not None
            matrix = _rounded(self.make(runtime))
        return matrix


def _rounded(matrix: Coancestry) -> Coancestry:
    """What is clustered is then exactly what the text files say."""
    lengths = None if matrix.lengths is None else round_for_text(matrix.lengths)
    return dataclasses.replace(matrix, counts=round_for_text(matrix.counts), lengths=lengths)


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def as_list(value: Any) -> list[Any]:
    """One input or several. Nested lists of numbers are one array."""
    several = isinstance(value, Sequence) and not isinstance(value, str)
    if several and all(is_path(item) or isinstance(item, Haplotypes) for item in value):
        return list(value)
    return [value]


def any_source(inputs: Any, options: Mapping[str, Any], folder: Folder | None) -> Source:
    """A matrix as it is; anything else by painting."""
    items = as_list(inputs)
    matrices = [] if "format" in options else [x for x in items if _is_matrix(x, options)]
    if not matrices:
        return painted_source(inputs, options)
    if len(items) > 1:
        place = matrices[0] if is_path(matrices[0]) else None
        raise InputError("is a matrix, so it must be the only input", place)
    for name in _PAINT_FIELDS:
        if name not in ("ids", "names", "positions") and options.get(name):
            flag = "map" if name == "maps" else name.replace("_", "-")
            raise InputError(f"--{flag} is for painting, and the input is already a matrix")
    return matrix_source(items[0], options, folder)


def _is_matrix(item: Any, options: Mapping[str, Any]) -> bool:
    if not is_path(item):
        return not isinstance(item, Haplotypes) and "positions" not in options
    if Path(item).is_dir():
        return True
    from finedeme.io.formats import recognise

    require_file(item)
    return recognise(item) is None and looks_like_matrix(item)


def matrix_source(given: Any, options: Mapping[str, Any], folder: Folder | None) -> Source:
    ids = Path(options["ids"]) if "ids" in options else None
    if not is_path(given):
        matrix = _from_array(given, options.get("names"))
        matrix = matrix if ids is None else select_samples(matrix, ids)
        check_matrix(matrix)
        parts = (matrix.names, matrix.donors, matrix.counts, matrix.c)
        return Source(lambda: {"inputs": fingerprint(parts)}, [], matrix.names, matrix)

    path = Path(given) / COUNTS if Path(given).is_dir() else Path(given)
    key = {"inputs": [digest(path)], "ids": fingerprint(ids)}
    stored = None
    home = Folder(path.parent)
    if path.name == COUNTS and not ids and home.recorded("matrix").get("text") == key["inputs"][0]:
        key, stored = home.recorded("matrix")["key"], mapped_matrix(home)  # ours, and unedited
    elif folder is not None and folder.holds("matrix", key):
        stored = mapped_matrix(folder)
    matrix = stored or read_matrix(path, ids)
    return Source(lambda: key, [path, *([ids] if ids else [])], matrix.names, matrix)


def _from_array(given: Any, names: Sequence[str] | None) -> Coancestry:
    """From a `Coancestry`, an array, or a table with labelled rows such as a pandas one."""
    matrix = given if isinstance(given, Coancestry) else None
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
    return dataclasses.replace(matrix, names=names, counts=counts)


def painting_job(inputs: Any, options: Mapping[str, Any]) -> tuple[list[Any], PaintOptions]:
    """The painter's arguments, from a public function's."""
    items = [Path(item) if is_path(item) else item for item in as_list(inputs)]
    if not items:
        raise InputError("no input was given")
    if not isinstance(items[0], Path | Haplotypes):
        if "positions" not in options:
            raise InputError("an array of haplotypes x sites needs its `positions`")
        positions = np.asarray(options["positions"])
        items = [Haplotypes(np.asarray(inputs), positions, options.get("names"))]
    chosen = {name: options[name] for name in _PAINT_FIELDS if name in options}
    chosen["maps"] = tuple(map(Path, as_list(chosen.get("maps", ()))))
    chosen |= {name: Path(chosen[name]) for name in ("ids", "donors") if is_path(chosen.get(name))}
    return items, PaintOptions(**chosen)


def painted_source(inputs: Any, options: Mapping[str, Any]) -> Source:
    from finedeme.io.inputs import read_study, recognise_inputs

    items, chosen = painting_job(inputs, options)
    for item in items:
        if isinstance(item, Path):
            require_file(item)
    known = recognise_inputs(items, chosen)
    names, files = known.names, known.files

    def key() -> dict[str, Any]:
        named = [*(x for x in items if is_path(x)), *chosen.map_files, chosen.ids, chosen.donors]
        beside = [path for path in files if path not in named]
        return {"inputs": fingerprint(items + beside), **fingerprint(chosen)}

    def make(runtime: Runtime) -> Coancestry:
        from finedeme.painting.paint import paint
        from finedeme.quality.check import check

        study = read_study(known, chosen, runtime)
        if source.vet:
            source.vet(study.names)
        return paint(*check(study, chosen, runtime), chosen, runtime)

    source = Source(key, files, names, make=make)
    return source

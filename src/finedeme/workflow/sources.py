"""Where a coancestry matrix comes from: genotypes, a file, an array, or an earlier result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from finedeme.data.coancestry import Coancestry
from finedeme.data.subsets import subset
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.frames import from_array
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.io.text.matrix import check_matrix, read_matrix, round_matrix
from finedeme.io.text.samples import choose
from finedeme.options.checking import Checking
from finedeme.options.declare import ArrayLike, FilePath, flags_of, is_path
from finedeme.options.painting import Painting, PaintOptions
from finedeme.options.reading import Reading, Samples
from finedeme.painting.donors import MIN_SAMPLES
from finedeme.workflow import store
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.genotypes import Genotypes, recognise

Genotyped: TypeAlias = FilePath | Haplotypes | Sequence[FilePath | Haplotypes] | ArrayLike
"""Files or `Haplotypes`, one or several; or an array of haplotypes x sites."""
Matrix: TypeAlias = FilePath | Coancestry | ArrayLike | Sequence[Sequence[float]]
"""A file, a result folder, a `Coancestry`, an array or a data frame."""
SHARDS = "shard-*.npz"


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
            # What is clustered is then exactly what the text files say.
            matrix = round_matrix(self.make(runtime), runtime)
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
    stored = is_path(first) and (
        store.matrix_file(Path(first)).exists() or any(Path(first).glob(SHARDS))
    )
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
    for item in items:
        if isinstance(item, Path) and store.matrix_file(item).exists():
            raise InputError("is a result folder, and genotypes are needed", item)
    if items and not isinstance(items[0], Path | Haplotypes):
        if options.positions is None:
            raise InputError("an array of haplotypes x sites needs its `positions`")
        items = [Haplotypes(np.asarray(inputs), np.asarray(options.positions), options.names)]
    elif options.names is not None or options.positions is not None:
        raise InputError("`names` and `positions` are for an array; other inputs have their own")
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
        matrix = _chosen(from_array(given, options.names), ids)
        parts = (matrix.names, matrix.donors, matrix.counts, matrix.c, matrix.blocks)
        content = fingerprint(parts) if out is not None else None
        return Source(lambda: {"inputs": content}, [], matrix.names, matrix)
    if options.names is not None:
        raise InputError("`names` is for an array, and a file has its own", given)

    whole = Path(given).is_dir()
    path = store.matrix_file(Path(given)) if whole else Path(given)
    if whole and not path.exists() and any(path.parent.glob(SHARDS)):
        raise InputError(f"holds shards; first give `finedeme merge {given} -o {given}`", given)
    home, target = store.ResultFolder(path.parent), None if out is None else store.ResultFolder(out)
    in_place = bool(target and target.path.resolve() == home.path.resolve())
    if ids is not None and whole and (home.path / store.PAINTING).is_file():
        painting = _folder_source(home, path, whole)
        matrix = _chosen(painting.get(Runtime(1)), ids)
        key = painting.key() | {"subset": fingerprint(ids)}
        return Source(lambda: key, [path, ids], matrix.names, matrix)
    if ids is None and (whole or (in_place and path.name == store.COUNTS)):
        return _folder_source(home, path, whole)

    key, stored = store.text_key(path, ids), None
    if target and target.has_record() and target.holds("matrix", key):
        stored = target.binary_matrix()
    matrix = stored or _read_matrix(path, ids)
    return Source(lambda: key, [path, *([ids] if ids else [])], matrix.names, matrix)


def _read_matrix(path: Path, ids: Path | None) -> Coancestry:
    """What is no matrix at all is named for what it is."""
    try:
        return read_matrix(path, ids)
    except InputError as error:
        if path.name in (store.PAINTING, store.DRAWS, store.SPARSE_COUNTS):
            raise InputError("is one part of a result; give its folder", path) from None
        try:
            genotypes = not recognise([path], PaintOptions()).inputs.is_matrix
        except InputError:
            genotypes = False
        if genotypes:
            raise InputError(f"{error}. If it holds genotypes, give it to `run`") from None
        raise


def _folder_source(home: store.ResultFolder, path: Path, whole: bool) -> Source:
    home.settle()
    key, stored, ours = store.text_key(path), None, False
    if home.has_record():
        record = home.record()
        if ours := record.files.get(path.name) == ("matrix", key["inputs"][0]):
            key, stored = record.published["matrix"].key, home.binary_matrix()
    matrix = stored or store.read_text_matrix(home.path)
    return Source(lambda: key, [path], matrix.names, matrix, ours=ours and whole)


def _chosen(matrix: Coancestry, ids: Path | None) -> Coancestry:
    """Checked, and with only the samples that `ids` includes."""
    if ids is not None:
        # The list may have been written before the checks set any of its samples aside.
        rows = choose(ids, [*matrix.names, *matrix.set_aside])
        matrix = subset(matrix, [row for row in rows if row < len(matrix.names)])
        held = len(matrix.quality.held_out)
        if held and len(matrix.names) - held < MIN_SAMPLES:
            cause = f"{held} of its {len(matrix.names)} samples were held out of the painting as"
            raise InputError(f"{cause} relatives; give --ids to `run` with the genotypes", ids)
    check_matrix(matrix)
    return matrix

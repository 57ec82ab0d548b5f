"""One job's way through a result folder: checked first, then each stage made or resumed."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.clustering.result import Clustering
from finedeme.data.arrays import Array
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.resources import check_room
from finedeme.execution.runtime import Runtime
from finedeme.reporting import OUTPUTS
from finedeme.storage.files import FilePath
from finedeme.workflow import exports, store
from finedeme.workflow.fingerprint import digest
from finedeme.workflow.folder import Folder, Stage, among
from finedeme.workflow.result import Result
from finedeme.workflow.sources import Source

REPORT = Stage("report", {}, OUTPUTS)

# Bytes for each cell of the matrix, at the least.
_PAINTING_MEMORY, _CLUSTERING_MEMORY, _DISK = 32, 16, 16


class Job:
    """Without a folder, the stages run in memory and nothing is kept."""

    def __init__(self, out: FilePath | None, runtime: Runtime, options: Mapping[str, Any]) -> None:
        self.folder = None if out is None else Folder(out)
        self.runtime = runtime
        self.options = options
        self.inputs: list[Path] = []
        self.timings: dict[str, float] = {}

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[name] = self.timings.get(name, 0) + time.perf_counter() - start

    def recorded_key(self, stage: str) -> dict[str, Any]:
        return dict(self.folder.recorded(stage).get("key", {})) if self.folder else {}

    @contextmanager
    def claimed(
        self, source: Source, later: Sequence[Stage] = (), files: Sequence[Path] = ()
    ) -> Iterator[None]:
        """Hold the folder for the matrix and the `later` stages, which read `files`."""
        self.inputs = [*source.files, *files]
        self._check_room(source)
        if self.folder is None:
            yield
            return
        stages = [Stage("matrix", source.key(), exports.MATRIX_FILES), *later]
        for path in self.folder.files([pattern for stage in stages for pattern in stage.outputs]):
            whole_matrix = path.name == store.COUNTS and "ids" not in self.options
            if among(path, self.inputs) and not whole_matrix:
                raise InputError("is an input, and would be replaced; choose another folder", path)
        with self.folder.locked():
            self.folder.claim(stages, self.inputs, self.options.get("overwrite", False))
            yield

    def _check_room(self, source: Source) -> None:
        if source.matrix is not None:
            cells, each = source.matrix.counts.size, _CLUSTERING_MEMORY
        else:
            rows = 0 if "donors" in self.options else len(source.names or ())
            cells, each = rows**2, _PAINTING_MEMORY
        fresh = self.folder and not self.folder.recorded("matrix").get("done")
        check_room(cells * each, cells * _DISK, self.folder.path if self.folder and fresh else None)

    def matrix(self, source: Source) -> Coancestry:
        folder, what = self.folder, "painting" if source.make else "reading"
        if folder is None:
            with self.timed(what):
                return source.get(self.runtime)
        if (matrix := store.mapped_matrix(folder)) is None:
            with self.timed(what), folder.attempt("matrix") as work:
                store.save_matrix(folder, source.get(dataclasses.replace(self.runtime, work=work)))
            matrix = store.mapped_matrix(folder)
            assert matrix is not None
        elif source.make:
            self.runtime.say("Painting is already done; using its matrix.")
        counts = folder.path / store.COUNTS
        if not (folder.recorded("matrix").get("done") and counts.exists()):
            with self.timed("writing"):
                if not among(counts, self.inputs):
                    exports.export_matrix(counts, folder.path / store.LENGTHS, matrix)
                for piece in folder.work("matrix").glob("*.npz"):
                    piece.unlink()
                folder.note("matrix", done=True, text=digest(counts))
        return matrix

    def finish_painting(self, matrix: Coancestry) -> None:
        if self.folder and not (self.folder.path / store.DRAWS).exists():
            seed = {"seed": self.options.get("seed")}
            about = exports.provenance(self.inputs, self.timings)
            exports.write_summary(self.folder.path, matrix, seed, about)

    def clustering(
        self,
        matrix: Coancestry,
        make: Callable[[Runtime], Clustering],
        groups: dict[str, str] | None,
    ) -> Result:
        """`groups` of None keeps any labels that the folder has."""
        folder = self.folder
        if folder is None:
            with self.timed("clustering"):
                found = make(self.runtime)
            return Result(
                matrix, found, groups or {}, exports.provenance(self.inputs, self.timings)
            )

        record = folder.recorded("clustering")
        groups = record.get("labels", {}) if groups is None else groups
        files = [folder.path / name for name in (*exports.CLUSTERING_FILES, store.SUMMARY)]
        if record.get("done") and (folder.path / store.DRAWS).exists():
            self.runtime.say("Clustering is already done; using its draws.")
            if groups == record["labels"] and all(path.exists() for path in files):
                return store.load(folder.path)
            found = store.load_clustering(folder.path / store.DRAWS)
        else:
            folder.note("clustering", labels=groups)
            if not (folder.path / store.DRAWS).exists():
                (folder.path / store.SUMMARY).unlink(missing_ok=True)  # of the matrix alone
            with self.timed("clustering"), folder.attempt("clustering") as work:
                found = make(dataclasses.replace(self.runtime, work=work))

        with self.timed("writing"):
            # No summary or report may describe other draws than those beside it.
            if folder.recorded("report"):
                folder.remove(folder.files(REPORT.outputs))
            (folder.path / store.SUMMARY).unlink(missing_ok=True)
            store.save_clustering(folder.path / store.DRAWS, found)
            exports.export_clustering(folder.path, Result(matrix, found, groups))
        about = exports.provenance(self.inputs, self.timings)
        result = Result(matrix, found, groups, about, folder.path)
        exports.summarise_result(folder.path, result)
        folder.note("clustering", done=found.converged, labels=groups)
        return result


def write_report(
    folder: Folder,
    result: Result,
    runtime: Runtime,
    k: int | None = None,
    order: Sequence[str] = (),
) -> Path:
    from finedeme.clustering.stability import under_inflation
    from finedeme.reporting import write

    runtime = dataclasses.replace(runtime, work=folder.work("report"))
    kept = runtime.restore("inflated", dict[str, Array])
    if kept is None or not np.array_equal(kept.pop("best"), result.labels):
        found = under_inflation(result.coancestry, result.clustering)
        kept = {str(factor): labels for factor, labels in found.items()}
        runtime.save("inflated", kept | {"best": result.labels})
    return write.write_report(
        folder.path,
        result.coancestry,
        result.clustering,
        labels=result.groups,
        k=k,
        order=order,
        inflated={float(factor): labels for factor, labels in kept.items()},
        provenance=result.provenance,
    )

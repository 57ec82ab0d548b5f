"""Where a run's stages are kept: in a result folder, from which they resume, or only in memory."""

import operator
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from finedeme import limits
from finedeme.data.coancestry import Coancestry
from finedeme.execution.runtime import Runtime
from finedeme.options.declare import FilePath
from finedeme.options.reporting import View
from finedeme.options.running import Writing
from finedeme.storage.files import among, digest, link_or_copy
from finedeme.storage.stages import Claim, Stage, claimed
from finedeme.workflow import exports, outcome, sizes, store, summary
from finedeme.workflow.metadata import Known
from finedeme.workflow.reports import CUT, REPORT, stage_report
from finedeme.workflow.result import Result
from finedeme.workflow.sources import Source

_CHECKPOINTS = "checkpoints"


@contextmanager
def start(
    source: Source,
    out: FilePath | None,
    options: Writing,
    runtime: Runtime,
    clustering: dict[str, Any] | None = None,
    *,
    report: bool = False,
    files: Sequence[Path] = (),
) -> Iterator["Job"]:
    """`clustering` is that stage's key, if it is wanted. `files` are any further inputs."""
    inputs = [*source.files, *files]
    folder = None if out is None else store.ResultFolder(out)
    fresh = folder.path if folder and not store.matrix_file(folder.path).exists() else None
    if source.matrix is not None:
        sizes.check_matrix(source.matrix, fresh)
    elif not getattr(options, "donors", None) and len(source.names or ()) <= limits.MAX_DENSE:
        sizes.check_painting(len(source.names or ()), fresh)  # a larger one may be sparse
    if folder is None:
        yield Job(source, inputs, runtime, options)
        return

    # A matrix that is clustered in its own folder is already where it belongs.
    own = store.matrix_file(folder.path)
    in_place = among(own, source.files) and not getattr(options, "ids", None)
    outputs = [name for name in store.MATRIX_FILES if not (in_place and name == own.name)]
    stages = [Stage("matrix", source.key(), outputs)]
    if clustering is not None:
        stages += [Stage("clustering", clustering, store.CLUSTERING_FILES, "draws")]
    stages += [REPORT] * report
    protected = list(files) if in_place and source.ours else inputs
    with claimed(folder, stages, protected, overwrite=options.overwrite, say=runtime.say) as claim:
        yield StoredJob(source, inputs, runtime, options, claim, in_place)


class Job:
    """Makes each stage, and keeps nothing."""

    provisional: Callable[[Result], None] | None = None
    """Called with the result so far, in a long run."""

    def __init__(
        self, source: Source, inputs: Sequence[Path], runtime: Runtime, options: Writing
    ) -> None:
        self.source, self.inputs, self.runtime, self.options = source, inputs, runtime, options
        self.timings: dict[str, float] = {}

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[name] = self.timings.get(name, 0) + time.perf_counter() - start

    def provenance(self) -> dict[str, Any]:
        return summary.provenance(self.inputs, self.timings)

    def coancestry(self) -> Coancestry:
        with self.timed("painting" if self.source.make else "reading"):
            return self.source.get(self.runtime)

    def keep_matrix(self, matrix: Coancestry, c: float | None, *, last: bool = False) -> None:
        """Export the matrix with the c in use. `last` says that no clustering follows."""

    def metadata(self) -> Known:
        """The labels and coordinates of an earlier attempt."""
        return Known({}, {})

    def result(self, find: Callable[[Runtime], Result], known: Known) -> Result:
        with self.timed("clustering"):
            result = find(self.runtime)
        return replace(result, provenance=self.provenance())


class StoredJob(Job):
    """Resumes each stage from the folder, and publishes it there."""

    def __init__(
        self,
        source: Source,
        inputs: Sequence[Path],
        runtime: Runtime,
        options: Writing,
        claim: Claim,
        in_place: bool,
    ) -> None:
        super().__init__(source, inputs, runtime, options)
        self.claim, self.path, self.in_place = claim, claim.folder.path, in_place
        self.view = options if isinstance(options, View) else View()
        self.reporting = REPORT.name in claim.entries
        if not claim.protecting:
            self.provisional = self._publish_provisional

    def _runtime(self, stage: str) -> Runtime:
        return replace(self.runtime, work=self.claim.work(stage))

    def coancestry(self) -> Coancestry:
        runtime = self._runtime("matrix")
        work = self.claim.work("matrix")
        if not (work / store.BINARY).exists():
            with self.timed("painting" if self.source.make else "reading"):
                store.save_binary(work, self.source.get(runtime.within(_CHECKPOINTS)))
        elif self.source.make:
            runtime.say("Painting is already done; using its matrix.")
        shutil.rmtree(work / _CHECKPOINTS, ignore_errors=True)
        self.source.matrix = None
        return store.load_binary(work)

    def keep_matrix(self, matrix: Coancestry, c: float | None, *, last: bool = False) -> None:
        claim, counts = self.claim, store.matrix_file(self.path)
        facts, whole = claim.facts("matrix"), not (claim.done("matrix") and counts.exists())
        if not whole and (last or matrix.sparse):
            return
        if whole:
            write_counts = not self.in_place
        else:  # only its c can differ, and the file is left alone if it is the user's
            ours = claim.record.files.get(store.COUNTS, ("", ""))[1]
            write_counts = facts.get("c") != c and not among(counts, claim.inputs)
            if not (write_counts and digest(counts) == ours):
                return
        with self.timed("writing"), claim.staging("matrix") as place:
            writers = [partial(exports.write_counts, place, matrix, c)] * write_counts
            writers += [partial(exports.write_lengths, place, matrix)] * whole
            self.runtime.here(operator.call, writers)
            if write_counts:
                facts["c"] = c
            if whole:
                if store.is_painted(matrix):
                    link_or_copy(claim.work("matrix") / store.PAINTING, place / store.PAINTING)
                if claim.protecting or "clustering" not in claim.record.published:
                    seed = {"seed": self.options.seed}
                    summary.write_for_painting(place, matrix, seed, self.provenance())
        if last or not claim.protecting:
            claim.publish([CUT] if claim.protecting else [])

    def metadata(self) -> Known:
        labels, places = self.claim.facts("clustering").get("known", ({}, {}))
        return Known(labels, {name: tuple(place) for name, place in places.items()})

    def result(self, find: Callable[[Runtime], Result], known: Known) -> Result:
        claim = self.claim
        files = [self.path / name for name in (*store.CLUSTERING_FILES, store.SUMMARY)]
        lost = [p for p in files if p.name in claim.record.files and not p.exists()]
        if claim.done("clustering") and not {p.name for p in lost} & {store.DRAWS, store.SUMMARY}:
            self.runtime.say("Clustering is already done; using its draws.")
            result = store.load(self.path)
            if lost or known != self.metadata():
                result = replace(result, groups=known.labels, coordinates=known.coordinates)
                return self._publish(result, report=self.reporting)
            if self.reporting:
                stage_report(claim, result, self.runtime, self.view)
                claim.publish([REPORT.name])
            return result

        with self.timed("clustering"):
            result = find(self._runtime("clustering"))
        if result.interrupted and claim.protecting:
            raise KeyboardInterrupt  # the earlier result stays, and the checkpoint waits
        return self._publish(result, report=self.reporting and not result.interrupted)

    def _publish_provisional(self, result: Result) -> None:
        self.reporting = True  # whoever has opened this report will expect the final one
        self._publish(result, report=True)
        self.runtime.say(f"So far: {outcome.headline(result)} See {self.path / 'report.html'}")

    def _publish(self, result: Result, *, report: bool) -> Result:
        claim = self.claim
        with self.timed("writing"), claim.staging("clustering", done=result.converged) as place:
            exports.write_clustering(place, result)
            claim.facts("clustering")["known"] = [result.groups, result.coordinates]
        result = replace(result, provenance=self.provenance(), folder=self.path)
        with claim.staging("matrix") as place:
            summary.write_for_result(place, result)
        if not claim.protecting:  # the draws are safe, whatever becomes of the report
            claim.publish(["clustering", REPORT.name, CUT])
        if report:
            stage_report(claim, result, self.runtime, self.view)
        if claim.protecting:
            claim.publish(["clustering", REPORT.name, CUT])
        elif report:
            claim.publish()
        return result

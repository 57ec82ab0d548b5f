"""A run: read, check, paint, cluster and report, each taking the last one's result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from finedeme.clustering.checks import c_of, check
from finedeme.clustering.model import Model
from finedeme.clustering.result import Clustering
from finedeme.data.coancestry import Coancestry
from finedeme.data.diversity import Diversity
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.options.clustering import Partitioning
from finedeme.options.commands import Cluster, Score
from finedeme.options.declare import FilePath, Groups, is_path
from finedeme.options.reporting import Metadata
from finedeme.options.running import Writing
from finedeme.storage.archive import read_json
from finedeme.storage.files import require_file
from finedeme.workflow import jobs, metadata, outcome, settings, sizes
from finedeme.workflow.genotypes import study_of
from finedeme.workflow.method import Method
from finedeme.workflow.result import Result
from finedeme.workflow.sources import Matrix, Source, matrix_source
from finedeme.workflow.store import SUMMARY, ResultFolder

if TYPE_CHECKING:
    from finedeme.io.study import Study


def paint(source: Source, out: FilePath | None, options: Writing, runtime: Runtime) -> Coancestry:
    with jobs.start(source, out, options, runtime) as job:
        matrix = job.coancestry()
        job.keep_matrix(matrix, matrix.c, last=True)
    return matrix


def analyse(
    source: Source, out: FilePath | None, options: Cluster, runtime: Runtime, *, report: bool
) -> Result:
    """Everything from `source` to the populations and, if asked, their report."""
    files = [require_file(path) for path in options.files_of(Partitioning, Metadata)]
    _vet(source, options, runtime)
    key = settings.clustering_key(options, ResultFolder(out).keys_of("clustering") if out else ())

    with jobs.start(source, out, options, runtime, key, report=report, files=files) as job:
        matrix = job.coancestry()
        options = settings.with_names(options, source.names or matrix.names)
        method = Method.of(matrix, options, key["seed"], runtime)
        job.keep_matrix(matrix, c_of(matrix, method.model))
        known = metadata.read(options, matrix.names, job.metadata())
        study = cache(lambda: study_of(matrix, source.genotypes, runtime))

        def described(found: Clustering) -> Result:
            return Result(matrix, found, known.labels, coordinates=known.coordinates)

        def find(runtime: Runtime) -> Result:
            show = job.provisional
            result = described(
                method.cluster(matrix, study, runtime, show and (lambda x: show(described(x))))
            )
            if result.interrupted or not (source.genotypes or matrix.origin):
                return result
            return replace(result, diversity=_diversity(study, result, runtime))

        result = job.result(find, known)
    if not runtime.quiet:  # finding them takes a pass over the matrix
        for caution in outcome.cautions(result):
            runtime.say(caution)
    return result


def score(given: Matrix, assignments: Groups, options: Score) -> float:
    from finedeme.clustering.posterior import score

    matrix = matrix_source(given, options, None).get(Runtime())
    model = settings.posterior_of(options)
    if model.c is None and is_path(given) and (Path(given) / SUMMARY).is_file():
        model = replace(model, c=read_json(Path(given) / SUMMARY).get("c"))  # the one that was used
    return score(matrix, settings.partition_of(assignments, matrix.names), model)


def _vet(source: Source, options: Cluster, runtime: Runtime) -> None:
    """Refuse bad options before the long work, as soon as the samples' names are known."""

    def vet(names: Sequence[str]) -> Model:
        source.names = names
        settings.sampling_for(options, names)
        painted = source.genotypes is not None and not source.genotypes.options.donors
        if painted and (options.one_c or options.c is not None):  # which needs a dense matrix
            sizes.check_painting(len(names), None)
        metadata.read(options, names, say=runtime.say)
        return settings.model_for(options, names)

    if source.names is not None:
        model = vet(source.names)
        if source.matrix is not None:
            check(source.matrix, model)
    elif source.genotypes is not None:
        source.genotypes.vet = vet


def _diversity(study: Callable[[], "Study"], result: Result, runtime: Runtime) -> Diversity | None:
    from finedeme.analysis.diversity import diversity

    try:
        genotypes = study()
    except InputError as error:
        runtime.say(f"Fst and heterozygosity are left out. {error}")
        return None
    return diversity(
        genotypes, result.labels, names=result.names, held_out=result.coancestry.quality.held_out
    )

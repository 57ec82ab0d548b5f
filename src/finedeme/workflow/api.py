"""`paint`, `cluster`, `run` and `score`.

Their keywords are the command line's options, and are listed in `keywords`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from finedeme.clustering.checks import check
from finedeme.data.coancestry import Coancestry
from finedeme.execution.runtime import Runtime
from finedeme.storage.files import FilePath
from finedeme.workflow import keywords, settings, sources
from finedeme.workflow.exports import CLUSTERING_FILES
from finedeme.workflow.fingerprint import require_file
from finedeme.workflow.folder import Stage
from finedeme.workflow.result import Result
from finedeme.workflow.session import choose_seed, session
from finedeme.workflow.stages import REPORT, Job, write_report


def paint(
    inputs: Any, out: FilePath | None = None, **options: Unpack[keywords.Painting]
) -> Coancestry:
    """Genotypes or RAD loci to a coancestry matrix.

    `inputs` is a path, a `Haplotypes`, a list of either, or an array of haplotypes x sites with
    its `positions`. With `out`, the matrix is written to that folder, and a killed run resumes.
    """
    chosen = keywords.given(options, keywords.Painting)
    with session(chosen) as runtime:
        job, source = Job(out, runtime, chosen), sources.painted_source(inputs, chosen)
        with job.claimed(source):
            matrix = job.matrix(source)
            job.finish_painting(matrix)
    return matrix


def cluster(
    matrix: Any, out: FilePath | None = None, **options: Unpack[keywords.Clustering]
) -> Result:
    """A coancestry matrix to populations and their tree.

    `matrix` is a file, a result folder, a `Coancestry`, or an array with `c` and optional `names`.
    With `out`, the result is written to that folder. The same call then resumes a killed run,
    and with more `draws` it adds to a finished one. Check `converged` on the result.
    """
    chosen = keywords.given(options, keywords.Clustering)
    with session(chosen) as runtime:
        job = Job(out, runtime, chosen)
        with job.timed("reading"):
            source = sources.matrix_source(matrix, chosen, job.folder)
        return _cluster(job, source, report=False)


def run(inputs: Any, out: FilePath | None = None, **options: Unpack[keywords.Everything]) -> Result:
    """`paint` unless the input is a matrix, then `cluster`, and with `out` the report."""
    chosen = keywords.given(options, keywords.Everything)
    with session(chosen) as runtime:
        job = Job(out, runtime, chosen)
        with job.timed("reading"):
            source = sources.any_source(inputs, chosen, job.folder)
        return _cluster(job, source, report=True)


def score(
    matrix: Any, assignments: keywords.Groups, **options: Unpack[keywords.Posterior]
) -> float:
    """A partition's profile score or, with `f` and `delta`, its log posterior."""
    from finedeme.clustering.posterior import score

    chosen = keywords.given(options, keywords.Posterior)
    coancestry = sources.matrix_source(matrix, chosen, None).get(Runtime())
    labels = settings.partition_of(assignments, coancestry.names)
    return score(coancestry, labels, settings.model_for(chosen, coancestry.names))


def _check_options(options: Mapping[str, Any], names: Sequence[str], runtime: Runtime) -> None:
    settings.model_for(options, names)
    settings.sampling_for(options, names)
    if "labels" in options:
        settings.labels_for(options["labels"], names, runtime.say)


def _cluster(job: Job, source: sources.Source, *, report: bool) -> Result:
    options, runtime = job.options, job.runtime
    files = [require_file(path) for path in settings.option_files(options)]
    if source.names is not None:
        options = settings.with_names(options, source.names)
        _check_options(options, source.names, runtime)
    else:
        by_name = ("force", "start", "labels", "fixed_k")
        _check_options({k: v for k, v in options.items() if k not in by_name}, ["any"], runtime)
        source.vet = lambda names: _check_options(options, names, Runtime())
    if source.matrix is not None:
        check(source.matrix, settings.model_for(options, source.matrix.names))
    seed = choose_seed(options.get("seed"), job.recorded_key("clustering").get("seed"))
    stage = Stage("clustering", settings.clustering_key(options, seed), CLUSTERING_FILES, "draws")

    with job.claimed(source, [stage, REPORT] if report else [stage], files):
        from finedeme.clustering import fit

        matrix = job.matrix(source)
        model = settings.model_for(options, matrix.names, list(matrix.set_aside))
        sampling = settings.sampling_for(options, matrix.names)
        labels, late = options.get("labels"), None if source.names else runtime.say
        result = job.clustering(
            matrix,
            lambda runtime: fit.cluster(matrix, model, sampling, seed=seed, runtime=runtime),
            None if labels is None else settings.labels_for(labels, matrix.names, late),
        )
        if report and job.folder and not result.interrupted:
            write_report(job.folder, result, runtime)
    return result

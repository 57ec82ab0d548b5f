"""The public functions that run a stage or all of them. Each keyword is a command-line option."""

from collections.abc import Sequence
from pathlib import Path

from finedeme.data.ancestry import Ancestry, Assignment
from finedeme.data.coancestry import Coancestry
from finedeme.execution.session import session
from finedeme.options import commands
from finedeme.options.ancestry import Assign, FindAncestry
from finedeme.options.declare import FilePath, Groups
from finedeme.options.keywords import keywords
from finedeme.options.running import Running
from finedeme.workflow import pipeline, reports, sharding, sources, store
from finedeme.workflow.result import Result
from finedeme.workflow.sources import Genotyped, Matrix


@keywords(commands.Run)
def run(inputs: Genotyped | Matrix, out: FilePath | None, options: commands.Run) -> Result:
    """Read, check and paint the inputs, find the populations and, with `out`, write the report.

    `inputs` is whatever `paint` or `cluster` takes. With `out`, the result goes into that folder,
    and the same call resumes a run that was stopped. Check `converged` on the result.
    """
    with session(options) as runtime:
        source = sources.any_source(inputs, options, out)
        return pipeline.analyse(source, out, options, runtime, report=True)


@keywords(commands.Paint)
def paint(inputs: Genotyped, out: FilePath | None, options: commands.Paint) -> Coancestry:
    """Genotypes or RAD loci to their coancestry, in all and by block.

    `inputs` is a path, a `Haplotypes`, a list of either, or an array of haplotypes x sites with
    its `positions`. With `out`, the painting goes into that folder, and a killed run resumes.
    """
    with session(options) as runtime:
        return pipeline.paint(sources.painted_source(inputs, options), out, options, runtime)


@keywords(commands.Cluster)
def cluster(matrix: Matrix, out: FilePath | None, options: commands.Cluster) -> Result:
    """Coancestry to populations and their tree.

    `matrix` is what `paint` returned or the folder that it wrote; or a bare matrix, which is a
    file, a data frame, or an array with `c` and optional `names`. With `out`, the same call resumes
    a killed run, and with more `draws` it adds to a finished one. Check `converged` on the result.
    """
    with session(options) as runtime:
        source = sources.matrix_source(matrix, options, out)
        return pipeline.analyse(source, out, options, runtime, report=False)


@keywords(commands.Score)
def score(matrix: Matrix, assignments: Groups, options: commands.Score) -> float:
    """A partition's profile score or, with `f` and `delta`, its log posterior."""
    return pipeline.score(matrix, assignments, options)


@keywords(commands.Report)
def report(
    source: Result | FilePath | Sequence[FilePath], out: FilePath | None, options: commands.Report
) -> Path:
    """Write `report.html`, its tables and its figures, and return the page's path.

    `source` is a `Result`, a result folder, or an old fineSTRUCTURE run: its matrix with its MCMC
    and tree XML files, and perhaps the `c` and `force` file that it used.
    """
    with session(options) as runtime:
        if isinstance(source, Result):
            return reports.of_result(source, out, options, runtime)
        paths = [Path(path) for path in sources.as_list(source)]
        if len(paths) == 1 and not paths[0].is_file():
            return reports.of_result(store.load(paths[0]), out, options, runtime)
        from finedeme.compat.old_runs import report_old_run

        return report_old_run(paths, out, options, runtime)


@keywords(commands.Paint)
def paint_shard(
    inputs: Genotyped, out: FilePath, shard: tuple[int, int], options: commands.Paint
) -> Path:
    """Paint shard I of N, counted from 1, into a folder that all N jobs may share."""
    with session(options) as runtime:
        return sharding.paint_shard(inputs, out, shard, options, runtime)


@keywords(Running)
def merge(
    shards: FilePath | Sequence[FilePath], out: FilePath | None, options: Running
) -> Coancestry:
    """Join shards, given as files or as their folders, into what `paint` would give."""
    with session(options) as runtime:
        return pipeline.paint(sharding.merged_source(shards), out, options, runtime)


@keywords(FindAncestry)
def ancestry(inputs: Genotyped, out: FilePath | None, options: FindAncestry) -> Ancestry:
    """Each target's share of each source and, if phased, its tracts and their date.

    `donors` gives each donor's source, and every other sample of `inputs` is a target. Donors and
    targets may be in separate files that share sites. With `out`, a killed run resumes.
    """
    from finedeme.workflow.ancestry import ancestry

    with session(options) as runtime:
        return ancestry(inputs, out, options, runtime)


@keywords(Assign)
def assign(
    result: Result | FilePath, inputs: Genotyped, out: FilePath | None, options: Assign
) -> Assignment:
    """Place new samples in the populations of a `Result` or a result folder, which is not changed.

    `inputs` holds the old samples and the new, in the same files or in separate ones that share
    sites. A sample that fits no population gets None.
    """
    from finedeme.workflow.assign import assign

    with session(options) as runtime:
        return assign(result, inputs, out, options, runtime)

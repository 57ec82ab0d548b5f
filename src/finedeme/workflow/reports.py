"""`report`: from a result folder, or from the files of an old fineSTRUCTURE run."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from finedeme.compat import old_runs
from finedeme.errors import InputError
from finedeme.io.text.xml import is_xml
from finedeme.storage.files import FilePath
from finedeme.workflow import settings, sources, store
from finedeme.workflow.exports import CLUSTERING_FILES
from finedeme.workflow.fingerprint import fingerprint, require_file
from finedeme.workflow.folder import Folder, Stage
from finedeme.workflow.keywords import Groups
from finedeme.workflow.result import Result
from finedeme.workflow.session import session
from finedeme.workflow.stages import REPORT, Job, write_report


def report(
    source: Result | FilePath | Sequence[FilePath],
    out: FilePath | None = None,
    *,
    labels: Groups | None = None,
    k: int | None = None,
    order: Sequence[str] = (),
    c: float | None = None,
    force: FilePath | None = None,
    threads: int | None = None,
    quiet: bool = False,
    overwrite: bool = False,
) -> Path:
    """Write `report.html`, its tables and its figures, and return the page's path.

    `source` is a `Result`, a result folder, or an old run: its matrix with its MCMC and tree XML
    files, and perhaps the `c` and `force` file that it used. `k` cuts the tree. `order` names
    labels, populations or samples to put first.
    """
    every = {"c": c, "force": force, "threads": threads, "quiet": quiet, "overwrite": overwrite}
    options = {name: value for name, value in every.items() if value is not None}
    paths = [] if isinstance(source, Result) else [Path(p) for p in sources.as_list(source)]
    with session(options) as runtime:
        if len(paths) > 1 or (paths and paths[0].is_file()):
            return _from_old_run(Job(out, runtime, options), paths, labels, k, order)
        if c is not None or force is not None:
            raise InputError("--c and --force describe an old run; a result folder has its own")
        result = source if isinstance(source, Result) else store.load(paths[0])
        if labels is not None:
            groups = settings.labels_for(labels, result.names, runtime.say)
            result = dataclasses.replace(result, groups=groups)
        if (place := out or result.folder) is None:
            raise InputError("this result has no folder, so `out` is needed")
        folder = Folder(place)
        with folder.locked():
            if result.folder and result.folder.exists() and folder.path.samefile(result.folder):
                theirs = folder.recorded("clustering") and not folder.recorded(REPORT.name)
                if theirs and not overwrite:
                    folder.guard(folder.files(REPORT.outputs))
                folder.note(REPORT.name, key=folder.stamp(REPORT.key), outputs=REPORT.outputs)
            else:
                key = {"result": fingerprint([result.names, result.labels, result.profile_score])}
                folder.claim([REPORT._replace(key=key)], [], overwrite)
            return write_report(folder, result, runtime, k, order)


def _from_old_run(
    job: Job, paths: list[Path], labels: Groups | None, k: int | None, order: Sequence[str]
) -> Path:
    states = [path for path in paths if is_xml(require_file(path))]
    matrices = [path for path in paths if path not in states]
    if len(matrices) != 1 or not states:
        raise InputError("give a result folder, or an old run's matrix and its XML files")
    if job.folder is None:
        raise InputError("the report of an old run needs a folder to go in: give -o")
    source = sources.matrix_source(matrices[0], {}, job.folder)
    assert source.matrix is not None
    found = old_runs.import_run(source.matrix, states, job.options)
    groups = None if labels is None else settings.labels_for(labels, found.names, job.runtime.say)
    key = {"imported": fingerprint(states), **fingerprint(found.model)}
    files = states + settings.option_files({**job.options, "labels": labels})
    with job.claimed(source, [Stage("clustering", key, CLUSTERING_FILES), REPORT], files):
        result = job.clustering(job.matrix(source), lambda _: found, groups)
        return write_report(job.folder, result, job.runtime, k, order)

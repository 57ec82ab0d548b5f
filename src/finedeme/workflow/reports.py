"""The report of a finished result."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.options.commands import Report
from finedeme.options.declare import FilePath
from finedeme.options.reporting import Metadata, View
from finedeme.storage.folder import Folder
from finedeme.storage.stages import Claim, Stage, claimed
from finedeme.workflow import metadata, store
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.result import Result

REPORT = Stage("report", store.REPORT_KEY, store.REPORT_FILES)
CUT = "cut"
"""The stage of `assignments.kK.tsv`, which outlasts later reports of the same result."""


def of_result(result: Result, out: FilePath | None, options: Report, runtime: Runtime) -> Path:
    if options.c is not None or options.force is not None:
        raise InputError("--c and --force describe an old run; a result folder has its own")
    earlier = metadata.Known(result.groups, result.coordinates)
    labels, coordinates = metadata.read(options, result.names, earlier, runtime.say)
    result = replace(result, groups=labels, coordinates=coordinates)
    if (place := out or result.folder) is None:
        raise InputError("this result has no folder, so `out` is needed")
    folder: Folder
    if result.folder and result.folder.resolve() == Path(place).resolve():
        folder = store.ResultFolder(place)
        published = folder.record().published
        stages = [
            Stage(name, published[name].key, (), growing)
            for name, growing in (("matrix", ""), ("clustering", "draws"))
            if name in published
        ] + [REPORT]
    else:  # a job of its own, so that a result that is already there is left as it is
        folder = Folder(place, job="report-only")
        stages = [REPORT._replace(key=REPORT.key | {"result": _identity(result)})]
    inputs = options.files_of(Metadata)
    with claimed(folder, stages, inputs, overwrite=options.overwrite, say=runtime.say) as claim:
        stage_report(claim, result, runtime, options)
        claim.publish([REPORT.name])
    return folder.path / "report.html"


def stage_report(claim: Claim, result: Result, runtime: Runtime, view: View) -> None:
    from finedeme.reporting.write import write_report

    claim.add(REPORT)
    inflated = None
    if result.evidence is None and not result.running:
        inflated = _under_inflation(result, replace(runtime, work=claim.work(REPORT.name)))
    with claim.staging(REPORT.name, apart={f"assignments.k{view.k}.tsv": CUT}) as place:
        write_report(
            place,
            result.coancestry,
            result.clustering,
            labels=result.groups,
            coordinates=result.coordinates,
            diversity=result.diversity,
            followed=result.followed,
            k=view.k,
            order=view.order,
            inflated=inflated,
            provenance=result.provenance,
            figures=not result.running,
        )


def _identity(result: Result) -> Any:
    return fingerprint([result.labels, result.profile_score])


def _under_inflation(result: Result, runtime: Runtime) -> dict[float, Ints]:
    """The best partitions at larger values of c, which all reports of one result share."""
    kept = runtime.restore("inflated", tuple[list[Any], list[tuple[float, Ints]]])
    if kept is None or kept[0] != _identity(result):
        from finedeme.clustering.stability import under_inflation

        found = under_inflation(result.coancestry, result.clustering)
        runtime.save("inflated", kept := (_identity(result), list(found.items())))
    return dict(kept[1])

"""The folder of a command that has one stage: resumed if stopped, and written all at once."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from finedeme.execution.runtime import Runtime
from finedeme.options.declare import FilePath
from finedeme.options.running import Running
from finedeme.storage import archive
from finedeme.storage.folder import Folder
from finedeme.storage.stages import Stage, claimed
from finedeme.workflow.summary import provenance

Value = TypeVar("Value")


def in_folder(
    out: FilePath | None,
    name: str,
    key: Callable[[], dict[str, Any]],
    outputs: Sequence[str],
    files: Sequence[Path],
    kind: type[Value],
    work: Callable[[Runtime, Path | None], Value],
    options: Running,
    runtime: Runtime,
) -> Value:
    """Do the `work`, which writes into the folder that it is given, unless `out` holds it done."""
    if out is None:
        return work(runtime, None)
    folder, stored = Folder(out, job=name), f"{name}.npz"
    stages = [Stage(name, key(), (*outputs, stored, f"{name}.json"))]
    with claimed(folder, stages, files, overwrite=options.overwrite, say=runtime.say) as claim:
        if claim.done(name) and all((folder.path / file).exists() for file in claim.record.files):
            runtime.say(f"{folder.path} already holds this result.")
            return archive.load(folder.path / stored, kind)
        start = time.perf_counter()
        with claim.staging(name) as place:
            found = work(replace(runtime, work=claim.work(name)), place)
            archive.save(place / stored, found)
            about = provenance(files, {name: time.perf_counter() - start})
            archive.write_json(place / f"{name}.json", about)
        claim.publish([name])
        claim.clear_work(name)
    return found

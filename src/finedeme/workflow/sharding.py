"""Painting as a job array: each job paints a shard, and `merge` joins them.

The first job to start reads and checks the whole study and fits the model. It leaves the others a
schedule, so that each reads only its own chromosomes. No genotypes are left in the folder.
"""

import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from finedeme.data.coancestry import Coancestry, Origin
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes import store
from finedeme.options.commands import Paint
from finedeme.options.declare import FilePath
from finedeme.storage import archive
from finedeme.storage.files import digest, require_file
from finedeme.storage.folder import Folder
from finedeme.storage.lock import in_turn
from finedeme.storage.stages import Stage, claimed
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.genotypes import Genotypes
from finedeme.workflow.sources import SHARDS, Genotyped, Source, as_list, painted_source

if TYPE_CHECKING:
    from finedeme.painting.linked.shards import Shard

_CLOCK_TICK = 2.0
"""Seconds within which a file system may give two changes the same time."""


def paint_shard(
    inputs: Genotyped, out: FilePath, shard: tuple[int, int], options: Paint, runtime: Runtime
) -> Path:
    from finedeme.painting.linked.shards import shard_name

    index, count = shard
    if not 1 <= index <= count:
        raise InputError(f"--shard counts from 1/N to N/N, so {index}/{count} does not exist")
    name, source = shard_name(index, count), painted_source(inputs, options)
    assert source.genotypes is not None
    source.genotypes.hashes = _hashes(source.genotypes.files, Folder(out, job="inputs"))
    folder, stages = Folder(out, job=name), [Stage("shard", source.key(), (name,))]
    with claimed(
        folder, stages, source.files, overwrite=options.overwrite, say=runtime.say
    ) as claim:
        common = Folder(out, job=f"common-{count}-{claim.work('shard').name}")
        if not (claim.done("shard") and (folder.path / name).exists()):
            runtime = replace(runtime, work=claim.work("shard"))
            painted = _paint(source.genotypes, index, count, common, runtime)
            painted = replace(painted, origin=source.genotypes.origin(), key=stages[0].key)
            with claim.staging("shard") as place:
                archive.save(place / name, painted)
            claim.publish()
        claim.clear_work("shard")
    names = [shard_name(number, count) for number in range(1, count + 1)]
    if all((folder.path / name).exists() for name in names) and all(
        Folder(out, job=name).holds("shard", stages[0].key) for name in names
    ):
        shutil.rmtree(common.state, ignore_errors=True)
    return folder.path / name


def _hashes(files: Sequence[Path], folder: Folder) -> dict[Path, str]:
    """Hashing reads every byte, so one job does it for all, unless a file has been touched."""
    record = folder.state / "hashes.json"
    with in_turn(folder.state, folder.path, lambda: None):
        known = archive.read_json(record) if record.exists() else {}
        hashes, lasting = {}, {}
        for path in files:
            status = path.stat()
            stamp = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            settled = time.time() - status.st_ctime > _CLOCK_TICK
            hashes[path] = known.get(stamp) or digest(path)
            if settled:
                lasting[stamp] = hashes[path]
        if lasting.keys() - known.keys():
            archive.write_json(record, lasting)
    return hashes


def _paint(
    genotypes: Genotypes, index: int, count: int, common: Folder, runtime: Runtime
) -> "Shard":
    from finedeme.io.excerpt import Selection
    from finedeme.painting.linked.plan import make_plan
    from finedeme.painting.linked.schedule import Schedule

    shared, whole = replace(runtime, work=common.state.resolve()), None
    waiting = "Waiting for the shard that is checking the data and fitting the model."
    with in_turn(common.state, common.path, lambda: runtime.say(waiting)):
        if saved := shared.restore("schedule", tuple[Schedule, Selection]):
            schedule, selection = saved
            runtime.say("Using the checks and the model of the first shard that ran.")
        else:
            study, quality = genotypes.checked(runtime, sharded=True)
            whole = study.genotypes
            assert whole is not None
            plan = make_plan(whole, study.tracks, study.panel, genotypes.options, runtime)
            schedule = Schedule.of(plan, whole, quality, runtime)
            selection = Selection.of(whole, genotypes.inputs)
            shared.save("schedule", (schedule, selection))

    def read(numbers: Sequence[int]) -> store.Genotypes:
        if whole is None:
            return selection.read(numbers, genotypes.inputs, genotypes.options.ploidy, runtime)
        return replace(whole, chromosomes=tuple(whole.chromosomes[number] for number in numbers))

    return schedule.paint(index, count, read, runtime, shared)


def merged_source(shards: FilePath | Sequence[FilePath]) -> Source:
    from finedeme.painting.linked.shards import merge_shards, read_shard

    files: list[Path] = []
    for path in map(Path, as_list(shards)):
        found = sorted(path.glob(SHARDS)) if path.is_dir() else [require_file(path)]
        if not found:
            raise InputError("holds no shard", path)
        files += found

    def key() -> dict[str, Any]:
        """That of an unsharded painting, so that `run` on the genotypes finds this one done."""
        return read_shard(files[0], mapped=True).key or {"inputs": sorted(fingerprint(files))}

    def make(_: Runtime) -> Coancestry:
        matrix = merge_shards(files)
        # Shards of an older kind keep their origin in the hidden folder.
        entry = Folder(files[0].parent, job=files[0].name).record().published.get("shard")
        if entry is None or entry.facts.get("origin") is None:
            return matrix
        return replace(matrix, origin=archive.unpack(entry.facts["origin"], {}, Origin, files[0]))

    return Source(key, files, None, make=make)

"""Painting as a job array: each job paints a shard, and `merge` joins them."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from finedeme.data.coancestry import Coancestry, Origin
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.options.commands import Paint
from finedeme.options.declare import FilePath
from finedeme.storage import archive
from finedeme.storage.files import require_file
from finedeme.storage.folder import Folder
from finedeme.storage.stages import Stage, claimed
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.sources import Genotyped, Source, as_list, painted_source


def paint_shard(
    inputs: Genotyped, out: FilePath, shard: tuple[int, int], options: Paint, runtime: Runtime
) -> Path:
    from finedeme.painting import paint as painter
    from finedeme.painting.linked.shards import shard_name, write_shard

    index, count = shard
    if not 1 <= index <= count:
        raise InputError(f"--shard counts from 1/N to N/N, so {index}/{count} does not exist")
    name, source = shard_name(index, count), painted_source(inputs, options)
    assert source.genotypes is not None
    folder, stages = Folder(out, job=name), [Stage("shard", source.key(), (name,))]
    with claimed(
        folder, stages, source.files, overwrite=options.overwrite, say=runtime.say
    ) as claim:
        common = Folder(out, job=f"common-{count}-{claim.work('shard').name}").state.resolve()
        if not (claim.done("shard") and (folder.path / name).exists()):
            runtime = replace(runtime, work=claim.work("shard"))
            common.mkdir(exist_ok=True)
            study, quality = source.genotypes.checked(runtime)
            shared = replace(runtime, work=common)
            part = painter.paint_shard(study, quality, options, runtime, shard, shared)
            with claim.staging("shard") as place:
                write_shard(place / name, part)
                claim.facts("shard")["origin"] = source.genotypes.origin()
            claim.publish()
        claim.clear_work("shard")
    # The shards share the fit and the imputed alleles, which must not stay in a result folder.
    jobs = (Folder(out, job=shard_name(number, count)) for number in range(1, count + 1))
    if all(job.holds("shard", stages[0].key) for job in jobs):
        shutil.rmtree(common, ignore_errors=True)
    return folder.path / name


def merged_source(shards: FilePath | Sequence[FilePath]) -> Source:
    files: list[Path] = []
    for path in map(Path, as_list(shards)):
        found = sorted(path.glob("shard-*.npz")) if path.is_dir() else [require_file(path)]
        if not found:
            raise InputError("holds no shard", path)
        files += found

    def make(_: Runtime) -> Coancestry:
        from finedeme.painting.linked.shards import merge_shards

        matrix = merge_shards(files)
        entry = Folder(files[0].parent, job=files[0].name).record().published.get("shard")
        if entry is None or entry.facts.get("origin") is None:
            return matrix
        return replace(matrix, origin=archive.unpack(entry.facts["origin"], {}, Origin, files[0]))

    return Source(lambda: {"inputs": sorted(fingerprint(files))}, files, None, make=make)

"""Painting as a job array: each job paints a shard, and `merge` joins them."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.io.inputs import read_study, recognise_inputs
from finedeme.painting.linked.shards import merge_shards, shard_name, write_shard
from finedeme.quality.check import check
from finedeme.storage.files import FilePath
from finedeme.workflow import keywords, sources
from finedeme.workflow.fingerprint import fingerprint, require_file
from finedeme.workflow.folder import Folder, Stage
from finedeme.workflow.session import session
from finedeme.workflow.stages import Job


def paint_shard(
    inputs: Any, out: FilePath, shard: tuple[int, int], **options: Unpack[keywords.Painting]
) -> Path:
    """Paint shard I of N, counted from 1, into a folder that all N jobs may share."""
    from finedeme.painting import paint as painter

    index, count = shard
    if not 1 <= index <= count:
        raise InputError(f"--shard counts from 1/N to N/N, so {index}/{count} does not exist")
    chosen = keywords.given(options, keywords.Painting)
    name = shard_name(index, count)
    folder = Folder(out, job=name)
    with session(chosen) as runtime:
        source = sources.painted_source(inputs, chosen)
        with folder.locked():
            stage = Stage("shard", source.key(), (name,))
            folder.claim([stage], source.files, chosen.get("overwrite", False))
            if not (folder.path / name).exists():
                with folder.attempt("shard") as work:
                    runtime = dataclasses.replace(runtime, work=work)
                    items, how = sources.painting_job(inputs, chosen)
                    study = read_study(recognise_inputs(items, how), how, runtime)
                    part = painter.paint_shard(*check(study, how, runtime), how, runtime, shard)
                    write_shard(folder.path / name, part)
            folder.clear_work("shard")
    return folder.path / name


def merge(
    shards: FilePath | Sequence[FilePath],
    out: FilePath | None = None,
    **options: Unpack[keywords.Running],
) -> Coancestry:
    """Join shards, given as files or as their folders, into the matrix that `paint` would give."""
    chosen = keywords.given(options, keywords.Running)
    files = []
    for path in map(Path, sources.as_list(shards)):
        found = sorted(path.glob("shard-*.npz")) if path.is_dir() else [require_file(path)]
        if not found:
            raise InputError("holds no shard", path)
        files += found
    with session(chosen) as runtime:
        source = sources.Source(
            lambda: {"inputs": sorted(fingerprint(files))},
            files,
            None,
            make=lambda _: merge_shards(files),
        )
        job = Job(out, runtime, chosen)
        with job.claimed(source):
            matrix = job.matrix(source)
            job.finish_painting(matrix)
    return matrix

"""Some recipients' rows of a linked painting: their file, and joining them into the matrix."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from finedeme.data.arrays import Array, MaybeSparse
from finedeme.data.coancestry import Coancestry, CopyingModel
from finedeme.data.quality import Quality, RelatedPair
from finedeme.errors import InputError
from finedeme.painting.inflation import Totals, c_factor, pooled_c, squares
from finedeme.painting.linked.sums import Sums
from finedeme.storage import archive
from finedeme.storage.files import FilePath


@dataclass(frozen=True, eq=False)
class Shard:
    names: tuple[str, ...]
    """Every sample."""
    recipients: tuple[str, ...]
    groups: tuple[str, ...] | None
    """The columns' names, unless they are `names`."""
    sums: Sums
    details: dict[str, Any]
    quality: Quality
    number: int = 1
    count: int = 1

    @property
    def donors(self) -> tuple[str, ...]:
        return self.groups or self.names

    @property
    def totals(self) -> Totals:
        return self.sums.totals


def to_coancestry(shard: Shard) -> Coancestry:
    """The result, from a shard that holds every recipient."""
    (totals, block_squares, blocks, matrix), details = shard.sums, shard.details
    counts: MaybeSparse
    lengths: MaybeSparse
    if matrix and blocks:
        from finedeme.painting.sparse.matrix import added_up, counts_and_squares

        counts, block_squares, whole = counts_and_squares(matrix[0], totals.counts[:, 0])
        lengths = added_up((*matrix, blocks)[1], totals.lengths[:, 0])
    else:
        counts, lengths = totals.counts.astype(float), totals.lengths.astype(float)
        whole = squares(counts)
    if blocks is None or "region_chunks" in details:
        c = c_factor(totals, square=shard.groups is None)
        details = details | {"regions": float(np.median(totals.regions)), "c_by_pairs": c}
        fault = (
            f"no sample has two regions of {details['region_chunks']:g} chunks that differ."
            " Give more of the genome, or a smaller --region-chunks"
        )
    else:
        c = pooled_c(
            totals.counts.sum(axis=1, dtype=float), whole, block_squares, len(blocks.names)
        )
        fault = "all parts of the genome tell the same. Give more of it, or more donor groups"
    if c is None:
        raise InputError(f"too few data for c: {fault}")
    return Coancestry(
        names=shard.recipients,
        counts=counts,
        c=c,
        donors=shard.groups,
        lengths=lengths,
        details=details,
        copying_model=CopyingModel(details["model"], details["ne"], details["mu"]),
        quality=shard.quality,
        blocks=blocks,
    )


def shard_name(number: int, count: int) -> str:
    return f"shard-{number:0{len(str(count))}}-of-{count}.npz"


def write_shard(path: FilePath, shard: Shard) -> None:
    archive.save(path, shard)


def read_shard(path: FilePath) -> Shard:
    arrays = archive.read_arrays(path)
    if set(arrays) == {"about", *Totals._fields}:
        return _from_format_1(arrays)
    return archive.unpack(archive.description(arrays, path), arrays, Shard, path)


def _from_format_1(arrays: Mapping[str, Array]) -> Shard:
    """It has ChromoPainter's regions, and no blocks."""
    about = json.loads(arrays["about"].tobytes())
    totals = Totals(*(arrays[name] for name in Totals._fields))
    quality = Quality(
        set_aside=about["set_aside"],
        related=tuple(RelatedPair(*pair) for pair in about["related"]),
        measures={"missingness": np.array(about["missingness"])},
    )
    return Shard(
        tuple(about["names"]),
        tuple(about["recipients"]),
        about["groups"] and tuple(about["groups"]),
        Sums(totals, np.zeros(len(totals.counts)), None),
        about["details"],
        quality,
        about["number"],
        about["count"],
    )


def merge_shards(paths: Sequence[FilePath]) -> Coancestry:
    """The same result, to the byte, as painting all the recipients at once."""
    if not paths:
        raise InputError("no shards were given")
    shards = [read_shard(path) for path in paths]
    first = _settings(shards[0])
    seen: dict[int, FilePath] = {}
    for shard, path in zip(shards, paths, strict=True):
        settings = _settings(shard)
        if keys := [key for key in first | settings if settings.get(key) != first.get(key)]:
            raise InputError(f"made with other {', '.join(keys)} than {paths[0]}", path)
        if shard.number in seen:
            cause = (
                f"shard {shard.number}/{shard.count} is repeated: it is also {seen[shard.number]}"
            )
            raise InputError(cause, path)
        seen[shard.number] = path
    count = shards[0].count
    if lacking := [f"{number}/{count}" for number in range(1, count + 1) if number not in seen]:
        raise InputError(f"missing shard{'s' * (len(lacking) > 1)}: {', '.join(lacking)}")

    shards.sort(key=lambda shard: shard.number)
    recipients = tuple(name for shard in shards for name in shard.recipients)
    whole = replace(shards[0], recipients=recipients, sums=Sums.joined([s.sums for s in shards]))
    if whole.sums.blocks is None:  # each shard of format 1 has the measures of its own rows
        shares = np.concatenate([shard.quality.measures["missingness"] for shard in shards])
        whole = replace(whole, quality=replace(whole.quality, measures={"missingness": shares}))
    shards.clear()
    return to_coancestry(whole)


def _settings(shard: Shard) -> dict[str, Any]:
    return {
        "samples": shard.names,
        "donors": shard.groups,
        "number of shards": shard.count,
        "version of finedeme": shard.sums.blocks is None,
        "relatives": shard.quality.held_out,
    } | shard.details

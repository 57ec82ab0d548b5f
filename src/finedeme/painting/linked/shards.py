"""Parts of a linked painting that separate jobs have made: their file, and adding them up."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Array
from finedeme.data.blocks import Blocks
from finedeme.data.coancestry import Coancestry, Origin
from finedeme.data.quality import Quality, RelatedPair
from finedeme.errors import InputError
from finedeme.painting.inflation import Totals
from finedeme.painting.linked.painted import Painted, to_coancestry
from finedeme.painting.linked.sums import Sums
from finedeme.storage import archive
from finedeme.storage.files import FilePath


class Part(NamedTuple):
    """A run of recipients on a run of stretches."""

    first_row: int
    first_block: int
    sums: Sums


@dataclass(frozen=True, eq=False)
class Shard:
    names: tuple[str, ...]
    """Every sample."""
    recipients: tuple[str, ...]
    """All of the painting's; in a shard `by_rows`, only its own."""
    groups: tuple[str, ...] | None
    parts: tuple[Part, ...]
    details: dict[str, Any]
    quality: Quality
    number: int
    count: int
    origin: Origin | None = None
    key: dict[str, Any] | None = None
    """What the painting depends on, as a result folder records it."""
    by_rows: bool = False
    """Whether it is of an older kind, whose one part follows that of the shard before it."""


def shard_name(number: int, count: int) -> str:
    return f"shard-{number:0{len(str(count))}}-of-{count}.npz"


def read_shard(path: FilePath, *, mapped: bool = False) -> Shard:
    arrays = archive.read_arrays(path, mapped=mapped)
    if set(arrays) == {"about", *Totals._fields}:
        return _from_format_1(arrays)
    about = archive.description(arrays, path)
    if isinstance(about, dict) and "sums" in about:
        about |= {"parts": [[0, 0, about["sums"]]], "by_rows": True}
    return archive.unpack(about, arrays, Shard, path)


def _from_format_1(arrays: Mapping[str, Array]) -> Shard:
    """It has ChromoPainter's regions, no blocks, and the measures of its own rows alone."""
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
        (Part(0, 0, Sums(totals, np.zeros(len(totals.counts)), None)),),
        about["details"],
        quality,
        about["number"],
        about["count"],
        by_rows=True,
    )


def merge_shards(paths: Sequence[FilePath]) -> Coancestry:
    """The same result, to the byte, as painting all at once."""
    shards = _in_order(paths)
    first = next(iter(shards.values()))
    recipients, quality = first.recipients, first.quality
    if first.by_rows:
        recipients = tuple(name for shard in shards.values() for name in shard.recipients)
        sums = Sums.joined([read_shard(path).parts[0].sums for path in shards])
        if sums.blocks is None:
            shares = [shard.quality.measures["missingness"] for shard in shards.values()]
            quality = replace(quality, measures={"missingness": np.concatenate(shares)})
    else:
        leading = [p.sums for shard in shards.values() for p in shard.parts if not p.first_row]
        sums = _zeros(leading, len(recipients))
        # Read again, one at a time, since a mapped file's checksums are not tested.
        for row, block, some in (part for path in shards for part in read_shard(path).parts):
            assert some.blocks is not None
            rows = slice(row, row + len(some.block_squares))
            sums.add(some, rows, slice(block, block + len(some.blocks.names)))
    painted = Painted(first.names, recipients, first.groups, sums, first.details, quality)
    return replace(to_coancestry(painted), origin=first.origin)


def _in_order(paths: Sequence[FilePath]) -> dict[FilePath, Shard]:
    """Refuses any that are not all the shards of one painting."""
    if not paths:
        raise InputError("no shards were given")
    first = read_shard(paths[0], mapped=True)
    wanted, count = _settings(first), first.count
    seen: dict[int, tuple[FilePath, Shard]] = {}
    for path in paths:
        shard = read_shard(path, mapped=True)
        settings = _settings(shard)
        if keys := [key for key in wanted | settings if settings.get(key) != wanted.get(key)]:
            raise InputError(f"made with other {', '.join(keys)} than {paths[0]}", path)
        if shard.number in seen:
            cause = f"shard {shard.number}/{count} is repeated: it is also {seen[shard.number][0]}"
            raise InputError(cause, path)
        if not shard.by_rows:  # hundreds of copies of these would fill the memory
            shard = replace(first, parts=shard.parts, number=shard.number)
        seen[shard.number] = path, shard
    if lacking := [f"{number}/{count}" for number in range(1, count + 1) if number not in seen]:
        raise InputError(f"missing shard{'s' * (len(lacking) > 1)}: {', '.join(lacking)}")
    return dict(seen[number] for number in sorted(seen))


def _settings(shard: Shard) -> dict[str, Any]:
    return {
        "samples": shard.names,
        "donors": shard.groups,
        "number of shards": shard.count,
        "version of finedeme": (shard.by_rows, all(part.sums.blocks for part in shard.parts)),
        "relatives": shard.quality.held_out,
    } | shard.details


def _zeros(along: Sequence[Sums], rows: int) -> Sums:
    """For this many rows, with the blocks of each of `along` in turn."""

    def blocks(runs: Sequence[Blocks]) -> Blocks:
        one = runs[0]
        names, sizes, chromosomes = (
            tuple(value for run in runs for value in getattr(run, field))
            for field in ("names", "sizes", "chromosomes")
        )
        shape = len(names), rows, one.values.shape[2]
        columns = None if one.columns is None else np.zeros(shape, one.columns.dtype)
        values = np.zeros(shape, one.values.dtype)
        return replace(
            one, names=names, sizes=sizes, chromosomes=chromosomes, values=values, columns=columns
        )

    totals = Totals(*(np.zeros((rows, *each.shape[1:]), each.dtype) for each in along[0].totals))
    kinds = zip(*((sums.blocks, *sums.matrix) for sums in along), strict=True)
    kept, *matrix = map(blocks, kinds)
    return Sums(totals, np.zeros(rows), kept, tuple(matrix))

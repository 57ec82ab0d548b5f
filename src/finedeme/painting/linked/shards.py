"""Some recipients' rows of a linked painting: their file, and joining them into the matrix."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from finedeme.data.coancestry import Coancestry
from finedeme.data.quality import Quality, RelatedPair
from finedeme.errors import InputError
from finedeme.painting.linked.regions import Totals, measure_inflation
from finedeme.storage.files import FilePath, atomic_write, open_bytes

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Shard:
    names: tuple[str, ...]
    """Every sample."""
    recipients: tuple[str, ...]
    groups: tuple[str, ...] | None
    """The columns' names, unless they are `names`."""
    totals: Totals
    missingness: tuple[float, ...]
    """For each recipient."""
    details: dict[str, Any]
    set_aside: dict[str, str]
    related: tuple[RelatedPair, ...] = ()
    number: int = 1
    count: int = 1

    @property
    def donors(self) -> tuple[str, ...]:
        return self.groups or self.names


def to_coancestry(shard: Shard) -> Coancestry:
    """The result, from a shard that holds every recipient."""
    inflation = measure_inflation(shard.totals, square=shard.groups is None)
    if inflation is None:
        raise InputError(
            f"too few data for c: no sample has two regions of {shard.details['region_chunks']:g}"
            " chunks that differ. Give more of the genome, or a smaller --region-chunks"
        )
    counts = shard.totals.counts.astype(float)
    details = shard.details | {
        "regions": float(np.median(shard.totals.regions)),
        "c_by_pairs": inflation.by_pairs,
    }
    chosen = "region_chunks" in shard.details["fitted"]
    return Coancestry(
        names=shard.recipients,
        counts=counts,
        c=inflation.for_sparsity(float(counts.mean())) if chosen else inflation.by_pairs,
        donors=shard.groups,
        lengths=shard.totals.lengths.astype(float),
        quality=Quality(
            set_aside=shard.set_aside,
            related=shard.related,
            measures={"missingness": np.array(shard.missingness)},
        ),
        details=details,
    )


def shard_name(number: int, count: int) -> str:
    return f"shard-{number:0{len(str(count))}}-of-{count}.npz"


def write_shard(path: FilePath, shard: Shard) -> None:
    about = {name: value for name, value in vars(shard).items() if name != "totals"}
    text = json.dumps({"format_version": FORMAT_VERSION, **about})
    arrays: dict[str, Any] = {
        "about": np.frombuffer(text.encode(), np.uint8),
        **shard.totals._asdict(),
    }
    with atomic_write(path, "wb") as file:
        np.savez(file, **arrays)


def read_shard(path: FilePath) -> Shard:
    try:
        with open_bytes(path) as file, np.load(file) as stored:
            about = json.loads(stored["about"].tobytes())
            if (version := about.pop("format_version")) != FORMAT_VERSION:
                raise InputError(
                    f"a shard of format {version}; this version reads {FORMAT_VERSION}", path
                )
            about["related"] = [RelatedPair(*pair) for pair in about["related"]]
            fields: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in about.items()
            }
            return Shard(totals=Totals(*(stored[name] for name in Totals._fields)), **fields)
    except InputError:
        raise
    except (
        ValueError,
        KeyError,
        TypeError,
        OSError,
        NotImplementedError,
        RuntimeError,
        zipfile.BadZipFile,
    ):
        raise InputError("not a shard, or one that is cut off or damaged", path) from None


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
    whole = replace(
        shards[0],
        recipients=tuple(name for shard in shards for name in shard.recipients),
        totals=Totals(*map(np.concatenate, zip(*(shard.totals for shard in shards), strict=True))),
        missingness=tuple(share for shard in shards for share in shard.missingness),
    )
    shards.clear()
    return to_coancestry(whole)


def _settings(shard: Shard) -> dict[str, Any]:
    return {
        "samples": shard.names,
        "donors": shard.groups,
        "number of shards": shard.count,
    } | shard.details

"""The keywords of the public functions. Each is also the command-line option of that name."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

from finedeme.data.arrays import Array
from finedeme.storage.files import FilePath

Groups: TypeAlias = FilePath | Mapping[str, Any] | Sequence[Any] | Array
"""Each sample's group: a file, a mapping from names, or a sequence in the samples' order."""


class Running(TypedDict, total=False):
    seed: int | None
    threads: int | None
    quiet: bool
    scheduler: Any
    overwrite: bool


class Naming(TypedDict, total=False):
    ids: FilePath | None
    names: Sequence[str] | None


class Painting(Running, Naming, total=False):
    positions: Array | None
    maps: FilePath | Sequence[FilePath]
    format: str | None
    unlinked: bool
    ploidy: int | None
    ne: float | None
    mu: float | None
    region_chunks: float | None
    donors: FilePath | Mapping[str, str] | None
    drop_related: bool


class Posterior(Naming, total=False):
    c: float | None
    alpha: float | None
    f: float | None
    delta: float | None
    f_prior: tuple[float, float] | None
    delta_prior: tuple[float, float] | None
    uniform_prior: bool


class Clustering(Running, Posterior, total=False):
    fixed_k: int | None
    force: FilePath | Mapping[str, Sequence[str]] | None
    start: Groups | None
    labels: Groups | None
    chains: int | None
    draws: int | None
    max_time: float | None
    min_steps: int | None


class Everything(Painting, Clustering, total=False):
    pass


def given(options: Mapping[str, Any], allowed: Any) -> dict[str, Any]:
    """The options that are set. A misspelt one is an error, as for any Python function."""
    if unknown := set(options) - set(allowed.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {name: value for name, value in options.items() if value is not None}

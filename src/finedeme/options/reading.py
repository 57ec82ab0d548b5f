"""What the inputs are, and which of their samples to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from finedeme.options.declare import ArrayLike, FilePath, Options, option


@dataclass(frozen=True, kw_only=True, eq=False)
class Samples(Options):
    ids: FilePath | None = option(
        None,
        "The samples to use: a name a line, then optionally a population and 1 or 0 for include.",
    )
    names: Sequence[str] | None = option(None, "The samples of an array.", flags=())


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading(Options):
    """For genotypes and RAD loci."""

    positions: ArrayLike | None = option(None, "The sites of an array of haplotypes.", flags=())
    maps: FilePath | Sequence[FilePath] = option(
        (), "A genetic map; repeatable.  [default: 1 cM/Mb]", flags=("--map",)
    )
    format: str | None = option(None, "vcf, haps, phase, bed or rad.  [default: recognised]")
    unlinked: bool = option(False, "Use the unlinked model even for phased data.")
    ploidy: int | None = option(None, "Of phase files and RAD tables.  [default: 2]", least=1)
    donors: FilePath | Mapping[str, str] | None = option(
        None, "Paint everyone from these groups (sample, group), not from each other."
    )

    @property
    def map_files(self) -> list[Path]:
        several = isinstance(self.maps, Sequence) and not isinstance(self.maps, str)
        return [Path(path) for path in (self.maps if several else [self.maps])]  # type: ignore

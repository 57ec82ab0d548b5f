"""What the inputs are, and which of their samples to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from finedeme.limits import MAX_PLOIDY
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
    format: str | None = option(
        None,
        "vcf (or BCF), zarr, trees, haps, phase, bed, pgen, ped, eigenstrat, genepop, structure,"
        " dart, table (table-rows or table-columns, to say where its samples are), matrix, or rad"
        " for any of rad-matrix, stacks, alleles, haps-vcf and rad-vcf.  [default: recognised]",
    )
    unlinked: bool = option(False, "Use the unlinked model even for phased data or RAD loci.")
    ploidy: int | None = option(
        None,
        "Of phase files and tables. With 1, haploids that were called as diploids are read as"
        " haploids.  [default: 2]",
        least=1,
        most=MAX_PLOIDY,
    )
    keep_filtered: bool = option(False, "Keep the records that failed FILTER.")
    min_depth: int = option(
        1, "A call with fewer reads (DP) is missing. 0 keeps calls with none.", least=0
    )
    donors: FilePath | Mapping[str, str] | None = option(
        None, "Paint everyone from these groups (sample, group), not from each other."
    )

    @property
    def map_files(self) -> list[Path]:
        several = isinstance(self.maps, Sequence) and not isinstance(self.maps, str)
        return [Path(path) for path in (self.maps if several else [self.maps])]  # type: ignore

"""Which sites and samples pass the quality checks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from finedeme.errors import InputError
from finedeme.options.declare import Options, option

_STRETCH = re.compile(r"(.+):(\d+)(?:-(\d*))?")
_THOUSANDS = re.compile(r"(?<=[:-])\d{1,3}(,\d{3})+(?![\d:])")


class Region(NamedTuple):
    """A chromosome, or its positions from `first` to `last`."""

    text: str
    chromosome: str
    first: int = 0
    last: int | None = None


def parse_regions(given: int | str | Sequence[str]) -> list[Region]:
    """From `2`, `chr6:25,000,000-35,000,000` or `1,2,X`, or a sequence of these."""
    typed = " ".join(map(str, [given] if isinstance(given, str | int) else given))
    regions = []
    for text in re.findall(r"[^,\s]+", _THOUSANDS.sub(lambda n: n[0].replace(",", ""), typed)):
        if not (stretch := _STRETCH.fullmatch(text)):
            regions.append(Region(text, text))
            continue
        chromosome, first, last = stretch.groups()
        end = None if last == "" else int(last or first)
        if end is not None and end < int(first):
            raise InputError(f"the region {text} ends before it starts")
        regions.append(Region(text, chromosome, int(first), end))
    return regions


@dataclass(frozen=True, kw_only=True, eq=False)
class Chromosomes(Options):
    regions: str | Sequence[str] = option(
        (),
        "Use only these chromosomes or regions: 1-22, or 2,5 or 6:1-25000000; repeatable.",
        flags=("--region",),
        metavar="REGION",
    )
    exclude: str | Sequence[str] = option(
        (), "Leave out these chromosomes or regions; repeatable.", metavar="REGION"
    )
    keep_sex_chromosomes: bool = option(False, "Use X, Y, Z and W as well as the autosomes.")
    keep_organelles: bool = option(False, "Use mitochondrial and plastid sites too.")

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_regions(self.regions)
        parse_regions(self.exclude)


@dataclass(frozen=True, kw_only=True, eq=False)
class Checking(Chromosomes):
    min_allele_count: int | None = option(
        None, "Leave out sites with fewer copies than this of their rarer alleles.", least=0
    )
    min_call_rate: float | None = option(
        None, "Leave out sites that are called in less than this share of samples.", least=0, most=1
    )
    keep_local_divisions: bool = option(
        False, "Use the few loci that divide samples by sex, an inversion or a batch."
    )
    related_degree: int = option(
        3, "The most distant relatives to seek; 0 for duplicates alone.", least=0, most=3
    )
    drop_related: bool = option(
        False, "Leave relatives out, keeping as many unrelated samples as can be."
    )
    cluster_related: bool = option(
        False, "Cluster relatives with the rest, so that families can form populations."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.drop_related and self.cluster_related:
            raise InputError("--drop-related and --cluster-related cannot both be given")

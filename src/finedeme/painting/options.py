"""What a user may choose about painting."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from finedeme.errors import InputError
from finedeme.formats.files import FilePath

FORMATS = ("vcf", "haps", "phase", "bed", "rad")
MIN_MU = 1e-15


@dataclass(frozen=True)
class PaintOptions:
    """Every default gives a right answer; None means "work it out from the data"."""

    maps: tuple[FilePath, ...] = ()
    """Genetic maps. Without one, 1 cM/Mb is assumed."""
    ids: FilePath | None = None
    """The samples to paint. For phase files, also their names."""
    format: str | None = None
    """One of `FORMATS`, or a RAD layout."""
    unlinked: bool = False
    """Use the unlinked model even for phased data."""
    ploidy: int | None = None
    ne: float | None = None
    """The rate of switching donors, per Morgan."""
    mu: float | None = None
    """The chance that a copied allele differs."""
    region_chunks: float | None = None
    """Expected chunks in each of the regions that c is estimated from."""
    donors: FilePath | Mapping[str, str] | None = None
    """A donor panel: rows of a sample and its group. All samples are painted from these groups."""
    drop_related: bool = False
    """Keep one sample of each set of duplicates or first-degree relatives."""

    def __post_init__(self) -> None:
        for name in ("ne", "region_chunks"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be above 0, not {value}")
        if self.mu is not None and not MIN_MU <= self.mu < 0.5:
            raise InputError(f"--mu must be at least {MIN_MU} and below 0.5, not {self.mu}")
        if self.ploidy is not None and self.ploidy < 1:
            raise InputError(f"--ploidy must be at least 1, not {self.ploidy}")

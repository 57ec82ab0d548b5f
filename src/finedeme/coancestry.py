"""The coancestry matrix: what every painter gives and the clustering takes."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from finedeme.arrays import Floats


class RelatedPair(NamedTuple):
    """Two samples that look like one individual, or like first-degree relatives."""

    first: str
    second: str
    kind: str  # "duplicate" or "first-degree"
    kinship: float


@dataclass(frozen=True, eq=False)
class Coancestry:
    """Expected chunks that each recipient (row) copies from each donor (column)."""

    names: tuple[str, ...]
    counts: Floats
    c: float | None = None
    """How much more the counts vary than a multinomial would; None where unknown."""
    donors: tuple[str, ...] | None = None
    """The columns' names where they are fixed donor groups; None where they are `names`."""
    lengths: Floats | None = None
    """Expected cM copied, from the linked model."""
    missingness: Floats | None = None
    """Each sample's share of missing calls."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """Samples left out, each with the reason."""
    related: tuple[RelatedPair, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    """How the matrix was made (`model`, `ne`, `mu`, `sites` ...), as JSON values."""

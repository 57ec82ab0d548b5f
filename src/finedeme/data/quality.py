"""What the quality checks found."""

from dataclasses import dataclass, field
from typing import NamedTuple

from finedeme.data.arrays import Floats


class RelatedPair(NamedTuple):
    """Two samples that look like one individual, or like close relatives."""

    first: str
    second: str
    kind: str  # "duplicate", "first-degree", "second-degree" or "third-degree"
    kinship: float


class LocalDivision(NamedTuple):
    """Samples that a few loci set apart, as sex or an inversion does. It is no population."""

    groups: tuple[tuple[str, ...], ...]
    loci: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Quality:
    left_out: tuple[str, ...] = ()
    """What was left out of the sites and calls, and why: "300 sites on chrM (an organelle)"."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """Samples that are in no result, each with the reason."""
    related: tuple[RelatedPair, ...] = ()
    degree_sought: int | None = None
    """The most distant degree of relatives that these data can show; 0 for duplicates alone."""
    held_out: tuple[str, ...] = ()
    """Relatives who are painted, but placed in the populations only once those are found."""
    local_divisions: tuple[LocalDivision, ...] = ()
    measures: dict[str, Floats] = field(default_factory=dict)
    """Technical measures, such as `missingness`, for each sample that was painted."""

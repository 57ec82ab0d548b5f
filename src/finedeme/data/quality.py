"""What the quality checks found."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from finedeme.data.arrays import Floats

KINDS = ("duplicate", "first-degree", "second-degree", "third-degree")
"""Of related pairs, by degree."""


class RelatedPair(NamedTuple):
    """Two samples that look like one individual, or like close relatives."""

    first: str
    second: str
    kind: str  # one of KINDS
    kinship: float


class Relative(NamedTuple):
    name: str
    kind: str  # one of KINDS


class LocalDivision(NamedTuple):
    """Samples that a few loci set apart, as sex or an inversion does. It is no population."""

    groups: tuple[tuple[str, ...], ...]
    """Two or three groups of samples, smallest first."""
    loci: tuple[str, ...]
    """Each as `chromosome:position`, or else by its name or its number in the input."""


@dataclass(frozen=True, eq=False)
class Quality:
    left_out: tuple[str, ...] = ()
    """What was left out of the sites and calls, and why: "300 sites on chrM (an organelle)"."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """Samples that are in no result, each with the reason."""
    related: tuple[RelatedPair, ...] = ()
    degree_sought: int | None = None
    """The most distant degree of relatives that these data can show, up to the one asked for.

    It is 0 for duplicates alone, and None if the data are too few even for those.
    """
    held_out: tuple[str, ...] = ()
    """Relatives who are painted, but placed in the populations only once those are found."""
    local_divisions: tuple[LocalDivision, ...] = ()
    measures: dict[str, Floats] = field(default_factory=dict)
    """Of each sample that was painted: `missingness`, `missing_pattern`, `heterozygosity` and
    `depth`, as far as the data have them."""

    def closest_relatives(self, among: Container[str] | None = None) -> dict[str, Relative]:
        """For each sample that has one, its closest relative: of all, or `among` these."""
        return {
            one: Relative(other, pair.kind)
            for pair in sorted(self.related, key=lambda pair: pair.kinship)
            for one, other in (pair[:2], pair[1::-1])
            if among is None or other in among
        }

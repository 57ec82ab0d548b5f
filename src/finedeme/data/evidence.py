"""Why the nested analysis made each division."""

from dataclasses import dataclass
from typing import NamedTuple

from finedeme.data.arrays import Floats


class Fork(NamedTuple):
    """The evidence that the two sides of a fork differ, from the closest populations across it."""

    p_value: float
    """Of "those two are one population"."""
    supporting: int
    """The blocks in which samples are more like their own side than the other."""
    strongest_share: float
    """The share of the difference that its strongest block carries."""
    gradient: bool = False
    """Whether the two sides are parts of a continuous cline, cut at an arbitrary place."""


class Group(NamedTuple):
    """Samples that were tested together."""

    populations: tuple[int, ...]
    """The populations that it ended as."""
    size: int
    p_value: float
    c: float | None
    """The c at which it was divided, in variances of a shuffled cell; None if it was left whole,
    or divided on its graph."""
    basis: str = "pairs"
    """What was tested: "pairs" (its members' likeness to each other), "outside" (their likeness
    to other populations or to donors), "small" (whether one to four stand apart) or "graph" (the
    likeness of all of a large group's members)."""


@dataclass(frozen=True, eq=False)
class Evidence:
    blocks: int
    forks: tuple[Fork, ...]
    """One for each merge of the tree, in its order."""
    groups: tuple[Group, ...]
    gradients: tuple[tuple[int, ...], ...] = ()
    """Populations that are stretches of one cline, in their order along it."""
    level: float = 0.01
    """The p-value at which the whole study is divided. A group has its share of it."""
    summary: str = "genotypes"
    """What likeness was measured on: "genotypes", "lengths", "counts" or "donors"."""
    positions: Floats | None = None
    """Each sample's place along its gradient, from 0 to 1; NaN for those in none."""

"""Why the nested analysis made each division."""

from dataclasses import dataclass
from typing import NamedTuple


class Fork(NamedTuple):
    """The evidence that the two sides of a fork in the tree differ."""

    p_value: float
    """Of "the samples under this fork are one population"."""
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
    """The c at which it was divided; None if it was left whole."""


@dataclass(frozen=True, eq=False)
class Evidence:
    blocks: int
    forks: tuple[Fork, ...]
    """One for each merge of the tree, in its order."""
    groups: tuple[Group, ...]
    gradients: tuple[tuple[int, ...], ...] = ()
    """Populations that are stretches of one cline, in their order along it."""

"""What becomes of the populations in another partition, such as the best one at a larger c."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints

MOST = 0.9


class Fate(NamedTuple):
    """What becomes of a population in another partition."""

    word: str  # "holds", "gains members", "merges" or "splits"
    partners: tuple[int, ...] = ()


def cross_table(labels: Ints, other: Ints) -> Ints:
    """How many samples each group of one partition shares with each of another."""
    shared = np.zeros((labels.max() + 1, other.max() + 1), dtype=int)
    np.add.at(shared, (labels, other), 1)
    return shared


def stay_apart(groups: Ints, other: Ints) -> bool:
    """Whether `MOST` of each group lies in parts of `other` where it is the majority."""
    shared = cross_table(groups, other)
    own = shared * (2 * shared > shared.sum(axis=0))
    return bool((own.sum(axis=1) >= MOST * shared.sum(axis=1)).all())


def fates(labels: Ints, other: Ints) -> list[Fate]:
    """A population splits unless `MOST` of it stays together, and holds if it stays apart too."""
    shared = cross_table(labels, other)
    homes = shared.argmax(axis=1)
    found = []
    for population, home in enumerate(homes):
        together = shared[population, home]
        partners = tuple(int(a) for a in np.flatnonzero(homes == home) if a != population)
        if together < MOST * shared[population].sum():
            found.append(Fate("splits"))
        elif partners:
            found.append(Fate("merges", partners))
        elif together < MOST * shared[:, home].sum():
            found.append(Fate("gains members"))
        else:
            found.append(Fate("holds"))
    return found


def adjusted_rand(first: Ints, second: Ints) -> float:
    def pairs(labels: Ints) -> float:
        sizes = np.unique(labels, return_counts=True)[1]
        return float((sizes * (sizes - 1)).sum() / 2)

    a, b = pairs(first), pairs(second)
    both = pairs(first.astype(int) * (int(second.max()) + 1) + second)
    if a == b == both:
        return 1.0
    chance = a * b / pairs(np.zeros_like(first))
    return (both - chance) / ((a + b) / 2 - chance)

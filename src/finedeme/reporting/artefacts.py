"""Signs that a population is not one: relatives, missing data, and dependence on c."""

from typing import NamedTuple

import numpy as np

from finedeme.analysis.relationships import row_blocks
from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.data.coancestry import Coancestry

CLOSE_RATIO = 1.5
MISSING_GAP = 0.05
MOST = 0.9


def closest_donors(coancestry: Coancestry) -> tuple[Ints, Floats]:
    """Each recipient's three closest donors and what it copies from them, closest first."""
    found, counts = [], []
    for _, block in row_blocks(coancestry):
        rows = np.arange(len(block))
        for _ in range(3):
            found.append(block.argmax(axis=1))
            counts.append(block[rows, found[-1]])
            block[rows, found[-1]] = 0
    donors, copied = (
        np.column_stack([np.concatenate(parts[rank::3]) for rank in range(3)])
        for parts in (found, counts)
    )
    return donors, copied


def close_pairs(donors: Ints, copied: Floats, c: float) -> dict[tuple[int, int], float]:
    """Pairs that copy far more from each other than from their third-closest donors, by ratio."""
    usual = copied[:, 2:]
    beyond_noise = copied - usual > 4 * np.sqrt(c * usual)
    close = (copied >= CLOSE_RATIO * usual) & beyond_noise & (usual > 0)
    ratios = {
        (int(sample), int(donors[sample, rank])): float(copied[sample, rank] / usual[sample, 0])
        for sample, rank in np.argwhere(close)
    }
    return {
        (a, b): min(ratio, ratios[b, a])
        for (a, b), ratio in ratios.items()
        if a < b and (b, a) in ratios
    }


class Missingness(NamedTuple):
    inside: Floats
    """Each population's mean share of missing calls."""
    outside: Floats
    suspect: Bools


def missingness_by_population(missing: Floats, labels: Ints) -> Missingness:
    """Suspect populations lack more calls than the rest, by a gap that shuffling seldom gives."""
    n, sizes = len(labels), np.bincount(labels)
    inside = np.bincount(labels, missing) / sizes
    others = np.where(sizes < n, n - sizes, np.nan)
    outside = (missing.sum() - inside * sizes) / others
    shuffled_error = missing.std() * n / np.sqrt(sizes * others * max(n - 1, 1))
    return Missingness(inside, outside, inside - outside > np.fmax(MISSING_GAP, 3 * shuffled_error))


class Fate(NamedTuple):
    """What becomes of a population in another partition."""

    word: str  # "holds", "gains members", "merges" or "splits"
    partners: tuple[int, ...] = ()


def _shared(labels: Ints, other: Ints) -> Ints:
    shared = np.zeros((labels.max() + 1, other.max() + 1), dtype=int)
    np.add.at(shared, (labels, other), 1)
    return shared


def stay_apart(groups: Ints, other: Ints) -> bool:
    """Whether `MOST` of each group lies in parts of `other` where it is the majority."""
    shared = _shared(groups, other)
    own = shared * (2 * shared > shared.sum(axis=0))
    return bool((own.sum(axis=1) >= MOST * shared.sum(axis=1)).all())


def fates(labels: Ints, other: Ints) -> list[Fate]:
    """A population splits unless `MOST` of it stays together, and holds if it stays apart too."""
    shared = _shared(labels, other)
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

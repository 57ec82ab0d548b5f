"""The shuffle test. In one population, renaming the samples in each block changes nothing."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import eigvalsh
from scipy.sparse.linalg import eigsh
from scipy.special import ndtri

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence import kernels
from finedeme.evidence.tetrads import closest, linkage

SMALLEST = 5
"""The fewest samples that the test can set apart. Fewer need evidence of their own."""
FEWEST_SHUFFLES, MOST_SHUFFLES = 8, 999
_LANCZOS_FROM = 150
_BALANCING_STEPS = 4
_LINKAGE_ROWS = 100


class Outcome(NamedTuple):
    p_value: float
    highest: float
    """The statistic's highest value in the shuffles."""


def compare(observed: float, shuffle: Callable[[], float], level: float) -> Outcome:
    """Shuffle until it is clear on which side of `level` the p-value lies.

    One shuffle that reaches the observed value ends the test. Past all of them the p-value is from
    a Gumbel tail fitted to them, which is heavier than that of a leading eigenvalue.
    """
    enough = min(MOST_SHUFFLES, math.ceil(1 / level))
    null = [shuffle() for _ in range(FEWEST_SHUFFLES)]
    while max(null) < observed:
        score = (observed - np.mean(null)) / max(float(np.std(null, ddof=1)), 1e-30)
        cautious = score / (1 + 3 / math.sqrt(len(null)))  # few shuffles give a poor spread
        if len(null) >= enough or _gumbel_tail(cautious) < level / 10:
            return Outcome(min(_gumbel_tail(score), 1 / (len(null) + 1)), max(null))
        null.append(shuffle())
    return Outcome((1 + sum(value >= observed for value in null)) / (1 + len(null)), max(null))


def _gumbel_tail(score: float) -> float:
    return max(math.exp(-np.euler_gamma - max(score, 0) * math.pi / math.sqrt(6)), 1e-300)


def robust_spread(deviations: Floats) -> float:
    """Their standard deviation if they are normal, whatever a few of them do."""
    return float(np.median(np.abs(deviations)) / ndtri(0.75))


def centre(matrix: Floats) -> Floats:
    """In place: without the diagonal, and without each sample's general likeness to everyone."""
    n = len(matrix)
    np.fill_diagonal(matrix, 0)
    rows = matrix.sum(axis=1) / max(n - 2, 1)
    rows -= rows.sum() / max(2 * (n - 1), 1)
    matrix -= rows
    matrix -= rows[:, None]
    np.fill_diagonal(matrix, 0)
    return matrix


def _leading(matrix: Floats) -> float:
    n = len(matrix)
    if n < _LANCZOS_FROM:
        return float(eigvalsh(matrix, subset_by_index=(n - 1, n - 1), check_finite=False)[0])
    if not matrix.any():
        return 0.0
    start = np.random.default_rng(0).standard_normal(n, np.float32)
    return float(eigsh(matrix, 1, which="LA", v0=start, tol=1e-3, return_eigenvectors=False)[0])


class Pairs:
    """A group's likeness among its own members, and what shuffling it gives."""

    basis = "pairs"

    def __init__(self, blocks: Floats, rng: Generator) -> None:
        """Takes over `blocks`, and scales them so that every sample's cells vary alike."""
        self.blocks, self.rng, n = blocks, rng, blocks.shape[1]
        variances = np.zeros((n, n), np.float32)
        for block in blocks:
            variances += centre(block) ** 2
        weights = np.ones(n, np.float32)
        for _ in range(_BALANCING_STEPS):  # gaps, ploidy and inbreeding change a sample's spread
            spreads = variances @ weights / (n - 1)
            weights = np.sqrt(weights / np.where(spreads > 0, spreads, 1))
        scales = np.sqrt(np.outer(weights, weights))
        for block in blocks:
            block *= scales
            centre(block)
        self.total = blocks.sum(axis=0)
        self.linkage = self._linkage()

    def _orders(self, count: int) -> Ints:
        each = np.arange(len(self.total), dtype=np.uint32)
        return self.rng.permuted(np.tile(each, (count, 1)), axis=1)

    def _sum(self, chosen: Ints, orders: Ints) -> Floats:
        total = np.empty_like(self.total)
        kernels.shuffled_sum(self.blocks, chosen, orders, total)
        return total

    def _linkage(self) -> float:
        """Choosing partners biases the measure, so it is compared with that of a shuffle."""
        unlinked, everything = [], np.arange(len(self.blocks))
        for _ in range(1 + _LINKAGE_ROWS // len(self.total)):
            orders = self._orders(len(everything))
            each = (self._sum(everything[[block]], orders[[block]]) for block in everything)
            unlinked.append(linkage(each, self._sum(everything, orders)))
        return max(1.0, linkage(self.blocks, self.total) / max(float(np.mean(unlinked)), 1e-30))

    def shuffled(self) -> Floats:
        """A sum without structure. Linked blocks act as fewer and larger independent ones."""
        everything, phi = len(self.blocks), self.linkage
        # Loci linked in runs of geometric length skew the spectrum as this many times fewer would.
        fewer = (3 * phi**2 - 1) ** 2 / (4 * phi**3)
        count = max(1, round(everything / fewer))
        chosen = self.rng.permutation(everything)[:count]
        total = self._sum(chosen, self._orders(count))
        total *= math.sqrt(phi * self._shares.sum() / max(self._shares[chosen].sum(), 1e-30))
        return total

    @cached_property
    def _shares(self) -> Floats:
        return np.array([np.vdot(block, block) for block in self.blocks], float)

    def tamed(self, total: Floats) -> Floats:
        """No cell exceeds both its samples' fourth highest, so that a few cannot lead."""
        everyone = np.arange(len(total))
        caps = total[everyone, closest(total, min(SMALLEST - 1, len(total) - 1))[:, -1]]
        return centre(np.minimum(total, np.maximum(caps[:, None], caps)))

    def test(self, level: float) -> tuple[float, float]:
        """The p-value of "one population", and the c that the shuffles call for."""
        observed = _leading(self.tamed(self.total))
        found = compare(observed, lambda: _leading(self.tamed(self.shuffled())), level)
        # Normal cells of variance v have a leading eigenvalue of 2 sqrt(n v), and need a c of 2 v.
        return found.p_value, found.highest**2 / (2 * len(self.total))

    def test_clique(self, size: int, level: float) -> float:
        """The p-value of the first `size` members being as alike as they are, among any others."""
        pairs = list(combinations(range(size), 2))

        def tightest() -> float:
            total = self.shuffled()
            sets = np.column_stack([np.arange(len(total)), closest(total, size - 1)])
            return float(np.max(sum(total[sets[:, a], sets[:, b]] for a, b in pairs)))

        return compare(float(sum(self.total[pair] for pair in pairs)), tightest, level).p_value


def whitening(blocks: Floats) -> Floats:
    """For blocks x samples x features: a map to features whose noise, summed, has variance 1."""
    flat = blocks.reshape(-1, blocks.shape[2])
    variances, axes = np.linalg.eigh(flat.T @ flat / blocks.shape[1])
    kept = variances > 1e-9 * variances[-1]
    return axes[:, kept] / np.sqrt(variances[kept])


class Profiles:
    """A group's likeness to other populations or to donors, and what shuffling it gives."""

    basis = "outside"

    def __init__(self, blocks: Floats, rng: Generator, linkage: float | None = None) -> None:
        blocks = blocks - blocks.mean(axis=1, keepdims=True)
        self.blocks, self.rng = blocks @ whitening(blocks), rng
        self.total = self.blocks.sum(axis=0)
        self.linkage = self._linkage() if linkage is None else linkage

    def _linkage(self) -> float:
        """Structure makes all blocks agree alike; linkage, the neighbouring ones more."""
        flat = self.blocks.reshape(len(self.blocks), -1)
        products = flat @ flat.T
        lags = [np.diagonal(products, lag) for lag in range(1, len(flat))]
        near, far = lags[: len(lags) // 4], lags[len(lags) // 4 :]
        excess = sum((lag - np.concatenate(far).mean()).sum() for lag in near)
        return max(1.0, 1 + 2 * float(excess) / max(float(np.trace(products)), 1e-30))

    def shuffled(self) -> Floats:
        each = (block[self.rng.permutation(len(block))] for block in self.blocks)
        return np.sum(list(each), axis=0) * math.sqrt(self.linkage)

    def tamed(self, total: Floats) -> Floats:
        """No sample lies further out than the fifth furthest, so that a few cannot lead."""
        distances = np.maximum(np.linalg.norm(total, axis=1), 1e-30)
        cap = np.sort(distances)[-min(SMALLEST, len(total))]
        total = total * np.minimum(1, cap / distances)[:, None]
        return total - total.mean(axis=0)

    def _positions(self, total: Floats) -> Floats:
        """Along the leading axis, in order."""
        total = self.tamed(total)
        return np.sort(total @ np.linalg.eigh(total.T @ total)[1][:, -1])

    def test(self, level: float) -> tuple[float, float]:
        """The p-value of "one population", and the c that the shuffles call for."""
        if not self.total.size:
            return 1.0, 1.0

        def spread(total: Floats) -> float:
            return float(np.linalg.norm(self._positions(total)))

        found = compare(spread(self.total), lambda: spread(self.shuffled()), level)
        # Normal features of variance v have a leading singular value of (sqrt n + sqrt d) sqrt v.
        return found.p_value, found.highest**2 / np.sqrt(self.total.shape).sum() ** 2

    def test_gap(self, level: float) -> float:
        """The p-value of the leading axis falling into two clumps as cleanly as it does."""

        def explained(total: Floats) -> float:
            x = self._positions(total)
            left = np.arange(1, len(x))
            between = np.cumsum(x)[:-1] ** 2 * len(x) / (left * (len(x) - left))
            return float(between.max() / max(x @ x, 1e-30))

        return compare(explained(self.total), lambda: explained(self.shuffled()), level).p_value

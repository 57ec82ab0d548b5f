"""Dates of admixture, from how fast the covariance of ancestry falls with distance.

Ancestry at one place is judged from the sites to its left alone, and at a second place from those
to its right alone. Whatever the errors of either, their covariance d Morgans apart is proportional
to exp(-g d) after g generations. It sums over both haplotypes, so errors of phase do not enter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from finedeme.admixture import jackknife
from finedeme.admixture.local.windows import UNLINKED, Bins
from finedeme.data.ancestry import SIGNIFICANT, Date
from finedeme.data.arrays import Floats, Ints

STEP = 1e-3
"""Morgans between the places that are compared."""
LAGS = np.unique(np.geomspace(5, 500, 30).round()).astype(np.int64)
"""In steps, from 0.5 cM: closer places share haplotypes without any admixture."""
GENERATIONS = np.geomspace(1, 400, 1200)
_ROUNDS = 6


class Grid:
    """Evenly spaced places along one stretch."""

    def __init__(self, bins: Bins, blocks: Ints) -> None:
        breaks = bins.gaps >= UNLINKED
        along, chromosomes = np.cumsum(np.where(breaks, 0, bins.gaps)), np.cumsum(breaks)
        places = np.arange(STEP / 2, along[-1], STEP)
        self.right = np.searchsorted(along, places)
        self.left = self.right - 1
        self.blocks, self.chromosomes = blocks[self.left], chromosomes[self.left]
        self.lengths = np.bincount(self.chromosomes) * STEP

    def linked(self, lag: int) -> Ints:
        """The places that have one `lag` steps on, on the same chromosome."""
        return np.flatnonzero(self.chromosomes[:-lag] == self.chromosomes[lag:])


def count_pairs(grids: Sequence[Grid]) -> Floats:
    """Blocks x lags."""
    counts = np.zeros((jackknife.BLOCKS, len(LAGS)))
    for grid in grids:
        for column, lag in enumerate(LAGS):
            counts[:, column] += np.bincount(grid.blocks[grid.linked(lag)], minlength=len(counts))
    return counts


def sum_products(grids: Sequence[Grid], sides: Sequence[tuple[Floats, Floats]]) -> Floats:
    """Blocks x lags x pairs of haplotypes, from `Chains.one_sided`, about each pair's own mean."""
    lefts = [left[grid.left] for grid, (left, _) in zip(grids, sides, strict=True)]
    rights = [right[grid.right] for grid, (_, right) in zip(grids, sides, strict=True)]
    places = max(sum(map(len, lefts)), 1)
    for side in (lefts, rights):
        mean = sum(part.sum(axis=0, dtype=float) for part in side) / places
        for part in side:
            part -= mean
    sums = np.zeros((jackknife.BLOCKS, len(LAGS), lefts[0].shape[2]), np.float32)
    for grid, left, right in zip(grids, lefts, rights, strict=True):
        for column, lag in enumerate(LAGS):
            if len(linked := grid.linked(lag)):
                products = np.einsum("xkl,xkl->xl", left[:-lag], right[lag:])[linked]
                blocks, starts = np.unique(grid.blocks[linked], return_index=True)
                sums[blocks, column] += np.add.reduceat(products, starts)
    return sums


class Products(NamedTuple):
    """Blocks x lags, for the mean of a group and for that of its sources' donors."""

    group: Floats
    donors: Floats
    spread: Floats
    """Lags x lags: the covariance that differences between samples give to the two's difference."""

    @classmethod
    def of(cls, group: Floats, sources: Sequence[Floats], shares: Floats) -> "Products":
        """From blocks x lags x samples. A group of one is taken to vary as the donors do."""
        size = group.shape[2]
        spread = np.cov(group.sum(axis=0)) / size if size > 1 else np.zeros((len(LAGS),) * 2)
        donors = np.zeros(group.shape[:2])
        for each, share in zip(sources, shares, strict=True):
            donors += share * each.mean(axis=2)
            spread += share**2 * np.cov(each.sum(axis=0)) * (1 / each.shape[2] + (size == 1))
        return cls(group.mean(axis=2), donors, spread)


def fit_date(group: str, products: Products, counts: Floats, lengths: Floats) -> Date:
    """`counts` are from `count_pairs`, and `lengths` are the chromosomes'."""
    sums, background, spread = products
    seen, blocks = counts.sum(axis=0) > counts.max(axis=0), counts.any(axis=1)
    sums, background, counts = (each[blocks][:, seen] for each in (sums, background, counts))
    distances, count = STEP * LAGS[seen], len(counts)
    if seen.sum() < 3:
        return Date(group, None, None, None, np.nan, *np.zeros((3, 0)))
    curves, donors = (
        np.vstack([each.sum(axis=0), each.sum(axis=0) - each])
        / np.vstack([counts.sum(axis=0), counts.sum(axis=0) - counts])
        for each in (sums, background)
    )

    # Taking out a sample's own mean takes that mean's variance off every covariance.
    spans, repeats = np.unique(lengths, return_counts=True)
    tracts = GENERATIONS[:, None] * spans
    lost = 2 * (tracts + np.expm1(-tracts)) @ repeats / (GENERATIONS * lengths.sum()) ** 2
    shapes = np.exp(-GENERATIONS[:, None] * distances) - lost[:, None]
    best = np.full(count + 1, len(GENERATIONS) // 2)
    for _ in range(_ROUNDS):  # longer distances than a quarter of a tract add mostly noise
        weights = np.exp(-4 * GENERATIONS[best[0]] * distances) * np.gradient(distances)
        norms = shapes**2 @ weights
        # The donors' own covariance lasts as far as a tract does.
        own = donors * np.exp(-GENERATIONS[best, None] * distances)
        heights = (shapes * weights) @ (curves - own).T / norms[:, None]
        best = np.argmax(np.maximum(heights, 0) ** 2 * norms[:, None], axis=0)

    shape = shapes[best[0]]
    excess, errors = jackknife.ratio(sums - background, counts)
    each = shape * weights / counts.sum(axis=0)
    between = max(each @ spread[np.ix_(seen, seen)] @ each, 0)
    error = np.sqrt(np.square(errors @ (shape * weights)).sum() + between)
    p_value = float(stdtr(count - 1, -(excess @ (shape * weights)) / error)) if error else 1.0
    plotted = 100 * distances, curves[0], heights[best[0], 0] * shape + own[0]
    if p_value >= SIGNIFICANT or heights[best[0], 0] <= 0:
        return Date(group, None, None, None, p_value, *plotted)
    logs = np.log(GENERATIONS[best])
    half = jackknife.margin((count - 1) * logs[1:].var(), count)
    low, high = np.exp([logs[0] - half, logs[0] + half]).tolist()
    return Date(group, float(GENERATIONS[best[0]]), low, high, p_value, *plotted)

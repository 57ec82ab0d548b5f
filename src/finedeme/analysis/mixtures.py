"""Each population's copying profile as a mixture of the others'."""

from typing import NamedTuple

import numpy as np

from finedeme.analysis.profiles import (
    Distances,
    distances_between,
    labels_of,
    population_profiles,
    shares,
)
from finedeme.analysis.simplex import closest_to_zero
from finedeme.clustering.result import Clustering
from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.data.coancestry import Coancestry

ALL_SOURCES = 150
"""With more populations than this, a mixture draws on the `NEAREST_SOURCES` alone."""
NEAREST_SOURCES = 40


class Mixtures(NamedTuple):
    """The mixture of other populations that comes closest to each one."""

    populations: tuple[str, ...]
    """Their ids, such as "P1", in the order of the rows and columns."""
    weights: Floats
    """Targets x sources. A row adds up to 1, or is NaN where a fit could mean nothing."""
    misfit: Floats
    """The total variation distance from each target's profile to its mixture."""
    intermediate: Bools
    """Whether the target lies between its sources, as an admixed or a central population does.
    Where it does not, the weights only name its nearest relations."""


def mixtures(coancestry: Coancestry, populations: Clustering | Ints) -> Mixtures:
    """Fit each population's copying profile by the others', with weights that add up to 1.

    `populations` is a clustering, or each sample's population as a number from 0. A fit with as
    many sources as the profile has entries is exact whatever the data. It stands only if the
    target is `intermediate`. Otherwise a target with close relations is fitted with one source
    fewer, and any other gets no fit.
    """
    labels = labels_of(coancestry, populations)
    profiles = population_profiles(coancestry, labels)
    sizes = np.bincount(labels) if coancestry.donors is None else None
    return fit_mixtures(profiles, distances_between(profiles), sizes)


def fit_mixtures(profiles: Floats, distances: Distances, sizes: Ints | None) -> Mixtures:
    """`sizes` is None where the columns are donor groups, and not the populations themselves."""
    k = len(profiles)
    weights, misfit = np.full((k, k), np.nan), np.full(k, np.nan)
    intermediate = np.zeros(k, bool)
    for target in range(k if k > 2 else 0):
        sources = np.argsort(distances.values[target], kind="stable")
        sources = sources[sources != target][: k if k <= ALL_SOURCES else NEAREST_SOURCES]
        rows = profiles[[target, *sources]]
        if sizes is not None:  # no mixture explains the excess that drift makes it copy from itself
            rows = shares(np.delete(rows, target, axis=1))
        if not rows[0].any():
            continue
        gaps = (rows[1:] - rows[0]).T
        found = closest_to_zero(gaps)
        used = found > 0
        checkable = sizes is not None and sizes[target] > 1  # by its own column
        if checkable:
            intermediate[target] = _lies_between(profiles, target, sources[used], found[used])
        if used.sum() >= rows.any(axis=0).sum() and not intermediate[target]:
            left = np.abs(found @ profiles[sources] - profiles[target]).sum() / 2
            if not checkable or left >= distances.values[target, sources].mean() / 2:
                continue
            kept = used & (np.arange(len(found)) != np.where(used, found, np.inf).argmin())
            if not kept.any():
                continue
            sources, gaps = sources[kept], gaps[:, kept]
            found = closest_to_zero(gaps)
        weights[target] = 0
        weights[target, sources] = found
        misfit[target] = np.abs(gaps @ found).sum() / 2
    return Mixtures(distances.populations, weights, misfit, intermediate)


def _lies_between(profiles: Floats, target: int, sources: Ints, weights: Floats) -> bool:
    """The sign of the f3 statistic, taken on log coancestry and averaged over pairs of sources.

    On a tree it is positive, by the target's own drift. It uses the target's own column, which
    the fit never saw.
    """
    chosen = [target, *sources]
    cells = profiles[np.ix_(chosen, chosen)]
    if not cells.all():
        return False
    logs = np.log(cells)
    f3 = logs[0, 0] - logs[0, 1:] - logs[1:, :1] + logs[1:, 1:]
    np.fill_diagonal(f3, 0)
    return bool(weights @ f3 @ weights < 0)

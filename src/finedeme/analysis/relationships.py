"""How samples and populations relate: PCA, distances between profiles, and mixtures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.sparse.linalg import svds
from scipy.spatial.distance import pdist, squareform

from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry

COMPONENTS = 6
ALL_SOURCES = 150
"""With more populations than this, a mixture draws on the `NEAREST_SOURCES` alone."""
NEAREST_SOURCES = 40


def row_blocks(coancestry: Coancestry) -> Iterator[tuple[slice, Floats]]:
    """Copies of a few rows at a time, with the diagonal, which the model ignores, at zero."""
    for start in range(0, len(coancestry.names), 256):
        rows = slice(start, start + 256)
        block = np.array(coancestry.counts[rows], dtype=float)
        if coancestry.donors is None:
            np.fill_diagonal(block[:, rows], 0)
        yield rows, block


def population_totals(coancestry: Coancestry, labels: Ints) -> Floats:
    """Chunks that each population copies from each population, or from each donor group."""
    k = labels.max() + 1
    totals = np.zeros((k, len(coancestry.donors or range(k))))
    order = np.argsort(labels)
    starts = np.searchsorted(labels[order], np.arange(k))
    for rows, block in row_blocks(coancestry):
        if coancestry.donors is None:
            block = np.add.reduceat(block.take(order, axis=1), starts, axis=1)
        np.add.at(totals, labels[rows], block)
    return totals


def shares(counts: Floats) -> Floats:
    total = counts.sum(axis=1, keepdims=True)
    return counts / np.where(total > 0, total, 1)


class Components(NamedTuple):
    scores: Floats
    explained: Floats
    """Each component's share of the variance."""

    def title(self, component: int) -> str:
        return f"PC{component + 1} ({self.explained[component]:.1%})"


def principal_components(coancestry: Coancestry) -> Components:
    """PCA of the rows as shares of their totals, the diagonal taken as its column's mean.

    Always `COMPONENTS` of them; those that a small matrix lacks are zero.
    """
    n = len(coancestry.names)
    square = coancestry.donors is None
    small = min(coancestry.counts.shape) <= 200
    means = sum(shares(block).sum(axis=0) for _, block in row_blocks(coancestry)) / (n - square)
    centred = np.empty(coancestry.counts.shape, dtype=float if small else np.float32)
    variance = 0.0
    for rows, block in row_blocks(coancestry):
        block = shares(block) - means
        if square:
            np.fill_diagonal(block[:, rows], 0)
        centred[rows] = block
        variance += np.vdot(block, block)
    scores = np.zeros((n, COMPONENTS))
    if variance < 1e-24:  # identical rows, up to rounding
        return Components(scores, np.zeros(COMPONENTS))
    if small:
        vectors, values, _ = np.linalg.svd(centred, full_matrices=False)
    else:
        centred /= np.sqrt(variance)  # ARPACK's tolerance has an absolute floor
        start = np.random.default_rng(0).standard_normal(min(centred.shape))
        vectors, values, _ = svds(
            centred, COMPONENTS, ncv=30, tol=0.01, v0=np.asarray(start, np.float32)
        )
        values = values * np.sqrt(variance)
    leading = np.argsort(-values)[:COMPONENTS]
    scores[:, : len(leading)] = vectors[:, leading] * values[leading]
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(COMPONENTS)])
    return Components(scores, (scores**2).sum(axis=0) / variance)


def total_variation(totals: Floats) -> Floats:
    """The distance between each two populations' copying profiles, from 0 to 1."""
    return squareform(pdist(shares(totals), "cityblock")) / 2


class Mixtures(NamedTuple):
    weights: Floats
    """Targets by sources. A row adds up to 1, or to 0 where the target copies only itself."""
    misfit: Floats
    """The total variation distance from each target's profile to its mixture."""


def mixtures(totals: Floats, distances: Floats, *, own_columns: bool) -> Mixtures:
    """Each profile as the least-squares mixture of the others, with weights that add up to 1.

    With `own_columns`, the target is left out as a donor too: no mixture can explain the excess
    that drift makes it copy from itself.
    """
    k = len(totals)
    weights, misfit = np.zeros((k, k)), np.full(k, np.nan)
    for target in range(k):
        sources = np.argsort(distances[target], kind="stable")
        sources = sources[sources != target][: k if k <= ALL_SOURCES else NEAREST_SOURCES]
        counts = totals[[target, *sources]]
        profiles = shares(np.delete(counts, target, axis=1) if own_columns else counts)
        if not profiles[0].any():
            continue
        gaps = (profiles[1:] - profiles[0]).T
        # The solution of [gaps; 1] w = [0; 1], rescaled, is the exact optimum on the simplex.
        system = np.vstack([gaps / (np.abs(gaps).max() or 1), np.ones(len(sources))])
        goal = np.append(np.zeros(len(gaps)), 1)
        solution = nnls(system, goal, maxiter=50 * len(sources))[0]
        weights[target, sources] = solution / solution.sum()
        misfit[target] = np.abs(gaps @ weights[target, sources]).sum() / 2
    return Mixtures(weights, misfit)

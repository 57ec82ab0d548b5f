"""Starting partitions, from the leading principal components of the copying profiles."""

import numpy as np

from finedeme.clustering.mcmc import state
from finedeme.clustering.problem import Problem
from finedeme.data.arrays import Floats, Ints

_COMPONENTS = 96
_POWER_STEPS = 2
_LLOYD_STEPS = 5


def embed(problem: Problem) -> Floats:
    """The movable units' coordinates, by a randomised SVD in O(N^2)."""
    n, units = problem.movable, problem.units
    profiles = problem.flows.get()[:, 0 : 2 * n : 2].astype(np.float32)
    profiles /= np.maximum(units[:n, state.RECEIVED], 1e-30).astype(np.float32)
    np.sqrt(profiles, out=profiles)  # evens out the variance of counts, and tames relatives
    if not len(problem.donated):  # a zero diagonal would set each unit apart from all others
        profiles[np.arange(n), np.arange(n)] = profiles[:n].sum(axis=1) / max(1, n - 1)
    profiles -= profiles.mean(axis=1, keepdims=True)
    rank = min(_COMPONENTS, *profiles.shape)
    basis = np.random.default_rng(0).standard_normal((n, rank), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(profiles.T @ np.linalg.qr(profiles @ basis)[0])[0]
    _, strengths, directions = np.linalg.svd(profiles @ basis, full_matrices=False)
    return (basis @ directions.T * strengths).astype(float)


def k_means(points: Floats, k: int, rng: np.random.Generator) -> Ints:
    """Exactly k groups, from seeds spread as k-means++ spreads them."""
    points = points[:, : max(1, k - 1)]
    norms = (points**2).sum(axis=1)
    seeds: list[int] = []
    nearest = np.full(len(points), 4 * norms.max())
    for _ in range(k):
        chances = np.maximum(nearest, 1e-30)
        chances[seeds] = 0
        seeds.append(seed := int(rng.choice(len(points), p=chances / chances.sum())))
        nearest = np.minimum(nearest, norms + norms[seed] - 2 * points @ points[seed])
    centres = points[seeds]
    for _ in range(_LLOYD_STEPS):
        labels = np.argmin((centres**2).sum(axis=1) - 2 * points @ centres.T, axis=1)
        labels[seeds] = np.arange(k)  # no group may empty
        centres = np.zeros_like(centres)
        np.add.at(centres, labels, points)
        centres /= np.bincount(labels)[:, None]
    return labels

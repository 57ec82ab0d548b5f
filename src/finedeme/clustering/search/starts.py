"""Starting partitions, from the leading principal components of the copying profiles."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from finedeme.clustering.problem import Problem
from finedeme.data.arrays import Floats, Ints

_COMPONENTS = 96
_STRIP = 256  # rows
_POWER_STEPS = 2
_LLOYD_STEPS = 5


def embed(problem: Problem, units: Ints, components: int = _COMPONENTS) -> Floats:
    """These units' coordinates, by a randomised SVD in O(N^2)."""
    n, flows = len(units), problem.flows.get()
    profiles = np.empty((len(flows), n), np.float32)
    for start in range(0, len(flows), _STRIP):
        profiles[start : start + _STRIP] = flows[start : start + _STRIP, 2 * units]
    profiles /= np.maximum(problem.units["received"][units], 1e-30).astype(np.float32)
    np.sqrt(profiles, out=profiles)  # evens out the variance of counts, and tames relatives
    if not len(problem.donated):  # a zero diagonal would set each unit apart from all others
        profiles[units, np.arange(n)] = profiles.sum(axis=1)[units] / max(1, n - 1)
    profiles -= profiles.mean(axis=1, keepdims=True)
    rank = min(components, *profiles.shape)
    basis = np.random.default_rng(0).standard_normal((n, rank), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(profiles.T @ np.linalg.qr(profiles @ basis)[0])[0]
    _, strengths, directions = np.linalg.svd(profiles @ basis, full_matrices=False)
    return (basis @ directions.T * strengths).astype(float)


def k_means(points: Floats, k: int, rng: np.random.Generator) -> Ints:
    """Exactly k groups."""
    points = points[:, : max(1, k - 1)]
    # Seeding by k-means++ divides by zero if fewer than k points differ.
    points = points + rng.normal(0, 1e-9, points.shape)
    with warnings.catch_warnings(action="ignore"):  # of empty groups
        labels = kmeans2(points, k, _LLOYD_STEPS, minit="++", check_finite=False, seed=rng)[1]
    for empty in np.setdiff1d(np.arange(k), labels):
        labels[np.argmax(labels == np.bincount(labels).argmax())] = empty
    return np.asarray(labels)

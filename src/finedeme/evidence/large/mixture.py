"""Each member's chance of being in each part, from the chances of those that it is like."""

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.linalg import qr
from scipy.special import softmax

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence.large.graph import Graph

_LLOYD_STEPS = 15
_MOST_STEPS = 20
_SETTLED = 0.002  # of the members change parts in a step
_NEGLIGIBLE = -50  # a log chance; lower ones would be subnormal numbers, which are slow


def first_parts(points: Floats) -> Ints:
    """K-means with one part more than there are axes, from points that lie far apart."""
    ones = np.full((len(points), 1), len(points) ** -0.5, points.dtype)
    points = np.hstack([ones, points])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    pivots = qr(points.T, mode="r", pivoting=True, check_finite=False)[1][: points.shape[1]]
    labels = kmeans2(points, points[pivots], _LLOYD_STEPS, minit="matrix", check_finite=False)[1]
    return np.asarray(labels)


def chances_of(scores: Floats) -> Floats:
    return np.asarray(softmax(np.maximum(scores - scores.max(axis=1)[:, None], _NEGLIGIBLE), 1))


def refine(graph: Graph, chances: Floats) -> Floats:
    """Members x parts: log chances, up to a constant for each member.

    This is belief propagation. A member's sums of likeness to the parts are taken as normal about
    its part's means, which are fitted by regression on the chances that the other blocks give.
    """
    (n, k), blocks = chances.shape, len(graph.products)
    sums, means = np.zeros((blocks, n, k), np.float32), np.zeros((blocks, k, k), np.float32)
    weights, offsets = np.zeros((k, k), np.float32), np.zeros((blocks, k), np.float32)
    for step in range(_MOST_STEPS):
        sizes = np.maximum(chances.sum(axis=0), 1e-3)
        noise = np.zeros((k, k))
        for block, rest in graph.walk(sums):
            prior = np.log(sizes) - np.delete(offsets, graph.near(block), axis=0).sum(axis=0)
            known = chances_of(rest @ weights + prior) if step else chances
            sums[block] = own = graph.products[block](known)
            means[block] = np.linalg.lstsq(known.T @ known, known.T @ own)[0]
            for other in range(graph.near(block).start, block + 1):
                products = own.T @ sums[other] - (means[block].T * sizes) @ means[other]
                noise += (products + products.T) / (2 * n if other == block else n)
        weights = (_inverse(noise) @ means.sum(axis=0).T).astype(np.float32)
        offsets = np.einsum("bkf,fk->bk", means, weights) / 2
        scores = sums.sum(axis=0) @ weights - offsets.sum(axis=0) + np.log(sizes)
        before, chances = chances, chances_of(scores)
        if np.abs(chances - before).sum() < 2 * _SETTLED * n:
            break
    return np.asarray(scores)


def _inverse(noise: Floats) -> Floats:
    """Without the directions in which nothing varies: a member's sums add up to 0."""
    variances, axes = np.linalg.eigh(noise)
    kept = variances > 1e-5 * variances[-1]
    return np.asarray(axes[:, kept] / variances[kept] @ axes[:, kept].T)

"""Testing and dividing a large group on the graph of who copies from whom.

In a large study each sample copies from few of the others, so a sample of the group keeps few of
its links. The whole graph is used instead: its main axes are found in one half of the genome, and
tested in the other.
"""

import numpy as np
from numpy.random import Generator
from scipy.cluster.vq import kmeans2
from scipy.linalg import qr
from scipy.sparse import csr_array

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence.likeness import Painted
from finedeme.evidence.shuffle import compare

MOST_AXES = 128
"""A group with more populations than this is divided in stages."""
_MEMBERS_PER_AXIS = 50
_LINKS = 480  # of a sample, in half of the genome
_POWER_STEPS = 10
_LLOYD_STEPS = 15


def divide(
    painted: Painted, members: Ints, level: float, rng: Generator
) -> tuple[float, Ints | None]:
    """The p-value of "one population" and, if it fails, a part for each of the members."""
    pieces = np.arange(len(painted.source.names))
    first, second = np.split(pieces, [painted.starts[painted.blocks // 2]])
    axes = _axes(_links(painted, members, first), rng)
    held_out = _links(painted, members, second)

    def strengths(axes: Floats) -> tuple[Floats, Floats]:
        products = axes.T @ (held_out @ axes)
        return np.linalg.eigh(products + products.T)

    values, turns = strengths(axes)
    found = compare(values[-1], lambda: strengths(rng.permutation(axes))[0][-1], level)
    if found.p_value > level:
        return found.p_value, None
    return found.p_value, _parts(axes @ turns[:, values > found.highest])


def _links(painted: Painted, members: Ints, pieces: Ints) -> csr_array:
    """Each member's strongest donors among the members in these blocks, as shares of its total."""
    source, n = painted.source, len(members)
    assert source.columns is not None and source.width is not None
    places = np.full(source.width, -1, np.int32)
    places[members] = np.arange(n)
    each = min(max(_LINKS // len(pieces), 1), source.values.shape[2])
    donors = np.empty((n, len(pieces), each), np.int32)
    shares = np.empty(donors.shape, np.float32)
    for slot, piece in enumerate(pieces):
        columns = places[source.columns[piece][members]]
        values = source.values[piece][members].astype(np.float32) * (columns >= 0)
        top = np.argpartition(values, -each, axis=1)[:, -each:]
        donors[:, slot] = np.maximum(np.take_along_axis(columns, top, axis=1), 0)
        shares[:, slot] = np.take_along_axis(values, top, axis=1)
    shares /= np.maximum(shares.sum(axis=(1, 2), keepdims=True), 1e-30)
    starts = np.arange(n + 1, dtype=np.int32) * donors[0].size
    return csr_array((shares.ravel(), donors.ravel(), starts), (n, n))


def _axes(links: csr_array, rng: Generator) -> Floats:
    """An orthonormal basis of the leading eigenvectors, less the constant one."""
    n = links.shape[0]
    axes = rng.standard_normal((n, min(MOST_AXES, n // _MEMBERS_PER_AXIS + 1)), np.float32)
    for _ in range(_POWER_STEPS):
        axes = links @ axes
        axes -= axes.mean(axis=0)
        axes = np.ascontiguousarray(qr(axes, mode="economic", check_finite=False)[0])
    return axes


def _parts(points: Floats) -> Ints:
    """K-means with one part more than there are axes, from points that lie far apart."""
    ones = np.full((len(points), 1), len(points) ** -0.5, points.dtype)
    points = np.hstack([ones, points])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    pivots = qr(points.T, mode="r", pivoting=True, check_finite=False)[1][: points.shape[1]]
    labels = kmeans2(points, points[pivots], _LLOYD_STEPS, minit="matrix", check_finite=False)[1]
    return np.asarray(labels)

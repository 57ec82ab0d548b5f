"""Whether a bare matrix's c is too small for the scatter of its own cells.

The scatter is what is left between and within the populations found at that c, so no structure
that the model can see passes for it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from finedeme.clustering.checks import c_of
from finedeme.clustering.model import Model
from finedeme.clustering.search import best_partition
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.evidence.counts import among
from finedeme.evidence.groups import LEVEL
from finedeme.evidence.shuffle import SMALLEST, centre

TOLERATED = 1.5
"""Some structure always passes for scatter. This is halfway from a right c to one that lacks the
factor 2 for a symmetric matrix, as RADpainter's does."""
_MOST = 1000


class Scatter(NamedTuple):
    c: float
    """The c that is right for normal noise of this variance."""
    freedom: float
    skew: float
    """Of the spectrum, which few loci for the samples bring. Its edge moves from 2 to 2 + skew."""


def raised_c(coancestry: Coancestry) -> float:
    """The matrix's own c or, if noise alone would make populations at that, one that is enough."""
    c = own = c_of(coancestry, Model())
    if coancestry.donors is not None or len(coancestry.names) < 2 * SMALLEST:
        return own
    some = np.random.default_rng(0).permutation(np.argsort(coancestry.names))[:_MOST]
    matrix = among(coancestry, some)
    both = matrix.counts.astype(float) + matrix.counts.T
    # Far too small a c leaves nearly every sample alone, and so no scatter to measure.
    while (scatter := _scatter(both, best_partition(matrix, Model(c=c), seed=0))).freedom < len(
        some
    ):
        c *= 2
    if scatter.c <= own * max(TOLERATED, chdtri(scatter.freedom, LEVEL) / scatter.freedom):
        return own
    return max(2 * own, scatter.c * (1 + scatter.skew / 2) ** 2)


def _scatter(both: Floats, labels: Ints) -> Scatter:
    """Of a matrix plus its transpose, less each sample's mean with each population."""
    own = np.eye(labels.max() + 1)[labels]
    sizes, free = own.sum(axis=0), len(labels) - own.shape[1]
    rows = (both - np.diag(both.diagonal())) @ own / np.maximum(sizes - own, 1)
    means = (own.T @ rows / sizes[:, None])[np.ix_(labels, labels)]
    residuals = both - rows[:, labels] - rows[:, labels].T + means
    for members in own.T > 0:
        within = np.ix_(members, members)
        residuals[within] = centre(both[within]) * (members.sum() > 3)
    between = (free**2 - ((sizes - 1) ** 2).sum()) / 2
    freedom = between + np.maximum(sizes * (sizes - 3) / 2, 0).sum()
    residuals /= np.sqrt(np.maximum(means, 1e-300))
    squares = float(np.vdot(residuals, residuals))
    if not (freedom and squares):
        return Scatter(0, freedom, 0)
    skew = np.vdot(residuals @ residuals, residuals) / free / (squares / free) ** 1.5
    return Scatter(float(squares / 2 / freedom), freedom, max(float(skew), 0))

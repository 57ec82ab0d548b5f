"""Whether a bare matrix's c is too small for the scatter of its own cells."""

import numpy as np

from finedeme.clustering.checks import c_of
from finedeme.clustering.model import Model
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.evidence.shuffle import centre, robust_spread

TOLERATED = 1.5
"""Some structure always passes for scatter. This is halfway from a right c to one that lacks the
factor 2 for a symmetric matrix, as RADpainter's does."""
FEWEST = 12
_MOST = 2000


def raised_c(coancestry: Coancestry) -> float:
    """The matrix's own c or, if noise alone would make populations at that, one that is enough."""
    own, n = c_of(coancestry, Model()), len(coancestry.names)
    if coancestry.donors is not None or n < FEWEST:
        return own
    rng = np.random.default_rng(0)
    some = rng.permutation(np.argsort(coancestry.names))[:_MOST]
    both = coancestry.counts[np.ix_(some, some)].astype(float)
    both = both + both.T
    # Partners are chosen within each half, so that they cannot fit the noise between the halves.
    halvings = (np.array_split(rng.permutation(len(some)), 2) for _ in range(_MOST // len(some)))
    scatter = robust_spread(np.concatenate([_tetrads(both, *pair).ravel() for pair in halvings]))
    if not scatter > 0:
        return own

    # Few loci for the samples skew the spectrum, which moves its edge from 2 to 2 + skew.
    everyone = np.arange(len(some))
    noise = np.clip(_tetrads(both, everyone, everyone) / scatter, -3, 3)
    skew = np.vdot(noise @ noise, noise) / len(some) / (np.vdot(noise, noise) / len(some)) ** 1.5
    needed = float(scatter * (1 + np.clip(skew, 0, 1) / 2)) ** 2
    return needed if needed > TOLERATED * own else own


def _partners(both: Floats, samples: Ints) -> Ints:
    """For each sample, the one whose row differs least, their own columns aside."""
    rows = centre(both[np.ix_(samples, samples)])
    squares = (rows**2).sum(axis=1, keepdims=True) - rows**2
    distances = squares + squares.T - 2 * rows @ rows.T
    np.fill_diagonal(distances, np.inf)
    return samples[distances.argmin(axis=1)]


def _tetrads(both: Floats, rows: Ints, columns: Ints) -> Floats:
    """See `tetrads`. Scaled to a variance of c; 0 where the two pairs share a sample."""
    across, down = (rows, _partners(both, rows)), (columns, _partners(both, columns))
    a, b, c, d = (both[np.ix_(i, j)] for i in across for j in down)
    apart = np.logical_and.reduce([i[:, None] != j for i in across for j in down])
    return np.asarray((a - b - c + d) * apart / np.sqrt(np.maximum(a + b + c + d, 1e-300)))

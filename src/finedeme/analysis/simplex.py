"""Least squares over weights that are not negative and add up to 1."""

import numpy as np
from scipy.optimize import nnls

from finedeme.data.arrays import Floats


def closest_to_zero(gaps: Floats) -> Floats:
    """The mixture of the columns that is closest to zero.

    The solution of [gaps; 1] w = [0; 1], rescaled, is the exact optimum on the simplex.
    """
    system = np.vstack([gaps / (np.abs(gaps).max() or 1), np.ones(gaps.shape[1])])
    solution = nnls(system, np.append(np.zeros(len(gaps)), 1), maxiter=50 * gaps.shape[1])[0]
    return solution / solution.sum()

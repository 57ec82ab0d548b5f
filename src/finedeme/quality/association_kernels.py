"""How strongly each variant goes with a division of the samples."""

import numpy as np

from finedeme.data.arrays import Floats
from finedeme.execution.jit import vector_kernel


@vector_kernel
def associate(residuals: Floats, typed: Floats, axes: Floats, scores: Floats) -> None:
    """Fill `scores` (axes x variants) with chi-squares; NaN where an axis has no contrast.

    The variance is White's where that is the larger, since a variant may vary in only one
    species. Otherwise it lies a third of the way from the pooled one to White's, which comes
    close to the likelihood ratio, and so gives due weight to a group that has no variation.
    """
    zero = np.float32(0)
    for variant in range(len(residuals)):
        values, known = residuals[variant], typed[variant]
        count = total = zero
        for i in range(len(values)):
            count += known[i]
            total += known[i] * values[i]
        mean = total / count
        for number in range(len(axes)):
            axis = axes[number]
            total = zero
            for i in range(len(values)):
                total += known[i] * axis[i]
            centre = total / count
            contrast = product = squares = zero
            for i in range(len(values)):
                x, y = known[i] * (axis[i] - centre), known[i] * (values[i] - mean)
                contrast += x * x
                product += x * y
                squares += y * y
            slope, robust = product / contrast, zero
            for i in range(len(values)):
                x = known[i] * (axis[i] - centre)
                term = x * (values[i] - mean - slope * x)
                robust += term * term
            variance = max((2 * contrast * squares / count + robust) / 3, robust)
            scores[number, variant] = product * product / variance if variance > 1e-12 else np.nan

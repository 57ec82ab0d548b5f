"""Principal components of the coancestry matrix."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import svds

from finedeme.analysis.profiles import row_blocks, shares
from finedeme.data.arrays import Bools, Floats
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError

COMPONENTS = 10
_DENSE = 200
"""Up to this many rows or columns, a full decomposition is the quicker."""


class Components(NamedTuple):
    """Where the samples lie along the main axes of variation."""

    names: tuple[str, ...]
    scores: Floats
    """Samples x components. Components that a small matrix lacks are zero."""
    explained: Floats
    """Each component's share of the variance."""

    def title(self, component: int) -> str:
        return f"PC{component + 1} ({self.explained[component]:.1%})"


def pca(coancestry: Coancestry, components: int = COMPONENTS) -> Components:
    """The principal components of what samples copy, each row as shares of its total.

    Relatives who were held out of the clustering do not shape the axes, but are placed on them.
    """
    if components < 1:
        raise InputError(f"components must be at least 1, not {components}")
    held_out = set(coancestry.quality.held_out)
    fitted = np.array([name not in held_out for name in coancestry.names])
    rows = _centred(coancestry, fitted)
    basis = rows if fitted.all() else rows[fitted]
    variance = float(np.einsum("ij,ij->", basis, basis, dtype=float))
    scores, explained = np.zeros((len(rows), components)), np.zeros(components)
    if variance > 1e-24:  # or the rows are identical, up to rounding
        rows /= np.sqrt(variance)  # ARPACK's tolerance has an absolute floor
        if basis is not rows:
            basis /= np.sqrt(variance)
        values, axes = _leading(basis, components)
        scores[:, : len(values)] = (rows @ axes.T) * np.sqrt(variance)
        explained[: len(values)] = values**2
        scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(components)])
    return Components(coancestry.names, scores, explained)


def _centred(coancestry: Coancestry, fitted: Bools) -> Floats:
    """Every sample's shares of the `fitted` donors, less the means of the `fitted` samples."""
    square = coancestry.donors is None
    donors = fitted if square and not fitted.all() else slice(None)
    width = int(fitted.sum()) if square else coancestry.counts.shape[1]
    rows = np.empty(
        (len(fitted), width), float if min(len(fitted), width) <= _DENSE else np.float32
    )
    for part, block in row_blocks(coancestry):
        rows[part] = shares(block[:, donors])
    if square:
        # A sample is as like itself as its closest recipient is. With less on the diagonal, a
        # pair of relatives would differ in just their two columns, and get an axis that parts them.
        closest = rows.max(axis=0, where=fitted[:, None], initial=0)
        if not fitted.all():  # nor may the relative who stayed in pull the other off the plot
            total = np.minimum(rows[~fitted], closest).sum(axis=1, keepdims=True)
            rows[~fitted] = np.minimum(rows[~fitted] / np.where(total > 0, total, 1), closest)
        rows[np.flatnonzero(fitted), np.arange(width)] = closest
        rows /= np.maximum(rows.sum(axis=1, keepdims=True, dtype=float), 1e-30)
    rows -= rows.mean(axis=0, where=fitted[:, None], dtype=float)
    return rows


def _leading(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest singular values, with their right vectors as rows."""
    if min(matrix.shape) <= max(_DENSE, 4 * count):
        _, values, axes = np.linalg.svd(matrix, full_matrices=False)
    else:
        start = np.random.default_rng(0).standard_normal(min(matrix.shape)).astype(matrix.dtype)
        _, values, axes = svds(matrix, count, ncv=max(30, 3 * count), tol=0.01, v0=start)
    leading = np.argsort(-values)[:count]
    return values[leading], axes[leading]

"""Principal components of the coancestry matrix."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator, svds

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
        share = self.explained[component]
        return f"PC{component + 1} ({share:{'.3%' if 1e-9 < share < 0.001 else '.1%'}})"


def pca(coancestry: Coancestry, components: int = COMPONENTS) -> Components:
    """The principal components of what samples copy, each row as shares of its total.

    Relatives who were held out of the clustering do not shape the axes, but are placed on them.
    """
    if components < 1:
        raise InputError(f"components must be at least 1, not {components}")
    held_out = set(coancestry.quality.held_out)
    fitted = np.array([name not in held_out for name in coancestry.names])
    centre = _centred_sparse if coancestry.sparse else _centred
    rows, basis, variance = centre(coancestry, fitted)
    scores, explained = np.zeros((len(fitted), components)), np.zeros(components)
    if variance > 1e-24:  # or the rows are identical, up to rounding
        values, axes = _leading(basis, variance, components)
        scores[:, : len(values)] = rows @ axes.T
        explained[: len(values)] = values**2 / variance
        scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(components)])
    return Components(coancestry.names, scores, explained)


def _centred(coancestry: Coancestry, fitted: Bools) -> tuple[Any, Any, float]:
    """Every sample's shares of the `fitted` donors, less the means of the `fitted` samples; the
    rows of those samples; and their sum of squares."""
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
    basis = rows if fitted.all() else rows[fitted]
    return rows, basis, float(np.einsum("ij,ij->", basis, basis, dtype=float))


def _centred_sparse(coancestry: Coancestry, fitted: Bools) -> tuple[Any, Any, float]:
    """The same as operators, since centring would fill the matrix."""
    rows = csr_array(coancestry.counts)[:, np.flatnonzero(fitted)]
    lengths, width = np.diff(rows.indptr), rows.shape[1]

    def rescale(matrix: Any, totals: Floats) -> None:
        matrix.data /= (
            np.where(totals > 0, totals, 1).astype(matrix.dtype).repeat(np.diff(matrix.indptr))
        )

    rescale(rows, rows.sum(axis=1))
    closest, inside = np.zeros(width, rows.dtype), np.repeat(fitted, lengths)
    np.maximum.at(closest, rows.indices, rows.data * inside)
    if not fitted.all():
        capped = np.minimum(rows.data, closest[rows.indices])
        totals = csr_array((capped, rows.indices, rows.indptr), rows.shape).sum(axis=1)
        del capped
        rescale(rows, np.where(fitted, 1, totals))
        rows.data = np.minimum(rows.data, closest[rows.indices])
    diagonal = np.array([np.flatnonzero(fitted), np.arange(width)], rows.indices.dtype)
    rows = rows + csr_array((closest, tuple(diagonal)), rows.shape)
    rescale(rows, rows.sum(axis=1))
    basis = rows if fitted.all() else rows[np.flatnonzero(fitted)]
    means = (basis.T @ np.full(width, 1 / width)).astype(rows.dtype)

    def less_means(matrix: Any) -> LinearOperator:
        transposed = matrix.T
        return LinearOperator(
            matrix.shape,
            lambda axis: matrix @ axis - means @ axis,
            lambda scores: transposed @ scores.ravel() - means * scores.sum(),
            dtype=matrix.dtype,
        )

    squares = np.einsum("i,i->", basis.data, basis.data, dtype=float) - width * means @ means
    return less_means(rows), less_means(basis), float(squares)


def _leading(matrix: Any, variance: float, count: int) -> tuple[Floats, Floats]:
    """The largest singular values, with their right vectors as rows."""
    if min(matrix.shape) <= max(_DENSE, 4 * count):
        whole = matrix if isinstance(matrix, np.ndarray) else matrix @ np.eye(matrix.shape[1])
        _, values, axes = np.linalg.svd(whole, full_matrices=False)
    else:
        start = np.random.default_rng(0).standard_normal(min(matrix.shape)).astype(matrix.dtype)
        scale = matrix.dtype.type(variance**-0.5)  # ARPACK's tolerance has an absolute floor
        scaled = aslinearoperator(matrix) * scale
        _, values, axes = svds(scaled, count, ncv=max(30, 3 * count), tol=0.01, v0=start)
        values = values / scale
    leading = np.argsort(-values)[:count]
    return values[leading], axes[leading]

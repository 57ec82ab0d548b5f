"""The noise in a matrix, from its tetrads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints

MIN_TETRAD_SAMPLES = 12
TETRAD_KEPT = 0.8


def entry_variance(matrix: Floats) -> float:
    """The variance of roughly normal noise in a matrix, whatever populations it holds."""
    if len(matrix) < MIN_TETRAD_SAMPLES:
        return 0.0
    small_squares_of_a_normal = 0.4377
    contrasts = [tetrads.of(matrix) for tetrads in _tetrads(matrix)]
    return _small_squares(contrasts) / small_squares_of_a_normal / 4


class _Tetrads(NamedTuple):
    """Contrasts x[i, j] - x[i', j] - x[i, j'] + x[i', j'], where i' is the sample most like i.

    Structure cancels if either i' or j' is from the right population; noise of every origin stays.
    """

    rows: Ints
    like_rows: Ints
    columns: Ints
    like_columns: Ints

    def of(self, matrix: Floats) -> Floats:
        differences = matrix[self.rows] - matrix[self.like_rows]
        return (differences[:, self.columns] - differences[:, self.like_columns]).ravel()


def _tetrads(matrix: Floats) -> Iterator[_Tetrads]:
    """Rows from one half of the samples and columns from the other, for several halvings.

    Likeness is judged within a half, so it cannot fit the noise in the entries that are contrasted.
    """
    n = len(matrix)
    rng = np.random.default_rng(0)
    for _ in range(int(np.clip(2000 // n, 8, 64))):
        rows, columns = np.array_split(rng.permutation(n), 2)
        yield _Tetrads(rows, _most_alike(matrix, rows), columns, _most_alike(matrix, columns))


def _most_alike(matrix: Floats, samples: Ints) -> Ints:
    """For each of `samples`, the other one whose row differs least, their own columns aside."""
    rows = matrix[samples[:, None], samples].astype(float)
    np.fill_diagonal(rows, 0)
    rows -= rows.sum(axis=1, keepdims=True) / (len(rows) - 1)
    np.fill_diagonal(rows, 0)
    squares = rows**2
    outside = squares.sum(axis=1, keepdims=True) - squares
    distances = outside + outside.T - 2 * rows @ rows.T
    np.fill_diagonal(distances, np.inf)
    return samples[distances.argmin(axis=1)]


def _small_squares(contrasts: list[Floats]) -> float:
    squares = np.concatenate(contrasts) ** 2
    kept = int(TETRAD_KEPT * len(squares))
    return float(np.partition(squares, kept)[:kept].mean(dtype=float))

"""Estimating c: how much more the counts vary than a multinomial would.

Too small a c invents populations, and too large a one hides them.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.painting.locuswise import margin

SYMMETRY = 2.0
"""The matrix is nearly symmetric, so the model counts each pair's evidence twice."""
MIN_TETRAD_SAMPLES = 12
TETRAD_KEPT = 0.8
"""The share of tetrads that is averaged. The largest are those that structure reaches."""


class Noise(NamedTuple):
    """The size and shape of the chance variation in a matrix."""

    variance: float
    """Of one entry with nothing missing, from the scatter between blocks."""
    linkage: float
    """How many times greater the variance is than the blocks show."""
    entry_skew: float
    spectrum_skew: float


class Inflation(NamedTuple):
    """The factors of c."""

    dispersion: float
    """The variance of an entry over the mean entry."""
    linkage: float
    gaps: float
    margin: float

    @property
    def c(self) -> float:
        return SYMMETRY * math.prod(self)


def estimate(counts: Floats, probe: Ints, noise: Noise, gaps: float) -> Inflation:
    """The factors of c for a matrix whose noise was measured on the samples `probe`."""
    n = len(counts)
    bare = Inflation(noise.variance * n * (n - 1) / float(counts.sum()), noise.linkage, gaps, 1.0)
    # Linkage that the blocks miss hides skew too, and more so where its strength is uneven.
    entry_skew, spectrum_skew = (
        noise.linkage * noise.entry_skew,
        noise.linkage * noise.spectrum_skew,
    )
    broad = margin.for_broad_splits(spectrum_skew)
    # Two poor samples share fewer loci than either does with the rest.
    limit = margin.within_chance(entry_skew, spectrum_skew) * math.sqrt(gaps)
    groups = margin.ChanceGroups(counts, probe, noise.variance * noise.linkage * gaps)
    narrow = groups.c_that_holds(margin.largest_group(noise.linkage), limit * bare.c) / bare.c
    if narrow > broad:
        main = margin.c_of_main_split(counts) / bare.c
        if main * math.sqrt(gaps) > broad:  # real structure: better a stray pair than to lose it
            narrow = min(narrow, margin.SPARED * main)
    return bare._replace(margin=max(broad, narrow))


def from_gaps(overlap: Floats, loci: int) -> float:
    """How much missing data adds to the variance of the worst sample's counts."""
    worst = max((1 / row).sum() - 1 / row[i] for i, row in enumerate(overlap))
    return float(worst * loci / (len(overlap) - 1))


def measure_noise(sums: Floats, both: Floats, scale: Floats, loci: int, samples: int) -> Noise:
    """From each block's `sums` of shares and count of loci typed in `both`, for some samples.

    `scale` turns a recipient's mean share into counts. `sums` is overwritten.
    """
    blocks, n, _ = sums.shape
    overlap = both.sum(axis=0)
    off_diagonal = (1 - np.eye(n)) * scale[:, None]
    mean = sums.sum(axis=0) / overlap
    counts = mean * off_diagonal
    # Each block's part in the counts' error, as it would be with nothing missing.
    errors = sums
    errors -= both * mean
    errors *= (off_diagonal / np.sqrt(overlap * loci * (blocks - 1) / blocks)).astype(sums.dtype)
    second = sum(float(np.vdot(block, block)) for block in errors)
    if not second:
        return Noise(0, 1, 0, 0)
    third = sum(float(np.vdot(block, block * block)) for block in errors)
    triangles = sum(float(np.vdot(block.T, block @ block)) for block in errors)
    variance = second / (n * (n - 1))
    entry_skew = third / (n * (n - 1)) / variance**1.5
    spectrum_skew = triangles / (n * (n - 1) * (n - 2)) / variance**1.5 * np.sqrt(samples)

    errors *= np.sqrt(loci / overlap)
    linkage = hidden_linkage(counts, errors)
    return Noise(variance, linkage, entry_skew, float(spectrum_skew))


def hidden_linkage(counts: Floats, errors: Floats) -> float:
    """The variance that the matrix itself shows, over that which its blocks' errors explain."""
    if len(counts) < MIN_TETRAD_SAMPLES:
        return 1.0
    rng = np.random.default_rng(0)
    seen, explained = [], []
    for tetrads in _tetrads(counts):
        signs = rng.choice([-1, 1], len(errors)).astype(errors.dtype)
        seen.append(tetrads.of(counts))
        explained.append(tetrads.of(np.tensordot(signs, errors, 1)))
    return max(1.0, _small_squares(seen) / max(_small_squares(explained), 1e-300))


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

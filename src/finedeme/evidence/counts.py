"""A group's likeness as chunk counts, with the group's own c, for the fineSTRUCTURE posterior."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import softmax

from finedeme.clustering.checks import c_of
from finedeme.clustering.model import Model
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.evidence.groups import Verdict
from finedeme.evidence.shuffle import Pairs, centre

MEAN_COUNT = 2500.0
"""Cells become counts with this mean and, if shuffled, this variance: then they are as good as
normal, and differ by the 2% that the model's priors expect."""
DOUBT = 1e-4
"""Samples that cross between two parts in an average draw, below which none would in any."""
_MOST_SEARCHED_FREELY = 500


def as_counts(verdict: Verdict, names: tuple[str, ...]) -> Coancestry:
    view = verdict.view
    variance = float(view.shuffled().var()) or 1.0
    cells = view.tamed(view.total).astype(float) * np.sqrt(MEAN_COUNT / variance)
    c = float(verdict.c / variance) or 1.0
    if isinstance(view, Pairs):
        # No higher than normal cells reach, or chance sharing makes hundreds of tiny populations.
        cells = np.minimum(cells, cells.std() * np.sqrt(2 * np.log(cells.size)))
        np.fill_diagonal(cells, -MEAN_COUNT)
        return Coancestry(names, np.maximum(MEAN_COUNT + cells, 0), c)
    # With its mirror image beside each feature, every row has one total. That doubles c.
    cells = np.maximum(MEAN_COUNT + np.hstack([cells, -cells]), 0)
    return Coancestry(names, cells, 2 * c, tuple(map(str, range(cells.shape[1]))))


def parts_in_spectrum(matrix: Coancestry) -> int | None:
    """For a large group with faint structure: one more than the axes beyond the shuffles.

    With K free, a search there spends minutes on hundreds of chance trios.
    """
    n = len(matrix.names)
    if matrix.donors or n <= _MOST_SEARCHED_FREELY:
        return None
    cells = centre(matrix.counts.astype(np.float32))
    if cells.var() > 2 * MEAN_COUNT:  # structure exceeds the noise, and c is high
        return None
    edge = np.sqrt(2 * n * c_of(matrix, Model()) * MEAN_COUNT)
    return max(2, 1 + int((np.linalg.eigvalsh(cells) > edge).sum()))


def among(matrix: Coancestry, rows: Ints) -> Coancestry:
    counts = matrix.counts[rows] if matrix.donors else matrix.counts[np.ix_(rows, rows)]
    return replace(matrix, names=tuple(matrix.names[i] for i in rows), counts=counts)


def certain_sides(matrix: Coancestry, labels: Ints) -> Ints:
    """The same labels, with parts made one wherever a draw might move a sample between them."""
    own = np.eye(labels.max() + 1)[labels]
    sizes = own.sum(axis=0)
    if matrix.donors:
        profiles, weights = matrix.counts, np.ones(len(matrix.donors))
    else:  # a sample's column counts as well as its row
        profiles, weights = matrix.counts @ own / (sizes - own), 2 * sizes
    losses = cdist(profiles, own.T @ profiles / sizes[:, None], "sqeuclidean", w=weights)
    losses /= 2 * c_of(matrix, Model()) * MEAN_COUNT
    return sides(labels, softmax(np.log(sizes) - losses, axis=1))


def sides(labels: Ints, chances: Floats) -> Ints:
    """Labels that join the parts between which samples with these `chances` might cross."""
    crossings = np.zeros((chances.shape[1],) * 2)
    np.add.at(crossings, labels, chances)
    return np.asarray(connected_components(crossings > DOUBT, directed=False)[1][labels])

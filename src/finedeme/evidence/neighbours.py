"""Which groups and samples are close, by the painted matrix. This proposes; the tests decide."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.evidence.shuffle import SMALLEST

NEIGHBOURS = 2
"""Of each group, that it is tested against. A stretch of a cline has two."""
_STRIP = 256


def _painted(coancestry: Coancestry) -> Floats:
    return coancestry.counts if coancestry.lengths is None else coancestry.lengths


def distances(coancestry: Coancestry, groups: Sequence[Ints]) -> Floats:
    """Between the groups, in their order: near 0 within a population, and infinite to oneself."""
    painted, sizes = _painted(coancestry), np.array([len(group) for group in groups])
    entries = np.ones(sizes.sum(), painted.dtype), np.concatenate(groups)
    indicator = sparse.csr_array(
        (*entries, np.append(0, sizes.cumsum())), (len(sizes), len(painted))
    )
    rows = (indicator @ painted).astype(float)
    if coancestry.donors is not None:
        roots = np.sqrt(rows / rows.sum(axis=1, keepdims=True))
        apart = cdist(roots, roots, "sqeuclidean")
    else:
        means = (indicator @ rows.T).T / np.maximum(
            sizes[:, None] * (sizes - np.eye(len(sizes))), 1
        )
        own = np.where(sizes > 1, means.diagonal(), means.max(axis=1))
        apart = own + own[:, None] - means - means.T
    np.fill_diagonal(apart, np.inf)
    return np.asarray(apart)


def pairs(coancestry: Coancestry, groups: Sequence[Ints]) -> list[tuple[int, int]]:
    """Large groups with their nearest large ones, and small with their nearest; closest first."""
    apart = distances(coancestry, groups)
    large = np.array([len(group) >= SMALLEST for group in groups])
    found = set()
    for a, order in enumerate(np.argsort(apart, axis=1, kind="stable")[:, :-1]):
        nearest = order[large[order]][:NEIGHBOURS] if large[a] else order[:1]
        found |= {(min(a, b), max(a, b)) for b in nearest.tolist()}
    return sorted(found, key=lambda pair: (apart[pair], pair))


def cliques(coancestry: Coancestry, samples: Ints) -> list[Ints]:
    """Sets of two to four of the samples that all copy most from each other, the largest first."""
    most = min(SMALLEST - 1, len(samples) - 2)
    if coancestry.donors is not None or most < 2:
        return []
    nearest = np.empty((len(samples), most), np.int64)
    for start in range(0, len(samples), _STRIP):
        strip = -_painted(coancestry)[samples[start : start + _STRIP]][:, samples]
        np.fill_diagonal(strip[:, start:], -np.inf)
        nearest[start : start + _STRIP] = np.argpartition(strip, range(most), axis=1)[:, :most]
    found: list[Ints] = []
    for size in range(most, 1, -1):
        sets, votes = np.unique(np.sort(nearest[:, :size], axis=1), axis=0, return_counts=True)
        found += list(samples[sets[votes == size]])
    return found

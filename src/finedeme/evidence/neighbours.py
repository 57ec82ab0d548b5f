"""Which groups and samples are close, by the painted matrix. This proposes; the tests decide."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.evidence.shuffle import SMALLEST

NEIGHBOURS = 2
"""Of each group, that it is tested against. A stretch of a cline has two."""


def _painted(coancestry: Coancestry) -> Any:
    return coancestry.counts if coancestry.lengths is None else coancestry.lengths


def distances(coancestry: Coancestry, groups: Sequence[Ints]) -> Floats:
    """Between the groups, in their order: near 0 within a population, and infinite to oneself."""
    painted, sizes = _painted(coancestry), np.array([len(group) for group in groups])
    entries = np.ones(sizes.sum(), painted.dtype), np.concatenate(groups)
    indicator = sparse.csr_array(
        (*entries, np.append(0, sizes.cumsum())), (len(sizes), painted.shape[0])
    )
    rows = indicator @ painted
    rows = (rows.toarray() if coancestry.sparse else rows).astype(float)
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
    painted, nearest = _painted(coancestry), np.empty((len(samples), most), np.int64)
    everyone = np.arange(painted.shape[1])
    wanted = np.isin(everyone, samples)
    for row, sample in zip(nearest, samples, strict=True):
        if coancestry.sparse:
            span = slice(*painted.indptr[sample : sample + 2])
            donors, values = painted.indices[span], painted.data[span]
        else:
            donors, values = everyone, painted[sample]
        costs = np.where(wanted[donors] & (donors != sample), -values, np.inf)
        top = np.argpartition(costs, range(min(most - 1, len(costs))))[: most - 1]
        row[:] = sample
        row[1 : 1 + len(top)] = donors[top]
    found: list[Ints] = []
    for size in range(most, 1, -1):
        sets, votes = np.unique(np.sort(nearest[:, :size], axis=1), axis=0, return_counts=True)
        found += list(sets[votes == size])
    return found

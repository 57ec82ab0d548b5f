"""Finding which loci are linked where the file does not say, so that they can share a block."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import minimum_spanning_tree

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence.groups import LEVEL
from finedeme.evidence.shuffle import SMALLEST, centre
from finedeme.evidence.tetrads import closest

MOST_SAMPLES = 300
_MOST_COMPARED = 8192
_STRIP = 512


def linked_sets(scores: Floats, loci: Ints, most: int) -> Ints:
    """For each column of samples x standard scores, one locus of the `most` or fewer in its set.

    Populations also correlate loci, so the correlations are of differences between partners.
    """
    partners, everyone = closest(centre(scores @ scores.T), 1).ravel(), np.arange(len(scores))
    once = (partners[partners] != everyone) | (everyone < partners)
    first, second = scores[once], scores[partners[once]]
    steps = (first - second) * (first != 0) * (second != 0)
    columns = np.flatnonzero(np.count_nonzero(steps, axis=0) >= 2 * SMALLEST)
    if len(columns) < 2:
        return loci
    steps = steps[:, columns] / np.linalg.norm(steps[:, columns], axis=0)
    if len(columns) > _MOST_COMPARED:  # those with the most linkage in all are those that matter
        in_all = np.einsum("ij,ij->j", steps @ steps.T @ steps, steps)
        chosen = np.sort(np.argsort(-in_all, kind="stable")[:_MOST_COMPARED])
        steps, columns = steps[:, chosen], columns[chosen]

    rng = np.random.default_rng(0)
    unlinked = rng.permuted(steps[:, rng.integers(len(columns), size=_STRIP)], axis=0)
    chance = np.quantile(np.abs(unlinked.T @ steps).max(axis=1), 1 - LEVEL)
    own, count = loci[columns], int(loci.max()) + 1
    links = sparse.csr_array((count, count))
    for start in range(0, len(columns), _STRIP):
        r = np.abs(steps[:, start : start + _STRIP].T @ steps[:, start:])
        a, b = np.nonzero(r > chance)
        more = sparse.coo_array((-(r[a, b] ** 2), (own[start + a], own[start + b])), links.shape)
        links = minimum_spanning_tree(links + more)

    # The strongest links first, and none that overfills a block: chance links would chain all loci.
    sets, edges = DisjointSet(range(count)), links.tocoo()
    for edge in np.argsort(edges.data, kind="stable"):
        ends = int(edges.row[edge]), int(edges.col[edge])
        if sum(map(sets.subset_size, ends)) <= most:
            sets.merge(*ends)
    return np.array([sets[locus] for locus in range(count)])[loci]

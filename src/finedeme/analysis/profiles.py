"""What samples and populations copy from each population, and the distances that follow."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from finedeme.clustering.posterior import block_sums
from finedeme.clustering.result import Clustering
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.io.text.samples import population_id


class Distances(NamedTuple):
    """How unlike each two populations are in what they copy."""

    populations: tuple[str, ...]
    """Their ids, such as "P1", in the order of the rows and columns."""
    values: Floats
    """Total variation distances, from 0 to 1."""


def distances(coancestry: Coancestry, populations: Clustering | Ints) -> Distances:
    """The share of one population's copying profile that must move to give another's.

    `populations` is a clustering, or each sample's population as a number from 0.
    """
    return distances_between(population_profiles(coancestry, labels_of(coancestry, populations)))


def distances_between(profiles: Floats) -> Distances:
    ids = tuple(map(population_id, range(len(profiles))))
    return Distances(ids, squareform(pdist(profiles, "cityblock")) / 2)


def labels_of(coancestry: Coancestry, populations: Clustering | Ints) -> Ints:
    if isinstance(populations, Clustering):
        if tuple(coancestry.names) != tuple(populations.names):
            raise InputError("the matrix and the clustering are not of the same samples in order")
        return populations.labels
    labels = np.asarray(populations)
    if labels.shape != (len(coancestry.names),):
        raise InputError(f"need one population for each of the {len(coancestry.names)} samples")
    used = np.unique(labels)
    if labels.dtype.kind not in "iu" or not np.array_equal(used, np.arange(len(used))):
        raise InputError("populations must be numbered 0, 1, 2 ..., with none left empty")
    return labels


def row_blocks(coancestry: Coancestry) -> Iterator[tuple[slice, Floats]]:
    """Copies of a few rows at a time, with the diagonal, which the model ignores, at zero."""
    for start in range(0, len(coancestry.names), 256):
        rows = slice(start, start + 256)
        block = np.array(coancestry.counts[rows], dtype=float)
        if coancestry.donors is None:
            np.fill_diagonal(block[:, rows], 0)
        yield rows, block


def shares(counts: Floats) -> Floats:
    total = counts.sum(axis=1, keepdims=True)
    return counts / np.where(total > 0, total, 1)


def population_profiles(coancestry: Coancestry, labels: Ints) -> Floats:
    """The share of each population's chunks that comes from each population or donor group."""
    profiles = shares(block_sums(coancestry, labels))
    if coancestry.donors is not None:
        return profiles
    return _with_self(profiles, np.arange(len(profiles)), np.bincount(labels))


def sample_profiles(coancestry: Coancestry, labels: Ints) -> Floats:
    """The share of each sample's chunks that comes from each population or donor group."""
    if coancestry.donors is not None:
        return shares(coancestry.counts)
    sizes, order = np.bincount(labels), np.argsort(labels)
    if coancestry.sparse:
        homes = csr_array((np.ones(len(labels), np.float32), (np.arange(len(labels)), labels)))
        return _with_self(shares((coancestry.counts @ homes).toarray()), labels, sizes)
    profiles = np.empty((len(labels), len(sizes)), np.float32)
    for rows, block in row_blocks(coancestry):
        profiles[rows] = shares(np.add.reduceat(block[:, order], np.cumsum(sizes) - sizes, axis=1))
    return _with_self(profiles, labels, sizes)


def _with_self(profiles: Floats, own: Ints, sizes: Ints) -> Floats:
    """Make up for the one donor that a sample cannot copy: itself.

    In unlinked data that gap is larger than the differences between populations. A sample that
    is alone is taken to be as like itself as its closest recipient is.
    """
    rows = np.arange(len(profiles))
    scaled = profiles[rows, own] * (sizes / np.maximum(sizes - 1, 1))[own]
    profiles[rows, own] = np.where(sizes[own] > 1, scaled, profiles.max(axis=0)[own])
    return shares(profiles)

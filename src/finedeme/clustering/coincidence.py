"""How often individuals are together in the draws, without ever holding draws x N x N."""

import math

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel

_TILE = 64  # histories compared while they stay in cache
_MOST_HISTORIES = 10_000


@kernel
def _count_matches(some: Ints, others: Ints, counts: Floats) -> None:
    """Fill counts[i, j] with the draws in which histories some[i] and others[j] agree."""
    for j in range(len(others)):
        for i in range(len(some)):
            matches = np.int32(0)
            for draw in range(some.shape[1]):
                matches = np.int32(matches + (some[i, draw] == others[j, draw]))
            counts[i, j] = matches


def _shares(some: Ints, others: Ints) -> Floats:
    counts = np.empty((len(some), len(others)))
    _count_matches(some, others, counts)
    return counts / some.shape[1]


def _histories(draws: Ints) -> tuple[Ints, Ints]:
    """The distinct columns of `draws`, as rows, and which one each individual has."""
    columns = np.ascontiguousarray(draws.T, np.int16)
    keys = columns.view(np.dtype((np.void, columns.strides[0]))).ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return columns[first], kind


def _strip(histories: Ints, start: int) -> Floats:
    """Rows of the histories' coincidence from `start`, up to the diagonal's tile."""
    return _shares(histories[start : start + _TILE], histories[: start + _TILE])


def coincidence(draws: Ints) -> Floats:
    """N x N float32, from draws x N labels."""
    histories, kind = _histories(draws)
    shares = np.empty((len(histories), len(histories)), np.float32)
    for start in range(0, len(histories), _TILE):
        strip = _strip(histories, start)
        shares[start : start + _TILE, : start + _TILE] = strip
        shares[: start + _TILE, start : start + _TILE] = strip.T
    return shares[np.ix_(kind, kind)]


def largest_gap(chains: Ints) -> float:
    """How far any pair's coincidence in any chain is from its mean over the chains."""
    histories, _ = _histories(chains.reshape(-1, chains.shape[-1]))
    # Only draws that were put together from groups have more, and each group was checked whole.
    histories = histories[:: math.ceil(len(histories) / _MOST_HISTORIES)]
    parts = [np.ascontiguousarray(part) for part in np.split(histories, len(chains), axis=1)]
    gap = 0.0
    for start in range(0, len(histories), _TILE):
        strips = np.array([_strip(part, start) for part in parts])
        gap = max(gap, np.abs(strips - strips.mean(axis=0)).max())
    return float(gap)


@kernel
def _add_tables(draws: Ints, labels: Ints, sizes: Ints, table: Ints, sums: Ints) -> None:
    for draw in draws:
        for i in range(len(labels)):
            table[draw[i], labels[i]] += sizes[i]
        for i in range(len(labels)):
            for a in range(table.shape[1]):
                sums[i, a] += table[draw[i], a]
        for i in range(len(labels)):
            table[draw[i], labels[i]] = 0


def population_sums(draws: Ints, labels: Ints) -> Floats:
    """N x K: each individual's coincidence, summed over each population (itself included)."""
    k, (histories, kind) = int(labels.max()) + 1, _histories(draws)
    both, row, sizes = np.unique(kind * k + labels, return_inverse=True, return_counts=True)
    sums = np.zeros((len(both), k), np.int64)
    table = np.zeros((int(histories.max()) + 1, k), np.int32)
    _add_tables(np.ascontiguousarray(histories[both // k].T), both % k, sizes, table, sums)
    return (sums / len(draws))[row]


def certainty(draws: Ints, labels: Ints, sums: Floats) -> Floats:
    """Mean coincidence with the rest of the population; for a singleton, how often it is alone."""
    others = np.bincount(labels)[labels] - 1
    shares = (sums[np.arange(len(labels)), labels] - 1) / np.maximum(others, 1)
    single = np.flatnonzero(others == 0)
    if len(single):
        shares[single] = np.mean([np.bincount(row)[row[single]] == 1 for row in draws], axis=0)
    return shares


def concordant(draws: Ints, labels: Ints, sums: Floats) -> Ints:
    """Move individuals while that brings the partition closer to the coincidence matrix."""
    labels, everyone = labels.copy(), np.arange(len(labels))
    # The distance falls by twice (coincidence - 1/2) for each pair that is put together.
    pull = np.column_stack([sums - np.bincount(labels) / 2, np.zeros(len(labels))])
    pull[everyone, labels] -= 0.5
    histories, kind = _histories(draws)
    while len(movers := np.flatnonzero(pull.max(axis=1) > pull[everyone, labels] + 1e-9)):
        for i in movers:
            old, new = labels[i], int(pull[i].argmax())
            if pull[i, new] <= pull[i, old] + 1e-9:
                continue
            if new == pull.shape[1] - 1:  # keep one population empty
                pull = np.column_stack([pull, np.zeros(len(labels))])
            row = _shares(histories[kind[[i]]], histories)[0, kind] - 0.5
            row[i] = 0
            pull[:, old] -= row
            pull[:, new] += row
            labels[i] = new
    return labels

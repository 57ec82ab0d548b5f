"""The tree of populations: merge the pair that leaves the highest posterior, again and again."""

from dataclasses import replace
from typing import Any

import numpy as np

from finedeme.clustering.checks import c_of
from finedeme.clustering.mcmc.state import State, boolean, entry, weigh
from finedeme.clustering.posterior import Partition, Profile, cells
from finedeme.clustering.problem import lay_out
from finedeme.clustering.result import Tree
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry

_RESCORED_PAIRS = 5000  # every pair up to K = 100; beyond, those that were best a merge ago


@entry
def _merge_gains(s: State, first: Ints, second: Ints, gains: Floats) -> None:
    count = 0
    for m in range(len(gains)):
        s.choices[count] = s.labels[second[m]]
        count += 1
        if m + 1 == len(gains) or first[m + 1] != first[m]:
            weigh(s, first[m], count, boolean(False))
            for n in range(count):
                gains[m + 1 - count + n] = s.weights[n]
            count = 0


class _Flattener:
    """Caps the cells within a group at the highest that its members copy from any outsider."""

    def __init__(self, counts: Any, labels: Ints) -> None:
        self.counts, self.labels, k = counts, labels, labels.max() + 1
        highest = np.zeros(k * k)
        for rows, columns, values in cells(counts, np.arange(len(labels))):
            np.maximum.at(highest, labels[rows] * k + labels[columns], values)
        self.highest = highest.reshape(k, k)
        """The highest cell between each two populations, after the caps so far."""

    def cap(self, group: Ints) -> float:
        """Flatten a group of populations, and return the counts that this takes from it."""
        cap = np.delete(self.highest[group], group, axis=1).max(initial=0)
        over = np.zeros(self.highest.shape, bool)
        over[np.ix_(group, group)] = self.highest[np.ix_(group, group)] > cap
        taken, members = 0.0, np.flatnonzero(over.sum(axis=1)[self.labels])
        for rows, columns, values in cells(self.counts, members, cap):
            # No cell outside the group is above the cap.
            before = np.minimum(values, self.highest[self.labels[rows], self.labels[columns]])
            taken += np.maximum(before - cap, 0).sum()
        self.highest[over] = cap
        return taken


def _gains(partition: Partition, profile: Profile, first: Ints, second: Ints) -> Floats:
    """The change in the log posterior from each merge, less the constant for one fewer."""
    model = replace(partition.model, forced=())
    problem = lay_out(partition.blocks, partition.sizes, partition.reference, model)
    gains, labels = np.empty(len(first)), np.arange(len(partition.sizes))
    s = problem.state(problem.slots(labels), profile.f, profile.delta)
    _merge_gains(s, np.ascontiguousarray(first), np.ascontiguousarray(second), gains)
    return gains


def _merged(values: Floats, a: int, b: int) -> Floats:
    """Rows a and b as one, in the place of a."""
    merged = np.delete(values, b, axis=0)
    merged[a] += values[b]
    return merged


def merge_order(
    coancestry: Coancestry,
    labels: Ints,
    partition: Partition,
    profile: Profile,
    outside: tuple[int, ...],
) -> Ints:
    """Groups are flattened first, so that strong drift within one does not decide the order."""
    k = len(partition.sizes)
    nodes, groups, unflattened = list(range(k)), [np.array([a]) for a in range(k)], range(k)
    flattener = None if partition.reference or k < 3 else _Flattener(coancestry.counts, labels)
    c = c_of(coancestry, partition.model)
    partition = replace(partition, blocks=partition.blocks.copy())
    gains = np.where(np.tri(k, dtype=bool), -np.inf, np.inf)  # infinite until first scored
    gains[outside, :] = gains[:, outside] = -np.inf
    merges = np.empty((k - 1 - len(outside), 2), int)
    for number in range(len(merges)):
        first, second = np.nonzero(gains > -np.inf)
        if len(first) > _RESCORED_PAIRS:
            stale = gains[first, second]
            least = np.sort(stale)[-min(len(stale), _RESCORED_PAIRS + np.isinf(stale).sum())]
            first, second = first[stale >= least], second[stale >= least]
        blocks, sizes = partition.blocks, partition.sizes
        if flattener is not None:
            for a in unflattened:
                # The floor leaves some counts to a group that copies from nobody else.
                blocks[a, a] = max(blocks[a, a] - flattener.cap(groups[a]) / c, blocks[a, a] * 1e-9)
        gains[first, second] = fresh = _gains(partition, profile, first, second)
        a, b = first[fresh.argmax()], second[fresh.argmax()]
        merges[number] = nodes[a], nodes.pop(b)
        nodes[a], groups[a] = k + number, np.append(groups[a], groups.pop(b))
        unflattened = range(a, a + 1)
        blocks = _merged(blocks, a, b)
        if not partition.reference:
            blocks = _merged(blocks.T, a, b).T
        partition = replace(partition, blocks=blocks, sizes=_merged(sizes, a, b))
        gains = np.delete(np.delete(gains, b, axis=0), b, axis=1)
        for line in gains[a], gains[:, a]:
            line[line > -np.inf] = np.inf
    return merges


def left_to_right(
    labels: Ints, merges: Ints, outside: tuple[int, ...]
) -> tuple[Ints, Ints, tuple[int, ...]]:
    """The same, with the populations numbered in the order of the tree's leaves."""
    k = len(merges) + len(outside) + 1
    number = np.append(Tree(k, merges, np.zeros(0), outside).leaves().argsort(), range(k, 2 * k))
    return number[labels], number[merges], tuple(int(number[a]) for a in outside)


def with_support(merges: Ints, labels: Ints, sums: Floats, outside: tuple[int, ...] = ()) -> Tree:
    """The tree of these merges, given `coincidence.population_sums`."""
    k = sums.shape[1]
    between = np.zeros((k, k))
    np.add.at(between, labels, sums)
    members = [[a] for a in range(k)]
    for left, right in merges:
        members.append(members[left] + members[right])
    rows = (between[group].sum(axis=0) for group in members)
    support = [row[group].sum() / row.sum() for row, group in zip(rows, members, strict=True)]
    return Tree(k, merges, np.minimum(support, 1), outside)

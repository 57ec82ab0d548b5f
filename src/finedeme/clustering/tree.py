"""The tree of populations: merge the pair that leaves the highest posterior, again and again."""

from dataclasses import replace

import numpy as np

from finedeme.clustering.mcmc.state import LANES, State, build, gain, integer, lift, replica
from finedeme.clustering.posterior import Partition, Profile
from finedeme.clustering.problem import lay_out
from finedeme.clustering.result import Tree
from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import compiled

_RESCORED_PAIRS = 5000  # every pair up to K = 100; beyond, those that were best a merge ago


@compiled(_nrt=False)
def _merge_gains(states: State, first: Ints, second: Ints, gains: Floats) -> None:
    s = replica(states, 0)
    build(s)
    for m in range(len(gains)):
        if m == 0 or first[m] != first[m - 1]:
            lift(s, first[m])
        gains[m] = gain(s, first[m], integer(s.labels[second[m]]))


def flatten(blocks: Floats, sizes: Floats) -> Floats:
    """Cap each population's per-pair coancestry with itself at its highest with any other."""
    per_donor = blocks / sizes
    np.fill_diagonal(per_donor, 0)
    within = np.diagonal(blocks)
    flat = blocks.copy()
    # The floor leaves some counts to a population that copies from nobody else.
    np.fill_diagonal(flat, np.clip(per_donor.max(axis=1) * (sizes - 1), within * 1e-9, within))
    return flat


def _gains(partition: Partition, profile: Profile, first: Ints, second: Ints) -> Floats:
    """The change in the log posterior from each merge, less the constant for one fewer."""
    model = replace(partition.model, forced=())
    problem = lay_out(partition.blocks, partition.sizes, partition.reference, model)
    k = len(partition.sizes)
    room = (k + len(problem.donated)) // LANES * LANES + LANES
    states = problem.states(np.arange(k)[None], np.array([[profile.f, profile.delta]]), room)
    gains = np.empty(len(first))
    _merge_gains(states, np.ascontiguousarray(first), np.ascontiguousarray(second), gains)
    return gains


def _merged(values: Floats, a: int, b: int) -> Floats:
    """Rows a and b as one, in the place of a."""
    merged = np.delete(values, b, axis=0)
    merged[a] += values[b]
    return merged


def merge_order(partition: Partition, profile: Profile, outside: tuple[int, ...]) -> Ints:
    k = len(partition.sizes)
    nodes = list(range(k))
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
        flat = partition
        if not partition.reference:
            flat = replace(partition, blocks=flatten(blocks, sizes))
        gains[first, second] = fresh = _gains(flat, profile, first, second)
        a, b = first[fresh.argmax()], second[fresh.argmax()]
        merges[number] = nodes[a], nodes.pop(b)
        nodes[a] = k + number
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

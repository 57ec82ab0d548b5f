"""Tries the regions of other optima, one at a time, in the best partition.

Two partitions differ in *regions*: the smallest sets of units that are unions of populations in
both. The score is nearly a sum over regions, so a poor optimum may still hold the best version of
one, and the best partition need never have been met whole.
"""

from typing import Any, NamedTuple

import numpy as np

from finedeme.clustering.mcmc.hyperparameters import FEW, log_joint
from finedeme.clustering.mcmc.state import (
    State,
    begin_trial,
    end_trial,
    entry,
    free_slot,
    inner,
    integer,
    record,
    rescore,
    set_hyperparameters,
    shift,
)
from finedeme.data.arrays import Array, Floats, Ints

NEAR = 100.0
"""Nats below the best, within which a variant is worth knowing."""
OPTIMUM = record(f8="score f delta")
_NODE = record(i8="root key hash balance slot target")
_ROUNDING, _SYNERGY = 1e-3, 1.0  # nats
_HASHES = 1 << 12


class Optima(NamedTuple):
    """Partitions, with the `log_joint`, F and delta of each as an OPTIMUM."""

    labels: Ints
    values: Array

    @classmethod
    def empty(cls, count: int, n: int) -> "Optima":
        return cls(np.zeros((count, n), np.int16), np.zeros(count, OPTIMUM))

    @classmethod
    def joined(cls, *parts: "Optima") -> "Optima":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, which: Any) -> "Optima":
        return Optima(self.labels[which], self.values[which])


class Scratch(NamedTuple):
    nodes: Array
    """The state's slots, then the other partition's."""
    overlaps: Ints
    tried: Ints
    """Hashes of changes."""
    gains: Floats
    """Of each."""

    @classmethod
    def of(cls, s: State, others: Optima) -> "Scratch":
        ours, theirs = len(s.slots), int(others.labels.max(initial=0)) + 1
        overlaps = np.zeros((ours, theirs), np.int32)
        return cls(
            np.zeros(ours + theirs, _NODE), overlaps, np.zeros(_HASHES, np.int64), np.zeros(_HASHES)
        )


@inner
def keep(optima: Optima, row: int, labels: Ints, score: float, f: float, delta: float) -> int:
    """Fill a row, or with none left the lowest if it is lower. Returns the number filled."""
    filled = min(row + 1, len(optima.values))
    if row == filled:
        row = 0
        for other in range(filled):
            row = other if optima.values[other].score < optima.values[row].score else row
        if optima.values[row].score >= score:
            return filled
    values = optima.values[row]
    values.score, values.f, values.delta = score, f, delta
    for i in range(len(labels)):
        optima.labels[row, i] = labels[i]
    return filled


@inner
def _scrambled(key: int) -> int:
    key = (key ^ (key >> 31)) * 0x5851F42D4C957F2D
    return (key ^ (key >> 29)) * 0x14057B7EF767814F


@inner
def _root(nodes: Array, node: int) -> int:
    while nodes[node].root != node:
        nodes[node].root = nodes[nodes[node].root].root
        node = nodes[node].root
    return node


@inner
def _find_regions(s: State, other: Ints, nodes: Array) -> None:
    """Point each node at its region's root, whose hash is 0 if the two partitions agree in it."""
    first = len(s.slots)
    for number in range(len(nodes)):
        node = nodes[number]
        node.root, node.key, node.hash, node.balance, node.slot = number, 0, 0, 0, -1
    for i in range(len(other)):
        a, b, key = integer(s.labels[i]), first + other[i], _scrambled(i + 1)
        nodes[a].key += key
        nodes[b].key += key
        nodes[_root(nodes, a)].root = _root(nodes, b)
    for number in range(len(nodes)):
        if nodes[number].key:
            nodes[_root(nodes, number)].balance += 1 if number < first else -1
    uneven = -1
    for number in range(len(nodes) if s.now.fixed_k else 0):  # these can change only together
        if nodes[number].balance:
            nodes[number].root = uneven = number if uneven < 0 else uneven
    for number in range(len(nodes)):
        node = nodes[number]
        node.root = _root(nodes, number)
        nodes[node.root].hash += _scrambled(node.key) * (1 if number < first else -1)
    s.now.work += 3 * (len(other) + len(nodes))


@inner
def _pair(s: State, other: Ints, scratch: Scratch, region: int) -> None:
    """Pair a region's populations by overlap. Each that has a match gets its slot in the state."""
    nodes, overlaps, first, size = scratch.nodes, scratch.overlaps, len(s.slots), 0
    for i in range(len(other)):
        if nodes[first + other[i]].root == region:
            s.members[size].unit = i
            overlaps[s.labels[i], other[i]] += 1
            size += 1
    while True:
        most, a, b = 0, 0, 0
        for m in range(size):
            here, there = s.labels[s.members[m].unit], other[s.members[m].unit]
            if overlaps[here, there] > most and nodes[here].slot + nodes[first + there].slot == -2:
                most, a, b = overlaps[here, there], here, there
        s.now.work += size
        if not most:
            break
        nodes[a].slot = nodes[first + b].slot = a
    for m in range(size):
        overlaps[s.labels[s.members[m].unit], other[s.members[m].unit]] = 0


@inner
def _list_moves(s: State, other: Ints, nodes: Array, region: int, only: int) -> int:
    """List the units that are out of place in a region: all, or `only` those of one node."""
    first, count, spare = len(s.slots), integer(0), integer(-1)
    for node in nodes:
        node.target = node.slot
    for i in range(len(other)):
        node = nodes[first + other[i]]
        if node.root == region and (only < 0 or only == s.labels[i] or only == first + other[i]):
            if node.target < 0:
                node.target = spare = free_slot(s.now, s.slots, spare)
            if node.target != s.labels[i]:
                s.members[count].unit, s.members[count].new = i, node.target
                count += 1
    s.now.work += len(other)
    return count


@inner
def _place_of(key: int) -> int:
    return (key >> 32) % _HASHES


@inner
def _is_new(tried: Ints, key: int) -> bool:
    before, tried[_place_of(key)] = tried[_place_of(key)], key
    return before != key


@inner
def _try(s: State, count: int, values: Any, variants: Optima, rows: int) -> tuple[int, float]:
    """Move the members if that gains, and keep the loser as a variant. Also returns the gain."""
    now = s.now
    before, f, delta = log_joint(now), now.f, now.delta
    begin_trial(s, count)
    for m in range(count):
        shift(s, s.members[m].unit, s.members[m].new)
    rescore(s)
    if now.k <= FEW:
        set_hyperparameters(s, values.f, values.delta)
    score = log_joint(now)
    better = score > before + _ROUNDING
    if better:
        for m in range(count):
            s.labels[s.members[m].unit] = s.members[m].old
        rows = keep(variants, rows, s.labels, before, f, delta)
        for m in range(count):
            s.labels[s.members[m].unit] = s.members[m].new
    elif count > 1 and score > before - NEAR:
        rows = keep(variants, rows, s.labels, score, now.f, now.delta)
    end_trial(s, count, better)
    if not better and (now.f != f or now.delta != delta):
        set_hyperparameters(s, f, delta)
    return rows, score - before


@entry
def graft(s: State, others: Optima, scratch: Scratch, variants: Optima) -> tuple[int, bool]:
    """Take up each change that improves the state. Returns the `variants` filled, and if any did.

    A variant is the state with one change, which is usually a region. It can be less: the birth or
    death of a population, since a large one ties unrelated changes into its region. It can be more:
    all the regions of an optimum, if they pay better together than apart.
    """
    nodes, rows, improved = scratch.nodes, integer(0), False
    for row in range(len(others.values)):
        other, values = others.labels[row], others.values[row]
        _find_regions(s, other, nodes)
        apart, whole = log_joint(s.now), 0
        for region in range(len(nodes) + 1):
            if region < len(nodes):
                key = nodes[region].hash
                whole += key
            else:
                key = whole if values.score > max(apart + _SYNERGY, log_joint(s.now) - NEAR) else 0
                for node in nodes:
                    node.root, node.slot = region, -1
            if key and _is_new(scratch.tried, key):
                _pair(s, other, scratch, region)
                for only in range(-1, len(nodes)):
                    node = nodes[only]
                    unmatched = node.root == region and node.slot < 0 and node.key != 0
                    if only < 0 or (unmatched and _is_new(scratch.tried, _scrambled(node.key))):
                        count = _list_moves(s, other, nodes, region, only)
                        rows, gain = _try(s, count, values, variants, rows)
                        if only < 0:
                            scratch.gains[_place_of(key)] = gain
                        if gain > _ROUNDING:
                            improved = True
                            break
            apart += scratch.gains[_place_of(key)] if key else 0.0
    return rows, improved


@entry
def isolation(labels: Ints, distances: Ints) -> None:
    """Lower each row's distance to the number of labels in which it differs from an earlier row."""
    for row in range(len(labels)):
        for earlier in range(row):
            count = np.int32(0)
            for i in range(labels.shape[1]):
                count = np.int32(count + (labels[row, i] != labels[earlier, i]))
            distances[row] = min(distances[row], count)

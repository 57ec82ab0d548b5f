"""Folding a panel of donors into trees of distinct allele strings.

A node covers a run of sites, and its groups are the distinct strings that the donors carry there.
A leaf is one site, whose groups are its alleles. Any other node joins two neighbours, and each of
its groups is a pair of theirs. Joining stops where it would no longer save work, which leaves a
row of roots along the chromosome.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Ints
from finedeme.execution.jit import compiled

# Columns of `Forest.nodes`. Nodes follow their children, so a node's right child is `node - 1`.
SIZE, FIRST, LEFT, PARENT, START, STOP, SLOT, STEP = range(8)
# The moments at which a walk from left to right is at a node.
BEFORE, BETWEEN, AFTER, LEAF = range(4)

ROOT_SHARE = 0.5
"""A node has at most this many groups for each donor."""
BALANCE = 1.4
"""A node waits for its right neighbour to come within this factor of its size."""
MAX_SPAN = 4096
"""Sites in a node. Rounding errors are reset at each root."""

# These kernels allocate nothing, and compile faster without reference counts or unused wrappers.
_entry = compiled(_nrt=False)
_inner = compiled(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Forest(NamedTuple):
    nodes: Ints
    """SIZE groups, listed in `parts` from FIRST on; sites START to STOP; LEFT and PARENT are -1
    where there is none; SLOT is the node's first row in the scratch table; STEP, in `walk`."""
    parts: Ints
    """Each group's group in the left and the right child. At a leaf, its allele + 1."""
    walk: Ints
    """4 x node + moment, depth first."""
    roots: Ints
    labels: Ints
    """Roots x donors: each donor's group."""


def fold(alleles: Ints, cuts: Sequence[int] = ()) -> Forest:
    """Fold sites x donors, with a root starting at each of the sites `cuts`.

    Groups are numbered as they first appear, so allele codes are moot.
    """
    sites, donors = alleles.shape
    limit = min(int(ROOT_SHARE * donors), np.iinfo(np.uint16).max)
    nodes = np.full((2 * sites, 8), -1, np.int64)
    waiting = np.empty(MAX_SPAN.bit_length() + 32, np.int64)
    groups = np.empty((len(waiting) + 1, donors), np.uint32)
    table = np.empty(1 << (4 * donors + 256).bit_length(), np.int64)
    pairs = np.empty((donors, 2), np.uint16)
    more_parts = np.empty((max(1 << 20, 4 * len(waiting) * donors), 2), np.uint16)
    more_labels = np.empty((max(4 * len(waiting), (1 << 21) // donors), donors), np.uint16)
    parts, labels = [], []
    state = np.zeros(4, np.int64)
    alleles = np.ascontiguousarray(alleles, np.int8)
    while state[0] < sites:
        reach = alleles[: next((cut for cut in cuts if cut > state[0]), sites)]
        used, rooted = _grow(
            reach, limit, nodes, waiting, groups, table, pairs, more_parts, more_labels, state
        )
        parts.append(more_parts[:used].copy())
        labels.append(more_labels[:rooted].copy())
    nodes = nodes[: state[1]]
    roots = np.flatnonzero(nodes[:, PARENT] < 0)
    walk = np.empty(4 * sites - 3 * len(roots), np.int64)
    nodes[roots, SLOT] = 0
    nodes[roots, STEP] = 4 * nodes[roots, START] - 3 * np.arange(len(roots))
    _lay_out(nodes, walk)
    return Forest(nodes, np.concatenate(parts), walk, roots, np.concatenate(labels))


def apart(forest: Forest) -> Forest:
    """The same forest, with rows of its own in the scratch table for every node of a root."""
    nodes = forest.nodes.copy()
    ends = nodes[:, FIRST] + nodes[:, SIZE]
    nodes[:, SLOT] = np.repeat(ends[forest.roots], np.diff(forest.roots, prepend=-1)) - ends
    return forest._replace(nodes=nodes)


@_entry
def _grow(
    alleles: Array,
    limit: int,
    nodes: Array,
    waiting: Array,
    groups: Array,
    table: Array,
    pairs: Array,
    parts: Array,
    labels: Array,
    state: Array,
) -> tuple[int, int]:
    """Add sites until `parts` or `labels` is nearly full, and return how much of each is used.

    `waiting` is a stack of parentless nodes, and `groups` holds their donors' groups. `state`
    carries the next site, the numbers of nodes, the stack's depth and the parts so far.
    """
    sites, donors = alleles.shape
    site, count, depth, earlier = state[0], state[1], state[2], state[3]
    deepest = len(waiting)
    used = rooted = 0
    while site < sites and used + deepest * donors < len(parts) and rooted + deepest < len(labels):
        left, start = -1, site
        size = _split_by_allele(alleles[site], groups[depth], table, pairs)
        site += 1
        while True:
            node = nodes[count]
            node[SIZE], node[FIRST], node[LEFT] = size, earlier + used, left
            node[START], node[STOP] = start, site
            for group in range(size):
                parts[used + group, 0], parts[used + group, 1] = pairs[group, 0], pairs[group, 1]
            used += size
            waiting[depth] = count
            depth += 1
            count += 1
            if depth == 1:
                break
            left = waiting[depth - 2]
            start = nodes[left, START]
            if nodes[left, SIZE] > BALANCE * size and site < sites and depth < deepest:
                break
            joined = groups[deepest]
            size = _pair_up(
                groups[depth - 2], groups[depth - 1], nodes[left, SIZE], size, joined, table, pairs
            )
            if size <= limit and site - start <= MAX_SPAN:
                nodes[left, PARENT] = nodes[count - 1, PARENT] = count
                depth -= 2
                _copy(joined, groups[depth])
                continue
            for level in range(depth - 1):  # all below the top can grow no more
                _copy(groups[level], labels[rooted + level])
            rooted += depth - 1
            _copy(groups[depth - 1], groups[0])
            waiting[0], depth = count - 1, 1
            break
    if site == sites:
        _copy(groups[0], labels[rooted])
        rooted, depth = rooted + 1, 0
    state[0], state[1], state[2], state[3] = site, count, depth, earlier + used
    return used, rooted


@_inner
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@_inner
def _split_by_allele(alleles: Array, groups: Array, table: Array, pairs: Array) -> int:
    for slot in range(256):
        table[slot] = -1
    size = 0
    for donor in range(len(alleles)):
        code = np.uint8(alleles[donor] + 1)
        if table[code] < 0:
            table[code] = size
            pairs[size, 0] = pairs[size, 1] = code
            size += 1
        groups[donor] = table[code]
    return size


@_inner
def _pair_up(
    left: Array, right: Array, lefts: int, rights: int, joined: Array, table: Array, pairs: Array
) -> int:
    """Number the distinct pairs of groups. `table` is a hash of key << 24 | number."""
    width = 1
    while width < min(lefts * rights, len(table)):
        width *= 2
    for slot in range(width):
        table[slot] = -1
    mask = np.uint64(width - 1)
    size = 0
    for donor in range(len(left)):
        key = np.int64(left[donor]) * rights + right[donor]
        place = np.uint64(key * 0x9E3779B1) & mask  # odd, so keys below `width` never collide
        entry = table[place]
        while entry >> 24 != key:
            if entry < 0:
                entry = table[place] = key << 24 | size
                pairs[size, 0], pairs[size, 1] = left[donor], right[donor]
                size += 1
            else:
                place = (place + np.uint64(1)) & mask
                entry = table[place]
        joined[donor] = entry & 0xFFFFFF
    return size


@_entry
def _lay_out(nodes: Array, walk: Array) -> None:
    """Fill in the walk, and give each node rows that nothing uses while it is needed."""
    for node in range(len(nodes) - 1, -1, -1):
        step, left, right = nodes[node, STEP], nodes[node, LEFT], node - 1
        if left < 0:
            walk[step] = 4 * node + LEAF
            continue
        parent = nodes[node, PARENT]
        last = node if parent < 0 else parent - 1  # siblings lie side by side
        nodes[left, SLOT] = nodes[last, SLOT] + nodes[last, SIZE]
        nodes[right, SLOT] = nodes[left, SLOT] + nodes[left, SIZE]
        between = step + 4 * (nodes[left, STOP] - nodes[left, START]) - 2
        nodes[left, STEP], nodes[right, STEP] = step + 1, between + 1
        walk[step], walk[between] = 4 * node + BEFORE, 4 * node + BETWEEN
        walk[step + 4 * (nodes[node, STOP] - nodes[node, START] - 1)] = 4 * node + AFTER

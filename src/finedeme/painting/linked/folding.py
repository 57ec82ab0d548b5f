"""Folding a panel of donors into trees of distinct allele strings.

A node covers a run of sites, and its groups are the distinct strings that the donors carry there.
A leaf is a run with few groups. Any other node joins two neighbours, and each of its groups is a
pair of theirs. Joining stops where it would no longer save work, which leaves a row of roots along
the chromosome.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Floats, Ints
from finedeme.execution.jit import compiled

# Columns of `Forest.nodes`. Nodes follow their children, so a node's right child is `node - 1`.
COLUMNS = 10
SIZE, FIRST, LEFT, PARENT, START, STOP, SLOT, STEP, LAST_STEP, CODES = range(COLUMNS)
# The moments at which a walk from left to right is at a node.
BEFORE, BETWEEN, AFTER, LEAF = range(4)

LEAF_SIZE = 10
"""The most groups in a leaf of several sites."""
LEAF_SPAN = 256
ROOT_SHARE = 0.3
"""A node has at most this many groups for each donor."""
BALANCE = 1.4
"""A node waits for its right neighbour to come within this factor of its size."""
MAX_SPAN = 4096
"""Sites in a node. Rounding errors are reset only between roots."""

# These kernels allocate nothing, and compile faster without reference counts or unused wrappers.
_entry = compiled(_nrt=False)
_inner = compiled(_nrt=False, no_cpython_wrapper=True)


class Forest(NamedTuple):
    nodes: Ints
    """SIZE groups, listed in `parts` and `members` from FIRST on; sites START to STOP; LEFT and
    PARENT are -1 where there is none; SLOT is the node's first row in the scratch tables; it is
    walked from STEP to LAST_STEP; a leaf's `codes` begin at CODES."""
    parts: Ints
    """Each group's group in the left and the right child, in the order of the left ones. At a
    leaf, one of its donors."""
    members: Floats
    """Each group's number of donors."""
    codes: Ints
    """For each leaf, sites x groups: the allele + 1."""
    gaps: Ints
    """1 at the sites where a donor's allele is missing."""
    walk: Ints
    """4 x node + moment, depth first."""
    roots: Ints
    labels: Ints
    """Roots x donors: each donor's group."""


def fold(alleles: Ints, cuts: Sequence[int] = (), leaf_span: int = LEAF_SPAN) -> Forest:
    """Fold sites x donors, with a root starting at each of the sites `cuts`.

    Groups are numbered as they first appear, so allele codes are moot.
    """
    sites, donors = alleles.shape
    limit = min(int(ROOT_SHARE * donors), np.iinfo(np.uint16).max)
    nodes = np.zeros((2 * sites, COLUMNS), np.int64)
    waiting = np.empty(MAX_SPAN.bit_length() + 32, np.int64)
    groups = np.empty((len(waiting) + 1, donors), np.uint32)
    table = np.empty(1 << (4 * donors + 256 * LEAF_SIZE).bit_length(), np.int64)
    pairs = np.empty((donors, 2), np.uint32)
    more_parts = np.empty((max(1 << 20, 4 * len(waiting) * donors), 2), np.uint32)
    more_labels = np.empty((max(4 * len(waiting), (1 << 21) // donors), donors), np.uint16)
    all_parts, all_labels = [], []
    state = np.zeros(4, np.int64)
    alleles = np.ascontiguousarray(alleles, np.int8)
    while state[0] < sites:
        reach = alleles[: next((cut for cut in cuts if cut > state[0]), sites)]
        used, rooted = _grow(
            reach, limit, leaf_span, nodes, waiting, groups, table, pairs, more_parts, more_labels,
            state,
        )  # fmt: skip
        all_parts.append(more_parts[:used].copy())
        all_labels.append(more_labels[:rooted].copy())
    nodes, parts, labels = nodes[: state[1]], np.concatenate(all_parts), np.concatenate(all_labels)

    roots = np.flatnonzero(nodes[:, PARENT] < 0)
    steps = 2 * np.diff(roots, prepend=-1) - 1
    nodes[roots, STEP], nodes[roots, LAST_STEP] = np.cumsum(steps) - steps, np.cumsum(steps) - 1
    cells = (nodes[:, LEFT] < 0) * nodes[:, SIZE] * (nodes[:, STOP] - nodes[:, START])
    nodes[:, CODES] = np.cumsum(cells) - cells
    members = np.zeros(len(parts), np.float32)
    for (size, first), labelled in zip(nodes[roots][:, [SIZE, FIRST]], labels, strict=True):
        members[first : first + size] = np.bincount(labelled)
    codes, walk = np.empty(cells.sum(), np.uint8), np.empty(steps.sum(), np.int64)
    _lay_out(alleles, nodes, parts, members, codes, walk)
    gaps = (alleles.min(axis=1) < 0).view(np.uint8)
    return Forest(nodes, parts, members, codes, gaps, walk, roots, labels)


def apart(forest: Forest) -> Forest:
    """The same forest, with rows of its own in the scratch tables for every node of a root."""
    nodes = forest.nodes.copy()
    ends = nodes[:, FIRST] + nodes[:, SIZE]
    nodes[:, SLOT] = np.repeat(ends[forest.roots], np.diff(forest.roots, prepend=-1)) - ends
    return forest._replace(nodes=nodes)


@_inner
def lowest_node(nodes: Array, root: int) -> int:
    """A tree's nodes run from this one to its root."""
    return root - (nodes[root, LAST_STEP] - nodes[root, STEP]) // 2


@_entry
def _grow(
    alleles: Array,
    limit: int,
    leaf_span: int,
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
    joined = groups[deepest]
    used = rooted = 0
    while site < sites and used + deepest * donors < len(parts) and rooted + deepest < len(labels):
        left, start = -1, site
        size, site = _leaf(
            alleles, site, min(site + leaf_span, sites), groups[depth], joined, table, parts[used:]
        )
        while True:
            node = nodes[count]
            node[SIZE], node[FIRST], node[LEFT], node[PARENT] = size, earlier + used, left, -1
            node[START], node[STOP] = start, site
            used += size
            waiting[depth] = count
            depth += 1
            count += 1
            if depth == 1:
                break
            left = waiting[depth - 2]
            start, lefts = nodes[left, START], nodes[left, SIZE]
            if lefts > BALANCE * size and site < sites and depth < deepest:
                break
            size = _pair_up(groups[depth - 2], groups[depth - 1], lefts, size, joined, table, pairs)
            if size <= limit and site - start <= MAX_SPAN:
                nodes[left, PARENT] = nodes[count - 1, PARENT] = count
                depth -= 2
                _sort(pairs, size, lefts, joined, table, parts[used:], groups[depth])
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
def _leaf(
    alleles: Array, start: int, stop: int, groups: Array, finer: Array, table: Array, parts: Array
) -> tuple[int, int]:
    """Split the donors by one site after another. Returns the leaf's size and where it stops."""
    for donor in range(len(groups)):
        groups[donor] = 0
    size, site = 1, start
    while site < stop and size <= LEAF_SIZE:
        for slot in range(256 * size):
            table[slot] = -1
        found, row = 0, alleles[site]
        for donor in range(len(groups)):
            key = np.uint32(groups[donor] << 8 | np.uint8(row[donor]))
            if table[key] < 0:
                table[key] = found
                found += 1
            finer[donor] = table[key]
        if found > LEAF_SIZE and site > start:
            break
        _copy(finer, groups)
        size, site = found, site + 1
    found = donor = 0
    while found < size:
        if groups[donor] == found:
            parts[found, 0] = parts[found, 1] = donor
            found += 1
        donor += 1
    return size, site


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


@_inner
def _sort(
    pairs: Array, size: int, lefts: int, joined: Array, table: Array, parts: Array, groups: Array
) -> None:
    """Renumber the pairs in the order of their left groups, whose rows then stay in the cache."""
    places = table[size:]
    for left in range(lefts + 1):
        places[left] = 0
    for pair in range(size):
        places[pairs[pair, 0] + 1] += 1
    for left in range(lefts):
        places[left + 1] += places[left]
    for pair in range(size):
        left = pairs[pair, 0]
        place = table[pair] = places[left]
        places[left] += 1
        parts[place, 0], parts[place, 1] = left, pairs[pair, 1]
    for donor in range(len(groups)):
        groups[donor] = table[joined[donor]]


@_entry
def _lay_out(
    alleles: Array, nodes: Array, parts: Array, members: Array, codes: Array, walk: Array
) -> None:
    """Work down from the roots. Each node gets rows that nothing uses while it is needed."""
    for number in range(len(nodes) - 1, -1, -1):
        node = nodes[number]
        size, first = node[SIZE], node[FIRST]
        if node[LEFT] < 0:
            walk[node[STEP]] = 4 * number + LEAF
            cell = node[CODES]
            for site in range(node[START], node[STOP]):
                for group in range(size):
                    codes[cell + group] = alleles[site, parts[first + group, 0]] + 1
                cell += size
            continue
        left, right = nodes[node[LEFT]], nodes[number - 1]
        for group in range(first, first + size):
            members[left[FIRST] + parts[group, 0]] += members[group]
            members[right[FIRST] + parts[group, 1]] += members[group]
        last = nodes[number if node[PARENT] < 0 else node[PARENT] - 1]  # siblings lie side by side
        left[SLOT] = last[SLOT] + last[SIZE]
        right[SLOT] = left[SLOT] + left[SIZE]
        between = node[LAST_STEP] - 2 * (number - 1 - node[LEFT])
        left[STEP], left[LAST_STEP] = node[STEP] + 1, between - 1
        right[STEP], right[LAST_STEP] = between + 1, node[LAST_STEP] - 1
        walk[node[STEP]], walk[between] = 4 * number + BEFORE, 4 * number + BETWEEN
        walk[node[LAST_STEP]] = 4 * number + AFTER

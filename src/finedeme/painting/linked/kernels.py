"""The exact forward and backward passes of the copying model, on a folded panel.

A donor has a forward value f and a backward value b. It also has h, which is b with each path
weighted by the length for which it goes on copying that donor. A chunk's length is counted where
the chunk begins, so the backward pass needs little of the forward pass but each site's likelihood.

Across a node of length W, every donor of one group undergoes the same map. With f at the node's
left edge, and b and h at its right edge:

    f at the right edge             A f + C
    b at the left edge              A b + Q
    h at the left edge              A (h + W b) + X
    chunks begun inside             C b + K
    the lengths of those chunks     C h + Y b + Z

A node's coefficients follow from its children's. A leaf's need only each group's sum of f or b
(its mass), which is handed down the tree, and its number of donors. Single donors are touched only
at the roots. No term is negative, so nothing cancels, however small a result is.

A group of only barred donors may overflow in that lane; it is masked, never used.
"""

from typing import Any, NamedTuple

from finedeme.data.arrays import Array
from finedeme.execution.jit import compiled
from finedeme.painting.linked.barring import Bars, find_barred
from finedeme.painting.linked.folding import (
    AFTER,
    BEFORE,
    BETWEEN,
    CODES,
    COLUMNS,
    FIRST,
    LAST_STEP,
    LEAF,
    LEFT,
    PARENT,
    SIZE,
    SLOT,
    START,
    STEP,
    STOP,
    Forest,
    lowest_node,
)
from finedeme.painting.linked.vectors import (
    BATCH,
    any_at_least,
    filled,
    flush_denormals,
    if_equal,
    if_less,
    if_set,
    load_bytes,
    numbers,
    prefetch,
    restore_mode,
    vectors,
)

ROWS = 7
A, C, Q, K, X, Y, Z = range(ROWS)
# Rows of `Batch.state`.
PRIOR, OPEN, RESCALE, BOUND, PEAK = range(5)

# These kernels allocate nothing, so they can do without counting references to arrays.
entry = compiled(_nrt=False)
inner = compiled(_nrt=False, no_cpython_wrapper=True, forceinline=True)


class Model(NamedTuple):
    jump: Array
    """The chance of a jump into each site."""
    stay: Array
    edges: Array
    """The cM to the left of each site's share of the chromosome, and then the whole length."""
    columns: Array
    """The column that each donor counts toward."""
    mu: float
    region: float


class Batch(NamedTuple):
    """The work of BATCH recipient haplotypes. All but the first three come from `batch_rows`."""

    alleles: Array
    bars: Bars
    marks: Array
    """For each root, the row of `kept` for f at its left edge; -1 if that is not kept."""
    state: Array
    """1 / the recipient's number of donors; the chunks in its open region; the factor that b is
    due; a bound on b here, and the greatest such bound so far."""
    masses: Array
    table: Array
    """The groups' coefficients."""
    forward: Array
    kept: Array
    scales: Array
    """Each site's likelihood."""
    unknown: Array
    """The emission of a missing donor allele: the average, so that it neither gains nor loses."""
    backward: Array
    """Each donor's b and h."""


class Regions(NamedTuple):
    """Lanes x columns, and the scratch space for closing a region."""

    sums: Array
    squares: Array
    closed: Array
    partial: Array
    pending: Array


@inner
def clear(target: Any, rows: int) -> None:
    for row in range(rows):
        target[row] = filled(target, 0)


@inner
def _fetch(nodes: Array, root: int, parts: Array, members: Array, scales: Array) -> None:
    """Ask for a tree ahead of time: it is read in runs too short for the processor to foresee."""
    lowest = lowest_node(nodes, root)
    for node in range(lowest, root + 1):
        prefetch(numbers(nodes, COLUMNS * node))
    for group in range(nodes[lowest, FIRST], nodes[root, FIRST] + nodes[root, SIZE], 16):
        prefetch(numbers(parts, 2 * group))
        prefetch(numbers(members, group))
    for site in range(nodes[root, START], nodes[root, STOP]):
        prefetch(vectors(scales, site))


@inner
def _emission(code: int, recipient: Any, mu: float, unknown: Any) -> Any:
    if code == 0:
        return unknown
    return if_equal(recipient, code - 1, 1 - mu, if_less(recipient, 0, 1, mu))


@inner
def _forward_leaf(forest: Forest, model: Model, batch: Batch, node: Any, rows: Any) -> None:
    size, first = node[SIZE], node[FIRST]
    masses, leaf = vectors(batch.masses, node[SLOT]), vectors(batch.table, 2 * node[SLOT])
    members, barred = numbers(forest.members, first), vectors(batch.bars.barred, 0)
    zero, inverse = filled(leaf, 0), filled(leaf, 1)
    for group in range(size):
        leaf[2 * group + A], leaf[2 * group + C] = inverse, zero
    for site in range(node[START], node[STOP]):  # each divides by the likelihood of the last
        codes = numbers(forest.codes, node[CODES] + (site - node[START]) * size)
        recipient, unknown = load_bytes(leaf, batch.alleles, site), zero
        stay = inverse * numbers(model.stay, site)[0]
        jump = vectors(batch.state, PRIOR)[0] * numbers(model.jump, site)[0]
        if numbers(forest.gaps, site)[0]:
            known = zero
            for group in range(size):
                if codes[group]:
                    count = members[group] - barred[rows[first + group]]
                    mass = stay * masses[group] + jump * count
                    known += mass
                    unknown += mass * _emission(codes[group], recipient, model.mu, zero)
            unknown = vectors(batch.unknown, site)[0] = if_equal(known, 0, 1, unknown / known)
        total = zero
        for group in range(size):
            emission = _emission(codes[group], recipient, model.mu, unknown)
            a, c, row = emission * stay, emission * jump, 2 * group
            count = members[group] - barred[rows[first + group]]
            mass = masses[group] = a * masses[group] + c * count
            total += mass
            leaf[row + A], leaf[row + C] = a * leaf[row + A], a * leaf[row + C] + c
        vectors(batch.scales, site)[0], inverse = total, 1 / total
    for row in range(2 * size):
        leaf[row] = leaf[row] * inverse


@inner
def _forward_tree(forest: Forest, model: Model, batch: Batch, root: Any, rows: Any) -> None:
    """From the masses of a root's groups to their coefficients."""
    walk, barred = numbers(forest.walk, 0), vectors(batch.bars.barred, 0)
    for step in range(root[STEP], root[LAST_STEP] + 1):
        moment, number = walk[step] & 3, walk[step] >> 2
        node = numbers(forest.nodes, COLUMNS * number)
        if moment == LEAF:
            _forward_leaf(forest, model, batch, node, rows)
            continue
        size, first = node[SIZE], node[FIRST]
        one = numbers(forest.nodes, COLUMNS * node[LEFT])
        two = numbers(forest.nodes, COLUMNS * (number - 1))
        parts, masses = numbers(forest.parts, 2 * first), vectors(batch.masses, node[SLOT])
        left = vectors(batch.table, 2 * one[SLOT])
        if moment == BEFORE:
            target, total, last = vectors(batch.masses, one[SLOT]), filled(left, 0), parts[0]
            for group in range(size):
                to, mass = parts[2 * group], masses[group]
                total = target[to] = if_set(left, (to != last) - 1, total + mass, mass)
                last = to
        elif moment == BETWEEN:
            target, members = vectors(batch.masses, two[SLOT]), numbers(forest.members, first)
            clear(target, two[SIZE])
            for group in range(size):
                via, count = 2 * parts[2 * group], members[group] - barred[rows[first + group]]
                mass = left[via + A] * masses[group] + left[via + C] * count
                target[parts[2 * group + 1]] += if_equal(count, 0, 0, mass)
        else:
            here, right = vectors(batch.table, 2 * node[SLOT]), vectors(batch.table, 2 * two[SLOT])
            for group in range(size):
                i, j = 2 * parts[2 * group], 2 * parts[2 * group + 1]
                a1, c1, a2, c2 = left[i + A], left[i + C], right[j + A], right[j + C]
                here[2 * group + A], here[2 * group + C] = a1 * a2, a2 * c1 + c2


@entry
def forward(forest: Forest, model: Model, batch: Batch, begin: int, end: int) -> None:
    """Carry `batch.forward` across roots `begin` to `end`. A group's rows are only A and C."""
    mode = flush_denormals()
    nodes, donors, bits = forest.nodes, len(batch.bars.bits), numbers(batch.bars.bits, 0)
    values, masses = vectors(batch.forward, 0), vectors(batch.masses, 0)
    table, labels = vectors(batch.table, 0), numbers(forest.labels, begin * donors)
    clear(masses, nodes[forest.roots[begin], SIZE])
    for donor in range(donors):
        masses[labels[donor]] += values[donor]
    for index in range(begin, end):
        if batch.marks[index] >= 0:
            kept = vectors(batch.kept, batch.marks[index])
            for donor in range(donors):
                kept[donor] = values[donor]
        root, after = forest.roots[index], min(index + 1, end - 1)
        rows = find_barred(nodes, numbers(forest.parts, 0), root, labels, batch.bars)
        _forward_tree(forest, model, batch, numbers(nodes, COLUMNS * root), rows)

        _fetch(nodes, forest.roots[after], forest.parts, forest.members, batch.scales)
        following = numbers(forest.labels, after * donors)
        clear(masses, nodes[forest.roots[after], SIZE])
        for donor in range(donors):
            row, to = 2 * labels[donor], following[donor]
            f = if_set(table, bits[donor], 0, table[row + A] * values[donor] + table[row + C])
            values[donor] = f
            masses[to] += f
        labels = following
    restore_mode(mode)


@inner
def _backward_leaf(
    forest: Forest, model: Model, batch: Batch, regions: Regions, index: int, number: int,
    rows: Any, chunks: Array,
) -> None:  # fmt: skip
    node, state = numbers(forest.nodes, COLUMNS * number), vectors(batch.state, 0)
    size, first, edges = node[SIZE], node[FIRST], numbers(model.edges, 0)
    masses, leaf = vectors(batch.masses, node[SLOT]), vectors(batch.table, ROWS * node[SLOT])
    members, barred = numbers(forest.members, first), vectors(batch.bars.barred, 0)
    jumped = zero = filled(leaf, 0)
    clear(leaf, ROWS * size)
    for group in range(size):
        leaf[ROWS * group + A] = filled(leaf, 1)
    for site in range(node[STOP] - 1, node[START] - 1, -1):  # each adds the last one's jumps to b
        codes = numbers(forest.codes, node[CODES] + (site - node[START]) * size)
        recipient = load_bytes(leaf, batch.alleles, site)
        unknown = vectors(batch.unknown, site)[0] if numbers(forest.gaps, site)[0] else zero
        inverse = 1 / vectors(batch.scales, site)[0]
        stays, jumps = numbers(model.stay, site)[0], state[PRIOR] * numbers(model.jump, site)[0]
        stay, jump = inverse * stays, inverse * jumps
        width = filled(leaf, edges[site + 1] - edges[site])
        reach = filled(leaf, edges[node[STOP]] - edges[site])
        later, jumped = jumped, zero
        for group in range(size):
            emission = _emission(codes[group], recipient, model.mu, unknown)
            a, c, row = emission * stay, emission * jump, ROWS * group
            mass = masses[group] + later * (members[group] - barred[rows[first + group]])
            masses[group] = a * mass
            jumped += c * mass
            q, through = leaf[row + Q] + later, c * leaf[row + A]
            x = width * q + leaf[row + X]
            leaf[row + A], leaf[row + Q], leaf[row + X] = a * leaf[row + A], a * q, a * x
            leaf[row + C] += through
            leaf[row + K] += c * q
            leaf[row + Y] += reach * through
            leaf[row + Z] += c * x
        # No donor's emission x b exceeds either term, and `grown` bounds what underflow costs.
        grown, capped = state[BOUND] * inverse, jumped / jumps
        state[BOUND] = stays * if_less(capped, grown, capped, grown) + jumped
        state[PEAK] = if_less(grown, state[PEAK], state[PEAK], grown)
        state[OPEN] += jumped
        if site and any_at_least(state[OPEN], model.region):
            _close_regions(forest, model, batch, regions, number, index, chunks)
    for group in range(size):
        leaf[ROWS * group + Q] += jumped


@inner
def _join_backward(
    target: Any, size: int, parts: Any, left: Any, right: Any, w1: Any, w2: Any
) -> None:
    for group in range(size):
        one, two, to = ROWS * parts[2 * group], ROWS * parts[2 * group + 1], ROWS * group
        a1, c1, y1 = left[one + A], left[one + C], left[one + Y]
        a2, q2, x2 = right[two + A], right[two + Q], right[two + X]
        target[to + A] = a1 * a2
        target[to + C] = a2 * c1 + right[two + C]
        target[to + Q] = a1 * q2 + left[one + Q]
        target[to + K] = c1 * q2 + left[one + K] + right[two + K]
        target[to + X] = a1 * (w1 * q2 + x2) + left[one + X]
        target[to + Y] = a2 * (w2 * c1 + y1) + right[two + Y]
        target[to + Z] = y1 * q2 + (x2 * c1 + left[one + Z]) + right[two + Z]


@inner
def _backward_tree(
    forest: Forest, model: Model, batch: Batch, regions: Regions, index: int, rows: Any,
    chunks: Array,
) -> None:  # fmt: skip
    """From the masses of a root's groups to their coefficients."""
    walk, barred = numbers(forest.walk, 0), vectors(batch.bars.barred, 0)
    root, edges = numbers(forest.nodes, COLUMNS * forest.roots[index]), numbers(model.edges, 0)
    for step in range(root[LAST_STEP], root[STEP] - 1, -1):
        moment, number = walk[step] & 3, walk[step] >> 2
        if moment == LEAF:
            _backward_leaf(forest, model, batch, regions, index, number, rows, chunks)
            continue
        node = numbers(forest.nodes, COLUMNS * number)
        size, first = node[SIZE], node[FIRST]
        one = numbers(forest.nodes, COLUMNS * node[LEFT])
        two = numbers(forest.nodes, COLUMNS * (number - 1))
        parts, masses = numbers(forest.parts, 2 * first), vectors(batch.masses, node[SLOT])
        right = vectors(batch.table, ROWS * two[SLOT])
        if moment == AFTER:
            target = vectors(batch.masses, two[SLOT])
            clear(target, two[SIZE])
            for group in range(size):
                target[parts[2 * group + 1]] += masses[group]
        elif moment == BETWEEN:
            target, members = vectors(batch.masses, one[SLOT]), numbers(forest.members, first)
            total, last = filled(right, 0), parts[0]
            for group in range(size):
                to, via = parts[2 * group], ROWS * parts[2 * group + 1]
                count = members[group] - barred[rows[first + group]]
                mass = right[via + A] * masses[group] + right[via + Q] * count
                mass = if_equal(count, 0, 0, mass)
                total = target[to] = if_set(right, (to != last) - 1, total + mass, mass)
                last = to
        else:
            here = vectors(batch.table, ROWS * node[SLOT])
            w1 = filled(here, edges[one[STOP]] - edges[one[START]])
            w2 = filled(here, edges[two[STOP]] - edges[two[START]])
            _join_backward(here, size, parts, vectors(batch.table, ROWS * one[SLOT]), right, w1, w2)


@compiled(_nrt=False, no_cpython_wrapper=True)
def _backward_donors(
    donors: int, labels: Any, following: Any, columns: Any, bits: Any, table: Any, width: Any,
    values: Any, masses: Any, counts: Any, lengths: Any,
) -> None:  # fmt: skip
    """Carry each donor across a root, and add it to the mass of its `following` group."""
    begun = length = zero = filled(table, 0)
    for donor in range(donors):
        row, to, column, lanes = ROWS * labels[donor], following[donor], columns[donor], bits[donor]
        b, h, a, c = values[2 * donor], values[2 * donor + 1], table[row + A], table[row + C]
        begun += if_set(table, lanes, 0, c * b + table[row + K])
        length += if_set(table, lanes, 0, c * h + (table[row + Y] * b + table[row + Z]))
        values[2 * donor + 1] = a * (width * b + h) + table[row + X]
        b = values[2 * donor] = if_set(table, lanes, 0, a * b + table[row + Q])
        masses[to] += b
        if donor + 1 == donors or columns[donor + 1] != column:  # stores cost the most
            counts[column] += begun
            lengths[column] += length
            begun = length = zero


@entry
def backward(
    forest: Forest, model: Model, batch: Batch, regions: Regions, begin: int, end: int,
    chunks: Array, centimorgans: Array,
) -> None:  # fmt: skip
    """Carry b back across roots `begin` to `end`, adding up each column's chunks and their lengths.

    Root `begin` must have a mark.
    """
    mode = flush_denormals()
    nodes, donors, bits = forest.nodes, len(batch.bars.bits), numbers(batch.bars.bits, 0)
    values, masses = vectors(batch.backward, 0), vectors(batch.masses, 0)
    state, table = vectors(batch.state, 0), vectors(batch.table, 0)
    edges, columns = numbers(model.edges, 0), numbers(model.columns, 0)
    counts, lengths = vectors(chunks, 0), vectors(centimorgans, 0)
    for index in range(end - 1, begin - 1, -1):
        root, labels = forest.roots[index], numbers(forest.labels, index * donors)
        if index == end - 1 or batch.marks[index + 1] >= 0:
            clear(masses, nodes[root, SIZE])
            rescale = state[RESCALE]
            for donor in range(donors):
                b = values[2 * donor] = values[2 * donor] * rescale
                masses[labels[donor]] += b
        rows = find_barred(nodes, numbers(forest.parts, 0), root, labels, batch.bars)
        _backward_tree(forest, model, batch, regions, index, rows, chunks)

        width = filled(table, edges[nodes[root, STOP]] - edges[nodes[root, START]])
        after = max(index - 1, begin)
        _fetch(nodes, forest.roots[after], forest.parts, forest.members, batch.scales)
        following = numbers(forest.labels, after * donors)
        clear(masses, nodes[forest.roots[after], SIZE])
        _backward_donors(
            donors, labels, following, columns, bits, table, width, values, masses, counts, lengths
        )

        if batch.marks[index] >= 0:  # the chunks that cross here get their lengths to the right
            kept, total = vectors(batch.kept, batch.marks[index]), filled(table, 0)
            for donor in range(donors):
                f = kept[donor]
                total += f * values[2 * donor]
                lengths[columns[donor]] += if_set(table, bits[donor], 0, f * values[2 * donor + 1])
                values[2 * donor + 1] = filled(table, 0)
            state[RESCALE] = 1 / total  # 1, but for rounding errors that would otherwise build up
    restore_mode(mode)


@compiled(_nrt=False, no_cpython_wrapper=True)
def _close_regions(
    forest: Forest, model: Model, batch: Batch, regions: Regions, leaf: int, index: int,
    chunks: Array,
) -> None:  # fmt: skip
    """End each full region at the site that `leaf` has reached, somewhere inside root `index`.

    The chunks begun from there to the root's right edge are C b + K, with coefficients that come
    from joining the leaf's to those of each finished node on its right.
    """
    nodes, donors = forest.nodes, len(batch.bars.bits)
    for lane in range(BATCH):
        if not batch.state[OPEN, lane] >= model.region:
            continue
        table, stride = numbers(batch.table, lane), ROWS * BATCH
        new, old = numbers(regions.partial, 0), numbers(regions.partial, 2 * donors)
        for group in range(nodes[leaf, SIZE]):
            row = stride * (nodes[leaf, SLOT] + group)
            new[2 * group], new[2 * group + 1] = table[row + BATCH * C], table[row + BATCH * K]
        child, node = leaf, nodes[leaf, PARENT]
        while node >= 0:
            new, old = old, new
            parts, slot = numbers(forest.parts, 2 * nodes[node, FIRST]), nodes[node - 1, SLOT]
            side = int(child == node - 1)
            for group in range(nodes[node, SIZE]):
                part = parts[2 * group + side]
                c, k = old[2 * part], old[2 * part + 1]
                if side == 0:
                    row = stride * (slot + parts[2 * group + 1])
                    k += c * table[row + BATCH * Q] + table[row + BATCH * K]
                    c = c * table[row + BATCH * A] + table[row + BATCH * C]
                new[2 * group], new[2 * group + 1] = c, k
            child, node = node, nodes[node, PARENT]

        labels, values = numbers(forest.labels, index * donors), numbers(batch.backward, lane)
        pending, counts = numbers(regions.pending, 0), numbers(chunks, lane)
        for donor in range(donors):
            if not batch.bars.bits[donor] >> lane & 1:
                group, b = labels[donor], values[2 * BATCH * donor]
                pending[model.columns[donor]] += new[2 * group] * b + new[2 * group + 1]
        for column in range(len(regions.pending)):
            found = counts[BATCH * column] + pending[column]
            counts[BATCH * column] = -pending[column]  # the root will add these when it ends
            pending[column] = 0
            regions.sums[lane, column] += found
            regions.squares[lane, column] += found * found
        regions.closed[lane] += 1
        batch.state[OPEN, lane] = 0

"""The backward pass, which adds up chunks and lengths. `kernels` explains the letters."""

from typing import Any, NamedTuple

from finedeme.data.arrays import Array
from finedeme.execution.jit import compiled
from finedeme.painting.linked.barring import find_barred
from finedeme.painting.linked.folding import (
    AFTER,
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
)
from finedeme.painting.linked.kernels import (
    BOUND,
    OPEN,
    PEAK,
    PRIOR,
    RESCALE,
    ROWS,
    A,
    Batch,
    C,
    K,
    Model,
    Q,
    X,
    Y,
    Z,
    clear,
    emission_of,
    entry,
    fetch,
    inner,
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
    restore_mode,
    vectors,
)


class Regions(NamedTuple):
    """Lanes x columns, and the scratch space for closing a region."""

    sums: Array
    squares: Array
    closed: Array
    partial: Array
    pending: Array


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
            emission = emission_of(codes[group], recipient, model.mu, unknown)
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
        fetch(nodes, forest.roots[after], forest.parts, forest.members, batch.scales)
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

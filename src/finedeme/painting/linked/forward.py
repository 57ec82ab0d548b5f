"""The forward pass, which finds each site's likelihood. `kernels` explains the letters."""

from typing import Any

from finedeme.painting.linked.barring import find_barred
from finedeme.painting.linked.folding import (
    BEFORE,
    BETWEEN,
    CODES,
    COLUMNS,
    FIRST,
    LAST_STEP,
    LEAF,
    LEFT,
    SIZE,
    SLOT,
    START,
    STEP,
    STOP,
    Forest,
)
from finedeme.painting.linked.kernels import (
    PRIOR,
    A,
    Batch,
    C,
    Model,
    clear,
    emission_of,
    entry,
    fetch,
    inner,
)
from finedeme.painting.linked.vectors import (
    filled,
    flush_denormals,
    if_equal,
    if_set,
    load_bytes,
    numbers,
    restore_mode,
    vectors,
)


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
                    unknown += mass * emission_of(codes[group], recipient, model.mu, zero)
            unknown = vectors(batch.unknown, site)[0] = if_equal(known, 0, 1, unknown / known)
        total = zero
        for group in range(size):
            emission = emission_of(codes[group], recipient, model.mu, unknown)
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

        fetch(nodes, forest.roots[after], forest.parts, forest.members, batch.scales)
        following = numbers(forest.labels, after * donors)
        clear(masses, nodes[forest.roots[after], SIZE])
        for donor in range(donors):
            row, to = 2 * labels[donor], following[donor]
            f = if_set(table, bits[donor], 0, table[row + A] * values[donor] + table[row + C])
            values[donor] = f
            masses[to] += f
        labels = following
    restore_mode(mode)

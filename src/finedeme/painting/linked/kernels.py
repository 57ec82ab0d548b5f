"""The exact forward and backward passes of the copying model, on a folded panel.

Across a node, every donor of one group undergoes the same map. With f its forward value at the
node's left edge and b its backward value at the right edge:

    forward value at the right edge    A f + C
    backward value at the left edge    A b + Q
    chunks begun inside                C b + K
    length copied inside               W A f b + X f + Y b + Z     (W: the node's length)

A node's coefficients follow from its children's. A leaf's need only each allele's sum of f or b
(its mass) and number of donors, which are handed down the tree. Single donors are touched only at
the roots. No term is negative, so nothing cancels, however small a result is.

A group has a few rows in the scratch table: first its mass and number, later its coefficients.
A group of only barred donors may overflow in that lane; it is masked, never used.
"""

from typing import Any, NamedTuple

from finedeme.data.arrays import Array
from finedeme.execution.jit import compiled
from finedeme.painting.linked.folding import (
    AFTER,
    BEFORE,
    BETWEEN,
    FIRST,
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

MASS, NUMBER = 0, 1
A, C, Q, K, X, Y, Z = range(7)
FORWARD_ROWS, BACKWARD_ROWS = 2, 7
# Rows of `Batch.state`.
PRIOR, OPEN, RESCALE, BOUND, PEAK = range(5)

# These kernels allocate nothing, so they can do without counting references to arrays.
entry = compiled(_nrt=False)
inner = compiled(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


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
    """The work of BATCH recipient haplotypes. All but the first two come from `batch_rows`."""

    alleles: Array
    barred: Array
    """For each donor, a bit for each lane that may not copy it."""
    state: Array
    """1 / the recipient's number of donors; the chunks in its open region; the factor that b is
    due; a bound on b here, and the greatest such bound so far."""
    table: Array
    forward: Array
    """Every donor's f at each root's left edge, for one segment of roots."""
    scales: Array
    """For each site of that segment, its likelihood and the emission of a missing donor."""
    backward: Array
    counts: Array
    """Chunks since the last region closed."""
    lengths: Array


class Regions(NamedTuple):
    """Lanes x columns, and the scratch space for closing a region."""

    sums: Array
    squares: Array
    closed: Array
    partial: Array
    pending: Array


@inner
def _clear(target: Any, size: int, rows: int) -> None:
    for group in range(size):
        target[rows * group + MASS] = target[rows * group + NUMBER] = filled(target, 0)


@inner
def _hand_down(source: Any, size: int, parts: Any, side: int, target: Any, rows: int) -> None:
    """Sum masses and numbers into the child that is walked first."""
    for group in range(size):
        to = rows * parts[2 * group + side]
        target[to + MASS] += source[rows * group + MASS]
        target[to + NUMBER] += source[rows * group + NUMBER]


@inner
def _hand_across(
    source: Any, size: int, parts: Any, side: int, target: Any, rows: int, done: Any, shift: int
) -> None:
    """Sum them into the other child, through the finished one's A and its C or Q (`shift`)."""
    for group in range(size):
        to, via = rows * parts[2 * group + side], rows * parts[2 * group + 1 - side]
        number = source[rows * group + NUMBER]
        mass = done[via + A] * source[rows * group + MASS] + done[via + shift] * number
        target[to + MASS] += if_equal(number, 0, 0, mass)
        target[to + NUMBER] += number


@inner
def _enter_root(table: Any, size: int, rows: int, labels: Any, values: Any, barred: Array) -> None:
    _clear(table, size, rows)
    for donor in range(len(barred)):
        to = rows * labels[donor]
        table[to + MASS] += values[donor]
        table[to + NUMBER] += if_set(table, barred[donor], 0, 1)


@inner
def _emission(code: int, recipient: Any, mu: float, unknown: Any) -> Any:
    if code == 0:
        return unknown
    return if_equal(recipient, code - 1, 1 - mu, if_less(recipient, 0, 1, mu))


@inner
def _forward_leaf(
    leaf: Any, size: int, parts: Any, recipient: Any, mu: float, stay: float, jump: Any
) -> tuple[Any, Any]:
    """A missing donor allele emits like the average known one: it neither gains nor loses."""
    total = known = missing = filled(leaf, 0)
    gaps = False
    for group in range(size):
        prior = stay * leaf[2 * group + MASS] + jump * leaf[2 * group + NUMBER]
        if parts[2 * group] == 0:
            missing, gaps = prior, True
        else:
            known += prior
            total += prior * _emission(parts[2 * group], recipient, mu, total)
    unknown = total
    if gaps:
        unknown = if_equal(known, 0, 1, total / known)
        total += missing * unknown
    inverse = 1 / total
    for group in range(size):
        gain = _emission(parts[2 * group], recipient, mu, unknown) * inverse
        leaf[2 * group + A], leaf[2 * group + C] = gain * stay, gain * jump
    return total, unknown


@inner
def _join_forward(target: Any, size: int, parts: Any, left: Any, right: Any) -> None:
    for group in range(size):
        one, two = 2 * parts[2 * group], 2 * parts[2 * group + 1]
        a1, c1, a2, c2 = left[one + A], left[one + C], right[two + A], right[two + C]
        target[2 * group + A], target[2 * group + C] = a1 * a2, a2 * c1 + c2


@inner
def _join_backward(
    target: Any, size: int, parts: Any, left: Any, right: Any, w1: Any, w2: Any
) -> None:
    for group in range(size):
        one, two = BACKWARD_ROWS * parts[2 * group], BACKWARD_ROWS * parts[2 * group + 1]
        to = BACKWARD_ROWS * group
        a1, c1, y1 = left[one + A], left[one + C], left[one + Y]
        a2, q2, x2 = right[two + A], right[two + Q], right[two + X]
        target[to + A] = a1 * a2
        target[to + C] = a2 * c1 + right[two + C]
        target[to + Q] = a1 * q2 + left[one + Q]
        target[to + K] = c1 * q2 + left[one + K] + right[two + K]
        target[to + X] = a1 * (w1 * q2 + x2) + left[one + X]
        target[to + Y] = a2 * (w2 * c1 + y1) + right[two + Y]
        target[to + Z] = y1 * q2 + (x2 * c1 + left[one + Z]) + right[two + Z]


@entry
def forward(forest: Forest, model: Model, batch: Batch, begin: int, end: int) -> None:
    """Carry f from the first rows of `batch.forward` across roots `begin` to `end`."""
    mode = flush_denormals()
    nodes, donors = forest.nodes, len(batch.barred)
    state, table = vectors(batch.state, 0), vectors(batch.table, 0)
    barred, prior = numbers(batch.barred, 0), state[PRIOR]
    scales = vectors(batch.scales, -2 * nodes[forest.roots[begin], START])
    for index in range(begin, end):
        root, labels = forest.roots[index], numbers(forest.labels, index * donors)
        before = vectors(batch.forward, (index - begin) * donors)
        _enter_root(table, nodes[root, SIZE], FORWARD_ROWS, labels, before, batch.barred)
        steps = numbers(forest.walk, nodes[root, STEP])
        for step in range(4 * (nodes[root, STOP] - nodes[root, START]) - 3):
            moment, number = steps[step] & 3, steps[step] >> 2
            node = numbers(nodes, 8 * number)
            size, parts = node[SIZE], numbers(forest.parts, 2 * node[FIRST])
            here = vectors(batch.table, FORWARD_ROWS * node[SLOT])
            if moment == LEAF:
                site = node[START]
                recipient = load_bytes(here, batch.alleles, site)
                scales[2 * site], scales[2 * site + 1] = _forward_leaf(
                    here, size, parts, recipient, model.mu, model.stay[site],
                    prior * model.jump[site],
                )  # fmt: skip
                continue
            one, two = numbers(nodes, 8 * node[LEFT]), numbers(nodes, 8 * (number - 1))
            left = vectors(batch.table, FORWARD_ROWS * one[SLOT])
            right = vectors(batch.table, FORWARD_ROWS * two[SLOT])
            if moment == BEFORE:
                _clear(left, one[SIZE], FORWARD_ROWS)
                _hand_down(here, size, parts, 0, left, FORWARD_ROWS)
            elif moment == BETWEEN:
                _clear(right, two[SIZE], FORWARD_ROWS)
                _hand_across(here, size, parts, 1, right, FORWARD_ROWS, left, C)
            else:
                _join_forward(here, size, parts, left, right)
        after = vectors(batch.forward, (index - begin + 1) * donors)
        for donor in range(donors):
            row = FORWARD_ROWS * labels[donor]
            value = table[row + A] * before[donor] + table[row + C]
            after[donor] = if_set(table, barred[donor], 0, value)
    restore_mode(mode)


@inner
def _backward_leaf(
    leaf: Any, size: int, parts: Any, recipient: Any, mu: float, unknown: Any,
    stay: Any, jump: Any, width: float,
) -> Any:  # fmt: skip
    """Returns the posterior chance of a jump. `stay` and `jump` are over the site's likelihood."""
    jumped = zero = filled(leaf, 0)
    for group in range(size):
        row = BACKWARD_ROWS * group
        emission = _emission(parts[2 * group], recipient, mu, unknown)
        jumped += emission * jump * leaf[row + MASS]
        leaf[row + A], leaf[row + C] = emission * stay, emission * jump
        leaf[row + Y] = emission * jump * width
        leaf[row + K] = leaf[row + X] = leaf[row + Z] = zero
    for group in range(size):
        leaf[BACKWARD_ROWS * group + Q] = jumped
    return jumped


@entry
def backward(
    forest: Forest, model: Model, batch: Batch, regions: Regions, base: int, begin: int, end: int
) -> None:
    """Carry b back across roots `begin` to `end`, adding up chunks and lengths.

    `forward` must have last run on a segment that starts at root `base` and holds these.
    """
    mode = flush_denormals()
    nodes, donors, edges = forest.nodes, len(batch.barred), numbers(model.edges, 0)
    state, table = vectors(batch.state, 0), vectors(batch.table, 0)
    barred, prior = numbers(batch.barred, 0), state[PRIOR]
    values = vectors(batch.backward, 0)
    counts, lengths = vectors(batch.counts, 0), vectors(batch.lengths, 0)
    scales = vectors(batch.scales, -2 * nodes[forest.roots[base], START])
    for index in range(end - 1, begin - 1, -1):
        root, labels = forest.roots[index], numbers(forest.labels, index * donors)
        _enter_root(table, nodes[root, SIZE], BACKWARD_ROWS, labels, values, batch.barred)
        rescale = state[RESCALE]
        for group in range(nodes[root, SIZE]):
            table[BACKWARD_ROWS * group + MASS] = table[BACKWARD_ROWS * group + MASS] * rescale
        steps = numbers(forest.walk, nodes[root, STEP])
        for step in range(4 * (nodes[root, STOP] - nodes[root, START] - 1), -1, -1):
            moment, number = steps[step] & 3, steps[step] >> 2
            node = numbers(nodes, 8 * number)
            size, parts = node[SIZE], numbers(forest.parts, 2 * node[FIRST])
            here = vectors(batch.table, BACKWARD_ROWS * node[SLOT])
            if moment == LEAF:
                site = node[START]
                recipient, inverse = load_bytes(here, batch.alleles, site), 1 / scales[2 * site]
                stay, jump = model.stay[site], prior * model.jump[site]
                jumped = _backward_leaf(
                    here, size, parts, recipient, model.mu, scales[2 * site + 1],
                    stay * inverse, jump * inverse, edges[site + 1] - edges[site],
                )  # fmt: skip
                # No donor's emission x b exceeds either term, and b bounds what underflow costs.
                grown, capped = state[BOUND] * inverse, jumped / jump
                bound = state[BOUND] = stay * if_less(capped, grown, capped, grown) + jumped
                state[PEAK] = if_less(bound, state[PEAK], state[PEAK], bound)
                state[OPEN] += jumped
                if site and any_at_least(state[OPEN], model.region):
                    _close_regions(forest, model, batch, regions, number, index)
                continue
            one, two = numbers(nodes, 8 * node[LEFT]), numbers(nodes, 8 * (number - 1))
            left = vectors(batch.table, BACKWARD_ROWS * one[SLOT])
            right = vectors(batch.table, BACKWARD_ROWS * two[SLOT])
            if moment == AFTER:
                _clear(right, two[SIZE], BACKWARD_ROWS)
                _hand_down(here, size, parts, 1, right, BACKWARD_ROWS)
            elif moment == BETWEEN:
                _clear(left, one[SIZE], BACKWARD_ROWS)
                _hand_across(here, size, parts, 0, left, BACKWARD_ROWS, right, Q)
            else:
                w1 = filled(here, edges[one[STOP]] - edges[one[START]])
                w2 = filled(here, edges[two[STOP]] - edges[two[START]])
                _join_backward(here, size, parts, left, right, w1, w2)

        width = filled(table, edges[nodes[root, STOP]] - edges[nodes[root, START]])
        before = vectors(batch.forward, (index - base) * donors)
        total = filled(table, 0)
        for donor in range(donors):
            row, column = BACKWARD_ROWS * labels[donor], model.columns[donor]
            f, b, bits = before[donor], values[donor] * rescale, barred[donor]
            kept = table[row + A] * b
            length = f * (width * kept + table[row + X]) + (table[row + Y] * b + table[row + Z])
            lengths[column] += if_set(table, bits, 0, length)
            counts[column] += if_set(table, bits, 0, table[row + C] * b + table[row + K])
            b = values[donor] = if_set(table, bits, 0, kept + table[row + Q])
            total += f * b
        state[RESCALE] = 1 / total  # 1, but for rounding errors that would otherwise build up
    restore_mode(mode)


@compiled(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _close_regions(
    forest: Forest, model: Model, batch: Batch, regions: Regions, leaf: int, index: int
) -> None:
    """End each full region at `leaf`, which lies somewhere inside root `index`.

    The chunks begun from there to the root's right edge are C b + K, with coefficients that come
    from joining the leaf to each finished node on its right.
    """
    nodes, donors = forest.nodes, len(batch.barred)
    for lane in range(BATCH):
        if not batch.state[OPEN, lane] >= model.region:
            continue
        table, stride = numbers(batch.table, lane), BACKWARD_ROWS * BATCH
        new, old = numbers(regions.partial, 0), numbers(regions.partial, 2 * donors)
        for group in range(nodes[leaf, SIZE]):
            new[2 * group] = table[stride * (nodes[leaf, SLOT] + group) + BATCH * C]
            new[2 * group + 1] = 0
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
        pending, counts = numbers(regions.pending, 0), numbers(batch.counts, lane)
        rescale = batch.state[RESCALE, lane]
        for donor in range(donors):
            if not batch.barred[donor] >> lane & 1:
                group, b = labels[donor], values[BATCH * donor] * rescale
                pending[model.columns[donor]] += new[2 * group] * b + new[2 * group + 1]
        for column in range(len(regions.pending)):
            chunks = counts[BATCH * column] + pending[column]
            counts[BATCH * column] = -pending[column]  # the root will add these when it ends
            pending[column] = 0
            regions.sums[lane, column] += chunks
            regions.squares[lane, column] += chunks * chunks
        regions.closed[lane] += 1
        batch.state[OPEN, lane] = 0

"""Each recipient's posterior over the alleles of a site, from the folded copying model.

After the backward pass has left every node's coefficients in the table, four sums over each
group's donors are handed down the tree: of f b, of f, of b and of 1.
"""

from typing import Any

from finedeme.data.arrays import Array
from finedeme.painting.linked.folding import FIRST, LEFT, SIZE, SLOT, START, Forest
from finedeme.painting.linked.kernels import (
    BACKWARD_ROWS,
    RESCALE,
    A,
    Batch,
    C,
    Model,
    Q,
    Regions,
    backward,
    entry,
    inner,
)
from finedeme.painting.linked.vectors import (
    BATCH,
    filled,
    flush_denormals,
    if_equal,
    if_less,
    if_set,
    numbers,
    restore_mode,
    vectors,
)

BOTH, FORWARD, BACKWARD, NUMBER = range(4)
SUMS = 4


@entry
def impute(
    forest: Forest, model: Model, batch: Batch, regions: Regions, begin: int, end: int,
    sums: Array, alleles: Array,
) -> None:  # fmt: skip
    """Give each missing one of a segment's `alleles` its likeliest value.

    No two nodes of one root may share a SLOT.
    """
    mode = flush_denormals()
    nodes, donors = forest.nodes, len(batch.barred)
    state, values = vectors(batch.state, 0), vectors(batch.backward, 0)
    for index in range(end - 1, begin - 1, -1):
        root, labels = forest.roots[index], numbers(forest.labels, index * donors)
        before = vectors(batch.forward, (index - begin) * donors)
        top = vectors(sums, 0)
        _clear(top, nodes[root, SIZE])
        for donor in range(donors):
            row, f, b = SUMS * labels[donor], before[donor], values[donor] * state[RESCALE]
            top[row + BOTH] += f * b
            top[row + FORWARD] += f
            top[row + BACKWARD] += b
            top[row + NUMBER] += if_set(top, batch.barred[donor], 0, 1)
        backward(forest, model, batch, regions, begin, index, index + 1)

        for number in range(root, forest.roots[index - 1] if index else -1, -1):
            node = numbers(nodes, 8 * number)
            size, parts = node[SIZE], numbers(forest.parts, 2 * node[FIRST])
            here = vectors(sums, SUMS * node[SLOT])
            if node[LEFT] < 0:
                site, leaf = node[START], vectors(batch.table, BACKWARD_ROWS * node[SLOT])
                here[0] = _likeliest(here, size, parts, leaf)
                for lane in range(BATCH):
                    if alleles[site, lane] < 0:
                        alleles[site, lane] = sums[SUMS * node[SLOT], lane]
                continue
            one, two = numbers(nodes, 8 * node[LEFT]), numbers(nodes, 8 * (number - 1))
            left, right = vectors(sums, SUMS * one[SLOT]), vectors(sums, SUMS * two[SLOT])
            _clear(left, one[SIZE])
            _clear(right, two[SIZE])
            first = vectors(batch.table, BACKWARD_ROWS * one[SLOT])
            second = vectors(batch.table, BACKWARD_ROWS * two[SLOT])
            _hand_down(here, size, parts, 0, left, second, Q, BACKWARD, FORWARD)
            _hand_down(here, size, parts, 1, right, first, C, FORWARD, BACKWARD)
    restore_mode(mode)


@inner
def _clear(target: Any, size: int) -> None:
    for row in range(SUMS * size):
        target[row] = filled(target, 0)


@inner
def _hand_down(
    source: Any, size: int, parts: Any, side: int, target: Any,
    sibling: Any, shift: int, moved: int, kept: int,
) -> None:  # fmt: skip
    """One of f and b is `moved` across the sibling on its way to the child; the other is `kept`."""
    for group in range(size):
        row, to = SUMS * group, SUMS * parts[2 * group + side]
        via = BACKWARD_ROWS * parts[2 * group + 1 - side]
        a, added, number = sibling[via + A], sibling[via + shift], source[row + NUMBER]
        target[to + BOTH] += if_equal(
            number, 0, 0, a * source[row + BOTH] + added * source[row + kept]
        )
        target[to + moved] += if_equal(number, 0, 0, a * source[row + moved] + added * number)
        target[to + kept] += source[row + kept]
        target[to + NUMBER] += number


@inner
def _likeliest(sums: Any, size: int, parts: Any, leaf: Any) -> Any:
    """The allele of the greatest posterior; -1 if no donor has one."""
    best, allele = filled(sums, 0), filled(sums, -1)
    for group in range(size):
        if parts[2 * group]:
            row, via = SUMS * group, BACKWARD_ROWS * group
            posterior = leaf[via + A] * sums[row + BOTH] + leaf[via + C] * sums[row + BACKWARD]
            allele = if_less(best, posterior, parts[2 * group] - 1, allele)
            best = if_less(best, posterior, posterior, best)
    return allele

"""Each recipient's posterior over the alleles of a site, from the folded copying model.

After the backward pass has left every node's coefficients in the table, four sums over each
group's donors are handed down the tree: of f b, of f, of b and of 1.
"""

from typing import Any

from finedeme.data.arrays import Array
from finedeme.painting.linked.backward import Regions, backward
from finedeme.painting.linked.folding import CODES, COLUMNS, FIRST, LEFT, SIZE, SLOT, START, Forest
from finedeme.painting.linked.kernels import (
    RESCALE,
    ROWS,
    A,
    Batch,
    C,
    Model,
    Q,
    clear,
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
    unused: Array, sums: Array, alleles: Array,
) -> None:  # fmt: skip
    """Give each missing one of the `alleles` in roots `begin` to `end` its likeliest value.

    Each root must have a mark, and a SLOT for each of its nodes. A leaf must be one site.
    """
    mode = flush_denormals()
    nodes, donors, bits = forest.nodes, len(batch.bars.bits), numbers(batch.bars.bits, 0)
    values, top = vectors(batch.backward, 0), vectors(sums, 0)
    for index in range(end - 1, begin - 1, -1):
        root, labels = forest.roots[index], numbers(forest.labels, index * donors)
        before, rescale = vectors(batch.kept, batch.marks[index]), vectors(batch.state, RESCALE)[0]
        clear(top, SUMS * nodes[root, SIZE])
        for donor in range(donors):
            row, f, b = SUMS * labels[donor], before[donor], values[2 * donor] * rescale
            top[row + BOTH] += f * b
            top[row + FORWARD] += f
            top[row + BACKWARD] += b
            top[row + NUMBER] += if_set(top, bits[donor], 0, 1)
        backward(forest, model, batch, regions, index, index + 1, unused, unused)

        for number in range(root, forest.roots[index - 1] if index else -1, -1):
            node = numbers(nodes, COLUMNS * number)
            size, parts = node[SIZE], numbers(forest.parts, 2 * node[FIRST])
            here = vectors(sums, SUMS * node[SLOT])
            if node[LEFT] < 0:
                site, leaf = node[START], vectors(batch.table, ROWS * node[SLOT])
                here[0] = _likeliest(here, size, numbers(forest.codes, node[CODES]), leaf)
                for lane in range(BATCH):
                    if alleles[site, lane] < 0:
                        alleles[site, lane] = sums[SUMS * node[SLOT], lane]
                continue
            one, two = numbers(nodes, COLUMNS * node[LEFT]), numbers(nodes, COLUMNS * (number - 1))
            left, right = vectors(sums, SUMS * one[SLOT]), vectors(sums, SUMS * two[SLOT])
            clear(left, SUMS * one[SIZE])
            clear(right, SUMS * two[SIZE])
            first = vectors(batch.table, ROWS * one[SLOT])
            second = vectors(batch.table, ROWS * two[SLOT])
            _hand_down(here, size, parts, 0, left, second, Q, BACKWARD, FORWARD)
            _hand_down(here, size, parts, 1, right, first, C, FORWARD, BACKWARD)
    restore_mode(mode)


@inner
def _hand_down(
    source: Any, size: int, parts: Any, side: int, target: Any,
    sibling: Any, shift: int, moved: int, kept: int,
) -> None:  # fmt: skip
    """One of f and b is `moved` across the sibling on its way to the child; the other is `kept`."""
    for group in range(size):
        row, to = SUMS * group, SUMS * parts[2 * group + side]
        via = ROWS * parts[2 * group + 1 - side]
        a, added, number = sibling[via + A], sibling[via + shift], source[row + NUMBER]
        target[to + BOTH] += if_equal(
            number, 0, 0, a * source[row + BOTH] + added * source[row + kept]
        )
        target[to + moved] += if_equal(number, 0, 0, a * source[row + moved] + added * number)
        target[to + kept] += source[row + kept]
        target[to + NUMBER] += number


@inner
def _likeliest(sums: Any, size: int, codes: Any, leaf: Any) -> Any:
    """The allele of the greatest posterior; -1 if no donor has one."""
    best, allele = filled(sums, 0), filled(sums, -1)
    for group in range(size):
        if codes[group]:
            row, via = SUMS * group, ROWS * group
            posterior = leaf[via + A] * sums[row + BOTH] + leaf[via + C] * sums[row + BACKWARD]
            allele = if_less(best, posterior, codes[group] - 1, allele)
            best = if_less(best, posterior, posterior, best)
    return allele

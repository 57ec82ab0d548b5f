"""What the exact forward and backward passes of the copying model share, on a folded panel.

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
from finedeme.painting.linked.barring import Bars
from finedeme.painting.linked.folding import (
    COLUMNS,
    FIRST,
    SIZE,
    START,
    STOP,
    lowest_node,
)
from finedeme.painting.linked.vectors import (
    filled,
    if_equal,
    if_less,
    numbers,
    prefetch,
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


@inner
def clear(target: Any, rows: int) -> None:
    for row in range(rows):
        target[row] = filled(target, 0)


@inner
def fetch(nodes: Array, root: int, parts: Array, members: Array, scales: Array) -> None:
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
def emission_of(code: int, recipient: Any, mu: float, unknown: Any) -> Any:
    if code == 0:
        return unknown
    return if_equal(recipient, code - 1, 1 - mu, if_less(recipient, 0, 1, mu))

"""The donors that a recipient may not copy, such as its own haplotypes, in a folded panel.

The kernels need each group's number of donors. That is the same in every lane but for the few
groups that hold a barred donor, so only those are followed down the trees.
"""

from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Array
from finedeme.execution.jit import compiled
from finedeme.painting.linked.folding import FIRST, PARENT, SIZE, Forest, lowest_node
from finedeme.painting.linked.vectors import batch_rows, filled, if_set, numbers, vectors


class Bars(NamedTuple):
    bits: Array
    """For every donor, a bit for each lane that may not copy it."""
    donors: Array
    """Those with any bit."""
    rows: Array
    """For each group of one root's tree, its row of `barred`."""
    barred: Array
    """How many of a group's donors each lane may not copy. Row 0 serves the groups with none."""
    groups: Array
    """The group of each row, within its node."""
    ends: Array
    """For each node, the row after its last. Rows go from the root down."""

    @classmethod
    def none(cls, forest: Forest, dtype: Any) -> "Bars":
        tops = forest.nodes[forest.roots]
        most = np.diff(tops[:, FIRST] + tops[:, SIZE], prepend=0).max()
        return cls(
            bits=np.zeros(forest.labels.shape[1], np.uint16),
            donors=np.empty(0, np.intp),
            rows=np.empty(most, np.uint32),
            barred=batch_rows(most + 2, dtype),
            groups=np.empty(most + 2, np.uint32),
            ends=np.empty(len(forest.nodes) + 1, np.intp),
        )


@compiled(_nrt=False, no_cpython_wrapper=True)
def find_barred(nodes: Array, parts: Any, root: int, labels: Any, bars: Bars) -> Any:
    """Fill in `bars` for one root. Returns its `rows`, to be indexed as the forest's `members`."""
    lowest = lowest_node(nodes, root)
    rows, ends = numbers(bars.rows, -nodes[lowest, FIRST]), numbers(bars.ends, 0)
    groups, barred = numbers(bars.groups, 0), vectors(bars.barred, 0)
    for group in range(nodes[lowest, FIRST], nodes[root, FIRST] + nodes[root, SIZE]):
        rows[group] = 0
    used = ends[root + 1] = 1
    for node in range(root, lowest - 1, -1):
        parent, first = nodes[node, PARENT], nodes[node, FIRST]
        start, stop, side = 0, len(bars.donors), 0
        if node != root:
            start, stop = ends[parent + 1], ends[parent]
            side = 2 * nodes[parent, FIRST] + (node == parent - 1)
        for source in range(start, stop):
            if node == root:
                donor = bars.donors[source]
                group, lanes = labels[donor], if_set(barred, bars.bits[donor], 1, 0)
            else:
                group, lanes = parts[side + 2 * groups[source]], barred[source]
            # The next row is readied in any case: a branch here could not be predicted.
            groups[used], barred[used] = group, filled(barred, 0)
            new = rows[first + group] == 0
            row = rows[first + group] = rows[first + group] + new * used
            barred[row] += lanes
            used += new
        ends[node] = used
    return rows

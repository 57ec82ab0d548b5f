"""Builds the bridges that `jump` crosses, from the optima of a search.

Two partitions differ in *regions*: the smallest sets of units that are unions of populations in
both. Each region in which an optimum differs from the best gets a bridge of its own.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csr_array, tril
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from finedeme.clustering.mcmc.jump import BOTH, POPULATION, ROUTE, Bridges
from finedeme.data.arrays import Array, Ints

_ALIKE, _MOST_ALIKE = 0.6, 3  # the Jaccard index of the units moved; regions
_NOTABLE = 0.005  # a probability, or a change in one, for which a unit is worth drawing again


def _new_regions(best: Array, others: Array, balanced: bool) -> tuple[Ints, Array]:
    """The regions that earlier rows of `others` do not have: the row of each, and a mask of units.

    Variants of one mode would crowd out the others, so only the first few are kept.
    If `balanced`, the regions of an optimum that change K count as one.
    """
    count, n = others.shape
    width = int(max(best["home"].max(), others["home"].max())) + 1
    first = 2 * width * np.arange(count)[:, None]
    here, there = (first + best["home"]).ravel(), (first + width + others["home"]).ravel()
    nodes = 2 * width * count
    graph = coo_array((np.ones(len(here), bool), (here, there)), (nodes, nodes))
    region = connected_components(graph, directed=False)[1]
    used = np.bincount(np.append(here, there), minlength=nodes) > 0
    sign = np.where(np.arange(nodes) // width % 2, 1, -1)
    if balanced:
        uneven = np.bincount(region, sign * used)[region] != 0
        region = np.where(uneven, nodes + np.arange(nodes) // (2 * width), region)
    # A population's hash is that of the sum of its units' keys, and a region's is their balance.
    keys = np.tile(np.random.default_rng(0).integers(2**32, size=n), 2 * count)
    sums = np.bincount(np.append(here, there), keys, nodes).astype(np.int64)
    hashes = np.bincount(region, sign * (sums * sums >> 24).astype(float))
    numbers, node = np.unique(region, return_index=True)
    order = np.argsort(node)
    distinct, earliest = np.unique(hashes[numbers[order]], return_index=True)
    new = order[np.sort(earliest[distinct != 0])]
    rows = node[new] // (2 * width)
    inside = region[here].reshape(count, n)[rows] == numbers[new, None]

    # A unit has moved if most of its population, in either optimum, is elsewhere in the other.
    _, cell, sizes = np.unique(here * nodes + there, return_inverse=True, return_counts=True)
    moved = 2 * sizes[cell] <= np.maximum(np.bincount(here)[here], np.bincount(there)[there])
    moved = csr_array(moved.reshape(count, n)[rows] & inside, dtype=np.int32)
    common, each = tril(moved @ moved.T, -1, "coo"), moved.sum(axis=1)
    alike = common.data > _ALIKE * (each[common.row] + each[common.col] - common.data)
    kept = np.bincount(common.row[alike], minlength=len(rows)) < _MOST_ALIKE
    return rows[kept], inside[kept]


def novel(best: Array, others: Array) -> Ints:
    """The rows of `others` that differ from `best` in a way that no earlier row does."""
    return np.unique(_new_regions(best, others, False)[0]) if len(others) else np.zeros(0, int)


def _match(modes: Array) -> tuple[Array, Ints]:
    """The POPULATION of two rows of FIT, paired by overlap, and each slot's number among them."""
    homes = modes["home"].astype(int)
    width = max(homes.max(), modes["second"].max()) + 1
    firmest = np.argsort(-modes["lead"].min(axis=0), kind="stable")
    cells = (homes[0] * width + homes[1])[firmest]
    _, first, sizes = np.unique(cells, return_index=True, return_counts=True)
    numbers = np.full((2, width), -1)
    populations: list[tuple[int, ...]] = []
    anchors = firmest[first[np.lexsort((first, -sizes))]]
    overlaps = list(zip(anchors.tolist(), *homes[:, anchors].tolist(), strict=True))
    for anchor, a, b in overlaps:
        if numbers[0, a] < 0 and numbers[1, b] < 0:
            numbers[0, a] = numbers[1, b] = len(populations)
            populations.append((anchor, BOTH, 0, 0))
    for anchor, *slots in overlaps:
        for mode, slot in enumerate(slots):
            if numbers[mode, slot] < 0:
                numbers[mode, slot] = len(populations)
                populations.append((anchor, mode, 0, 0))
    return np.array(populations, POPULATION), numbers


def _bridges(modes: Array, regions: Array) -> Iterator[tuple[Array, Array]]:
    """The POPULATION and ROUTE of each region, given as a mask, in which two rows of FIT differ."""
    populations, numbers = _match(modes)
    homes, seconds = (np.take_along_axis(numbers, modes[name], 1) for name in ("home", "second"))
    doubt = expit(-modes["lead"]) * (seconds >= 0)
    seconds = np.where(doubt > _NOTABLE / 10, seconds, homes)
    moved, shared = homes[0] != homes[1], populations["mode"] == BOTH
    swayed = np.where(seconds[0] == seconds[1], np.ptp(doubt, axis=0), doubt.max(axis=0)) > _NOTABLE
    swayed &= ~moved
    swayed[populations["anchor"]] = False
    for inside in regions:
        if np.count_nonzero(moved & inside) < 2:  # Gibbs steps do that
            continue
        involved = np.zeros(len(populations), bool)
        involved[homes[:, inside]] = True
        units = np.flatnonzero(moved & inside | swayed & (inside | involved[seconds].any(axis=0)))
        other = np.where((involved | shared)[seconds[:, units]], seconds[:, units], homes[:, units])
        used, options = np.unique(np.vstack([homes[:, units], other]), return_inverse=True)
        routes = np.zeros(len(units), ROUTE)
        routes["unit"], routes["options"] = units, options.reshape(4, -1).T
        routes["is_anchor"] = (units[:, None] == populations["anchor"][~shared]).any(axis=1)
        yield populations[used], routes


def build_bridges(best: Array, others: Array, fixed_k: bool) -> tuple[Bridges, Ints]:
    """Bridges from one row of FIT to each of the others, and the row that each leads to."""
    populations, routes, owners = [np.zeros(0, POPULATION)], [np.zeros(0, ROUTE)], []
    if len(others):
        rows, inside = _new_regions(best, others, fixed_k)
        for row in np.unique(rows):
            masks = inside[rows == row]
            for some_populations, some_routes in _bridges(np.stack([best, others[row]]), masks):
                populations.append(some_populations)
                routes.append(some_routes)
                owners.append(row)
    bridges = Bridges(
        np.concatenate(populations),
        np.cumsum([len(part) for part in populations]),
        np.concatenate(routes),
        np.cumsum([len(part) for part in routes]),
    )
    return bridges, np.array(owners, int)

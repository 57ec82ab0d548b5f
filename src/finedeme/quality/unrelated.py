"""A largest set of samples of which no two are related."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from finedeme.data.quality import KINDS, RelatedPair

EXACT = 50
"""A tangle of more relatives than this first loses its most connected members."""
NODES = 200
"""Of the integer program's search, which must not depend on the clock."""

Graph = dict[str, set[str]]


def choose_relatives(
    pairs: Sequence[RelatedPair],
    call_rates: Mapping[str, float],
    likely: Iterable[tuple[str, str]] = (),
) -> set[str]:
    """The fewest samples without whom no pair is left. Among equals, the best typed tend to stay.

    A `likely` pair counts too if a chain of `pairs` joins it.
    """
    order = sorted(call_rates, key=lambda name: -call_rates[name])
    rank = {name: place for place, name in enumerate(order)}
    # Duplicates are one individual, even if some pair of them went unnoticed.
    clones = _families(_graph(pair[:2] for pair in pairs if pair.kind == KINDS[0]), rank)
    stands_for = {name: clone[0] for clone in clones for name in clone[1:]}
    edges = [pair[:2] for pair in pairs]
    head = {name: family[0] for family in _families(_graph(edges), rank) for name in family}
    edges += [(a, b) for a, b in likely if head.get(a, a) == head.get(b, b)]
    ends = ([stands_for.get(name, name) for name in edge] for edge in edges)
    graph = _graph((first, second) for first, second in ends if first != second)
    whole = {name: set(kin) for name, kin in graph.items()}
    out: set[str] = set()
    while _settle(graph, rank, out):
        for family in _families(graph, rank):
            if len(family) <= EXACT:
                _remove(graph, _solve(graph, family), out)
                continue
            for _ in range(len(family) // 20):
                _remove(graph, [max(family, key=lambda x: (len(graph.get(x, ())), rank[x]))], out)
    # Someone whose relatives all went later can come back.
    for name in sorted(out, key=rank.__getitem__):
        if whole[name] <= out:
            out.remove(name)
    return out | set(stands_for)


def _graph(edges: Iterable[Sequence[str]]) -> Graph:
    graph = defaultdict(set)
    for first, second in edges:
        graph[first].add(second)
        graph[second].add(first)
    return dict(graph)


def _families(graph: Graph, rank: Mapping[str, int]) -> list[list[str]]:
    """The connected parts, each with its best typed first."""
    families, seen = [], set()
    for name in sorted(graph, key=rank.__getitem__):
        if name not in seen:
            seen.add(name)
            family = [name]
            for member in family:
                family += (new := graph[member] - seen)
                seen |= new
            families.append(sorted(family, key=rank.__getitem__))
    return families


def _remove(graph: Graph, names: Iterable[str], out: set[str]) -> None:
    for name in list(names):
        out.add(name)
        for other in graph.pop(name, ()):
            graph[other].discard(name)


def _settle(graph: Graph, rank: Mapping[str, int], out: set[str]) -> bool:
    """Keep everyone whose relatives are all related to each other, as some largest set does.

    Returns whether any pairs are left.
    """
    before = None
    while before != len(graph):
        before = len(graph)
        for name in sorted(graph, key=rank.__getitem__):
            kin = graph.get(name)
            if kin is not None and all(len(kin - graph[other]) == 1 for other in kin):
                _remove(graph, kin, out)
                del graph[name]
    return bool(graph)


def _solve(graph: Graph, family: list[str]) -> list[str]:
    """Who must go, by an integer program."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import coo_array

    n, place = len(family), {name: k for k, name in enumerate(family)}
    edges = sorted((place[a], place[b]) for a in family for b in graph[a] if place[a] < place[b])
    rows = np.repeat(np.arange(len(edges)), 2)
    ends = coo_array((np.ones(len(rows)), (rows, np.ravel(edges))), (len(edges), n))
    best = milp(
        -np.ones(n),
        constraints=LinearConstraint(ends, ub=1),
        integrality=np.ones(n),
        bounds=(0, 1),
        options={"node_limit": NODES},
    )
    return [name for name, stays in zip(family, best.x, strict=True) if stays < 0.5]

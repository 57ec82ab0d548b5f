"""The order and the names in which samples, populations and the tree are shown."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from finedeme.clustering.result import Clustering, Tree
from finedeme.data.arrays import Floats, Ints
from finedeme.errors import InputError
from finedeme.io.text.samples import population_id

UNLABELLED = "(no label)"


def shorten(text: str, length: int) -> str:
    """Cut from the middle, since long sample names often differ only at their ends."""
    if len(text) <= length:
        return text
    tail = length // 4
    return f"{text[: length - tail - 1]}…{text[-tail:]}"


def abridge(name: str, length: int) -> str:
    """Shorten a population's name by leaving out its rarer labels."""
    if len(name) <= length or ";" not in name:
        return shorten(name, length)
    end = name.rfind(";", 0, length - 1)
    return (name[:end] if end > 0 else shorten(name.partition(";")[0], length - 2)) + ";…"


def describe(counts: Counter[str]) -> str:
    """`12French;1Basque`. A label that starts with a digit is kept apart from its count."""
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    times = "\N{MULTIPLICATION SIGN}"
    return ";".join(f"{n}{times if label[0].isdigit() else ''}{label}" for label, n in ranked)


class Branches(NamedTuple):
    """A tree as drawn. Heights run from 0 to 1 in the order of the merges."""

    position: Floats
    height: Floats
    lines: Floats
    """A row for each line: position and height at one end, then at the other."""


class Layout:
    """Nodes are numbered as in `Tree`. `order` lists labels, ids or samples to put first."""

    def __init__(
        self,
        clustering: Clustering,
        labels: Mapping[str, str] | None = None,
        order: Sequence[str] = (),
    ) -> None:
        self.clustering = clustering
        self.k = clustering.k
        self.sizes = np.bincount(clustering.labels, minlength=self.k)
        self.ids = [population_id(a) for a in range(self.k)]
        given = [(labels or {}).get(name) for name in clustering.names]
        self.labels = [label or UNLABELLED for label in given] if any(given) else []
        rank = self._rank([order] if isinstance(order, str) else order)
        self.tree = _turn(clustering.tree, clustering.labels, rank)
        self.leaves: Ints = self.tree.leaves()
        self.place: Ints = np.argsort(self.leaves)
        label_rank = np.unique(self.labels or [""] * len(rank), return_inverse=True)[1]
        self.samples: Ints = np.lexsort((label_rank, rank, self.place[clustering.labels]))
        self.edges: Ints = np.concatenate([[0], np.cumsum(self.sizes[self.leaves])])

    def _rank(self, order: Sequence[str]) -> Floats:
        """Each sample's place in the user's order, infinite where it has none."""
        names = self.clustering.names
        kinds = self.labels, [self.ids[a] for a in self.clustering.labels], names
        rank = np.full(len(names), np.inf)
        for place, wanted in enumerate(order):
            kind = next((kind for kind in kinds if wanted in kind), None)
            if kind is None:
                examples = ", ".join(repr(kind[0]) for kind in kinds if kind)
                raise InputError(
                    f"the order names {wanted!r}, which is no label, population or sample "
                    f"(these look like {examples})"
                )
            rank[np.array([item == wanted for item in kind]) & np.isinf(rank)] = place
        return rank

    def members(self, population: int) -> Ints:
        place = self.place[population]
        return self.samples[self.edges[place] : self.edges[place + 1]]

    @cached_property
    def spans(self) -> Ints:
        """For each node, the places of its first and last population."""
        spans = [(place, place) for place in self.place]
        for left, right in self.tree.merges:
            spans.append((spans[left][0], spans[right][1]))
        return np.array(spans)

    @cached_property
    def label_counts(self) -> list[Counter[str]]:
        """For each node."""
        counts: list[Counter[str]] = [Counter() for _ in range(self.k)]
        for population, label in zip(self.clustering.labels, self.labels, strict=False):
            counts[population][label] += 1
        for left, right in self.tree.merges:
            counts.append(counts[left] + counts[right])
        return counts

    @cached_property
    def names(self) -> list[str]:
        """Each node after its members' labels (empty without any); a continent by its own name."""
        names = [describe(counts) for counts in self.label_counts]
        for group in self.clustering.model.forced:
            if group.continent:
                member = self.clustering.names.index(group.members[0])
                names[self.clustering.labels[member]] = group.name
        return names

    @cached_property
    def titles(self) -> list[str]:
        """Each population's id and name, short enough for an axis."""
        titles = []
        for a, size in enumerate(self.sizes):
            unnamed = f"(n = {size})" if size > 1 else self.clustering.names[self.members(a)[0]]
            titles.append(f"{self.ids[a]} {abridge(self.names[a] or unnamed, 30)}")
        return titles

    @cached_property
    def label_order(self) -> list[str]:
        """The labels by where their samples lie along the tree."""
        places: dict[str, list[int]] = {}
        for place, sample in enumerate(self.samples if self.labels else ()):
            places.setdefault(self.labels[sample], []).append(place)
        middle = {label: found[len(found) // 2] for label, found in places.items()}
        return sorted(places, key=lambda label: (label == UNLABELLED, middle[label]))

    @property
    def fewest(self) -> int:
        """The smallest K at which the tree can be cut."""
        return self.k - len(self.tree.merges)

    def cut(self, k: int) -> Ints:
        """The `k` nodes that a cut leaves, from left to right."""
        if not self.fewest <= k <= self.k:
            reason = ", counting each continent" if self.tree.outside else ""
            raise InputError(
                f"cannot cut the tree at K = {k}: choose from {self.fewest} to {self.k}{reason}"
            )
        nodes = np.setdiff1d(np.arange(2 * self.k - k), self.tree.merges[: self.k - k])
        return nodes[np.argsort(self.spans[nodes, 0])]

    def groups(self, k: int) -> Ints:
        """Each sample's group at a cut, numbered from the left."""
        last = self.spans[self.cut(k), 1]
        return np.searchsorted(last, self.place[self.clustering.labels])

    def branches(self, edges: Ints) -> Branches:
        """The tree over populations that lie between `edges`.

        A fork stands on the edge between its two sides, where its support meets no other line.
        """
        merges = self.tree.merges
        centres = (edges[:-1] + edges[1:]) / 2
        position = np.concatenate([centres[self.place], edges[self.spans[merges[:, 1], 0]]])
        height = np.concatenate([np.zeros(self.k), np.linspace(0, 1, len(merges) + 1)[1:]])
        lines = []
        for top, (left, right) in zip(height[self.k :], merges, strict=True):
            lines += [(position[a], height[a], position[a], top) for a in (left, right)]
            lines.append((position[left], top, position[right], top))
        return Branches(position, height, np.reshape(lines, (-1, 4)))


def _turn(tree: Tree, labels: Ints, rank: Floats) -> Tree:
    """Put first, at each fork, the side whose ranked samples have the earlier median.

    A few strays do not move a median. Between equals, the side with more of itself ranked leads.
    """
    ranks = [rank[labels == a] for a in range(tree.k)]

    def priority(node: int) -> tuple[float, float]:
        known = ranks[node][np.isfinite(ranks[node])]
        return (np.median(known), -len(known) / len(ranks[node])) if len(known) else (np.inf, 0)

    merges = []
    for left, right in tree.merges:
        merges.append(sorted((left, right), key=priority))
        ranks.append(np.concatenate([ranks[left], ranks[right]]))
    outside = tuple(sorted(tree.outside, key=priority))
    return Tree(tree.k, np.array(merges, dtype=int).reshape(-1, 2), tree.support, outside)

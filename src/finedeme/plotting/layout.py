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


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def conventional_name(counts: Counter[str]) -> str:
    """`12French;1Basque`, as fineSTRUCTURE writes it; but `1 of 44GR`, to keep digits apart."""
    return ";".join(f"{n}{' of ' * label[0].isdigit()}{label}" for label, n in _ranked(counts))


def caption(counts: Counter[str], length: int) -> str:
    """`French (12), Basque (1)`, without the rarer labels if it would be longer than `length`."""
    ranked = (
        ("no label" if name == UNLABELLED else name, n) for name, n in _ranked(counts)[:length]
    )
    parts = [f"{shorten(label, length - 6)} ({n})" for label, n in ranked]
    ends = np.cumsum([len(part) + 2 for part in parts]) - 2
    kept = max(1, int((ends <= length).sum()))
    return ", ".join(parts[:kept]) + ", …" * (kept < len(counts))


def p_value_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


class Branches(NamedTuple):
    """A tree as drawn. Heights run from 0 to 1 in the order of the merges."""

    position: Floats
    height: Floats
    lines: Floats
    """Three rows for each merge: a line's position and height at one end, then at the other."""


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
        self.leaf_ids = [self.ids[a] for a in self.leaves]
        self.place: Ints = np.argsort(self.leaves)
        label_rank = np.unique(self.labels or [""] * len(rank), return_inverse=True)[1]
        keys = label_rank, self._along_gradients(), rank, self.place[clustering.labels]
        self.samples: Ints = np.lexsort(keys)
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

    def _along_gradients(self) -> Floats:
        """A key that puts each gradient's samples in order, the way that its populations run."""
        key = np.zeros(len(self.clustering.labels))
        for gradient in self.gradients:
            inside = np.isin(self.clustering.labels, gradient)
            way = 1 if self.place[gradient[0]] <= self.place[gradient[-1]] else -1
            key[inside] = way * self.positions[inside]
        return key

    @cached_property
    def positions(self) -> Floats:
        """Each sample's place along its gradient, from 0 to 1; NaN outside any."""
        evidence = self.clustering.evidence
        if evidence is None or evidence.positions is None:
            return np.full(len(self.clustering.labels), np.nan)
        return evidence.positions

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
    def continents(self) -> dict[int, str]:
        names, labels = self.clustering.names, self.clustering.labels
        groups = (group for group in self.clustering.model.forced if group.continent)
        return {int(labels[names.index(group.members[0])]): group.name for group in groups}

    @cached_property
    def names(self) -> list[str]:
        """Each population's whole name, for files; empty without labels."""
        counts = self.label_counts
        return [self.continents.get(a) or conventional_name(counts[a]) for a in range(self.k)]

    def caption(self, node: int, length: int) -> str:
        """What people read: a node's labels, or a continent's own name; empty without either."""
        return self.continents.get(node) or caption(self.label_counts[node], length)

    @cached_property
    def titles(self) -> list[str]:
        """Each population's id and name, short enough for an axis."""
        titles = []
        for a, size in enumerate(self.sizes):
            unnamed = f"(n = {size})" if size > 1 else self.clustering.names[self.members(a)[0]]
            titles.append(f"{self.ids[a]} {self.caption(a, 30) or shorten(unnamed, 30)}")
        return titles

    @cached_property
    def gradients(self) -> tuple[tuple[int, ...], ...]:
        return self.clustering.evidence.gradients if self.clustering.evidence else ()

    @cached_property
    def verdicts(self) -> list[str]:
        """For each merge, "firm", "weak" or "gradient"; none where there is no evidence.

        A fork is weak if it fails the test, or if one block carries most of the difference.
        """
        if (evidence := self.clustering.evidence) is None:
            return []
        return [
            "gradient"
            if fork.gradient
            else "firm"
            if fork.p_value <= evidence.level and fork.strongest_share <= 0.5
            else "weak"
            for fork in evidence.forks
        ]

    @cached_property
    def fork_notes(self) -> list[str]:
        """What is written beside each fork: its evidence, or else its support."""
        if (evidence := self.clustering.evidence) is None:
            return [f"{support:.2f}" for support in self.tree.support[self.k :]]
        return [
            "gradient"
            if fork.gradient
            else f"{p_value_text(fork.p_value)}, {fork.supporting}/{evidence.blocks}"
            for fork in evidence.forks
        ]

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

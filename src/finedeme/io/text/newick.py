"""Newick trees. Nothing here recurses, since a tree can be as deep as it has leaves."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.errors import InputError
from finedeme.storage.files import FilePath

INSIDE = 1e-5
"""The length of a branch inside a population."""
_TOKEN = re.compile(r"'(?:[^']|'')*'|:[^,();]*|[(),;]|[^(),;:']+")


class Clade(NamedTuple):
    """A subtree's text, without the branch above it."""

    text: str
    height: float


def label(name: str) -> str:
    """Newick reads a bare underscore as a space, so that needs quotes too."""
    return (
        "'" + name.replace("'", "''") + "'"
        if re.search(r"""[\s()\[\]{}'":;,=\\_]""", name)
        else name
    )


def _join(left: Clade, right: Clade, height: float) -> Clade:
    children = (f"{child.text}:{height - child.height:.6f}" for child in (left, right))
    return Clade(f"({','.join(children)})", height)


def _population(members: Sequence[str]) -> Clade:
    """Individuals joined in pairs, so that the depth grows only with the log of their number."""
    clades = [Clade(label(name), 0.0) for name in members]
    while len(clades) > 1:
        pairs = zip(clades[::2], clades[1::2], strict=False)
        joined = [_join(left, right, left.height + INSIDE) for left, right in pairs]
        clades = joined + clades[2 * len(joined) :]
    return clades[0]


def format_newick(
    members: Sequence[Sequence[str]], merges: Ints, support: Floats, outside: Sequence[int] = ()
) -> str:
    """The tree over populations, each shown as its `members`. Merge m lies at height m + 1."""
    clades = {}
    for node, names in enumerate(members):
        if node not in outside:
            clade = _population(names)
            mark = f"{support[node]:.3f}" if len(names) > 1 else ""
            clades[node] = Clade(clade.text + mark, clade.height)
    for number, (left, right) in enumerate(merges):
        node = len(members) + number
        clade = _join(clades.pop(left), clades.pop(right), number + 1.0)
        clades[node] = Clade(f"{clade.text}{support[node]:.3f}", clade.height)
    (root,) = clades.values()
    return (root.text if root.text.startswith("(") else f"({root.text}:1.000000)") + ";"


def _nodes(text: str, path: FilePath | None) -> Iterator[tuple[str | int, float]]:
    """Children before parents: a leaf's name or a node's number of children, and its branch."""
    children = [0]
    node: str | int | None = None
    length = 0.0
    for token in _TOKEN.findall(text.strip()):
        if token == "(" and node is None:
            children.append(0)
        elif token in (",", ")", ";") and node is not None:
            yield node, length
            children[-1] += 1
            node, length = None, 0.0
            if token == ";" and children == [1]:
                return
            if token == ";" or len(children) == 1:
                break
            if token == ")":
                node = children.pop()
        elif token in "(),;":
            break
        elif token.startswith(":"):
            try:
                length = float(token[1:])
            except ValueError:
                break
        elif node is None and token.strip():
            node = token[1:-1].replace("''", "'") if token.startswith("'") else token.strip()
    raise InputError("the Newick tree is damaged or cut off", path)


def parse_merges(text: str, population: dict[str, int], path: FilePath | None = None) -> Ints:
    """The merges of populations in a tree over individuals, lowest first.

    Populations are the nodes below K, and merge m makes node K + m.
    """
    k = max(population.values()) + 1
    found: list[tuple[float, int, int]] = []
    stack: list[tuple[int, float]] = []  # a node, and the height at the top of its branch
    for item, length in _nodes(text, path):
        if isinstance(item, str):
            if item not in population:
                raise InputError(f"the tree has {item!r}, which is not in the matrix", path)
            node, height = population[item], 0.0
        else:
            children = [stack.pop() for _ in range(item)][::-1]
            node, height = children[0][0], max(top for _, top in children)
            for other, _ in children[1:]:
                if other != node:
                    found.append((height, node, other))
                    node = k + len(found) - 1
        stack.append((node, height + max(length, 0.0)))
    merges = np.array([pair for _, *pair in found], dtype=np.int64).reshape(-1, 2)
    if len(np.unique(merges)) < merges.size:
        raise InputError("the tree splits one of the populations", path)
    order = np.argsort([height for height, *_ in found], kind="stable")
    renumber = np.concatenate([np.arange(k), k + np.argsort(order)])
    return renumber[merges[order]]

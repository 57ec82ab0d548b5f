"""What a clustering gives."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from finedeme.clustering.model import Model
from finedeme.data.arrays import Floats, Ints
from finedeme.data.evidence import Evidence


def renumber(labels: Ints) -> Ints:
    """Number the populations of each partition (the last axis) in order of first appearance."""
    rows = labels.reshape(-1, labels.shape[-1])
    each = np.arange(len(rows))[:, None]
    first = np.full((len(rows), int(rows.max()) + 1), rows.shape[1])
    for i in range(rows.shape[1] - 1, -1, -1):
        first[each[:, 0], rows[:, i]] = i
    ranks = first.argsort(axis=1).argsort(axis=1).astype(np.int16)
    return ranks[each, rows].reshape(labels.shape)


class Draws(NamedTuple):
    """Draws from the posterior: `labels` is chains x draws x N, the rest chains x draws."""

    labels: Ints
    log_posterior: Floats
    f: Floats
    delta: Floats

    @property
    def k(self) -> Ints:
        """Each draw's labels run from 0 to K - 1."""
        return self.labels.max(axis=-1) + 1


@dataclass(frozen=True, eq=False)
class Tree:
    """Merges of populations. Nodes below `k` are populations; merge m makes node `k + m`.

    Continents take part in no merge, so there are `k - 1 - len(outside)` merges.
    """

    k: int
    merges: Ints
    support: Floats
    """For each node, populations first: the share of its members' coincidence inside it."""
    outside: tuple[int, ...] = ()

    def cut(self, k: int) -> Ints:
        """Each population's group, numbered from 0, once only `k` groups are left."""
        node = np.arange(self.k)
        for number, pair in enumerate(self.merges[: self.k - k]):
            node[np.isin(node, pair)] = self.k + number
        return np.unique(node, return_inverse=True)[1]

    def leaves(self) -> Ints:
        """The populations from left to right, continents last."""
        members = {a: [a] for a in range(self.k) if a not in self.outside}
        for number, (left, right) in enumerate(self.merges):
            members[self.k + number] = members.pop(left) + members.pop(right)
        return np.array([a for group in members.values() for a in group] + list(self.outside))


@dataclass(frozen=True, eq=False)
class Clustering:
    names: tuple[str, ...]
    labels: Ints
    """The partition with the best profile score. Populations are numbered from 0."""
    concordant: Ints
    """The partition closest to the coincidence matrix, with the numbers of `labels`."""
    certainty: Floats
    profile_score: float
    f: float
    delta: float
    """With `f`, where the profile score is reached."""
    model: Model
    """With the c that was used."""
    tree: Tree
    draws: Draws
    converged: bool
    seed: int | None
    diagnostics: dict[str, Any] = field(default_factory=dict)
    """JSON values: `agreement` ("independent", "pooled", "one-chain" or "none", which is also what
    a converged result has if no chains ran); `stopped`
    ("agreed", "max-time", "interrupted", "running" or "imported"); `rhat` and `ess` by quantity
    (None where constant), `rhat_by_chain` and `coincidence_gap`; and unless converged, the numbers
    of the `settled` populations and the names of the `disputed` samples."""
    evidence: Evidence | None = None
    """From the nested analysis; None where one c was used."""

    @property
    def k(self) -> int:
        return self.tree.k

    @cached_property
    def coincidence(self) -> Floats:
        """N x N: the share of draws in which two individuals are together."""
        from finedeme.clustering.coincidence import coincidence

        return coincidence(self.draws.labels.reshape(-1, len(self.names)))

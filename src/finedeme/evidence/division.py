"""Dividing a mixed group by the fineSTRUCTURE posterior, at the group's own c."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import softmax

from finedeme.clustering.checks import c_of
from finedeme.clustering.model import Forced, Model
from finedeme.clustering.search import best_partition
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.evidence.groups import Tester, Verdict
from finedeme.evidence.shuffle import SMALLEST, Pairs

MEAN_COUNT = 2500.0
"""Cells become counts with this mean and, if shuffled, this variance: then they are as good as
normal, and differ by the 2% that the model's priors expect."""
DOUBT = 1e-4
"""Samples that cross between two parts in an average draw, below which none would in any."""


class Problem(NamedTuple):
    """What is left to sample: the tested members' matrix, with a first partition of them."""

    tested: Ints
    matrix: Coancestry
    model: Model
    labels: Ints
    verdict: Verdict
    certain: bool = False
    """Whether every draw would be `labels`, so that no chains need run."""


@dataclass(frozen=True, eq=False)
class Divider:
    tester: Tester
    names: tuple[str, ...]
    model: Model
    """As the user gave it, less its continents."""

    def _model(self, matrix: Coancestry, k: int | None) -> Model:
        present = set(matrix.names)
        units = (
            (unit.name, [m for m in unit.members if m in present]) for unit in self.model.forced
        )
        forced = tuple(Forced(name, tuple(members)) for name, members in units if members)
        return replace(self.model, c=None, k=k, forced=forced)

    def units(self, members: Ints) -> int:
        """Into how many parts the members can be divided."""
        present = {self.names[i] for i in members}
        sizes = (len(present.intersection(unit.members)) for unit in self.model.forced)
        return len(members) - sum(max(size - 1, 0) for size in sizes)

    def _matrix(self, verdict: Verdict) -> Coancestry:
        view, names = verdict.view, tuple(self.names[i] for i in verdict.tested)
        variance = float(view.shuffled().var()) or 1.0
        cells = view.tamed(view.total).astype(float) * np.sqrt(MEAN_COUNT / variance)
        c = verdict.c / variance or 1.0
        if isinstance(view, Pairs):
            counts = np.maximum(MEAN_COUNT + cells, 0)
            np.fill_diagonal(counts, 0)
            return Coancestry(names, counts, c)
        # With its mirror image beside each feature, every row has one total; c doubles with it.
        counts = np.maximum(MEAN_COUNT + np.hstack([cells, -cells]), 0)
        return Coancestry(names, counts, 2 * c, tuple(map(str, range(counts.shape[1]))))

    def _search(self, matrix: Coancestry, members: Ints, k: int | None, start: Ints | None) -> Ints:
        seed = int(self.tester.rng(members).integers(2**31))
        return best_partition(matrix, self._model(matrix, k), seed=seed)

    def into(self, k: int, verdict: Verdict) -> Problem:
        """Into exactly `k` parts of any size, whatever the evidence."""
        matrix = self._matrix(verdict)
        labels = self._search(matrix, verdict.tested, k, None)
        return Problem(verdict.tested, matrix, self._model(matrix, k), labels, verdict)

    def propose(
        self, members: Ints, others: Sequence[Ints], start: Ints | None
    ) -> tuple[float, Problem | None]:
        """The p-value of "one population" and, if it fails, parts that are all large enough.

        Members of smaller parts are left out. If they were all that set the group apart, the rest
        is tested afresh. `start` is a label for every sample of the study.
        """
        level, p_value = self.tester.level(len(members)), 1.0
        while len(members) >= 2 * SMALLEST and self.units(members) > 1:
            verdict = self.tester.test(members, others, level)
            p_value, tested = verdict.p_value, verdict.tested
            if not verdict.mixed or self.units(tested) == 1:
                break
            matrix = self._matrix(verdict)
            labels = self._search(matrix, tested, None, None if start is None else start[tested])
            if not labels.any():
                labels = self._search(matrix, tested, 2, None)
            kept = np.bincount(labels)[labels] >= SMALLEST
            parts, labels = np.unique(labels[kept], return_inverse=True)
            if len(parts) > 1:
                matrix = _among(matrix, np.flatnonzero(kept))
                # Parts that trade members are left together, to be divided at a c of their own.
                count, sides = connected_components(_trades(matrix, labels) > DOUBT, directed=False)
                labels = sides[labels] if count > 1 else labels
                model = self._model(matrix, int(labels.max()) + 1)
                return p_value, Problem(tested[kept], matrix, model, labels, verdict, count > 1)
            members = np.setdiff1d(members, tested[~kept])
        return p_value, None


def _among(matrix: Coancestry, rows: Ints) -> Coancestry:
    counts = matrix.counts[rows] if matrix.donors else matrix.counts[np.ix_(rows, rows)]
    return replace(matrix, names=tuple(matrix.names[i] for i in rows), counts=counts)


def _trades(matrix: Coancestry, labels: Ints) -> Floats:
    """Parts x parts: how many of the first's members a draw would put in the second."""
    own = np.eye(labels.max() + 1)[labels]
    if matrix.donors:
        profiles, weights = matrix.counts, np.ones(len(matrix.donors))
    else:  # a sample's column counts as well as its row
        profiles, weights = matrix.counts @ own / (own.sum(axis=0) - own), 2 * own.sum(axis=0)
    centres = own.T @ profiles / own.sum(axis=0)[:, None]
    losses = cdist(profiles, centres, "sqeuclidean", w=weights) / (2 * c_of(matrix, Model()) * MEAN_COUNT)
    return np.asarray(own.T @ softmax(np.log(own.sum(axis=0)) - losses, axis=1))

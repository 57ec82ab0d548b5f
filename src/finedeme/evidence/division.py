"""Dividing a mixed group by the fineSTRUCTURE posterior, at the group's own c."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from finedeme.clustering.checks import c_of
from finedeme.clustering.model import Forced, Model
from finedeme.clustering.search import best_partition
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.evidence import counts
from finedeme.evidence.groups import Tester, Verdict, union
from finedeme.evidence.rejoining import Comparer
from finedeme.evidence.shuffle import SMALLEST

LEAST_C = 0.84
"""Normal noise is split below this share of its right c: what its best split gains (the square of
Parisi's constant, 0.763) over what the prior charges (ln 2)."""


class Problem(NamedTuple):
    """What is left to sample: some members' matrix, with a first partition of them."""

    sampled: Ints
    matrix: Coancestry
    model: Model
    labels: Ints
    verdict: Verdict
    certain: bool = False
    """Whether every draw would be `labels`, so that no chains need run."""


@dataclass(frozen=True, eq=False)
class Divider:
    tester: Tester
    comparer: Comparer
    names: tuple[str, ...]
    model: Model
    """As the user gave it, less its continents."""

    def _model(self, matrix: Coancestry, k: int | None) -> Model:
        present = set(matrix.names)
        units = ((u.name, tuple(m for m in u.members if m in present)) for u in self.model.forced)
        forced = tuple(Forced(name, members) for name, members in units if members)
        return replace(self.model, c=None, k=k, forced=forced)

    def units(self, members: Ints) -> int:
        """Into how many parts the members can be divided."""
        present = {self.names[i] for i in members}
        sizes = (len(present.intersection(unit.members)) for unit in self.model.forced)
        return len(members) - sum(max(size - 1, 0) for size in sizes)

    def _matrix(self, verdict: Verdict) -> Coancestry:
        names = tuple(self.names[i] for i in verdict.tested)
        return counts.as_counts(verdict, names)

    def _search(self, matrix: Coancestry, k: int | None, start: Ints | None = None) -> Ints:
        return best_partition(matrix, self._model(matrix, k), seed=self.tester.seed, start=start)

    def into(self, k: int, verdict: Verdict) -> Problem:
        """Into exactly `k` parts of any size, whatever the evidence."""
        matrix = self._matrix(verdict)
        labels = self._search(matrix, k)
        return Problem(verdict.tested, matrix, self._model(matrix, k), labels, verdict)

    def propose(
        self, members: Ints, others: Sequence[Ints], start: Ints | None
    ) -> tuple[float, Problem | None]:
        """The p-value of "one population" and, if it fails, parts that are all large enough.

        If a few members are all that the posterior sets apart, the rest is tested without them.
        `start` has a label for every sample of the study.
        """
        level, p_value = self.tester.level(len(members)), 1.0
        while len(members) >= 2 * SMALLEST and self.units(members) > 1:
            verdict = self.tester.test(members, others, level)
            p_value, tested = verdict.p_value, verdict.tested
            if not verdict.mixed or self.units(tested) == 1:
                break
            matrix = self._matrix(verdict)
            if start is None:
                labels = self._search(matrix, counts.parts_in_spectrum(matrix))
            else:
                labels = self._search(matrix, None, start[tested])
            if not labels.any():  # near the threshold the test sees more than the posterior does
                matrix = replace(matrix, c=c_of(matrix, Model()) * LEAST_C)
                labels = self._search(matrix, None)
            if _large(labels) < 2:
                labels = self._search(matrix, 2)
            if _large(labels) > 1:
                return p_value, self._reduce(
                    matrix, labels, verdict, others, len(tested) < len(members)
                )
            members = np.setdiff1d(members, tested[np.bincount(labels)[labels] < SMALLEST])
        return p_value, None

    def _reduce(
        self,
        matrix: Coancestry,
        labels: Ints,
        verdict: Verdict,
        others: Sequence[Ints],
        placed: bool,
    ) -> Problem:
        """To the parts that this group's c and the tests can vouch for.

        No chains run on a group whose members are all to be `placed`, so doubt costs it nothing.
        """
        sampled = verdict.tested
        while True:
            kept = np.flatnonzero(np.bincount(labels)[labels] >= SMALLEST)
            sampled, matrix = sampled[kept], counts.among(matrix, kept)
            labels = np.unique(labels[kept], return_inverse=True)[1]
            k = int(labels.max()) + 1
            sides = counts.certain_sides(matrix, labels)
            # Parts that trade members are left together, for a c and chains of their own.
            if sides.any() and not placed and not self._joins(sampled, sides, others):
                return Problem(sampled, matrix, self._model(matrix, None), sides, verdict, True)
            if not (joins := self._joins(sampled, labels, others)[: k - 2]):
                return Problem(sampled, matrix, self._model(matrix, k), labels, verdict)
            # Chains must never run on parts that will be rejoined: chance parts have many modes.
            for pair in joins:
                labels[sampled.searchsorted(union(*pair))] = labels[sampled == pair[0][0]]
            if _large(again := self._search(matrix, k - len(joins))) > 1:
                labels = again

    def _joins(
        self, sampled: Ints, labels: Ints, others: Sequence[Ints]
    ) -> list[tuple[Ints, Ints]]:
        """The pairs of parts that pass for one population, in the order of their joining."""
        parts = [sampled[labels == part] for part in range(labels.max() + 1)]
        if len(parts) == 2:  # their union is the group, which has failed the test
            return []
        return [(first, second) for first, second, _ in self.comparer.rejoin(parts, others)]


def _large(labels: Ints) -> int:
    return int((np.bincount(labels) >= SMALLEST).sum())

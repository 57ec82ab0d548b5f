"""Whether two neighbouring groups differ. An early division can cut a population in two."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.evidence import neighbours
from finedeme.evidence.alleles import Alleles
from finedeme.evidence.groups import LEVEL, Tester, union
from finedeme.evidence.likeness import group_numbers
from finedeme.evidence.shuffle import SMALLEST
from finedeme.evidence.small import Apart, Host

REJOINED_ABOVE = 0.05
"""Their group has failed the test and the posterior has parted them, so this is only a check."""
_FIRST_LOOK = 100  # from each of two groups, which is nearly always enough to tell them apart


class Comparison(NamedTuple):
    distinct: bool
    p_value: float
    linkage: float = 1.0
    small: Apart | None = None


class Comparer:
    def __init__(
        self, coancestry: Coancestry, tester: Tester, alleles: Alleles | None, members: Ints
    ) -> None:
        self.coancestry, self.tester, self.alleles = coancestry, tester, alleles
        self.cliques = neighbours.cliques(coancestry, members)
        self._known: dict[tuple[int, int], Comparison] = {}
        self._learnt: list[tuple[Ints, Floats]] = []

    def learn(self, parts: Sequence[Ints], apart: Floats) -> None:
        """A large group's parts, with p-values from its whole graph, which sees fainter ones."""
        part_of = group_numbers(parts, len(self.coancestry.names))
        part_of[part_of < 0] = len(parts)  # everyone else is one more part, which tells nothing
        self._learnt.append((part_of, np.pad(apart, (0, 1), constant_values=1)))

    def _learnt_p_value(self, few: Ints, many: Ints) -> float:
        """If each of the two is still most of a part, and mostly that part."""
        for part_of, apart in self._learnt:
            sizes, found = np.bincount(part_of), []
            for group in few, many:
                shared = np.bincount(part_of[group], minlength=len(sizes))
                found += np.flatnonzero(2 * shared > np.maximum(sizes, len(group))).tolist()
            if len(set(found)) == 2:
                return float(apart[found[0], found[1]])
        return 1.0

    def host(self, members: Ints, others: Sequence[Ints]) -> Host:
        return Host(self.tester, self.alleles, members, others, self.cliques)

    def compare(self, groups: Sequence[Ints], a: int, b: int) -> Comparison:
        """Groups `a` and `b`, with the rest as the outside."""
        few, many = sorted((groups[a], groups[b]), key=self.tester.key)
        if (key := (self.tester.key(few), self.tester.key(many))) not in self._known:
            others = [group for number, group in enumerate(groups) if number not in (a, b)]
            self._known[key] = self._compare(few, many, others)
        return self._known[key]

    def _compare(self, few: Ints, many: Ints, others: Sequence[Ints]) -> Comparison:
        both = union(few, many)
        if len(few) < SMALLEST:
            host = self.host(both, others)
            each = (host.apart(group) for group in (few, many) if len(group) < SMALLEST)
            apart = min(each, key=lambda one: one.p_value)
            return Comparison(apart.p_value <= host.level, apart.p_value, small=apart)
        some = union(*(self.tester.some(group, _FIRST_LOOK) for group in (few, many)))
        verdict = self.tester.test(some, others, LEVEL)
        p_value = min(verdict.p_value, self._learnt_p_value(few, many))
        if p_value > REJOINED_ABOVE and len(some) < len(both):
            p_value = (verdict := self.tester.test(both, others, LEVEL)).p_value
        return Comparison(p_value <= REJOINED_ABOVE, p_value, verdict.view.linkage)

    def rejoin(
        self, groups: Sequence[Ints], others: Sequence[Ints]
    ) -> Iterator[tuple[Ints, Ints, float]]:
        """Pairs that pass for one population, closest first, each taken as joined from then on."""
        groups = list(groups)
        while True:
            for a, b in neighbours.pairs(self.coancestry, groups):
                if not (found := self.compare([*groups, *others], a, b)).distinct:
                    yield groups[a], groups[b], found.p_value
                    groups[a] = union(groups[a], groups.pop(b))
                    break
            else:
                return

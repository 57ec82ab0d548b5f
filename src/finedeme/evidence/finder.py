"""Finding the populations: divide from the top, rejoin neighbours, and set small groups apart."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from finedeme.clustering.result import Clustering
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.data.evidence import Fork
from finedeme.evidence import forks, neighbours
from finedeme.evidence.alleles import Alleles
from finedeme.evidence.division import Divider, Problem
from finedeme.evidence.groups import union
from finedeme.evidence.nesting import Nesting, as_parts
from finedeme.evidence.placement import Space
from finedeme.evidence.shuffle import SMALLEST
from finedeme.evidence.small import Apart, Host
from finedeme.io.loci import indices

NEIGHBOURS = 2
"""Of each group, that it is tested against. A stretch of a cline has two."""
_FIRST_LOOK = 100  # from each of two groups, which is nearly always enough to tell them apart

Sample = Callable[[int, Problem], Clustering]
"""Draws partitions of a group, given its number."""


class Tested(NamedTuple):
    members: Ints
    p_value: float
    c: float | None = None
    basis: str = "pairs"


class Comparison(NamedTuple):
    distinct: bool
    p_value: float
    linkage: float = 1.0
    small: Apart | None = None


class Finder:
    def __init__(
        self, coancestry: Coancestry, divider: Divider, nesting: Nesting, alleles: Alleles | None
    ) -> None:
        self.coancestry, self.divider, self.nesting = coancestry, divider, nesting
        self.tester, self.alleles = divider.tester, alleles
        self.continents: list[int] = []
        self.tested: list[Tested] = []
        self._compared: dict[tuple[bytes, bytes], Comparison] = {}

    @property
    def groups(self) -> dict[int, Ints]:
        """Those that may be divided or joined."""
        return {n: group for n, group in self.nesting.groups.items() if n not in self.continents}

    @cached_property
    def _cliques(self) -> list[Ints]:
        return neighbours.cliques(self.coancestry, union(*self.groups.values()))

    def divide(self, sample: Sample, start: Ints | None) -> None:
        waiting = deque(self.groups)
        while waiting:
            members = self.nesting.groups[number := waiting.popleft()]
            p_value, problem = self.divider.propose(members, self.nesting.others(number), start)
            if problem is None:
                self.tested.append(Tested(members, p_value))
            else:
                waiting += self._split(number, problem, sample, SMALLEST)
            start = None

    def _split(self, number: int, problem: Problem, sample: Sample, least: int) -> list[int]:
        found = None if problem.certain else sample(number, problem)
        members, verdict = self.nesting.groups[number], problem.verdict
        self.tested.append(Tested(members, verdict.p_value, problem.matrix.c, verdict.view.basis))
        return split(self.nesting, number, problem, found, least)

    def _host(self, members: Ints, *numbers: int) -> Host:
        others = self.nesting.others(*numbers)
        return Host(self.tester, self.alleles, members, others, self._cliques)

    def compare(self, first: int, second: int) -> Comparison:
        few, many = sorted(
            (self.nesting.groups[n] for n in (first, second)), key=lambda g: (len(g), g[0])
        )
        if (key := (few.tobytes(), many.tobytes())) not in self._compared:
            self._compared[key] = self._compare(few, many, first, second)
        return self._compared[key]

    def _compare(self, few: Ints, many: Ints, *numbers: int) -> Comparison:
        both = union(few, many)
        level = self.tester.level(len(both))
        if len(few) < SMALLEST:
            host = self._host(both, *numbers)
            each = (host.apart(group) for group in (few, many) if len(group) < SMALLEST)
            apart = min(each, key=lambda one: one.p_value)
            return Comparison(apart.p_value <= level, apart.p_value, small=apart)
        some = union(*(self.tester.some(group, _FIRST_LOOK) for group in (few, many)))
        verdict = self.tester.test(some, self.nesting.others(*numbers), level)
        if not verdict.mixed and len(some) < len(both):
            verdict = self.tester.test(both, self.nesting.others(*numbers), level)
        return Comparison(verdict.mixed, verdict.p_value, verdict.view.linkage)

    def neighbouring(self) -> list[tuple[int, int]]:
        """Each large group with its nearest large ones and each small with its nearest, closest first."""
        groups = self.groups
        numbers, apart = list(groups), neighbours.distances(self.coancestry, groups)
        large = np.array([len(group) >= SMALLEST for group in groups.values()])
        pairs = set()
        for a, order in enumerate(np.argsort(apart, axis=1, kind="stable")[:, :-1]):
            nearest = order[large[order]][:NEIGHBOURS] if large[a] else order[:1]
            pairs |= {(min(a, b), max(a, b)) for b in nearest.tolist()}
        return [(numbers[a], numbers[b]) for a, b in sorted(pairs, key=lambda p: (apart[p], p))]

    def rejoin(self) -> None:
        """An early division can cut a population in two."""
        while same := next((p for p in self.neighbouring() if not self.compare(*p).distinct), None):
            p_value = self.compare(*same).p_value
            self.tested.append(Tested(self.nesting.groups[self.nesting.join(same)], p_value))

    def set_apart_small(self) -> None:
        """Each group that goes leaves a purer standard for the others, so go on until none does."""
        tried: set[bytes] = set()
        while fresh := [n for n, group in self.groups.items() if group.tobytes() not in tried]:
            number, members = fresh[0], self.nesting.groups[fresh[0]]
            tried.add(members.tobytes())
            for few, apart in self._small_in(number, members):
                self.tested.append(Tested(few, apart.p_value, basis="small"))
                self.nesting.lift(few, self._relatives(few))
                tried.add(few.tobytes())

    def _small_in(self, number: int, members: Ints) -> list[tuple[Ints, Apart]]:
        """A clique is judged here if its first member is here, though it may reach elsewhere."""
        host, found = self._host(members, number), list[tuple[Ints, Apart]]()
        taken = np.zeros(len(self.coancestry.names), bool)
        cliques = [few for few in self._cliques if few[0] in members]
        for few in [*cliques, *host.outliers()]:
            cut = (np.isin(unit, few) for unit in self.nesting.units)
            if (
                taken[few].any()
                or np.isin(members, few).all()
                or any(0 < c.mean() < 1 for c in cut)
            ):
                continue
            wider = np.union1d(members, few)
            apart = (host if len(wider) == len(members) else self._host(wider, number)).apart(few)
            if apart.p_value <= host.level:
                found.append((few, apart))
                taken[few] = True
        return found

    def _relatives(self, members: Ints) -> Ints:
        """Those held out whose closest clustered relative is one of the members."""
        names, quality = self.coancestry.names, self.coancestry.quality
        held = set(names).intersection(quality.held_out)
        held -= {names[i] for group in self.nesting.groups.values() for i in group}
        closest = {
            one: other
            for pair in sorted(quality.related, key=lambda pair: pair.kinship)
            for one, other in (pair[:2], pair[1::-1])
            if one in held and other not in held
        }
        wanted = {names[i] for i in members}
        return indices(names, [one for one, other in closest.items() if other in wanted])

    def divide_into(self, k: int, sample: Sample) -> None:
        """Whatever the evidence: the groups that come closest to failing the test go first."""
        while (wanted := k - len(self.nesting.groups)) > 0:
            known = {one.members.tobytes(): one.p_value for one in self.tested}
            groups = {n: g for n, g in self.groups.items() if self.divider.units(g) > 1}
            number = min(groups, key=lambda n: (known.get(groups[n].tobytes(), 1), -len(groups[n])))
            members = groups[number]
            units = self.divider.units(self.tester.some(members))
            if units <= max(wanted + 1, 3):  # too few to choose among
                unit = next((u for u in self.nesting.units if members[0] in u), members[:1])
                self.nesting.lift(unit, self._relatives(unit))
                continue
            level = self.tester.level(len(members))
            verdict = self.tester.test(members, self.nesting.others(number), level)
            problem = self.divider.into(wanted + 1, verdict)
            self._split(number, problem, sample, 1)

    def fork(self, first: int, second: int) -> Fork:
        found = self.compare(first, second)
        if found.small is not None:
            return forks.fork(found.p_value, found.small.by_block)
        parts = [self.nesting.groups[number] for number in (first, second)]
        others = [group for group in self.nesting.others(first, second) if len(group) >= SMALLEST]
        return forks.between(Space(self.tester, parts, others), found.p_value, found.linkage)


def split(
    nesting: Nesting, number: int, problem: Problem, found: Clustering | None, least: int
) -> list[int]:
    """By the chains' best partition, unless a part of it has fewer than `least` members."""
    labels, drawn = problem.labels, None
    if found is not None:
        labels = found.labels if np.bincount(found.labels).min() >= least else labels
        drawn = as_parts(found.draws.labels, labels)
    return nesting.split(number, problem.tested, labels, drawn, problem.verdict.references)

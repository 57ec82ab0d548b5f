"""Finding the populations: divide from the top, rejoin neighbours, and set small groups apart."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from finedeme.clustering.result import Clustering
from finedeme.data.arrays import Ints
from finedeme.evidence.division import Divider, Problem
from finedeme.evidence.groups import MOST_TESTED
from finedeme.evidence.large import division as large
from finedeme.evidence.nesting import Nesting, as_parts
from finedeme.evidence.shuffle import SMALLEST
from finedeme.io.loci import indices

Sample = Callable[[int, Problem], Clustering]
"""Draws partitions of a group, given its number."""


class Tested(NamedTuple):
    members: Ints
    p_value: float
    c: float | None = None
    basis: str = "pairs"


class Finder:
    def __init__(self, divider: Divider, nesting: Nesting, continents: list[int]) -> None:
        self.divider, self.nesting, self.continents = divider, nesting, continents
        self.tester, self.comparer = divider.tester, divider.comparer
        self.tested: list[Tested] = []

    @property
    def groups(self) -> dict[int, Ints]:
        """Those that may be divided or joined."""
        return {n: group for n, group in self.nesting.groups.items() if n not in self.continents}

    def divide(self, sample: Sample, start: Ints | None, done: Callable[[int], object]) -> None:
        """Until every group passes the test. `done` is told the size of each that does."""
        waiting = deque(self.groups)
        while waiting:
            members = self.nesting.groups[number := waiting.popleft()]
            if parts := self._divide_large(number, start):
                waiting += parts
                start = None
                continue
            p_value, problem = self.divider.propose(members, self.nesting.others(number), start)
            if problem is None:
                self.tested.append(Tested(members, p_value))
                done(len(members))
            else:
                waiting += self._split(number, problem, sample, SMALLEST)
            start = None

    def _divide_large(self, number: int, start: Ints | None) -> list[int]:
        """The parts of a large group, if its graph shows any."""
        members, tester = self.nesting.groups[number], self.tester
        if len(members) <= MOST_TESTED:
            return []
        graphs, level = tester.likeness.graphs(members), tester.level(len(members))
        first = None if start is None else start[members]
        found = large.divide(graphs, level, tester.rng(members), first)
        if found is None or not (parts := self.nesting.assign(number, found.chances)):
            return []
        self.tested.append(Tested(members, found.p_value, basis="graph"))
        if found.apart is not None:
            self.comparer.learn([self.nesting.groups[part] for part in parts], found.apart)
        return parts

    def _split(self, number: int, problem: Problem, sample: Sample, least: int) -> list[int]:
        members, verdict = self.nesting.groups[number], problem.verdict
        self.tested.append(Tested(members, verdict.p_value, problem.matrix.c, verdict.view.basis))
        if len(members) > MOST_TESTED:
            return self.nesting.extend(number, problem.sampled, problem.labels, verdict.references)
        found = None if problem.certain else sample(number, problem)
        return split(self.nesting, number, problem, found, least)

    def rejoin(self) -> None:
        groups = self.groups
        for *pair, p_value in self.comparer.rejoin(
            [*groups.values()], self.nesting.others(*groups)
        ):
            number_of = {group[0]: number for number, group in self.groups.items()}
            joined = self.nesting.join([number_of[group[0]] for group in pair])
            self.tested.append(Tested(self.nesting.groups[joined], p_value))

    def set_apart_small(self) -> None:
        """Each group that goes leaves a purer standard for the others, so go on until none does."""
        tried: set[int] = set()
        while fresh := [
            n for n, group in self.groups.items() if self.tester.key(group) not in tried
        ]:
            tried.add(self.tester.key(self.nesting.groups[fresh[0]]))
            for small in self._small_in(fresh[0]):
                self.tested.append(small)
                self.nesting.lift(small.members, self._relatives(small.members))

    def _small_in(self, number: int) -> list[Tested]:
        """A clique is judged here if its first member is here, though it may reach elsewhere."""
        members, others = self.nesting.groups[number], self.nesting.others(number)
        host, found = self.comparer.host(members, others), list[Tested]()
        taken = np.zeros(len(self.divider.names), bool)
        inside = set(members.tolist())
        for few in [*(few for few in self.comparer.cliques if few[0] in inside), *host.outliers()]:
            cuts = any(0 < np.isin(unit, few).mean() < 1 for unit in self.nesting.units)
            if cuts or taken[few].any() or inside.issubset(few):
                continue
            judge = host
            if not inside.issuperset(few):
                if not host.drifted(few):  # most are chance pairs, and a new host is costly
                    continue
                judge = self.comparer.host(np.union1d(members, few), others)
            if (p_value := judge.apart(few).p_value) <= host.level:
                found.append(Tested(few, p_value, basis="small"))
                taken[few] = True
        return found

    def _relatives(self, members: Ints) -> Ints:
        """Those held out whose closest clustered relative is one of the members."""
        names, quality = self.divider.names, self.comparer.coancestry.quality
        clustered = {names[i] for group in self.nesting.groups.values() for i in group}
        closest, wanted = quality.closest_relatives(clustered), {names[i] for i in members}
        held = set(names).intersection(quality.held_out, closest) - clustered
        return indices(names, sorted(one for one in held if closest[one].name in wanted))

    def divide_into(self, k: int, sample: Sample) -> None:
        """Whatever the evidence: the groups that come closest to failing the test go first."""
        while (wanted := k - len(self.nesting.groups)) > 0:
            known = {one.members.tobytes(): one.p_value for one in self.tested}
            groups = {n: g for n, g in self.groups.items() if self.divider.units(g) > 1}
            number = min(groups, key=lambda n: (known.get(groups[n].tobytes(), 1), -len(groups[n])))
            members = groups[number]
            if self.divider.units(self.tester.some(members)) <= max(wanted + 1, 3):  # no choice
                unit = next((u for u in self.nesting.units if members[0] in u), members[:1])
                self.nesting.lift(unit, self._relatives(unit))
                continue
            level = self.tester.level(len(members))
            verdict = self.tester.test(members, self.nesting.others(number), level)
            self._split(number, self.divider.into(wanted + 1, verdict), sample, 1)


def split(
    nesting: Nesting, number: int, problem: Problem, found: Clustering | None, least: int
) -> list[int]:
    """By the chains' best partition, unless a part of it has fewer than `least` members."""
    labels, drawn = problem.labels, None
    if found is not None:
        labels = found.labels if np.bincount(found.labels).min() >= least else labels
        drawn = as_parts(found.draws.labels, labels)
    return nesting.split(number, problem.sampled, labels, drawn, problem.verdict.references)

"""The groups so far, and the steps that led to them, which every draw is sent through."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.evidence.groups import Tester, union
from finedeme.evidence.placement import Space


class Split(NamedTuple):
    group: int
    first: int
    """The number of the first part. The others follow."""
    parts: Sequence[Ints]
    references: Sequence[Ints]
    sampled: Ints
    drawn: Ints | None
    """Chains x draws x sampled: the part of each. None if no draw differs from `parts`."""


class Join(NamedTuple):
    groups: Sequence[int]
    into: int


class Lift(NamedTuple):
    """Samples that are a group of their own in every draw."""

    samples: Ints
    into: int


@dataclass(eq=False)
class Nesting:
    tester: Tester
    units: Sequence[Ints]
    """Sets of samples that are never split."""
    groups: dict[int, Ints]
    """By number; group 0 is everyone. Samples in no group are placed once all is found."""
    steps: list[Split | Join | Lift] = field(default_factory=list)
    made: int = 1

    def copy(self) -> "Nesting":
        return Nesting(self.tester, self.units, dict(self.groups), list(self.steps), self.made)

    def _add(self, members: Ints) -> int:
        self.groups[self.made] = members
        self.made += 1
        return self.made - 1

    def others(self, *numbers: int) -> list[Ints]:
        return [members for number, members in self.groups.items() if number not in numbers]

    def split(
        self,
        group: int,
        sampled: Ints,
        labels: Ints,
        drawn: Ints | None,
        references: Sequence[Ints],
    ) -> list[int]:
        """Divide a group as its `sampled` members are, placing the rest. Returns the new groups."""
        members, k = self.groups[group], int(labels.max()) + 1
        part_of = np.full(members.max() + 1, -1)
        part_of[sampled] = labels
        rest = np.setdiff1d(members, sampled)
        for _ in range(2 if len(rest) else 0):  # the second time, against all the members
            parts = [np.flatnonzero(part_of == part) for part in range(k)]
            part_of[rest] = Space(self.tester, parts, references).chances(rest).argmax(axis=1)
            for unit in self.units:
                if unit[0] in members:
                    part_of[unit] = part_of[unit[np.isin(unit, sampled).argmax()]]
        parts = [np.flatnonzero(part_of == part) for part in range(k)]
        self.steps.append(Split(group, self.made, parts, references, sampled, drawn))
        del self.groups[group]
        return [self._add(part) for part in parts]

    def join(self, groups: Sequence[int]) -> int:
        into = self._add(union(*(self.groups.pop(group) for group in groups)))
        self.steps.append(Join(groups, into))
        return into

    def lift(self, members: Ints, followers: Ints) -> int:
        """Make `members` a group of their own, with `followers` placed in it."""
        left = {group: np.setdiff1d(old, members) for group, old in self.groups.items()}
        self.groups = {group: rest for group, rest in left.items() if len(rest)}
        emptied = [group for group in left if group not in self.groups]
        into = self._add(members)
        self.steps += [Lift(union(members, followers), into), Join(emptied, into)]
        return into

    def compose(self, samples: int, chains: int, draws: int) -> tuple[Ints, Ints]:
        """Every sample's group in the estimate, and in each draw (chains x draws x samples)."""
        rows = np.zeros((1 + chains * draws, samples), np.int16)
        for step in self.steps:
            if isinstance(step, Split):
                self._send_through(step, rows, draws)
            elif isinstance(step, Lift):
                rows[:, step.samples] = step.into
            else:
                for group in step.groups:
                    rows[rows == group] = step.into
        return rows[0], rows[1:].reshape(chains, draws, samples)

    def _send_through(self, split: Split, rows: Ints, draws: int) -> None:
        """Row 0 is the estimate. Whoever comes to the group unsampled is placed."""
        present = np.flatnonzero((rows == split.group).any(axis=0))
        parts = np.zeros_like(rows)
        if len(placed := np.setdiff1d(present, split.sampled)):
            chances = Space(self.tester, split.parts, split.references).chances(placed)
            rng = self.tester.rng(split.sampled)
            parts[0, placed] = chances.argmax(axis=1)
            for sample, own in zip(placed, chances, strict=True):
                parts[1:, sample] = np.cumsum(own)[:-1].searchsorted(rng.random(len(rows) - 1))
        for part, members in enumerate(split.parts):
            parts[0, members] = part
        if split.drawn is None:
            parts[1:, split.sampled] = parts[0, split.sampled]
        else:
            parts[1:, split.sampled] = split.drawn[:, :draws].reshape(-1, len(split.sampled))
        for unit in self.units:
            parts[1:, unit] = parts[1:, unit[np.isin(unit, split.sampled).argmax()], None]
        np.add(parts, split.first, out=rows, where=rows == split.group)


def as_parts(draws: Ints, labels: Ints) -> Ints:
    """Each drawn population as the part of `labels` that most of its members have."""
    flat, k = draws.reshape(-1, len(labels)).astype(np.int64), int(labels.max()) + 1
    cells = (int(flat.max()) + 1) * k
    each = (
        np.bincount(row * k + labels, minlength=cells).reshape(-1, k).argmax(axis=1)[row]
        for row in flat
    )
    return np.array(list(each), np.int16).reshape(draws.shape)

"""The groups so far, and the steps that led to them, which every draw is sent through."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence.groups import Tester, union
from finedeme.evidence.placement import Space

_PLACINGS = 3


class Split(NamedTuple):
    group: int
    first: int
    """The number of the first part. The others follow."""
    parts: Sequence[Ints]
    references: Sequence[Ints]
    sampled: Ints
    drawn: Ints | None
    """Chains x draws x sampled: the part of each. None if no draw differs from `parts`."""
    chances: Floats | None = None
    """Sampled x parts, to draw from where no chains ran."""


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
        members, parts = self.groups[group], _parts(sampled, labels)
        if len(rest := np.setdiff1d(members, sampled)):
            placed = Space(self.tester, parts, references).chances(rest).argmax(axis=1)
            labels = np.append(labels, placed)[np.argsort(np.append(sampled, rest))]
            parts = _parts(members, self._together(members, labels))
        return self._record(Split(group, self.made, parts, references, sampled, drawn))

    def extend(self, group: int, some: Ints, labels: Ints, references: Sequence[Ints]) -> list[int]:
        """Divide a large group as `some` of it is, by placing every member, again and again."""
        members, parts = self.groups[group], _parts(some, labels)
        for done in range(_PLACINGS):
            placed = Space(self.tester, parts, references).chances(members).argmax(axis=1)
            if np.bincount(placed, minlength=len(parts)).min() < 2:  # no part may vanish
                if done:
                    break
                placed[members.searchsorted(some)] = labels
            parts = _parts(members, self._together(members, placed))
        return self._record(Split(group, self.made, parts, references, members[:0], None))

    def assign(self, group: int, chances: Floats) -> list[int]:
        """Put each member in its likeliest part, unless keeping units whole would empty one."""
        members = self.groups[group]
        labels = self._together(members, chances.argmax(axis=1))
        if np.bincount(labels, minlength=chances.shape[1]).min() < 2:
            return []
        parts = _parts(members, labels)
        return self._record(Split(group, self.made, parts, (), members, None, chances))

    def _record(self, split: Split) -> list[int]:
        self.steps.append(split)
        del self.groups[split.group]
        return [self._add(part) for part in split.parts]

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
        paths = np.zeros((samples, 1 + chains * draws), np.int16)  # the estimate comes first
        visitors: dict[int, Ints] = {0: np.arange(samples)}  # who may be in each, in any draw
        for step in self.steps:
            if isinstance(step, Split):
                present = visitors.pop(step.group)
                parts = self._drawn(step, present, paths.shape[1] - 1, draws)
                paths[present] = np.where(
                    paths[present] == step.group, parts + step.first, paths[present]
                )
                for part in range(len(step.parts)):
                    visitors[step.first + part] = present[(parts == part).any(axis=1)]
            elif isinstance(step, Lift):
                paths[step.samples], visitors[step.into] = step.into, step.samples
            else:
                each = (visitors.pop(group) for group in step.groups)
                present = np.unique(np.concatenate([visitors.get(step.into, paths[:0, 0]), *each]))
                paths[present] = np.where(
                    np.isin(paths[present], step.groups), step.into, paths[present]
                )
                visitors[step.into] = present
        return paths[:, 0].copy(), np.ascontiguousarray(paths[:, 1:].T).reshape(
            chains, draws, samples
        )

    def _drawn(self, split: Split, present: Ints, count: int, draws: int) -> Ints:
        """The part of each of those `present`, in the estimate and in `count` draws."""
        parts = np.zeros((len(present), 1 + count), np.int16)
        sampled = present.searchsorted(split.sampled)
        rng = self.tester.rng(split.parts[0])

        def draw(rows: Ints, chances: Floats) -> None:
            parts[rows] = chances.argmax(axis=1)[:, None]
            for row in np.flatnonzero(chances.max(axis=1) < 1):
                parts[rows[row], 1:] = np.cumsum(chances[row])[:-1].searchsorted(rng.random(count))

        if len(placed := np.setdiff1d(np.arange(len(present)), sampled)):
            draw(placed, Space(self.tester, split.parts, split.references).chances(present[placed]))
        if split.chances is not None:
            draw(sampled, split.chances)
        elif split.drawn is not None:
            parts[sampled, 1:] = split.drawn[:, :draws].reshape(count, len(sampled)).T
        for part, members in enumerate(split.parts):
            parts[present.searchsorted(members), 0] = part
        if split.chances is None and split.drawn is None:
            parts[sampled] = parts[sampled, :1]
        return self._together(present, parts)

    def _together(self, samples: Ints, parts: Ints) -> Ints:
        """In place: every member of a unit goes where its first does."""
        for unit in self.units:
            if unit[0] in samples:
                parts[samples.searchsorted(unit)] = parts[samples.searchsorted(unit[0])]
        return parts


def _parts(samples: Ints, labels: Ints) -> list[Ints]:
    return [samples[labels == part] for part in range(labels.max() + 1)]


def as_parts(draws: Ints, labels: Ints) -> Ints:
    """Each drawn population as the part of `labels` that most of its members have."""
    flat, k = draws.reshape(-1, len(labels)).astype(np.int64), int(labels.max()) + 1
    cells = (int(flat.max()) + 1) * k
    each = (
        np.bincount(row * k + labels, minlength=cells).reshape(-1, k).argmax(axis=1)[row]
        for row in flat
    )
    return np.array(list(each), np.int16).reshape(draws.shape)

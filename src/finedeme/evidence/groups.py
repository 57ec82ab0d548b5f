"""Testing whether a group of samples is one population."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from finedeme.data.arrays import Ints
from finedeme.evidence.likeness import FromDonors, Likeness
from finedeme.evidence.shuffle import SMALLEST, Pairs, Profiles

LEVEL = 0.01
"""The chance of dividing any true population, shared among groups by their sizes."""
MOST_TESTED = 2000
"""A matrix of pairs is made for no more members. A larger group is tested on its graph first."""


class Verdict(NamedTuple):
    p_value: float
    mixed: bool
    tested: Ints
    view: Pairs | Profiles
    c: float
    """In the squared units of the view's cells."""
    references: Sequence[Ints] = ()
    """The other groups, if the view is of likeness to them."""


@dataclass(frozen=True, eq=False)
class Tester:
    """Groups are sorted arrays of samples. Each has its own random numbers."""

    likeness: Likeness
    outside: Likeness | None
    """For likeness to other groups. Never lengths: phasing errors change how much is copied
    from outside, and would set a badly phased batch apart."""
    samples: int
    seed: int

    @staticmethod
    def key(members: Ints) -> int:
        return len(members) << 32 | zlib.crc32(members.tobytes())

    def rng(self, members: Ints) -> Generator:
        return np.random.default_rng([self.seed, self.key(members)])

    def level(self, size: int) -> float:
        """Half is for the test of likeness among the members, and half for the other tests."""
        return LEVEL / 2 * size / self.samples

    def some(self, members: Ints, most: int = MOST_TESTED) -> Ints:
        if len(members) <= most:
            return members
        return np.sort(self.rng(members).choice(members, most, replace=False))

    def test(self, members: Ints, others: Sequence[Ints], level: float) -> Verdict:
        """On the members' likeness to each other and, failing that, to the `others`."""
        tested, rng = self.some(members), self.rng(members)
        references = [group for group in others if len(group) >= SMALLEST]
        if isinstance(self.likeness, FromDonors):
            donors = Profiles(self.likeness.towards(tested, (), tested), rng)
            p_value, c = donors.test(level)
            return Verdict(p_value, p_value <= level, tested, donors, c)
        pairs = Pairs(self.likeness.among(tested), rng)
        p_value, c = pairs.test(level)
        inside = Verdict(p_value, p_value <= level, tested, pairs, c)
        if inside.mixed or not references or self.outside is None:
            return inside
        profiles = Profiles(self.outside.towards(tested, references, tested), rng, pairs.linkage)
        p_value, c = profiles.test(level)
        # Depth and miscalls also spread this likeness, so it must fall into clumps.
        if p_value > level or profiles.test_gap(LEVEL) > LEVEL:
            return inside
        return Verdict(p_value, True, tested, profiles, c, references)


def union(*groups: Ints) -> Ints:
    return np.sort(np.concatenate(groups))

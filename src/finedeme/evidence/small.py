"""The evidence that one to four samples are a population, and no family or poor samples."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.evidence.alleles import Alleles
from finedeme.evidence.groups import LEVEL, Tester
from finedeme.evidence.likeness import FromDonors
from finedeme.evidence.shuffle import SMALLEST, Pairs, robust_spread


class Apart(NamedTuple):
    p_value: float
    by_block: Floats
    """What each block adds to the difference."""


class Beyond(NamedTuple):
    """The highest few members, if the gap below them is wider than the range of all the rest."""

    few: Ints
    values: Floats
    """Blocks x members."""
    features: int
    """How many were looked at."""

    @classmethod
    def of(cls, values: Floats, features: int) -> "Beyond":
        values = np.nan_to_num(values)
        order = np.argsort(-values.sum(axis=0), kind="stable")
        ranked, sizes = values.sum(axis=0)[order], np.arange(1, min(SMALLEST, len(order) - 1))
        clear = sizes[ranked[sizes - 1] - ranked[sizes] > ranked[sizes] - ranked[-1]]
        return cls(order[: clear.max(initial=0)], values, features)

    def apart(self, inside: Bools) -> Apart:
        """Whether the members `inside` are among the few, and lie out in block after block."""
        by_block = self.values[:, inside].mean(axis=1) - np.delete(self.values, self.few, 1).mean(1)
        if inside[self.few].sum() < inside.sum():
            return Apart(1.0, by_block)
        chance = _tail(by_block.sum(), _error(by_block), len(by_block))
        # Along a cline every sample differs from every other, so the rest's own spread counts too.
        if len(rest := np.delete(self.values.sum(axis=0), self.few)) >= SMALLEST:
            error = float(rest.std(ddof=1) * np.sqrt(1 / inside.sum() + 1 / len(rest)))
            chance = max(chance, _tail(by_block.sum(), error, len(rest)))
        return Apart(min(1.0, chance * len(inside) * self.features), by_block)


class Host:
    """A population, as the standard against which a few samples near it are judged."""

    def __init__(
        self,
        tester: Tester,
        alleles: Alleles | None,
        members: Ints,
        others: Sequence[Ints],
        cliques: Sequence[Ints],
    ) -> None:
        """`members` includes the few. With no `alleles`, only likeness to others is judged."""
        self.tester, self.alleles, self.members = tester, alleles, members
        self.others = [group for group in others if len(group) >= SMALLEST]
        self.ordinary = ~np.isin(members, np.concatenate([members[:0], *cliques]))
        self.level = tester.level(len(members))

    @cached_property
    def _drift(self) -> tuple[Floats, Floats]:
        assert self.alleles is not None
        return self.alleles.drift(self.members, self.members, self.members[:0])

    @cached_property
    def _leanings(self) -> list[Beyond]:
        """For each other population or donor group, any members who are far more like it."""
        likeness, members = self.tester.outside, self.members
        if likeness is None:
            return []
        if len(members) <= SMALLEST or not (self.others or isinstance(likeness, FromDonors)):
            return []
        features = likeness.towards(members, self.others, members).transpose(2, 0, 1)
        return [
            found for values in features if len((found := Beyond.of(values, len(features))).few)
        ]

    def outliers(self) -> Iterator[Ints]:
        """Sets beyond a gap: each of the remote alone, then those nearer to another group."""
        if self.alleles is not None:
            yield from self.members[Beyond.of(self._drift[1], 1).few][:, None]
        for leaning in self._leanings:
            yield np.sort(self.members[leaning.few])

    def apart(self, few: Ints) -> Apart:
        """The strongest of the three kinds of evidence."""
        inside = np.isin(self.members, few)
        found = [Apart(1.0, np.zeros(self.tester.likeness.blocks))]
        found += [leaning.apart(inside) for leaning in self._leanings]
        if self.alleles is not None and (~inside).sum() > 1:
            found += self._by_drift(self.alleles, few, inside)
        return min(found, key=lambda one: one.p_value)

    def drifted(self, few: Ints) -> bool:
        """Whether their own copies are alike. Drift makes them so; kinship and miscalls do not."""
        return self.alleles is not None and self._inbreeding(self.alleles, few)[1] <= LEVEL

    def _inbreeding(self, alleles: Alleles, few: Ints) -> tuple[float, float, Floats]:
        """Its excess over the members', the chance of that, and the remoteness of the `few`."""
        inside = np.isin(self.members, few)
        inbreeding, remoteness = alleles.drift(few, self.members, self.members[inside])
        if not (paired := ~np.isnan(inbreeding[0])).any():
            return np.inf, 0.0, remoteness  # haploids have no second copy to tell
        usual = self._drift[0].sum(axis=0)[self.ordinary & ~inside]
        return *_excess(inbreeding[:, paired], usual[~np.isnan(usual)]), remoteness

    def _by_drift(self, alleles: Alleles, few: Ints, inside: Bools) -> list[Apart]:
        rest = self.members[~inside]
        excess, chance, remoteness = self._inbreeding(alleles, few)
        if chance > LEVEL:
            return []
        all_remoteness = self._drift[1].copy()
        all_remoteness[:, inside] = remoteness
        found = [Beyond.of(all_remoteness, 1).apart(inside)]
        if len(few) > 1 and excess > alleles.kinship(few, self.members) / 2:
            tested = np.concatenate([few, self.tester.some(rest)])
            pairs = Pairs(alleles.among(tested), self.tester.rng(tested))
            by_block = pairs.blocks[:, : len(few), : len(few)].sum(axis=(1, 2))
            found.append(Apart(pairs.test_clique(len(few), self.level), by_block))
        return found


def _excess(own: Floats, usual: Floats) -> tuple[float, float]:
    """Blocks x samples against `usual`: the excess without the highest, and the chance of all."""
    by_block = own.mean(axis=1)
    centre, error = 0.0, _error(by_block)
    if len(usual) >= SMALLEST:  # fewer may each be of a population of their own
        centre = float(np.median(usual))
        error = max(error, robust_spread(usual - centre) / own.shape[1] ** 0.5)
    # One inbred sample must not vouch for its cousins.
    lower = np.sort(own.sum(axis=0))[: max(own.shape[1] - 1, 1)]
    return float(lower.mean()) - centre, _tail(by_block.sum() - centre, error, len(by_block))


def _error(by_block: Floats) -> float:
    return float(by_block.std(ddof=1) * len(by_block) ** 0.5)


def _tail(value: float, error: float, blocks: int) -> float:
    return float(stdtr(blocks - 1, -value / max(error, 1e-30)))

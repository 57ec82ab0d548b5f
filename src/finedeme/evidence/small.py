"""The evidence that one to four samples are a population, and no family or poor samples."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence.alleles import Alleles
from finedeme.evidence.groups import LEVEL, Tester
from finedeme.evidence.likeness import FromDonors
from finedeme.evidence.shuffle import SMALLEST, Pairs, robust_spread


class Apart(NamedTuple):
    p_value: float
    by_block: Floats
    """What each block adds to the difference."""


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
        return self.alleles.drift(self.members, self.members)

    @cached_property
    def _likeness(self) -> Floats:
        """Blocks x members x other populations or donors."""
        likeness, members = self.tester.likeness, self.members
        if not (self.others or isinstance(likeness, FromDonors)):
            return np.zeros((likeness.blocks, len(members), 0))
        return likeness.towards(members, self.others, members)

    def outliers(self) -> Iterator[Ints]:
        """Sets beyond a gap: each of the remote alone, then those nearer to another group."""
        if self.alleles is not None:
            yield from self.members[_beyond(np.nan_to_num(self._drift[1].sum(axis=0)))][:, None]
        for values in self._likeness.sum(axis=0).T:
            if len(few := _beyond(values)):
                yield np.sort(self.members[few])

    def apart(self, few: Ints) -> Apart:
        """The strongest of the three kinds of evidence."""
        inside = np.isin(self.members, few)
        found = [_stand_out(self._likeness, inside)]
        if self.alleles is not None and (~inside).sum() > 1:
            found += self._by_drift(self.alleles, few, inside)
        return min(found, key=lambda one: one.p_value)

    def _by_drift(self, alleles: Alleles, few: Ints, inside: Ints) -> list[Apart]:
        rest = self.members[~inside]
        inbreeding, remoteness = alleles.drift(few, rest)
        paired = ~np.isnan(inbreeding[0])
        usual = self._drift[0].sum(axis=0)[self.ordinary & ~inside]
        excess, chance = np.inf, 0.0  # haploids have no second copy to tell
        if paired.any():
            excess, chance = _excess(inbreeding[:, paired], usual[~np.isnan(usual)])
        # Drift makes a sample's own copies alike. Neither kinship nor miscalls do.
        if chance > LEVEL:
            return []
        all_remoteness = self._drift[1].copy()
        all_remoteness[:, inside] = remoteness
        found = [_stand_out(np.nan_to_num(all_remoteness)[..., None], inside)]
        if len(few) > 1 and excess > alleles.kinship(few, rest) / 2:
            tested = np.concatenate([few, self.tester.some(rest)])
            pairs = Pairs(alleles.among(tested), self.tester.rng(tested))
            by_block = pairs.blocks[:, : len(few), : len(few)].sum(axis=(1, 2))
            found.append(Apart(pairs.test_clique(len(few), self.level), by_block))
        return found


def _beyond(values: Floats) -> Ints:
    """The highest few, if the gap below them is wider than the range of all the rest."""
    order = np.argsort(-values, kind="stable")
    ranked = values[order]
    few = np.arange(1, min(SMALLEST, len(values) - 1))
    clear = few[ranked[few - 1] - ranked[few] > ranked[few] - ranked[-1]]
    return order[: clear.max(initial=0)]


def _stand_out(features: Floats, inside: Ints) -> Apart:
    """Whether in any feature the samples `inside` lie beyond a gap, in block after block."""
    blocks, members, count = features.shape
    found = Apart(1.0, np.zeros(blocks))
    for values in features.transpose(2, 0, 1):
        beyond = _beyond(values.sum(axis=0))
        if np.isin(np.flatnonzero(inside), beyond).all():
            by_block = values[:, inside].mean(axis=1) - np.delete(values, beyond, 1).mean(axis=1)
            p_value = _tail(by_block.sum(), _error(by_block), blocks) * members * count
            found = min(found, Apart(p_value, by_block), key=lambda one: one.p_value)
    return found


def _excess(own: Floats, usual: Floats) -> tuple[float, float]:
    """How far the mean of blocks x samples is above the `usual` values, and the chance of that."""
    by_block = own.mean(axis=1)
    centre, error = 0.0, _error(by_block)
    if len(usual):
        centre = float(np.median(usual))
        error = max(error, robust_spread(usual - centre) / own.shape[1] ** 0.5)
    excess = float(by_block.sum()) - centre
    return excess, _tail(excess, error, len(by_block))


def _error(by_block: Floats) -> float:
    return float(by_block.std(ddof=1) * len(by_block) ** 0.5)


def _tail(value: float, error: float, blocks: int) -> float:
    return float(stdtr(blocks - 1, -value / max(error, 1e-30)))

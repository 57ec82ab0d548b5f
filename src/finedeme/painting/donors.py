"""Who is painted from whom."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.text.donors import DonorPanel

MIN_SAMPLES = 3


class Design(NamedTuple):
    recipients: Ints
    """Samples, in order."""
    columns: Ints
    """For each sample, the column that it donates to; -1 if it is no donor."""
    groups: tuple[str, ...] | None
    """The columns' names, unless they are the samples themselves."""
    balanced: bool = False
    """Whether each recipient goes without the donors that `left_out` names."""

    @classmethod
    def of(cls, names: Sequence[str], panel: DonorPanel | None, balanced: bool = True) -> "Design":
        everyone = np.arange(len(names))
        if panel is None:
            return cls(everyone, everyone, None)
        present = set(names)
        groups = tuple(dict.fromkeys(g for name, g in panel.groups.items() if name in present))
        number = {group: column for column, group in enumerate(groups)}
        columns = np.array([number[panel.groups[n]] if n in panel.groups else -1 for n in names])
        wanted = [panel.recipients is None or name in panel.recipients for name in names]
        if np.sum(columns >= 0) < 2 or not any(wanted):
            raise InputError("a donor panel needs at least two donors and one recipient")
        return cls(everyone[wanted], columns, groups, balanced)

    @property
    def width(self) -> int:
        return len(self.groups or self.columns)

    def without_donors(self, names: Sequence[str], barred: Collection[str]) -> "Design | None":
        """The same, but that these samples donate nothing. None if that changes nothing, or
        leaves too few donors."""
        columns = np.where(np.isin(names, list(barred)), -1, self.columns)
        if np.array_equal(columns, self.columns) or np.sum(columns >= 0) < MIN_SAMPLES:
            return None
        return self._replace(columns=columns)

    def thinned(self, most: int) -> "Design":
        """The same with at most this many donors."""
        donors = np.flatnonzero(self.columns >= 0)
        kept = np.isin(np.arange(len(self.columns)), donors[evenly(len(donors), most)])
        return self._replace(columns=np.where(kept, self.columns, -1))


def left_out(recipients: Ints, donors: Ints, columns: Ints, width: int) -> Ints:
    """Recipients x columns: the one sample of each group that is not copied; -1 for none.

    A donor cannot copy itself, and would differ from its neighbours by having one donor fewer in
    its own group. So everyone has one fewer in every group. The others take turns in leaving each
    member out, as the donors do. `donors` are in order, and may repeat; `columns` are theirs.
    """
    samples, first = np.unique(donors, return_index=True)
    groups = columns[first]
    members = samples[np.argsort(groups, kind="stable")]
    sizes = np.bincount(groups, minlength=width)
    turns = np.cumsum(sizes) - sizes + recipients[:, None] % np.maximum(sizes, 1)
    chosen = np.where(sizes > 1, members.take(turns, mode="clip"), -1)
    own = np.flatnonzero(np.isin(recipients, samples))
    chosen[own, groups[np.searchsorted(samples, recipients[own])]] = recipients[own]
    return chosen


def evenly(count: int, most: int) -> Ints:
    """At most this many of the numbers below `count`, evenly spread."""
    taken = min(count, most)
    return (2 * np.arange(taken) + 1) * count // (2 * taken)

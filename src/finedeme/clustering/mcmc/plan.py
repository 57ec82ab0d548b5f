"""What a run does next. It knows counts, and nothing of the chains.

A *round* is a search, a warm-up and a pilot run. Once the pilot's chains agree, the draws that are
reported are made afresh. A pilot that would take too long to agree gives way to a longer round.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from finedeme.clustering.convergence import Agreement

_WINDOW = 2000  # draws of all chains on which agreement is judged
_LEAST_EFFORT = 2e7
_GROWTH = 1.6  # of the effort, from one round to the next
_BRIEF_SEARCH = 0.25  # times the effort
_WARM_UP, _FIRST_PILOT, _STALLED_PILOT, _LONGEST_PILOT = 0.25, 0.08, 0.3, 6.0  # times the effort
_LEAST_PROGRESS = 1.3  # the factor by which doubling must cut a pilot's shortfall
# Chains stay apart for this many rounds, and until a search takes each of them some 12 s.
_POOL_ROUNDS, _POOL_EFFORT = 5, 6e9


class Phase(IntEnum):
    FIRST_WALK = 0
    SEARCH = 1
    WARM_UP = 2
    PILOT = 3
    FINAL = 4
    DONE = 5


class Plan(NamedTuple):
    """Counts are per chain."""

    phase: Phase
    effort: float
    """The work of this round's search, by which its other parts are measured."""
    window: int
    """The draws that are kept. Once none remain to be made, all come from one fixed kernel."""
    remaining: float = 0
    """Work or draws, in this phase."""
    thin: int = 1
    round: int = 0
    step: int = 1
    sweeps: int = 0
    shortfall: float = 0.0
    """Of this pilot before it last doubled, if it has."""

    @classmethod
    def first(cls, chains: int) -> "Plan":
        return cls(Phase.FIRST_WALK, _LEAST_EFFORT, max(_WINDOW // 4, _WINDOW // chains))

    def begun(self, search_work: float) -> "Plan":
        return self._replace(phase=Phase.WARM_UP, effort=max(search_work, self.effort))

    @property
    def pooled(self) -> bool:
        """Chains learn of each other's modes only after each has searched long by itself."""
        return self.round >= _POOL_ROUNDS and self.effort > _POOL_EFFORT

    @property
    def warm_up_work(self) -> float:
        return _WARM_UP * self.effort

    def pilot(self, sweep_work: float) -> "Plan":
        thin = math.ceil(_FIRST_PILOT * self.effort / (sweep_work * self.window))
        return self._replace(phase=Phase.PILOT, thin=thin, remaining=self.window, shortfall=0.0)

    def after(self, agreement: Agreement, apart: bool, sweep_work: float) -> "Plan":
        """What follows a look at a full window. Chains that stand `apart` need more search."""
        if agreement.agreed and self.phase == Phase.FINAL:
            return self._replace(phase=Phase.DONE)
        if agreement.agreed:  # a narrow pass would often not be repeated at the same length
            thin = math.ceil(self.thin * max(1, 2 * agreement.shortfall))
            return self._replace(phase=Phase.FINAL, thin=thin, remaining=self.window)
        length, shortfall = self.window * self.thin * sweep_work / self.effort, agreement.shortfall
        stalled = (
            length > _STALLED_PILOT
            and shortfall > 2
            and 0 < self.shortfall < shortfall * _LEAST_PROGRESS
        )
        if shortfall * length < _LONGEST_PILOT and not (stalled or apart):
            half, thin = self.window - self.window // 2, 2 * self.thin
            return self._replace(phase=Phase.PILOT, thin=thin, remaining=half, shortfall=shortfall)
        # Chains that are slow but not apart lack bridges to modes that their draws have shown.
        effort = self.effort * (_GROWTH if apart else _GROWTH**0.5)
        search = effort * (1 if apart else _BRIEF_SEARCH)
        return self._replace(
            phase=Phase.SEARCH, effort=effort, remaining=search, round=self.round + 1
        )

    def extended(self, draws: int) -> "Plan":
        """A finished run goes on, and is checked again, if more draws are wanted."""
        if self.phase != Phase.DONE or draws <= self.window:
            return self
        return self._replace(phase=Phase.FINAL, window=draws, remaining=draws - self.window)

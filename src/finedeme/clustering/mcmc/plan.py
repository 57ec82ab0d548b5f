"""How effort grows while the chains disagree. It knows counts, and nothing of the chains."""

from typing import NamedTuple

from finedeme.clustering.convergence import Agreement

_LEVELS = (4, 6, 8, 10, 12)  # replicas a chain, at each attempt
_LARGE = 400  # units, from which a first attempt makes do with two replicas
_WINDOW = 2000  # draws of all chains on which agreement is first judged
_SLIDES = 2  # times that the window moves on by a quarter before it doubles in length


class Plan(NamedTuple):
    """Counts are per chain. What is still to do is done in the order of the first four fields."""

    burn_in: int = 0
    surveys: int = 0
    tunings: int = 1
    owed: int = 0
    """Draws to make before the next look at the chains."""
    window: int = 0
    """The latest draws that are kept. Once none are owed, all come from one fixed kernel."""
    thin: int = 1
    attempt: int = 0
    slides: int = 0
    step: int = 1
    sweeps: int = 0

    @classmethod
    def first(cls, chains: int) -> "Plan":
        window = max(_WINDOW // 4, _WINDOW // chains)
        return cls(owed=window, window=window)

    @property
    def shares_modes(self) -> bool:
        """Chains learn of each other's modes only after each has searched long by itself."""
        return self.attempt >= len(_LEVELS)

    def levels(self, units: int) -> int:
        if units >= _LARGE and self.attempt < 2:
            return 2 + self.attempt
        return _LEVELS[min(self.attempt, len(_LEVELS) - 1)]

    def after(self, agreement: Agreement, draws: int) -> "Plan":
        """What follows a look at the chains. Nothing is owed once the run is done."""
        if agreement.agreed:
            return self._replace(owed=max(0, draws - self.window), window=max(draws, self.window))
        if agreement.far:
            anew = self._replace(attempt=self.attempt + 1, surveys=1, slides=0, owed=self.window)
            if not anew.shares_modes:
                return anew._replace(tunings=2, thin=2 * self.thin)
            return anew._replace(tunings=1, thin=self.thin + self.thin // 4)
        if self.slides < _SLIDES:
            return self._replace(slides=self.slides + 1, owed=self.window // 4)
        return self._replace(slides=0, thin=2 * self.thin, owed=self.window - self.window // 2)

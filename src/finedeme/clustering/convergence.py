"""Whether chains agree."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from finedeme.clustering.coincidence import largest_gap, population_sums
from finedeme.clustering.result import Draws
from finedeme.data.arrays import Array, Ints

MOST_RHAT = 1.01
LEAST_ESS = 400
MOST_GAP = 0.2
_LEAST_DRAWS, _WORST_RHAT = 4, 1e6


class Agreement(NamedTuple):
    """R-hat and ESS are None for a quantity that never changes."""

    rhat: dict[str, float | None]
    ess: dict[str, float | None]
    coincidence_gap: float

    @property
    def worst_rhat(self) -> float:
        return max((value for value in self.rhat.values() if value is not None), default=1.0)

    @property
    def worst_ess(self) -> float:
        return min((value for value in self.ess.values() if value is not None), default=np.inf)

    @property
    def agreed(self) -> bool:
        traces = self.worst_rhat <= MOST_RHAT and self.worst_ess >= LEAST_ESS
        return traces and self.coincidence_gap <= MOST_GAP

    @property
    def shortfall(self) -> float:
        """About how many times as long the run must be to pass, if its chains mix at all."""
        rhat, ess = (self.worst_rhat - 1) / (MOST_RHAT - 1), LEAST_ESS / max(self.worst_ess, 1)
        return max(rhat, ess, (self.coincidence_gap / MOST_GAP) ** 3)


def _halves(values: Array) -> Array:
    """One chain can only be compared with itself."""
    if len(values) > 1 or values.shape[1] < 2:
        return values
    return values[0, values.shape[1] % 2 :].reshape(2, -1, *values.shape[2:])


def _statistics() -> Any:
    from arviz_stats.base import array_stats  # slow to load

    return array_stats


def rhat(trace: Array) -> float | None:
    """The rank-normalised split R-hat of chains x draws, or None if the trace is constant."""
    trace = _halves(trace).astype(float)
    if trace.shape[1] < _LEAST_DRAWS:
        return _WORST_RHAT
    if np.ptp(trace) == 0:
        return None
    with warnings.catch_warnings(action="ignore"):
        value = _statistics().rhat(trace)
        # The folded half of the rank R-hat is NaN for a trace that is evenly split in two values.
        if len(np.unique(trace)) == 2:
            value = np.fmax(value, _statistics().rhat(trace, method="z_scale"))
    return float(np.fmin(value, _WORST_RHAT))


def _rounded(log_posterior: Array) -> Array:
    """Keeps the last bits of a running total from passing for a trend."""
    return np.round(log_posterior - np.median(log_posterior), 3)


def rhat_by_chain(trace: Array) -> list[float | None]:
    """Of each chain's log posterior, against itself."""
    return [rhat(_rounded(one)[None]) for one in trace]


def _ess(trace: Array) -> float | None:
    trace = _halves(trace).astype(float)
    if trace.shape[1] < _LEAST_DRAWS:
        return 0.0
    if np.ptp(trace) == 0:
        return None
    with warnings.catch_warnings(action="ignore"):
        return float(np.fmax(_statistics().ess(trace), 0))


def assess(draws: Draws) -> Agreement:
    heights = _rounded(draws.log_posterior)
    traces = {"log_posterior": heights, "k": draws.k, "f": draws.f, "delta": draws.delta}
    return Agreement(
        {name: rhat(trace) for name, trace in traces.items()},
        {name: _ess(trace) for name, trace in traces.items()},
        largest_gap(_halves(draws.labels)),
    )


def stand_apart(draws: Draws, agreement: Agreement) -> bool:
    """Whether the chains differ far more than any one's halves do: they know different modes."""
    gap = agreement.coincidence_gap
    return gap > MOST_GAP and all(gap > 2 * largest_gap(_halves(one[None])) for one in draws.labels)


def disputes(draws: Draws, labels: Ints, names: tuple[str, ...]) -> dict[str, list[Any]]:
    """The names of the `disputed` samples, and the numbers of the `settled` populations.

    A sample is disputed if, in some chain, its mean coincidence with the rest of a population is
    more than MOST_GAP from the mean of the chains. A population is settled if none of its members
    is disputed, and no other sample is disputed over it.
    """
    own = labels[:, None] == np.arange(labels.max() + 1)
    others = np.maximum(own.sum(axis=0) - own, 1)
    shares = np.array([population_sums(one, labels) / others for one in _halves(draws.labels)])
    apart = np.abs(shares - shares.mean(axis=0)).max(axis=0) > MOST_GAP
    disputed = apart.any(axis=1)
    return {
        "settled": np.flatnonzero(~(apart | own & disputed[:, None]).any(axis=0)).tolist(),
        "disputed": [names[i] for i in np.flatnonzero(disputed)],
    }

"""Whether chains agree."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from finedeme.clustering.coincidence import largest_gap
from finedeme.clustering.result import Draws
from finedeme.data.arrays import Array

MOST_RHAT = 1.01
LEAST_ESS = 400
MOST_GAP = 0.2
_FAR_RHAT = 1.05


class Agreement(NamedTuple):
    """R-hat and ESS are None for a quantity that never changes."""

    rhat: dict[str, float | None]
    ess: dict[str, float | None]
    coincidence_gap: float | None
    """None where it was not worth computing, since the chains disagree anyway."""

    @property
    def worst_rhat(self) -> float:
        return max((value for value in self.rhat.values() if value is not None), default=1.0)

    @property
    def worst_ess(self) -> float:
        return min((value for value in self.ess.values() if value is not None), default=np.inf)

    @property
    def traces_agree(self) -> bool:
        return self.worst_rhat <= MOST_RHAT and self.worst_ess >= LEAST_ESS

    @property
    def agreed(self) -> bool:
        gap = self.coincidence_gap
        return self.traces_agree and gap is not None and gap <= MOST_GAP

    @property
    def far(self) -> bool:
        """Whether running as before for longer is unlikely to be enough."""
        slow = self.worst_rhat > _FAR_RHAT or self.worst_ess < LEAST_ESS / 3
        return slow or (self.coincidence_gap or 0) > 2 * MOST_GAP


def _halves(values: Array) -> Array:
    """One chain can only be compared with itself."""
    if len(values) > 1 or values.shape[1] < 2:
        return values
    return values[0, values.shape[1] % 2 :].reshape(2, -1, *values.shape[2:])


def _rhat_and_ess(trace: Array) -> tuple[float | None, float | None]:
    from arviz_stats.base import array_stats

    if trace.shape[1] < 4:
        return 1e6, 0.0
    if np.ptp(trace) == 0:
        return None, None
    stats: Any = array_stats
    with warnings.catch_warnings(action="ignore"):
        # The folded half of the rank R-hat is NaN for a trace that is evenly split in two values.
        rhat = np.fmax(stats.rhat(trace), stats.rhat(trace, method="z_scale"))
        ess = stats.ess(trace)
    return float(np.fmin(rhat, 1e6)), float(np.fmax(ess, 0))


def assess(draws: Draws, *, always_gap: bool = False) -> Agreement:
    # Rounding keeps the last bits of a running total from passing for a trend.
    heights = np.round(draws.log_posterior - np.median(draws.log_posterior), 3)
    traces: dict[str, Array] = {"log_posterior": heights}
    traces |= {"k": draws.k, "f": draws.f, "delta": draws.delta}
    both = {name: _rhat_and_ess(_halves(trace).astype(float)) for name, trace in traces.items()}
    result = Agreement(
        {name: pair[0] for name, pair in both.items()},
        {name: pair[1] for name, pair in both.items()},
        None,
    )
    if always_gap or result.traces_agree:
        result = result._replace(coincidence_gap=largest_gap(_halves(draws.labels)))
    return result

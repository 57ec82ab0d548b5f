"""What the draws say about the chains that made them."""

import numpy as np

from finedeme.data.arrays import Array, Floats

QUANTITIES = {"log_posterior": "Log posterior", "k": "K", "f": "F", "delta": "delta"}


def split_rhat(trace: Floats) -> float | None:
    """R-hat of one chain's two halves. It is all that a run of one chain can show."""
    half = len(trace) // 2
    if half < 2 or np.ptp(trace) == 0:
        return None
    halves = np.array([trace[:half], trace[-half:]]) - trace.mean()
    within = halves.var(axis=1, ddof=1).mean()
    if within == 0:
        return float("inf")
    return float(np.sqrt((half - 1) / half + halves.mean(axis=1).var(ddof=1) / within))


def k_interval(k: Array) -> list[int]:
    """The ends of the central 95% of the draws."""
    return [int(end) for end in np.quantile(k, [0.025, 0.975], method="nearest")]

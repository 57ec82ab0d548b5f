"""The prior of F and delta, and their moves."""

import math
import random
from typing import Any

from finedeme.clustering.mcmc.state import (
    State,
    f_prior,
    has_pseudo_prior,
    inner,
    log_target,
    log_uniform,
    set_hyperparameters,
)

FEW = 10
"""Populations, up to which one more or fewer changes the best F."""


@inner
def log_joint(now: Any) -> float:
    """The log posterior of the partition, log F and log delta, up to a constant."""
    density = log_target(now)
    if now.sample_f:
        density += f_prior(now) + math.log(now.f)
    if now.sample_delta:
        density += now.delta_shape * math.log(now.delta) - now.delta / now.delta_scale
    return density


@inner
def redraw_unused_f(s: State) -> None:
    """With one population, draw F from its pseudo-prior."""
    now = s.now
    if has_pseudo_prior(now, now.k):
        f = now.low_f * math.exp(random.random() * math.log(now.high_f / now.low_f))
        set_hyperparameters(s, f, now.delta)


@inner
def slice_hyperparameters(s: State, power: float) -> None:
    """Slice-sample log F and then log delta from the posterior raised to `power`.

    The interval only shrinks. It starts either wide, or near the usual width of the posterior.
    """
    now = s.now
    for of_f in (True, False):
        if not (now.sample_f if of_f else now.sample_delta):
            continue
        usual = 10 / now.k if of_f else 10 / math.sqrt(now.k + 6)
        width = 8.0 if power > 1 or random.random() < 0.2 else usual
        old = math.log(now.f if of_f else now.delta)
        level = log_joint(now) + log_uniform() / power
        low = old - width * random.random()
        high = low + width
        while True:
            new = low + (high - low) * random.random() if high - low > 1e-9 else old
            if new == old or (-32 < new < 0 if of_f else -600 < new < 60):
                value = math.exp(new)
                set_hyperparameters(s, value if of_f else now.f, now.delta if of_f else value)
                if new == old or log_joint(now) > level:
                    break
            low, high = (new, high) if new < old else (low, new)

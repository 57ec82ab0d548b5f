"""The prior of F and delta, and their moves."""

import math
import random

from finedeme.clustering.mcmc.chance import log_uniform
from finedeme.clustering.mcmc.state import (
    State,
    f_prior,
    inner,
    log_target,
    set_delta,
    set_f,
    stands_in,
)


@inner
def hyperprior(s: State) -> float:
    """The log prior density of whichever of F and delta are sampled, up to a constant."""
    now = s.now
    density = f_prior(now) if now.sample_f else 0.0
    if now.sample_delta:
        density += (now.delta_shape - 1) * math.log(now.delta) - now.delta / now.delta_scale
    return density


@inner
def log_joint(s: State) -> float:
    """The tempered log posterior of the partition, F and delta."""
    return log_target(s.now) + s.now.heat * hyperprior(s)


@inner
def _density(s: State, of_f: bool, log_value: float) -> float:
    """Set log F or log delta, and return the tempered density of that logarithm."""
    if not (-32 < log_value < 0 if of_f else -600 < log_value < 60):
        return -math.inf
    if of_f:
        set_f(s, math.exp(log_value))
    else:
        set_delta(s, math.exp(log_value))
    return log_joint(s) + log_value


@inner
def redraw_stand_in(s: State) -> None:
    now = s.now
    if stands_in(now, now.k):
        set_f(s, now.low_f * math.exp(random.random() * math.log(now.high_f / now.low_f)))


@inner
def slice_hyperparameter(s: State, of_f: bool) -> None:
    """Slice-sample log F or log delta, shrinking an interval that is wide enough as a rule."""
    now = s.now
    width = 8.0 if random.random() < 0.5 else (10 / now.k if of_f else 3.0) / math.sqrt(now.heat)
    old = math.log(now.f if of_f else now.delta)
    level = log_joint(s) + old + log_uniform()
    low = old - width * random.random()
    high = low + width
    while high - low > 1e-9:
        new = low + (high - low) * random.random()
        if _density(s, of_f, new) > level:
            return
        low, high = (new, high) if new < old else (low, new)
    _density(s, of_f, old)

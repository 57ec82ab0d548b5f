"""Random choices, from the generator that Numba keeps for each thread."""

import math
import random

from finedeme.clustering.mcmc.state import (
    hot,
    inner,
)
from finedeme.data.arrays import Floats


@hot
def below(n: int) -> int:
    return int(random.random() * n)


@hot
def log_uniform() -> float:
    return math.log(1.0 - random.random())


@inner
def normalise(weights: Floats, count: int) -> None:
    """Turn log weights into log probabilities."""
    top = -math.inf
    for c in range(count):
        top = max(top, weights[c])
    total = 0.0
    for c in range(count):
        if weights[c] > top - 40:
            total += math.exp(weights[c] - top)
    top += math.log(total)
    for c in range(count):
        weights[c] -= top


@inner
def choose(log_probabilities: Floats, count: int) -> int:
    left = random.random()
    chosen = 0
    for c in range(count):
        if log_probabilities[c] > -40:
            chosen = c
            left -= math.exp(log_probabilities[c])
            if left < 0:
                break
    return chosen

"""Moves of one unit, and of F and delta. Each leaves the tempered posterior invariant."""

import math
import random

import numpy as np

from finedeme.arrays import Floats, Ints
from finedeme.clustering.state import (
    SIZE,
    WEIGHTS,
    State,
    count_prior,
    f_prior,
    free_slot,
    gain,
    inner,
    lift,
    log_target,
    rescore,
    set_delta,
    set_f,
    shift,
    trim,
)

_ALONE = 2  # how many partners the chance of leaving alone is worth
_CURIOSITY = 0.3  # partners are learnt from a flatter distribution than moves are drawn from
_MEMORY = 0.9


@inner
def below(n: int) -> int:
    return int(random.random() * n)


@inner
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


@inner
def _count_change(s: State, i: int, b: int) -> float:
    a, now = s.labels[i], s.now
    change = (s.slots[SIZE, b] == 0) - (s.slots[SIZE, a] == s.units[i, SIZE])
    if a == b or change == 0:
        return 0.0
    return now.heat * (count_prior(now, now.k + change) - count_prior(now, now.k))


@inner
def _move(s: State, i: int, b: int) -> None:
    if b != s.labels[i]:
        shift(s, i, b, np.int64(0))
        rescore(s)
    trim(s)


@inner
def gibbs(s: State, i: int) -> float:
    """Draw unit i's population from all of them, in O(K^2). Returns its chance of leaving."""
    now, a = s.now, s.labels[i]
    new = a if s.slots[SIZE, a] == s.units[i, SIZE] else free_slot(s, np.int64(-1))
    weights, width = s.scratch[WEIGHTS], now.width
    lift(s, i)
    for b in range(width):
        weights[b] = -math.inf
        if b >= now.groups + now.continents and (b == new or s.slots[SIZE, b] > 0):
            weights[b] = gain(s, i, b) + _count_change(s, i, b)
    normalise(weights, width)
    leaving = 1 - math.exp(weights[a])
    _move(s, i, choose(weights, width))
    return leaving


@inner
def _someone_in(s: State, slot: int, but: int, otherwise: int) -> int:
    n = len(s.labels)
    j = below(n)
    for _ in range(n):
        if s.labels[j] == slot and j != but:
            return j
        j = j + 1 if j + 1 < n else 0
    return otherwise


@inner
def learn(s: State, i: int, leaving: float, partners: Ints, mobility: Floats) -> None:
    """After `gibbs`, note whom unit i is with and whom else it could be with."""
    mobility[i] = _MEMORY * mobility[i] + (1 - _MEMORY) * leaving
    weights, a = s.scratch[WEIGHTS], np.int64(s.labels[i])
    other, top = a, -math.inf
    for b in range(s.now.width):
        if b != a and s.slots[SIZE, b] > 0 and _CURIOSITY * weights[b] + 8 > top:
            noisy = _CURIOSITY * weights[b] - math.log(-log_uniform())
            if noisy > top:
                other, top = b, noisy
    for m in range(partners.shape[1] - 1, 1, -1):
        partners[i, m] = partners[i, m - 2]
    partners[i, 1] = _someone_in(s, other, i, np.int64(partners[i, 1]))
    partners[i, 0] = _someone_in(s, a, i, np.int64(partners[i, 1]))


@inner
def _partners_in(labels: Ints, partners: Ints, i: int, slot: int) -> int:
    count = 0
    for m in range(partners.shape[1]):
        count += labels[partners[i, m]] == slot
    return count


@inner
def hop(s: State, i: int, partners: Ints) -> None:
    """Propose that unit i join one of its partners, or leave alone, in O(K)."""
    a, count = np.int64(s.labels[i]), partners.shape[1]
    alone = s.slots[SIZE, a] == s.units[i, SIZE]
    back = _ALONE if alone else _partners_in(s.labels, partners, i, a)
    if back == 0:
        return
    b, m = a, 0
    while b == a:
        m = below(count if alone else count + _ALONE)
        b = np.int64(s.labels[partners[i, m]]) if m < count else free_slot(s, np.int64(-1))
    forth = _partners_in(s.labels, partners, i, b) if m < count else _ALONE
    ways = count + _ALONE
    ratio = math.log(back * (ways - back) / (forth * (ways - forth))) + _count_change(s, i, b)
    lift(s, i)
    _move(s, i, b if log_uniform() < ratio + gain(s, i, b) else a)


@inner
def hyperprior(s: State) -> float:
    """The log prior density of whichever of F and delta are sampled, up to a constant."""
    now = s.now
    density = f_prior(now) if now.sample_f else 0.0
    if now.sample_delta:
        density += (now.delta_shape - 1) * math.log(now.delta) - now.delta / now.delta_scale
    return density


@inner
def step_hyperparameter(s: State, of_f: bool) -> None:
    """A random-walk step in log F or log delta, of a random size to suit any posterior."""
    now = s.now
    spread = 3.4 / (now.k * math.sqrt(now.heat)) if of_f else 0.6 / math.sqrt(now.heat)
    spread = 2.0 if random.random() < 0.1 else spread * math.exp(2.0 * random.random() - 0.7)
    step = random.gauss(0.0, spread)
    old = now.f if of_f else now.delta
    value = old * math.exp(step)
    if not (1e-14 < value < 1 if of_f else 1e-300 < value < 1e30):
        return
    before = log_target(now) + now.heat * hyperprior(s)
    for _ in range(2):
        if of_f:
            set_f(s, value)
        else:
            set_delta(s, value)
        after = log_target(now) + now.heat * hyperprior(s)
        if value == old or log_uniform() < after - before + step:
            break
        value = old

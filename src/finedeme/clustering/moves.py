"""Moves of one unit, and of F and delta. Each leaves the tempered posterior invariant."""

import math
import random

from finedeme.arrays import Floats, Ints
from finedeme.clustering.state import (
    COUNT,
    INDEX,
    SIZE,
    WEIGHTS,
    State,
    count_prior,
    f_prior,
    free_slot,
    gain,
    hot,
    inner,
    integer,
    lift,
    log_target,
    rescore,
    set_delta,
    set_f,
    shift,
    stands_in,
    summing,
    trim,
)

_ALONE = 2  # how many partners the chance of leaving alone is worth
_CURIOSITY = 0.3  # partners are learnt from a flatter distribution than moves are drawn from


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


@hot
def _count_change(s: State, i: int, b: int) -> float:
    a, now = s.labels[i], s.now
    change = (s.slots[SIZE, b] == 0) - (s.slots[COUNT, a] == 1)
    if a == b or change == 0:
        return 0.0
    return count_prior(now, now.k + change) - count_prior(now, now.k)


@hot
def _move(s: State, i: int, b: int) -> None:
    if b != s.labels[i]:
        shift(s, i, b, integer(0))
        rescore(s)
    trim(s)


@inner
def gibbs(s: State, i: int) -> float:
    """Draw unit i's population from all of them, in O(K^2). Returns its chance of leaving."""
    now, a = s.now, s.labels[i]
    new = a if s.slots[COUNT, a] == 1 else free_slot(s, integer(-1))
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
    mobility[i] += leaving
    weights, a = s.scratch[WEIGHTS], integer(s.labels[i])
    other, top = a, -math.inf
    for b in range(s.now.width):
        if b != a and s.slots[SIZE, b] > 0 and _CURIOSITY * weights[b] + 8 > top:
            noisy = _CURIOSITY * weights[b] - math.log(-log_uniform())
            if noisy > top:
                other, top = b, noisy
    for m in range(partners.shape[1] - 1, 1, -1):
        partners[i, m] = partners[i, m - 2]
    partners[i, 1] = _someone_in(s, other, i, integer(partners[i, 1]))
    partners[i, 0] = _someone_in(s, a, i, integer(partners[i, 1]))


@hot
def _partners_in(labels: Ints, partners: Ints, i: int, slot: int) -> int:
    count = 0
    for m in range(partners.shape[1]):
        count += labels[partners[i, m]] == slot
    return count


@summing
def _try(s: State, i: int, b: int, odds: float) -> None:
    """Accept or reject a move whose way back is `odds` times as likely to be proposed."""
    lift(s, i)
    accept = random.random() < odds * math.exp(_count_change(s, i, b) + gain(s, i, b))
    _move(s, i, b if accept else integer(s.labels[i]))


@hot
def hop(s: State, i: int, partners: Ints) -> None:
    """Propose that unit i join one of its partners, or leave alone, in O(K)."""
    a, count = integer(s.labels[i]), partners.shape[1]
    alone = s.slots[COUNT, a] == 1
    back = _ALONE if alone else _partners_in(s.labels, partners, i, a)
    if back == 0:
        return
    b, m = a, 0
    while b == a and not s.now.overflow:
        m = below(count if alone else count + _ALONE)
        b = integer(s.labels[partners[i, m]]) if m < count else free_slot(s, integer(-1))
    forth = _partners_in(s.labels, partners, i, b) if m < count else _ALONE
    ways = count + _ALONE
    _try(s, i, b, back * (ways - back) / (forth * (ways - forth)))


@inner
def _loner(s: State, wanted: int) -> int:
    """The unit of the `wanted`-th slot that holds only one; if there are fewer, how many."""
    seen = 0
    for a in range(s.now.groups + s.now.continents, s.now.width):
        if s.slots[COUNT, a] == 1:
            if seen == wanted:
                return int(s.slots[INDEX, a])
            seen += 1
    return seen


@inner
def eject_or_absorb(s: State, partners: Ints) -> None:
    """Send any unit off alone, or a lone unit to a partner.

    A unit that is seldom visited would otherwise stay alone for many sweeps, and K with it.
    """
    loners, movable = _loner(s, integer(-1)), len(s.labels) - s.now.continents
    eject, count = random.random() < 0.5, partners.shape[1]
    i = below(movable) if eject else _loner(s, below(loners))
    if s.slots[COUNT, s.labels[i]] == 1 if eject else loners == 0:
        return
    a = integer(s.labels[i])
    b = free_slot(s, integer(-1)) if eject else integer(s.labels[partners[i, below(count)]])
    loners += 1 + (s.slots[COUNT, a] == 2) if eject else 0
    absorbing = _partners_in(s.labels, partners, i, a if eject else b) / count / loners
    _try(s, i, b, absorbing * movable if eject else 1 / (absorbing * movable))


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

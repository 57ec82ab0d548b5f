"""Moves of one unit. Each leaves the tempered posterior invariant."""

import math
import random

from finedeme.clustering.mcmc.chance import below, choose, log_uniform, normalise
from finedeme.clustering.mcmc.state import (
    COUNT,
    INDEX,
    SIZE,
    WEIGHTS,
    State,
    count_prior,
    free_slot,
    gain,
    hot,
    inner,
    integer,
    lift,
    rescore,
    shift,
    summing,
    trim,
)
from finedeme.data.arrays import Floats, Ints

_ALONE = 2  # how many partners the chance of leaving alone is worth
_CURIOSITY = 0.3  # partners are learnt from a flatter distribution than moves are drawn from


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

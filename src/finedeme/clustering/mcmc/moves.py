"""Moves of one unit, and what is learnt from them.

Each unit has a few *partners*: units that it has lately been with, or could have been with. Their
populations are the ones worth trying, which saves a factor of K.
"""

import math
import random

from finedeme.clustering.mcmc.state import (
    State,
    below,
    boolean,
    free_slot,
    inner,
    integer,
    log_uniform,
    rescore,
    shift,
    trim,
    weigh,
)
from finedeme.data.arrays import Floats, Ints

FREE = -1
"""For `place`: the unit chooses."""
_NEGLIGIBLE = 40.0  # nats
_PARTNER_POWER = 0.3  # partners are learnt from a flatter distribution than moves are drawn from


@inner
def position(values: Ints, count: int, value: int) -> int:
    """Where `value` first stands among the first `count`, or `count`."""
    m = 0
    while m < count and values[m] != value:
        m += 1
    return m


@inner
def offer(choices: Ints, count: int, slot: int) -> int:
    """Add a slot to the choices unless it is there. Returns their number."""
    choices[count] = slot
    return count + (position(choices, count, slot) == count)


@inner
def offer_partners(choices: Ints, count: int, labels: Ints, partners: Ints) -> int:
    for partner in partners:
        count = offer(choices, count, integer(labels[partner]))
    return count


@inner
def _draw(weights: Floats, count: int, power: float, chosen: int) -> tuple[int, float]:
    """A choice, unless one is given, and its log probability."""
    top, total = -math.inf, 0.0
    for m in range(count):
        top = max(top, weights[m])
    free = chosen == FREE
    for m in range(count):
        gap = power * (weights[m] - top)
        if gap > -_NEGLIGIBLE:
            weight = math.exp(gap) if gap else 1.0
            total += weight
            if free and (weight == total or random.random() * total < weight):
                chosen = m
    return chosen, power * (weights[chosen] - top) - (math.log(total) if total != 1 else 0.0)


@inner
def place(s: State, i: int, count: int, power: float, slot: int, with_prior: bool) -> float:
    """Move unit i to `slot` or, if that is FREE, to a choice drawn from the posterior to `power`.

    Returns the log probability of that draw.
    """
    weigh(s, i, count, with_prior)
    given = FREE if slot == FREE else position(s.choices, count, slot)
    chosen, log_probability = _draw(s.weights, count, power, given)
    if s.choices[chosen] != s.labels[i]:
        shift(s, i, s.choices[chosen])
        rescore(s)
    return log_probability


@inner
def gibbs(s: State, i: int, partners: Ints, everywhere: bool, power: float) -> int:
    """Draw unit i's population from its partners', or from all, or leave it alone.

    The choices do not depend on where the unit is, so this is a Gibbs step if it is in one of them.
    Returns their number, or 0.
    """
    now, a, count = s.now, integer(s.labels[i]), integer(0)
    alone = s.slots[a].units == 1
    if everywhere:
        for b in range(now.groups + now.continents, now.width):
            s.choices[count] = b
            count += s.slots[b].units > (b == a)
    else:
        count = offer_partners(s.choices, count, s.labels, partners[i])
        if not alone and position(s.choices, count, a) == count:
            return 0
    if alone or power >= 1:  # heat would scatter the units into costly crowds of populations
        s.choices[count] = a if alone else free_slot(now, s.slots, integer(-1))
        count += 1
    place(s, i, count, power, integer(FREE), boolean(True))
    trim(now, s.slots)
    return count


@inner
def offer_nearby(s: State, i: int, partners: Ints) -> int:
    """Make unit i's own slot, its partners' and the marked ones the choices. Their number."""
    s.choices[0] = s.labels[i]
    count = offer_partners(s.choices, integer(1), s.labels, partners[i])
    for c in range(s.now.width):
        if s.slots[c].marked and s.slots[c].units:
            count = offer(s.choices, count, c)
    return count


@inner
def lead_of(home: int, choices: Ints, weights: Floats, count: int) -> float:
    """After `place`, by how many nats `home` beats every other choice."""
    own, best = 0.0, -math.inf
    for m in range(count):
        if choices[m] == home:
            own = weights[m]
        else:
            best = max(best, weights[m])
    return own - best


@inner
def _someone_in(labels: Ints, slot: int, but: int, otherwise: int) -> int:
    j = below(len(labels))
    for _ in range(len(labels)):
        if labels[j] == slot and j != but:
            return j
        j = j + 1 if j + 1 < len(labels) else 0
    return otherwise


@inner
def learn_partners(s: State, i: int, count: int, partners: Ints) -> None:
    """After `gibbs`, replace the two oldest: by one whom unit i is with, and one it could be."""
    a = integer(s.labels[i])
    other, top = a, -math.inf
    for m in range(count):
        b, weight = s.choices[m], _PARTNER_POWER * s.weights[m]
        if b != a and s.slots[b].size > 0 and weight + 8 > top:
            weight -= math.log(-log_uniform())
            if weight > top:
                other, top = b, weight
    for m in range(partners.shape[1] - 1, 1, -1):
        partners[i, m] = partners[i, m - 2]
    partners[i, 1] = _someone_in(s.labels, other, i, integer(partners[i, 1]))
    partners[i, 0] = _someone_in(s.labels, a, i, integer(partners[i, 1]))

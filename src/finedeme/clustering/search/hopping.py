"""The compiled loops of the search, which is basin hopping: perturb, ascend, keep or undo."""

import math
import random

from finedeme.clustering.mcmc.hyperparameters import (
    FEW,
    log_joint,
    redraw_unused_f,
    slice_hyperparameters,
)
from finedeme.clustering.mcmc.moves import (
    FREE,
    gibbs,
    lead_of,
    learn_partners,
    offer,
    offer_nearby,
    offer_partners,
    place,
    position,
)
from finedeme.clustering.mcmc.reallocate import (
    add_neighbours,
    allocate,
    gather,
    group_anchors,
    mark_populations,
    pick_anchors,
)
from finedeme.clustering.mcmc.state import (
    State,
    begin_trial,
    below,
    boolean,
    end_trial,
    entry,
    free_slot,
    inner,
    integer,
    log_uniform,
    rescore,
    retotal,
    set_hyperparameters,
    shift,
)
from finedeme.clustering.search.grafting import Optima, keep
from finedeme.data.arrays import Floats, Ints

GREEDY = 100.0
"""A power of the posterior at which every choice is the best one."""
_CLOSE = 12.0  # nats
_WARM, _HOTTEST, _COLD, _COOLING = 1.5, 11.0, 0.7, 0.8  # temperatures; the factor of each turn
_MOST_TURNS = 200

# A step adds a population of one, disperses one, or does both; pushes a unit into another, for its
# kin to follow; splits and merges a few; heats a few; or takes a population from another optimum.
_ADD, _REMOVE, _MOVE, _PUSH, _REGROUP, _HEAT, _TRANSPLANT = range(7)
_TRANSPLANTS = 3
_KINDS = (_ADD, _PUSH) * 3 + (_REMOVE, _MOVE, _REGROUP, _HEAT) * 2 + (_TRANSPLANT,) * _TRANSPLANTS


@entry
def anneal(s: State, partners: Ints, units: Ints, powers: Floats, everywhere: bool) -> float:
    """A Gibbs sweep of these units at each power of the posterior. Returns the `log_joint`.

    With `everywhere`, units choose among all populations, and learn their partners.
    """
    movable = len(s.labels) - s.now.continents
    for power in powers:
        before = -math.inf
        while log_joint(s.now) > before + 1:
            before = log_joint(s.now)
            slice_hyperparameters(s, power)
        for i in units[: len(units) if movable > 1 else 0]:
            count = gibbs(s, i, partners, everywhere, power)
            if count and everywhere:
                learn_partners(s, i, count, partners)
    retotal(s)
    return log_joint(s.now)


@inner
def _disperse(s: State, slot: int, count: int, partners: Ints, new: int) -> None:
    """Send each unit of a slot to the best of its partners' other populations, or to `new`."""
    for m in range(count):
        i = s.members[m].unit
        if s.labels[i] == slot:
            s.choices[0] = new
            options = offer_partners(s.choices, integer(new >= 0), s.labels, partners[i])
            own = position(s.choices, options, slot)
            if own < options:
                options -= 1
                s.choices[own] = s.choices[options]
            if options:
                place(s, i, options, GREEDY, integer(FREE), boolean(False))


@inner
def _pick_unit(s: State, region: Ints, favour_small: bool) -> int:
    i = integer(0)
    for _ in range(20 if favour_small else 1):
        i = region[below(len(region))]
        if random.random() * s.slots[s.labels[i]].units < 2:
            break
    return i


@inner
def _transplant(s: State, inside: int, parent: Ints, i: int, new: int, partners: Ints) -> None:
    """Gather the population that unit i has in `parent`, and disperse those left mostly empty."""
    for m in range(inside):
        if parent[s.members[m].unit] == parent[i]:
            shift(s, s.members[m].unit, new)
    rescore(s)
    for c in range(s.now.width):
        taken = 0
        for m in range(inside if s.slots[c].marked else 0):
            taken += s.members[m].old == c and s.labels[s.members[m].unit] == new
        s.slots[c].marked = False
        if s.slots[c].units and taken > s.slots[c].units:
            _disperse(s, c, inside, partners, new)


@inner
def _perturb(s: State, kind: int, partners: Ints, parents: Ints, region: Ints) -> tuple[int, int]:
    """Begin a trial, and mark the slots that all its members should try.

    Returns the number of members, and of those that are held in place at first.
    """
    now, movable = s.now, len(s.labels) - s.now.continents
    i = _pick_unit(s, region, kind != _ADD and random.random() < 0.5)
    s.members[0].unit, anchors = i, integer(1)
    if kind in (_REGROUP, _HEAT):
        anchors = pick_anchors(s, i, partners)
    elif kind == _PUSH:
        s.members[1].unit = j = _pick_unit(s, region, boolean(True))
        anchors = integer(1 + (i != j))
        if s.labels[i] == s.labels[j]:
            kind = integer(_ADD)
    elif kind == _MOVE:
        j = integer(partners[i, below(partners.shape[1])])
        j = j if random.random() < 0.7 else below(movable)
        s.members[0].unit, s.members[1].unit = j, i
        anchors = integer(1 + (i != j))
    mark_populations(s, anchors)
    parent = parents[below(len(parents))]
    for j in range(movable if kind == _TRANSPLANT else 0):
        if parent[j] == parent[i]:
            s.slots[s.labels[j]].marked = True
    inside = gather(s, anchors)
    count = add_neighbours(s, inside, partners)
    begin_trial(s, count)

    old, new = integer(s.labels[i]), integer(-1)
    if kind == _HEAT:
        return count, 0
    if kind == _PUSH:
        shift(s, i, integer(s.labels[s.members[1].unit]))
        rescore(s)
        return count, 1
    if kind == _REGROUP:
        allocate(s, anchors, inside, group_anchors(s, anchors), boolean(True))
        for m in range(anchors):
            s.slots[s.members[m].new].marked = True
        return count, anchors
    if kind != _REMOVE:
        new = free_slot(now, s.slots, new)
        shift(s, s.members[0].unit, new)
        rescore(s)
    if kind == _TRANSPLANT:
        _transplant(s, inside, parent, i, new, partners)
    elif kind != _ADD:
        _disperse(s, old, inside, partners, new)
    if kind == _REMOVE:
        return count, 0
    s.slots[new].marked = True
    return count, 1


@inner
def _settle(s: State, m: int, partners: Ints, power: float) -> bool:
    """Let member m choose among its partners' slots and the marked ones. Says if it moved."""
    i = s.members[m].unit
    a, count = integer(s.labels[i]), offer_nearby(s, i, partners)
    if power == GREEDY and a != s.members[m].old and s.slots[a].units > 1:
        count = offer(s.choices, count, free_slot(s.now, s.slots, integer(-1)))
    place(s, i, count, power, integer(FREE), boolean(True))
    s.members[m].lead = lead_of(integer(s.labels[i]), s.choices, s.weights, count)
    return s.labels[i] != a


@inner
def _ascend(
    s: State, count: int, held: int, partners: Ints, floor: float, temperature: float
) -> float:
    """Cool the members until none moves, or `floor` is out of reach. Returns the `log_joint`."""
    score, change = log_joint(s.now), math.inf
    for turn in range(_MOST_TURNS):
        if s.now.k <= FEW:
            slice_hyperparameters(s, GREEDY / 10)
        cold, holding, moved, before = temperature < _COLD, held > 0 and turn < 2, 0, score
        # After the first turn, a unit with a greater lead than this would stay anyway.
        reach = 5 + change / 2 + 4 * temperature
        for m in range(held if holding else 0, count):
            if m < held or turn == 0 or s.members[m].lead <= reach:
                moved += _settle(s, m, partners, GREEDY if cold else 1 / temperature)
        score = log_joint(s.now)
        change = abs(score - before)
        if cold and not holding and (not moved or score + 3 * change < floor):
            break
        if cold and not moved and score < floor:
            break
        temperature *= _COOLING
    return score


@entry
def hop(
    s: State,
    partners: Ints,
    parents: Ints,
    region: Ints,
    tolerance: float,
    most: int,
    until: int,
    met: Optima,
) -> tuple[int, int]:
    """Take at `most` so many steps, `until` so much work is done. Count them, and the rows `met`.

    A step may lose about `tolerance`. It begins at a unit of `region`.
    `parents` are a partition and any variants of it, from which populations are transplanted.
    """
    now, steps, rows = s.now, 0, integer(0)
    while steps < most and now.work < until and rows < len(met.values):
        steps += 1
        kind = _KINDS[below(len(_KINDS) - (0 if len(parents) > 1 else _TRANSPLANTS))]
        redraw_unused_f(s)
        before, f, delta = log_joint(now), now.f, now.delta
        count, held = _perturb(s, kind, partners, parents, region)
        temperature = _WARM if random.random() < 0.25 else 0.0
        if kind == _HEAT:
            temperature = _WARM * (_HOTTEST / _WARM) ** (random.random() ** 2)
        score = _ascend(s, count, held, partners, before - _CLOSE, temperature)

        moved = 0
        for m in range(count):
            moved += s.labels[s.members[m].unit] != s.members[m].old
        accept = score - before > tolerance * log_uniform()
        if moved and abs(score - before) > 1e-3 and (accept or score > before - _CLOSE):
            rows = keep(met, rows, s.labels, score, now.f, now.delta)
        end_trial(s, count, accept)
        if not accept and (now.f != f or now.delta != delta):
            set_hyperparameters(s, f, delta)
    return steps, rows

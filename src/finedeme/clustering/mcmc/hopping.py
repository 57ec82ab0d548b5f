"""The compiled loops of the search, which is basin hopping: perturb, descend, keep or undo."""

import math
import random
from typing import NamedTuple

from finedeme.clustering.mcmc.hyperparameters import (
    log_joint,
    redraw_unused_f,
    slice_hyperparameters,
)
from finedeme.clustering.mcmc.moves import (
    FREE,
    gibbs,
    learn_partners,
    note_fit,
    offer,
    offer_partners,
    place,
    position,
)
from finedeme.clustering.mcmc.reallocate import (
    allocate,
    gather,
    group_anchors,
    insert_at_random,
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
from finedeme.data.arrays import Array, Floats, Ints

GREEDY = 100.0
"""A power of the posterior at which every choice is the best one."""
_FEW = 10  # populations, up to which one more or fewer changes the best F
ADD, REMOVE, MOVE, REGROUP, TRANSPLANT, HEAT = range(6)


class Optima(NamedTuple):
    """Local optima: a row of FIT, and the `log_joint`, of each."""

    fits: Array
    scores: Floats


@entry
def anneal(s: State, partners: Ints, fits: Array, powers: Floats, everywhere: bool) -> float:
    """A Gibbs sweep at each power of the posterior. Returns the `log_joint`.

    With `everywhere`, units choose among all populations, and learn their partners.
    """
    movable = len(s.labels) - s.now.continents
    for power in powers:
        slice_hyperparameters(s, power)
        for i in range(movable if movable > 1 else 0):
            count = gibbs(s, i, partners, everywhere, power)
            if count:
                note_fit(fits[i], integer(s.labels[i]), s.choices, s.weights, count)
                if everywhere:
                    learn_partners(s, i, count, partners)
    for i in range(len(s.labels)):
        fits[i].home = s.labels[i]
    retotal(s)
    return log_joint(s.now)


@inner
def _add_neighbours(s: State, count: int, partners: Ints) -> int:
    """List the units outside the marked slots that have a partner inside."""
    first = count
    for j in range(len(s.labels) - s.now.continents):
        if not s.slots[s.labels[j]].marked:
            for partner in partners[j]:
                if s.slots[s.labels[partner]].marked:
                    insert_at_random(s.members, first, count, j)
                    count += 1
                    break
    s.now.work += 6 * len(s.labels)
    return count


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
def _perturb(s: State, kind: int, partners: Ints, parents: Ints) -> tuple[int, int]:
    """Begin a trial. Returns the number of its members, and of the first that are held a while."""
    now, movable = s.now, len(s.labels) - s.now.continents
    i = below(movable)
    for _ in range(20 if kind != ADD and random.random() < 0.5 else 0):  # favour small populations
        if random.random() * s.slots[s.labels[i]].units < 2:
            break
        i = below(movable)
    s.members[0].unit, anchors = i, integer(1)
    if kind == REGROUP or kind == HEAT:
        anchors = pick_anchors(s, i, partners)
    elif kind == MOVE:
        j = integer(partners[i, below(partners.shape[1])])
        j = j if random.random() < 0.7 else below(movable)
        s.members[0].unit, s.members[1].unit = j, i
        anchors = integer(1 + (i != j))
    mark_populations(s, anchors)
    parent = parents[below(len(parents))]
    if kind == TRANSPLANT:
        for j in range(movable):
            if parent[j] == parent[i]:
                s.slots[s.labels[j]].marked = True
    inside = gather(s, anchors)
    count = _add_neighbours(s, inside, partners)
    begin_trial(s, count)
    old = integer(s.labels[i])
    if kind == HEAT:
        return count, 0
    if kind == REGROUP:
        allocate(s, anchors, inside, group_anchors(s, anchors), boolean(True))
        for m in range(anchors):
            s.slots[s.members[m].new].marked = True
        return count, anchors
    if kind == REMOVE:
        _disperse(s, old, inside, partners, integer(-1))
        return count, 0
    new = free_slot(now, s.slots, integer(-1))
    if kind == TRANSPLANT:
        for c in range(now.width):
            s.slots[c].marked = False
        for m in range(inside):
            if parent[s.members[m].unit] == parent[i]:
                shift(s, s.members[m].unit, new)
        rescore(s)
        for c in range(now.width):
            taken = 0
            for m in range(inside if s.slots[c].units else 0):
                taken += s.members[m].old == c and s.labels[s.members[m].unit] == new
            if taken > s.slots[c].units:
                _disperse(s, c, inside, partners, new)
    else:
        shift(s, s.members[0].unit, new)
        rescore(s)
        if kind == MOVE:
            _disperse(s, old, inside, partners, new)
    s.slots[new].marked = True
    return count, 1


@inner
def _descend(
    s: State,
    count: int,
    held: int,
    partners: Ints,
    fits: Array,
    floor: float,
    hot: float,
    p: Floats,
) -> float:
    """Sweep the members until none moves, or `floor` is out of reach. Returns the `log_joint`."""
    now = s.now
    score, gained, marked = log_joint(now), math.inf, integer(0)
    for turn in range(200):
        temperature = hot * p[1] ** turn
        cold = temperature < p[2]
        moved, before = 0, score
        if now.k <= _FEW:
            slice_hyperparameters(s, 8.0)
        for m in range(held if turn < 2 else 0, count):
            i = s.members[m].unit
            if turn > 0 and m >= held and fits[i].lead > p[3] + p[4] * gained + 4 * temperature:
                continue
            a = s.choices[0] = integer(s.labels[i])
            options = offer_partners(s.choices, integer(1), s.labels, partners[i])
            for c in range(now.width):
                if s.slots[c].marked and s.slots[c].units:
                    options = offer(s.choices, options, c)
            power = GREEDY if cold else 1 / temperature
            place(s, i, options, power, integer(FREE), boolean(True))
            note_fit(fits[i], integer(s.labels[i]), s.choices, s.weights, options)
            moved += s.labels[i] != a
        score = log_joint(now)
        gained = abs(score - before)
        if cold and (turn >= 2 or not held) and (not moved or score + p[5] * gained < floor):
            break
        if cold and turn == 0 and not moved and score < floor:
            break
    return score


@inner
def _keep(optima: Optima, row: int, fits: Array, labels: Ints, score: float) -> None:
    optima.scores[row] = score
    for i in range(len(fits)):
        kept = optima.fits[row, i]
        kept.home, kept.second, kept.lead = labels[i], fits[i].second, fits[i].lead


@entry
def hop(
    s: State,
    partners: Ints,
    fits: Array,
    parents: Ints,
    until: int,
    near: Optima,
    best: Optima,
    p: Floats,
    kinds: Ints,
    stats: Floats,
) -> int:
    """Take `steps`. `best` has two rows: the best optimum so far, and room for the present one.

    Optima that rival the one they were reached from are written to `near`, and counted.
    """
    now, steps = s.now, 0
    while now.work < until:
        steps += 1
        kind, work = kinds[below(len(kinds))], now.work
        redraw_unused_f(s)
        before, f, delta = log_joint(now), now.f, now.delta
        _keep(best, integer(1), fits, s.labels, before)
        count, held = _perturb(s, kind, partners, parents)
        hot = p[7] * math.exp(random.random() * p[8]) if kind == HEAT else p[0]
        score = _descend(s, count, held, partners, fits, before - p[9], hot, p)
        moved = 0
        for m in range(count):
            moved += s.labels[s.members[m].unit] != s.members[m].old
        if moved > 1 and 1e-3 < abs(score - before) < p[9]:
            _keep(near, below(len(near.scores)), fits, s.labels, score)
        if score > best.scores[0]:
            _keep(best, integer(0), fits, s.labels, score)
        accept = score - before > p[6] * log_uniform()
        stats[kind, 0] += 1
        stats[kind, 1] += now.work - work
        stats[kind, 2] += accept and abs(score - before) > 1e-3
        stats[kind, 3] += max(0.0, min(20.0, score - before))
        end_trial(s, count, accept)
        if not accept:
            for m in range(count):
                i = s.members[m].unit
                fits[i].second, fits[i].lead = best.fits[1, i].second, best.fits[1, i].lead
            if now.f != f or now.delta != delta:
                set_hyperparameters(s, f, delta)
    return steps

"""The move that rearranges several populations at once.

A few *anchors* are picked without looking at the partition. The populations that hold them are
dissolved, the anchors are regrouped at random, and every other member then chooses a group in
turn by the posterior. Two anchors give a split, a merge or a re-split (Dahl's sequential
allocation); more give such changes as three populations into two. Members wait for their turn in
a population of their own.
"""

import math
import random

from finedeme.clustering.mcmc.chance import below, choose, log_uniform, normalise
from finedeme.clustering.mcmc.state import (
    GROUPS,
    MEMBERS,
    NEW,
    OLD,
    SIZE,
    WEIGHTS,
    State,
    free_slot,
    gain,
    inner,
    integer,
    lift,
    log_target,
    rescore,
    settle,
    shift,
    trim,
)
from finedeme.data.arrays import Ints

_MOST_ANCHORS = 4
_USUAL_MEMBERS = 8  # larger sets are tried less often, in proportion to their cost
_WAITING = _MOST_ANCHORS  # the plan lists the slot to wait in after those of the GROUPS


@inner
def _position(values: Ints, count: int, value: int) -> int:
    """Where `value` first stands among the first `count`, or `count`."""
    m = 0
    while m < count and values[m] != value:
        m += 1
    return m


@inner
def _pick_anchors(s: State, i: int, partners: Ints) -> int:
    """Walk from unit i along partners."""
    anchors, movable = s.plan[MEMBERS], len(s.labels) - s.now.continents
    wanted = 2 + below(_MOST_ANCHORS - 1)
    anchors[0], count = i, 1
    for _ in range(3 * wanted):
        j = integer(partners[anchors[below(count)], below(partners.shape[1])])
        # With K fixed, a split here needs a merge elsewhere.
        if random.random() < (0.35 if s.now.fixed_k else 0.1):
            j = below(movable)
        if _position(anchors, count, j) == count:
            anchors[count] = j
            count += 1
        if count == wanted:
            break
    return count


@inner
def _chance_of_opening(groups: int, placed: int) -> float:
    """A Polya urn, under which "all together" and "all apart" are both likely."""
    return (groups - 0.5) / placed


@inner
def _group_anchors(s: State, anchors: int) -> None:
    """Draw NEW slots for the anchors, keeping old slots where possible."""
    plan, groups, spare = s.plan, 0, integer(-1)
    for m in range(anchors):
        if m and random.random() >= _chance_of_opening(groups, m):
            plan[NEW, m] = plan[GROUPS, below(groups)]
            continue
        slot = plan[OLD, m]
        if _position(plan[GROUPS], groups, slot) < groups:
            slot = spare = free_slot(s, spare)
        plan[NEW, m] = plan[GROUPS, groups] = slot
        groups += 1
    plan[GROUPS, _WAITING] = free_slot(s, spare)


@inner
def _list_groups(plan: Ints, anchors: int, row: int) -> tuple[int, float]:
    """Count and list the anchors' groups in `row`; also the log chance of drawing them."""
    groups, chance = 0, 1.0
    for m in range(anchors):
        opening = _chance_of_opening(groups, m) if m else 1.0
        if _position(plan[GROUPS], groups, plan[row, m]) < groups:
            chance *= (1 - opening) / groups
        else:
            chance *= opening
            plan[GROUPS, groups] = plan[row, m]
            groups += 1
    return groups, math.log(chance)


@inner
def _allocate(s: State, anchors: int, count: int, row: int) -> float:
    """Let members choose in turn: freely into NEW, or as OLD has them. Returns the log chance."""
    plan, weights = s.plan, s.scratch[WEIGHTS]
    groups, chance = _list_groups(plan, anchors, row)
    for m in range(count):
        slot = plan[GROUPS, _WAITING]
        if m < anchors or groups == 1:
            slot = plan[row, m] = plan[row, m if m < anchors else 0]
        shift(s, plan[MEMBERS, m], slot, count)
    rescore(s)
    for m in range(anchors, count if groups > 1 else 0):
        i = plan[MEMBERS, m]
        lift(s, i)
        for group in range(groups):
            weights[group] = gain(s, i, plan[GROUPS, group])
        normalise(weights, groups)
        if row == NEW:
            plan[NEW, m] = plan[GROUPS, choose(weights, groups)]
        chance += weights[_position(plan[GROUPS], groups, plan[row, m])]
        shift(s, i, plan[row, m], count)
        rescore(s)
    return chance


@inner
def _mark_populations(s: State, anchors: int) -> float:
    """Mark the anchors' slots, and count the individuals in them."""
    chosen, size = s.scratch[WEIGHTS], 0.0
    for c in range(s.now.width):
        chosen[c] = 0
    for m in range(anchors):
        slot = s.labels[s.plan[MEMBERS, m]]
        size += (1 - chosen[slot]) * s.slots[SIZE, slot]
        chosen[slot] = 1
    return size


@inner
def _gather(s: State, anchors: int) -> int:
    """List the other members of the marked slots after the anchors, in random order."""
    plan, count, chosen = s.plan, anchors, s.scratch[WEIGHTS]
    for j in range(len(s.labels)):
        if chosen[s.labels[j]] and _position(plan[MEMBERS], anchors, j) == anchors:
            place = anchors + below(count - anchors + 1)
            plan[MEMBERS, count] = plan[MEMBERS, place]
            plan[MEMBERS, place] = j
            count += 1
    for m in range(count):
        plan[OLD, m] = s.labels[plan[MEMBERS, m]]
    return count


@inner
def reallocate(s: State, i: int, partners: Ints) -> None:
    anchors = _pick_anchors(s, i, partners)
    if anchors < 2 or random.random() * _mark_populations(s, anchors) > _USUAL_MEMBERS:
        return
    count = _gather(s, anchors)
    _group_anchors(s, anchors)
    old_groups, old_chance = _list_groups(s.plan, anchors, integer(OLD))
    new_groups, _ = _list_groups(s.plan, anchors, integer(NEW))
    if old_groups + new_groups == 2 or (s.now.fixed_k and old_groups != new_groups):
        trim(s)
        return
    margin = -log_target(s.now) - log_uniform()
    margin -= _allocate(s, anchors, count, integer(NEW))
    margin += log_target(s.now)
    # The way back is at most as likely as its anchors' grouping, so it is seldom walked.
    accept = margin + old_chance > 0
    if accept:
        accept = margin + _allocate(s, anchors, count, integer(OLD)) > 0
    settle(s, count, accept)

"""Splits and merges by sequential allocation (Dahl), for up to four populations at once.

A few *anchors* are picked without looking at the partition. The populations that hold them are
dissolved, the anchors are regrouped at random, and every other member then chooses a group in
turn by the posterior. Two anchors give a split, a merge or a re-split; more give such changes as
three populations into two. Members wait for their turn in a population of their own.
"""

import math
import random

from finedeme.clustering.mcmc.hyperparameters import FEW
from finedeme.clustering.mcmc.moves import FREE, offer, place, position
from finedeme.clustering.mcmc.state import (
    State,
    begin_trial,
    below,
    boolean,
    end_trial,
    free_slot,
    inner,
    integer,
    log_target,
    log_uniform,
    rescore,
    shift,
    trim,
)
from finedeme.data.arrays import Array, Ints

_MOST_ANCHORS = 4
_USUAL_MEMBERS = 8  # larger sets are tried less often, in proportion to their cost
# With few populations, only a merge ends a chance split. It allocates nobody, so it can be tried
# this many times as often.
_MERGING = 10


@inner
def pick_anchors(s: State, i: int, partners: Ints) -> int:
    """Walk from unit i along partners. The anchors become the first members."""
    anchors, movable = s.choices, len(s.labels) - s.now.continents
    wanted = 2 + below(_MOST_ANCHORS - 1)
    anchors[0], count = i, integer(1)
    for _ in range(3 * wanted):
        j = integer(partners[anchors[below(count)], below(partners.shape[1])])
        # With K fixed, a split here needs a merge elsewhere.
        if random.random() < (0.35 if s.now.fixed_k else 0.1):
            j = below(movable)
        count = offer(anchors, count, j)
        if count == wanted:
            break
    for m in range(count):
        s.members[m].unit = anchors[m]
    return count


@inner
def mark_populations(s: State, anchors: int) -> float:
    """Mark the anchors' slots and no others, and count the individuals in them."""
    for c in range(len(s.slots)):
        s.slots[c].marked = False
    size = 0.0
    for m in range(anchors):
        slot = s.slots[s.labels[s.members[m].unit]]
        size += 0.0 if slot.marked else slot.size
        slot.marked = True
    return size


@inner
def _insert_at_random(members: Array, first: int, count: int, unit: int) -> None:
    m = first + below(count - first + 1)
    members[count].unit = members[m].unit
    members[m].unit = unit


@inner
def gather(s: State, anchors: int) -> int:
    """List the other units of the marked slots after the anchors, in random order."""
    count = anchors
    for m in range(anchors):
        s.choices[m] = s.members[m].unit
    for j in range(len(s.labels)):
        if s.slots[s.labels[j]].marked and position(s.choices, anchors, j) == anchors:
            _insert_at_random(s.members, anchors, count, j)
            count += 1
    s.now.work += len(s.labels)
    return count


@inner
def add_neighbours(s: State, count: int, partners: Ints) -> int:
    """List the units outside the marked slots that have a partner inside."""
    first = count
    for j in range(len(s.labels) - s.now.continents):
        if not s.slots[s.labels[j]].marked:
            for partner in partners[j]:
                if s.slots[s.labels[partner]].marked:
                    _insert_at_random(s.members, first, count, j)
                    count += 1
                    break
    s.now.work += 6 * len(s.labels)
    return count


@inner
def _opening(groups: int, placed: int) -> float:
    """A Polya urn, under which "all together" and "all apart" are both likely."""
    return (groups - 0.5) / placed if placed else 1.0


@inner
def group_anchors(s: State, anchors: int) -> int:
    """Draw new slots for the anchors, keeping old ones where possible. Returns one to wait in."""
    groups, spare = integer(0), integer(-1)
    for m in range(anchors):
        anchor = s.members[m]
        if random.random() >= _opening(groups, m):
            anchor.new = s.choices[below(groups)]
            continue
        anchor.new = s.labels[anchor.unit]
        if position(s.choices, groups, anchor.new) < groups:
            anchor.new = spare = free_slot(s.now, s.slots, spare)
        groups = offer(s.choices, groups, anchor.new)
    return free_slot(s.now, s.slots, spare)


@inner
def _list_groups(s: State, anchors: int, new: bool) -> tuple[int, float]:
    """Make the anchors' new or old groups the choices. Also the log probability of the grouping."""
    groups, probability = integer(0), 1.0
    for m in range(anchors):
        before, opening = groups, _opening(groups, m)
        groups = offer(s.choices, groups, s.members[m].new if new else s.members[m].old)
        probability *= opening if groups > before else (1 - opening) / groups
    return groups, math.log(probability)


@inner
def allocate(s: State, anchors: int, count: int, waiting: int, new: bool) -> float:
    """Let the members choose in turn, freely or as of old. Returns the log probability."""
    groups, log_probability = _list_groups(s, anchors, new)
    for m in range(count):
        member = s.members[m]
        slot = waiting if groups > 1 else s.choices[0]
        shift(s, member.unit, slot if m >= anchors else member.new if new else member.old)
    rescore(s)
    for m in range(anchors, count if groups > 1 else 0):
        slot = integer(FREE) if new else s.members[m].old
        log_probability += place(s, s.members[m].unit, groups, 1.0, slot, boolean(False))
    return log_probability


@inner
def _share_tried(groups: int, size: float, k: int) -> float:
    """Of the proposals to put so many individuals into so many groups, leaving k populations."""
    return min(1.0, _USUAL_MEMBERS * (_MERGING if groups == 1 and k <= FEW else 1) / size)


@inner
def reallocate(s: State, partners: Ints) -> bool:
    anchors = pick_anchors(s, below(len(s.labels) - s.now.continents), partners)
    s.now.work += 120
    size, waiting = mark_populations(s, anchors), group_anchors(s, anchors)
    for m in range(anchors):
        s.members[m].old = s.labels[s.members[m].unit]
    old_groups, old_grouping = _list_groups(s, anchors, boolean(False))
    new_groups, _ = _list_groups(s, anchors, boolean(True))
    possible = old_groups + new_groups > 2 and (not s.now.fixed_k or old_groups == new_groups)
    share = _share_tried(new_groups, size, s.now.k + new_groups - old_groups)
    if not possible or random.random() >= share:
        trim(s.now, s.slots)
        return False
    count = gather(s, anchors)
    begin_trial(s, count)
    margin = math.log(_share_tried(old_groups, size, s.now.k) / share)
    margin -= log_target(s.now) + log_uniform()
    margin -= allocate(s, anchors, count, waiting, boolean(True))
    margin += log_target(s.now)
    # The way back is at most as likely as its anchors' grouping, so it is seldom walked.
    accept = margin + old_grouping > 0
    if accept:
        for m in range(count):
            s.members[m].new = s.labels[s.members[m].unit]
        accept = margin + allocate(s, anchors, count, waiting, boolean(False)) > 0
        for m in range(count if accept else 0):
            shift(s, s.members[m].unit, s.members[m].new)
        rescore(s)
    end_trial(s, count, accept)
    return accept

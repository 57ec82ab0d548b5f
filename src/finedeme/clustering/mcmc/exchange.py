"""Moves between two replicas of one chain, which run at different heats.

Swapping whole replicas needs ever more heats as N grows. So replicas also trade *parts*: a
smallest set of units that is a union of populations in both. A trade leaves the parts as they
were, so it is its own reverse, and it brings one region's discovery down to the cold replica
whatever the hot one has done elsewhere.
"""

from finedeme.clustering.mcmc.chance import log_uniform
from finedeme.clustering.mcmc.state import (
    MEMBERS,
    NEW,
    OLD,
    State,
    arrange,
    free_slot,
    inner,
    integer,
    log_target,
    settle,
)
from finedeme.data.arrays import Ints

# Rows of the table.
_PARENT, _FIRST, _NEXT, _TARGET, _VOTES, _TAKEN = range(6)
TABLE_ROWS = 6


@inner
def _root(table: Ints, slot: int) -> int:
    while table[_PARENT, slot] != slot:
        table[_PARENT, slot] = table[_PARENT, table[_PARENT, slot]]
        slot = table[_PARENT, slot]
    return slot


@inner
def _find_parts(cold: State, hot: State, table: Ints) -> None:
    """Chain the units of each part through _NEXT, from the _FIRST of one of its cold slots."""
    for slot in range(cold.now.width):
        table[_PARENT, slot], table[_FIRST, slot] = slot, -1
    for slot in range(hot.now.width):
        table[_TARGET, slot] = -1
    for i in range(len(cold.labels)):
        root, slot = _root(table, integer(cold.labels[i])), hot.labels[i]
        if table[_TARGET, slot] < 0:
            table[_TARGET, slot] = root
        table[_PARENT, root] = _root(table, table[_TARGET, slot])
    for i in range(len(cold.labels)):
        root = _root(table, integer(cold.labels[i]))
        table[_NEXT, i], table[_FIRST, root] = table[_FIRST, root], i


@inner
def _plan_copy(s: State, wanted: Ints, first: int, table: Ints) -> int:
    """Plan few moves that group one part as `wanted` does. Returns how many."""
    i = first
    while i >= 0:
        table[_VOTES, wanted[i]] = table[_TAKEN, s.labels[i]] = 0
        i = table[_NEXT, i]
    i = first
    while i >= 0:  # each wanted group votes for the slot that holds most of it already
        group = wanted[i]
        if table[_VOTES, group] == 0:
            table[_TARGET, group] = s.labels[i]
        table[_VOTES, group] += 1 if table[_TARGET, group] == s.labels[i] else -1
        i = table[_NEXT, i]
    i, count, spare = first, 0, integer(-1)
    while i >= 0:
        group = wanted[i]
        if table[_VOTES, group] >= 0:
            table[_VOTES, group] = -1
            slot = table[_TARGET, group]
            if table[_TAKEN, slot]:
                spare = table[_TARGET, group] = free_slot(s, spare)
            table[_TAKEN, slot] = 1
        if table[_TARGET, group] != s.labels[i]:
            s.plan[MEMBERS, count] = i
            s.plan[OLD, count], s.plan[NEW, count] = s.labels[i], table[_TARGET, group]
            count += 1
        i = table[_NEXT, i]
    return count


@inner
def plan_whole_copy(s: State, wanted: Ints, table: Ints) -> int:
    for i in range(len(wanted)):
        table[_NEXT, i] = i - 1
    return _plan_copy(s, wanted, len(wanted) - 1, table)


@inner
def trade_parts(cold: State, hot: State, table: Ints) -> None:
    parts = cold.now.width
    _find_parts(cold, hot, table)
    for part in range(parts):
        first = table[_FIRST, part]
        if first < 0:
            continue
        count = _plan_copy(cold, hot.labels, first, table)
        if count == 0:
            continue
        hot_count = _plan_copy(hot, cold.labels, first, table)
        before = log_target(cold.now) + log_target(hot.now)
        arrange(cold, count, integer(NEW), count)
        arrange(hot, hot_count, integer(NEW), hot_count)
        accept = log_uniform() < log_target(cold.now) + log_target(hot.now) - before
        settle(cold, count, accept)
        settle(hot, hot_count, accept)

"""Jumps between two known modes, in the region where they differ.

A *bridge* lists the units of that region, and where each of its two modes puts them. A jump sets
them out as the other mode has them, and lets them choose again in restricted Gibbs scans, of
which the last is the proposal (Jain and Neal's launch state, taken from the mode). The rest of the
partition stays as it is, so that the modes of separate regions combine freely.

Populations are named by *anchors*. One that both modes have is where its anchor is, and that
anchor never moves. The anchor of one that only one mode has goes where each mode puts it.
"""

import math
from typing import NamedTuple

import numpy as np

from finedeme.clustering.mcmc.moves import FREE, offer, place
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
)
from finedeme.data.arrays import Array, Ints

BOTH = 2
POPULATION = np.dtype([("anchor", "i4"), ("mode", "i4"), ("slot", "i4"), ("listed", "i4")])
"""`mode` is 0, 1 or BOTH. `slot` and `listed` are for the jump's own use."""
ROUTE = np.dtype([("unit", "i4"), ("options", "i2", 4), ("is_anchor", "?"), ("taken", "?")], True)
"""`options` are the unit's population in mode 0 and in mode 1, then its second best in each."""


class Bridges(NamedTuple):
    """All of a chain's bridges, end to end."""

    populations: Array
    population_starts: Ints
    routes: Array
    route_starts: Ints


@inner
def _mostly_in(labels: Ints, populations: Array, routes: Array, mode: int) -> bool:
    """Whether most of the units on which the modes differ are where `mode` puts them."""
    votes = 0
    for route in routes:
        if route.options[0] != route.options[1]:
            votes += 1 if labels[route.unit] == populations[route.options[mode]].slot else -1
    return votes > 0


@inner
def _offer_options(choices: Ints, populations: Array, options: Ints, mode: int) -> int:
    count = integer(0)
    for option in options:
        if populations[option].mode != 1 - mode:
            count = offer(choices, count, integer(populations[option].slot))
    return count


@inner
def _list_members(s: State, populations: Array, routes: Array, mode: int) -> int:
    """List the units that take part, or return 0 if the partition is not in `mode`.

    A unit that is in none of its options is left where it is, as it would be on the way back.
    """
    for population in populations:
        population.slot, population.listed = s.labels[population.anchor], 0
    if not _mostly_in(s.labels, populations, routes, mode):
        return 0
    count = integer(0)
    for population in populations:
        if population.mode != 1 - mode:
            before, count = count, offer(s.choices, count, integer(population.slot))
            if count == before:
                return 0
    count = 0
    for route in routes:
        route.taken = False
        for m in range(mode, mode + 1) if route.is_anchor else range(len(route.options)):
            population = populations[route.options[m]]
            if population.mode != 1 - mode and population.slot == s.labels[route.unit]:
                route.taken, s.members[count].unit = True, route.unit
                population.listed += 1
                count += 1
                break
        if route.is_anchor and not route.taken:
            return 0
    for population in populations:  # those that only this mode has must be left empty
        if population.mode == mode and population.listed < s.slots[population.slot].units:
            return 0
    return count


@inner
def _scan(s: State, populations: Array, routes: Array, mode: int, scans: int, back: bool) -> float:
    """Launch from `mode`. The last scan is free, or leads `back`; returns its log probability."""
    for route in routes:
        if route.taken:
            shift(s, integer(route.unit), integer(populations[route.options[mode]].slot))
    rescore(s)
    log_probability = 0.0
    for scan in range(scans):
        log_probability, m = 0.0, 0
        for route in routes:
            if route.taken and not route.is_anchor:
                count = _offer_options(s.choices, populations, route.options, mode)
                slot = s.members[m].old if back and scan == scans - 1 else integer(FREE)
                if count > 1:
                    unit = integer(route.unit)
                    log_probability += place(s, unit, count, 1.0, slot, boolean(False))
            m += route.taken
    return log_probability


@inner
def jump(s: State, bridges: Bridges, number: int) -> float:
    """Try a bridge in a random direction. Returns the probability of acceptance, or NaN."""
    starts, mode = bridges.population_starts, below(integer(2))
    populations = bridges.populations[starts[number] : starts[number + 1]]
    routes = bridges.routes[bridges.route_starts[number] : bridges.route_starts[number + 1]]
    s.now.work += 20 + len(routes)
    count = _list_members(s, populations, routes, mode)
    if not count:
        return math.nan
    spare = integer(-1)
    for population in populations:
        if population.mode == 1 - mode:
            population.slot = spare = free_slot(s.now, s.slots, spare)
    begin_trial(s, count)
    scans = 1 + below(integer(2))
    log_ratio = -log_target(s.now)
    log_ratio += _scan(s, populations, routes, mode, scans, boolean(True))
    log_ratio -= _scan(s, populations, routes, 1 - mode, scans, boolean(False))
    log_ratio += log_target(s.now)
    if not _mostly_in(s.labels, populations, routes, 1 - mode):
        log_ratio = -math.inf
    end_trial(s, count, log_uniform() < log_ratio)
    return math.exp(min(0.0, log_ratio))

"""Jumps between two known modes, in the region where they differ.

A *bridge* gives each unit of that region its chances of being in each population, in either mode.
A jump carries every unit from one set of chances to the other, and moves as few as that allows (a
maximal coupling). No likelihood is evaluated until all have moved. The rest of the partition stays
as it is, so that the modes of separate regions combine freely.

A mode names each of its populations by an *anchor*: a unit whose chance of being in it is 1.
"""

import random
from typing import Any, NamedTuple

import numpy as np

from finedeme.clustering.mcmc.moves import offer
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
from finedeme.data.arrays import Array, Floats, Ints

ABSENT = -1
OPTIONS = 4
POPULATION = np.dtype([("anchors", "i4", 2), ("slot", "i4")])
"""An anchor is ABSENT in a mode that lacks the population. `slot` is for the jump's own use."""
ROUTE = np.dtype(
    [
        ("unit", "i8"),
        ("options", "i2", OPTIONS),
        ("chances", "f8", (2, OPTIONS)),
        ("surprises", "f8", (2, OPTIONS + 1)),
    ]
)
"""`options` are populations. A surprise is -log(chance); the last is that of being elsewhere.
The routes that best tell the modes apart come first."""


class Bridges(NamedTuple):
    """All of a chain's bridges, end to end."""

    populations: Array
    population_starts: Ints
    routes: Array
    route_starts: Ints
    limits: Floats
    """For each bridge and mode, the most surprise that a partition typical of it has in all."""


@inner
def _option_of(route: Any, populations: Array, slot: int) -> int:
    for m in range(OPTIONS):
        if populations[route.options[m]].slot == slot:
            return m
    return OPTIONS


@inner
def _is_typical(
    now: Any, labels: Ints, populations: Array, routes: Array, mode: int, limit: float
) -> bool:
    """A jump needs this at both ends. It ends at once most of the tries that would fail."""
    for route in routes:
        limit -= route.surprises[mode, _option_of(route, populations, integer(labels[route.unit]))]
        now.work += 3
        if limit < 0:
            return False
    return True


@inner
def _carried(here: Any, there: Any, m: int) -> int:
    """The option that follows m. The step is as likely `here` as its reverse is `there`."""
    if there[m] >= here[m] or random.random() * here[m] < there[m]:
        return m
    total = 0.0
    for option in range(OPTIONS):
        total += max(0.0, there[option] - here[option])
    left = random.random() * total
    for option in range(OPTIONS):
        if there[option] > here[option] and left >= 0:
            m, left = option, left - (there[option] - here[option])
    return m


@inner
def _has_arrived(s: State, populations: Array, mode: int) -> bool:
    """Whether `mode` would name the populations as they were filled, as the way back needs."""
    for population in populations:
        anchor = population.anchors[mode]
        if (
            s.slots[population.slot].units
            if anchor == ABSENT
            else s.labels[anchor] != population.slot
        ):
            return False
    return True


@inner
def jump(s: State, bridges: Bridges, number: int) -> None:
    """Try a bridge in a random direction."""
    starts, mode = bridges.population_starts, below(integer(2))
    populations = bridges.populations[starts[number] : starts[number + 1]]
    routes = bridges.routes[bridges.route_starts[number] : bridges.route_starts[number + 1]]
    limits = bridges.limits[number]
    s.now.work += 40
    for population in populations:
        anchor = population.anchors[mode]
        population.slot = ABSENT if anchor == ABSENT else s.labels[anchor]
    if not _is_typical(s.now, s.labels, populations, routes, mode, limits[mode]):
        return
    named, spare = integer(0), integer(-1)
    for population in populations:
        if population.slot != ABSENT:
            before, named = named, offer(s.choices, named, integer(population.slot))
            if named == before:
                return
    for population in populations:
        if population.slot == ABSENT:
            population.slot = spare = free_slot(s.now, s.slots, spare)

    count, log_ratio = integer(0), -log_target(s.now)
    for route in routes:
        old = _option_of(route, populations, integer(s.labels[route.unit]))
        if old < OPTIONS:  # a unit that is elsewhere stays there, as it would on the way back
            new = _carried(route.chances[mode], route.chances[1 - mode], old)
            log_ratio += route.surprises[1 - mode, new] - route.surprises[mode, old]
            if new != old:
                member = s.members[count]
                member.unit, member.new = route.unit, populations[route.options[new]].slot
                count += 1
    s.now.work += 6 * len(routes)
    begin_trial(s, count)
    for m in range(count):
        shift(s, s.members[m].unit, s.members[m].new)
    rescore(s)
    accept = (
        log_uniform() < log_ratio + log_target(s.now)
        and _has_arrived(s, populations, 1 - mode)
        and _is_typical(s.now, s.labels, populations, routes, 1 - mode, limits[1 - mode])
    )
    end_trial(s, count, boolean(accept))

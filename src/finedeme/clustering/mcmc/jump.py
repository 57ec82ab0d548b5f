"""A jump to any charted mode, however many individuals it moves.

An *atlas* is a mixture of charts. A chart has one anchor for each population, and puts every
other unit with an anchor, independently. Anchors name the populations, so a partition has one
probability under each chart, and the jump is an independence sampler.
"""

import math
import random
from typing import NamedTuple

from finedeme.clustering.mcmc.chance import below, log_uniform
from finedeme.clustering.mcmc.exchange import plan_whole_copy
from finedeme.clustering.mcmc.hyperparameters import (
    redraw_stand_in,
)
from finedeme.clustering.mcmc.state import NEW, State, arrange, inner, integer, log_target, settle
from finedeme.data.arrays import Floats, Ints

_NEGLIGIBLE = 40.0  # nats


class Atlas(NamedTuple):
    """Every field has a row for each chart."""

    k: Ints
    anchors: Ints
    homes: Ints  # each unit's likeliest population
    at_home: Floats  # and its log probability, apart from the rest for the cache's sake
    anywhere: Floats  # log probabilities, units x populations


@inner
def _log_density(atlas: Atlas, labels: Ints, k: int, names: Ints) -> float:
    """Of a partition into k, up to a constant. `names` is room for one number a slot."""
    total = -math.inf
    for chart in range(len(atlas.k)):
        if atlas.k[chart] != k:
            continue
        for a in range(k):
            names[labels[atlas.anchors[chart, a]]] = a
        density = 0.0
        for a in range(k):
            if names[labels[atlas.anchors[chart, a]]] != a:
                density = -math.inf
        i = 0
        while i < len(labels) and density > total - _NEGLIGIBLE:
            a = names[labels[i]]
            home = a == atlas.homes[chart, i]
            density += atlas.at_home[chart, i] if home else atlas.anywhere[chart, i, a]
            i += 1
        if density > total - _NEGLIGIBLE:
            total = max(total, density) + math.log1p(math.exp(-abs(total - density)))
    return total


@inner
def _place(atlas: Atlas, chart: int, i: int) -> int:
    home = integer(atlas.homes[chart, i])
    left = random.random() - math.exp(atlas.at_home[chart, i])
    for a in range(atlas.k[chart] if left > 0 else 0):
        left -= math.exp(atlas.anywhere[chart, i, a]) if a != home else 0.0
        if left < 0:
            return a
    return home


@inner
def jump(s: State, atlas: Atlas, tries: int, wanted: Ints, table: Ints) -> None:
    here = _log_density(atlas, s.labels, s.now.k, table[0])
    for _ in range(tries if here > -math.inf else 0):
        redraw_stand_in(s)
        chart = below(len(atlas.k))
        for i in range(len(wanted)):
            wanted[i] = _place(atlas, chart, i)
        count = plan_whole_copy(s, wanted, table)
        margin = here - log_target(s.now) - log_uniform()
        arrange(s, count, integer(NEW), count)
        there = _log_density(atlas, wanted, atlas.k[chart], table[0])
        accept = margin + log_target(s.now) - there > 0
        settle(s, count, accept)
        here = there if accept else here

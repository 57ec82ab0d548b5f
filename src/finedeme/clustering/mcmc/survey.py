"""Samples briefly around an optimum, to learn the shape and the weight of its mode.

An optimum is a poor guide to either: units that are firm at the peak are often in doubt around it.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from finedeme.clustering.mcmc.hyperparameters import FEW, log_joint, slice_hyperparameters
from finedeme.clustering.mcmc.moves import FREE, lead_of, offer_nearby, place
from finedeme.clustering.mcmc.reallocate import add_neighbours, gather
from finedeme.clustering.mcmc.state import (
    State,
    begin_trial,
    boolean,
    end_trial,
    entry,
    free_slot,
    inner,
    integer,
    rescore,
    set_hyperparameters,
    shift,
)
from finedeme.data.arrays import Floats, Ints

_SETTLING, _SWEEPS = 4, 24
_FIRM, _REST = 8.0, 4  # a unit with this lead, in nats, chooses only once in so many sweeps


class Mode(NamedTuple):
    units: Ints
    """In order."""
    chances: Floats
    """Of each of those units being in each slot."""
    log_weight: float
    """Up to a constant that depends on the units. It is rough, and only sets how often to jump."""


@inner
def _note_chances(s: State, count: int, times: int, chances: Floats) -> None:
    top, total = -math.inf, 0.0
    for m in range(count):
        top = max(top, s.weights[m])
    for m in range(count):
        s.weights[m] = math.exp(s.weights[m] - top)
        total += s.weights[m]
    for m in range(count):
        chances[s.choices[m]] += times * s.weights[m] / total


@entry
def _sample(
    s: State, count: int, partners: Ints, start: Ints, f: float, delta: float, chances: Floats
) -> float:
    """Sum the members' chances. Returns the mean `log_joint` plus half of a sweep's entropy."""
    now, old_f, old_delta, total = s.now, s.now.f, s.now.delta, 0.0
    begin_trial(s, count)
    for m in range(count):
        i = s.members[m].unit
        if start[i] >= now.width:
            free_slot(now, s.slots, integer(start[i]) - 1)
        shift(s, i, integer(start[i]))
    rescore(s)
    if now.k <= FEW:
        set_hyperparameters(s, f, delta)
    for sweep in range(-_SETTLING, _SWEEPS):
        for m in range(count):
            i, member = s.members[m].unit, s.members[m]
            if sweep % _REST and member.lead > _FIRM:
                continue
            options = offer_nearby(s, i, partners) if s.slots[s.labels[i]].units > 1 else 1
            s.choices[0] = s.labels[i]
            log_probability = place(s, i, options, 1.0, integer(FREE), boolean(False))
            member.lead = lead_of(integer(s.labels[i]), s.choices, s.weights, options)
            if sweep >= 0:
                times = _REST - sweep % _REST if member.lead > _FIRM else 1
                _note_chances(s, options, times, chances[m])
                total -= log_probability / 2
        if now.k <= FEW and sweep % 2:
            slice_hyperparameters(s, 1.0)
        total += log_joint(now) if sweep >= 0 else 0.0
    end_trial(s, count, boolean(False))
    if now.f != old_f or now.delta != old_delta:
        set_hyperparameters(s, old_f, old_delta)
    return total / _SWEEPS


@entry
def _list_members(s: State, partners: Ints) -> int:
    return add_neighbours(s, gather(s, integer(0)), partners)


def survey(s: State, partners: Ints, slots: Ints, start: Ints, f: float, delta: float) -> Mode:
    """The mode at `start`, which differs from the state only in these slots."""
    s.slots["marked"] = False
    s.slots["marked"][slots] = True
    count = _list_members(s, partners)
    chances = np.zeros((count, len(s.slots)))
    height = _sample(s, count, partners, start, f, delta, chances)
    order = np.argsort(s.members["unit"][:count])
    chances = chances[order] / _SWEEPS
    # The mode's entropy lies between that of a sweep and that of the units' chances.
    entropy = entr(chances[chances > 0]).sum()
    return Mode(s.members["unit"][order], chances, height + entropy / 2)

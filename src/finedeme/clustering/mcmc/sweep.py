"""The compiled loop: sweeps over the replicas of one chain, with non-reversible tempering."""

import math
import random
from typing import NamedTuple

from finedeme.clustering.mcmc.exchange import trade_parts
from finedeme.clustering.mcmc.hyperparameters import (
    hyperprior,
    log_joint,
    redraw_stand_in,
    slice_hyperparameter,
)
from finedeme.clustering.mcmc.jump import Atlas, jump
from finedeme.clustering.mcmc.moves import eject_or_absorb, gibbs, hop, learn
from finedeme.clustering.mcmc.reallocate import reallocate
from finedeme.clustering.mcmc.state import State, build, inner, integer, replica, retotal
from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import compiled

# Columns of a trace.
LOG_POSTERIOR, F, DELTA, K = range(4)


class Mix(NamedTuple):
    """How often each move is tried in a sweep: the first three per unit, times its rate."""

    gibbs: float = 0.0
    hop: float = 0.0
    reallocate: float = 0.0
    loners: float = 0.0
    hyperparameters: float = 0.0
    trade: float = 0.0
    jump: float = 0.0
    learn: bool = False
    """Adapt the proposals, which no sweep that gives draws may do."""


class Ladder(NamedTuple):
    """What each level of heat knows, coldest first."""

    heats: Floats
    rates: Floats
    partners: Ints
    mobility: Floats
    order: Ints  # the replica at each level
    rejections: Floats  # of swaps with the next level, summed


class Record(NamedTuple):
    """The cold replica after every `thin` sweeps; in the last row, the best state of any."""

    labels: Ints
    trace: Floats
    thin: int


@inner
def _times(expected: float) -> int:
    return int(expected + random.random())


@inner
def _sweep(s: State, ladder: Ladder, level: int, mix: Mix) -> None:
    partners, movable = ladder.partners[level], len(s.labels) - s.now.continents
    redraw_stand_in(s)
    single = mix.gibbs + mix.hop
    every = single + mix.reallocate
    for i in range(movable if movable > 1 else 0):
        rate = ladder.rates[level, i]
        for _ in range(_times(rate * every)):
            kind = random.random() * every
            if kind < mix.gibbs:
                leaving = gibbs(s, i)
                if mix.learn:
                    learn(s, i, leaving, partners, ladder.mobility[level])
            elif kind < single:
                hop(s, i, partners)
            else:
                reallocate(s, i, partners)
            if s.now.overflow:
                return
    for _ in range(_times(mix.loners) if movable > 1 else 0):
        eject_or_absorb(s, partners)
    # These cost K^2, and with few populations K can change only as fast as F does.
    for turn in range(2 * _times(mix.hyperparameters * (1 + 4 / s.now.k))):
        if s.now.sample_f if turn % 2 else s.now.sample_delta:
            slice_hyperparameter(s, turn % 2 == 1)


@inner
def _note(s: State, record: Record, row: int, value: float) -> None:
    for i in range(len(s.labels)):
        record.labels[row, i] = s.labels[i]
    trace = record.trace
    trace[row, LOG_POSTERIOR], trace[row, K] = value, s.now.k
    trace[row, F], trace[row, DELTA] = s.now.f, s.now.delta


@inner
def _log_posterior(s: State) -> float:
    return s.now.likelihood + s.now.size_prior + s.now.k * s.now.log_alpha


@inner
def _swap_chance(cold: State, hot: State) -> float:
    before = log_joint(cold) + log_joint(hot)
    cold.now.heat, hot.now.heat = hot.now.heat, cold.now.heat  # the next sweep resets them
    return math.exp(min(0.0, log_joint(cold) + log_joint(hot) - before))


@compiled(_nrt=False)
def run(
    states: State,
    ladder: Ladder,
    mix: Mix,
    atlas: Atlas,
    schedule: Floats,
    record: Record,
    table: Ints,
    wanted: Ints,
    seed: int,
) -> None:
    """One sweep for each entry of `schedule`, which scales every level's heat."""
    random.seed(seed)
    order, heats, best = ladder.order, ladder.heats, len(record.trace) - 1
    for level in range(len(order)):
        build(replica(states, level))
    for sweep in range(len(schedule)):
        for level in range(len(order)):
            s = replica(states, order[level])
            s.now.heat = heats[level] * schedule[sweep]
            _sweep(s, ladder, level, mix)
            if level == 0:
                jump(s, atlas, _times(mix.jump), wanted, table)
            if s.now.overflow:
                return
            retotal(s)
            score = _log_posterior(s) + hyperprior(s)
            if score > record.trace[best, LOG_POSTERIOR]:
                _note(s, record, best, score)
        for level in range(sweep % 2, len(order) - 1, 2):
            cold, hot = replica(states, order[level]), replica(states, order[level + 1])
            if random.random() < mix.trade:
                trade_parts(cold, hot, table)
            chance = _swap_chance(cold, hot)
            ladder.rejections[level] += 1 - chance
            if random.random() < chance:
                order[level], order[level + 1] = order[level + 1], order[level]
        if record.thin and (sweep + 1) % record.thin == 0:
            s = replica(states, order[0])
            _note(s, record, integer(sweep // record.thin), _log_posterior(s))

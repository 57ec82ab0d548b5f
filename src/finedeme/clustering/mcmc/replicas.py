"""The replicas of one chain between calls of the compiled loop."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from finedeme.clustering.mcmc import sweep
from finedeme.clustering.mcmc.atlas import EMPTY
from finedeme.clustering.mcmc.exchange import TABLE_ROWS
from finedeme.clustering.mcmc.jump import Atlas
from finedeme.clustering.mcmc.state import LANES
from finedeme.clustering.problem import Problem
from finedeme.data.arrays import Floats, Ints
from finedeme.errors import InputError
from finedeme.limits import MAX_POPULATIONS

_PARTNERS = 16
_SPARE_SLOTS = 32  # a call that needs more is made again with twice the room
_LEAST_RATE = 0.1
_LEAST_VISITS = 12


class Trace(NamedTuple):
    """States of the units, with the columns that `sweep` names."""

    labels: Ints
    values: Floats

    def rows(self, which: slice | Ints) -> "Trace":
        return Trace(self.labels[which], self.values[which])

    def then(self, later: "Trace") -> "Trace":
        return Trace(np.vstack([self.labels, later.labels]), np.vstack([self.values, later.values]))


class Aids(NamedTuple):
    """What earlier work knows of the posterior. It shapes proposals and hot levels alone."""

    k: int
    """As found by the search."""
    f_range: Floats
    """Of the stand-in prior for F."""
    atlas: Atlas = EMPTY


@dataclass(frozen=True, eq=False)
class Replicas:
    """Every field has a row for each level of heat, coldest first."""

    heats: Floats
    labels: Ints
    hyperparameters: Floats
    partners: Ints
    mobility: Floats
    rejections: Floats
    """Of swaps with the next level, as a share of those tried in the last call."""

    @classmethod
    def at(
        cls, problem: Problem, labels: Ints, f: float, delta: float, rng: np.random.Generator
    ) -> "Replicas":
        """One replica that knows nothing yet."""
        n, movable = len(problem.units), problem.movable
        steps = rng.integers(1, max(2, movable), (1, n, _PARTNERS))
        partners = ((np.arange(n)[:, None] + steps) % movable).astype(np.int32)
        hyperparameters = np.array([[f, delta]], float)
        return cls(
            np.ones(1), labels[None], hyperparameters, partners, np.zeros((1, n)), np.zeros(1)
        )

    def levels(self, rows: Ints, heats: Floats) -> "Replicas":
        """Copies of the given rows, at new heats."""
        return replace(Replicas(*(field[rows] for field in vars(self).values())), heats=heats)

    @property
    def rates(self) -> Floats:
        """How often each unit is visited: more, the likelier it is to move."""
        rates = np.maximum(_LEAST_RATE, np.sqrt(np.clip(self.mobility, 0, 1)))
        return rates * np.maximum(1, _LEAST_VISITS / rates.sum(axis=1, keepdims=True))


def advance(
    problem: Problem,
    replicas: Replicas,
    mix: sweep.Mix,
    aids: Aids,
    schedule: Floats,
    thin: int,
    rng: np.random.Generator,
) -> tuple[Replicas, Trace, Trace]:
    """Sweep the replicas. Also returns the cold one's draws, and the best state of any.

    Every cached term is built anew, so the result depends on the arguments alone.
    """
    levels, n = replicas.labels.shape
    seed, rows = int(rng.integers(2**32)), (len(schedule) // thin if thin else 0) + 1
    k = max(len(np.unique(row)) for row in replicas.labels)
    room = (len(problem.donated) + k + _SPARE_SLOTS) // LANES * LANES + LANES
    rates = np.ones((levels, n)) if mix.learn else replicas.rates
    while True:
        states = problem.states(replicas.labels, replicas.hyperparameters, room)
        states.now["most_k"] = aids.k * 3 // 2 + 12
        states.now["low_f"], states.now["high_f"] = aids.f_range
        ladder = sweep.Ladder(
            replicas.heats, rates, replicas.partners.copy(), np.zeros((levels, n)),
            np.arange(levels), np.zeros(levels),
        )  # fmt: skip
        record = sweep.Record(np.zeros((rows, n), np.int16), np.full((rows, 4), -np.inf), thin)
        table = np.zeros((TABLE_ROWS, max(n, room)), np.int64)
        wanted = np.zeros(n, np.int32)
        sweep.run(states, ladder, mix, aids.atlas, schedule, record, table, wanted, seed)
        if not states.now["overflow"].any():
            break
        if room > MAX_POPULATIONS + len(problem.donated):
            raise InputError(
                f"the samples fall into more than {MAX_POPULATIONS:,} populations, which is the "
                "limit. Most likely c is far too small"
            )
        room = min(2 * room, (MAX_POPULATIONS + len(problem.donated)) // LANES * LANES + LANES)
    now = states.now[ladder.order]
    mobility = replicas.mobility
    if mix.learn:
        mobility = (mobility + ladder.mobility / (mix.gibbs * len(schedule))) / 2
    after = Replicas(
        replicas.heats, states.labels[ladder.order], np.column_stack([now["f"], now["delta"]]),
        ladder.partners, mobility, ladder.rejections * 2 / len(schedule),
    )  # fmt: skip
    labels, values = record.labels, record.trace
    return after, Trace(labels[:-1], values[:-1]), Trace(labels[-1:], values[-1:])

"""One chain: its state, the tuning of its tempering, and its mix of moves."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.special import erfinv

from finedeme.clustering.mcmc import atlas
from finedeme.clustering.mcmc.replicas import Aids, Replicas, Trace, advance
from finedeme.clustering.mcmc.sweep import DELTA, LOG_POSTERIOR, F, K, Mix
from finedeme.clustering.problem import Problem
from finedeme.data.arrays import Floats, Ints

_FIT = Mix(hyperparameters=8.0)
LEARN = Mix(gibbs=1.0, hyperparameters=1.0, trade=1.0, learn=True)
_ANNEAL = Mix(gibbs=0.4, hop=1.0, reallocate=0.3, hyperparameters=1.0, learn=True)
_WANDER = Mix(gibbs=0.02, hop=4.0)

_MOST_ROUNDS = 30
_SWAP_REJECTION = 0.45
_HOTTEST = (1.3, 2.0, 8.0)  # the top temperature: at least if hotter melts; at least; at most
_MELTED = 0.33  # the mean chance of moving at which no structure is left
_CHART_SWEEPS = 200
_MERGES_TRIED, _MERGED_LOSS = 4, 8  # seeds; nats


@dataclass(frozen=True, eq=False)
class Chain:
    replicas: Replicas
    aids: Aids
    best: Trace

    def run(
        self, problem: Problem, mix: Mix, schedule: Floats, rng: Generator, thin: int = 0
    ) -> tuple["Chain", Trace]:
        replicas, draws, best = advance(problem, self.replicas, mix, self.aids, schedule, thin, rng)
        best = max(self.best, best, key=lambda trace: trace.values[0, LOG_POSTERIOR])
        return Chain(replicas, self.aids, best), draws

    @classmethod
    def at(cls, problem: Problem, labels: Ints, f: float, delta: float, rng: Generator) -> "Chain":
        """One replica, with F and delta fitted to its partition."""
        labels = problem.slots(labels).astype(np.int32)[None]
        aids = Aids(round(1.5 * len(problem.units) ** 0.5), np.array([1e-9, 0.5]))
        unscored = Trace(labels, np.array([[-math.inf, f, delta, 0]]))
        chain = cls(Replicas.at(problem, labels[0], f, delta, rng), aids, unscored)
        return chain.run(problem, _FIT, np.ones(1), rng)[0]

    @property
    def score(self) -> float:
        return float(self.best.values[0, LOG_POSTERIOR])

    def anneal(
        self, problem: Problem, first: float, last: float, rng: Generator, mix: Mix = _ANNEAL
    ) -> "Chain":
        """Sweep from one heat to another, and on for as long as that still gains much."""
        sweeps = int(np.clip(12_000 // len(problem.units), 12, 100))
        chain, before = self.run(problem, mix, np.geomspace(first, last, sweeps), rng)[0], -math.inf
        for _ in range(_MOST_ROUNDS):
            if chain.score < before + 5:
                break
            before = chain.score
            chain = chain.run(problem, mix, np.full(sweeps // 2, float(last)), rng)[0]
        return chain

    def chart(self, problem: Problem, pooled: Ints, rng: Generator) -> atlas.Chart:
        """A chart of the mode in which the cold replica stands."""
        _, nearby = self.run(problem, _WANDER, np.ones(_CHART_SWEEPS), rng, thin=1)
        height = float(nearby.values[:, LOG_POSTERIOR].mean())
        return atlas.chart(nearby.labels, height, pooled, problem.continents)


def _respace(replicas: Replicas, levels: int) -> Replicas:
    """A ladder on which every swap is about as likely, reaching as far as its levels allow."""
    coolness = -np.log(replicas.heats)
    if len(coolness) == 1:
        wanted = np.linspace(0, math.log(min(levels + 1, _HOTTEST[-1])), levels)
    else:
        barriers = erfinv(np.clip(replicas.rejections[:-1], 0.05, 0.98))
        climbed = np.concatenate([[0], np.cumsum(barriers), [barriers.sum() + 100 * barriers[-1]]])
        known = np.append(coolness, coolness[-1] + 100 * (coolness[-1] - coolness[-2]))
        mild, least, most = np.interp(np.log(_HOTTEST), known, climbed)
        reach = np.clip((levels - 1) * erfinv(_SWAP_REJECTION), least, most)
        if (melted := replicas.mobility.mean(axis=1) > _MELTED).any():  # hotter is of no use
            reach = np.clip(0.6 * climbed[max(1, melted.argmax())], mild, reach)
        wanted = np.interp(np.linspace(0, reach, levels), climbed, known)
    nearest = np.abs(wanted[:, None] - coolness).argmin(axis=1)
    return replicas.levels(nearest, np.exp(-wanted))


def tune(problem: Problem, chain: Chain, levels: int, rng: Generator) -> Chain:
    """Space the heats, and learn each level's proposals."""
    replicas = _respace(chain.replicas, levels)
    if len(chain.replicas.heats) == 1:  # what annealing learnt is out of date
        replicas = replace(replicas, mobility=np.zeros_like(replicas.mobility))
    sweeps = 8 if levels > 2 else 4
    return replace(chain, replicas=replicas).run(problem, LEARN, np.ones(sweeps), rng)[0]


def sample(
    problem: Problem, chain: Chain, sweeps: int, thin: int, rng: Generator
) -> tuple[Chain, Trace]:
    """Sweep with a kernel that does not adapt."""
    replicas = chain.replicas
    # Where single units move freely, regrouping whole populations seldom repays its cost.
    regroup = 0.01 + 0.08 / (1 + replicas.mobility.sum(axis=1).mean() / 2)
    if thin > 1:  # few populations that mix slowly can only be helped by splits and merges
        regroup += 2 / (4 + chain.aids.k**2) * min(1, 100 / len(problem.units))
    if problem.fixed_k:  # most regroupings of anchors would change K, and end at once
        regroup *= 8
    mix = Mix(
        gibbs=0.006,
        hop=2.0,
        reallocate=regroup,
        loners=6 + len(problem.units) / 30 / thin,
        hyperparameters=(0.6 + len(problem.units) / 2000) / math.sqrt(thin),
        trade=0.4 / math.sqrt(thin),
        jump=min(len(chain.aids.atlas.k) / 10 + 1, len(replicas.heats))
        * min(1.0, 400 / len(problem.units)),
    )
    return chain.run(problem, mix, np.ones(sweeps), rng, thin)


def survey(
    problem: Problem, chain: Chain, draws: Trace, count: int, pooled: Ints, rng: Generator
) -> list[atlas.Chart]:
    """Charts around `count` of the draws, favouring late ones and rare values of K.

    Also charts of some of them with two populations merged, where that loses little.
    """
    k = draws.values[:, K].astype(int)
    weights = np.arange(1, len(k) + 1) / np.bincount(k)[k] ** 0.6
    seeds = draws.rows(rng.choice(len(k), count, p=weights / weights.sum()))
    cold = chain.replicas.levels(np.zeros(1, int), np.ones(1))

    def chart(labels: Ints, values: Floats) -> atlas.Chart:
        replicas = replace(cold, labels=labels[None], hyperparameters=values[None, [F, DELTA]])
        return replace(chain, replicas=replicas).chart(problem, pooled, rng)

    charts = [chart(*seed) for seed in zip(*seeds, strict=True)]
    if problem.fixed_k:
        return charts
    # A chain can be held in a split that it could never propose, and so never undo.
    least = min(one.log_mass for one in charts) - _MERGED_LOSS
    tried = zip(*seeds.rows(slice(_MERGES_TRIED)), strict=True)
    merged = [chart(_merged(labels, cold, rng), values) for labels, values in tried]
    return charts + [one for one in merged if one.log_mass > least]


def _merged(labels: Ints, cold: Replicas, rng: Generator) -> Ints:
    """Join two populations between which units are apt to move."""
    unit = int(np.argmax(cold.mobility[0] * rng.exponential(size=len(labels))))
    others = labels[cold.partners[0, unit]]
    others = others[others != labels[unit]]
    return np.where(labels == labels[unit], rng.choice(others), labels) if len(others) else labels

"""What one chain does: search for a start, tune its tempering, sample, and polish its best."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import erfinv

from finedeme.arrays import Floats, Ints
from finedeme.clustering.problem import Problem
from finedeme.clustering.replicas import Replicas, Trace, advance
from finedeme.clustering.starts import k_means
from finedeme.clustering.sweep import DELTA, LOG_POSTERIOR, F, K, Mix

SAMPLE = Mix(gibbs=0.01, hop=2.0, reallocate=0.04, guided=0.01, hyperparameters=2.0, trade=0.5)
_FIT = Mix(0.0, 0.0, 0.0, 0.0, hyperparameters=60.0, trade=0.0)
_LEARN = Mix(1.0, 0.0, 0.0, 0.0, hyperparameters=2.0, trade=1.0, learn=True)
_ANNEAL = Mix(0.4, 1.0, 0.1, 0.0, hyperparameters=4.0, trade=0.0, learn=True)

_SUBTLE_K = (2, 3, 4, 6, 8)
_SWAP_REJECTION = 0.45
_HOTTEST = (2.0, 8.0)  # the range of the highest temperature


@dataclass(frozen=True, eq=False)
class Chain:
    replicas: Replicas
    guides: Ints
    """Where its searches ended."""
    best: Trace

    def run(
        self, problem: Problem, mix: Mix, schedule: Floats, rng: np.random.Generator, thin: int = 0
    ) -> tuple["Chain", Trace]:
        replicas, draws, best = advance(
            problem, self.replicas, mix, self.guides, schedule, thin, rng
        )
        return Chain(replicas, self.guides, _better(self.best, best)), draws

    @classmethod
    def at(cls, problem: Problem, start: Trace, rng: np.random.Generator) -> "Chain":
        labels, (f, delta) = start.labels.astype(np.int32), start.values[0, [F, DELTA]]
        return cls(Replicas.at(problem, labels[0], f, delta, rng), labels, start)


def _better(first: Trace, second: Trace) -> Trace:
    return max(first, second, key=lambda trace: trace.values[0, LOG_POSTERIOR])


def _search_sweeps(problem: Problem) -> int:
    return int(np.clip(12_000 // len(problem.units), 20, 120))


def anneal(
    problem: Problem, start: Trace, heats: tuple[float, float], rng: np.random.Generator,
    mix: Mix = _ANNEAL,
) -> Chain:  # fmt: skip
    """Fit F and delta to the start, then sweep from the first heat to the second."""
    chain, _ = Chain.at(problem, start, rng).run(problem, _FIT, np.ones(1), rng)
    return chain.run(problem, mix, np.geomspace(*heats, _search_sweeps(problem)), rng)[0]


def unscored(labels: Ints, f: float, delta: float) -> Trace:
    return Trace(labels[None], np.array([[-math.inf, f, delta, 0]]))


def search(
    problem: Problem, points: Floats, start: Trace, given: bool, rng: np.random.Generator
) -> Chain:
    """A chain of one replica, at the best end of its own searches."""
    ends = [anneal(problem, start, (1 if given else 0.15, 1.5), rng)]
    # Annealing melts weak structure, and it does not grow back from one population.
    found = ends[0].best.values[0, K] - problem.continents
    for k in _SUBTLE_K:
        if found < k <= problem.movable and not problem.scalars["fixed_k"]:
            labels = problem.slots(k_means(points, k, rng))
            ends.append(anneal(problem, start._replace(labels=labels[None]), (1, 1.5), rng, _LEARN))
    winner = max(ends, key=lambda end: end.best.values[0, LOG_POSTERIOR])
    return replace(winner, guides=np.concatenate([end.replicas.labels for end in ends]))


def _respace(replicas: Replicas, levels: int) -> Replicas:
    """A ladder on which every swap is about as likely, reaching as far as its levels allow."""
    coolness = -np.log(replicas.heats)
    if len(coolness) == 1:
        wanted = np.linspace(0, math.log(_HOTTEST[0]), levels)
    else:
        barriers = erfinv(np.clip(replicas.rejections[:-1], 0.05, 0.98))
        climbed = np.concatenate([[0], np.cumsum(barriers), [barriers.sum() + 100 * barriers[-1]]])
        known = np.append(coolness, coolness[-1] + 100 * (coolness[-1] - coolness[-2]))
        least, most = np.interp(np.log(_HOTTEST), known, climbed)
        reach = np.clip((levels - 1) * erfinv(_SWAP_REJECTION), least, most)
        wanted = np.interp(np.linspace(0, reach, levels), climbed, known)
    nearest = np.abs(wanted[:, None] - coolness).argmin(axis=1)
    return replicas.levels(nearest, np.exp(-wanted))


def tune(problem: Problem, chain: Chain, levels: int, rng: np.random.Generator) -> Chain:
    """Space the heats, and learn each level's proposals."""
    chain = replace(chain, replicas=_respace(chain.replicas, levels))
    return chain.run(problem, _LEARN, np.ones(8 if levels > 2 else 4), rng)[0]


def polish(problem: Problem, start: Trace, rng: np.random.Generator) -> Trace:
    """The best state met while freezing from `start`."""
    return anneal(problem, start, (1, 30), rng).best

"""One chain: its warm-up, which chooses the proposals, and its draws, which leave them alone."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from finedeme.clustering.mcmc import sweep
from finedeme.clustering.mcmc.bridges import build_bridges
from finedeme.clustering.mcmc.hopping import GREEDY, Optima, anneal
from finedeme.clustering.mcmc.jump import Bridges
from finedeme.clustering.mcmc.moves import FIT
from finedeme.clustering.mcmc.state import State
from finedeme.clustering.mcmc.sweep import Mix, Tallies, Trace
from finedeme.clustering.problem import Problem
from finedeme.clustering.search import Optimum, Search
from finedeme.data.arrays import Array, Floats, Ints

_STAGES = 4  # of a warm-up, after each of which the mix of moves is chosen again
_LEAST_SWEEPS = 10  # of a stage
_LEAST_RATE, _LEAST_VISITS = 0.1, 12  # of a unit, and of all, in a sweep
# The work of each kind of move, as a share of that of the Gibbs steps.
_REALLOCATING, _JUMPING, _SLICING = 0.7, 2.0, 0.2
# What a try costs, in Gibbs steps: a reallocation; a jump, per unit; a slice, per population.
_REALLOCATION, _JUMP, _SLICE = 20.0, 2.0, 2.0
_FIRST_TRIES = 4  # of each bridge
_USEFUL, _AMPLE = 0.01, 0.2  # a bridge's success: to be kept; and beyond which more does not count
_POLISHED = 3  # draws
_POLISH = np.geomspace(2, GREEDY, 8)


class Chain(NamedTuple):
    last: Trace
    """Where it stands, as one draw."""
    partners: Ints
    bridges: Bridges
    mix: Mix
    sweep_work: float


def _trace(draws: int, n: int) -> Trace:
    return Trace(np.zeros((draws, n), np.int16), np.zeros(draws, sweep.VALUES))


def _tallies(units: int, bridges: int) -> Tallies:
    return Tallies(np.zeros(units, sweep.TALLY), np.zeros(bridges, sweep.TALLY))


def _scratch(bridges: Bridges) -> Bridges:
    return bridges._replace(populations=bridges.populations.copy(), routes=bridges.routes.copy())


def _success(tally: Array) -> Floats:
    return tally["successes"] / np.maximum(tally["tries"], 1)


def _mix(visits: Floats, jumps: Floats, k: int, fixed_k: bool) -> Mix:
    # With K fixed, most reallocations end at once, and they alone can move a small population.
    # With few populations, one split or merge changes more, and nothing else undoes a chance split.
    share = _REALLOCATING * (4 if fixed_k else 1) * (1 + 6 / k**2)
    reallocations = share * visits.sum() / _REALLOCATION
    slices = min(0.5, _SLICING * visits.sum() / (_SLICE * k))
    return Mix(visits, 1 / (1 + k), float(reallocations), np.cumsum(jumps), float(slices))


def _rates(tallies: Tallies, bridges: Bridges, expected: Floats) -> tuple[Floats, Floats]:
    """Visits of each unit, by its doubt, and tries of each bridge, by how much it moves."""
    visits = np.maximum(_LEAST_RATE, np.sqrt(2 * _success(tallies.units)))
    visits *= max(1, _LEAST_VISITS / visits.sum())
    tries, options = tallies.bridges["tries"], bridges.routes["options"]
    success = (tallies.bridges["successes"] + _FIRST_TRIES * expected) / (_FIRST_TRIES + tries)
    moved = np.diff(np.append(0, np.cumsum(options[:, 0] != options[:, 1]))[bridges.route_starts])
    jumps = np.minimum(success, _AMPLE) * moved
    budget = _JUMPING * visits.sum() * min(1, success.sum() / _AMPLE)
    cost = _JUMP * np.diff(bridges.route_starts) / 2  # half of the tries are in the wrong direction
    return visits, np.minimum(1, jumps * budget / max(1e-9, jumps @ cost))


def warm_up(problem: Problem, search: Search, work: float, rng: Generator) -> tuple[Search, Chain]:
    """A chain that starts at the search's best, and the search less its useless optima."""
    best, movable, n = search.best, problem.movable, len(problem.units)
    others = np.vstack([search.near.fits, *(end.fits for end in search.ends)])
    bridges, owners = build_bridges(best.fits[:movable], others[:, :movable], problem.fixed_k > 0)

    # A long bridge is crossed too seldom for a few tries to tell, so its end's score counts too.
    scores = np.append(search.near.scores, [end.score for end in search.ends])
    expected = _AMPLE * np.exp((scores[owners] - best.score) / 3)

    def job(s: State) -> tuple[Chain, Tallies]:
        partners, tallies, last = best.partners.copy(), _tallies(movable, len(owners)), _trace(1, n)
        visits: Floats
        jumps: Floats
        visits, jumps = np.ones(movable), np.full(len(owners), _FIRST_TRIES / _LEAST_SWEEPS)
        sweeps = _LEAST_SWEEPS
        for _ in range(_STAGES):
            mix, before = _mix(visits, jumps, int(s.now["k"]), problem.fixed_k > 0), s.now["work"]
            sweep.sample(s, mix, partners, _scratch(bridges), sweeps, last, tallies, True)
            sweep_work = max(1.0, float(s.now["work"] - before) / sweeps)
            visits, jumps = _rates(tallies, bridges, expected)
            sweeps = max(_LEAST_SWEEPS, int(work / (_STAGES - 1) / sweep_work))
        return Chain(last, partners, bridges, mix, sweep_work), tallies

    chain, tallies = problem.work_on(best.labels, best.f, best.delta, rng, job)
    useful = np.isin(
        np.arange(len(search.near.fits)),
        owners[np.maximum(_success(tallies.bridges), expected) > _USEFUL],
    )
    return search._replace(near=Optima._make(part[useful] for part in search.near)), chain


def draw(
    problem: Problem, chain: Chain, count: int, thin: int, rng: Generator
) -> tuple[Chain, Trace]:
    """Draws from a kernel that does not adapt."""
    mix = chain.mix._replace(slices=max(chain.mix.slices, 0.5 / thin))

    def job(s: State) -> Trace:
        trace, unused = _trace(count, len(s.labels)), _tallies(0, len(mix.jumps))
        sweep.sample(s, mix, chain.partners, _scratch(chain.bridges), thin, trace, unused, False)
        return trace

    values = chain.last.values[0]
    trace = problem.work_on(chain.last.labels[0], values["f"], values["delta"], rng, job)
    return chain._replace(last=trace.rows([-1])), trace


def first_draw(problem: Problem, best: Optimum, rng: Generator) -> Trace:
    """A search's result, in the place of draws that there was no time for."""

    def job(s: State) -> Trace:
        now = s.now
        height = now["likelihood"] + now["size_prior"] + now["k"] * now["log_alpha"]
        values = np.array([(height, best.f, best.delta, now["k"])], sweep.VALUES)
        return Trace(s.labels[None].astype(np.int16), values)

    return problem.work_on(best.labels, best.f, best.delta, rng, job)


def polish(problem: Problem, partners: Ints, draws: Trace, rng: Generator) -> Ints:
    """The best optimum above the best draws. Moves of one unit keep it in one of their modes."""

    def job(s: State) -> tuple[float, Ints]:
        return anneal(s, partners, np.zeros(len(s.labels), FIT), _POLISH, False), s.labels

    top = draws.rows(np.argsort(-draws.values["log_posterior"], kind="stable")[:_POLISHED])
    distinct = {
        labels.tobytes(): (labels, at["f"], at["delta"]) for labels, at in zip(*top, strict=True)
    }
    peaks = [problem.work_on(*start, rng, job) for start in distinct.values()]
    return max(peaks, key=lambda peak: peak[0])[1]

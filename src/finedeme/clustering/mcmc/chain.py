"""One chain: its warm-up, which chooses the proposals, and its draws, which leave them alone."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from finedeme.clustering.mcmc import sweep
from finedeme.clustering.mcmc.bridges import build_bridges
from finedeme.clustering.mcmc.jump import Bridges
from finedeme.clustering.mcmc.state import State
from finedeme.clustering.mcmc.sweep import Mix, Tallies, Trace
from finedeme.clustering.problem import Problem
from finedeme.clustering.search.findings import Search
from finedeme.clustering.search.hopping import GREEDY, anneal
from finedeme.clustering.search.walks import Optimum
from finedeme.data.arrays import Floats, Ints

_STAGES = 4  # of a warm-up, after each of which the mix of moves is chosen again
_LEAST_SWEEPS = 10  # of a stage
_LEAST_RATE, _LEAST_VISITS = 0.1, 12  # of a unit, and of all, in a sweep
# The work of each kind of move, as a share of that of the Gibbs steps.
_REALLOCATING, _JUMPING, _SLICING = 0.7, 1.5, 0.2
# What a try costs, in Gibbs steps: a reallocation; a slice, per population.
_REALLOCATION, _SLICE = 20.0, 2.0
_MOST_TRIES = 4.0  # of a bridge, in a sweep
_SURVEYING = 0.8  # of the work of a warm-up
_DEEPEST = 16.0  # nats below the best, beyond which no breadth is expected to make up for a peak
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


def _tallies(units: int) -> Tallies:
    return Tallies(np.zeros(units, sweep.TALLY), np.zeros(1, np.int64))


def _scratch(bridges: Bridges) -> Bridges:
    return bridges._replace(populations=bridges.populations.copy())


def _mix(visits: Floats, jumps: Floats, k: int, fixed_k: bool) -> Mix:
    # With K fixed, most reallocations end at once, and they alone can move a small population.
    # With few populations, one split or merge changes more, and nothing else undoes a chance split.
    share = _REALLOCATING * (4 if fixed_k else 1) * (1 + 6 / k**2)
    reallocations = share * visits.sum() / _REALLOCATION
    slices = min(0.5, _SLICING * visits.sum() / (_SLICE * k))
    return Mix(visits, 1 / (1 + k), float(reallocations), np.cumsum(jumps), float(slices))


def _visits(tallies: Tallies) -> Floats:
    """Of each unit, by its doubt."""
    doubt = tallies.units["successes"] / np.maximum(tallies.units["tries"], 1)
    visits = np.maximum(_LEAST_RATE, np.sqrt(2 * doubt))
    return visits * max(1, _LEAST_VISITS / visits.sum())


def warm_up(problem: Problem, search: Search, work: float, rng: Generator) -> tuple[Search, Chain]:
    """A chain that starts at the search's best, and the search less its useless variants."""
    best, movable, n = search.best, problem.movable, len(problem.units)
    rows = np.flatnonzero(search.variants.values["score"] > best.score - _DEEPEST)
    variants = search.variants.rows(rows)

    def job(s: State) -> tuple[Chain, Ints]:
        partners, tallies, last = best.partners.copy(), _tallies(movable), _trace(1, n)
        bridges, worths, useless = build_bridges(s, partners, variants, _SURVEYING * work)
        visits: Floats = np.ones(movable)
        shares, tries, tried, sweeps = worths / worths.sum(), 1.0, 0.0, _LEAST_SWEEPS
        for _ in range(_STAGES):
            jumps = np.minimum(_MOST_TRIES, tries * shares)
            mix = _mix(visits, jumps, int(s.now["k"]), problem.fixed_k > 0)
            before = s.now["work"] - tallies.jumping[0]
            sweep.sample(s, mix, partners, _scratch(bridges), sweeps, last, tallies, True)
            others = max(1.0, float(s.now["work"] - tallies.jumping[0] - before) / sweeps)
            # What a try costs depends on where the chain stands, so all the stages count.
            tried += sweeps * jumps.sum()
            cost = max(1.0, tallies.jumping[0] / max(1.0, tried))
            sweep_work, tries = others + cost * jumps.sum(), _JUMPING * others / cost
            visits = _visits(tallies)
            sweeps = max(_LEAST_SWEEPS, int((1 - _SURVEYING) * work / (_STAGES - 1) / sweep_work))
        return Chain(last, partners, bridges, mix, sweep_work), useless

    chain, useless = problem.work_on(best.labels, best.f, best.delta, rng, job)
    useful = np.delete(np.arange(len(search.variants.labels)), rows[useless])
    return search._replace(variants=search.variants.rows(useful)), chain


def draw(
    problem: Problem, chain: Chain, count: int, thin: int, rng: Generator
) -> tuple[Chain, Trace]:
    """Draws from a kernel that does not adapt."""
    mix = chain.mix._replace(slices=max(chain.mix.slices, 0.5 / thin))

    def job(s: State) -> Trace:
        trace, unused = _trace(count, len(s.labels)), _tallies(0)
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
        return anneal(s, partners, problem.free, _POLISH, False), s.labels

    top = draws.rows(np.argsort(-draws.values["log_posterior"], kind="stable")[:_POLISHED])
    distinct = {
        labels.tobytes(): (labels, at["f"], at["delta"]) for labels, at in zip(*top, strict=True)
    }
    peaks = [problem.work_on(*start, rng, job) for start in distinct.values()]
    return max(peaks, key=lambda peak: peak[0])[1]

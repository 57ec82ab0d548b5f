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
from finedeme.data.arrays import Floats, Ints

_STAGES = 4  # of a warm-up, after each of which the mix of moves is chosen again
_LEAST_SWEEPS = 10  # of a stage
_LEAST_RATE, _LEAST_VISITS = 0.1, 12  # of a unit, and of all, in a sweep
# The work of each kind of move, as a share of that of Gibbs steps.
SH = dict(realloc=0.5, jump=1.0, slice=0.2, enough=0.1)
_SLICES_A_DRAW = 1.5  # at the least
_USEFUL = 1e-3  # the acceptance of a bridge that is worth keeping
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
    return Tallies(np.zeros(1, sweep.WORK), *(np.zeros(n, sweep.TALLY) for n in (units, bridges)))


def _scratch(bridges: Bridges) -> Bridges:
    return bridges._replace(populations=bridges.populations.copy(), routes=bridges.routes.copy())


def _acceptance(tallies: Tallies) -> Floats:
    return tallies.bridges["successes"] / np.maximum(tallies.bridges["tries"], 1)


def _balance(mix: Mix, sweeps: int, tallies: Tallies, bridges: Bridges) -> Mix:
    """The next mix, from what this one cost in so many sweeps and what has been achieved so far."""
    work = {kind: tallies.work[kind].item() / sweeps for kind in sweep.WORK.names}
    doubt = tallies.units["successes"] / np.maximum(tallies.units["tries"], 1)
    visits = np.maximum(_LEAST_RATE, np.sqrt(2 * doubt))
    visits *= max(1, _LEAST_VISITS / visits.sum())
    gibbs = max(1, work["gibbs"] * visits.sum() / mix.visits.sum())

    # A bridge is tried by its acceptance, up to a point, and less the more it costs.
    tries, lengths = tallies.bridges["tries"], np.diff(bridges.route_starts)
    acceptance = (tallies.bridges["successes"] + 0.02 / (1 + tries)) / (1 + tries)
    cost = (tallies.bridges["work"] + 1000 * lengths) / (1 + tries)
    jumps = np.minimum(acceptance / SH["enough"], 1) / np.sqrt(cost)
    share = SH["jump"] * min(1, acceptance.sum() / SH["enough"])
    jumps *= 2 * share * gibbs / max(1e-9, jumps @ cost)  # half are in the wrong direction
    return Mix(
        visits,
        mix.everywhere,
        mix.reallocations * min(8, SH["realloc"] * gibbs / max(1, work["reallocations"])),
        np.cumsum(np.minimum(jumps, 1)),
        min(4.0, mix.slices * SH["slice"] * gibbs / max(1e-9, work["slices"]))
        if work["slices"]
        else mix.slices,
    )


def warm_up(
    problem: Problem, search: Search, work: float, least_steps: int, rng: Generator
) -> tuple[Search, Chain]:
    """A chain that starts at the search's best, and the search less its useless optima."""
    best, movable, n = search.best, problem.movable, len(problem.units)
    others = np.vstack([search.near.fits, *(end.fits for end in search.ends)])
    bridges, owners = build_bridges(best.fits[:movable], others[:, :movable], problem.fixed_k > 0)

    def job(s: State) -> tuple[Chain, Tallies]:
        partners, tallies, last = best.partners.copy(), _tallies(movable, len(owners)), _trace(1, n)
        jumps = np.cumsum(np.full(len(owners), 4 / _LEAST_SWEEPS))
        mix = Mix(np.ones(movable), 1 / (1 + int(s.now["k"])), 4 + movable / 50, jumps, 0.5)
        sweeps, sweep_work = _LEAST_SWEEPS, 1.0
        for stage in range(_STAGES):
            if stage:
                mix = _balance(mix, sweeps, tallies, bridges)
                wanted = work / _STAGES / sweep_work
                sweeps = int(max(_LEAST_SWEEPS, wanted, least_steps / mix.visits.sum() / stage))
            tallies.work[:] = 0
            sweep.sample(s, mix, partners, _scratch(bridges), sweeps, last, tallies, True)
            sweep_work = max(1.0, sum(tallies.work.item()) / sweeps)
        return Chain(last, partners, bridges, mix, sweep_work), tallies

    chain, tallies = problem.work_on(best.labels, best.f, best.delta, rng, job)
    useful = np.isin(np.arange(len(search.near.fits)), owners[_acceptance(tallies) > _USEFUL])
    return search._replace(near=Optima._make(part[useful] for part in search.near)), chain


def draw(
    problem: Problem, chain: Chain, count: int, thin: int, rng: Generator
) -> tuple[Chain, Trace]:
    """Draws from a kernel that does not adapt."""
    mix = chain.mix._replace(slices=max(chain.mix.slices, _SLICES_A_DRAW / thin))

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
    """The best optimum above the best draws. Moves of one unit keep it in a mode that they visit."""

    def job(s: State) -> tuple[float, Ints]:
        return anneal(s, partners, np.zeros(len(s.labels), FIT), _POLISH, False), s.labels

    top = draws.rows(np.argsort(-draws.values["log_posterior"], kind="stable")[:_POLISHED])
    distinct = {
        labels.tobytes(): (labels, at["f"], at["delta"]) for labels, at in zip(*top, strict=True)
    }
    peaks = [problem.work_on(*start, rng, job) for start in distinct.values()]
    return max(peaks, key=lambda peak: peak[0])[1]

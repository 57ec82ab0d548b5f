"""Runs chains until they agree.

The run is a sequence of short steps. Each depends only on the state before it and on a seed
made from its number, so threads, workers and interruptions cannot change the result.
"""

import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammainc, gammaincinv

from finedeme.clustering.convergence import Agreement, assess, stand_apart
from finedeme.clustering.mcmc import chain
from finedeme.clustering.mcmc.chain import Chain
from finedeme.clustering.mcmc.plan import Phase, Plan
from finedeme.clustering.mcmc.sweep import Trace
from finedeme.clustering.model import Sampling
from finedeme.clustering.problem import Problem
from finedeme.clustering.result import Draws, renumber
from finedeme.clustering.search import findings, first, forays
from finedeme.clustering.search.findings import Search
from finedeme.clustering.search.first import FirstWalk
from finedeme.clustering.search.grafting import Optima
from finedeme.clustering.search.starts import embed
from finedeme.data.arrays import Array, Floats, Ints
from finedeme.execution.runtime import Runtime

_NAME = "chains"
_SAVE_EVERY = 2.0  # seconds, at the least
_FIRST_SHOWN = 15.0  # seconds
_STEP_WORK = 3e8  # about a second
_LEVEL = 5.0  # nats within which a search has matched the best, as the peaks of one mode do


class Checkpoint(NamedTuple):
    """Everything that a run needs in order to go on."""

    plan: Plan
    searches: list[Search]
    chains: list[Chain]
    kept: list[Trace]
    walks: list[FirstWalk]
    """Until they have all ended."""
    agreement: Agreement | None = None
    """At the last look."""


class _Timer:
    """Says when a chore is due: so seldom that it takes a small share of the time."""

    def __init__(self, first: float, least: float) -> None:
        self.due, self.least = time.monotonic() + first, least

    def when_due(self, chore: Callable[[], None]) -> None:
        if (start := time.monotonic()) >= self.due:
            chore()
            self.due = (now := time.monotonic()) + max(self.least, 20 * (now - start))


def _behind(searches: list[Search]) -> Array:
    scores = np.array([one.best.score for one in searches])
    return scores < scores.max() - _LEVEL


def _call(call: tuple[Any, ...]) -> Any:
    return call[0](*call[1:])


class Run:
    def __init__(
        self, problem: Problem, sampling: Sampling, start: Ints | None, seed: int, runtime: Runtime
    ) -> None:
        """Take up the stored run or, without one, take each chain's first step."""
        self.problem, self.sampling, self.seed, self.runtime = problem, sampling, seed, runtime
        self.deadline = time.monotonic() + sampling.max_time
        self.showing = _Timer(_FIRST_SHOWN, 4 * _FIRST_SHOWN)
        self.state = runtime.restore(_NAME, Checkpoint) or self._begin(start)

    @cached_property
    def _points(self) -> Floats:
        return embed(self.problem, self.problem.free)

    def _each(
        self, function: Callable[..., Any], arguments: list[tuple[Any, ...]], step: int = -1
    ) -> list[Any]:
        """Call `function(problem, *arguments, rng)` for every chain."""
        entropy = [self.seed, self.state.plan.step if step < 0 else step]
        seeds = np.random.SeedSequence(entropy).spawn(len(arguments))
        calls = [
            (function, self.problem, *more, np.random.default_rng(seed))
            for more, seed in zip(arguments, seeds, strict=True)
        ]
        return list(self.runtime.map(_call, calls))

    def _begin(self, start: Ints | None) -> Checkpoint:
        count = self.sampling.chains
        starts = [None if number else start for number in range(count)]
        calls = [(self._points, one, self._step_work) for one in starts]
        walks = self._each(first.begin, calls, step=0)
        return Checkpoint(Plan.first(count), [one.search for one in walks], [], [], walks)

    def _first_walk(self) -> Checkpoint:
        plan, searches, _, _, walks, _ = self.state
        if all(one.ended for one in walks):
            searches = self._each(first.with_few, [(self._points, one) for one in searches])
            plan = plan.begun(max(one.work for one in searches))
            return self.state._replace(plan=plan, searches=searches, walks=[])
        walks = self._each(first.go_on, [(one, self._step_work) for one in walks])
        return self.state._replace(searches=[one.search for one in walks], walks=walks)

    @property
    def _step_work(self) -> float:
        """Several times that of building a state, which is O(N^2)."""
        return max(_STEP_WORK, 6 * len(self.problem.units) ** 2)

    @property
    def _sweep_work(self) -> float:
        return float(np.mean([one.sweep_work for one in self.state.chains]))

    def _search(self) -> Checkpoint:
        plan, searches = self.state.plan, self.state.searches
        work = min(plan.remaining, self._step_work)
        behind = _behind(searches)
        # Those that are behind get most of the work, but the others may be wrong too.
        works = work * (behind | (not behind.any()) | (plan.step % 3 == 0))
        searches = self._each(forays.extend, list(zip(searches, works, behind, strict=True)))
        plan = plan._replace(remaining=plan.remaining - work)
        if plan.remaining <= 0 or (behind.any() and not _behind(searches).any()):
            plan = plan._replace(phase=Phase.WARM_UP)
        return self.state._replace(plan=plan, searches=searches)

    def _warm_up(self) -> Checkpoint:
        plan, searches = self.state.plan, self.state.searches
        if plan.pooled:
            parts = [part for one in searches for part in (one.best.as_row(), one.variants)]
            optima = Optima.joined(*parts)
            searches = self._each(findings.with_optima, [(one, optima) for one in searches])
        work = min(plan.warm_up_work, 2 * self._step_work)
        warm = self._each(chain.warm_up, [(one, work) for one in searches])
        searches, chains = map(list, zip(*warm, strict=True))
        plan = plan.pilot(np.mean([one.sweep_work for one in chains]))
        return self.state._replace(plan=plan, searches=searches, chains=chains)

    def _draw(self) -> Checkpoint:
        """The new draws push out the old, which until then are there to be shown."""
        plan, kept = self.state.plan, self.state.kept
        count = int(min(plan.remaining, self._step_work / (self._sweep_work * plan.thin) + 1))
        drawn = self._each(chain.draw, [(one, count, plan.thin) for one in self.state.chains])
        chains, new = map(list, zip(*drawn, strict=True))
        if kept:
            new = [
                a.then(b).rows(slice(-plan.window, None)) for a, b in zip(kept, new, strict=True)
            ]
        plan = plan._replace(
            remaining=plan.remaining - count, sweeps=plan.sweeps + count * plan.thin
        )
        return self.state._replace(plan=plan, chains=chains, kept=new)

    def _look(self) -> Checkpoint:
        before, kept = self.state.plan, self.state.kept
        visits = min(one.mix.visits.sum() for one in self.state.chains)
        if (lacking := self.sampling.min_steps / visits - before.sweeps) > 0:
            # The pilot's draws are thrown away, so it serves as the burn-in, a step at a time.
            sweeps = min(lacking, self._step_work / self._sweep_work)
            thin = max(before.thin, math.ceil(sweeps / before.window))
            return self.state._replace(plan=before._replace(thin=thin, remaining=before.window))
        agreement = assess(draws := self.draws())
        plan = before.after(agreement, stand_apart(draws, agreement), self._sweep_work)
        if plan.phase == Phase.PILOT:  # it grows to twice its length, and keeps every other draw
            kept = [trace.rows(slice(plan.window % 2 + 1, None, 2)) for trace in kept]
            return self.state._replace(plan=plan, kept=kept, agreement=agreement)
        searches = self.state.searches
        if plan.phase == Phase.SEARCH:
            searches = self._each(findings.with_draws, list(zip(searches, kept, strict=True)))
        return self.state._replace(plan=plan, searches=searches, agreement=agreement)

    def _step(self) -> None:
        """The state is replaced whole, so Ctrl-C finds it either before the step or after."""
        steps = {
            Phase.FIRST_WALK: self._first_walk,
            Phase.SEARCH: self._search,
            Phase.WARM_UP: self._warm_up,
        }
        plan = self.state.plan
        state = steps.get(plan.phase, self._draw if plan.remaining else self._look)()
        self.state = state._replace(plan=state.plan._replace(step=state.plan.step + 1))

    def _save(self) -> None:
        self.runtime.save(_NAME, self.state)

    def _report(self, bar: Any) -> None:
        bar.update(self.state.plan.sweeps - bar.n)
        if (agreement := self.state.agreement) is not None:
            k = "/".join(f"{one.last.values['k'][0]:.0f}" for one in self.state.chains)
            bar.set_postfix_str(f"K {k}, R-hat {agreement.worst_rhat:.3f}")

    def until_agreed(self, show: Callable[[], None]) -> str:
        """Advance the run, calling `show` now and then, and say why it stopped."""
        saving, stopped = _Timer(_SAVE_EVERY, _SAVE_EVERY), "agreed"
        with self.runtime.progress(
            "Sampling", unit=" sweeps", initial=self.state.plan.sweeps
        ) as bar:
            try:
                while True:
                    self.state = self.state._replace(
                        plan=self.state.plan.extended(self.sampling.draws)
                    )
                    if self.state.plan.phase == Phase.DONE:
                        break
                    if time.monotonic() >= self.deadline:
                        stopped = "max-time"
                        break
                    saving.when_due(self._save)
                    self.showing.when_due(show)
                    self._step()
                    self._report(bar)
            except KeyboardInterrupt:
                stopped = "interrupted"
        self._save()
        return stopped

    def _traces(self) -> list[Trace]:
        """The kept draws or, before there are any, the best partition of each search."""
        return self.state.kept or self._each(
            chain.first_draw, [(s.best,) for s in self.state.searches]
        )

    def peaks(self) -> list[Ints]:
        """The best partition of the units in a mode that each chain has drawn from."""
        partners = [one.partners for one in self.state.chains]
        partners = partners or [one.best.partners for one in self.state.searches]
        return self._each(chain.polish, list(zip(partners, self._traces(), strict=True)))

    def draws(self) -> Draws:
        """Of the units."""
        traces, scalars = self._traces(), self.problem.scalars
        values = np.array([trace.values for trace in traces])
        f = values["f"].copy()
        if scalars["sample_f"] and not scalars["groups"]:
            # With one population the chain's F follows a pseudo-prior. Its posterior is the prior.
            shape, scale = scalars["f_shape"], scalars["f_scale"]
            uniform = np.random.default_rng([self.seed, 0, 1]).random(f.shape[::-1]).T
            prior = scale * gammaincinv(shape, uniform * gammainc(shape, 1 / scale))
            f = np.where(values["k"] == 1, prior, f)
        labels = renumber(np.array([trace.labels for trace in traces]))
        return Draws(labels, values["log_posterior"].copy(), f, values["delta"].copy())

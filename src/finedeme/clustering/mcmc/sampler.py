"""Runs chains until they agree.

The run is a sequence of short steps. Each depends only on the state before it and on a seed
made from its number, so threads, workers and interruptions cannot change the result.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import gammainc, gammaincinv

from finedeme.clustering.convergence import assess
from finedeme.clustering.mcmc import atlas, chain
from finedeme.clustering.mcmc.checkpoint import Checkpoint
from finedeme.clustering.mcmc.plan import Plan
from finedeme.clustering.mcmc.replicas import Trace
from finedeme.clustering.mcmc.sweep import DELTA, LOG_POSTERIOR, F, K
from finedeme.clustering.model import Sampling
from finedeme.clustering.problem import Problem
from finedeme.clustering.result import Draws, renumber
from finedeme.clustering.search import search
from finedeme.clustering.starts import embed
from finedeme.data.arrays import Ints
from finedeme.execution.runtime import Runtime

_SAVE_EVERY = 2.0  # seconds, at the least
_BURN_IN = 50  # draws dropped after each adaptation
_CHARTS = 128
_OWN_CHARTS = 8  # that a chain adds to its own atlas at each attempt
_ATLAS_CELLS = 2_000_000


def _call(call: tuple[Any, ...]) -> Any:
    return call[0](*call[1:])


class Run:
    def __init__(
        self, problem: Problem, sampling: Sampling, start: Ints | None, seed: int, runtime: Runtime
    ) -> None:
        """Take up the stored run or, without one, search for each chain's start."""
        self.problem, self.sampling, self.seed, self.runtime = problem, sampling, seed, runtime
        self.deadline = time.monotonic() + sampling.max_time
        self.state = Checkpoint.restore(runtime, sampling.chains) or self._search(start)

    def each(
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

    def _search(self, start: Ints | None) -> Checkpoint:
        points, count = embed(self.problem), self.sampling.chains
        starts = [(points, None if number else start) for number in range(count)]
        chains = self.each(search, starts, step=0)
        kept = [one.best.rows(slice(0)) for one in chains]
        return Checkpoint(Plan.first(count), chains, kept)

    def _batch(self) -> int:
        """Draws that take a second or so, and several times as long as rebuilding the state."""
        replicas, n = self.state.chains[0].replicas, len(self.problem.units)
        k = len(np.unique(replicas.labels[0]))
        sweep = replicas.rates.sum() * (2 + k / 25) + len(replicas.heats) * k * k / 50
        return int(max(1e6, len(replicas.heats) * n * n / 50) / (sweep * self.state.plan.thin)) + 1

    def _sweep(self, draws: int) -> tuple[Checkpoint, list[Trace]]:
        state, thin = self.state, self.state.plan.thin
        sweeps = draws * thin
        moved = self.each(chain.sample, [(one, sweeps, thin) for one in state.chains])
        plan = state.plan._replace(sweeps=state.plan.sweeps + sweeps)
        return state._replace(plan=plan, chains=[m[0] for m in moved]), [m[1] for m in moved]

    def _burn_in(self) -> Checkpoint:
        count = min(self.state.plan.burn_in, self._batch())
        state, _ = self._sweep(count)
        return state._replace(plan=state.plan._replace(burn_in=state.plan.burn_in - count))

    def _survey(self) -> Checkpoint:
        """Chart where the chains have been: each for itself, or all for all."""
        plan, chains, kept = self.state
        cells = len(self.problem.units) * max(trace.values[:, K].max() for trace in kept)
        most = min(_CHARTS, math.ceil(_ATLAS_CELLS / cells))
        count = math.ceil(most / len(chains) if plan.shares_modes else min(_OWN_CHARTS, most / 2))
        seen = [trace.labels[::8] for trace in kept]
        if plan.shares_modes:
            seen = [np.concatenate(seen)] * len(chains)
        calls = zip(chains, kept, [count] * len(chains), seen, strict=True)
        charts = self.each(chain.survey, list(calls))
        if plan.shares_modes:
            atlases = [atlas.bind([chart for some in charts for chart in some])] * len(chains)
        else:
            older = (atlas.unbind(one.aids.atlas) for one in chains)
            atlases = [atlas.bind((a + b)[:most]) for a, b in zip(charts, older, strict=True)]
        chains = [
            replace(one, aids=one.aids._replace(atlas=own))
            for one, own in zip(chains, atlases, strict=True)
        ]
        return Checkpoint(plan._replace(surveys=plan.surveys - 1), chains, kept)

    def _tune(self) -> Checkpoint:
        plan, levels = self.state.plan, self.state.plan.levels(len(self.problem.units))
        chains = self.each(chain.tune, [(one, levels) for one in self.state.chains])
        burn_in = _BURN_IN
        if plan.attempt == 0:  # a sweep makes at least one proposal a visit
            visits = min(one.replicas.rates[0].sum() for one in chains)
            burn_in = max(burn_in, math.ceil(self.sampling.min_steps / visits))
        plan = plan._replace(tunings=plan.tunings - 1, burn_in=burn_in)
        return self.state._replace(plan=plan, chains=chains)

    def _draw(self) -> Checkpoint:
        plan = self.state.plan
        count = min(plan.owed, self._batch())
        state, draws = self._sweep(count)
        last = slice(-plan.window, None)
        kept = [old.then(new).rows(last) for old, new in zip(state.kept, draws, strict=True)]
        return state._replace(plan=state.plan._replace(owed=plan.owed - count), kept=kept)

    def _step(self) -> None:
        """The state is replaced whole, so Ctrl-C finds it either before the step or after."""
        steps = self._burn_in, self._survey, self._tune, self._draw
        state = next(step for step, due in zip(steps, self.state.plan, strict=False) if due)()
        self.state = state._replace(plan=state.plan._replace(step=state.plan.step + 1))

    def _look(self, bar: Any) -> None:
        draws, (before, _, kept) = self.draws(), self.state
        agreement = assess(draws)
        bar.set_postfix_str(
            f"K {'/'.join(map(str, draws.k[:, -1]))}, R-hat {agreement.worst_rhat:.3f}, "
            f"ESS {min(agreement.worst_ess, draws.f.size):.0f}"
        )
        plan = before.after(agreement, self.sampling.draws)
        if plan.thin > before.thin and plan.owed < plan.window:
            kept = [trace.rows(slice(plan.window % 2 + 1, None, 2)) for trace in kept]
        self.state = self.state._replace(plan=plan, kept=kept)

    def until_agreed(self) -> str:
        """Advance the run, and say why it stopped."""
        due, stopped, done = 0.0, "max-time", self.state.plan.sweeps
        with self.runtime.progress("Sampling", unit=" sweeps", initial=done) as bar:
            try:
                while stopped != "agreed":
                    if (now := time.monotonic()) > due:
                        self.state.save(self.runtime)
                        due = now + max(_SAVE_EVERY, 30 * (time.monotonic() - now))
                    if not self.state.plan.owed:
                        self._look(bar)
                        stopped = stopped if self.state.plan.owed else "agreed"
                    elif now < self.deadline:
                        self._step()
                        bar.update(self.state.plan.sweeps - bar.n)
                    else:
                        break
            except KeyboardInterrupt:
                stopped = "interrupted"
        self.state.save(self.runtime)
        return stopped

    def draws(self) -> Draws:
        """The kept draws of the units or, before there are any, where the chains stand."""
        kept = self.state.kept if len(self.state.kept[0].labels) else self._sweep(1)[1]
        values, scalars = np.array([trace.values for trace in kept]), self.problem.scalars
        f = values[..., F]
        if scalars["sample_f"] and not scalars["groups"]:
            # With one population the chain's F is a stand-in, and the posterior is the prior.
            shape, scale = scalars["f_shape"], scalars["f_scale"]
            uniform = np.random.default_rng([self.seed, 0, 1]).random(f.shape[::-1]).T
            prior = scale * gammaincinv(shape, uniform * gammainc(shape, 1 / scale))
            f = np.where(values[..., K] == 1, prior, f)
        labels = renumber(np.array([trace.labels for trace in kept]))
        return Draws(labels, values[..., LOG_POSTERIOR], f, values[..., DELTA])

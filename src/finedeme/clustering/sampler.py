"""Runs independent chains until they agree.

The run is a sequence of short steps. Each depends only on the state before it and on a seed
made from its number, so threads, workers and interruptions cannot change the result.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from scipy.special import gammainc, gammaincinv

from finedeme.arrays import Ints
from finedeme.clustering import chain as chains
from finedeme.clustering.agreement import Agreement, assess
from finedeme.clustering.chain import Chain
from finedeme.clustering.options import Model, Sampling
from finedeme.clustering.problem import Problem
from finedeme.clustering.replicas import Replicas, Trace
from finedeme.clustering.result import Draws, renumber
from finedeme.clustering.starts import embed, first_start
from finedeme.clustering.sweep import DELTA, LOG_POSTERIOR, F, K, Mix
from finedeme.runtime import Runtime

_LEVELS = (2, 4, 6, 8, 10, 12, 14)  # replicas a chain, at each attempt
_WINDOW = 2000  # draws of all chains on which agreement is first judged
_SLIDES = 2  # times that the window moves on by a quarter before it doubles in length
_SAVE_EVERY = 2.0  # seconds, at the least


@dataclass
class Progress:
    """Where the run stands. All counts are per chain."""

    step: int = 0
    attempt: int = 0
    tunings: int = 1
    """Still to do in this attempt, each followed by some burn-in."""
    burn_in: int = 0
    thin: int = 1
    window: int = 0
    owed: int = 0
    """Draws to make before the next look."""
    slides: int = 0
    sweeps: int = 0


@dataclass
class Run:
    problem: Problem
    model: Model
    sampling: Sampling
    seed: int
    runtime: Runtime
    mix: Mix = chains.SAMPLE
    at: Progress = field(default_factory=Progress)
    chains: list[Chain] = field(default_factory=list)
    kept: list[Trace] = field(default_factory=list)
    """Each chain's latest draws. All are from one fixed kernel once none are owed."""

    def each(self, function: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> list[Any]:
        """Call `function(problem, *arguments, rng)` for every chain."""
        seeds = np.random.SeedSequence([self.seed, self.at.step]).spawn(len(arguments))
        calls = [
            (function, self.problem, *more, np.random.default_rng(seed))
            for more, seed in zip(arguments, seeds, strict=True)
        ]
        return list(self.runtime.map(_call, calls))

    def begin(self, start: Ints | None) -> None:
        points, count = embed(self.problem), self.sampling.chains
        f, delta = self.model.f or 1e-3, 0.02 if self.model.delta is None else self.model.delta
        if len(self.problem.donated):
            delta = 0
        rng, starts = np.random.default_rng(self.seed), []
        for number in range(count):
            given = number == 0 and start is not None
            labels = start if given else first_start(self.problem, points, number, rng)
            starts.append((points, chains.unscored(self.problem.slots(labels), f, delta), given))
        self.chains = self.each(chains.search, starts)
        self.kept = [chain.best.rows(slice(0)) for chain in self.chains]
        window = max(_WINDOW // 4, _WINDOW // count)
        self.at = Progress(step=1, window=window, owed=window)

    def _batch(self) -> int:
        """Sweeps that take a second or so, and several times as long as rebuilding the state."""
        replicas, n = self.chains[0].replicas, len(self.problem.units)
        k = len(np.unique(replicas.labels[0]))
        sweep = replicas.rates.sum() * (2 + k / 25) + len(replicas.heats) * k * k / 50
        return int(max(5e5, len(replicas.heats) * n * n / 100) / sweep) + 1

    def advance(self) -> None:
        """One step. The state changes only once every chain has made it."""
        at, kept = replace(self.at), self.kept
        if at.burn_in:
            sweeps = min(at.burn_in, self._batch())
            moved, _ = self._sweep(sweeps, 0)
            at.burn_in -= sweeps
        elif at.tunings:
            levels = _LEVELS[min(at.attempt, len(_LEVELS) - 1)]
            moved = self.each(chains.tune, [(chain, levels) for chain in self.chains])
            sweeps, at.burn_in, at.tunings = 0, 50 * at.thin, at.tunings - 1
            if at.attempt == 0:
                proposals = min(chain.replicas.rates[0].sum() for chain in moved) * self.mix.hop
                at.burn_in = max(at.burn_in, math.ceil(self.sampling.min_steps / max(proposals, 1)))
        else:
            count = min(at.owed, self._batch() // at.thin + 1)
            sweeps = count * at.thin
            moved, draws = self._sweep(sweeps, at.thin)
            last = slice(-at.window, None)
            kept = [old.then(new).rows(last) for old, new in zip(kept, draws, strict=True)]
            at.owed -= count
        at.step, at.sweeps = at.step + 1, at.sweeps + sweeps
        self.at, self.chains, self.kept = at, list(moved), kept

    def _sweep(self, sweeps: int, thin: int) -> Any:
        arguments = [(chain, self.mix, sweeps, thin) for chain in self.chains]
        return zip(*self.each(_sweep, arguments), strict=True)

    def plan(self, agreement: Agreement) -> bool:
        """Decide what follows a look at the chains. Returns whether anything does."""
        at = replace(self.at)
        if agreement.agreed:
            at.owed = max(0, self.sampling.draws - at.window)
            at.window += at.owed
        elif at.slides < _SLIDES and not agreement.far:
            at.slides, at.owed = at.slides + 1, at.window // 4
        elif agreement.far and at.attempt < len(_LEVELS):
            at.attempt, at.tunings = at.attempt + 1, 2
            at.thin, at.slides, at.owed = 2 * at.thin, 0, at.window
        else:
            at.thin, at.slides, at.owed = 2 * at.thin, 0, at.window - at.window // 2
            self.kept = [trace.rows(slice(at.window % 2 + 1, None, 2)) for trace in self.kept]
        self.at = at
        return at.owed > 0

    def draws(self) -> Draws:
        """The kept draws or, before there are any, where the chains stand. Labels are slots."""
        kept = self.kept
        if not len(kept[0].labels):
            kept = [
                draw for _, draw in self.each(_sweep, [(c, self.mix, 1, 1) for c in self.chains])
            ]
        values = np.array([trace.values for trace in kept])
        f = values[..., F]
        if self.model.f is None and not len(self.problem.donated):
            # With one population the chain's F is a stand-in, and the posterior is the prior.
            shape, scale = self.model.f_prior
            uniform = np.random.default_rng([self.seed, 0, 1]).random(f.shape[::-1]).T
            prior = scale * gammaincinv(shape, uniform * gammainc(shape, 1 / scale))
            f = np.where(values[..., K] == 1, prior, f)
        labels = np.array([trace.labels for trace in kept])
        return Draws(renumber(labels), values[..., LOG_POSTERIOR], f, values[..., DELTA])

    def save(self) -> None:
        arrays: dict[str, Any] = {"progress": list(vars(self.at).values())}
        for number, (chain, kept) in enumerate(zip(self.chains, self.kept, strict=True)):
            parts = [*vars(chain.replicas).values(), chain.guides, *chain.best, *kept]
            arrays |= {f"{number}.{place}": part for place, part in enumerate(parts)}
        self.runtime.save("chains", arrays)

    def restore(self) -> bool:
        arrays = self.runtime.restore("chains")
        if arrays is None:
            return False
        self.at, size = Progress(*arrays["progress"].tolist()), len(fields(Replicas))
        for number in range(self.sampling.chains):
            parts = [arrays[f"{number}.{place}"] for place in range(size + 5)]
            guides, *traces = parts[size:]
            self.chains.append(Chain(Replicas(*parts[:size]), guides, Trace(*traces[:2])))
            self.kept.append(Trace(*traces[2:]))
        return True


def _call(call: tuple[Any, ...]) -> Any:
    return call[0](*call[1:])


def _sweep(
    problem: Problem, chain: Chain, mix: Mix, sweeps: int, thin: int, rng: np.random.Generator
) -> tuple[Chain, Trace]:
    return chain.run(problem, mix, np.ones(sweeps), rng, thin)


def sample(run: Run, start: Ints | None) -> str:
    """Advance the run until the chains agree, and say why it stopped."""
    began = due = time.monotonic()
    if not run.restore():
        run.begin(start)
    stopped = "max-time"
    with run.runtime.progress("Sampling", unit=" sweeps", initial=run.at.sweeps) as bar:
        try:
            while time.monotonic() - began < run.sampling.max_time or not run.at.owed:
                if run.at.owed:
                    run.advance()
                    bar.update(run.at.sweeps - bar.n)
                else:
                    draws = run.draws()
                    agreement = assess(draws)
                    bar.set_postfix_str(
                        f"K {'/'.join(map(str, draws.k[:, -1]))}, "
                        f"R-hat {agreement.worst_rhat:.3f}, ESS {agreement.worst_ess:.0f}"
                    )
                    if not run.plan(agreement):
                        stopped = "agreed"
                        break
                if (now := time.monotonic()) > due:
                    run.save()
                    due = now + max(_SAVE_EVERY, 30 * (time.monotonic() - now))
        except KeyboardInterrupt:
            stopped = "interrupted"
    run.save()
    return stopped

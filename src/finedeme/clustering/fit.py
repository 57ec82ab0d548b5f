"""The clustering stage from end to end."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from finedeme.clustering import coincidence
from finedeme.clustering.checks import c_of, check, check_sampling
from finedeme.clustering.convergence import Agreement, assess, disputes, rhat_by_chain
from finedeme.clustering.mcmc.plan import Phase
from finedeme.clustering.mcmc.sampler import Run
from finedeme.clustering.model import Model, Sampling
from finedeme.clustering.posterior import Partition, best_of
from finedeme.clustering.problem import prepare, start_of_units
from finedeme.clustering.result import Clustering, Draws, renumber
from finedeme.clustering.tree import left_to_right, merge_order, with_support
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.execution.runtime import Runtime

__all__ = ["check", "cluster", "summarise"]

_CANDIDATES = 10  # draws whose profile score is worth finding


def cluster(
    coancestry: Coancestry,
    model: Model,
    sampling: Sampling,
    *,
    seed: int,
    runtime: Runtime | None = None,
    provisional: Callable[[Clustering], None] | None = None,
) -> Clustering:
    """Sample partitions until the chains agree or time runs out, and summarise them.

    A long run calls `provisional` now and then with the result so far.
    """
    runtime = runtime or Runtime()
    check_sampling(sampling, len(coancestry.names))
    problem, unit_of = prepare(coancestry, model)
    problem = replace(problem, flows=runtime.share("flows", problem.flows.get()))
    run = Run(problem, sampling, start_of_units(sampling.start, unit_of, problem), seed, runtime)
    del problem

    def result(stopped: str) -> Clustering:
        draws, peaks, plan = run.draws(), run.peaks(), run.state.plan
        agreement = run.state.agreement if plan.phase == Phase.DONE else None
        if model.forced:
            draws = draws._replace(labels=renumber(draws.labels[..., unit_of]))
        candidates = [peak[unit_of] for peak in peaks]
        # The peaks rank by a density, which puts one population lower than the profile score does.
        labels = best_of(coancestry, [*draws.labels[draws.k == 1][:1], *candidates], model)
        found = _summarise(coancestry, model, draws, labels, None, agreement or assess(draws))
        kind = "pooled" if plan.pooled else "independent"
        count = draws.f.shape[1]
        rows = np.linspace(count - 1, 0, min(count, sampling.draws)).round().astype(int)[::-1]
        effort = {"sweeps": plan.sweeps, "sweeps_per_draw": plan.thin, "rounds": plan.round + 1}
        found = _judged(found, kind if agreement else "none", agreement is not None, stopped)
        return replace(
            found,
            draws=Draws._make(values[:, rows] for values in draws),
            seed=seed,
            diagnostics=found.diagnostics | effort | {"shared_modes": plan.pooled},
        )

    return result(run.until_agreed(lambda: provisional and provisional(result("running"))))


def summarise(
    coancestry: Coancestry,
    model: Model,
    draws: Draws,
    *,
    seed: int | None = None,
    labels: Ints | None = None,
    merges: Ints | None = None,
) -> Clustering:
    """The estimates and tree for any draws.

    `labels` fixes the estimate, which is otherwise the best draw. `merges` fixes its tree.
    """
    check(coancestry, model)
    if labels is None:
        likeliest = np.argsort(draws.log_posterior, axis=None)[::-1][:_CANDIDATES]
        pooled = draws.labels.reshape(-1, len(coancestry.names))
        labels = best_of(coancestry, list(pooled[likeliest]), model)
    agreement = assess(draws)
    found = replace(_summarise(coancestry, model, draws, labels, merges, agreement), seed=seed)
    converged = agreement.agreed and len(draws.f) > 1
    return _judged(found, "independent" if agreement.agreed else "none", converged, "imported")


def _judged(found: Clustering, agreement: str, converged: bool, stopped: str) -> Clustering:
    if agreement != "none" and len(found.draws.f) == 1:
        agreement = "one-chain"
    diagnostics: dict[str, Any] = found.diagnostics | {"agreement": agreement, "stopped": stopped}
    if not converged:
        diagnostics |= disputes(found.draws, found.labels, found.names)
    return replace(found, converged=converged, diagnostics=diagnostics)


def _summarise(
    coancestry: Coancestry,
    model: Model,
    draws: Draws,
    labels: Ints,
    merges: Ints | None,
    agreement: Agreement,
) -> Clustering:
    c, pooled = c_of(coancestry, model), draws.labels.reshape(-1, len(coancestry.names))
    labels = np.asarray(renumber(labels) if merges is None else labels, int)
    partition = Partition.of(coancestry, labels, model, c)
    profile = partition.profile()
    continents = (group.members[0] for group in model.forced if group.continent)
    outside = tuple(int(labels[coancestry.names.index(name)]) for name in continents)
    if merges is None:
        merges = merge_order(coancestry, labels, partition, profile, outside)
        labels, merges, outside = left_to_right(labels, merges, outside)
    sums = coincidence.population_sums(pooled, labels)
    return Clustering(
        names=coancestry.names,
        labels=labels,
        concordant=coincidence.concordant(pooled, labels, sums),
        certainty=coincidence.certainty(pooled, labels, sums),
        profile_score=profile.score,
        f=profile.f,
        delta=profile.delta,
        model=replace(model, c=c),
        tree=with_support(merges, labels, sums, outside),
        draws=draws,
        converged=False,
        seed=None,
        diagnostics=agreement._asdict() | {"rhat_by_chain": rhat_by_chain(draws.log_posterior)},
    )

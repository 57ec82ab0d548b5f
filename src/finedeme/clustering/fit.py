"""The clustering stage from end to end."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from finedeme.clustering import coincidence
from finedeme.clustering.checks import check, check_sampling
from finedeme.clustering.convergence import assess
from finedeme.clustering.mcmc.sampler import Run
from finedeme.clustering.model import Model, Sampling
from finedeme.clustering.posterior import Partition, best_of
from finedeme.clustering.problem import Problem, labels_of_units, prepare
from finedeme.clustering.result import Clustering, Draws, renumber
from finedeme.clustering.search import polish
from finedeme.clustering.tree import left_to_right, merge_order, with_support
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime

__all__ = ["check", "cluster", "summarise"]

_LEAST_F = 1e-12  # below this, rounding in the cached terms reaches a hundredth of a nat


def _start_of_units(start: Ints | None, unit_of: Ints, problem: Problem) -> Ints | None:
    if start is None:
        return None
    labels = problem.slots(labels_of_units(start, unit_of))
    if problem.fixed_k not in (0, k := len(np.unique(labels))):
        raise InputError(f"the starting partition has {k} populations, but K is {problem.fixed_k}")
    return labels


def cluster(
    coancestry: Coancestry,
    model: Model,
    sampling: Sampling,
    *,
    seed: int,
    runtime: Runtime | None = None,
    provisional: Callable[[Clustering], None] | None = None,
) -> Clustering:
    """Sample partitions until the chains agree or time runs out, and summarise them."""
    runtime = runtime or Runtime()
    check_sampling(sampling, len(coancestry.names))
    if (model.f or 1) < _LEAST_F:
        raise InputError(f"a fixed F must be at least {_LEAST_F:g} for sampling, not {model.f}")
    problem, unit_of = prepare(coancestry, model)
    problem = replace(problem, flows=runtime.share("flows", problem.flows.get()))
    start = _start_of_units(sampling.start, unit_of, problem)
    run = Run(problem, sampling, start, seed, runtime)
    stopped = run.until_agreed()
    draws = run.draws()
    peaks = run.each(polish, [(chain,) for chain in run.state.chains])
    effort: dict[str, Any] = {
        "stopped": stopped,
        "sweeps": run.state.plan.sweeps,
        "sweeps_per_draw": run.state.plan.thin,
    }
    effort["temperatures"] = (1 / run.state.chains[0].replicas.heats).round(3).tolist()
    effort["shared_modes"] = run.state.plan.shares_modes
    del run, problem  # the largest arrays

    if model.forced:
        draws = draws._replace(labels=renumber(draws.labels[..., unit_of]))
    labels = best_of(coancestry, [peak[unit_of] for peak in peaks], model)
    result = summarise(coancestry, model, draws, seed=seed, labels=labels)
    count = draws.f.shape[1]
    rows = np.linspace(count - 1, 0, min(count, sampling.draws)).round().astype(int)[::-1]
    return replace(
        result,
        draws=Draws._make(values[:, rows] for values in draws),
        converged=stopped == "agreed",
        diagnostics=result.diagnostics | effort,
    )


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
    c = check(coancestry, model)
    pooled = draws.labels.reshape(-1, len(coancestry.names))
    if labels is None:
        likeliest = np.argsort(draws.log_posterior, axis=None)[::-1][:10]
        labels = best_of(coancestry, list(pooled[likeliest]), model)
    labels = np.asarray(renumber(labels) if merges is None else labels, int)
    partition = Partition.of(coancestry, labels, model, c)
    profile = partition.profile()
    continents = (group.members[0] for group in model.forced if group.continent)
    outside = tuple(int(labels[coancestry.names.index(name)]) for name in continents)
    if merges is None:
        merges = merge_order(partition, profile, outside)
        labels, merges, outside = left_to_right(labels, merges, outside)
    sums = coincidence.population_sums(pooled, labels)
    agreement = assess(draws, always_gap=True)
    diagnostics: dict[str, Any] = agreement._asdict() | {"stopped": "imported"}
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
        converged=agreement.agreed and len(draws.f) > 1,
        seed=seed,
        diagnostics=diagnostics,
    )

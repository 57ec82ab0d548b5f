"""The nested analysis from end to end."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from finedeme.clustering import fit
from finedeme.clustering.checks import check, check_sampling
from finedeme.clustering.convergence import disputes, rhat_by_chain
from finedeme.clustering.model import Model, Sampling
from finedeme.clustering.posterior import Partition
from finedeme.clustering.result import Clustering, Draws, renumber
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.data.evidence import Evidence, Group
from finedeme.errors import InputError
from finedeme.evidence.alleles import Alleles
from finedeme.evidence.division import Divider, Problem
from finedeme.evidence.finder import Finder, split
from finedeme.evidence.forks import Forks
from finedeme.evidence.groups import LEVEL, Tester
from finedeme.evidence.likeness import FromDonors, Likeness, Painted
from finedeme.evidence.nesting import Nesting
from finedeme.evidence.rejoining import Comparer
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import indices
from finedeme.io.study import Study

_SITES_BESIDE_LENGTHS = 30_000  # for small groups and outside likeness alone
_AGREEMENTS = ("none", "one-chain", "pooled", "independent")
_STOPS = ("interrupted", "running", "max-time", "agreed")


def cluster(
    coancestry: Coancestry,
    model: Model,
    sampling: Sampling,
    *,
    seed: int,
    runtime: Runtime | None = None,
    study: Callable[[], Study],
    provisional: Callable[[Clustering], None] | None = None,
) -> Clustering:
    """Divide every group that fails the shuffle test, at its own c, and summarise the whole."""
    runtime = runtime or Runtime()
    check(coancestry, model)
    check_sampling(sampling, len(coancestry.names))
    if sampling.start is not None and model.k not in (None, k := len(np.unique(sampling.start))):
        raise InputError(f"the starting partition has {k} populations, but K is {model.k}")
    deadline = time.monotonic() + sampling.max_time
    likeness, alleles, summary = _sources(coancestry, study, runtime)
    finder = _finder(coancestry, model, likeness, alleles, seed)
    whole = _Whole(coancestry, model, sampling, seed)

    def sample(number: int, problem: Problem) -> Clustering:
        def show(found: Clustering) -> None:
            split(nesting := finder.nesting.copy(), number, problem, found, 1)
            assert provisional is not None
            provisional(whole.summarise(nesting, [*whole.runs, found]))

        if whole.stopped(whole.runs) == "interrupted":
            raise KeyboardInterrupt
        left = max(0.0, deadline - time.monotonic())
        whole.runs.append(
            fit.cluster(
                problem.matrix,
                problem.model,
                replace(sampling, max_time=left, start=problem.labels),
                seed=int(finder.tester.rng(problem.sampled).integers(2**31)),
                runtime=runtime.within(f"group-{finder.tester.key(problem.sampled)}"),
                provisional=show if provisional else None,
            )
        )
        return whole.runs[-1]

    try:
        finder.divide(sample, sampling.start)
        if whole.stopped(whole.runs) == "interrupted":
            raise KeyboardInterrupt
        finder.rejoin()
        finder.set_apart_small()
        finder.rejoin()
        if model.k is not None:
            finder.divide_into(model.k, sample)
            whole.merge_into(model.k, finder.nesting)
        result = whole.summarise(finder.nesting, whole.runs)
        return replace(result, evidence=_evidence(finder, result, summary))
    except KeyboardInterrupt:
        return whole.summarise(finder.nesting, whole.runs, interrupted=True)


def _sources(
    coancestry: Coancestry, study: Callable[[], Study], runtime: Runtime
) -> tuple[Likeness, Alleles | None, str]:
    """What likeness is measured on, the genotypes if they are there, and the name of the first."""
    blocks, linked = coancestry.blocks, coancestry.lengths is not None
    if coancestry.donors is not None and blocks is not None:
        return FromDonors(blocks), None, "donors"
    try:
        genotypes = study()
    except InputError as error:
        if blocks is None:
            raise
        runtime.say(f"Testing on the stored painting alone, which may miss small groups: {error}")
        return Painted(blocks), None, "lengths" if linked else "counts"
    if linked and blocks is not None:
        lengths = Painted(blocks)
        alleles = Alleles.of(genotypes, coancestry.names, _SITES_BESIDE_LENGTHS, lengths.blocks)
        return lengths, alleles, "lengths"
    alleles = Alleles.of(genotypes, coancestry.names)
    return alleles, alleles, "genotypes"


def _finder(
    coancestry: Coancestry, model: Model, likeness: Likeness, alleles: Alleles | None, seed: int
) -> Finder:
    names = coancestry.names
    forced = {member for group in model.forced for member in group.members}
    held = set(coancestry.quality.held_out).intersection(names) - forced
    free = len(names) - len(held) - len(forced) + len(model.forced)
    if free < max(model.k or 0, 1 + sum(group.continent for group in model.forced)):
        held = set()
    members = np.flatnonzero([name not in held for name in names])
    outside = likeness if isinstance(likeness, FromDonors) else alleles
    tester = Tester(likeness, outside, len(members), seed)
    units = tuple(group for group in model.forced if not group.continent)
    nesting = Nesting(
        tester, [np.sort(indices(names, unit.members)) for unit in units], {0: members}
    )
    continents = [
        nesting.lift(np.sort(indices(names, group.members)), members[:0])
        for group in model.forced
        if group.continent
    ]
    comparer = Comparer(coancestry, tester, alleles, nesting.groups[0])
    return Finder(
        Divider(tester, comparer, names, replace(model, forced=units)), nesting, continents
    )


class _Whole:
    """Makes one clustering of the groups' runs."""

    def __init__(self, coancestry: Coancestry, model: Model, sampling: Sampling, seed: int) -> None:
        self.coancestry, self.model, self.sampling, self.seed = coancestry, model, sampling, seed
        self.runs: list[Clustering] = []

    @staticmethod
    def stopped(runs: list[Clustering]) -> str:
        return min((run.diagnostics["stopped"] for run in runs), key=_STOPS.index, default="agreed")

    def _fit(self, labels: Ints, draws: Draws) -> Clustering:
        model = replace(self.model, k=None)  # an unfinished run has other numbers of populations
        found = fit.summarise(self.coancestry, model, draws, seed=self.seed, labels=labels)
        return replace(found, model=replace(found.model, k=self.model.k))

    def merge_into(self, k: int, nesting: Nesting) -> None:
        """As the tree would."""
        if len(nesting.groups) > k:
            numbers = nesting.compose(len(self.coancestry.names), 1, 0)[0]
            nothing = np.zeros((1, 1))
            found = self._fit(numbers, Draws(renumber(numbers)[None, None], *[nothing] * 3))
            cut = found.tree.cut(k)[found.labels]
            for label in range(k):
                nesting.join(np.unique(numbers[cut == label]).tolist())

    def summarise(
        self, nesting: Nesting, runs: list[Clustering], interrupted: bool = False
    ) -> Clustering:
        chains = self.sampling.chains
        count = min((run.draws.f.shape[1] for run in runs), default=self.sampling.draws)
        numbers, drawn = nesting.compose(len(self.coancestry.names), chains, count)
        if self.model.k is not None:
            _keep_every_population(numbers, drawn)
        heights = sum(
            (run.draws.log_posterior[:, :count] for run in runs), np.zeros((chains, count))
        )
        f, delta = (
            (values[:, :count] for values in runs[0].draws[2:]) if runs else (heights, heights)
        )
        found = self._fit(numbers, Draws(renumber(drawn), heights, f, delta))
        if not runs:
            partition = Partition.of(self.coancestry, found.labels, found.model, found.model.c or 1)
            values = partition.log_posterior(found.f, found.delta), found.f, found.delta
            found = replace(found, draws=Draws(found.draws.labels, *(heights + v for v in values)))
        diagnostics = self._diagnostics(runs, interrupted)
        diagnostics["rhat_by_chain"] = rhat_by_chain(found.draws.log_posterior)
        if diagnostics["stopped"] != "agreed":
            diagnostics |= disputes(found.draws, found.labels, found.names)
        return replace(found, converged=diagnostics["stopped"] == "agreed", diagnostics=diagnostics)

    def _diagnostics(self, runs: list[Clustering], interrupted: bool) -> dict[str, Any]:
        """The worst of any group. Where nothing was divided, there was nothing to disagree on."""
        each = [run.diagnostics for run in runs]

        def worst(key: str, choose: Callable[..., Any]) -> dict[str, float | None]:
            return {
                name: choose(
                    (v for one in each if (v := one[key].get(name)) is not None), default=None
                )
                for name in ("log_posterior", "k", "f", "delta")
            }

        best = "independent" if self.sampling.chains > 1 else "one-chain"
        agreements = [best, *(one["agreement"] for one in each), *["none"] * interrupted]
        return {
            "rhat": worst("rhat", max),
            "ess": worst("ess", min),
            "coincidence_gap": max((one["coincidence_gap"] or 0.0 for one in each), default=0.0),
            "agreement": min(agreements, key=_AGREEMENTS.index),
            "stopped": "interrupted" if interrupted else self.stopped(runs),
            "sweeps": sum(one["sweeps"] for one in each),
            "sampled_groups": len(runs),
        }


def _keep_every_population(numbers: Ints, drawn: Ints) -> None:
    """Under a fixed K, a population that a draw lacks gets its members back."""
    populations = np.unique(numbers)
    for row in drawn.reshape(-1, len(numbers)):
        while len(lost := np.setdiff1d(populations, row)):
            members = np.isin(numbers, lost)
            row[members] = numbers[members]


def _evidence(finder: Finder, result: Clustering, summary: str) -> Evidence:
    labels = result.labels
    populations = sorted(finder.nesting.groups.values(), key=lambda members: labels[members[0]])
    forks = Forks(finder.comparer, populations, result.tree)
    gradients, positions = forks.gradients(labels)
    groups = tuple(
        Group(tuple(np.unique(labels[one.members]).tolist()), len(one.members), *one[1:])
        for one in finder.tested
    )
    blocks = finder.tester.likeness.blocks
    return Evidence(blocks, forks.of_tree(), groups, gradients, LEVEL, summary, positions)

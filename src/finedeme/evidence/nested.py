"""The nested analysis from end to end."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from finedeme.clustering import fit
from finedeme.clustering.checks import check, check_sampling
from finedeme.clustering.model import Model, Sampling
from finedeme.clustering.result import Clustering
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
from finedeme.evidence.whole import Whole
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import indices
from finedeme.io.study import Study

_SITES_BESIDE_LENGTHS = 30_000  # for small groups and outside likeness alone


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
    whole = Whole(coancestry, model, sampling, seed)

    def sample(number: int, problem: Problem) -> Clustering:
        def show(found: Clustering) -> None:
            split(nesting := finder.nesting.copy(), number, problem, found, 1)
            assert provisional is not None
            provisional(whole.summarise(nesting, [*whole.runs, found]))

        if whole.stopped(whole.runs) == "interrupted":
            raise KeyboardInterrupt
        key = finder.tester.key(problem.sampled)
        left = max(0.0, deadline - time.monotonic())
        whole.runs.append(
            fit.cluster(
                problem.matrix,
                problem.model,
                replace(sampling, max_time=left, start=problem.labels),
                seed=int(finder.tester.rng(problem.sampled).integers(2**31)),
                runtime=runtime.within(
                    f"group-{key}-{problem.verdict.view.basis}-{problem.model.k}"
                ),
                provisional=show if provisional else None,
            )
        )
        return whole.runs[-1]

    try:
        with runtime.progress("Testing", finder.tester.samples, unit=" samples") as bar:
            finder.divide(sample, sampling.start, bar.update)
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

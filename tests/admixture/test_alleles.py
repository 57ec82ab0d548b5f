"""Proportions and hybrids without phase, on independent loci whose truth is exact."""

import numpy as np
import pytest

from finedeme.admixture.ancestry import find_ancestry
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci
from finedeme.io.study import Study
from finedeme.options.painting import PaintOptions

LOCI = 5000


def frequencies(rng, count, fst, alleles=2):
    """Populations x loci x alleles."""
    common = rng.dirichlet(np.ones(alleles), LOCI)
    drawn = rng.gamma(common * (1 - fst) / fst + 1e-3, size=(count, LOCI, alleles)) + 1e-300
    return drawn / drawn.sum(axis=2, keepdims=True)


def people(rng, populations, count, first, second=None):
    """Loci x people x 2, with each copy from these shares of the populations."""
    copies = [
        np.tensordot(shares, populations, 1).cumsum(axis=1) for shares in (first, second or first)
    ]
    return np.stack(
        [(rng.random((LOCI, count, 1)) > p[:, None, :-1]).sum(axis=2) for p in copies], axis=2
    )


def ancestry(panel, targets, labels=()):
    calls = np.hstack([*panel, *targets]).astype(np.int8)
    names = [f"s{n}" for n in range(calls.shape[1])]
    sources = [f"S{k}" for k, donors in enumerate(panel) for _ in range(donors.shape[1])]
    study = Study("unlinked", "", Loci.of_snps(names, [calls]))
    groups = dict(zip(names[len(sources) :], labels, strict=False))
    return find_ancestry(
        study, dict(zip(names, sources, strict=False)), groups, PaintOptions(), Runtime(1)
    )


@pytest.mark.parametrize("alleles", [2, 6])
def test_small_unequal_sources_give_unbiased_shares_and_honest_intervals(alleles):
    rng = np.random.default_rng(1)
    populations = frequencies(rng, 3, 0.03, alleles)
    panel = [
        people(rng, populations, n, own)
        for n, own in zip((5, 15, 40), np.eye(3).tolist(), strict=True)
    ]
    truths = [[0.5, 0.3, 0.2], [1, 0, 0]]
    targets = [people(rng, populations, 60, shares) for shares in truths]
    targets[0][rng.random((LOCI, 60)) < 0.3] = -1
    found = ancestry(panel, targets, np.repeat(["mixed", "pure"], 60))
    truth, (_, low, high) = np.repeat(truths, 60, axis=0), found.proportions
    assert 0.9 < np.mean((low <= truth) & (truth <= high)) < 0.995
    assert found.group_proportions.value == pytest.approx(np.array(truths), abs=0.06)
    assert found.unexplained.mean() < 0.05


@pytest.mark.parametrize("alleles", [2, 6])
def test_hybrid_classes_and_a_missing_source(alleles):
    rng = np.random.default_rng(2)
    populations = frequencies(rng, 3, 0.3, alleles)
    a, b, c, half = [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0]
    panel = [people(rng, populations, 8, own) for own in (a, b)]
    crosses = [(a, a), (a, b), (half, half), (a, half), (c, c)]
    targets = [people(rng, populations, 10, *parents) for parents in crosses]
    found = ancestry(panel, [*targets, np.full((LOCI, 1, 2), -1)])
    index, unlike = (
        each.value[:40].reshape(4, 10).mean(axis=1)
        for each in (found.hybrid_index, found.heterozygosity)
    )
    assert index == pytest.approx([0, 0.5, 0.5, 0.25], abs=0.03)
    assert unlike == pytest.approx([0, 1, 0.5, 0.5], abs=0.08)
    assert found.unexplained[:40].sum() <= 2 and found.unexplained[40:50].all()
    assert np.isnan(found.proportions.value[50]).all() and not found.unexplained[50]


def test_duplicated_donors_do_not_make_pure_targets_look_mixed():
    rng = np.random.default_rng(3)
    populations = frequencies(rng, 2, 0.02)
    first, second = (people(rng, populations, 12, own) for own in ([1, 0], [0, 1]))
    found = ancestry([np.hstack([first, first]), second], [people(rng, populations, 30, [1, 0])])
    assert found.group_proportions.value[0, 0] > 0.93
    assert found.donors == (24, 12) and "Did without 12 donors" in found.notes[0]

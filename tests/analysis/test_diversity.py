import itertools

import allel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finedeme.analysis import diversity as module
from finedeme.analysis.diversity import diversity
from finedeme.io.loci import Loci


class Genotyped:
    """As much of a study as the statistics use."""

    def __init__(self, calls):
        self.names = tuple(f"s{i}" for i in range(calls.shape[1]))
        self.loci = lambda: Loci.of_snps(self.names, [calls])


def drifted(sizes, fst, loci=2000, copies=2, alleles=2, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    ancestral = rng.dirichlet(np.full(alleles, 3), loci)
    weights = rng.gamma(ancestral[:, None] * (1 - fst) / fst, size=(loci, len(sizes), alleles))
    bounds = np.cumsum(weights / weights.sum(axis=2, keepdims=True), axis=2)[:, labels, None, :-1]
    draws = rng.uniform(size=(loci, len(labels), copies, 1))
    return (draws > bounds).sum(axis=3).astype(np.int8), labels


@pytest.mark.parametrize("alleles", [2, 5])
def test_equal_samples_give_weir_and_cockerhams_fst(alleles):
    calls, labels = drifted([12, 12, 12], 0.08, alleles=alleles)
    found = diversity(Genotyped(calls), labels)
    for a, b in itertools.combinations(range(3), 2):
        members = [np.flatnonzero(labels == a), np.flatnonzero(labels == b)]
        among, between, within = allel.weir_cockerham_fst(calls, members)
        expected = among.sum() / (among + between + within).sum()
        assert found.fst.value[a, b] == found.fst.value[b, a] == pytest.approx(expected, rel=1e-5)


def test_unequal_samples_with_gaps_match_hudsons_fst_and_its_jackknife():
    calls, labels = drifted([40, 9], 0.05, loci=5000)
    calls[np.random.default_rng(1).uniform(size=calls.shape[:2]) < 0.1] = -1
    found = diversity(Genotyped(calls), labels)
    genotypes = allel.GenotypeArray(calls)
    counts = [genotypes.count_alleles(subpop=np.flatnonzero(labels == a)) for a in (0, 1)]
    fst, error, *_ = allel.average_hudson_fst(*counts, blen=200)
    assert found.fst.value[0, 1] == pytest.approx(fst, abs=1e-3)
    assert (found.fst.high - found.fst.low)[0, 1] == pytest.approx(2 * 2.064 * error, rel=0.1)
    first = genotypes[:, labels == 0]
    assert found.observed[0] == pytest.approx(allel.heterozygosity_observed(first).mean())
    assert found.expected[0] == pytest.approx(
        allel.mean_pairwise_difference(counts[0]).mean(), rel=2e-3
    )


@pytest.mark.parametrize("kind", ["haploid", "selfed", "tetraploid", "mixed"])
def test_fst_is_the_drift_at_any_ploidy_and_inbreeding(kind):
    calls, labels = drifted([6, 6], 0.1, loci=8000, copies=1 if kind == "haploid" else 4)
    if kind == "selfed":
        calls = calls[..., [0, 0]]
    if kind == "mixed":
        calls[:, ::2, 2:] = -2
    found = diversity(Genotyped(calls), labels)
    assert found.fst.value[0, 1] == pytest.approx(0.1, abs=0.012)
    fis = {"haploid": np.nan, "selfed": 1}.get(kind, 0)
    np.testing.assert_allclose(found.fis.value, fis, atol=0.015)


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_matches_counting_every_pair_of_copies(seed, copies):
    calls = np.random.default_rng(seed).integers(-1, 3, (6, 7, copies))
    labels = np.array([0, 1, 0, 1, 0, 1, 0])

    def differ(pairs):
        return np.mean([np.mean(x[:, None] != y) for x, y in pairs])

    excess = total = 0
    for locus in calls:
        sides = [[c[c >= 0] for c in locus[labels == a] if c.max() >= 0] for a in (0, 1)]
        if min(map(len, sides)) > 1:
            between = differ(itertools.product(*sides))
            excess += between - np.mean([differ(itertools.combinations(s, 2)) for s in sides])
            total += between
    found = diversity(Genotyped(calls), labels)
    assert found.fst.value[0, 1] == pytest.approx(excess / total, abs=1e-6)


def test_relatives_donors_and_lone_samples_are_not_counted():
    calls, labels = drifted([5, 5, 1], 0.1, loci=300)
    plain = diversity(Genotyped(calls), labels)
    study = Genotyped(np.concatenate([calls, calls[:, :2]], axis=1))
    found = diversity(study, np.append(labels, 0), names=study.names[:-1], held_out=["s11"])
    np.testing.assert_array_equal(found.fst.value, plain.fst.value)
    assert found.sizes.tolist() == [5, 5, 1]
    assert np.isnan(found.fst.value[2]).all() and np.isnan(found.expected[2])
    assert found.observed[2] == pytest.approx(np.mean(calls[:, 10, 0] != calls[:, 10, 1]))


def test_a_large_study_is_thinned_evenly(monkeypatch):
    calls, labels = drifted([5, 5], 0.1, loci=1000)
    expected = diversity(Genotyped(calls[::3]), labels)
    monkeypatch.setattr(module, "MOST_CALLS", 4000)
    found = diversity(Genotyped(calls), labels)
    assert found.loci == 334
    np.testing.assert_allclose(found.fst, expected.fst)

"""Divisions that rest on a few loci are found, and real populations are left alone."""

import numpy as np
import pytest
from quality.planted import RUNTIME, child, demes, surveyed, with_gaps
from stages import read

from finedeme.options.painting import PaintOptions
from finedeme.quality import divisions
from finedeme.quality.check import check
from finedeme.quality.divisions import find_divisions


def sex_linked(rng, calls, males):
    loci = np.sort(rng.choice(len(calls), len(calls) // 50, replace=False))
    calls[loci] = 0
    calls[np.ix_(loci, males)] = [0, 1]
    return loci


def parts(labels):
    return {tuple(np.flatnonzero(labels == label)) for label in np.unique(labels)}


@pytest.mark.parametrize(
    ("sizes", "fst", "males", "gaps"),
    [
        ((48,), 0, np.arange(24), 0),
        ((100,), 0, np.arange(12), 0),
        ((40, 40), 0.3, np.arange(0, 80, 2), 0.3),
        ((50, 50), 0.3, np.r_[:35, 50:65], 0),  # unequal sex ratios
        ((50, 50), 0.3, np.arange(25), 0),  # sex-linked in one species only
        ((5,) * 20, 0.1, np.arange(0, 100, 2), 0),
    ],
)
def test_sex_linked_loci(sizes, fst, males, gaps):
    rng = np.random.default_rng(1)
    calls = demes(rng, sizes, fst=fst)
    loci = sex_linked(rng, calls, males)
    (found,) = find_divisions(surveyed(with_gaps(rng, calls, gaps)))
    assert parts(found.groups) == parts(np.isin(np.arange(sum(sizes)), males))
    assert np.isin(loci, found.loci).all()
    assert len(found.loci) < 1.2 * len(loci)


def test_an_inversion_and_sex_together():
    rng = np.random.default_rng(1)
    calls = demes(rng, (40, 40), fst=0.1)
    sex_linked(rng, calls, np.arange(0, 80, 2))
    calls[500:620] = turned = rng.random((80, 2)) < 0.5
    inversion, sex = sorted(find_divisions(surveyed(calls)), key=lambda d: -d.groups.max())
    assert parts(inversion.groups) == parts(turned.sum(axis=1))
    assert inversion.loci.tolist() == list(range(500, 620))
    assert parts(sex.groups) == parts(np.arange(80) % 2)


@pytest.mark.parametrize(("share", "swapped"), [(0.01, True), (0.05, False)])
def test_errors_in_a_batch(share, swapped):
    rng = np.random.default_rng(1)
    calls = demes(rng, (60,))
    spoilt = rng.random(len(calls)) < share
    major = calls[spoilt].mean(axis=(1, 2), keepdims=True) > 0.5
    calls[spoilt, :30] = 1 - calls[spoilt, :30] if swapped else major
    (found,) = find_divisions(surveyed(calls))
    assert parts(found.groups) == parts(np.arange(60) < 30)
    assert spoilt[found.loci].mean() > 0.7


def test_a_sample_of_a_large_study_finds_everyones_group_and_every_locus(monkeypatch):
    monkeypatch.setattr(divisions, "SAMPLES", 50)
    monkeypatch.setattr(divisions, "CELLS", 100_000)
    rng = np.random.default_rng(1)
    calls = demes(rng, (150,))
    males = rng.random(150) < 0.5
    loci = sex_linked(rng, calls, np.flatnonzero(males))
    (found,) = find_divisions(surveyed(calls))
    assert parts(found.groups) == parts(males)
    assert np.isin(loci, found.loci).all()


@pytest.mark.parametrize(("sites", "fixed", "fst"), [(360, 60, 0.1), (4000, 40, 0.015)])
def test_populations_with_fixed_differences_stay(sites, fixed, fst):
    for seed in range(3):
        calls = demes(np.random.default_rng(seed), (25, 25), sites, fst)
        calls[:: sites // fixed] = (np.arange(50) < 25)[:, None]
        assert not find_divisions(surveyed(calls))


@pytest.mark.parametrize(
    ("sizes", "fst"),
    [
        ((48,), 0),
        ((30, 30), 0.003),
        ((120,) * 5, 0.03),
        ((30, 30), 0.3),
        ((15,) * 4, 0.95),
        ((50, 5, 5), (0, 0.2, 0.6)),
    ],
)
def test_nothing_is_found_in_clean_studies(sizes, fst):
    for seed in range(3):
        assert not find_divisions(surveyed(demes(np.random.default_rng(seed), sizes, fst=fst)))


def test_a_family_is_no_local_division():
    rng = np.random.default_rng(1)
    calls = demes(rng)
    for k in range(6):
        calls[:, k] = child(rng, calls[:, -1], calls[:, -2])
    assert not find_divisions(surveyed(calls))


@pytest.mark.parametrize("seed", range(4))
def test_a_batch_that_draws_two_species_together(seed):
    rng = np.random.default_rng(seed)
    calls = demes(rng, (48, 48), fst=0.3)
    spoilt = rng.random(len(calls)) < 0.05
    calls[spoilt, ::2] = calls[spoilt].mean(axis=(1, 2), keepdims=True) > 0.5
    found = find_divisions(surveyed(calls))
    named = {sample for each in found for sample in min(parts(each.groups), key=len)}
    assert named == set(range(1, 96, 2))  # in each species, those who kept their own alleles


def test_a_corals_second_lineage_is_real(shared):
    study = read([shared / "data/rad/real/palythoa.haplotypes.tsv"], PaintOptions(), RUNTIME)
    found = check(study, PaintOptions(), RUNTIME)[1].local_divisions
    assert not [each for each in found if "158FFSPtu" in each.groups[0]]

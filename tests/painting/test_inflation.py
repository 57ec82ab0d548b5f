"""The factors of c, against noise whose size is known."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.rad_simulation import Design, simulate
from finedeme.execution.runtime import Runtime
from finedeme.painting.locuswise import inflation, margin
from finedeme.painting.locuswise.rad import paint_rad


def painted(sample):
    return paint_rad(sample.loci(), Runtime(threads=1))


def factors(design):
    return painted(simulate(design, seed=1)).details["c_factors"]


@pytest.mark.parametrize("linked", [1, 5])
def test_the_variance_is_that_between_repeated_studies(linked):
    design = Design((60,), loci=2000, linked=linked)
    studies = [painted(simulate(design, seed)) for seed in range(12)]
    entries = np.array([study.counts[~np.eye(60, dtype=bool)] for study in studies])
    parts = [study.details["c_factors"] for study in studies]
    estimate = np.mean([part["dispersion"] * part["linkage"] for part in parts])
    assert estimate == pytest.approx(entries.var(axis=0, ddof=1).mean() / entries.mean(), rel=0.2)


@pytest.mark.parametrize("sizes", [(40, 40), (20,) * 4, (3,) * 25, (2, 78)])
def test_structure_is_not_taken_for_linkage(sizes):
    assert factors(Design(sizes, fst=0.2))["linkage"] < 1.2


def test_listing_every_locus_four_times_adds_no_evidence():
    sample = simulate(Design((80,), loci=2000), seed=1)
    shuffled = np.random.default_rng(1).permutation(np.tile(sample.calls, (4, 1, 1)))
    assert painted(sample._replace(calls=shuffled)).c == pytest.approx(4 * painted(sample).c, 0.15)


def test_gaps_are_those_of_the_worst_sample():
    # A poor sample shares half of the loci with 60 others, and a quarter with 19.
    expected = (60 * 2 + 19 * 4) / 79
    assert factors(Design(batch_missing=0.5))["gaps"] == pytest.approx(expected, rel=0.06)


def test_the_margin_grows_as_loci_get_few():
    many = Design((150,), loci=10_000)
    assert factors(many)["margin"] < 1.25
    assert factors(replace(many, loci=300, snps=1))["margin"] > 2


def test_close_relatives_do_not_raise_the_margin():
    assert factors(Design(siblings=3))["margin"] < 1.35


def test_tetrads_see_the_noise_under_any_populations():
    rng = np.random.default_rng(1)
    groups = np.arange(120) % 6
    noise = np.triu(rng.normal(0, 2, (120, 120)), 1)
    matrix = noise + noise.T + 50 * (groups[:, None] == groups) + rng.normal(0, 9, (120, 1))
    assert inflation.entry_variance(matrix) == pytest.approx(4, rel=0.1)


def test_the_main_split_of_two_even_groups():
    sides = np.repeat([1.0, -1.0], 50)
    counts = 100 + np.outer(sides, sides) + np.random.default_rng(1).normal(0, 0.01, (100, 100))
    np.fill_diagonal(counts, 0)
    gain = 100 * 99 / (2 * 100)
    assert margin.c_of_main_split(counts) == pytest.approx(gain / (100 * np.log(2) + 7), rel=0.1)

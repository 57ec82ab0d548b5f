"""A small seeded part of the false-split and power study."""

import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.false_splits import DESIGNS, painted, populations, with_fixed_margin


@pytest.mark.parametrize(
    "name",
    [
        "one, 4 SNPs",
        "one, 1 SNP, 20% missing",
        "one, 1 SNP, batch",
        "one, 5 pairs of siblings",
        "one, allele dropout",
        "one, linked loci in random order",
        "one, unphased, batch",
    ],
)
def test_one_population_stays_whole(name):
    coancestry, _ = painted(DESIGNS[name], seed=200)
    assert set(populations(coancestry)) == {0}


def test_few_loci_need_more_than_a_fixed_margin():
    coancestry, _ = painted(DESIGNS["one, N 200, 1,000 loci, 1 SNP"], seed=200)
    assert set(populations(coancestry)) == {0}
    assert len(set(populations(coancestry, with_fixed_margin(coancestry)))) > 1


@pytest.mark.parametrize(
    "name",
    [
        "four, Fst 0.02, 1 SNP, batch",
        "four, Fst 0.02, linked loci in random order",
        "four, unphased, batch",
    ],
)
def test_four_populations_are_found(name):
    coancestry, truth = painted(DESIGNS[name], seed=200)
    assert adjusted_rand_score(truth, populations(coancestry)) > 0.9

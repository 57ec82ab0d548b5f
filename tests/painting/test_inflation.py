"""c, against noise whose size is known."""

import numpy as np
import pytest

from benchmarks.rad_simulation import Design, simulate
from finedeme.execution.runtime import Runtime
from finedeme.painting.inflation import pooled_c, squares
from finedeme.painting.locuswise.loci import paint_rad


def painted(design, seed=1):
    return paint_rad(simulate(design, seed).loci(), Runtime(threads=1))


def test_the_dispersion_is_that_between_repeated_studies():
    studies = [painted(Design((60,), loci=2000), seed) for seed in range(12)]
    entries = np.array([study.counts[~np.eye(60, dtype=bool)] for study in studies])
    estimate = np.mean([study.c / 2 for study in studies])
    assert estimate == pytest.approx(entries.var(axis=0, ddof=1).mean() / entries.mean(), rel=0.2)


def test_gaps_are_those_of_the_worst_sample():
    # A poor sample shares half of the loci with 60 others, and a quarter with 19.
    gaps = painted(Design(batch_missing=0.5)).details["c_factors"]["gaps"]
    assert gaps == pytest.approx((60 * 2 + 19 * 4) / 79, rel=0.06)


@pytest.mark.parametrize("donors", [3, 2000])
@pytest.mark.parametrize("chunk", [1, 0.1])
def test_the_pooled_c_of_multinomial_counts_is_twice_the_size_of_a_draw(donors, chunk):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(donors), 300)
    blocks = chunk * np.array([rng.multinomial(n, shares) for n in (20, 50, 100, 400, 30)])
    counts = blocks.sum(axis=0)
    c = pooled_c(counts.sum(axis=1), squares(counts), squares(blocks).sum(axis=0), len(blocks))
    assert c == pytest.approx(2 * chunk, rel=0.08)

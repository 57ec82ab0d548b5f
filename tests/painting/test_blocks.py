"""The linked painter's blocks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from painting import textbook
from stages import read

from finedeme.data.blocks import Blocks, pack
from finedeme.data.quality import Quality
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.options.painting import PaintOptions
from finedeme.painting.linked import blocks
from finedeme.painting.paint import paint
from finedeme.simulation import simulate

NE, MU = 1000, 1e-3


def run(chromosomes, quality=None, **options):
    options = PaintOptions(ne=NE, mu=MU, **options)
    return paint(read(chromosomes, options, Runtime(1)), quality or Quality(), options, Runtime(1))


@pytest.mark.parametrize("region", [None, 3])
def test_one_chromosome_is_cut_without_breaking_the_copying(region):
    (data,) = simulate(1, 6, 1, 400, megabases=4).chromosomes
    result = run([data], region_chunks=region)
    assert (len(result.blocks.names), set(result.blocks.chromosomes)) == (16, {"1"})
    assert result.copying_model == ("linked", NE, MU)
    starts = [int(name[2:].split("-")[0]) for name in result.blocks.names]
    block = np.searchsorted(starts, data.positions, "right") - 1
    gaps = np.diff(data.centimorgans)
    shares = (np.append(gaps, 0) + np.append(0, gaps)) / 2
    expected = np.zeros((16, 6, 6))
    for haplotype, recipient in enumerate(data.alleles):
        others = np.flatnonzero(np.arange(12) // 2 != haplotype // 2)
        copying = textbook.posterior(recipient, data.alleles[others].T, gaps / 100, NE, MU)[0]
        by_sample = copying @ np.eye(6)[others // 2] * shares[:, None]
        np.add.at(expected[:, haplotype // 2], block, by_sample)
    np.testing.assert_allclose(result.blocks.among(np.arange(6)), expected, rtol=1e-4, atol=1e-9)


def test_whole_chromosomes_are_blocks_and_scraps_join_them():
    data = simulate(1, 6, 20, 60, megabases=1).chromosomes
    data[5] = Haplotypes(data[5].alleles[:, :2], data[5].positions[:2], data[5].names, [0, 0], "6")
    result = run(data)
    assert result.blocks.names == (*"12345", "6 to 7", *map(str, range(8, 21)))
    first = result.blocks.among(np.arange(6))[0]
    np.testing.assert_allclose(first, run(data[:1]).lengths, rtol=1e-5)


def test_held_out_relatives_are_in_the_matrix_but_donate_to_no_block():
    data = simulate(1, 12, 2, 400, megabases=4).chromosomes
    for chromosome in data:
        chromosome.alleles[-2:] = chromosome.alleles[:2]
    result, plain = run(data, Quality(held_out=("ind11",))), run(data)
    assert np.array_equal(result.counts, plain.counts)
    assert result.quality.held_out == ("ind11",)
    without = run([replace(c, alleles=c.alleles[:-2], names=c.names[:-1]) for c in data])
    kept, found = np.arange(11), result.blocks.among(np.arange(12))
    np.testing.assert_allclose(found[:, :11, :11], without.blocks.among(kept), rtol=1e-4)
    assert not found[:, :, 11].any()
    assert found[:, 11].sum(axis=0).argmax() == 0


def test_a_donor_is_painted_like_its_neighbours():
    demes = simulate(2, 40, 4, 1000, megabases=20, drift=0.3)
    donor = np.arange(80) % 8 == 0
    result = run(demes.chromosomes, donors={name: demes.labels[name] for name in demes.names[::8]})
    np.testing.assert_allclose(result.blocks.rows(np.arange(80)).sum(0), result.lengths, rtol=1e-5)
    own = result.counts[np.arange(80), np.arange(80) // 40] / result.counts.sum(axis=1)
    assert own[donor].mean() == pytest.approx(own[~donor].mean(), abs=0.015)  # 0.055 if uneven


def test_large_blocks_are_sparse_and_keep_nearly_all_that_they_tell(monkeypatch):
    data = simulate(3, 100, 1, 1500, megabases=8).chromosomes
    everyone = np.arange(300)
    dense = run(data).blocks
    monkeypatch.setattr(blocks, "MOST_CELLS", 1)
    sparse = run(data).blocks
    assert (dense.values.dtype, sparse.values.shape) == (np.float16, (16, 300, 128))
    exact, sampled = dense.among(everyone), sparse.among(everyone)
    assert sampled.sum() == pytest.approx(exact.sum(), rel=1e-3)
    assert np.var(sampled - exact) < 0.01 * np.var(exact)
    some = np.array([200, 3, 17])
    assert np.array_equal(sparse.among(some), sampled[:, some[:, None], some])
    group_of = everyone % 5 - 1
    for kept, whole in ((dense, exact), (sparse, sampled)):
        expected = whole[:, some] @ (group_of[:, None] == np.arange(4))
        np.testing.assert_allclose(kept.by_group(some, group_of, 4), expected, rtol=1e-5)


@given(seed=st.integers(0, 10**6), power=st.sampled_from([0, 1, 4, 30]))
def test_a_thinned_row_has_the_whole_row_as_its_mean(seed, power):
    values = np.random.default_rng(seed).exponential(size=500).astype(np.float32) ** (power / 4)
    total, repeats = np.zeros(500), 400
    for repeat in range(repeats):
        kept, columns = np.zeros(128, np.float32), np.zeros(128, np.uint32)
        blocks.thin(values, np.arange(500, dtype=np.uint32), repeat, kept, columns)
        np.add.at(total, columns, kept)
    threshold = kept[kept > 0].min()
    assert (abs(total / repeats - values) < 5 * threshold / 2 / repeats**0.5 + 1e-5 * values).all()
    assert total.sum() / repeats == pytest.approx(values.sum(), rel=0.03)


def test_half_precision_keeps_three_digits_of_any_share():
    shares = np.array([[[-1e-3, 0, 1e-30, *np.geomspace(1e-7, 32, 999)]]], np.float32)
    found = Blocks(("a",), pack(shares, np.float16), (5.0,)).rows(np.arange(1))
    np.testing.assert_allclose(found, 5 * np.maximum(shares, 0), rtol=2**-11, atol=1e-20)

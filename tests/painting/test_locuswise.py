"""The RAD and unlinked painters, against their definitions and other programs' output."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stages import paint

from benchmarks.rad_simulation import Design, simulate
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci
from finedeme.io.text.donors import DonorPanel
from finedeme.io.text.matrix import read_matrix
from finedeme.options.painting import PaintOptions
from finedeme.painting.locuswise import loci as locuswise
from finedeme.painting.locuswise import products, tasks
from finedeme.painting.locuswise.loci import paint_rad, paint_unlinked

ONE = Runtime(threads=1)
GAPPY = simulate(Design((10, 10), 0.1, loci=300, snps=3, missing=0.1, batch_missing=0.3), seed=1)


def by_definition(calls, affinity, keep_invariant):
    """Copy by copy. `affinity(own, donors)` weighs the donors' alleles."""
    n = calls.shape[1]
    sums, both, size = np.zeros((n, n)), np.zeros((n, n)), 0
    for locus in calls:
        owners, _ = np.nonzero(locus >= 0)
        alleles, typed = locus[locus >= 0], (locus >= 0).any(axis=1)
        if typed.sum() < 2 or (len(set(alleles)) < 2 and not keep_invariant):
            continue
        weights = 1 / np.bincount(owners)[owners]
        for i, own, weight in zip(owners, alleles, weights, strict=True):
            others = owners != i
            shares = affinity(own, alleles[others]) * weights[others]
            taken = np.bincount(owners[others], shares / shares.sum(), n)
            sums[i] += weight * taken * (typed.sum() - 1)
        both += np.outer(typed, typed)
        size += 1
    return size * (sums / both) / (sums / both).sum(axis=1, keepdims=True)


def nearest(own, donors):
    distances = np.bitwise_count(own ^ donors)
    return distances == distances.min()


@given(seed=st.integers(0, 10**6), n=st.integers(3, 8), ploidy=st.integers(1, 4))
def test_both_models_follow_their_definitions(seed, n, ploidy):
    rng = np.random.default_rng(seed)
    calls = np.minimum(rng.geometric(0.3, (110, n, ploidy)) - 1, 15).astype(np.int8)
    calls[:, :, 1:][rng.random((110, n, ploidy - 1)) < 0.2] = -2
    calls[rng.random((110, n)) < 0.1] = -1
    loci = GAPPY._replace(calls=calls, snps=4, truth=np.zeros(n)).loci()
    assert np.allclose(paint_rad(loci, ONE).counts, by_definition(calls, nearest, False))
    expected = by_definition(calls, lambda own, donors: np.where(donors == own, 0.99, 0.01), True)
    assert np.allclose(paint_unlinked(loci, ONE, 0.01).counts, ploidy * expected)


@pytest.mark.parametrize("painter", [paint_rad, paint_unlinked])
@pytest.mark.parametrize("most", [19, 20])
def test_tiles_and_single_precision_change_only_the_last_digits(monkeypatch, painter, most):
    whole = painter(GAPPY.loci(), ONE)
    monkeypatch.setattr(locuswise, "MEASURED", 19)
    monkeypatch.setattr(locuswise, "MOST_IN_BLOCKS", most)
    for name, value in {"TILE": 7, "TASK_PRODUCTS": 1}.items():
        monkeypatch.setattr(tasks, name, value)
    small = {"FACTOR_ROWS": 9, "SINGLE_PRECISION_FROM": 1, "SPARSE_FROM": 1, "SPARSE_SHARE": 0.3}
    for name, value in small.items():
        monkeypatch.setattr(products, name, value)
    tiled = painter(GAPPY.loci(), ONE)
    assert np.allclose(tiled.counts, whole.counts, rtol=1e-5)
    assert (tiled.blocks and len(tiled.blocks.names)) == {19: None, 20: 10}[most]
    assert tiled.c == pytest.approx(whole.c, rel=0.2)


@pytest.mark.parametrize("painter", [paint_rad, paint_unlinked])
def test_threads_change_no_byte(painter):
    loci = simulate(Design((520,), loci=1500, missing=0.1), seed=1).loci()
    first = painter(loci, ONE)
    second = painter(loci, Runtime(threads=3))
    assert (first.counts.tobytes(), first.c) == (second.counts.tobytes(), second.c)


def test_order_changes_nothing():
    loci = GAPPY.loci()
    first = paint_rad(loci, ONE)
    samples_reversed = paint_rad(loci.select(loci.names[::-1]), ONE)
    assert np.allclose(samples_reversed.counts[::-1, ::-1], first.counts, rtol=1e-12)
    assert samples_reversed.c == pytest.approx(first.c, rel=1e-9)
    loci_reversed = paint_rad(GAPPY._replace(calls=GAPPY.calls[::-1]).loci(), ONE)
    assert np.allclose(loci_reversed.counts, first.counts, rtol=1e-12)


def test_a_private_allele_is_not_copied_from_the_missing():
    calls = np.zeros((60, 6, 2), np.int8)
    calls[::2, 0] = 1
    calls[::2, 1] = -1
    calls[1::2, 2:4] = 1
    counts = paint_unlinked(Loci.of_snps("abcdef", [calls]), ONE).counts
    assert np.allclose(
        counts, 2 * by_definition(calls, lambda a, b: 0.001 + 0.998 * (a == b), True)
    )
    counts = paint_rad(Loci.of_snps("abcdef", [calls]), ONE).counts
    assert np.allclose(counts, by_definition(calls, nearest, False))


@pytest.mark.parametrize("painter", [paint_rad, paint_unlinked])
def test_blocks_add_up_to_the_counts(painter):
    painted = painter(GAPPY.loci(), ONE)
    assert np.allclose(painted.blocks.among(np.arange(20)).sum(axis=0), painted.counts, rtol=1e-5)
    assert painted.copying_model.kind == painted.details["model"]


def test_a_block_is_the_painting_of_its_own_loci():
    sample = simulate(Design((10,), loci=1500), seed=1)
    blocks = paint_unlinked(sample.loci(), ONE).blocks
    stop = int(blocks.names[0].split()[-1])
    alone = paint_unlinked(sample._replace(calls=sample.calls[:stop]).loci(), ONE)
    assert np.allclose(blocks.among(np.arange(10))[0], alone.counts, rtol=1e-5)


@pytest.mark.parametrize("painter", [paint_rad, paint_unlinked])
@pytest.mark.parametrize("recipient", [0, 3, 12, 19])
def test_groups_are_copied_like_their_members_less_one(painter, recipient):
    sample = simulate(Design((10, 10), 0.1, loci=300, snps=3), seed=1)
    groups = {"a": [0, 2, 4, 6], "b": [10, 12, 14], "c": [18]}
    panel = DonorPanel({f"s{i}": name for name, members in groups.items() for i in members})
    painted = painter(sample.loci(), ONE, panel=panel)
    kept = []
    for members in groups.values():
        turn = members[recipient % len(members)] if len(members) > 1 else None
        kept.append([i for i in members if i != (recipient if recipient in members else turn)])
    calls = sample.calls[:, [recipient, *np.concatenate(kept)]]
    if painter is paint_rad:
        calls = calls[np.ptp(sample.calls, axis=(1, 2)) > 0]
        row = by_definition(calls, nearest, True)[0]
    else:
        row = 2 * by_definition(calls, lambda a, b: 0.001 + 0.998 * (a == b), True)[0]
    assert painted.donors == ("a", "b", "c")
    assert np.allclose(painted.counts[recipient], np.add.reduceat(row, [1, 4, 6]))
    assert np.allclose(painted.blocks.rows(np.arange(20)).sum(axis=0), painted.counts, rtol=1e-5)


@pytest.mark.parametrize("painter", [paint_rad, paint_unlinked])
def test_neither_donating_nor_gaps_move_a_profile(painter):
    design = Design((24, 24), 0.05, loci=3000, missing=0.1, batch_missing=0.4)
    sample = simulate(design, seed=1)
    donor = np.arange(48) % 3 == 0
    panel = DonorPanel({f"s{i}": str(sample.truth[i]) for i in np.flatnonzero(donor)})
    counts = painter(sample.loci(), ONE, panel=panel).counts
    own = counts[np.arange(48), sample.truth] / counts.sum(axis=1)
    gappy = (sample.calls[:, :, 0] < 0).mean(axis=0) > 0.25
    for side in (donor, gappy):  # a donor's lack of itself would take 0.03 from its share
        assert own[side].mean() == pytest.approx(own[~side].mean(), abs=0.004)


def test_unused_loci_are_counted():
    sample = simulate(Design((10,), loci=100), seed=1)
    sample.calls[:3], sample.calls[3:5, 1:] = 0, -1
    left_out = paint_rad(sample.loci(), ONE).details["left_out"]
    assert left_out == ["5 loci typed in under two samples or with one haplotype"]


def test_a_pair_with_no_locus_in_common_is_named():
    calls = GAPPY.calls.copy()
    calls[:140, 1] = calls[140:, 2] = -1
    with pytest.raises(InputError, match=r"s2 has no locus in common with s1.* Drop s2: .*--ids"):
        paint_rad(GAPPY._replace(calls=calls).loci(), ONE)


@pytest.mark.parametrize("painter", [paint_rad, paint_unlinked])
@pytest.mark.parametrize(
    "calls",
    [
        GAPPY.calls[:49],
        GAPPY.calls[:0],
        GAPPY.calls[:, :2],
        np.full_like(GAPPY.calls, -1),
        np.zeros_like(GAPPY.calls),
        np.zeros_like(GAPPY.calls) + np.int8([0, 1]),
    ],
)
def test_too_few_data_are_refused(painter, calls):
    loci = GAPPY._replace(calls=calls, truth=np.zeros(calls.shape[1])).loci()
    with pytest.raises(InputError, match="too few data"):
        painter(loci, ONE)


@pytest.mark.parametrize(
    "layout",
    [
        "matrix.tsv",
        "matrix-chr.tsv",
        "stacks1.haplotypes.tsv",
        "stacks2.haplotypes.tsv",
        "alleles.loci",
        "haps.vcf",
        "snps.vcf",
    ],
)
def test_every_layout_gives_the_reference_counts(shared, layout):
    folder = shared / "data/rad/simulated"
    options = PaintOptions(format="rad" if layout == "snps.vcf" else None)
    painted = paint([folder / f"gappy.{layout}"], options, ONE)
    expected = read_matrix(folder / "gappy.reference_chunks.out")
    assert painted.names == expected.names
    assert np.allclose(painted.counts, expected.counts, rtol=1e-8)
    factors = painted.details["c_factors"]
    assert 3 * factors["dispersion"] * factors["gaps"] == pytest.approx(expected.c)


def test_complete_data_give_radpainters_counts(shared):
    folder = shared / "data/rad/simulated"
    painted = paint([folder / "clean.matrix.tsv"], PaintOptions(), ONE)
    expected = read_matrix(folder / "clean.radpainter_chunks.out")
    assert np.allclose(painted.counts, expected.counts, rtol=1e-5, atol=0)


def test_unlinked_counts_are_chromopainters(shared):
    folder = shared / "data/golden/simulated"
    options = PaintOptions(unlinked=True, mu=0.001)
    expected = read_matrix(folder / "unlinked.chunkcounts.out").counts
    for suffix, ids in ((".vcf.gz", None), (".phase", folder / "samples.ids")):
        inputs = [folder / f"chr{number}{suffix}" for number in (1, 2)]
        painted = paint(inputs, replace(options, ids=ids), ONE)
        assert np.abs(painted.counts - expected).max() < 1e-4


@pytest.mark.parametrize(
    ("name", "model", "set_aside"),
    [
        ("rad/real/tuna.radpainter", "rad", 0),
        ("rad/real/palythoa.haplotypes.tsv", "rad", 6),
        ("rad/real/palythoa-early.haps.vcf", "rad", 2),
        ("genotypes/eur379/unphased.vcf.gz", "unlinked", 0),
    ],
)
def test_real_data_give_a_finite_matrix(shared, name, model, set_aside):
    painted = paint([shared / "data" / name], PaintOptions(), ONE)
    assert (painted.details["model"], len(painted.set_aside)) == (model, set_aside)
    assert np.isfinite(painted.counts).all() and 0 < painted.c < 1
    assert not painted.related

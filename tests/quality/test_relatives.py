"""Duplicates and first-degree pairs: found where planted, and nowhere else."""

import numpy as np
import pytest
from stages import paint

from benchmarks.rad_simulation import Design, simulate
from finedeme.data.quality import RelatedPair
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci
from finedeme.options.painting import PaintOptions
from finedeme.quality.relatives import choose_dropped, describe, find_related


def snps(calls):
    return Loci.of_snps([f"s{i}" for i in range(calls.shape[1])], [calls.astype(np.int8)])


def strangers(sites, ploidy, n=40):
    rng = np.random.default_rng(1)
    return rng.random((sites, n, ploidy)) < rng.uniform(0.05, 0.5, (sites, 1, 1)), rng


def kinds(loci):
    return {(pair.first, pair.second): pair.kind for pair in find_related(loci)}


@pytest.mark.parametrize(("sites", "ploidy"), [(3000, 2), (40_000, 2), (10_000, 4)])
def test_a_pedigree(sites, ploidy):
    calls, rng = strangers(sites, ploidy)

    def child(*parents):
        return np.hstack([rng.permuted(calls[:, p], axis=1)[:, : ploidy // 2] for p in parents])

    calls[:, 2], calls[:, 3], calls[:, 4] = child(0, 1), child(0, 1), child(0, 5)
    calls[:, 7] = calls[:, 6] ^ (rng.random((sites, ploidy)) < 0.005)
    calls = np.where(rng.random((sites, 40, 1)) < 0.2, -1, calls)
    close = [(0, 2), (0, 3), (1, 2), (1, 3), (2, 3), (0, 4), (4, 5)]  # not the half-siblings
    expected = {(f"s{i}", f"s{j}"): "first-degree" for i, j in close}
    assert kinds(snps(calls)) == expected | {("s6", "s7"): "duplicate"}


def test_kinship_is_kings():
    calls, _ = strangers(2000, 2)
    calls[:, 1, 0] = calls[:, 0, 0]
    first, second = calls[:, :2].sum(axis=2).T
    shared = ((first == 1) & (second == 1)).sum() - 2 * (abs(first - second) == 2).sum()
    (pair,) = find_related(snps(calls))
    assert pair.kinship == pytest.approx(shared / ((first == 1).sum() + (second == 1).sum()), 0.002)


@pytest.mark.parametrize("copies", [1, 2])
def test_clones_among_haploids_and_selfers(copies):
    calls, rng = strangers(3000, 1)
    calls[:, 9] = calls[:, 4] ^ (rng.random((3000, 1)) < 0.005)
    assert kinds(snps(calls.repeat(copies, axis=2))) == {("s4", "s9"): "duplicate"}


@pytest.mark.parametrize(
    "design",
    [
        Design((25,) * 4, fst=0.3, batch_missing=0.6),
        Design((3,) * 30, fst=0.7),
        Design((25,) * 4, fst=0.97),
        Design((200,), loci=60, snps=1),
        Design(missing=0.5, loci=500),
        Design(linked=10),
        Design(dropout=0.3, shallow=0.3),
    ],
)
def test_no_false_alarms(design):
    assert [kinds(simulate(design, seed).loci()) for seed in range(3)] == [{}] * 3


def test_paralogues_raise_no_alarm():
    calls, _ = strangers(3000, 2)
    calls[::2] = [False, True]
    assert not kinds(snps(calls))


def test_the_best_typed_of_each_family_stays():
    calls = np.zeros((10, 7, 2))
    calls[:3, 0] = calls[:1, 2] = -1
    pairs = [
        RelatedPair("s0", "s1", "duplicate", 0.5),
        RelatedPair("s0", "s2", "first-degree", 0.25),
        RelatedPair("s4", "s6", "first-degree", 0.24),
    ]
    assert choose_dropped(pairs, snps(calls)) == {
        "s0": "a duplicate of s1; s1 is kept for the family",
        "s2": "a first-degree relative of s0; s1 is kept for the family",
        "s6": "a first-degree relative of s4; s4 is kept for the family",
    }
    assert "s4 and s6: first-degree, kinship 0.24" in describe(pairs)


def test_relatives_are_named_or_dropped_when_painting(tmp_path):
    simulate(Design((30,), siblings=2), seed=1).write(path := tmp_path / "loci.tsv")
    painted = paint([path], PaintOptions(), Runtime(threads=1))
    assert [pair[:2] for pair in painted.related] == [("s0", "s1"), ("s2", "s3")]
    painted = paint([path], PaintOptions(drop_related=True), Runtime(threads=1))
    assert list(painted.set_aside) == ["s1", "s3"]
    assert painted.counts.shape == (28, 28)

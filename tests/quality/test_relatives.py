"""Clones and relatives: found where planted, and nowhere else."""

import shutil
import subprocess
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quality.planted import RUNTIME, child, demes, surveyed, with_dropout, with_errors, with_gaps
from stages import read

from finedeme.data.quality import KINDS, RelatedPair
from finedeme.execution.runtime import Runtime
from finedeme.options.painting import PaintOptions
from finedeme.quality import search, unrelated
from finedeme.quality.check import check
from finedeme.quality.comparing import Counts, Tiles, pack
from finedeme.quality.relatives import find_relatives
from finedeme.quality.unrelated import choose_relatives


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def degrees(calls, degree=3):
    pairs = find_relatives(surveyed(calls), degree, RUNTIME).pairs
    return {(int(p.first[1:]), int(p.second[1:])): KINDS.index(p.kind) for p in pairs}


def pedigree(rng, ploidy=2, sites=40_000, n=41):
    calls = demes(rng, [n + 7], sites, ploidy=ploidy)
    a, b, c, d, e, f, g = calls[:, n:].transpose(1, 0, 2)
    calls[:, 1] = with_errors(rng, calls[:, 0])
    calls[:, 3] = child(rng, calls[:, 2], a)
    calls[:, 4], calls[:, 5] = child(rng, b, c), child(rng, b, d)
    calls[:, 7] = child(rng, child(rng, child(rng, calls[:, 6], e), f), g)
    return calls[:, :n]


@pytest.mark.parametrize("ploidy", [2, 4])
def test_each_degree(rng, ploidy):
    calls = with_gaps(rng, pedigree(rng, ploidy), 0.1)
    assert degrees(calls) == {(0, 1): 0, (2, 3): 1, (4, 5): 2, (6, 7): 3}
    assert degrees(calls, degree=1) == {(0, 1): 0, (2, 3): 1}


def test_how_far_was_sought_follows_the_data(rng):
    sought = [
        find_relatives(surveyed(demes(rng, sites=sites)), 3, RUNTIME).degree_sought
        for sites in (30, 200, 900, 3000, 20_000)
    ]
    assert sought == [None, 0, 1, 2, 3]


def test_a_very_large_study_is_screened_for_the_second_degree(rng, monkeypatch):
    monkeypatch.setattr(search, "MANY", 10)
    monkeypatch.setattr(search, "NEIGHBOURS", 3)
    calls = with_gaps(rng, with_errors(rng, pedigree(rng, sites=20_000, n=300), 0.002), 0.05)
    found = find_relatives(surveyed(calls), 3, RUNTIME)
    assert found.degree_sought == 2
    pairs = {pair[:2] for pair in found.pairs} - {("s6", "s7")}
    assert pairs == {("s0", "s1"), ("s2", "s3"), ("s4", "s5")}


@pytest.mark.parametrize(("gaps", "haploids"), [(0, 0), (0, 90), (0.3, 0), (0.3, 90)])
def test_tiles_give_the_counts_of_single_pairs(rng, gaps, haploids):
    calls = demes(rng, [301], 3000)
    calls[:, :haploids, 1] = -2
    part = pack(surveyed(with_gaps(rng, calls, gaps)), RUNTIME)[1]
    found, expected = np.zeros((2, 4, 256, 128), np.float32)
    Tiles.of(part, 256).compare_all(0, 256, found)
    part.compare_all(0, 256, expected)
    expected[2:] = expected[2:].mean(axis=0)
    np.testing.assert_array_equal(found[..., :45], expected[..., :45])


@pytest.mark.parametrize("ploidy", [2, 4])
def test_the_strangers_are_the_nearest_of_all(rng, ploidy, monkeypatch):
    monkeypatch.setattr(search, "TASK_PAIRS", 1)
    calls = with_gaps(rng, demes(rng, (250, 150, 3), 1500, 0.05, ploidy), 0.1)
    parts, everyone = pack(surveyed(calls), RUNTIME), np.arange(403)
    counts = Counts(*parts[0].compare(everyone[:, None], everyone))
    distance = np.where(counts.king > 3 * counts.king_error, np.inf, counts.distance)
    np.fill_diagonal(distance, np.inf)
    nearest = np.argsort(distance, kind="stable")[:, : search.NEIGHBOURS]
    found = search.find_candidates(parts, RUNTIME)
    king = Counts(*sum(part.compare(everyone[:, None], nearest) for part in parts))
    plain = (king.king <= 3 * king.king_error).all(axis=1)
    assert plain.sum() > 350
    np.testing.assert_array_equal(found.strangers[plain], nearest[plain])


def test_threads_change_nothing(rng):
    survey = surveyed(pedigree(rng, sites=2000, n=600))
    assert find_relatives(survey, 3, RUNTIME) == find_relatives(survey, 3, Runtime(threads=3))


@given(st.lists(st.integers(1, 4), min_size=4, max_size=6), st.integers(0, 99))
def test_counts_are_those_of_the_alleles(ploidies, seed):
    rng = np.random.default_rng(seed)
    calls = demes(rng, [len(ploidies)], 300, ploidy=4)
    for sample, ploidy in enumerate(ploidies):
        calls[:, sample, ploidy:] = -2
    calls = with_gaps(rng, calls, 0.2)
    survey = surveyed(calls)
    counts = Counts(
        *sum(part.compare(np.array([0]), np.array([1])) for part in pack(survey, RUNTIME))
    )
    calls = calls[survey.variants.locus[survey.variants.count > 1]]
    both = calls[(calls[:, :2, 0] >= 0).all(axis=1)]
    first, second = both[:, 0, : ploidies[0]], both[:, 1, : ploidies[1]]
    between = (first[:, :, None] != second[:, None]).mean(axis=(1, 2)).sum()
    within = (first[:, :, None] != first[:, None]).sum() / max(ploidies[0] ** 2 - ploidies[0], 1)
    assert counts.between.item() == pytest.approx(between, rel=1e-5)
    assert counts.first_hets.item() == pytest.approx(within, rel=1e-5)


@pytest.mark.parametrize(
    ("ploidy", "ramets", "selfing", "dropout"),
    [(1, 3, 0, 0), (2, 3, 0, 0.25), (2, 3, 0.8, 0.25), (2, 43, 0, 0.1), (4, 3, 0, 0)],
)
def test_clones(rng, ploidy, ramets, selfing, dropout):
    calls = with_dropout(rng, demes(rng, ploidy=ploidy), selfing)
    calls[:, :ramets] = calls[:, :1]
    calls = with_errors(rng, with_dropout(rng, calls, dropout))
    assert degrees(calls) == dict.fromkeys(combinations(range(ramets), 2), 0)


@pytest.mark.parametrize(("siblings", "dropout"), [(4, 0.3), (2, 1), (30, 0)])
def test_siblings_under_dropout_and_in_numbers(rng, siblings, dropout):
    calls = demes(rng, sites=8000)
    for k in range(siblings):
        calls[:, k] = child(rng, calls[:, -1], calls[:, -2])
    found = degrees(with_dropout(rng, calls[:, :-2], dropout))
    assert set(found) == set(combinations(range(siblings), 2))


def hybrids(rng):
    calls = demes(rng, (28, 28), fst=0.4)
    calls[:, :8, 1] = calls[:, -8:, 1]
    return calls[:, :-8]


def mixed_ploidy(rng):
    calls = demes(rng, ploidy=4)
    calls[:, :34, 2:] = -2
    return calls


def paralogues(rng):
    calls = demes(rng)
    calls[::2] = [0, 1]
    return calls


def islands(rng):
    return demes(rng, (30, 20, 3, 3, 3), fst=(0.02, 0.5, 0.15, 0.3, 0.6))


STRANGERS = {
    "hybrids": hybrids,
    "mixed ploidy": mixed_ploidy,
    "paralogues": paralogues,
    "island trios": lambda rng: with_gaps(rng, islands(rng), 0.3),
    "island trios with dropout": lambda rng: with_dropout(rng, islands(rng), 0.25),
    "haploid island trios": lambda rng: islands(rng)[..., :1],
    "only trios": lambda rng: demes(rng, (3,) * 20, fst=0.7),
    "species": lambda rng: demes(rng, (15,) * 4, fst=0.95),
    "pseudo-haploids": lambda rng: with_dropout(rng, demes(rng), np.arange(48)[:, None] % 2),
    "linked loci in no order": lambda rng: rng.permutation(demes(rng, sites=400).repeat(10, 0)),
}


@pytest.mark.parametrize("name", STRANGERS)
def test_no_false_alarms(name):
    assert [degrees(STRANGERS[name](np.random.default_rng(seed))) for seed in range(3)] == [{}] * 3


def test_one_long_haplotype_is_no_kinship(rng):
    calls = demes(rng, sites=16_000)
    calls[:2000, 1] = calls[:2000, 0]
    assert not degrees(calls)


def family(edges):
    return [RelatedPair(f"s{a}", f"s{b}", KINDS[1], 0.25) for a, b in edges if a != b]


@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=25))
def test_the_unrelated_set_is_a_largest_one(edges):
    names, pairs = [f"s{k}" for k in range(10)], family(sorted(edges))
    out = choose_relatives(pairs, dict.fromkeys(names, 1))

    def suffices(gone):
        return all(pair.first in gone or pair.second in gone for pair in pairs)

    assert suffices(out)
    assert not out or not any(map(suffices, combinations(names, len(out) - 1)))


def test_a_tangle_too_large_to_solve_loses_no_more_than_it_must(rng, monkeypatch):
    monkeypatch.setattr(unrelated, "EXACT", 20)
    pairs = family(rng.integers(60, size=(200, 2)))
    out = choose_relatives(pairs, {f"s{k}": 1 for k in range(60)})
    assert all({*pair[:2]} & out for pair in pairs)
    assert all(any({*pair[:2]} & out == {name} for pair in pairs) for name in out)


def test_the_best_typed_stays_and_likely_pairs_count_within_a_family():
    rates = {"s0": 0.8, "s1": 0.9, "s2": 0.7, "s3": 1, "s4": 1}
    assert choose_relatives(family([(0, 1)]), rates) == {"s0"}
    pairs = family([(0, 1), (0, 2)])
    assert choose_relatives(pairs, rates) == {"s0"}
    likely = [("s1", "s2"), ("s1", "s3"), ("s3", "s4")]
    assert choose_relatives(pairs, rates, likely) == {"s0", "s2"}


@pytest.fixture(scope="module")
def hapmap(shared):
    return read([shared / "data/genotypes/hapmap3/genome.bed"], PaintOptions(), RUNTIME)


def test_hapmap_loses_37_at_the_first_degree(hapmap):
    study, quality = check(hapmap, PaintOptions(drop_related=True, related_degree=1), RUNTIME)
    assert (len(study.names), len(quality.set_aside), quality.held_out) == (920, 37, ())


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_hapmap_agrees_with_plink(hapmap, shared, tmp_path):
    bed = shared / "data/genotypes/hapmap3/genome"
    king = ["--make-king-table", "--king-table-filter", "0.08", "--out", tmp_path / "king"]
    subprocess.run(["plink2", "--bfile", bed, "--threads", "1", *king], check=True)
    rows = [line.split() for line in (tmp_path / "king.kin0").read_text().splitlines()[1:]]
    theirs = {frozenset(row[1:4:2]): float(row[-1]) for row in rows}
    ours = {frozenset(pair[:2]): pair for pair in check(hapmap, PaintOptions(), RUNTIME)[1].related}
    assert {pair for pair in ours if ours[pair].kind != KINDS[3]} <= theirs.keys()
    for pair, kinship in theirs.items():
        assert ours[pair].kinship == pytest.approx(kinship, abs=0.015)
        if kinship > 2**-3.5:
            assert ours[pair].kind == KINDS[1 if kinship > 2**-2.5 else 2]

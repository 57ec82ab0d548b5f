"""The checks together, and the technical measures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quality.planted import RUNTIME, as_study, child, demes, with_gaps
from reading.helpers import spelled
from stages import read

from finedeme.data.quality import KINDS, Quality, RelatedPair
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.text.donors import DonorPanel
from finedeme.options.checking import Checking
from finedeme.options.painting import PaintOptions
from finedeme.quality.check import check, check_again
from finedeme.quality.technical import describe, followed


@pytest.fixture(scope="module")
def untidy():
    """A poor sample s0, a trio whose child is s3, and sex-linked loci."""
    rng = np.random.default_rng(1)
    calls = demes(rng)
    calls[:, 3] = child(rng, calls[:, 1], calls[:, 2])
    calls[::50] = 0
    calls[::50, 30:, 1] = 1
    calls[1000:, 0] = -1
    return as_study(calls)._replace(
        left_out=("7 sites that failed FILTER",), depths=np.arange(48.0)
    )


def test_by_default(untidy, capsys):
    study, quality = check(untidy, Checking(), Runtime(threads=1, quiet=False))
    assert (study.names, len(study.source)) == (untidy.names[1:], 3920)
    assert (list(quality.set_aside), quality.held_out) == (["s0"], ("s3",))
    assert [pair[:3] for pair in quality.related] == [
        ("s1", "s3", "first-degree"),
        ("s2", "s3", "first-degree"),
    ]
    (sex,) = quality.local_divisions
    assert sex.groups == (untidy.names[30:], untidy.names[1:30])
    assert sex.loci[:2] == ("site 1", "site 51")
    assert quality.measures["depth"].tolist() == list(range(1, 48))
    lines = capsys.readouterr().err.splitlines()
    starts = ["Left out 7 sites that failed FILTER; 80 sites", "80 sites", "Set aside s0", "Relati"]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts


def test_dropping_relatives(untidy):
    study, quality = check(untidy, Checking(drop_related=True), RUNTIME)
    assert quality.set_aside["s3"].startswith("a first-degree relative of s")
    assert (len(study.names), quality.held_out) == (46, ())
    assert quality.measures["depth"].tolist() == [1, 2, *range(4, 48)]


def test_keeping_everything(untidy):
    options = Checking(cluster_related=True, keep_local_divisions=True)
    study, quality = check(untidy, options, RUNTIME)
    assert (len(study.source), quality.held_out, quality.local_divisions) == (4000, (), ())
    assert len(quality.related) >= 2


def test_only_recipients_are_held_out_or_measured(untidy):
    panel = DonorPanel({"s3": "donors"}, frozenset(untidy.names) - {"s3"})
    _, quality = check(untidy._replace(panel=panel), Checking(), RUNTIME)
    assert (quality.held_out, len(quality.measures["missingness"])) == ((), 46)


@pytest.mark.parametrize(("genets", "held_out"), [(6, 30), (2, 0), (1, 0)])
def test_a_study_of_clones_keeps_samples_to_cluster(genets, held_out):
    calls = demes(np.random.default_rng(1), (genets,)).repeat(36 // genets, axis=1)
    study, quality = check(as_study(calls), Checking(), RUNTIME)
    assert (len(study.names), len(quality.held_out)) == (36, held_out)
    assert len(quality.related) == 18 * (36 // genets - 1)
    study, _ = check(as_study(calls), Checking(drop_related=True), RUNTIME)
    assert len(study.names) == 36 - held_out


@given(
    st.sampled_from([1, 2, 3, 5, 13, 30]),
    st.sampled_from([1, 70, 600]),
    st.integers(1, 3),
    st.sampled_from([0, 0.5, 0.97, 1]),
    st.sampled_from([1, 2, 6]),
)
def test_any_small_study_passes_or_is_refused(samples, sites, ploidy, gaps, alleles):
    rng = np.random.default_rng(1)
    calls = with_gaps(rng, rng.integers(alleles, size=(sites, samples, ploidy)), gaps)
    if (calls < 0).all():
        with pytest.raises(InputError, match="every call is missing"):
            check(as_study(calls), Checking(), RUNTIME)
        return
    study, quality = check(as_study(calls), Checking(), RUNTIME)
    kept = calls[:, [int(name[1:]) for name in study.names]]
    assert len(study.names) + len(quality.set_aside) == samples
    assert quality.measures["missingness"] == pytest.approx((kept[..., 0] < 0).mean(axis=0))
    assert all(np.isfinite(values).all() for values in quality.measures.values())


def test_clean_phased_genotypes_are_untouched(shared):
    folder = shared / "data/golden/simulated"
    study = read(sorted(folder.glob("*.vcf.gz")), PaintOptions(), RUNTIME)
    checked, quality = check(study, Checking(), RUNTIME)
    assert checked.source is study.source
    assert (quality.left_out, quality.related) == ((), ())


def test_heterozygosity_means_the_same_at_any_ploidy():
    calls = demes(np.random.default_rng(1), ploidy=4)
    calls[:, :24, 2:] = -2
    values = check(as_study(calls), Checking(), RUNTIME)[1].measures["heterozygosity"]
    assert values[:24] == pytest.approx((calls[:, :24, 0] != calls[:, :24, 1]).mean(axis=0))
    assert values[24:].mean() == pytest.approx(values[:24].mean(), rel=0.02)


def test_batches_with_equally_many_but_different_gaps():
    rng = np.random.default_rng(1)
    calls = with_gaps(rng, demes(rng), rng.uniform(0, 0.3, (48, 1)))
    calls[::5, :24] = calls[1::5, 24:] = -1
    _, quality = check(as_study(calls), Checking(), RUNTIME)
    assert {each.measure for each in followed(np.arange(48) // 24, quality)} == {"missing_pattern"}
    assert not followed(np.arange(48) % 2, quality)


def test_a_gap_must_be_wide_and_consistent():
    labels = np.arange(90) // 30
    noise = np.random.default_rng(1).normal(0, 0.001, 90)
    measures = {
        "missingness": 0.1 + 0.2 * (labels == 2) * (np.arange(90) % 10 > 0) + noise,
        "heterozygosity": 0.3 + 0.01 * labels + noise,  # consistent, but narrow
        "depth": 10 + 900.0 * (np.arange(90) == 0) + noise,  # wide, but one sample
    }
    found = followed(labels, Quality(measures=measures), {"total_chunks": 1000.0 + labels})
    assert {each.measure for each in found} == {"missingness"}
    assert "C (28% against 10%)" in describe(found, "ABC")
    assert describe((), "ABC") == ""


@pytest.mark.parametrize(
    "options",
    [
        Checking(drop_related=True),
        Checking(keep_local_divisions=True, drop_related=True),
        Checking(keep_local_divisions=True, min_allele_count=9),
    ],
)
def test_what_was_found_can_be_applied_again(untidy, options):
    study, quality = check(untidy, options, RUNTIME)
    again = check_again(untidy, quality, options, RUNTIME)
    assert (again.names, spelled(again)) == (study.names, spelled(study))


def test_closest_relatives():
    pairs = RelatedPair("a", "b", KINDS[1], 0.25), RelatedPair("a", "c", KINDS[2], 0.1)
    quality = Quality(related=pairs)
    assert quality.closest_relatives() == {
        "a": ("b", KINDS[1]),
        "b": ("a", KINDS[1]),
        "c": ("a", KINDS[2]),
    }
    assert quality.closest_relatives({"c"}) == {"a": ("c", KINDS[2])}

"""What cannot be done, or would change nothing, is said before the long work."""

import pytest

import finedeme
from finedeme import limits
from finedeme.errors import InputError
from finedeme.quality import check
from finedeme.workflow import sizes

QUIET = {"quiet": True, "threads": 1}


def test_names_and_positions_are_refused_with_files(vcf, matrix):
    for function, given, option in [
        (finedeme.paint, vcf, "names"),
        (finedeme.run, vcf, "positions"),
        (finedeme.cluster, matrix, "names"),
    ]:
        with pytest.raises(InputError, match="for an array"):
            function(given, **{option: [1, 2]})


def test_an_input_for_another_command_is_named(cli, vcf, finished, tmp_path):
    for said, *words in [
        ("give it to `run`", "cluster", vcf),
        ("give its folder", "cluster", finished / "painting.npz"),
        ("is a result folder, and genotypes are needed", "paint", finished),
        ("paint it whole", "paint", vcf, "--unlinked", "--shard", "1/2"),
    ]:
        assert said in cli(*words, "-o", tmp_path, status=2)
    cli("paint", vcf, "--shard", "1/2", "-o", tmp_path)
    assert "finedeme merge" in cli("run", tmp_path, "-o", tmp_path, status=2)


def test_options_that_the_data_leave_unused_are_named(cli, vcf, tmp_path):
    said = cli("paint", vcf, "-o", tmp_path, "--unlinked", "--ne", 5, "--min-depth", 4, "--mu", 0.1)
    assert "--ne is not used by the unlinked model" in said
    assert "--min-depth is not used" in said and "--mu" not in said


@pytest.mark.parametrize("phased_lines", [0, 2000])
def test_too_many_unphased_samples_are_refused_early(vcf, tmp_path, monkeypatch, phased_lines):
    lines = vcf.read_text().splitlines(keepends=True)
    rest = "".join(lines[phased_lines:]).replace("|", "/")
    (path := tmp_path / "unphased.vcf").write_text("".join(lines[:phased_lines]) + rest)
    monkeypatch.setattr(sizes, "machine_memory", lambda: 32 * 17**2)
    monkeypatch.setattr(check, "check", None)
    if not phased_lines:
        monkeypatch.setattr("finedeme.io.inputs.read_study", None)
    with pytest.raises(InputError, match=r"18 samples are too many .* most is 17 .* Phase them"):
        finedeme.run(path, **QUIET)


def test_one_c_is_refused_before_a_painting_that_it_cannot_hold(vcf, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DENSE", 10)
    monkeypatch.setattr("finedeme.execution.resources.machine_memory", lambda: 32 * 17**2)
    monkeypatch.setattr("finedeme.io.inputs.read_study", None)
    with pytest.raises(InputError, match="GiB of memory"):
        finedeme.run(vcf, one_c=True, **QUIET)

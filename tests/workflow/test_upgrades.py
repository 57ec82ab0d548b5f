"""Results outlive the version that made them, their hidden folder and their inputs."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import finedeme
from finedeme.clustering.result import renumber

STORED = Path(__file__).parent / "stored"
DEMES = [0] * 6 + [1] * 6 + [2] * 6


@pytest.fixture(params=sorted(path.name for path in STORED.glob("*-painted")))
def old(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / "old")


def test_a_stored_painting_opens_whole(old):
    result = finedeme.load(old)
    matrix = result.coancestry
    assert renumber(result.labels).tolist() == DEMES
    assert (matrix.copying_model.kind, matrix.copying_model.ne) == ("linked", matrix.details["ne"])
    assert matrix.lengths.shape == (18, 18)
    assert matrix.missingness.tolist() == [0] * 18
    assert result.groups == {"ind0": "first"}
    chains_ran = result.clustering.diagnostics.get("sampled_groups") != 0
    assert result.clustering.diagnostics["agreement"] == ("independent" if chains_ran else "none")


def test_a_stored_result_is_reported_and_clustered_again(cli, old, tmp_path):
    cli("report", old)
    assert "18 samples" in (old / "report.html").read_text()
    cli("cluster", old, "-o", tmp_path / "new")
    assert renumber(finedeme.load(tmp_path / "new").labels).tolist() == DEMES

    before = finedeme.load(old).coancestry
    assert "--overwrite" in cli("cluster", old, "-o", old, "--fixed-k", 2, status=2)
    cli("cluster", old, "-o", old, "--fixed-k", 2, "--overwrite")
    after = finedeme.load(old)
    assert (after.k, after.coancestry.details) == (2, before.details)
    assert np.array_equal(after.coancestry.lengths, before.lengths)


def test_a_later_version_uses_this_ones_painting(cli, finished, vcf, tmp_path, monkeypatch):
    folder = shutil.copytree(finished, tmp_path / "copy")
    monkeypatch.setattr("finedeme.storage.folder.__version__", "99")
    monkeypatch.delattr("finedeme.painting.paint.paint")
    cli("report", folder)
    assert "another version" in cli("run", vcf, "-o", folder, status=2)
    cli("cluster", folder, "-o", folder, "--overwrite")
    assert finedeme.load_matrix(folder).blocks is not None
    assert not (folder / "replaced").exists()


def test_a_copy_without_the_hidden_folder_keeps_its_blocks(cli, finished, tmp_path, same_result):
    folder = shutil.copytree(finished, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    cli("cluster", folder, "-o", tmp_path / "again", "--seed", 1)
    same_result(tmp_path / "again")


@pytest.mark.parametrize("fate", ["is gone", "has changed"])
def test_only_a_stage_that_needs_the_genotypes_misses_them(cli, vcf, tmp_path, fate):
    mine, out = shutil.copy(vcf, tmp_path / "mine.vcf"), tmp_path / "out"
    cli("paint", mine, "-o", out)
    cli("cluster", out, "-o", tmp_path / "with")
    assert finedeme.load(tmp_path / "with").diversity is not None
    if fate == "is gone":
        mine.unlink()
    else:
        mine.write_text(vcf.read_text().replace("0|1", "1|1", 1))
    message = cli("cluster", out, "-o", out)
    assert f"{mine}: " in message
    assert fate in message
    cli("report", out)
    assert finedeme.load(out).diversity is None

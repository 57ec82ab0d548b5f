import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import strategies
from hypothesis import given
from hypothesis import strategies as st

import finedeme
from finedeme.clustering.result import renumber
from finedeme.errors import InputError
from finedeme.painting import paint as painter
from finedeme.storage.lock import locked
from finedeme.version import FORMAT_VERSION
from finedeme.workflow import store
from finedeme.workflow.store import load_clustering

STORED = Path(__file__).parent / "stored"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def copy(finished, tmp_path, monkeypatch):
    """A finished run, which must not be painted again."""
    monkeypatch.delattr(painter, "paint")
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.mark.parametrize(
    ("words", "changed"),
    [("--seed 2", "seed"), ("--alpha 2", "alpha"), ("--ne 50", "ne"), ("--draws 20", "draws")],
)
def test_other_options_leave_a_result_alone(cli, vcf, copy, words, changed):
    before = contents(copy)
    message = cli("run", vcf, "-o", copy, *words.split(), status=2)
    assert f"changed: {changed})" in message
    assert contents(copy) == before


def test_inputs_count_by_content(cli, vcf, copy, tmp_path):
    moved = shutil.copy(vcf, tmp_path / "moved.vcf")
    assert "already done" in cli("paint", moved, "-o", copy)
    moved.write_text(vcf.read_text().replace("0|1", "1|0", 1))
    assert "changed: inputs" in cli("paint", moved, "-o", copy, status=2)


def test_overwrite_keeps_the_painting_and_the_users_files_but_nothing_stale(cli, copy):
    (copy / "figures" / "mine.png").write_text("mine")
    cli("cluster", copy, "-o", copy, "--fixed-k", 2, "--overwrite")
    assert finedeme.load(copy).k == 2
    assert not (copy / "report.html").exists()
    assert [path.name for path in copy.glob("[ft][ia][gb]*/*")] == ["mine.png"]


def test_threads_time_and_labels_may_change(cli, copy, tmp_path):
    (tmp_path / "labels").write_text("ind0 x\nind1 y\n")
    words = ("--threads", 1, "--max-time", 5, "--labels", tmp_path / "labels")
    assert "Clustering is already done" in cli("cluster", copy, "-o", copy, *words)
    result = finedeme.load(copy)
    assert (result.groups, result.clustering.seed) == ({"ind0": "x", "ind1": "y"}, 1)


def test_more_draws_are_added(copy, finished):
    longer = finedeme.cluster(copy, copy, draws=800).draws.log_posterior
    assert longer.shape == finedeme.load(copy).draws.log_posterior.shape == (4, 800)
    assert np.isin(finedeme.load(finished).draws.log_posterior, longer).mean() > 0.5


@pytest.mark.parametrize("name", ["assignments.tsv", "summary.json", "figures/tree.pdf"])
def test_the_users_files_are_not_replaced(cli, matrix, tmp_path, name):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")
    assert name in cli("run", matrix, "-o", tmp_path, status=2)
    assert (tmp_path / name).read_text() == "mine"


def test_inputs_are_never_replaced(cli, matrix, copy, tmp_path):
    words = ("--start", copy / "assignments.tsv", "--overwrite")
    assert "is an input" in cli("cluster", copy, "-o", copy, *words, status=2)
    mine = tmp_path / "coancestry.chunkcounts.out"
    mine.write_text("My notes\n" + matrix.read_text())
    cli("cluster", mine, "-o", tmp_path)
    cli("cluster", mine, "-o", tmp_path, "--alpha", 2, "--overwrite")
    assert mine.read_text().startswith("My notes")


def test_a_second_run_is_refused_while_the_first_lives(cli, matrix, tmp_path):
    with locked(tmp_path / ".finedeme", tmp_path):
        assert "another" in cli("cluster", matrix, "-o", tmp_path, "--overwrite", status=2)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_format_version_loads(version):
    result = finedeme.load(STORED / f"v{version}")
    assert renumber(result.labels).tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert result.draws.labels.shape == (2, 10, 12)
    assert finedeme.score(result.coancestry, result.labels) == pytest.approx(result.profile_score)


@pytest.mark.parametrize("name", ["summary.json", "draws.npz"])
def test_a_newer_format_is_refused(tmp_path, name):
    path = shutil.copytree(STORED / "v1", tmp_path / "new") / name
    if name == "draws.npz":
        np.savez(path, format_version=FORMAT_VERSION + 1)
    else:
        path.write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match=f"{name}.*newer finedeme"):
        finedeme.load(path.parent)


@given(st.data())
def test_damaged_draws_give_the_same_or_an_input_error(tmp_path_factory, data):
    path, sound = tmp_path_factory.getbasetemp() / "damaged.npz", STORED / "v1" / "draws.npz"
    path.write_bytes(data.draw(strategies.damaged(sound.read_bytes())))
    with suppress(InputError):
        assert np.array_equal(load_clustering(path).labels, load_clustering(sound).labels)


def test_a_folder_without_a_record_is_hashed_once(finished, tmp_path, monkeypatch):
    folder = shutil.copytree(finished, tmp_path / "copy", ignore=lambda *_: [".finedeme"])
    hashed, digest = [], store.digest
    monkeypatch.setattr(store, "digest", lambda path: hashed.append(path) or digest(path))
    finedeme.cluster(folder, tmp_path / "other", quiet=True)
    finedeme.report(folder, quiet=True)
    assert len(hashed) == 2


def test_no_agreement_is_claimed_where_no_chains_ran(finished):
    diagnostics = json.loads((finished / "summary.json").read_text())["diagnostics"]
    assert (diagnostics["sampled_groups"], diagnostics["agreement"]) == (0, "none")
    result = finedeme.load(finished)
    assert (result.converged, result.clustering.diagnostics["agreement"]) == (True, "none")
    assert not list(finished.glob("tables/c*.tsv"))

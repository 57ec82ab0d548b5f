"""What has gone wrong for users of the older programs, through the command line."""

import json
import re
import shutil
from urllib.parse import unquote

import numpy as np
import pytest
from strategies import AWKWARD

import finedeme
from finedeme.clustering.result import renumber
from finedeme.execution import resources as room
from finedeme.io.text.matrix import read_matrix, write_matrix
from finedeme.io.text.samples import read_assignments
from finedeme.io.text.table import quote
from finedeme.io.text.xml import read_xml


@pytest.mark.parametrize(
    ("pattern", "new", "cause"),
    [
        (r"(?m)^s3 .*", "s3" + " -nan" * 12, "'s3'.*--ids"),
        ("#Cfactor 1.0", "#Cfactor 0", "--c"),
        ("#Cfactor 1.0", "#Cfactor nan", "--c"),
        (r"(?m)^(s3 .*)", r"\1 7", "line 6"),
        (r"(?s)\ns11 .*", "\n", "cut off"),
    ],
)
def test_a_bad_matrix_is_refused_before_anything_is_written(
    cli, matrix, tmp_path, pattern, new, cause
):
    (tmp_path / "m").write_text(re.sub(pattern, new, matrix.read_text()))
    for command in ("cluster", "run"):
        assert re.search(cause, cli(command, tmp_path / "m", "-o", tmp_path / "out", status=2))
    assert not (tmp_path / "out").exists()


def test_a_matrix_edited_by_hand(cli, matrix, tmp_path):
    text = matrix.read_text().partition("\n")[2].replace("Recipient", "NAME").replace(" ", ", ")
    (tmp_path / "m").write_text(text)
    cli("cluster", tmp_path / "m", "-o", tmp_path / "out", "--c", 1)
    assert finedeme.load(tmp_path / "out").k == 3


def test_names_and_labels_stay_as_typed(cli, tmp_path):
    names = [*AWKWARD, *(f"n{i}" for i in range(7))]
    counts = np.random.default_rng(1).poisson(100, (len(names), len(names))).astype(float)
    write_matrix(tmp_path / "m", names, counts, c=1.0)
    groups = {name: f"_{name}" for name in names}  # more than 26
    (tmp_path / "l").write_text("".join(f"{quote(n)}\t{quote(g)}\n" for n, g in groups.items()))
    out = tmp_path / "out"
    cli("cluster", tmp_path / "m", "-o", out, "--labels", tmp_path / "l")
    result = finedeme.load(out)
    assert (
        list(result.names) == list(read_matrix(out / "coancestry.chunkcounts.out").names) == names
    )
    assert result.groups == groups
    assert np.array_equal(read_assignments(out / "assignments.tsv", names), renumber(result.labels))
    assert read_xml(out / "tree.xml", names).labels.tolist() == [result.labels.tolist()]
    assert ",4_x,007,a-b,a..b,50%," in unquote((out / "mcmc.xml").read_text())


@pytest.mark.parametrize("k", [1, 2, 12])
def test_a_tree_from_any_state(cli, matrix, tmp_path, k):
    groups = ["(" + ",".join(f"s{i}" for i in range(a, 12, k)) + ")" for a in range(k)]
    (tmp_path / "state").write_text(f"<Pop>{''.join(groups)}</Pop>\n")
    for name in "ab":
        cli("fs", "-m", "T", "-x", 0, matrix, tmp_path / "state", tmp_path / name)
    text = (tmp_path / "a").read_text()
    assert text == (tmp_path / "b").read_text()
    assert f"<K>{k}</K>" in text
    assert not re.search(r"\b(nan|inf)\b", text)
    assert len(re.findall(r"s\d+:", text)) == 12


def test_a_mistyped_path(cli, matrix, tmp_path):
    typo, out = tmp_path / "typo.xml", tmp_path / "out"
    for words in (
        ["cluster", typo, "-o", out],
        ["run", typo, "-o", out],
        ["paint", typo, "-o", out],
        ["score", matrix, typo],
        ["report", typo],
        ["report", matrix, typo, "-o", out],
        ["fs", "-m", "T", matrix, typo, out],
        ["cluster", matrix, "-o", out, "--force", typo],
    ):
        assert f"{typo}: no such file" in cli(*words, status=2)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--labels", "1_ind0 x\n", "'1_ind0'.*'ind0'"),
        ("--force", "A(ind0,nobody)\n", "nobody"),
        ("--start", "ind0 x\n", "no population"),
        ("--fixed-k", 99, "K"),
        ("--alpha", -1, "alpha"),
        ("--c", 0, "--c"),
        ("--draws", 10**9, "limit"),
    ],
)
def test_what_would_fail_last_fails_first(cli, vcf, tmp_path, option, value, cause):
    if isinstance(value, str):
        (tmp_path / "file").write_text(value)
        value = tmp_path / "file"
    assert re.search(cause, cli("run", vcf, "-o", tmp_path / "out", option, value, status=2))
    assert not (tmp_path / "out").exists()


def test_the_folder_and_the_memory_are_checked_first(cli, vcf, tmp_path, monkeypatch):
    assert "-o names a folder" in cli("run", vcf, "-o", vcf, status=2)
    monkeypatch.setattr(room, "machine_memory", lambda: 1000)
    assert "memory" in cli("run", vcf, "-o", tmp_path, status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["draws.npz", "summary.json", ".finedeme/*/*/coancestry.npz"])
def test_a_result_that_is_cut_off(cli, finished, tmp_path, name):
    (path,) = shutil.copytree(finished, tmp_path / "copy").glob(name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert f"{path}: " in cli("report", tmp_path / "copy", status=2)


def test_no_map_is_recorded(finished):
    assert json.loads((finished / "summary.json").read_text())["painting"]["assumed_cm_per_mb"] == 1


@pytest.mark.parametrize(
    ("option", "text"), [("--labels", "X_1 a\nX_2 b\n"), ("--force", "G(X_1)\n")]
)
def test_groups_that_fit_no_rad_sample_are_refused_before_painting(
    cli, tmp_path, monkeypatch, option, text
):
    (tmp_path / "loci.tsv").write_text("X1\tX2\tX3\tX4\n" + "A\tA/C\tC\tA\n" * 60)
    (tmp_path / "groups").write_text(text)
    monkeypatch.setattr("finedeme.painting.paint.paint", None)
    words = "run", tmp_path / "loci.tsv", "-o", tmp_path / "out", option, tmp_path / "groups"
    assert "X_1" in cli(*words, status=2)

"""No command deletes what the user made, or an old result before the new one is complete."""

import errno
import fcntl
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import finedeme
from finedeme.compat import chromopainter
from finedeme.errors import InputError
from finedeme.storage import lock
from finedeme.workflow import exports


def visible(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".finedeme" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def fail(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_overwrite_with_a_bad_input_keeps_the_result(cli, vcf, copy, tmp_path):
    before = visible(copy)
    (tmp_path / "map").write_text("chr pos rate cM\n9 1 1 0\n9 1000 1 1\n")
    cli("run", vcf, "-o", copy, "--map", tmp_path / "map", "--overwrite", status=2)
    assert visible(copy) == before
    assert "Clustering is already done" in cli("run", vcf, "-o", copy)


@pytest.mark.parametrize("step", ["exports.write_clustering", "jobs.stage_report"])
def test_a_late_failure_keeps_the_old_result_and_the_new_work(cli, vcf, copy, monkeypatch, step):
    before, words = visible(copy), ("run", vcf, "-o", copy, "--ne", 99, "--overwrite")
    with monkeypatch.context() as patch:
        patch.setattr(f"finedeme.workflow.{step}", fail)
        cli(*words, status=1)
    assert visible(copy) == before
    assert finedeme.load(copy).coancestry.details["ne"] != 99
    assert "Painting is already done" in cli(*words)
    assert finedeme.load(copy).coancestry.details["ne"] == 99


def test_a_replacement_that_is_cut_short_is_finished_by_loading(cli, copy, monkeypatch):
    moves = iter([shutil.move, shutil.move, fail])
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", lambda *paths: next(moves)(*paths))
        cli("cluster", copy, "-o", copy, "--fixed-k", 2, "--overwrite", status=1)
    assert finedeme.load(copy).k == 2
    assert "P3" not in (copy / "assignments.tsv").read_text() + (copy / "tree.nwk").read_text()
    assert not (copy / "replaced").exists()


def test_a_report_into_another_result_leaves_that_result(cli, matrix, finished, tmp_path):
    cli("cluster", matrix, "-o", tmp_path)
    before = visible(tmp_path)
    cli("report", finished, "-o", tmp_path, "--overwrite")
    assert before.items() < visible(tmp_path).items()
    assert len(finedeme.load(tmp_path).names) == 12


@pytest.mark.parametrize("more", [[], ["--overwrite"]])
def test_labels_among_the_tables_are_not_replaced(cli, copy, more):
    labels = copy / "tables" / "labels.tsv"
    labels.write_text("ind0\tx\nind1\ty\n")
    cli("report", copy, "--labels", labels, *more)
    assert labels.read_text() == "ind0\tx\nind1\ty\n"


@pytest.mark.parametrize("words", ["", "--draws 600", "--seed 5 --overwrite"])
def test_the_users_files_and_edits_outlast_another_run(cli, vcf, copy, words):
    mine = ["tables/labels.tsv", "assignments.k2.edited.tsv", "assignments.k7.tsv"]
    for name in [*mine, "assignments.tsv", "tables/populations.tsv"]:
        (copy / name).write_text(f"my {name}")
    cli("run", vcf, "-o", copy, *words.split())
    found = visible(copy)
    assert all(found[name] == f"my {name}".encode() for name in mine)
    assert {b"my assignments.tsv", b"my tables/populations.tsv"} <= set(found.values())


def test_a_cut_outlasts_reports_but_not_its_clustering(cli, copy):
    cli("report", copy, "--k", 2)
    cli("report", copy, "--k", 1)
    assert len(list(copy.glob("assignments.k*"))) == 2
    cli("cluster", copy, "-o", copy, "--seed", 2, "--overwrite")
    assert not list(copy.glob("assignments.k*"))


def test_a_record_cannot_name_files_outside_its_folder(cli, copy):
    record = copy / ".finedeme" / "record.json"
    record.write_text(record.read_text().replace('"tree.nwk"', '"../tree.nwk"'))
    assert "outside the folder" in cli("cluster", copy, "-o", copy, "--overwrite", status=2)


def test_fs_does_not_write_over_data(cli, matrix, finished, vcf, tmp_path):
    for data in (matrix, vcf):
        other = shutil.copy(data, tmp_path / data.name)
        assert "would be replaced" in cli("fs", matrix, other, status=2)
        assert other.read_bytes() == data.read_bytes()
    counts, tree = finished / "coancestry.chunkcounts.out", tmp_path / "tree.xml"
    shutil.copy(finished / "tree.xml", tree)
    assert "XML" in cli("fs", "-e", "X", counts, finished / "mcmc.xml", tree, status=2)


@pytest.fixture
def parts(cli, vcf, tmp_path):
    for first, last in (1, 9), (10, 18):
        cli("cp", "-g", vcf, "-u", "-a", first, last, "-k", 20, "-o", tmp_path / f"part{first}")
    cli("combine", "-o", tmp_path / "all", *tmp_path.glob("part*.chunkcounts.out"))
    return tmp_path


def test_combine_keeps_its_old_outputs_when_a_write_fails(cli, parts, monkeypatch):
    before, writes = visible(parts), iter([chromopainter.write_matrix, fail])
    monkeypatch.setattr(chromopainter, "write_matrix", lambda *a, **k: next(writes)(*a, **k))
    message = cli("combine", "-o", parts / "all", parts / "part1", parts / "part10", status=1)
    assert "resume" not in message
    assert visible(parts) == before


def test_combine_refuses_a_sum_with_its_own_parts(cli, parts):
    everything = list(parts.glob("*.chunkcounts.out"))
    assert "already a sum" in cli("combine", "-o", parts / "again", *everything, status=2)


def test_a_failed_write_names_its_file(cli, matrix, tmp_path, monkeypatch):
    write = exports.write_assignments

    def on_a_full_disk(*arguments):
        monkeypatch.setattr(os, "fsync", fail)
        try:
            write(*arguments)
        finally:
            monkeypatch.undo()

    monkeypatch.setattr(exports, "write_assignments", on_a_full_disk)
    assert str(tmp_path / "assignments.tsv") in cli("cluster", matrix, "-o", tmp_path, status=1)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_the_living_hold_a_folder_and_the_dead_do_not(tmp_path, monkeypatch, code):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    def attempt():
        with lock.locked(tmp_path, tmp_path):
            return list(tmp_path.glob("lease.*"))

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with lock.locked(tmp_path, tmp_path), pytest.raises(InputError, match="another"):
        attempt()
    with subprocess.Popen([sys.executable, "-c", ""]) as dead:
        Path(tmp_path, f"lease.{dead.pid}.1.{socket.gethostname()}").touch()
    assert len(attempt()) == 1
    (elsewhere := tmp_path / "lease.7.1.node9.cluster").touch()
    with pytest.raises(InputError, match=r"process 7 on node9\.cluster"):
        attempt()
    os.utime(elsewhere, (0, 0))
    assert len(attempt()) == 1

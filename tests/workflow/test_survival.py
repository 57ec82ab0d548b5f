"""Real processes that are killed, interrupted or run out of disk."""

import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import finedeme

COMMAND = [sys.executable, "-m", "finedeme"]


def wait_for(folder, pattern, process):
    while not any(folder.glob(pattern)):
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)


def test_killed_at_every_write(vcf, tmp_path, same_result):
    subprocess.run(
        [sys.executable, Path(__file__).with_name("killing.py"), vcf, tmp_path], check=True
    )
    folders = list(tmp_path.iterdir())
    assert len(folders) > 15
    for folder in folders:
        same_result(folder)
    assert not list(tmp_path.rglob("*.partial"))


def test_a_run_killed_after_painting(cli, vcf, tmp_path, same_result):
    with subprocess.Popen([*COMMAND, "run", vcf, "-o", tmp_path, "--seed", "1", "-q"]) as process:
        wait_for(tmp_path, ".finedeme/work/clustering-*", process)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "another" in cli("run", vcf, "-o", tmp_path, status=2)
        finally:
            process.kill()
    assert "Painting is already done" in cli("run", vcf, "-o", tmp_path)
    same_result(tmp_path)


def test_a_full_disk(cli, vcf, tmp_path, same_result):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    cli("paint", vcf, "-o", tmp_path)
    words = [*COMMAND, "cluster", tmp_path, "-o", tmp_path, "--seed", "1"]
    done = subprocess.run(words, preexec_fn=small_disk, capture_output=True, text=True)
    assert done.returncode == 1
    assert "resume" in done.stderr
    assert str(tmp_path) in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "mcmc.xml").exists()
    cli("cluster", tmp_path, "-o", tmp_path)
    same_result(tmp_path)


def test_ctrl_c_keeps_the_draws(matrix, tmp_path):
    words = [*COMMAND, "cluster", matrix, "-o", tmp_path, "--min-steps", str(10**12)]
    with subprocess.Popen(
        words, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as process:
        wait_for(tmp_path, ".finedeme/work/clustering-*/*.npz", process)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert b"Interrupted" in process.communicate()[1]
    assert process.returncode == 130
    result = finedeme.load(tmp_path)
    assert (result.k, result.converged, result.interrupted) == (3, False, True)

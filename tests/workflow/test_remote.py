"""A real scheduler and two worker processes on loopback."""

import os
import socket
import subprocess
import sys
import threading
import time

import pytest

import finedeme
from finedeme.execution import dask as remote

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's file, a client, and the processes."""
    home = tmp_path_factory.mktemp("dask")
    file = home / "scheduler.json"
    shared = [*LOOPBACK, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    worker = ["worker", *shared, "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *words], cwd=home, stderr=subprocess.DEVNULL
        )
        for words in (["scheduler", *shared, "--port", "0"], worker, worker)
    ]
    try:
        deadline = time.monotonic() + 60
        while not file.exists():
            assert time.monotonic() < deadline
            time.sleep(0.1)
        with distributed.Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield file, client, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_same_bytes_as_a_local_run(cli, cluster, vcf, tmp_path, same_result, monkeypatch):
    file, client, _ = cluster
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere, so relative paths must not reach them
    cli("paint", os.path.relpath(vcf), "-o", "out", "--scheduler", file)
    cli("cluster", "out", "-o", "out", "--seed", 1, "--scheduler", client.scheduler.address)
    same_result(tmp_path / "out")
    assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert not list(tmp_path.rglob("*.shared"))


def test_a_worker_dies_midway(cluster, vcf, tmp_path, same_result, monkeypatch):
    _, client, (_, worker, _) = cluster
    collect, calls = remote.RemoteRuntime.collect, threading.Semaphore(2)

    def kill_then_collect(runtime, future):
        if not calls.acquire(blocking=False):
            worker.kill()
        return collect(runtime, future)

    monkeypatch.setattr(remote.RemoteRuntime, "collect", kill_then_collect)
    finedeme.paint(vcf, tmp_path, scheduler=client)
    finedeme.cluster(tmp_path, tmp_path, seed=1, scheduler=client)
    same_result(tmp_path)
    assert len(client.nthreads()) == 1  # and the caller's client is still open


def test_the_scheduler_dies_midway(cli, cluster, matrix, tmp_path, monkeypatch):
    file, _, (scheduler, *_) = cluster
    collect = remote.RemoteRuntime.collect

    def kill_then_collect(runtime, future):
        scheduler.kill()
        return collect(runtime, future)

    monkeypatch.setattr(remote, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(remote.RemoteRuntime, "collect", kill_then_collect)
    message = cli("cluster", matrix, "-o", tmp_path, "--scheduler", file, status=1)
    assert "lost the Dask cluster" in message


def test_an_unreachable_scheduler(cli, matrix, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # never listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        message = cli("cluster", matrix, "-o", tmp_path, "--scheduler", address, status=2)
    assert f"cannot reach the Dask scheduler at {address}" in message
    message = cli("cluster", matrix, "-o", tmp_path, "--scheduler", tmp_path / "none", status=2)
    assert "no such scheduler file" in message

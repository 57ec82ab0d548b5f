"""What the benchmarks share: timing a command, finding the peers, and printing a table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

FINEDEME = [sys.executable, "-m", "finedeme"]
KILLED = 256 - 9
"""The status of a command that reached its limit."""

# A child's peak memory starts from its parent's, so a small process stands between us and it.
_WATCHER = """
import os, signal, sys
child = os.posix_spawnp(sys.argv[3], sys.argv[3:], os.environ)
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.alarm(int(sys.argv[2]))
_, status, usage = os.wait4(child, 0)
with open(sys.argv[1], "w") as file:
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    mib: float
    """Peak resident memory."""
    status: int
    output: str


def measure(
    command: Sequence[object],
    *,
    cwd: Path | None = None,
    allow: Collection[int] = (0,),
    limit: int = 0,
) -> Cost:
    """Run a command, for `limit` seconds at most. An exit status outside `allow` is an error."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _WATCHER, usage.name, str(limit), *words],
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        wall = time.perf_counter() - start
        if done.returncode not in allow:
            raise RuntimeError(f"{' '.join(words)} gave {done.returncode}:\n{done.stdout[-2000:]}")
        cpu, peak = map(float, usage.read().split())
    mib = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(wall, cpu, mib, done.returncode, done.stdout)


def peer(name: str) -> Path | None:
    """An older program in the folder that the PEERS variable names, if it is there."""
    folder = os.environ.get("PEERS")
    return path if folder and (path := Path(folder, name).resolve()).exists() else None


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row as soon as it is ready."""

    def show(cell: object) -> str:
        if isinstance(cell, float):
            return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
        return "" if cell is None else str(cell)

    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(show, row)) + " |", flush=True)

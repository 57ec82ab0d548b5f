"""killing.py VCF FOLDER: paints and clusters in child processes, killed at each write in turn.

A child is forked, since starting each afresh would take most of the time.
"""

import itertools
import os
import signal
import sys
from pathlib import Path

import finedeme


def work(vcf, out, **seed):
    finedeme.paint(vcf, out, quiet=True, threads=1)
    finedeme.cluster(out, out, quiet=True, threads=1, **seed)


def killed_at(point, vcf, out):
    """Whether the child died: it does just before its `point`-th file is moved into place."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    moves = itertools.count()

    def hook(event, _):
        if event == "os.rename" and next(moves) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    work(vcf, out, seed=1)
    os._exit(0)


if __name__ == "__main__":
    vcf, root = map(Path, sys.argv[1:])
    work(vcf, root / "unbroken", seed=1)
    for point in itertools.count():
        out = root / f"killed-{point}"
        if not killed_at(point, vcf, out):
            break
        started = any(out.glob(".finedeme/work/clustering-*"))
        work(vcf, out, **({} if started else {"seed": 1}))

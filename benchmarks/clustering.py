"""Whole converged runs of `finedeme cluster`, beside two chains of `finestructure`.

    PEERS=folder python -m benchmarks.clustering --matrices ../shared/data/matrices
    python -m benchmarks.clustering --scale 1000 5000 10000

The peer's time is the difference between two short runs, scaled to `-x 100000 -y 100000`. It is
much slower while it has few populations, so it is timed twice: from our partition, which gives too
little, and from its own start, which gives too much.
"""

import argparse
import gzip
import json
import statistics
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import finedeme
from benchmarks.measure import FINEDEME, measure, peer, print_table
from finedeme.data.coancestry import Coancestry
from finedeme.io.text.matrix import write_matrix
from finedeme.io.text.samples import read_assignments
from finedeme.simulation import simulate

PEER_STEPS = 2 * 200_000


def drawn(n, k, seed, f=1e-3, chunks=20_000):
    """A matrix drawn from the model, with populations of uneven sizes, and its labels."""
    rng = np.random.default_rng(seed)
    labels = np.sort(rng.choice(k, n, p=rng.dirichlet(np.full(k, 5.0))))
    sizes = np.maximum(np.bincount(labels, minlength=k), 1)
    profiles = np.array([rng.dirichlet((1 - f) / f * sizes / n) for _ in range(k)])
    counts = np.empty((n, n))
    for i, a in enumerate(labels):
        chances = (profiles[a] / np.maximum(sizes - (np.arange(k) == a), 1))[labels]
        chances[i] = 0
        counts[i] = rng.multinomial(chunks, chances / chances.sum())
    return Coancestry(tuple(f"ind{i}" for i in range(n)), counts, c=1.0), labels


def painted(n, k, seed, chromosomes=10, sites=1500):
    """The painting of simulated demes, and their labels."""
    simulation = simulate(k, n // k, chromosomes, sites, seed=seed)
    matrix = finedeme.paint(simulation.chromosomes, quiet=True)
    return matrix, np.arange(len(matrix.names)) // (n // k)


def save(matrix, path):
    write_matrix(path, matrix.names, matrix.counts, c=matrix.c)
    return path


def ours(path, scratch, seed, threads, *more):
    out = Path(tempfile.mkdtemp(dir=scratch))
    command = [*FINEDEME, "cluster", path, "-o", out, "--seed", seed, "--threads", threads]
    cost = measure([*command, *more], allow=(0, 3))
    return cost, json.loads((out / "summary.json").read_text()), out


def peer_seconds(path, start, scratch, n):
    if not (program := peer("finestructure")):
        return None
    if path.suffix == ".gz":
        plain = scratch / path.stem
        plain.write_bytes(gzip.decompress(path.read_bytes()))
        path = plain
    steps = max(1000, 800_000 // n // 100 * 100) if start else max(100, 400_000 // n // 100 * 100)
    files = path, *([start] if start else []), scratch / "peer.xml"
    short, long = (
        measure([program, "-s", 1, "-x", x, "-y", 100, "-z", 100, *files]).cpu
        for x in (steps, 2 * steps)
    )
    return (long - short) / steps * PEER_STEPS


def start_up(scratch):
    """CPU seconds of the command on two samples, with no time to sample."""
    path = save(drawn(2, 1, 0)[0], scratch / "two.out")
    return min(ours(path, scratch, 0, 1, "--max-time", 0)[0].cpu for _ in range(3))


def beside_the_peer(args, scratch):
    cases = []
    if args.matrices:
        for line in (args.matrices / "best-known.tsv").read_text().splitlines()[1:]:
            name, _, _, best = line.split("\t")[:4]
            cases.append((name, next(args.matrices.glob(f"{name}.chunkcounts*")), float(best)))
    cases.append(("painted500", None, None))
    idle = start_up(scratch)
    for name, path, best in cases:
        if args.only and name not in args.only:
            continue
        path = path or save(painted(500, 20, args.seed)[0], scratch / name)
        runs = [ours(path, scratch, args.seed + seed, args.threads) for seed in range(args.seeds)]
        costs, summaries = [run[0] for run in runs], [run[1] for run in runs]
        seconds = sorted(cost.cpu - idle for cost in costs)
        starts = runs[0][2] / "tree.xml", None
        theirs = [peer_seconds(path, start, scratch, summaries[0]["n"]) for start in starts]
        yield (
            name,
            summaries[0]["n"],
            "/".join(map(str, sorted({summary["k"] for summary in summaries}))),
            f"{sum(summary['converged'] for summary in summaries)} of {len(runs)}",
            best and f"{min(summary['profile_score'] for summary in summaries) - best:+.1f}",
            statistics.median(seconds),
            seconds[-1],
            *theirs,
            *(time and time / statistics.median(seconds) for time in theirs),
            max(cost.mib for cost in costs),
        )


def at_scale(args, scratch):
    for n in args.scale:
        for make in (drawn, painted):
            if args.only and make.__name__ not in args.only:
                continue
            matrix, truth = make(n, max(10, n // 100), args.seed)
            path, names = save(matrix, scratch / "large.out"), matrix.names
            del matrix
            cost, summary, out = ours(path, scratch, args.seed, args.threads)
            found = read_assignments(out / "assignments.tsv", names)
            agreement = adjusted_rand_score(truth, found)
            yield make.__name__, n, summary["k"], summary["converged"], agreement, *cost[:3]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matrices", type=Path, help="a folder with best-known.tsv")
    parser.add_argument("--scale", type=int, nargs="+", help="sizes to run without the peer")
    parser.add_argument("--only", nargs="+", help="names of the matrices to run")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.scale:
            header = "matrix", "N", "K", "converged", "ARI", "wall s", "CPU s", "MiB"
            print_table(header, at_scale(args, Path(scratch)))
        else:
            header = "matrix", "N", "K", "converged", "worst score - best known"
            header += "median CPU s", "most CPU s", "peer CPU s, settled", "from its start"
            header += "ratio, settled", "from its start", "MiB"
            print_table(header, beside_the_peer(args, Path(scratch)))


if __name__ == "__main__":
    main()

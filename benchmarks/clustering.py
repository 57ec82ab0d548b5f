"""Whole converged runs of `finedeme cluster`, beside two chains of `finestructure`.

    PEERS=folder python -m benchmarks.clustering --matrices ../shared/data/matrices
    python -m benchmarks.clustering --studies ../shared/data
    python -m benchmarks.clustering --weak
    python -m benchmarks.clustering --scale 1000 5000 10000

All use one c, as given. `--seeds 1 --only NAME...` makes a short run, and without PEERS the peer is
left out.

The peer's time is the difference between two short runs, scaled to `-x 100000 -y 100000`. It is
much slower while it has few populations, so it is timed twice: from our partition, which gives too
little, and from its own start, which gives too much.
"""

import argparse
import gzip
import json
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
STUDIES = {
    "turtles": ("rad/real/turtles.vcf.gz", None),
    "palythoa": ("rad/real/palythoa.haplotypes.tsv", None),
    "hapmap3": ("genotypes/hapmap3/genome.bed", None),
    "hapmap3-phased": ("genotypes/hapmap3/chr2.phased.bcf", "genotypes/hapmap3/chr2.map.gz"),
    "eur379": ("genotypes/eur379/phased.vcf.gz", None),
    "eur300": ("genotypes/eur300/sequence.bcf", "genotypes/eur300/chr20.gmap.gz"),
}
WEAK = {"one": (1, 0.0), "two": (2, 0.017), "four": (4, 0.03), "four-clearer": (4, 0.036)}
COLUMNS = "matrix", "N", "K", "independent", "worst score - best", "CPU s of each seed", "MiB"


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


def weak(k, excess, seed, n=100, chunks=20_000):
    """Equal populations that copy from themselves only a little more than from the others."""
    labels = np.arange(n) * k // n
    weights = (1 + excess * (labels[:, None] == labels)) * (1 - np.eye(n))
    counts = np.random.default_rng(seed).multinomial(chunks, weights / weights.sum(axis=1)[:, None])
    return Coancestry(tuple(f"ind{i}" for i in range(n)), counts.astype(float), c=1.0)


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


def over_seeds(name, path, best, args, scratch):
    """A row of COLUMNS for the whole command, and the first run's folder."""
    more = "--max-time", args.max_time, *["--one-c"] * (not args.nested)
    runs = [ours(path, scratch, args.seed + i, args.threads, *more) for i in range(args.seeds)]
    costs, summaries, folders = zip(*runs, strict=True)
    scores = [one["profile_score"] for one in summaries]
    agreed = [one["converged"] and one["diagnostics"]["agreement"] != "pooled" for one in summaries]
    seconds = (f"{'' if ok else '>'}{cost.cpu:.1f}" for ok, cost in zip(agreed, costs, strict=True))
    row = (
        name,
        summaries[0]["n"],
        "/".join(map(str, sorted({one["k"] for one in summaries}))),
        f"{sum(agreed)} of {len(runs)}",
        f"{min(scores) - (best or max(scores)):+.1f}",
        ", ".join(seconds),
        max(cost.mib for cost in costs),
    )
    return row, folders[0]


def beside_the_peer(args, scratch):
    for line in (args.matrices / "best-known.tsv").read_text().splitlines()[1:]:
        name, n, _, best = line.split("\t")[:4]
        if not args.only or name in args.only:
            path = next(args.matrices.glob(f"{name}.chunkcounts*"))
            row, out = over_seeds(name, path, float(best), args, scratch)
            starts = out / "tree.xml", None
            yield *row, *(peer_seconds(path, start, scratch, int(n)) for start in starts)


def real_studies(args, scratch):
    for name, (source, genetic_map) in STUDIES.items():
        if not args.only or name in args.only:
            maps = ["--map", args.studies / genetic_map] if genetic_map else []
            if not (painting := (args.paintings or scratch) / name).exists():
                measure([*FINEDEME, "paint", args.studies / source, *maps, "-o", painting])
            yield over_seeds(name, painting, None, args, scratch)[0]


def weak_structure(args, scratch):
    for name, (k, excess) in WEAK.items():
        if not args.only or name in args.only:
            path = save(weak(k, excess, 4), scratch / f"{name}.out")
            yield over_seeds(name, path, None, args, scratch)[0]


def at_scale(args, scratch):
    for n in args.scale:
        for make in (drawn, painted):
            if args.only and make.__name__ not in args.only:
                continue
            matrix, truth = make(n, max(10, n // 100), args.seed)
            path, names = save(matrix, scratch / "large.out"), matrix.names
            del matrix
            cost, summary, out = ours(path, scratch, args.seed, args.threads, "--one-c")
            found = read_assignments(out / "assignments.tsv", names)
            agreement = adjusted_rand_score(truth, found)
            yield make.__name__, n, summary["k"], summary["converged"], agreement, *cost[:3]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matrices", type=Path, help="a folder with best-known.tsv")
    parser.add_argument("--studies", type=Path, help="a folder with genotypes/ and rad/")
    parser.add_argument("--paintings", type=Path, help="where the studies' paintings are kept")
    parser.add_argument("--nested", action="store_true", help="the default, not --one-c")
    parser.add_argument("--weak", action="store_true", help="no structure, or barely any")
    parser.add_argument("--max-time", type=float, default=300, help="seconds for each run")
    parser.add_argument("--scale", type=int, nargs="+", help="sizes to run without the peer")
    parser.add_argument("--only", nargs="+", help="names of the matrices to run")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.matrices:
            header = *COLUMNS, "peer CPU s, settled", "from its start"
            print_table(header, beside_the_peer(args, Path(scratch)))
        if args.studies:
            print_table(COLUMNS, real_studies(args, Path(scratch)))
        if args.weak:
            print_table(COLUMNS, weak_structure(args, Path(scratch)))
        if args.scale:
            header = "matrix", "N", "K", "converged", "ARI", "wall s", "CPU s", "MiB"
            print_table(header, at_scale(args, Path(scratch)))


if __name__ == "__main__":
    main()

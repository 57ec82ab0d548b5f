"""Does an ordinary study give its true populations with no options, and what do the checks cost?

    python -m benchmarks.quality scenarios SHARED [--seeds 5] [--only NAME ...]
    python -m benchmarks.quality relatives BED    against plink2's KING; families in populations
    python -m benchmarks.quality cost [--samples 1000] [--sites 20000] [--checks-only]
    python -m benchmarks.quality many [--samples 20000] [--sites 20000] [--gaps 0.02]

SHARED is the folder that holds reference/scenarios.py.
"""

import argparse
import importlib
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from bed_reader import to_bed
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

import finedeme
from benchmarks.measure import measure, print_table
from finedeme.data.quality import KINDS
from finedeme.execution.runtime import Runtime
from finedeme.io.inputs import read_study, recognise_inputs
from finedeme.io.loci import Loci
from finedeme.options.painting import PaintOptions
from finedeme.quality import search
from finedeme.quality.check import check
from finedeme.quality.relatives import find_relatives
from finedeme.quality.search import LEAST
from finedeme.quality.survey import survey

SCENARIOS = [
    "sex-linked-loci",
    "organelles",
    "failed-filter",
    "depth-zero",
    "clones",
    "families",
    "mixed-ploidy",
    "no-positions",
    "pyrad",
    "hybrids",
    "inversion",
    "pseudo-haploid",
]
run = partial(finedeme.run, threads=1, quiet=True, seed=1)


def batches(reference):
    """Errors in half of the samples, which the reference scenarios do not hold."""

    def spoilt(rng, share, species, spoil):
        p = reference.spectrum(rng, 2000 * species)
        pools = {k: (reference.drift(rng, p, 0.3), 48) for k in "AB"} if species > 1 else None
        study = reference.snps(rng, pools or {"one": (p, 48)})
        sites = rng.random(len(p)) < share
        study.alleles[sites, ::2] = spoil(study.alleles[sites])
        return study

    def swap(alleles):
        return 1 - alleles[:, ::2]

    def fill(alleles):
        return alleles.mean(axis=(1, 2), keepdims=True) > 0.5

    def small_array_batch(rng):
        study = reference.genomes(rng, [60], 8)
        study.alleles[rng.random(len(study.alleles)) < 0.3, 30:] = reference.MISSING
        return study

    return {
        "swapped-batch": partial(spoilt, share=0.01, species=1, spoil=swap),
        "filled-batch": partial(spoilt, share=0.05, species=1, spoil=fill),
        "two-species-swapped": partial(spoilt, share=0.01, species=2, spoil=swap),
        "two-species-filled": partial(spoilt, share=0.05, species=2, spoil=fill),
        "small-array-batch": small_array_batch,
    }


def scenarios(args, folder):
    sys.path.append(str(args.shared / "reference"))
    reference = importlib.import_module("scenarios")
    makers = {name: reference.SCENARIOS[name] for name in SCENARIOS} | batches(reference)

    def row(name):
        found = []
        for seed in range(1, args.seeds + 1):
            study = makers[name](np.random.default_rng(seed))
            result = run(study.write(folder))
            quality = result.coancestry.quality
            loci = sum(len(division.loci) for division in quality.local_divisions)
            agreement = adjusted_rand_score(study.populations, result.labels)
            found.append((len(set(result.labels)), agreement, len(quality.related), loci))
        k, agreement, pairs, loci = zip(*found, strict=True)
        k, pairs, loci = (" ".join(map(str, values)) for values in (k, pairs, loci))
        return name, len(set(study.populations)), k, min(agreement), pairs, loci

    header = ["study", "true K", "K", "least ARI", "related pairs", "loci in local divisions"]
    print_table(header, map(row, args.only or makers))


def relatives(args, folder):
    king = ["--make-king-table", "--king-table-filter", LEAST[-1], "--out", folder / "king"]
    measure(["plink2", "--bfile", args.bed.with_suffix(""), "--threads", 1, *king])
    rows = [line.split() for line in (folder / "king.kin0").read_text().splitlines()[1:]]
    theirs = {frozenset(row[1:4:2]): KINDS[np.sum(float(row[-1]) <= LEAST)] for row in rows}
    result = run(args.bed)
    quality = result.coancestry.quality
    ours = {frozenset(pair[:2]): pair.kind for pair in quality.related}
    both = Counter((theirs.get(pair), ours.get(pair)) for pair in theirs | ours)
    kinds = [*KINDS[1:], None]
    table = [[a or "not by plink2", *(both[a, b] for b in kinds)] for a in kinds]
    print_table(["plink2", *KINDS[1:], "not by finedeme"], table)

    place = {name: index for index, name in enumerate(result.coancestry.names)}
    ends = np.array([[place[name] for name in pair] for pair in theirs | ours]).T
    family = connected_components(coo_array((np.ones(ends.shape[1]), ends), (len(place),) * 2))[1]
    print(f"\n{len(quality.held_out)} held out. Each population's size, and its largest family:")
    for label in np.unique(result.labels):
        members = family[result.labels == label]
        print(f"{len(members)} ({np.bincount(members).max()})", end=" ")
    print()


def cost(args, folder):
    rng = np.random.default_rng(1)
    p = rng.uniform(0.05, 0.95, args.sites)
    demes = rng.beta(99 * p, 99 * (1 - p), (10, args.sites))  # Fst 0.01
    dosages = np.zeros((args.samples, args.sites), np.int8)
    for sample, row in enumerate(dosages):
        row[:] = np.sum(rng.random((2, args.sites), np.float32) < demes[sample % 10], axis=0)
    to_bed(bed := folder / "study.bed", dosages)
    del dosages
    options, runtime = PaintOptions(), Runtime(threads=1)
    study = read_study(recognise_inputs([bed], options), options, runtime)
    check(study.with_samples(study.names[:50]), options, runtime)  # load the kernels
    start = time.process_time()
    check(study, options, runtime)
    checks = time.process_time() - start
    row = [args.samples, args.sites, checks, None, None]
    if not args.checks_only:
        command = [sys.executable, "-m", "finedeme", "run", bed, "-o", folder / "result"]
        whole = measure([*command, "--threads", 1, "--seed", 1]).cpu
        row[3:] = whole, f"{checks / (whole - checks):.0%}"
    print_table(["samples", "sites", "checks, CPU s", "whole run, CPU s", "added"], [row])


def many(args, folder):
    """What the screen for very many samples loses, against the one for fewer, with 0.2% errors."""
    rng, n, planted = np.random.default_rng(1), args.samples, args.samples // 8
    p = rng.uniform(0.05, 0.95, args.sites)
    demes = rng.beta(99 * p, 99 * (1 - p), (10, args.sites)).astype(np.float32)
    calls = np.empty((args.sites, n, 2), np.int8)
    # The first samples share a haplotype with the last, along all, half or a quarter of the genome.
    shares = 0.5 ** (np.arange(3 * planted) // planted)
    for sites in np.array_split(np.arange(args.sites), 100):
        some = (
            rng.random((len(sites), n, 2), np.float32)
            < demes[:, sites].T[:, np.arange(n) % 10, None]
        )
        sharing = np.flatnonzero(rng.random(len(shares)) < shares)
        some[:, sharing, 0] = some[:, n // 2 + sharing, 1]
        some.flat[rng.integers(some.size, size=some.size // 500)] ^= True
        some = some.view(np.int8)
        some.reshape(-1, 2)[rng.integers(some.size // 2, size=int(args.gaps * some.size / 2))] = -1
        calls[sites] = some
    runtime = Runtime(threads=1)
    counted = survey(Loci.of_snps(list(map(str, range(n))), [calls]), runtime)

    def row(title, many):
        search.MANY, start = many, time.process_time()
        pairs = find_relatives(counted, 3, runtime).pairs
        kinds = Counter(pair.kind for pair in pairs)
        false = sum(int(pair.second) - int(pair.first) != n // 2 for pair in pairs)
        return title, *(kinds[kind] for kind in KINDS[1:]), false, time.process_time() - start

    rows = (row(*each) for each in (("for the third degree", n), ("for the second", 0)))
    print_table([f"screen; {planted:,} pairs of each degree", *KINDS[1:], "false", "CPU s"], rows)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    parsers = {}
    for command in (scenarios, relatives, cost, many):
        parsers[command] = commands.add_parser(command.__name__)
        parsers[command].set_defaults(command=command)
    parsers[scenarios].add_argument("shared", type=Path)
    parsers[scenarios].add_argument("--seeds", type=int, default=5)
    parsers[scenarios].add_argument("--only", nargs="+")
    parsers[relatives].add_argument("bed", type=Path)
    parsers[cost].add_argument("--samples", type=int, default=1000)
    parsers[cost].add_argument("--sites", type=int, default=20_000)
    parsers[cost].add_argument("--checks-only", action="store_true")
    parsers[many].add_argument("--samples", type=int, default=20_000)
    parsers[many].add_argument("--sites", type=int, default=20_000)
    parsers[many].add_argument("--gaps", type=float, default=0.02)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        args.command(args, Path(folder))


if __name__ == "__main__":
    main()

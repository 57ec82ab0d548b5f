"""The whole `run` command on very many samples, beside Leiden on the same matrix.

    python -m benchmarks.scale [--samples 10000 100000] [--sites 20000] [--demes 100] [--keep DIR]
    python -m benchmarks.scale --samples 100000 --demes 1

A thousand haplotypes with the linkage of a SNP array have 20,000 descendants, each a mosaic of
them. Each deme has 40 founders, mosaics of those descendants. A sample takes 30% of its genome from
its deme's founders, and the rest from the descendants. Leiden maximises modularity on each
sample's 30 strongest links in chunk length.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import igraph
import numba
import numpy as np
import pgenlib
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

import finedeme
from benchmarks.measure import FINEDEME, measure, print_table
from finedeme.simulation import simulate

CHROMOSOME_SITES, MEGABASES = 2000, 10
DESCENDANTS, FOUNDERS, DRIFT = 20_000, 40, 0.3
JUMPS_PER_SITE = 0.004
LINKS = 30
HEADER = (
    "samples",
    "sites",
    "demes",
    "wall s",
    "CPU s",
    "MiB",
    "populations",
    "ARI",
    "Leiden's ARI",
)


@numba.njit
def mosaics(rng, pool, demes, drift):
    """A haplotype for each of `demes`. With drift, the pool ends with the demes' founders."""
    made = np.empty((len(demes), pool.shape[1]), np.int8)
    common = DESCENDANTS if drift else len(pool)
    for row, deme in enumerate(demes):
        left = 0
        for site in range(pool.shape[1]):
            if not left:
                left, source = (
                    1 + int(rng.exponential() / JUMPS_PER_SITE),
                    int(rng.random() * common),
                )
                if rng.random() < drift:
                    source = common + FOUNDERS * deme + int(rng.random() * FOUNDERS)
            made[row, site], left = pool[source, site], left - 1
    return made


def write_study(root: Path, samples: int, sites: int, demes: int, seed: int) -> None:
    """Write phased PLINK 2 files, and the truth. Samples come in no order."""
    rng, count = np.random.default_rng(seed), max(sites // CHROMOSOME_SITES, 1)
    truth = rng.permutation(samples) % demes
    drift = DRIFT if demes > 1 else 0.0
    rows = ["#CHROM\tPOS\tID\tREF\tALT"]
    path = bytes(root.with_suffix(".pgen"))
    with pgenlib.PgenWriter(
        path, samples, count * CHROMOSOME_SITES, hardcall_phase_present=True
    ) as out:
        for data in simulate(
            1, 500, count, CHROMOSOME_SITES, megabases=MEGABASES, drift=0, seed=seed
        ).chromosomes:
            pool = mosaics(rng, data.alleles, np.zeros(DESCENDANTS, int), 0.0)
            pool ^= rng.integers(2000, size=pool.shape, dtype=np.int16) == 0  # new mutations
            if drift:
                pool = np.vstack([pool, mosaics(rng, pool, np.zeros(FOUNDERS * demes, int), 0.0)])
            alleles = mosaics(rng, pool, truth.repeat(2), drift)
            for start in range(0, CHROMOSOME_SITES, 64):
                some = np.ascontiguousarray(alleles[:, start : start + 64].copy().T, np.int32)
                out.append_alleles_batch(some, all_phased=True)
            rows += [f"{data.chromosome}\t{position}\t.\tA\tG" for position in data.positions]
    root.with_suffix(".pvar").write_text("\n".join(rows) + "\n")
    root.with_suffix(".psam").write_text("#IID\n" + "".join(f"s{i}\n" for i in range(samples)))
    root.with_suffix(".tsv").write_text("".join(f"s{i}\tdeme{d}\n" for i, d in enumerate(truth)))


def leiden(lengths) -> list[int]:
    lengths, edges, weights = csr_array(lengths), [], []
    for row in range(lengths.shape[0]):
        cells = slice(*lengths.indptr[row : row + 2])
        best = np.argsort(-lengths.data[cells])[:LINKS]
        edges.append(np.column_stack([np.full(len(best), row), lengths.indices[cells][best]]))
        weights.append(lengths.data[cells][best])
    graph = igraph.Graph(lengths.shape[0], np.concatenate(edges))
    found = graph.community_leiden("modularity", np.concatenate(weights).tolist(), n_iterations=3)
    return found.membership


def rows(folder: Path, arguments: argparse.Namespace) -> Iterator[list[object]]:
    for samples in arguments.samples:
        root = folder / f"{samples}x{arguments.sites}-{arguments.demes}-demes-seed-{arguments.seed}"
        if not root.with_suffix(".tsv").exists():
            write_study(root, samples, arguments.sites, arguments.demes, arguments.seed)
        command = [*FINEDEME, "run", root.with_suffix(".pgen"), "-o", root, "--sparse"]
        cost = measure([*command, "--seed", 1, "--overwrite"])
        result = finedeme.load(root)
        demes = dict(map(str.split, root.with_suffix(".tsv").read_text().splitlines()))
        truth = [demes[name] for name in result.names]
        found = result.labels, leiden(result.coancestry.lengths)
        yield [
            *(samples, arguments.sites, arguments.demes, cost.wall, cost.cpu, cost.mib),
            len(set(result.labels)),
            *(adjusted_rand_score(truth, labels) for labels in found),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--samples", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--sites", type=int, default=20_000)
    parser.add_argument("--demes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the data and results, to use again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_table(HEADER, rows(arguments.keep or Path(folder), arguments))


if __name__ == "__main__":
    main()

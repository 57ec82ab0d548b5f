"""Sparse painting beside PBWTpaint and the exact painter.

    PEERS=FOLDER python -m benchmarks.sparse [--samples 5000 20000] [--sites 12000] [--seed 1]
    PEERS=FOLDER python -m benchmarks.sparse --hapmap ../shared
    python -m benchmarks.sparse --populations --samples 5000 [--drift 0.13]

Times are of the whole `paint` command on one thread, in CPU seconds. PBWTpaint reads one phase
file, and writes sparse matrices above 10,000 samples, as we do. A distance is the total variation
between a row of chunk lengths and the exact one, averaged over 48 samples. `--hapmap` takes the
real people of HapMap 3's chromosome 2 from that folder.

With `--populations`, `run` clusters both paintings of four demes near the limit of detection. In
one design their founders give only `--drift` of each genome. In the other, which needs ../shared,
demes of 50,000 split 18 generations ago, and there are 200 cM with genotyping and switch errors.
"""

import argparse
import gzip
import shutil
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

import finedeme
from benchmarks.ancestry import HapMap
from benchmarks.measure import FINEDEME, measure, peer, print_table
from benchmarks.painting import CHROMOSOME_SITES, write_joined_phase
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.io.inputs import read_study, recognise_inputs
from finedeme.limits import MAX_DENSE
from finedeme.options.painting import PaintOptions
from finedeme.painting.donors import evenly
from finedeme.painting.paint import paint_recipients
from finedeme.simulation import Simulation, simulate, write_vcf
from finedeme.workflow.store import load_matrix

COMPARED = 48
SPEED = ("samples", "sites", "s", "MiB", "distance", "PBWTpaint, s", "times ours", "its distance")
POPULATIONS = ("design", "samples", "exact: K", "ARI", "sparse: K", "ARI")


def simulated(samples: int, arguments: argparse.Namespace, **options: float) -> Simulation:
    count = max(arguments.sites // CHROMOSOME_SITES, 1)
    return simulate(4, samples // 4, count, CHROMOSOME_SITES, seed=arguments.seed, **options)


def distance(first: np.ndarray, second: np.ndarray) -> float:
    first, second = (rows / rows.sum(axis=1, keepdims=True) for rows in (first, second))
    return float(np.abs(first - second).sum(axis=1).mean() / 2)


def exact_rows(study: Simulation, rows: np.ndarray) -> np.ndarray:
    options, runtime = PaintOptions(), Runtime()
    read = read_study(recognise_inputs(study.chromosomes, options), options, runtime)
    return paint_recipients(
        read, options, runtime, [study.names[row] for row in rows]
    ).totals.lengths


def pbwt_rows(folder: Path, study: Simulation, rows: np.ndarray) -> tuple[float, np.ndarray]:
    write_joined_phase(folder / "all.phase", study.chromosomes)
    dense = len(study.names) <= MAX_DENSE
    how = ["-paint", "pbwt", 100, 2] if dense else ["-paintSparse", "pbwt", 100, 2, 0]
    cost = measure([peer("pbwt"), "-readPhase", "all.phase", *how], cwd=folder)
    if dense:
        lines = (folder / "pbwt.chunklengths.out").read_text().splitlines()
        return cost.cpu, np.array([lines[row + 1].split()[1:] for row in rows], float)
    lengths = np.zeros((len(rows), len(study.names)))
    wanted = {str(row + 1).encode(): place for place, row in enumerate(rows)}
    with gzip.open(folder / "pbwt.chunklengths.s.out.gz") as file:
        for recipient, donor, length in map(bytes.split, file):
            if recipient in wanted:
                lengths[wanted[recipient], int(donor) - 1] = float(length)
    return cost.cpu, lengths


def hapmap(shared: Path) -> Simulation:
    people = HapMap(shared)
    alleles = people.alleles.reshape(-1, len(people.positions))
    names = tuple(f"s{number}" for number in range(len(people.labels)))
    # Positions on the map's scale, so that the VCF needs no map.
    positions = np.rint(1e6 * people.centimorgans).astype(int) + np.arange(alleles.shape[1]) + 1
    return Simulation([finedeme.Haplotypes(alleles, positions, names, chromosome="2")], names, {})


def speeds(arguments: argparse.Namespace) -> Iterator[list[object]]:
    made = (simulated(samples, arguments) for samples in arguments.samples)
    for number, study in enumerate([hapmap(arguments.hapmap)] if arguments.hapmap else made):
        rows = evenly(len(study.names), COMPARED)
        exact = exact_rows(study, rows)
        with tempfile.TemporaryDirectory() as name:
            folder, out = Path(name), Path(name, "result")
            for chromosome in study.chromosomes:
                write_vcf(folder / f"chr{chromosome.chromosome}.vcf.gz", chromosome)
            inputs = sorted(folder.glob("*.vcf.gz"))
            command = [*FINEDEME, "paint", *inputs, "-o", out, "--sparse", "--threads", 1]
            if not number:  # compiles
                measure(command)
                shutil.rmtree(out)
            cost, sites = measure(command), sum(len(each.positions) for each in study.chromosomes)
            lengths = csr_array(load_matrix(out).lengths[rows]).toarray()
            row = [len(study.names), sites, cost.cpu, cost.mib, distance(lengths, exact)]
            if peer("pbwt"):
                seconds, lengths = pbwt_rows(folder, study, rows)
                row += [seconds, seconds / cost.cpu, distance(lengths, exact)]
        yield row


def recent_split(samples: int, seed: int) -> Simulation:
    from benchmarks.studies import scenarios

    rng = np.random.default_rng(seed)
    study = scenarios.genomes(rng, [samples // 4] * 4, 8, size=50_000, age=18)
    study, names, made = scenarios.with_errors(rng, study, 0.1), tuple(study.names()), []
    for name in dict.fromkeys(study.chromosomes.tolist()):
        places = study.positions[sites := study.chromosomes == name]
        alleles = np.ascontiguousarray(study.alleles[sites].reshape(len(places), -1).T)
        made.append(Haplotypes(alleles, places, names, places * 1e-6, name))
    return Simulation(made, names, dict(zip(names, study.populations, strict=True)))


def populations(arguments: argparse.Namespace) -> Iterator[list[object]]:
    designs = {
        "founders": lambda samples: simulated(samples, arguments, drift=arguments.drift),
        "recent split": lambda samples: recent_split(samples, arguments.seed),
    }
    for samples, (design, make) in product(arguments.samples, designs.items()):
        study = make(samples)
        row: list[object] = [design, len(study.names)]
        for how in ("exact", "sparse"):
            result = finedeme.run(
                study.chromosomes, seed=1, max_time=arguments.max_time, quiet=True, **{how: True}
            )
            truth = [study.labels[name] for name in result.names]
            row += [result.k, adjusted_rand_score(truth, result.labels)]
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--samples", type=int, nargs="+", default=[5000, 20_000])
    parser.add_argument("--sites", type=int, default=12_000)
    parser.add_argument("--hapmap", type=Path, metavar="SHARED")
    parser.add_argument("--populations", action="store_true")
    parser.add_argument("--drift", type=float, default=0.13)
    parser.add_argument("--max-time", type=float, default=60, help="seconds for each clustering")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.populations:
        print_table(POPULATIONS, populations(arguments))
    else:
        print_table(SPEED, speeds(arguments))


if __name__ == "__main__":
    main()

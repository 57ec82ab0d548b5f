"""The whole `paint` command beside `fs cp -fold` and PBWTpaint, on simulated demes.

    PEERS=FOLDER python -m benchmarks.painting [--samples 100 1000] [--sites 24000] [--seed 1]
    python -m benchmarks.painting --samples 5000 --sites 100000 --density array

A cell is one recipient haplotype x donor haplotype x site. Our time is the whole command: starting,
reading gzipped VCFs, fitting, painting counts and lengths, and writing. `fs cp` is timed on a few
recipients of one chromosome with its parameters given, less its time to start, and scaled.
PBWTpaint, an approximation, reads and paints all the sites from one phase file.
"""

import argparse
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import FINEDEME, Cost, measure, peer, print_table
from finedeme.simulation import simulate, write_vcf

CHROMOSOME_SITES = 4000
MEGABASES = {"array": 20, "sequence": 4}
PEER_CELLS = 1e8
HEADER = (
    *("density", "samples", "sites", "1 thread, s", "billion cells/s", "MiB", "2 threads, s"),
    *("gain", "fs cp -fold, s", "times ours", "PBWTpaint, s", "times ours"),
)


def write_phase(path: Path, alleles: np.ndarray, positions: np.ndarray) -> None:
    with path.open("wb") as file:
        file.write(
            f"{len(alleles)}\n{len(positions)}\nP {' '.join(map(str, positions))}\n".encode()
        )
        file.writelines((row + ord("0")).tobytes() + b"\n" for row in alleles)


def write_joined_phase(path: Path, chromosomes: list) -> None:
    positions = np.cumsum(np.concatenate([np.diff(c.positions, prepend=0) for c in chromosomes]))
    write_phase(path, np.hstack([c.alleles for c in chromosomes]), positions)


def time_ours(folder: Path, threads: int) -> tuple[Cost, dict]:
    out = folder / "result"
    cost = measure([*FINEDEME, "paint", *folder.glob("*.vcf.gz"), "-o", out, "--threads", threads])
    summary = json.loads((out / "summary.json").read_text())
    shutil.rmtree(out)
    return cost, summary


def time_chromopainter(folder: Path, chromosomes: list, summary: dict) -> float | None:
    if not (fs := peer("fs")):
        return None
    first = chromosomes[0]
    write_phase(folder / "one.phase", first.alleles, first.positions)
    rates = [f"{position} 1e-8" for position in first.positions[:-1]]
    lines = ["start.pos recom.rate.perbp", *rates, f"{first.positions[-1]} 0"]
    (folder / "one.rates").write_text("\n".join(lines) + "\n")
    (folder / "ids").write_text("".join(f"{name} all 1\n" for name in first.names))
    command = [fs, "cp", "-fold", "-g", "one.phase", "-r", "one.rates", "-t", "ids", "-o", "cp"]
    command += ["-n", summary["ne"], "-M", summary["mu"], "-a", 1]
    more = int(np.clip(PEER_CELLS / (2 * first.alleles.size), 2, len(first.names) - 1))
    one, several = (measure([*command, last], cwd=folder).cpu for last in (1, 1 + more))
    return (several - one) / more * len(first.names) * len(chromosomes)


def time_pbwt(folder: Path, chromosomes: list) -> float | None:
    if not (pbwt := peer("pbwt")):
        return None
    write_joined_phase(folder / "all.phase", chromosomes)
    return measure([pbwt, "-readPhase", "all.phase", "-paint", "pbwt", 100, 2], cwd=folder).wall


def rows(arguments: argparse.Namespace) -> Iterator[list[object]]:
    warm = False
    for density in arguments.density:
        for samples in arguments.samples:
            count = max(
                (arguments.sites or (24_000 if samples <= 2000 else 12_000)) // CHROMOSOME_SITES, 1
            )
            chromosomes, names, _ = simulate(
                4, samples // 4, count, CHROMOSOME_SITES,
                megabases=MEGABASES[density], rare=density == "sequence", seed=arguments.seed,
            )  # fmt: skip
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                for chromosome in chromosomes:
                    write_vcf(folder / f"chr{chromosome.chromosome}.vcf.gz", chromosome)
                warm = warm or bool(time_ours(folder, 2))  # the first use compiles
                (one, summary), (two, _) = time_ours(folder, 1), time_ours(folder, 2)
                peers = (
                    time_chromopainter(folder, chromosomes, summary),
                    time_pbwt(folder, chromosomes),
                )
            sites = count * CHROMOSOME_SITES
            cells = 4 * len(names) * (len(names) - 1) * sites
            yield [
                *(density, len(names), sites, one.wall, cells / one.wall / 1e9),
                *(max(one.mib, two.mib), two.wall, one.wall / two.wall),
                *(
                    value
                    for seconds in peers
                    for value in (seconds, seconds and seconds / one.wall)
                ),
            ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--samples", type=int, nargs="+", default=[100, 1000, 5000])
    parser.add_argument("--sites", type=int, help="default: 24,000, or 12,000 above 2,000 samples")
    parser.add_argument("--density", nargs="+", choices=MEGABASES, default=list(MEGABASES))
    parser.add_argument("--seed", type=int, default=1)
    print_table(HEADER, rows(parser.parse_args()))


if __name__ == "__main__":
    main()

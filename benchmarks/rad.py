"""The whole `paint` command on RAD loci and unphased SNPs.

    python -m benchmarks.rad [--large] [--full-peer]

RADpainter's time is proportional to the loci, so by default it paints a tenth of them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from bed_reader import to_bed

from benchmarks.measure import FINEDEME, measure, peer, print_table
from benchmarks.rad_simulation import Design, simulate


def paint(path, *options):
    out = path.with_suffix(".out")
    return measure([*FINEDEME, "paint", path, "-o", out, "--overwrite", "--quiet", *options])


def rad_loci(folder, samples, loci):
    path = folder / f"{samples}x{loci}.tsv"
    simulate(Design((samples // 4,) * 4, 0.02, loci, missing=0.1), seed=1).write(path)
    return path


def snps(folder, samples, sites):
    """With 1% of the calls missing."""
    rng = np.random.default_rng(1)
    dosage = np.empty((sites, samples), np.int8)
    for site in dosage:
        site[:] = (rng.random((2, samples), np.float32) < rng.uniform(0.05, 0.5)).sum(axis=0)
        site[rng.integers(samples, size=samples // 100)] = -127
    to_bed(path := folder / f"{samples}x{sites}.bed", dosage.T)
    return path


def rows(folder, options):
    paint(rad_loci(folder, 200, 200))  # compiles the kernels, in both precisions
    paint(rad_loci(folder, 40, 200))
    cases = [(rad_loci, 100, 3000), (rad_loci, 200, 30_000), (snps, 1000, 50_000)]
    if options.large:
        cases += [(rad_loci, 1000, 100_000), (snps, 10_000, 20_000)]
    for make, samples, loci in cases:
        ours, theirs = paint(make(folder, samples, loci)), None
        if make is rad_loci and samples <= 200 and (program := peer("RADpainter")):
            share = 1 if options.full_peer or loci < 10_000 else 10
            path = rad_loci(folder, samples, loci // share)
            theirs = share * measure([program, "paint", path.name], cwd=folder).cpu
        data = f"{samples:,} x {loci:,} {'RAD loci' if make is rad_loci else 'SNPs (.bed)'}"
        yield data, ours.wall, ours.cpu, ours.mib, theirs, theirs and theirs / ours.cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="add 1,000 and 10,000 samples")
    parser.add_argument("--full-peer", action="store_true", help="RADpainter paints every locus")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        header = ["data", "wall s", "CPU s", "peak MiB", "RADpainter CPU s", "times faster"]
        print_table(header, rows(Path(folder), options))


if __name__ == "__main__":
    main()

"""Reading: RAD loci in each layout against RADpainter, and a large phased panel.

    python -m benchmarks.reading [--short] [--no-peer] [--samples N]

RADpainter reads only its own matrix, so it paints a tenth of that and its time is scaled.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import FINEDEME, measure, peer, print_table
from benchmarks.rad_simulation import Design, simulate

READ = """
import sys
from finedeme.execution.runtime import Runtime
from finedeme.io.inputs import read_study, recognise_inputs
from finedeme.options.painting import PaintOptions
options, runtime = PaintOptions(), Runtime(int(sys.argv[1]))
read_study(recognise_inputs(sys.argv[2:], options), options, runtime)
"""
COLUMNS = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
BASES = 90
"""In a locus of the alleles file."""


def write_alleles(path, sample):
    rng = np.random.default_rng(1)
    labels = [f"{name}_{copy}".ljust(14) for name in sample.names for copy in (0, 1)]
    lines = np.frombuffer("".join(f"{label}{'A' * BASES}\n" for label in labels).encode(), np.uint8)
    lines = lines.reshape(len(labels), -1).copy()
    letters, snps = np.frombuffer(b"ACGT", np.uint8), np.arange(sample.snps)
    with path.open("wb") as file:
        for number, calls in enumerate(sample.calls.reshape(len(sample.calls), -1)):
            lines[:, 14:-1] = rng.choice(letters, BASES)
            lines[:, 20 + 10 * snps] = letters[calls[:, None] >> snps & 1]
            file.write(lines[calls >= 0].tobytes() + f"//{' ' * 100}|{number}|\n".encode())


def write_snp_vcf(path, sample, mark):
    """With ipyrad's fields. Its SNPs are unphased, so each is a locus; pyRAD's are phased."""
    cells = [f"{a}{mark}{b}:24:12,0,12,0" for a in "01" for b in "01"] + ["./.:0:0,0,0,0"]
    cells = np.array(cells, object)
    with path.open("w") as file:
        file.write("##fileformat=VCFv4.0\n##source=ipyrad\n" + COLUMNS)
        file.write("\t".join(sample.names) + "\n")
        for number, calls in enumerate(sample.calls):
            for snp in range(sample.snps):
                bits = calls >> snp & 1
                row = "\t".join(cells[np.where(calls[:, 0] < 0, 4, bits @ [2, 1])].tolist())
                file.write(f"RAD_{number}\t{10 + snp}\t.\tA\tC\t.\tPASS\t.\tGT:DP:CATG\t{row}\n")


def rad_rows(folder, loci, with_peer):
    def paint(path):
        out = path.with_suffix(".out")
        options = ["-o", out, "--overwrite", "--quiet", "--threads", "1"]
        return measure([*FINEDEME, "paint", path, *options])

    layouts = {
        "RADpainter's matrix": (4, lambda path, sample: sample.write(path)),
        "ipyrad's alleles": (4, write_alleles),
        "VCF, 4 phased SNPs a locus": (4, lambda path, sample: write_snp_vcf(path, sample, "|")),
        "VCF, unphased SNPs": (1, lambda path, sample: write_snp_vcf(path, sample, "/")),
    }
    path, theirs = folder / "loci.txt", {}
    for layout, (snps, write) in layouts.items():
        part = simulate(Design((50,) * 4, 0.02, loci // 10, snps, missing=0.1), seed=1)
        if with_peer and snps not in theirs and (program := peer("RADpainter")):
            part.write(path)
            theirs[snps] = 10 * measure([program, "paint", path.name], cwd=folder).cpu
        write(path, part)
        paint(path)  # compiles the kernels
        write(path, simulate(Design((50,) * 4, 0.02, loci, snps, missing=0.1), seed=1))
        ours, other = paint(path), theirs.get(snps)
        yield layout, path.stat().st_size / 2**20, ours.cpu, other, other and other / ours.cpu


def panel_rows(folder, samples, sites):
    from pgenlib import PgenWriter

    rng = np.random.default_rng(1)
    names = [f"s{i}" for i in range(samples)]
    places = [f"1\t{1000 * (site + 1)}\t.\tA\tC" for site in range(sites)]
    (folder / "x.psam").write_text("\n".join(["#IID", *names, ""]))
    (folder / "x.pvar").write_text("\n".join(["#CHROM\tPOS\tID\tREF\tALT", *places, ""]))
    patterns = rng.random((64, 2 * samples)) < rng.uniform(0.05, 0.5, (64, 1))
    text = np.frombuffer((b"0|0\t" * samples)[:-1] + b"\n", np.uint8).copy()
    pgen = PgenWriter(bytes(folder / "x.pgen"), samples, sites, hardcall_phase_present=True)
    with pgen, (folder / "x.vcf").open("wb") as vcf:
        vcf.write(("##fileformat=VCFv4.2\n" + COLUMNS + "\t".join(names) + "\n").encode())
        for site, place in enumerate(places):
            alleles = np.roll(patterns[site % 64], site)
            text[::2] = alleles + np.uint8(ord("0"))
            vcf.write(f"{place}\t.\t.\t.\tGT\t".encode() + text.tobytes())
            pgen.append_alleles(alleles.astype(np.int32), all_phased=True)
    if shutil.which("bgzip"):
        measure(["bgzip", "--keep", "--compress-level", 2, folder / "x.vcf"])
    for name in ("x.vcf", "x.vcf.gz", "x.pgen"):
        if (folder / name).exists():
            one, two = (measure([sys.executable, "-c", READ, n, folder / name]) for n in (1, 2))
            yield name[2:], f"{samples:,} x {sites:,}", one.cpu, two.wall, one.mib


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="a tenth of the loci and sites")
    parser.add_argument("--no-peer", action="store_true", help="leave RADpainter out")
    parser.add_argument("--samples", type=int, default=10_000, help="of the panel")
    options = parser.parse_args()
    share = 10 if options.short else 1
    with tempfile.TemporaryDirectory() as folder:
        header = [f"200 x {30_000 // share:,} loci", "MiB", "CPU s", "RADpainter", "times faster"]
        print_table(header, rad_rows(Path(folder), 30_000 // share, not options.no_peer))
        header = [
            "phased panel",
            "samples x sites",
            "CPU s to read",
            "wall s, 2 threads",
            "peak MiB",
        ]
        print_table(header, panel_rows(Path(folder), options.samples, 20_000 // share))


if __name__ == "__main__":
    main()

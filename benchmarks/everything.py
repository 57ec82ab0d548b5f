"""Every command and its Python twin, at a usual size and at ten times that.

    python -m benchmarks.everything [--sizes 100 1000] [--only PATTERN] [--limit S] [--peers]

A command's figures are for its whole process. The twin's time is for the call alone, once the
libraries are loaded. The older programs (in $PEERS) are timed here on the quick jobs; --peers
adds the benchmarks that compare the painters and the sampler with them.
"""

import argparse
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cyvcf2
import numpy as np
from bed_reader import to_bed

import finedeme
from benchmarks import rad_simulation
from benchmarks.measure import FINEDEME, KILLED, measure, peer, print_table
from finedeme.simulation import simulate, write_vcf

SITES = 2500
TWIN = """
import time, finedeme.api, finedeme.evidence.nested, finedeme.painting.paint, arviz_stats.base
{more}
start = time.perf_counter()
finedeme.{call}
print(time.perf_counter() - start)
"""
COUNTS = "base/coancestry.chunkcounts.out"
FIXED = {"ne": 300, "mu": 0.001}


class Case(NamedTuple):
    name: str
    words: list
    call: str | None = None
    """The same in Python."""
    theirs: list | None = None
    """The arguments of the older `fs` for the same job."""


def both(name, command, inputs, **options):
    flags = []
    for key, value in options.items():
        flags += [f"--{key.replace('_', '-')}"] + [value] * (value is not True)
    given = inputs[0] if len(inputs) == 1 else inputs
    call = f"{command}({given!r}, 'out', quiet=True, **{options!r})"
    return Case(name, [command, *inputs, "-o", "out", "--quiet", *flags], call)


def legacy(name, text, *, compare=True):
    return Case(name, text.split(), None, text.split() if compare else None)


def cases(demes, seed):
    formats = ("vcf", "vcf.gz", "bcf", "haps", "phase")
    scoring = [COUNTS, "base/assignments.tsv"]
    painting = "-g 1.phase -r 1.recombfile -t ids -a 1 2 -k 5 -fold"
    return [
        *(both(f"paint 1 chromosome: {kind}", "paint", [f"1.{kind}"], **FIXED) for kind in formats),
        both("paint, Ne and mu given", "paint", ["all.vcf"], **FIXED),
        both("paint, Ne and mu fitted", "paint", ["all.vcf"]),
        both("paint, sparse", "paint", ["all.vcf"], sparse=True),
        both("paint, donor panel", "paint", ["all.vcf"], donors="labels"),
        both("paint, unlinked: vcf", "paint", ["all.vcf"], unlinked=True),
        both("paint, unlinked: bed", "paint", ["all.bed"]),
        both("paint, 5,000 RAD loci", "paint", ["rad.tsv"]),
        both("merge 2 shards", "merge", ["shards"]),
        both("cluster a painting", "cluster", ["base"], seed=seed),
        both("cluster half a painting", "cluster", ["base"], ids="half.ids", seed=seed),
        both("cluster a matrix", "cluster", [COUNTS], seed=seed),
        both("cluster, fixed K", "cluster", [COUNTS], fixed_k=demes, seed=seed),
        both("cluster, force file", "cluster", [COUNTS], force="force", seed=seed),
        both("cluster, from a start", "cluster", [COUNTS], start="labels", seed=seed),
        both("cluster, uniform prior", "cluster", [COUNTS], uniform_prior=True, seed=seed),
        both("cluster, reference mode", "cluster", ["panel"], seed=seed),
        Case("score", ["score", *scoring], f"score(*{scoring!r})"),
        both("report", "report", ["base"], labels="labels"),
        both("report, old run", "report", [COUNTS, "base/mcmc.xml", "base/tree.xml"]),
        both("report, with a map", "report", ["base"], coordinates="places"),
        both("run, unphased", "run", ["all.bed"], seed=seed),
        both("run, RAD loci", "run", ["rad.tsv"], seed=seed),
        both("run", "run", ["all.vcf"], seed=seed),
        both("ancestry", "ancestry", ["all.vcf"], donors="panel.tsv"),
        both("ancestry, unlinked", "ancestry", ["all.vcf"], donors="panel.tsv", unlinked=True),
        Case(
            "assign", ["assign", "half", "all.vcf", "-o", "out"], "assign('half', 'all.vcf', 'out')"
        ),
        legacy("fs", f"fs -s {seed} -y 10000 -z 100 {COUNTS} out.xml", compare=False),
        legacy("fs -m T", f"fs -m T -x 0 {COUNTS} thin.xml out.xml"),
        legacy("fs -e meancoincidence", f"fs -e meancoincidence {COUNTS} thin.xml out.csv"),
        legacy("fs -e X2", f"fs -e X2 {COUNTS} base/tree.xml out.csv"),
        legacy("cp, 2 recipients", f"cp {painting} -o two"),
        legacy("cp -s 10 -b, 2 recipients", f"cp {painting} -s 10 -b -o two", compare=False),
        legacy("combine", "combine -m -o sum whole"),
    ]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))


def as_text(alleles):
    return [row.tobytes().decode() for row in (alleles + ord("0")).astype(np.uint8)]


def write_phase(stem, chromosome):
    """A phase file and its recombfile, at 1 cM/Mb."""
    positions = chromosome.positions.tolist()
    head = [len(chromosome.alleles), len(positions), " ".join(map(str, ["P", *positions]))]
    write_lines(stem.with_suffix(".phase"), head + as_text(chromosome.alleles))
    rates = (f"{at} 1e-8" for at in positions)
    write_lines(stem.with_suffix(".recombfile"), ["start.pos recom.rate.perbp", *rates])


def write_other_formats(folder, chromosome):
    """One chromosome in each format that is painted with the linked model."""
    for name in ("1.vcf", "1.vcf.gz"):
        write_vcf(folder / name, chromosome)
    reader = cyvcf2.VCF(str(folder / "1.vcf"))
    writer = cyvcf2.Writer(str(folder / "1.bcf"), reader, mode="wb")
    for record in reader:
        writer.write_record(record)
    writer.close()

    write_phase(folder / "1", chromosome)
    sites = zip(chromosome.positions, as_text(chromosome.alleles.T), strict=True)
    write_lines(folder / "1.haps", (f"1 . {at} A C {' '.join(site)}" for at, site in sites))
    samples = (f"{name} {name} 0" for name in chromosome.names)
    write_lines(folder / "1.sample", ["ID_1 ID_2 missing", "0 0 0", *samples])


def prepare(folder, size, demes, seed):
    sample = simulate(demes, size // demes, sites=SITES, megabases=40, drift=0.8, seed=seed)
    write_vcf(folder / "all.vcf", sample.chromosomes)
    write_other_formats(folder, sample.chromosomes[0])
    alleles = np.hstack([chromosome.alleles for chromosome in sample.chromosomes])
    where = {
        "chromosome": np.repeat([c.chromosome for c in sample.chromosomes], SITES),
        "bp_position": np.concatenate([c.positions for c in sample.chromosomes]),
    }
    to_bed(folder / "all.bed", alleles[::2] + alleles[1::2], properties=where)
    design = rad_simulation.Design((size // demes,) * demes, 0.02, 5000, missing=0.1)
    rad_simulation.simulate(design, seed).write(folder / "rad.tsv")
    rows = sample.labels.items()
    (folder / "labels").write_text("".join(f"{name}\t{deme}\n" for name, deme in rows))
    (folder / "ids").write_text("".join(f"{name} {deme} 1\n" for name, deme in rows))
    write_lines(folder / "panel.tsv", (f"{name}\t{deme}" for name, deme in list(rows)[: size // 2]))
    places = np.random.default_rng(seed).uniform((43, -1), (53, 25), (size, 2))
    placed = (f"{name} {y} {x}" for name, (y, x) in zip(sample.names, places, strict=False))
    write_lines(folder / "places", ["sample latitude longitude", *placed])
    write_lines(folder / "half.ids", sample.names[::2])
    finedeme.run(
        folder / "all.vcf", folder / "half", ids=folder / "half.ids", seed=seed, quiet=True
    )
    names, members = sample.names, size // demes
    groups = f"Some({','.join(names[:5])})\n*Far({','.join(names[-members:])})\n"
    (folder / "force").write_text(groups)

    for shard in (1, 2):
        finedeme.paint_shard(sample.chromosomes, folder / "shards", (shard, 2), quiet=True)
    finedeme.merge(folder / "shards", folder / "base", quiet=True)
    finedeme.cluster(folder / "base", folder / "base", seed=seed, quiet=True)
    finedeme.paint(sample.chromosomes, folder / "panel", donors=sample.labels, quiet=True)
    measure([*FINEDEME, "fs", "-y", 100, COUNTS, "thin.xml"], cwd=folder)
    whole = "cp -g 1.phase -r 1.recombfile -t ids -a 0 0 -k 5 -o whole"
    measure([*FINEDEME, *whole.split()], cwd=folder)


def time_case(case, size, folder, limit):
    def fresh(command):
        shutil.rmtree(folder / "out", ignore_errors=True)
        return measure(command, cwd=folder, allow=(0, KILLED), limit=limit)

    cost, twin, theirs = fresh([*FINEDEME, *case.words]), [None, None], None
    if case.call and not cost.status:
        more = "import finedeme.reporting.write" if case.words[0] in ("report", "run") else ""
        done = fresh([sys.executable, "-c", TWIN.format(call=case.call, more=more)])
        twin = [f"over {limit}" if done.status else float(done.output.split()[-1]), done.mib]
    if case.theirs and peer("fs"):
        done = fresh([peer("fs"), *case.theirs])
        theirs = f"over {done.cpu:.0f}" if done.status else done.cpu
    name = case.name + " (not finished)" * bool(cost.status)
    return name, size, cost.wall, cost.cpu, cost.mib, *twin, theirs


def time_functions(folder, only):
    """Those that have no command. A figure's time includes saving it as a PNG."""
    from matplotlib.figure import Figure

    def drawn(plot, *data):
        ax = plot(*data, ax=Figure(figsize=(7, 7)).gca())
        ax.figure.savefig(folder / "figure.png", bbox_inches="tight")

    result = finedeme.load(folder / "base")
    matrix, clustering = result.coancestry, result.clustering
    calls = {
        "load": [folder / "base"],
        "load_matrix": [folder / "base"],
        "read_matrix": [folder / COUNTS],
        "pca": [matrix],
        **{name: [matrix, clustering] for name in ("distances", "mixtures")},
        **{f"plot_{name}": [matrix, clustering] for name in ("coancestry", "distances", "pca")},
        **{f"plot_{name}": [clustering] for name in ("coincidence", "tree")},
        "plot_map": [clustering, folder / "places"],
    }
    for name, data in calls.items():
        if re.search(only, name):
            function, start = getattr(finedeme, name), time.perf_counter()
            drawn(function, *data) if name.startswith("plot") else function(*data)
            yield name, time.perf_counter() - start


def rows(options):
    for number, size in enumerate(options.sizes):
        demes = max(4, size // 100)
        with tempfile.TemporaryDirectory() as name:
            prepare(folder := Path(name), size, demes, options.seed)
            if number == 0:  # compiles what `prepare` has not
                for path in ("rad.tsv", "all.bed"):
                    finedeme.run(folder / path, folder / f"warm-{path}", quiet=True)
            for case in cases(demes, options.seed):
                if re.search(options.only, case.name):
                    yield time_case(case, size, folder, options.limit)
            for name, seconds in time_functions(folder, options.only):
                yield name, size, None, None, None, seconds, None, None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000], help="samples")
    parser.add_argument("--only", default="", help="the jobs whose name matches this pattern")
    parser.add_argument("--seed", type=int, default=1 + secrets.randbelow(10**6))
    parser.add_argument("--limit", type=int, default=30, help="seconds a job; 0 for no limit")
    parser.add_argument("--peers", action="store_true", help="then run the slow comparisons")
    options = parser.parse_args()
    print(f"Seed {options.seed}; 4 chromosomes of {SITES:,} sites.\n")
    header = "job,samples,wall s,CPU s,peak MiB,Python s,Python MiB,older program CPU s"
    print_table(header.split(","), rows(options))
    for module in ("painting", "rad", "clustering") if options.peers else ():
        print(flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], check=True)


if __name__ == "__main__":
    main()

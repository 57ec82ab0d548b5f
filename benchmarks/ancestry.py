"""Local ancestry, proportions, dates and assignment, beside FLARE and SparsePainter.

    PEERS=folder python -m benchmarks.ancestry local --shared ../shared --keep folder
    python -m benchmarks.ancestry dates unadmixed asw assign scale
    python -m benchmarks.ancestry sparse --donors 12000

`--keep` holds the simulations and the peers' results, and a second run reuses them.
"""

import argparse
import gzip
import importlib
import json
import sys
import tempfile
import time
from copy import copy
from pathlib import Path

import numpy as np
from cyvcf2 import VCF

import finedeme
from benchmarks.measure import FINEDEME, measure, peer, print_table
from finedeme.simulation import write_vcf

CONTINENTS = {"YRI": 0.5, "CEU+TSI": 0.3, "CHB+JPT": 0.2}
CLOSE = {"CEU+TSI": 0.6, "GIH": 0.4}
DESIGNS = [(CONTINENTS, 10), (CONTINENTS, 50), (CLOSE, 20)]
SCENARIOS = ["three-continents", "split-200", "split-60", "islands", "recent-split"]


class HapMap:
    """The real haplotypes of chromosome 2, and mosaics of them as `admixture.py` makes them."""

    def __init__(self, shared):
        folder = shared / "data/genotypes/hapmap3"
        self.map, vcf = folder / "chr2.map.gz", VCF(folder / "chr2.phased.bcf")
        label = dict(line.split() for line in (folder / "labels.tsv").read_text().splitlines())
        self.labels = np.array([label[name] for name in vcf.samples])
        alleles = np.array([site.genotype.array()[:, :2] for site in vcf], np.int8)
        self.alleles = np.ascontiguousarray(alleles.transpose(1, 2, 0))
        self.centimorgans, positions = np.loadtxt(self.map, usecols=(2, 3)).T
        self.positions = positions.astype(int)

    def people(self, source):
        return self.alleles[np.isin(self.labels, source.split("+"))]

    def mosaics(self, rng, ancestors, shares, generations, people):
        """People x 2 x sites of alleles, and of their sources."""
        pools = [pool.reshape(-1, pool.shape[2]) for pool in ancestors]
        alleles, truth = np.empty((2, 2 * people, len(self.positions)), np.int8)
        chance = -np.expm1(-generations * np.diff(self.centimorgans, prepend=-1e9) / 100)
        for row in range(2 * people):
            starts = np.flatnonzero(rng.random(len(chance)) < chance)
            sources = rng.choice(len(pools), len(starts), p=shares)
            for tract, source in zip(map(slice, starts, [*starts[1:], None]), sources, strict=True):
                alleles[row, tract] = pools[source][rng.integers(len(pools[source])), tract]
                truth[row, tract] = source
        return alleles.reshape(people, 2, -1), truth.reshape(people, 2, -1)

    def ancestry(self, panel, targets, **options):
        """`panel` has each source's people."""
        everyone = np.concatenate([*panel.values(), targets])
        names = [f"s{number}" for number in range(len(everyone))]
        sources = [source for source, people in panel.items() for _ in people]
        rows = everyone.reshape(-1, len(self.positions))
        data = finedeme.Haplotypes(rows, self.positions, names, self.centimorgans, "2")
        donors = dict(zip(names, sources, strict=False))
        return finedeme.ancestry(data, donors=donors, threads=1, quiet=True, **options)

    def halves(self, rng, sources):
        pairs = {name: np.array_split(rng.permutation(self.people(name)), 2) for name in sources}
        return {name: pair[0] for name, pair in pairs.items()}, [p[1] for p in pairs.values()]


def named(shares):
    return ", ".join(f"{source} {share:g}" for source, share in shares.items())


def read_calls(path, order=None):
    """Sites x targets x 2 of AN1 and AN2."""
    calls = np.array([np.hstack([site.format("AN1"), site.format("AN2")]) for site in VCF(path)])
    return calls if order is None else np.array(order)[calls]


def true_shares(truth, count):
    """Targets x sources, from sites x targets x 2."""
    return np.stack([(truth == source).mean(axis=(0, 2)) for source in range(count)], axis=1)


def kept(path, command, cwd):
    """A peer's CPU seconds, measured once."""
    if not path.exists():
        path.write_text(json.dumps(measure(command, cwd=cwd).cpu))
    return json.loads(path.read_text())


def split_for_peers(study, folder, hapmap):
    """Sources get plain names, as FLARE writes them into a VCF header unescaped."""
    donors = sum(population != "target" for population in study.populations)
    study.write_vcf(folder / "donors.vcf.gz", slice(donors))
    study.write_vcf(folder / "targets.vcf.gz", slice(donors, None))
    names, sources = study.names(), list(dict.fromkeys(study.populations))
    rows = zip(names[:donors], study.populations, strict=False)
    (folder / "peers.tsv").write_text("".join(f"{n}\tS{sources.index(s)}\n" for n, s in rows))
    (folder / "targets.txt").write_text("".join(f"{name}\n" for name in names[donors:]))
    places = zip(hapmap.positions, hapmap.centimorgans, strict=True)
    (folder / "map.txt").write_text("pd gd\n" + "".join(f"{at} {cm}\n" for at, cm in places))


def flare(folder, hapmap, truth):
    if not (jar := peer("flare.jar")):
        return None
    files = ["ref=donors.vcf.gz", "ref-panel=peers.tsv", "gt=targets.vcf.gz", f"map={hapmap.map}"]
    command = ["java", "-jar", jar, *files, "out=flare", "array=true", "nthreads=1"]
    cpu = kept(folder / "flare.cpu", command, folder)
    header = VCF(folder / "flare.anc.vcf.gz").raw_header.split("##ANCESTRY=<")[1].split(">")[0]
    order = [int(entry[1 : entry.index("=")]) for entry in header.split(",")]
    shares = np.loadtxt(folder / "flare.global.anc.gz", skiprows=1, usecols=np.argsort(order) + 1)
    model = [line for line in (folder / "flare.model").read_text().splitlines() if line.strip()]
    date = float([line for line in model if not line.startswith("#")][2])
    # FLARE leaves out the rarest sites, and is judged on those that it keeps.
    truth = truth[[int(site.ID[1:]) for site in VCF(folder / "flare.anc.vcf.gz")]]
    wrong = np.mean(read_calls(folder / "flare.anc.vcf.gz", order) != truth)
    return wrong, np.abs(shares - true_shares(truth, len(order))).mean(), date, cpu


def sparse_painter(folder):
    if not (program := peer("SparsePainter")):
        return None
    files = ["-reffile", "donors.vcf.gz", "-targetfile", "targets.vcf.gz", "-mapfile", "map.txt"]
    files += ["-popfile", "peers.tsv", "-namefile", "targets.txt"]
    command = [program, *files, "-out", "sparse", "-prob", "-aveind", "-ncores", 1]
    return kept(folder / "sparse.cpu", command, folder)


def local(args, hapmap):
    def rows():
        for number, (shares, generations) in enumerate(DESIGNS):
            folder = args.keep / f"design{number + 1}.{args.seed}"
            if not (folder / "map.txt").exists():
                admix = importlib.import_module("admixture").admix
                study = admix(folder, shares, generations, 60, args.seed + number)
                split_for_peers(study, folder, hapmap)
            truth = np.load(folder / "truth.npz")["ancestry"]
            costs = []
            for _ in range(3):  # the first may have to compile
                with tempfile.TemporaryDirectory() as out:
                    inputs = ["genotypes.vcf.gz", "--donors", "panel.tsv", "--map", hapmap.map]
                    command = [*FINEDEME, "ancestry", *inputs, "-o", out, "--threads", 1]
                    costs.append(measure(command, cwd=folder).cpu)
                    wrong = np.mean(read_calls(Path(out, "local-ancestry.vcf.gz")) != truth)
                    found = np.loadtxt(Path(out, "ancestry.tsv"), skiprows=1, usecols=2)
                    date = float(np.loadtxt(Path(out, "dates.tsv"), skiprows=1, usecols=1))
            error = np.abs(found - true_shares(truth, len(shares)).ravel()).mean()
            cpu, design = float(np.median(costs)), (named(shares), generations)
            yield *design, "finedeme", f"{wrong:.2%}", float(error), date, cpu, None
            if theirs := flare(folder, hapmap, truth):
                yield "", "", "FLARE", f"{theirs[0]:.2%}", *map(float, theirs[1:]), theirs[3] / cpu
            if slow := sparse_painter(folder):
                yield "", "", "SparsePainter", None, None, None, slow, slow / cpu

    header = ["sources", "generations", "program", "wrong calls", "error of a share", "date"]
    print_table([*header, "CPU s", "times ours"], rows())


def switched(rng, hapmap, arrays, per_mb):
    """Swap each person's haplotypes at random places."""
    steps = np.diff(hapmap.positions, prepend=hapmap.positions[0]) * 1e-6 * per_mb
    swapped = np.cumsum(rng.poisson(steps, (len(arrays[0]), len(steps))), axis=1) % 2 == 1
    return [np.where(swapped[:, None], each[:, ::-1], each) for each in arrays]


def dates(args, hapmap):
    def row(shares, generations, switches):
        found, covered, wrong, errors, inside = [], [], [], [], []
        for seed in range(args.seed, args.seed + args.repeats):
            rng = np.random.default_rng([seed, generations])
            panel, ancestors = hapmap.halves(rng, shares)
            made = hapmap.mosaics(rng, ancestors, list(shares.values()), generations, 60)
            targets, truth = switched(rng, hapmap, made, switches)
            result = hapmap.ancestry(panel, targets)
            date, (painted,) = result.dates[0], result.local.chromosomes
            found.append(date.generations or np.nan)
            covered.append(bool(date.generations) and date.low <= generations <= date.high)
            truth = truth.transpose(2, 0, 1)
            calls = painted.calls[painted.bins].reshape(truth.shape)
            wrong.append([np.mean(calls != truth), np.mean(np.sort(calls) != np.sort(truth))])
            (value, low, high), real = result.proportions, true_shares(truth, len(shares))
            errors.append(np.abs(value - real).mean())
            inside.append(np.mean((low <= real) & (real <= high)))
        close = np.sum(np.abs(np.array(found) / generations - 1) <= 0.2)
        return (
            named(shares), generations, switches, f"{min(found):.1f} to {max(found):.1f}",
            f"{close} of {len(found)}", f"{sum(covered)} of {len(found)}",
            *(f"{each:.1%}" for each in np.mean(wrong, axis=0)),
            float(np.mean(errors)), f"{np.mean(inside):.0%}",
        )  # fmt: skip

    cases = [(CONTINENTS, generations, 0) for generations in (5, 10, 20, 50, 100)]
    cases += [(CONTINENTS, 10, 0.5), (CONTINENTS, 50, 0.5), (CLOSE, 20, 0)]
    header = ["sources", "generations", "switch errors per Mb", "dates", "within 20%"]
    header += ["interval covers", "wrong calls", "wrong, phase aside", "error of a share"]
    print_table([*header, "its interval covers"], (row(*case) for case in cases))


def unadmixed(args, hapmap):
    def row(sources, source):
        dated, inside, flagged = 0, [], []
        for seed in range(args.seed, args.seed + args.repeats):
            panel, others = hapmap.halves(np.random.default_rng(seed), sources)
            own = list(sources).index(source)
            result = hapmap.ancestry(panel, others[own])
            dated += result.dates[0].generations is not None
            inside.append(np.mean(result.proportions.high[:, own] == 1))
            flagged.append(result.unexplained.mean())
        shares = (f"{np.mean(each):.0%}" for each in (inside, flagged))
        return ", ".join(sources), source, f"{dated} of {args.repeats}", *shares

    header = ["sources", "targets", "runs with a date", "interval reaches 100%", "unexplained"]
    print_table(header, (row(each, source) for each in (CONTINENTS, CLOSE) for source in each))


def asw(args, hapmap):
    def row(target, sources):
        result = hapmap.ancestry({s: hapmap.people(s) for s in sources}, hapmap.people(target))
        shares = zip(sources, result.group_proportions.value[0], strict=True)
        date = result.dates[0]
        when = "{:.1f} ({:.1f} to {:.1f})".format(*date[1:4]) if date.generations else "no evidence"
        flagged = f"{result.unexplained.sum()} of {len(result.names)}"
        return target, ", ".join(f"{source} {share:.1%}" for source, share in shares), when, flagged

    three, two = ("CEU", "YRI", "CHB"), ("CEU", "YRI")
    cases = [("ASW", three), ("MEX", three), ("TSI", two), ("CHB", two)]
    print_table(["targets", "shares", "date", "unexplained"], (row(*case) for case in cases))


def assign(args, _):
    """Cluster all but a fifth of each deme and the whole of the last, then place the rest."""
    scenarios = importlib.import_module("scenarios")

    def split(age):
        """Four demes of 5,000 on 300 cM, with genotyping and switch errors."""
        return lambda rng: scenarios.with_errors(rng, scenarios.genomes(rng, [25] * 4, 12, age=age))

    makers = scenarios.SCENARIOS | {f"split-{age}": split(age) for age in (60, 200)}

    def rows():
        for name in args.scenarios:
            tallies = np.zeros((2, 4), int)
            for seed in range(1, args.repeats + 1):
                folder = args.keep / f"{name}.{seed}"
                if not (folder / "truth.tsv").exists():
                    makers[name](np.random.default_rng(seed)).write(folder)
                tallies += place(folder)
            for kind, (right, members, none, strangers) in zip(KINDS, tallies, strict=True):
                yield name, kind, f"{right} of {members}", f"{none} of {strangers}"

    print_table(["scenario", "new samples", "placed right", "strangers given none"], rows())


KINDS = ("as they are", "pseudo-haploid, a fifth of the sites")


def place(folder):
    names, demes = np.loadtxt(folder / "truth.tsv", str, skiprows=1, usecols=(0, 1)).T
    vcf, quietly = folder / "genotypes.vcf.gz", {"threads": 1, "quiet": True}
    new = (np.arange(len(names)) % 5 == 0) | (demes == demes[-1])
    deme_of = dict(zip(names.tolist(), demes.tolist(), strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        ids, old, sparse = (Path(scratch, name) for name in ("ids", "old.vcf", "sparse.vcf"))
        ids.write_text("".join(f"{name}\n" for name in names[~new]))
        result = finedeme.run(vcf, ids=ids, seed=1, **quietly)
        old_demes = [[deme_of[n] for n, p in result.assignments.items() if p == population]
                     for population in sorted(set(result.assignments.values()))]  # fmt: skip
        meant = dict(zip(sorted(set(result.assignments.values())), old_demes, strict=True))
        write_apart(vcf, new, old, sparse)
        tallies = []
        for inputs in ([vcf], [old, sparse]):
            found = finedeme.assign(result, inputs, **quietly)
            placed = dict(zip(found.names, found.assigned, strict=True))
            members = [name for name in found.names if deme_of[name] != demes[-1]]
            strangers = [placed[name] for name in found.names if deme_of[name] == demes[-1]]
            commonest = {p: max(set(each), key=each.count) for p, each in meant.items()}
            right = sum(commonest.get(placed[name]) == deme_of[name] for name in members)
            tallies.append([right, len(members), strangers.count(None), len(strangers)])
    return np.array(tallies)


def write_apart(vcf, new, old_path, new_path):
    """The new samples get one allele, written twice, at a random fifth of the sites."""
    rng = np.random.default_rng(1)
    with gzip.open(vcf, "rt") as lines, old_path.open("w") as old, new_path.open("w") as sparse:
        for line in lines:
            if line.startswith("##"):
                old.write(line)
                sparse.write(line)
                continue
            cells = line.split()
            calls = np.array(cells[9:], object)
            theirs = calls[new].tolist()
            if not line.startswith("#"):
                picks = zip(theirs, rng.integers(10, size=len(theirs)).tolist(), strict=True)
                theirs = [f"{c[2 * n]}/{c[2 * n]}" if n < 2 else "./." for c, n in picks]
            old.write("\t".join([*cells[:9], *calls[~new]]) + "\n")
            sparse.write("\t".join([*cells[:9], *theirs]) + "\n")


def scale(args, hapmap):
    """One chromosome, of five stretches that are each a new set of mosaics of chromosome 2."""
    folder = args.keep / f"scale.{args.targets}.{args.donors}"
    if not (folder / "panel.tsv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rng, parts = np.random.default_rng(args.seed), []
        panel, ancestors = hapmap.halves(rng, CONTINENTS)
        sizes = [len(part) for part in np.array_split(range(args.donors), len(panel))]
        for _ in range(5):
            each = zip(panel.values(), sizes, strict=True)
            people = [hapmap.mosaics(rng, [pool], [1], 20, size)[0] for pool, size in each]
            shares = list(CONTINENTS.values())
            people.append(hapmap.mosaics(rng, ancestors, shares, 10, args.targets)[0])
            parts.append(np.concatenate(people).reshape(-1, len(hapmap.positions)))
        bases = np.rint(1e6 * (hapmap.centimorgans + 270 * np.arange(5)[:, None])).ravel()
        positions = bases.astype(int) + np.arange(len(bases)) + 1
        names = [f"s{number}" for number in range(args.donors + args.targets)]
        data = finedeme.Haplotypes(np.hstack(parts), positions, names, chromosome="1")
        write_vcf(folder / "genotypes.vcf", data)
        sources = np.repeat(list(panel), sizes)
        (folder / "panel.tsv").write_text("".join(map("{}\t{}\n".format, names, sources)))
    with tempfile.TemporaryDirectory() as out:
        command = [*FINEDEME, "ancestry", "genotypes.vcf", "--donors", "panel.tsv", "-o", out]
        cost = measure([*command, "--threads", args.threads], cwd=folder)
        date = float(np.loadtxt(Path(out, "dates.tsv"), skiprows=1, usecols=1))
    row = args.targets, args.donors, 5 * len(hapmap.positions), args.threads, *cost[:3], date
    header = ["targets", "donors", "sites", "threads", "wall s", "CPU s", "MiB", "date (10)"]
    print_table(header, [row])


def large_panel(path, people, seed):
    """Three populations on 40 Mb, the first two as close as Europeans and South Asians, at
    common SNPs. Returns populations x people x 2 x sites, and the positions."""
    if not path.exists():
        import msprime

        history = msprime.Demography()
        for name in ("A", "B", "C", "AB", "ABC"):
            history.add_population(name=name, initial_size=10_000)
        history.add_population_split(400, derived=["A", "B"], ancestral="AB")
        history.add_population_split(2000, derived=["AB", "C"], ancestral="ABC")
        parts, places = [], []
        for part in range(8):  # unlinked parts are much quicker to simulate
            trees = msprime.sim_ancestry(
                dict.fromkeys("ABC", people),
                demography=history,
                sequence_length=5e6,
                recombination_rate=1e-8,
                random_seed=seed + part,
            )
            trees = msprime.sim_mutations(trees, 2e-9, model="binary", random_seed=seed)
            for site in trees.variants():
                if 0.05 < site.genotypes.mean() < 0.95:
                    parts.append(site.genotypes.astype(np.int8))
                    places.append(int(site.position + 5e6 * part) + 1)
        np.savez(path, alleles=np.array(parts).T.reshape(3, people, 2, -1), positions=places)
    with np.load(path) as kept:
        return kept["alleles"], kept["positions"]


def sparse(args, hapmap):
    """The same targets, painted exactly and sparsely from a large panel."""
    each, genome, rng = args.donors // 3, copy(hapmap), np.random.default_rng(args.seed)
    args.keep.mkdir(parents=True, exist_ok=True)
    path = args.keep / f"large.{args.donors}.{args.seed}.npz"
    people, genome.positions = large_panel(path, each + 200, args.seed)
    genome.centimorgans = genome.positions * 1e-6
    panel, ancestors = dict(zip("ABC", people[:, :each], strict=True)), people[:, each:]

    def rows(generations):
        targets, truth = genome.mosaics(rng, ancestors, [0.4, 0.4, 0.2], generations, args.targets)
        truth = truth.transpose(2, 0, 1)
        for how in ("exact", "sparse"):
            start = time.process_time()
            result = genome.ancestry(panel, targets, **{how: True})
            seconds, (painted,) = time.process_time() - start, result.local.chromosomes
            wrong = np.mean(painted.calls[painted.bins].reshape(truth.shape) != truth)
            error = float(np.abs(result.proportions.value - true_shares(truth, 3)).mean())
            yield generations, how, f"{wrong:.2%}", error, result.dates[0].generations, seconds

    header = ["generations", "painted", "wrong calls", "mean error of a share", "date", "CPU s"]
    print_table(header, (row for generations in (20, 100) for row in rows(generations)))


PARTS = {part.__name__: part for part in (local, dates, unadmixed, asw, assign, scale, sparse)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--scenarios", nargs="+", default=SCENARIOS)
    numbers = {"seed": 101, "repeats": 5, "targets": 1000, "donors": 2000, "threads": 2}
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    sys.path.append(str(args.shared / "reference"))
    hapmap = HapMap(args.shared.resolve())
    with tempfile.TemporaryDirectory() as scratch:
        args.keep = (args.keep or Path(scratch)).resolve()
        for part in args.parts:
            PARTS[part](args, hapmap)
            print()


if __name__ == "__main__":
    main()

"""How well real populations are found.

    python -m benchmarks.accuracy species|demes|genome|shapes|real [--seeds 3] [--first-seed 1000]

Every run is a default one, and no method is told K. It needs ../shared (or $SHARED), and `genome`
needs the older programs in $PEERS. Those are given the Ne and mu that we fit.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import igraph
import leidenalg
import numpy as np
from bed_reader import open_bed, to_bed
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import finedeme
from benchmarks import studies
from benchmarks.measure import measure, peer, print_table
from benchmarks.painting import write_phase
from benchmarks.studies import SHARED, analyse, scenario
from finedeme.io.text.xml import read_xml

FOUR_DEMES = ("recent-split", "recent-split-with-errors", "old-split", "islands")
rng = np.random.default_rng


def by_mixture(study, axes):
    """On as many components as the truth needs, with K chosen by BIC."""
    dosage = np.where(study.alleles[..., 0] < 0, np.nan, study.alleles.sum(axis=2)).T
    share = np.nanmean(dosage, axis=0) / 2
    scaled = np.nan_to_num((dosage - 2 * share) / np.sqrt(share * (1 - share) + 1e-9))
    points = PCA(axes, random_state=0).fit_transform(scaled)
    fits = [
        GaussianMixture(k, covariance_type="tied", n_init=3, random_state=0).fit(points)
        for k in range(1, 2 * axes + 3)
    ]
    return min(fits, key=lambda fit: fit.bic(points)).predict(points)


def by_leiden(coancestry):
    """Modularity on the lengths, or the counts where there are none."""
    x = coancestry.counts if coancestry.lengths is None else coancestry.lengths
    graph = igraph.Graph.Weighted_Adjacency((x + x.T).tolist(), "upper", loops=False)
    kind = leidenalg.ModularityVertexPartition
    return leidenalg.find_partition(graph, kind, weights="weight", seed=1).membership


def by_peer(study, fitted, seed):
    """ChromoPainter, ChromoCombine and the best state of one chain of fineSTRUCTURE."""
    with tempfile.TemporaryDirectory() as name:
        folder, chromosomes = Path(name), np.unique(study.chromosomes)
        (folder / "ids").write_text("".join(f"{sample} x 1\n" for sample in study.names()))

        def fs(text, program="fs"):
            measure([peer(program), *text.split()], cwd=folder)

        settings = f"-n {fitted['ne']} -M {fitted['mu']} -k {fitted['region_chunks']:g}"
        for n in chromosomes:
            part = studies.part(study, study.chromosomes == n)
            alleles = np.ascontiguousarray(part.alleles.reshape(len(part.alleles), -1).T)
            write_phase(folder / f"{n}.phase", alleles, part.positions)
            rates = "".join(f"{at} 1e-8\n" for at in part.positions)
            (folder / f"{n}.map").write_text("start.pos recom.rate.perbp\n" + rates)
            fs(f"cp -g {n}.phase -r {n}.map -t ids -a 0 0 -s 0 -fold {settings} -o p{n}")
        fs("combine -o all " + " ".join(f"p{n}" for n in chromosomes))
        # fineRADstructure's build, since the chain of `fs fs` can stick at K = N on these data.
        fs(f"-s {seed} -x 20000 -y 20000 -z 200 all.chunkcounts.out mcmc.xml", "finestructure")
        fs("-m T -x 2000 all.chunkcounts.out mcmc.xml tree.xml", "finestructure")
        return read_xml(folder / "tree.xml", study.names()).labels[-1]


def cell(pairs):
    """From pairs of true and found labels."""
    index = np.mean([adjusted_rand_score(*pair) for pair in pairs])
    return f"{index:.2f} (K {np.mean([len(set(labels)) for _, labels in pairs]):.3g})"


def species(options):
    designs = {
        name: lambda seed, name=name: scenario(name, seed)
        for name in ("two-species", "three-continents", "hybrids")
    }
    for fst, sizes in (0.05, (30, 30)), (0.05, (80, 10)), (0.2, (60, 20, 6)), (0.6, (50, 20, 10)):
        designs[f"Fst {fst}, sizes {sizes}"] = lambda seed, fst=fst, sizes=sizes: studies.drifted(
            rng(seed), sizes, fst
        )
    yield "design", "runs", "with the true K"
    for name, make in designs.items():
        runs = [analyse(make(seed), seed) for seed in options.seeds]
        yield name, len(runs), sum(result.k == len(set(truth)) for result, truth in runs)


def demes(options):
    yield "design", "finedeme", "PCA and mixture", "Leiden"
    right = []
    for name in (*FOUR_DEMES, "beside-an-outgroup"):
        found = []
        for seed in options.seeds:
            result, truth = analyse(study := scenario(name, seed), seed)
            mixture = by_mixture(study, len(set(truth)) - 1)
            leiden = by_leiden(result.coancestry)
            found.append(((truth, result.labels), (study.populations, mixture), (truth, leiden)))
            usual = [
                Counter(truth[result.labels == a]).most_common()[0][0] for a in range(result.k)
            ]
            right += list(
                (np.take(usual, result.labels) == truth)[result.clustering.certainty >= 0.9]
            )
        yield name, *map(cell, zip(*found, strict=True))
    yield "placed right, of those given 0.9 or more", f"{sum(right)} of {len(right)}", None, None


def genome(options):
    yield "design", "cM", "finedeme", "finedeme --one-c", "fineSTRUCTURE"
    for name in FOUR_DEMES:
        whole = len(set(scenario(name, options.seeds[0]).chromosomes))
        for count in whole // 4, whole // 2, 3 * whole // 4, whole:
            ours, flat, theirs = [], [], []
            for seed in options.seeds:
                study = studies.first_chromosomes(scenario(name, seed), count)
                result, truth = analyse(study, seed, max_time=options.max_time)
                ours.append((truth, result.labels))
                once = finedeme.cluster(
                    result.coancestry, one_c=True, chains=1, max_time=0, seed=seed, quiet=True
                )
                flat.append((truth, once.labels))
                if options.peer and peer("fs"):
                    theirs.append(
                        (study.populations, by_peer(study, result.coancestry.details, seed))
                    )
            yield name, 25 * count, cell(ours), cell(flat), cell(theirs) if theirs else None


def shapes(options):
    designs = {
        "4 x 4 grid, 4Nm 60": lambda r: studies.grid(r, migrants=60),
        "5% from a third population": lambda r: studies.admixed(
            r, np.repeat([0, 0.05, 1], 30), 0.15
        ),
        "sizes 80, 6, 4, 2 and 1": lambda r: studies.drifted(r, (80, 6, 4, 2, 1), 0.2),
        "cline, ends at Fst 0.1": lambda r: studies.admixed(r, np.linspace(0, 1, 120)),
        "cline, ends at Fst 0.01": lambda r: studies.admixed(r, np.linspace(0, 1, 80), 0.01),
    }
    yield "design", "runs", "ARI", "runs that name a gradient"
    for name, make in designs.items():
        runs = [analyse(make(rng(seed)), seed) for seed in options.seeds]
        named = sum(bool(result.clustering.evidence.gradients) for result, _ in runs)
        yield name, len(runs), cell([(truth, result.labels) for result, truth in runs]), named


def real(options):
    hapmap, rad = SHARED / "data/genotypes/hapmap3", SHARED / "data/rad/real"
    bed = open_bed(hapmap / "genome.bed")
    known = dict(map(str.split, (hapmap / "labels.tsv").read_text().splitlines()))
    known |= dict(map(str.split, (rad / "turtles.popmap").read_text().splitlines()))
    labels = np.array([known[name] for name in bed.iid])

    def row(name, path, seed):
        result = finedeme.run(path, seed=seed, threads=1, quiet=True, max_time=options.max_time)
        truth = np.array([known.get(sample, "?") for sample in result.names])
        each = (Counter(truth[result.labels == a].tolist()).most_common() for a in range(result.k))
        text = "; ".join(" ".join(f"{label} {n}" for label, n in counts) for counts in each)
        return name, seed, result.k, result.clustering.diagnostics["agreement"], text

    yield "data", "seed", "K", "agreement", "populations"
    for seed in options.seeds:
        shuffled = bed.read(dtype="int8")
        for label in np.unique(labels):
            shuffled[labels == label] = rng(seed).permuted(shuffled[labels == label], axis=0)
        three = np.isin(labels, ["YRI", "CEU", "JPT"])
        for name, calls, kept in (
            ("YRI, CEU and JPT", bed.read(dtype="int8"), three),
            ("HapMap 3, shuffled within labels", shuffled, slice(None)),
        ):
            about = {
                "iid": bed.iid[kept],
                "chromosome": bed.chromosome,
                "bp_position": bed.bp_position,
            }
            with tempfile.TemporaryDirectory() as folder:
                to_bed(path := Path(folder, "study.bed"), calls[kept], about)
                yield row(name, path, seed)
        yield row("turtles", rad / "turtles.vcf.gz", seed)


def main():
    tables = {table.__name__: table for table in (species, demes, genome, shapes, real)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=tables)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--max-time", type=float, default=60)
    parser.add_argument("--peer", action="store_true", help="a minute or two a run")
    options = parser.parse_args()
    options.seeds = range(options.first_seed, options.first_seed + options.seeds)
    rows = tables[options.table](options)
    print_table(next(rows), rows)


if __name__ == "__main__":
    main()

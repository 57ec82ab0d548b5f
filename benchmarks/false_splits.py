"""How often one population is split, and how well four are found.

    python -m benchmarks.false_splits [--seeds 4] [--peer-seeds 1] [--only TEXT]

RAD loci are also clustered with a plain c (block variance and a fixed margin of 1.5) on the same
counts and, with PEERS set, by RADpainter and its finestructure on the first seeds.
Our runs drop relatives, as --drop-related does; the peer has no such step.
"""

import argparse
import re
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import measure, peer, print_table
from benchmarks.rad_simulation import Design, simulate
from finedeme.clustering.fit import cluster
from finedeme.clustering.model import Model, Sampling
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci
from finedeme.painting.locuswise.inflation import SYMMETRY
from finedeme.painting.locuswise.rad import paint_rad
from finedeme.painting.locuswise.unlinked import paint_unlinked
from finedeme.quality.relatives import choose_dropped, find_related

FIXED_MARGIN = 1.5
RUNTIME = Runtime(threads=1)


@dataclass(frozen=True)
class Unphased:
    """100 people, with 4,000 common SNPs on each of four chromosomes of 20 Mb."""

    demes: int = 1
    batch_missing: float = 0.0


ONE, FOUR = Design(), Design((20,) * 4, fst=0.02)
BATCH, ONE_SNP = {"batch_missing": 0.5}, {"snps": 1}
DESIGNS = {
    "one, 4 SNPs": ONE,
    "one, 4 SNPs, 20% missing": replace(ONE, missing=0.2),
    "one, 4 SNPs, batch": replace(ONE, **BATCH),
    "one, 1 SNP": replace(ONE, **ONE_SNP),
    "one, 1 SNP, 20% missing": replace(ONE, missing=0.2, **ONE_SNP),
    "one, 1 SNP, batch": replace(ONE, **ONE_SNP, **BATCH),
    "one, 5 pairs of siblings": replace(ONE, siblings=5),
    "one, allele dropout": replace(ONE, dropout=0.3, shallow=0.3),
    "one, linked loci in random order": replace(ONE, linked=5),
    "one, N 100, 500 loci, 1 SNP, batch": Design((100,), loci=500, **ONE_SNP, **BATCH),
    "one, N 200, 1,000 loci, 1 SNP": Design((200,), loci=1000, **ONE_SNP),
    "four, Fst 0.02, 4 SNPs": FOUR,
    "four, Fst 0.02, 1 SNP, batch": replace(FOUR, **ONE_SNP, **BATCH),
    "four, Fst 0.01, 1 SNP": replace(FOUR, fst=0.01, **ONE_SNP),
    "four, Fst 0.05, 500 loci, 1 SNP": replace(FOUR, fst=0.05, loci=500, **ONE_SNP),
    "four, Fst 0.02, linked loci in random order": replace(FOUR, linked=5),
    "four, Fst 0.15, 4 SNPs": replace(FOUR, fst=0.15),
    "one, unphased": Unphased(),
    "one, unphased, batch": Unphased(batch_missing=0.3),
    "four, unphased": Unphased(4),
    "four, unphased, batch": Unphased(4, 0.3),
}


@cache
def chromosome(demes, number):
    """Sites x haplotypes. Demes of 2,000 on a ring left one population 100 generations ago."""
    import msprime

    if demes == 1:
        model = msprime.Demography.isolated_model([10_000])
    else:
        model = msprime.Demography.stepping_stone_model([2000] * demes, 0.002)
        model.add_population(name="ancestor", initial_size=10_000)
        model.add_population_split(100, derived=list(range(demes)), ancestral="ancestor")
    trees = msprime.sim_ancestry(
        dict.fromkeys(range(demes), 100 // demes),
        demography=model,
        sequence_length=20e6,
        recombination_rate=1e-8,
        random_seed=number + 1,
    )
    mutated = msprime.sim_mutations(trees, rate=4e-9, model="binary", random_seed=number + 1)
    alleles = mutated.genotype_matrix() > 0
    common = alleles[np.abs(alleles.mean(axis=1) - 0.5) <= 0.45]
    return common[np.linspace(0, len(common) - 1, 4000).astype(int)].astype(np.int8)


def unphased(design, seed):
    """Four chromosomes out of eight, their haplotypes dealt out afresh within each deme."""
    rng = np.random.default_rng(seed)
    haplotypes = np.arange(200).reshape(design.demes, -1)
    calls = np.concatenate(
        [
            chromosome(design.demes, int(number))[:, rng.permuted(haplotypes, axis=1).ravel()]
            for number in rng.choice(8, 4, replace=False)
        ]
    ).reshape(-1, 100, 2)
    calls[(rng.random(calls.shape[:2]) < design.batch_missing) & (np.arange(100) % 4 == 0)] = -1
    return Loci.of_snps([f"s{i}" for i in range(100)], [calls]), np.arange(
        100
    ) * design.demes // 100


def painted(design, seed):
    """The coancestry, as --drop-related gives it, and its samples' true populations."""
    if isinstance(design, Unphased):
        (loci, truth), painter = unphased(design, seed), paint_unlinked
    else:
        sample = simulate(design, seed)
        loci, truth, painter = sample.loci(), sample.truth, paint_rad
    dropped = choose_dropped(find_related(loci), loci)
    coancestry = painter(loci.select([name for name in loci.names if name not in dropped]), RUNTIME)
    return coancestry, truth[np.isin(loci.names, coancestry.names)]


def populations(coancestry, c=None):
    sampling = Sampling(chains=2, draws=50, max_time=3)
    return cluster(coancestry, Model(c=c), sampling, seed=1, runtime=RUNTIME).labels


def with_fixed_margin(coancestry):
    factors = coancestry.details["c_factors"]
    return SYMMETRY * FIXED_MARGIN * factors["dispersion"] * factors["gaps"]


def by_peer(design, seed):
    """Its state after 10,000 steps."""
    sample = simulate(design, seed)
    with tempfile.TemporaryDirectory() as name:
        sample.write((folder := Path(name)) / "loci.txt")
        measure([peer("RADpainter"), "paint", "loci.txt"], cwd=folder)
        steps = ["-s", 1, "-x", 10_000, "-y", 100, "-z", 100]
        measure([peer("finestructure"), *steps, "loci_chunks.out", "out.xml"], cwd=folder)
        last = re.findall("<Pop>(.*?)</Pop>", (folder / "out.xml").read_text())[-1]
    groups = re.findall(r"\((.*?)\)", last)
    label = {name: k for k, group in enumerate(groups) for name in group.split(",")}
    return sample.truth, np.array([label[name] for name in sample.names])


def summary(results):
    """From pairs of true and found labels."""
    if not results:
        return None
    found = [len(set(labels)) for _, labels in results]
    right = sum(k == len(set(truth)) for k, (truth, _) in zip(found, results, strict=True))
    text = f"{right}/{len(results)}, K {'-'.join(map(str, sorted({min(found), max(found)})))}"
    if results[0][0].any():
        text += f", ARI {np.mean([adjusted_rand_score(*pair) for pair in results]):.2f}"
    return text


def study(design, seeds, peer_seeds):
    ours, fixed, rad = [], [], isinstance(design, Design)
    for seed in seeds:
        coancestry, truth = painted(design, seed)
        ours.append((truth, populations(coancestry)))
        if rad:
            fixed.append((truth, populations(coancestry, with_fixed_margin(coancestry))))
    comparable = rad and peer("RADpainter") and peer("finestructure")
    theirs = [by_peer(design, seed) for seed in seeds[:peer_seeds]] if comparable else []
    return summary(ours), summary(fixed), summary(theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--peer-seeds", type=int, default=1)
    parser.add_argument("--only", default="", help="designs whose name holds this text")
    options = parser.parse_args()
    seeds = range(1000, 1000 + options.seeds)  # none of those on which the margin was chosen
    print("Runs with the right K, the range of K, and the mean adjusted Rand index\n")
    print_table(
        ["populations and data", "finedeme", "fixed margin", "fineRADstructure"],
        (
            [name, *study(design, seeds, options.peer_seeds)]
            for name, design in DESIGNS.items()
            if options.only in name
        ),
    )


if __name__ == "__main__":
    main()

"""How often one population is split.

    python -m benchmarks.false_splits [--seeds 5] [--first-seed 1000] [--only TEXT] [--one-c]

Every run is a default one, from a file. It needs ../shared (or $SHARED) for the simulations.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import finedeme
from benchmarks import studies
from benchmarks.measure import print_table
from benchmarks.rad_simulation import Design, simulate
from benchmarks.studies import analyse, scenario, scenarios

ONE, BATCH, ONE_SNP = Design(), {"batch_missing": 0.5}, {"snps": 1}
RAD = {
    "4 SNPs": ONE,
    "4 SNPs, 20% missing": replace(ONE, missing=0.2),
    "4 SNPs, batch": replace(ONE, **BATCH),
    "1 SNP": replace(ONE, **ONE_SNP),
    "1 SNP, 20% missing": replace(ONE, missing=0.2, **ONE_SNP),
    "1 SNP, batch": replace(ONE, **ONE_SNP, **BATCH),
    "5 pairs of siblings": replace(ONE, siblings=5),
    "allele dropout": replace(ONE, dropout=0.3, shallow=0.3),
    "linked loci in random order": replace(ONE, linked=5),
    "N 20": Design((20,)),
    "N 100, 500 loci, 1 SNP, batch": Design((100,), loci=500, **ONE_SNP, **BATCH),
    "N 200, 1,000 loci, 1 SNP": Design((200,), loci=1000, **ONE_SNP),
    "N 300, linked loci in random order": Design((300,), linked=5),
    "N 1,000, 1 SNP, batch": Design((1000,), **ONE_SNP, **BATCH),
}
SCENARIOS = ("inversion", "pseudo-haploid", "clones", "mixed-ploidy", "families")


def rad(design, seed, **options):
    with tempfile.TemporaryDirectory() as folder:
        simulate(design, seed).write(path := Path(folder, "loci.txt"))
        return finedeme.run(path, seed=seed, threads=1, quiet=True, **options)


def ready_made(name, seed, **options):
    return analyse(scenario(name, seed), seed, **options)[0]


def with_errors(study, rng):
    scenarios.with_errors(rng, study)


def phasing_batch(study, rng):
    scenarios.with_errors(rng, study, 1.0, slice(50, None))


def array_batch(study, rng):
    study.alleles[rng.random(len(study.alleles)) < 0.3, 50:] = scenarios.MISSING


def unplaced(study, rng):
    order = rng.permutation(len(study.alleles))[:5000]
    study.alleles, study.positions = study.alleles[order], np.zeros(len(order), int)
    study.chromosomes = np.full(len(order), "0")


def genome(seed, fault=None, chromosomes=16, phased=True, donors=False, **options):
    """One deme of 100, on chromosomes of 25 cM."""
    study = replace(
        studies.first_chromosomes(scenario("one-deme", seed), chromosomes), phased=phased
    )
    if fault:
        fault(study, np.random.default_rng(seed))
    if donors:
        options["donors"] = studies.half_as_donors(study)
    return analyse(study, seed, **options)[0]


DESIGNS = {f"RAD, {name}": partial(rad, design) for name, design in RAD.items()}
DESIGNS |= {name: partial(ready_made, name) for name in SCENARIOS}
DESIGNS |= {
    "phased": genome,
    "phased, switch errors": partial(genome, fault=with_errors),
    "phased, errors in a batch": partial(genome, fault=phasing_batch),
    "phased, batch lacks 30% of sites": partial(genome, fault=array_batch),
    "phased, one chromosome": partial(genome, chromosomes=1),
    "phased, half as donors": partial(genome, chromosomes=4, donors=True),
    "unphased": partial(genome, chromosomes=4, phased=False),
    "unphased, batch lacks 30% of sites": partial(
        genome, fault=array_batch, chromosomes=4, phased=False
    ),
    "unphased, one chromosome": partial(genome, chromosomes=1, phased=False),
    "unphased, linked SNPs in random order": partial(
        genome, fault=unplaced, chromosomes=4, phased=False
    ),
    "unphased, half as donors": partial(genome, chromosomes=4, phased=False, donors=True),
}


def rows(options):
    seeds, everything = range(options.first_seed, options.first_seed + options.seeds), []
    for name, run in DESIGNS.items():
        if options.only in name:
            found = [run(seed, one_c=options.one_c).k for seed in seeds]
            everything += found
            yield name, len(found), sum(k > 1 for k in found), max(found)
    yield "all", len(everything), sum(k > 1 for k in everything), max(everything)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", default="", help="designs whose name holds this text")
    parser.add_argument("--one-c", action="store_true", help="the published procedure")
    print_table(["one population", "runs", "split", "highest K"], rows(parser.parse_args()))


if __name__ == "__main__":
    main()

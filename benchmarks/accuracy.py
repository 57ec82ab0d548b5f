"""How well four demes are found as migration between them rises.

    python -m benchmarks.accuracy [--migrants 10 20 40 80] [--replicates 2] [--seed S]

The data come from msprime's island model. Each cell is the mean adjusted Rand index against the
truth, then the mean K. No method is told K; the Gaussian mixture chooses it by BIC. The older
programs (in $PEERS) are given the Ne and mu that we fit, since their own fit takes ten paintings.
"""

import argparse
import secrets
import tempfile
from pathlib import Path

import msprime
import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import finedeme
from benchmarks.everything import write_phase
from benchmarks.measure import measure, peer, print_table
from finedeme.io.text.xml import read_xml

DEMES, SIZE, CHROMOSOMES, SITES, BASES = 4, 12, 8, 1500, 10_000_000
DEME_SIZE = 1000
NAMES = [f"ind{number}" for number in range(DEMES * SIZE)]
TRUTH = np.arange(len(NAMES)) // SIZE


def chromosome(migrants, rng):
    """`migrants` is 4Nm, summed over the other demes."""
    rate = migrants / (4 * DEME_SIZE * (DEMES - 1))
    seeds = rng.integers(1, 2**31, 2)
    trees = msprime.sim_ancestry(
        dict.fromkeys(range(DEMES), SIZE),
        demography=msprime.Demography.island_model([DEME_SIZE] * DEMES, rate),
        sequence_length=BASES,
        recombination_rate=1e-8,
        random_seed=seeds[0],
    )
    trees = msprime.sim_mutations(trees, 1e-8, model="binary", random_seed=seeds[1])
    alleles = trees.genotype_matrix().astype(np.int8)
    common = np.flatnonzero(np.abs(alleles.mean(axis=1) - 0.5) < 0.48)
    kept = np.sort(rng.permutation(common)[:SITES])
    return finedeme.Haplotypes(alleles[kept].T, trees.sites_position[kept].astype(int) + 1, NAMES)


def by_mixture(genome):
    alleles = np.hstack([part.alleles for part in genome])
    dosage = (alleles[::2] + alleles[1::2]).astype(float)
    share = dosage.mean(axis=0) / 2
    scaled = (dosage - 2 * share) / np.sqrt(share * (1 - share))
    points = PCA(DEMES - 1, random_state=0).fit_transform(scaled)  # as many as the truth needs
    fits = [
        GaussianMixture(k, covariance_type="tied", n_init=5, random_state=0).fit(points)
        for k in range(1, 2 * DEMES + 1)
    ]
    return min(fits, key=lambda fit: fit.bic(points)).predict(points)


def by_peer(genome, fitted, seed):
    """ChromoPainter, ChromoCombine and the best state of one chain of fineSTRUCTURE."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ids").write_text("".join(f"{sample} x 1\n" for sample in NAMES))

        def fs(text, program="fs"):
            measure([peer(program), *text.split()], cwd=folder)

        settings = f"-n {fitted['ne']} -M {fitted['mu']} -k {fitted['region_chunks']:g}"
        for n, part in enumerate(genome):
            write_phase(folder / f"c{n}", part)
            fs(f"cp -g c{n}.phase -r c{n}.recombfile -t ids -a 0 0 -s 0 -fold {settings} -o p{n}")
        fs("combine -o all " + " ".join(f"p{n}" for n in range(len(genome))))
        # fineRADstructure's build, since the chain of `fs fs` can stick at K = N on these data.
        fs(f"-s {seed} -x 20000 -y 20000 -z 200 all.chunkcounts.out mcmc.xml", "finestructure")
        fs("-m T -x 2000 all.chunkcounts.out mcmc.xml tree.xml", "finestructure")
        return read_xml(folder / "tree.xml", NAMES).labels[-1]


def estimates(migrants, seed):
    rng = np.random.default_rng([seed, migrants])
    genome = [chromosome(migrants, rng) for _ in range(CHROMOSOMES)]
    linked = finedeme.run(genome, seed=seed, quiet=True)
    unlinked = finedeme.run(genome, unlinked=True, seed=seed, quiet=True)
    theirs = (
        by_peer(genome, linked.coancestry.details, seed)
        if peer("fs") and peer("finestructure")
        else None
    )
    return linked.labels, unlinked.labels, theirs, by_mixture(genome)


def cell(partitions):
    if partitions[0] is None:
        return None
    index = np.mean([adjusted_rand_score(TRUTH, labels) for labels in partitions])
    return f"{index:.2f} (K {np.mean([len(set(labels)) for labels in partitions]):.3g})"


def rows(options):
    for migrants in options.migrants:
        found = [estimates(migrants, options.seed + n) for n in range(options.replicates)]
        yield migrants, *map(cell, zip(*found, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--migrants", type=int, nargs="+", default=[10, 20, 40, 80], help="4Nm")
    parser.add_argument("--replicates", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1 + secrets.randbelow(10**6))
    options = parser.parse_args()
    print(
        f"Seed {options.seed}; {DEMES} demes of {SIZE}; {CHROMOSOMES} chromosomes of "
        f"{BASES / 1e6:g} Mb and {SITES:,} SNPs.\n"
    )
    header = ["4Nm", "finedeme", "finedeme --unlinked", "fineSTRUCTURE", "PCA and mixture"]
    print_table(header, rows(options))


if __name__ == "__main__":
    main()

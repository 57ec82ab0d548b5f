from typing import NamedTuple

import numpy as np
import pytest

import finedeme
from finedeme.simulation import simulate, write_vcf

DONORS, TARGETS, GENERATIONS = 20, 16, 12


class Mixed(NamedTuple):
    """Donors of A and B, then targets of each `kind`."""

    chromosomes: list
    donors: dict
    kinds: dict
    truth: np.ndarray  # sites x the targets' haplotypes

    def rows(self, kind):
        return np.flatnonzero(np.array(list(self.kinds.values())) == kind)

    @property
    def shares(self):
        """Each target's true share of B."""
        return self.truth.mean(axis=0).reshape(-1, 2).mean(axis=1)


@pytest.fixture(scope="session")
def demes():
    """Three well-separated demes of 50, on two chromosomes of a Morgan."""
    rng, chromosomes = np.random.default_rng(1), []
    made = simulate(demes=3, size=50, chromosomes=2, sites=4000, megabases=100, drift=1)
    for each in made.chromosomes:
        # The simulator's demes differ in haplotypes. These also differ in allele frequencies.
        flipped = rng.random((3, 4000)) < 0.04
        alleles = each.alleles ^ np.repeat(flipped & (rng.random(4000) < 0.5), 100, axis=0)
        chromosomes.append(
            finedeme.Haplotypes(alleles, each.positions, made.names, None, each.chromosome)
        )
    return made._replace(chromosomes=chromosomes)


@pytest.fixture(scope="session")
def mixed(demes):
    rng = np.random.default_rng(2)
    kinds = ["mosaic"] * TARGETS + ["pure"] * 8 + ["F1"] * 2 + ["backcross"] * 2 + ["other"] * 2
    names = [f"{source}{n}" for source in "AB" for n in range(DONORS)]
    donors, targets = {name: name[0] for name in names}, [f"t{n}" for n in range(len(kinds))]
    chromosomes, truths = [], []
    for each in demes.chromosomes:
        pools, steps = each.alleles.reshape(3, 100, -1), np.diff(each.positions, prepend=0) * 1e-8
        sites = np.arange(len(steps))

        def mosaic(rate, share, steps=steps, pools=pools, sites=sites):
            tracts = np.cumsum(rng.random(len(steps)) < rate * steps)
            sources = (rng.random(tracts[-1] + 1) < share)[tracts].astype(int)
            return pools[
                sources, rng.integers(2 * DONORS, 100, tracts[-1] + 1)[tracts], sites
            ], sources

        recipes = {
            "mosaic": [(GENERATIONS, 0.4)] * 2,
            "pure": [(1, 0)] * 2,
            "F1": [(1, 0), (1, 1)],
            "backcross": [(1, 0), (6, 0.5)],
            "other": [(0, 0)] * 2,
        }
        rows, sources = zip(*(mosaic(*r) for kind in kinds for r in recipes[kind]), strict=True)
        alleles = np.vstack([*pools[:2, : 2 * DONORS], rows[:-4], pools[2, :4]])
        chromosomes.append(
            finedeme.Haplotypes(alleles, each.positions, names + targets, None, each.chromosome)
        )
        truths.append(np.array(sources).T)
    return Mixed(chromosomes, donors, dict(zip(targets, kinds, strict=True)), np.vstack(truths))


@pytest.fixture(scope="session")
def files(tmp_path_factory, mixed):
    """The folder of all.vcf, panel.tsv and kinds.tsv."""
    folder = tmp_path_factory.mktemp("mixed")
    write_vcf(folder / "all.vcf", mixed.chromosomes)
    for name, groups in (("panel", mixed.donors), ("kinds", mixed.kinds)):
        (folder / f"{name}.tsv").write_text(
            "".join(map("{}\t{}\n".format, groups, groups.values()))
        )
    return folder


@pytest.fixture(scope="session")
def found(files):
    """The ancestry of `mixed`, which is also in the folder `out`."""
    options = {"donors": files / "panel.tsv", "labels": files / "kinds.tsv", "probabilities": True}
    return finedeme.ancestry(files / "all.vcf", files / "out", threads=2, quiet=True, **options)


@pytest.fixture(scope="session")
def rewrite():
    """Copies a VCF with only some samples, and with each record's cells passed through `change`."""

    def copy(source, target, samples=slice(None), change=lambda fixed, calls: (fixed, calls)):
        lines = []
        for line in source.read_text().splitlines():
            cells = line.split("\t")
            parts = cells[:9], np.array(cells[9:], object)[samples].tolist() if cells[9:] else []
            if parts := (parts if line.startswith("#") else change(*parts)):
                lines.append("\t".join([*parts[0], *parts[1]]) + "\n")
        target.write_text("".join(lines))
        return target

    return copy

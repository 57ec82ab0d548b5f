"""A quick simulator of phased genotypes from demes, for the demo, tests and benchmarks.

Ancestors are drawn one after another, each a mosaic of those before it, which comes close to the
coalescent's linkage and allele frequencies. Each deme has a few founders, mosaics of the ancestors.
A sampled haplotype is a mosaic of its deme's founders and the ancestors, so the samples of one deme
are independent and alike.
"""

import gzip
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.storage.files import FilePath, atomic_write

_RHO = 40_000
"""4 x the ancestral population's size: the scaled recombination rate per Morgan."""
_GENERATIONS = 100
_COMMON = 0.05


class Simulation(NamedTuple):
    chromosomes: list[Haplotypes]
    names: tuple[str, ...]
    labels: dict[str, str]
    """Each sample's deme."""


def simulate(
    demes: int = 4,
    size: int = 25,
    chromosomes: int = 4,
    sites: int = 4000,
    *,
    megabases: float = 20,
    drift: float = 0.3,
    rare: bool = False,
    seed: int = 1,
) -> Simulation:
    """`size` diploids from each deme, on a uniform map of 1 cM/Mb.

    `drift` is the share of a genome that comes from its deme's founders. Sites are common SNPs, as
    on an array, or with `rare` have the frequencies of sequence data.
    """
    rng = np.random.default_rng(seed)
    names = tuple(f"ind{number}" for number in range(demes * size))
    labels = {name: f"deme{number // size}" for number, name in enumerate(names)}
    made = []
    for number in range(1, chromosomes + 1):
        positions, ancestors = _ancestors(rng, max(400, len(names)), sites, megabases, rare)
        morgans = positions * 1e-8
        rate = _RHO / len(ancestors) + _GENERATIONS
        weights = np.repeat([drift / 40, (1 - drift) / len(ancestors)], [40, len(ancestors)])
        alleles = []
        for _ in range(demes):
            founders = [_mosaic(rng, ancestors, morgans, rate) for _ in range(40)]
            pool = np.vstack([founders, ancestors])
            alleles += [_mosaic(rng, pool, morgans, rate, weights) for _ in range(2 * size)]
        made.append(Haplotypes(np.array(alleles), positions, names, 100 * morgans, str(number)))
    return Simulation(made, names, labels)


def _mosaic(
    rng: np.random.Generator,
    pool: Ints,
    morgans: Floats,
    rate: float,
    weights: Floats | None = None,
) -> Ints:
    breaks = rng.uniform(0, morgans[-1], rng.poisson(rate * morgans[-1]))
    cuts = np.unique([0, *np.searchsorted(morgans, breaks), len(morgans)]).tolist()
    sources = rng.choice(len(pool), len(cuts) - 1, p=weights).tolist()
    pieces = zip(sources, cuts, cuts[1:], strict=False)
    return np.concatenate([pool[source, start:stop] for source, start, stop in pieces])


def _ancestors(
    rng: np.random.Generator, count: int, sites: int, megabases: float, rare: bool
) -> tuple[Ints, Ints]:
    """Each site mutates once, in the k-th ancestor with a chance in proportion to 1 / k."""
    drawn = sites if rare else 3 * sites + 30
    positions = np.sort(rng.choice(round(megabases * 1e6), drawn, replace=False)) + 1
    odds = 1 / np.arange(1, count if rare else 100)
    origins = 1 + rng.choice(len(odds), drawn, p=odds / odds.sum())
    alleles = np.zeros((count, drawn), np.int8)
    for k in range(1, count):
        alleles[k] = _mosaic(rng, alleles[:k], positions * 1e-8, _RHO / k) | (origins == k)
    uncommon = np.abs(alleles.mean(axis=0) - 0.5) > 0.5 - _COMMON
    kept = np.sort(np.argsort(rng.random(drawn) + uncommon)[:sites])
    return positions[kept], np.ascontiguousarray(alleles[:, kept])


def write_vcf(path: FilePath, chromosomes: Haplotypes | Sequence[Haplotypes]) -> None:
    """Write simulated diploids, gzipped if the name ends in .gz."""
    chromosomes = [chromosomes] if isinstance(chromosomes, Haplotypes) else chromosomes
    names = list(chromosomes[0].names or ())
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names]
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={chromosome.chromosome}>" for chromosome in chromosomes),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(columns),
    ]
    calls = np.tile(np.frombuffer(b"\t0|0", np.uint8), len(names))
    symbols = np.frombuffer(b"0123.", np.uint8)
    with atomic_write(path, "wb") as raw:
        zipped = str(path).endswith(".gz")
        file = gzip.GzipFile("", "wb", 3, raw, mtime=0) if zipped else raw
        file.write("\n".join(header).encode() + b"\n")
        for chromosome in chromosomes:
            bases = ",".join("GCT"[: max(1, chromosome.alleles.max())])
            for position, site in zip(chromosome.positions, chromosome.alleles.T, strict=True):
                calls[1::2] = symbols[site]
                fixed = f"{chromosome.chromosome}\t{position}\t.\tA\t{bases}\t.\tPASS\t.\tGT"
                file.write(fixed.encode() + calls.tobytes() + b"\n")
        if zipped:
            file.close()

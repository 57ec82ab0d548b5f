"""Simulated studies with a known answer, built on ../shared/reference/scenarios.py."""

import importlib
import os
import pickle
import sys
import tempfile
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

import finedeme

SHARED = Path(os.environ.get("SHARED", Path(__file__).resolve().parents[2] / "shared"))
sys.path.append(str(SHARED / "reference"))
scenarios = importlib.import_module("scenarios")


@lru_cache(4)
def _simulated(name, seed):
    """Kept in the folder that $SIMULATIONS names, if any, since msprime takes most of the time."""
    kept = Path(os.environ.get("SIMULATIONS", ""), f"{name}.{seed}.pickle")
    if "SIMULATIONS" in os.environ and kept.exists():
        return pickle.loads(kept.read_bytes())
    study = scenarios.SCENARIOS[name](np.random.default_rng(seed))
    if "SIMULATIONS" in os.environ and study.phased:
        kept.write_bytes(pickle.dumps(study))
    return study


def scenario(name, seed):
    if name.endswith("-with-errors"):  # the same genomes, so they are simulated once
        clean = scenario(name.removesuffix("-with-errors"), seed)
        return scenarios.with_errors(np.random.default_rng(seed), clean)
    return deepcopy(_simulated(name, seed))


def part(study, sites=slice(None), samples=slice(None)):
    return replace(
        study,
        alleles=study.alleles[sites][:, samples],
        populations=np.array(study.populations)[samples].tolist(),
        chromosomes=study.chromosomes[sites],
        positions=study.positions[sites],
    )


def first_chromosomes(study, count):
    return part(study, np.isin(study.chromosomes, [f"chr{n + 1}" for n in range(count)]))


def half_as_donors(study):
    names = study.names()
    return {name: f"{study.populations[i]}.{i % 4}" for i, name in enumerate(names) if i % 2}


def drifted(rng, sizes, fst, sites=4000, rad=True):
    """Populations that have each drifted by `fst` from one ancestor."""
    p = scenarios.spectrum(rng, sites, 0.004)
    groups = {f"pop{n}": (scenarios.drift(rng, p, fst), size) for n, size in enumerate(sizes)}
    return scenarios.snps(rng, groups, rad)


def admixed(rng, shares, fst=0.1, sites=10_000):
    """Samples with these shares of their ancestry from the second of two sources."""
    p = rng.uniform(0.05, 0.95, sites)
    a, b = scenarios.drift(rng, p, fst), scenarios.drift(rng, p, fst)
    study = scenarios.snps(rng, {"all": (a, len(shares))})
    chances = a[:, None] + (b - a)[:, None] * shares
    study.alleles = (rng.random(study.alleles.shape) < chances[..., None]).astype(np.int8)
    study.populations = [f"{share:.3f}" for share in shares]
    return study


def grid(rng, side=4, size=12, migrants=10, sites=10_000):
    """Demes at the balance of drift and migration on a stepping-stone grid; `migrants` is 4Nm."""
    steps = np.abs(np.subtract.outer(range(side), range(side))) == 1
    links = np.kron(steps, np.eye(side)) + np.kron(np.eye(side), steps)
    rates, axes = np.linalg.eigh(migrants / 4 * (np.diag(links.sum(axis=0)) - links))
    shifts = rng.standard_normal((sites, side**2 - 1)) / np.sqrt(rates[1:]) @ axes[:, 1:].T
    p = rng.uniform(0.1, 0.9, (sites, 1))
    demes = np.clip(p + shifts * np.sqrt(p * (1 - p)), 0, 1).T
    return scenarios.snps(rng, {f"deme{n}": (own, size) for n, own in enumerate(demes)})


def analyse(study, seed, **options):
    """A default run on the study's VCF, and the truth for the samples in its result."""
    with tempfile.TemporaryDirectory() as folder:
        result = finedeme.run(
            study.write(Path(folder)), seed=seed, threads=1, quiet=True, **options
        )
    truth = dict(zip(study.names(), study.populations, strict=True))
    return result, np.array([truth[name] for name in result.names])

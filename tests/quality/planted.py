"""Small studies with known relatives and faults, as arrays of sites x samples x copies."""

import numpy as np

from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci
from finedeme.io.study import Study
from finedeme.quality.survey import survey

RUNTIME = Runtime(threads=1)


def demes(rng, sizes=(48,), sites=4000, fst=0.0, ploidy=2):
    """Unrelated samples. `fst` is one for all demes, or one for each."""
    p = np.exp(rng.uniform(np.log(0.03), np.log(0.6), sites))
    parts = []
    for size, f in zip(sizes, np.broadcast_to(fst, len(sizes)), strict=True):
        own = rng.beta(p * (1 - f) / f, (1 - p) * (1 - f) / f) if f else p
        parts.append(rng.random((sites, size, ploidy)) < own[:, None, None])
    return np.concatenate(parts, axis=1).astype(np.int8)


def child(rng, *parents):
    return np.hstack([rng.permuted(p, axis=1)[:, : p.shape[1] // 2] for p in parents])


def with_dropout(rng, calls, rate):
    """Some calls show only one of their alleles."""
    one = rng.permuted(calls, axis=2)[..., :1]
    return np.where(rng.random((*calls.shape[:2], 1)) < rate, one, calls)


def with_errors(rng, calls, rate=0.003):
    return calls ^ (rng.random(calls.shape) < rate)


def with_gaps(rng, calls, rate):
    return np.where(rng.random((*calls.shape[:2], 1)) < rate, np.int8(-1), calls)


def as_study(calls, sites=None):
    names = [f"s{i}" for i in range(calls.shape[1])]
    return Study("unlinked", "", Loci.of_snps(names, [calls.astype(np.int8)], sites))


def surveyed(calls):
    return survey(as_study(calls).loci(), RUNTIME)

"""Small studies of independent SNPs, and the nested analysis of them."""

from dataclasses import replace

import numpy as np

from finedeme.clustering.model import Model, Sampling
from finedeme.evidence import nested
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci
from finedeme.io.study import Study
from finedeme.options.painting import PaintOptions
from finedeme.painting.paint import paint
from finedeme.quality.check import check

RUNTIME = Runtime(threads=1)


def drift(rng, p, fst):
    return rng.beta(p * (1 - fst) / fst, (1 - p) * (1 - fst) / fst)


def draw(rng, chances):
    """Sites x samples x copies, from each sample's allele frequencies."""
    return (rng.random((*chances.shape, 2)) < chances[..., None]).astype(np.int8)


def demes(sizes, fst, sites=2000, seed=1):
    rng = np.random.default_rng(seed)
    p, truth = rng.uniform(0.05, 0.6, sites), np.repeat(range(len(sizes)), sizes)
    return draw(rng, np.column_stack([drift(rng, p, fst) for _ in sizes])[:, truth]), truth


def mixed(shares, fst, sites=6000, seed=1):
    rng = np.random.default_rng(seed)
    p = rng.uniform(0.05, 0.95, sites)
    a, b = drift(rng, p, fst), drift(rng, p, fst)
    return draw(rng, a[:, None] + np.outer(b - a, shares))


def study_of(calls):
    return Study("unlinked", "", Loci.of_snps([f"s{i}" for i in range(calls.shape[1])], [calls]))


def painted(calls, **quality):
    """`quality` overrides what the checks find."""
    study, found = check(study_of(calls), PaintOptions(), RUNTIME)
    return paint(study, replace(found, **quality), PaintOptions(), RUNTIME), study


def cluster(data, model=None, sampling=None, runtime=RUNTIME, **more):
    coancestry, study = data if isinstance(data, tuple) else painted(data)
    model, sampling = model or Model(), sampling or Sampling()
    more = {"study": lambda: study} | more
    return nested.cluster(coancestry, model, sampling, seed=1, runtime=runtime, **more)


def same(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))

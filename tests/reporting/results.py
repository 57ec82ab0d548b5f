"""Results built by hand, so that the report is tested apart from the sampler."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist

from finedeme.clustering.model import Model
from finedeme.clustering.result import Clustering, Draws, Tree
from finedeme.data.coancestry import Coancestry, CopyingModel
from finedeme.data.diversity import Diversity, Estimate
from finedeme.data.evidence import Evidence, Fork, Group
from finedeme.data.quality import LocalDivision, Quality, RelatedPair

AWKWARD = [
    "</script>",
    "a&b",
    "$x$",
    "=1+1",
    "007",
    "Åsa (1), x",
    "_A",
    "$$\\frac{1}{$$",
    "<img src=x onerror=alert(1)>",
    '"quoted"',
    "@x{0}",
    "<!--<script>",
]


def matrix(sizes, *, names=None, seed=0, **fields):
    """A matrix and its true labels, for populations along a line and samples in random order."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    place = np.sort(rng.uniform(0, 3, len(sizes)))
    means = 300 + 60 * np.exp(-np.abs(place[:, None] - place)) + 30 * np.eye(len(sizes))
    counts = rng.poisson(means[np.ix_(labels, labels)] * 10) / 10
    np.fill_diagonal(counts, 0)
    names = tuple(names or (f"s{i}" for i in range(len(labels))))
    return Coancestry(names, counts, 0.1, **fields), labels


def clustering_of(coancestry, labels, *, merges=None, outside=(), chains=2, draws=20, **fields):
    """`labels` as the estimate, with draws in which the first sample is sometimes alone."""
    rng = np.random.default_rng(1)
    k, n = labels.max() + 1, len(labels)
    if merges is None:
        merges = np.empty((0, 2))
        if k > 1:
            profiles = np.array([coancestry.counts[labels == a].mean(axis=0) for a in range(k)])
            merges = linkage(pdist(profiles), "ward")[:, :2]
    merges = np.array(merges, dtype=int).reshape(-1, 2)
    drawn = np.tile(labels.astype(np.int16), (chains, draws, 1))
    if (labels == labels[0]).sum() > 1:
        drawn[:, ::4, 0] = k
    noise = rng.normal(size=(3, chains, draws))
    defaults = {
        "names": coancestry.names,
        "labels": labels,
        "concordant": labels,
        "certainty": np.append(0.75, np.ones(n - 1)),
        "profile_score": -113704857.4,
        "f": 1e-4,
        "delta": 0.1,
        "model": Model(c=coancestry.c),
        "tree": Tree(int(k), merges, np.linspace(0.8, 1, k + len(merges)), outside),
        "draws": Draws(drawn, noise[0] - 113704860, 1e-4 + noise[1] / 1e5, 0.1 + noise[2] / 100),
        "converged": True,
        "seed": 7,
        "diagnostics": {
            "rhat": {"log_posterior": 1.004, "k": None, "f": 1.001, "delta": 1.002},
            "ess": {"log_posterior": 812.0, "k": None, "f": 1900.0, "delta": 1700.0},
            "coincidence_gap": 0.03,
            "stopped": "agreed",
            "agreement": "independent",
        },
    }
    return Clustering(**(defaults | fields))


def result(sizes, **options):
    coancestry, labels = matrix(sizes, **options)
    return coancestry, clustering_of(coancestry, labels)


def diversity_of(labels):
    k = labels.max() + 1
    fst = 0.02 * np.abs(np.arange(k)[:, None] - np.arange(k))
    fis = np.linspace(0, 0.1, k)
    intervals = (Estimate(value, value - 0.004, value + 0.004) for value in (fst, fis))
    both = dict(zip(("fst", "fis"), intervals, strict=True))
    rates = {"observed": 0.3 * (1 - fis), "expected": np.full(k, 0.3)}
    return Diversity(sizes=np.bincount(labels), loci=3000, blocks=25, **both, **rates)


def places_of(names, labels):
    """Each population at two sites in Iberia and France, but for the last sample."""
    places = {
        name: (40.0 + a, -4.0 + a + i % 2)
        for i, (name, a) in enumerate(zip(names, labels, strict=True))
    }
    return dict(list(places.items())[:-1])


def nested(names=None):
    """Everything that a result can hold: ((P1, P2), ((P3, P4), P5)).

    P1 and P2 are a gradient, the fork between P3 and P4 is weak, and P5 lacks many calls.
    """
    coancestry, labels = matrix([14, 12, 10, 8, 16], names=names)
    names = coancestry.names
    first, second = (names[i] for i in np.flatnonzero(labels == 2)[:2])
    quality = Quality(
        left_out=("9 loci that do not vary",),
        set_aside={"@blank": "typed at 0 loci"},
        related=(RelatedPair(first, second, "first-degree", 0.251),),
        degree_sought=2,
        held_out=(second,),
        local_divisions=(LocalDivision((names[:5], names[5:]), ("chr2:100", "chr2:250")),),
        measures={"missingness": 0.01 + 0.4 * (labels == 4)},
    )
    coancestry = replace(
        coancestry,
        lengths=coancestry.counts / 7,
        quality=quality,
        copying_model=CopyingModel("rad"),
        details={"loci": 3000},
    )
    along = np.random.default_rng(0).uniform(0, 0.5, len(labels)) + labels / 2
    evidence = Evidence(
        blocks=20,
        forks=(Fork(0.002, 18, 0.1, True), Fork(0.004, 12, 0.6), *[Fork(1e-9, 20, 0.08)] * 2),
        groups=(Group((0, 1, 2, 3, 4), 59, 1e-9, 2.4), Group((4,), 16, 0.41, None)),
        gradients=((0, 1),),
        positions=np.where(labels < 2, along, np.nan),
    )
    merges = [[0, 1], [2, 3], [6, 4], [5, 7]]
    clustering = clustering_of(coancestry, labels, merges=merges, evidence=evidence)
    clustering.draws.labels[:, ::4, 0] = (labels[0] + 1) % 5
    known = {name: ["North", "44GR", "华南"][a % 3] for name, a in zip(names, labels, strict=True)}
    more = {"diversity": diversity_of(labels), "coordinates": places_of(names, labels)}
    return coancestry, clustering, {"labels": known, **more}


def unconverged(stopped="max-time", agreement="none", chains=2):
    coancestry, labels = matrix([6, 5, 4])
    diagnostics = {
        "rhat": {"log_posterior": 1.4, "k": 1.001, "f": None},
        "ess": {"log_posterior": 35.0, "k": 900.0, "f": None},
        "coincidence_gap": 0.48,
        "stopped": stopped,
        "agreement": agreement,
    }
    if agreement == "none":
        diagnostics |= {"settled": [2], "disputed": ["s0", "s3"]}
    fields = {"converged": agreement != "none", "diagnostics": diagnostics}
    return coancestry, clustering_of(coancestry, labels, chains=chains, **fields)


def donor_panel():
    counts = np.array([[8.0, 2, 0], [6, 4, 0], [1, 9, 0], [4, 6, 0]])
    coancestry = Coancestry(tuple("abcd"), counts, 1, donors=("north", "=south", "unused"))
    return coancestry, clustering_of(coancestry, np.array([0, 0, 1, 2]))


def large(n, k, donors=60):
    """A sparse result, in which each sample copies from its own population and the next."""
    rng = np.random.default_rng(0)
    labels = np.arange(n) * k // n
    steps = rng.integers(1, n // k, (n, donors))
    columns = (np.arange(n)[:, None] + steps * rng.choice([-1, 1], steps.shape)) % n
    values = rng.gamma(2, 5, steps.shape) * (1 + 3 * (labels[columns] == labels[:, None]))
    cells = np.arange(n).repeat(donors), columns.ravel()
    counts = csr_array((values.ravel().astype(np.float32), cells), (n, n))
    coancestry = Coancestry(tuple(f"s{i}" for i in range(n)), counts, 0.1)
    merges = linkage(np.arange(k, dtype=float)[:, None] ** 1.1, "ward")[:, :2]
    return coancestry, clustering_of(coancestry, labels, merges=merges)

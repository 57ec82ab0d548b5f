"""Results built by hand, so that the report is tested apart from the sampler."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from finedeme.clustering.model import Model
from finedeme.clustering.result import Clustering, Draws, Tree
from finedeme.data.coancestry import Coancestry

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
            "stopped": "agreed",
        },
    }
    return Clustering(**(defaults | fields))


def result(sizes, **options):
    coancestry, labels = matrix(sizes, **options)
    return coancestry, clustering_of(coancestry, labels)

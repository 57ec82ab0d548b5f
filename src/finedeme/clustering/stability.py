"""How the populations hold if c is larger than estimated."""

from dataclasses import replace

import numpy as np

from finedeme.clustering.checks import c_of
from finedeme.clustering.mcmc.chain import Chain
from finedeme.clustering.posterior import best_of
from finedeme.clustering.problem import labels_of_units, prepare
from finedeme.clustering.result import Clustering
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry


def under_inflation(
    coancestry: Coancestry, clustering: Clustering, factors: tuple[float, ...] = (2, 4)
) -> dict[float, Ints]:
    """The best partition that annealing from the estimate finds, with c times each factor."""
    found, rng = {}, np.random.default_rng(clustering.seed or 0)
    c = c_of(coancestry, clustering.model)
    for factor in factors:
        model = replace(clustering.model, c=c * factor)
        problem, unit_of = prepare(coancestry, model)
        units = labels_of_units(clustering.labels, unit_of)
        start = Chain.at(problem, units, clustering.f, clustering.delta, rng)
        best = start.anneal(problem, 1, 5, rng).best
        del problem
        found[factor] = best_of(coancestry, [best.labels[0][unit_of]], model).astype(int)
    return found

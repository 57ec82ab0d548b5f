"""How the populations hold if c is larger than estimated."""

from dataclasses import replace

from finedeme.clustering.checks import c_of
from finedeme.clustering.result import Clustering
from finedeme.clustering.search import best_partition
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry


def under_inflation(
    coancestry: Coancestry, clustering: Clustering, factors: tuple[float, ...] = (2, 4)
) -> dict[float, Ints]:
    """The best partition that a search from the estimate finds, with c times each factor."""
    c, seed = c_of(coancestry, clustering.model), clustering.seed or 0
    models = {factor: replace(clustering.model, c=c * factor) for factor in factors}
    return {
        factor: best_partition(coancestry, model, seed=seed, start=clustering.labels)
        for factor, model in models.items()
    }

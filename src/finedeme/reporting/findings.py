"""Everything that the page, the tables and the figures share, each worked out once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from finedeme.analysis import relationships
from finedeme.data.arrays import Array, Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.reporting import artefacts, chains
from finedeme.reporting.layout import Layout


@dataclass(eq=False)
class Findings:
    coancestry: Coancestry
    layout: Layout
    inflated: Mapping[float, Ints] = field(default_factory=dict)
    """The best partition at each multiple of c."""

    def __post_init__(self) -> None:
        self.clustering = self.layout.clustering
        self.square = self.coancestry.donors is None
        if tuple(self.coancestry.names) != tuple(self.clustering.names):
            raise InputError("the matrix and the clustering are not of the same samples in order")

    @cached_property
    def traces(self) -> dict[str, Array]:
        """Chains x draws for each quantity that is recorded. Reference mode has no delta."""
        names = [name for name in chains.QUANTITIES if self.square or name != "delta"]
        found = {name: getattr(self.clustering.draws, name) for name in names}
        return {name: trace for name, trace in found.items() if np.isfinite(trace).any()}

    @cached_property
    def totals(self) -> Floats:
        return relationships.population_totals(self.coancestry, self.clustering.labels)

    @cached_property
    def averages(self) -> Floats:
        """Chunks for each pair of recipient and donor. A singleton has no pair with itself."""
        sizes = self.layout.sizes
        pairs = np.outer(sizes, sizes) - np.diag(sizes) if self.square else sizes[:, None]
        return self.totals / np.where(pairs > 0, pairs, np.nan)

    @cached_property
    def components(self) -> relationships.Components:
        return relationships.principal_components(self.coancestry)

    @cached_property
    def distances(self) -> Floats:
        return relationships.total_variation(self.totals)

    @cached_property
    def mixtures(self) -> relationships.Mixtures | None:
        if self.layout.k < 3:
            return None
        return relationships.mixtures(self.totals, self.distances, own_columns=self.square)

    @cached_property
    def closest(self) -> tuple[Ints, Floats]:
        return artefacts.closest_donors(self.coancestry)

    @cached_property
    def close_pairs(self) -> dict[tuple[int, int], float]:
        if not self.square:
            return {}
        return artefacts.close_pairs(*self.closest, self.clustering.model.c or 1)

    @cached_property
    def missingness(self) -> artefacts.Missingness | None:
        if (missing := self.coancestry.missingness) is None:
            return None
        return artefacts.missingness_by_population(missing, self.clustering.labels)

    @cached_property
    def fates(self) -> dict[float, list[artefacts.Fate]]:
        labels = self.clustering.labels
        return {by: artefacts.fates(labels, other) for by, other in self.inflated.items()}

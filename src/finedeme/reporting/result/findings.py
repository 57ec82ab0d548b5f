"""Everything that the page, the tables and the figures share, each worked out once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from finedeme.analysis import close_pairs, geography, inflation
from finedeme.analysis.mixtures import Mixtures, fit_mixtures
from finedeme.analysis.pca import Components, pca
from finedeme.analysis.profiles import Distances, distances_between, labels_of, population_profiles
from finedeme.clustering.coincidence import population_sums
from finedeme.data.arrays import Array, Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.data.diversity import Diversity
from finedeme.plotting import heat_maps
from finedeme.plotting.coastlines import Region
from finedeme.plotting.layout import Layout
from finedeme.quality.technical import Followed

QUANTITIES = {"log_posterior": "Log posterior", "k": "K", "f": "F", "delta": "delta"}
SURE = 0.9
HIGH_COANCESTRY = "high coancestry"
_MOST_TERMS = 10**9
"""Draws x samples x populations, past which runners-up come from evenly spaced draws."""


class Relation(NamedTuple):
    first: str
    second: str
    sign: str
    kinship: float | None
    ratio: float | None
    handling: str
    population: int | None
    """The population, if these two are all of it and both took part in finding it."""


@dataclass(eq=False)
class Findings:
    coancestry: Coancestry
    layout: Layout
    inflated: Mapping[float, Ints]
    """The best partition at each multiple of c."""
    diversity: Diversity | None
    coordinates: Mapping[str, tuple[float, float]]
    followed: Sequence[Followed]

    def __post_init__(self) -> None:
        self.clustering = self.layout.clustering
        self.labels = labels_of(self.coancestry, self.clustering)
        self.names = self.clustering.names
        self.quality = self.coancestry.quality
        self.square = self.coancestry.donors is None
        self.index = {name: i for i, name in enumerate(self.names)}
        forced = {member for group in self.clustering.model.forced for member in group.members}
        self.placed = set(self.quality.held_out if self.clustering.evidence else ()) - forced
        """The relatives who took no part in finding the populations. At one c, everyone does."""
        self.agreement: str = self.clustering.diagnostics.get("agreement", "none")
        self.sampled = self.clustering.diagnostics.get("sampled_groups") != 0
        """Whether any chain was run. If not, the draws only repeat the populations."""

    @cached_property
    def traces(self) -> dict[str, Array]:
        """Chains x draws for each quantity that is recorded. Reference mode has no delta."""
        names = [name for name in QUANTITIES if self.square or name != "delta"]
        found = {name: getattr(self.clustering.draws, name) for name in names}
        return {name: trace for name, trace in found.items() if np.isfinite(trace).all()}

    @cached_property
    def runners_up(self) -> tuple[Ints, Floats]:
        """The other population that each sample is most often with, or -1, and how often."""
        draws = self.clustering.draws.labels.reshape(-1, len(self.names))
        step = draws.size * self.layout.k // _MOST_TERMS + 1
        together = population_sums(draws[::step], self.labels) / self.layout.sizes
        together[np.arange(len(together)), self.labels] = 0
        best = together.max(axis=1)
        return np.where(best >= 0.005, together.argmax(axis=1), -1), best

    @cached_property
    def unsure(self) -> list[str]:
        """The least certain first."""
        certainty = self.clustering.certainty
        return [self.names[i] for i in certainty.argsort(kind="stable") if certainty[i] < SURE]

    @cached_property
    def components(self) -> Components:
        return pca(self.coancestry)

    @cached_property
    def profiles(self) -> Floats:
        return population_profiles(self.coancestry, self.labels)

    @cached_property
    def distances(self) -> Distances:
        return distances_between(self.profiles)

    @cached_property
    def mixtures(self) -> Mixtures | None:
        sizes = self.layout.sizes if self.square else None
        return fit_mixtures(self.profiles, self.distances, sizes) if self.layout.k > 2 else None

    @cached_property
    def heat_maps(self) -> dict[str, heat_maps.HeatMap]:
        """Those that are figures too, by their files' names."""
        coancestry, layout = self.coancestry, self.layout
        return {
            "coancestry": heat_maps.coancestry_map(coancestry, layout),
            "population-coancestry": heat_maps.coancestry_map(coancestry, layout, averages=True),
            "coincidence": heat_maps.coincidence_map(layout),
            "distances": heat_maps.distance_map(layout, self.distances.values),
        }

    @cached_property
    def region(self) -> Region | None:
        located = any(name in self.coordinates for name in self.names)
        return Region.around(self.names, self.coordinates) if located else None

    @cached_property
    def pairs(self) -> geography.Pairs:
        return geography.located_pairs(self.coancestry, self.coordinates)

    @cached_property
    def fates(self) -> dict[float, list[inflation.Fate]]:
        return {by: inflation.fates(self.labels, other) for by, other in self.inflated.items()}

    @cached_property
    def relations(self) -> list[Relation]:
        """From the genotypes. The matrix adds its close pairs where those could not be searched,
        and otherwise only the pairs that are whole populations."""
        ratios = {}
        if self.square and not self.coancestry.sparse:
            closest = close_pairs.closest_donors(self.coancestry)
            found = close_pairs.close_pairs(*closest, self.clustering.model.c or 1)
            if self.quality.degree_sought is not None:
                found = {pair: r for pair, r in found.items() if self._are_a_population(*pair)}
            ranked = sorted(found.items(), key=lambda item: -item[1])
            ratios = {tuple(sorted((self.names[a], self.names[b]))): r for (a, b), r in ranked}
        known = {
            tuple(sorted(pair[:2])): (pair.kind, pair.kinship) for pair in self.quality.related
        }
        return [
            self._relation(a, b, known.get((a, b), (HIGH_COANCESTRY, None)), ratios.get((a, b)))
            for a, b in dict.fromkeys([*known, *ratios])
        ]

    def _are_a_population(self, first: int, second: int) -> bool:
        a, b = self.labels[[first, second]]
        return bool(a == b and self.layout.sizes[a] == 2)

    def _relation(
        self, first: str, second: str, sign: tuple[str, float | None], ratio: float | None
    ) -> Relation:
        pair, population = (first, second), None
        if absent := [name for name in pair if name not in self.index]:
            handling = f"{' and '.join(absent)} not clustered"
        elif later := [name for name in pair if name in self.placed]:
            handling = f"{'both' if later[1:] else later[0]} placed afterwards"
        else:
            handling = "both clustered"
            if self._are_a_population(self.index[first], self.index[second]):
                population = int(self.labels[self.index[first]])
                handling = f"they are all of {self.layout.ids[population]}"
        return Relation(first, second, *sign, ratio, handling, population)

    @cached_property
    def clustered_relations(self) -> list[Relation]:
        """Pairs of which both took part in finding the populations."""
        inside = self.index.keys() - self.placed
        return [pair for pair in self.relations if pair.first in inside and pair.second in inside]

    @cached_property
    def doubts(self) -> list[list[str]]:
        """For each population, the reasons not to rely on it as it stands."""
        layout = self.layout
        doubts: list[list[str]] = [[] for _ in range(layout.k)]
        if (settled := self.clustering.diagnostics.get("settled")) is not None:
            for a in set(range(layout.k)).difference(settled):
                doubts[a].append("not settled")
        for a in (a for gradient in layout.gradients for a in gradient):
            doubts[a].append("part of a gradient")
        for verdict, sides in zip(layout.verdicts, layout.tree.merges, strict=False):
            for a in sides[sides < layout.k] if verdict == "weak" else ():
                doubts[a].append("weakly set apart")
        certainty = np.bincount(self.labels, self.clustering.certainty) / layout.sizes
        for a in np.flatnonzero(certainty < SURE).tolist():
            doubts[a].append("low certainty")
        for pair in self.relations:
            if pair.population is not None:
                doubts[pair.population].append("one close pair")
        if self.fates and not self.clustering.model.k:
            for a, fate in enumerate(self.fates[least := min(self.fates)]):
                if fate.word != "holds":
                    doubts[a].append(f"changes at {least:g}c")
        return doubts

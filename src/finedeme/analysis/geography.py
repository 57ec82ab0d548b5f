"""How coancestry falls with the distance between samples."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from finedeme.analysis.profiles import shares
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry

EARTH_RADIUS_KM = 6371.0
MOST_PAIRS = 200_000
BINS = 12


class Pairs(NamedTuple):
    """Pairs of samples, in random order."""

    first: Ints
    second: Ints
    km: Floats
    similarity: Floats
    """What each copies from the other, as a multiple of what a donor gives on average. With
    donor groups, it is the overlap of their copying profiles, from 0 to 1."""


def great_circle_km(first: Floats, second: Floats) -> Floats:
    """Between rows of latitude and longitude, in degrees."""
    (north, east), (other_north, other_east) = np.radians(first).T, np.radians(second).T
    haversine = np.sin((north - other_north) / 2) ** 2
    haversine += np.cos(north) * np.cos(other_north) * np.sin((east - other_east) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine.clip(0, 1)))


def located_pairs(coancestry: Coancestry, coordinates: Mapping[str, Sequence[float]]) -> Pairs:
    """All pairs of unrelated samples that have coordinates, or `MOST_PAIRS` of them at random."""
    names, counts = coancestry.names, coancestry.counts
    held_out = set(coancestry.quality.held_out)
    located = np.flatnonzero([name in coordinates and name not in held_out for name in names])
    places = np.array([coordinates[names[i]] for i in located], float).reshape(-1, 2)
    total = len(located) * (len(located) - 1) // 2
    chosen = np.random.default_rng(0).choice(total, min(total, MOST_PAIRS), replace=False)
    later = ((1 + np.sqrt(1 + 8 * chosen)) // 2).astype(int)
    earlier = chosen - later * (later - 1) // 2
    a, b = located[earlier], located[later]
    if coancestry.donors is not None:
        similarity = np.zeros(len(a))
        for group in shares(counts).T:
            similarity += np.minimum(group[a], group[b])
    else:
        own = counts.diagonal()
        typical = np.maximum(counts.sum(axis=1, dtype=float) - own, 1e-30) / (len(names) - 1)
        similarity = (counts[a, b] / typical[a] + counts[b, a] / typical[b]) / 2
    return Pairs(a, b, great_circle_km(places[earlier], places[later]), similarity)


def by_distance(km: Floats, values: Floats, reach: float) -> list[tuple[float, float, int]]:
    """The mean distance, mean value and count in bins up to `reach`, which are finest near zero."""
    number = np.minimum(np.sqrt(km / reach) * BINS, BINS - 1).astype(int)
    parts = (number == part for part in np.unique(number))
    return [(float(km[p].mean()), float(values[p].mean()), int(p.sum())) for p in parts]

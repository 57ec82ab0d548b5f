"""Populations that follow a technical measure, and so may be batches."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.data.quality import Quality
from finedeme.quality.wording import listed

MEASURES = {
    "missingness": "the share of missing calls",
    "missing_pattern": "which calls are missing",
    "heterozygosity": "heterozygosity",
    "depth": "read depth",
    "total_chunks": "the total of chunks",
}
"""The words for each measure, as they would follow "follows"."""
SHARES_OF_SITES = ("missingness", "missing_pattern")
LEAST_GAP = 0.05
"""For shares of the sites. With many sites, even a gap that means nothing is significant."""
LEAST_RATIO = 1.2
"""The same for the other measures."""
SEPARATION = 0.75
"""The share of pairs, one sample inside and one outside, that must differ in one direction."""
FALSE_ALARMS = 0.05


class Followed(NamedTuple):
    """A population that a measure sets apart from the other samples."""

    population: int
    measure: str
    inside: float
    """The population's mean."""
    outside: float


def followed(
    labels: Ints, quality: Quality, extra: Mapping[str, Floats] | None = None
) -> tuple[Followed, ...]:
    """Each population and measure for which a rank test finds a gap, and the gap is a wide one.

    `labels` and any `extra` measures, such as `total_chunks`, are aligned with `quality.measures`.
    """
    measures = {**quality.measures, **(extra or {})}
    populations, members, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(populations) < 2 or not measures:
        return ()
    n, others = len(labels), len(labels) - sizes
    z = -NormalDist().inv_cdf(FALSE_ALARMS / (2 * len(populations) * len(measures)))
    by_chance = z * np.sqrt((n + 1) / (12 * sizes * others))
    found = []
    for measure, values in measures.items():
        ordered = np.sort(values)
        ranks = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
        above = (np.bincount(members, ranks) / sizes - sizes / 2) / others
        inside = np.bincount(members, values) / sizes
        outside = (ordered.sum() - inside * sizes) / others
        low, high = np.minimum(inside, outside), np.maximum(inside, outside)
        wide = high - low > LEAST_GAP if measure in SHARES_OF_SITES else high > LEAST_RATIO * low
        apart = (above - 0.5) * np.sign(inside - outside) > np.maximum(by_chance, SEPARATION - 0.5)
        found += [
            Followed(int(populations[k]), measure, float(inside[k]), float(outside[k]))
            for k in np.flatnonzero(wide & apart)
        ]
    return tuple(sorted(found, key=lambda each: each.population))


def describe(found: Sequence[Followed], names: Mapping[int, str] | Sequence[str]) -> str:
    """For the screen: a line for each measure, or "". `names[label]` is a population's name."""
    lines = []
    for measure in dict.fromkeys(each.measure for each in found):
        named = [names[each.population] + _gap(each) for each in found if each.measure == measure]
        verb = "follows" if len(named) == 1 else "follow"
        lines.append(f"{listed(named)} {verb} {MEASURES.get(measure, measure)}.")
    if lines:
        lines.append("Real populations can differ so too; check that these are not batches.")
    return "\n".join(lines)


def _gap(found: Followed) -> str:
    if found.measure == "missing_pattern":
        return ""
    form = ".0%" if found.measure in SHARES_OF_SITES else ",.0f" if found.outside >= 100 else ".3g"
    return f" ({found.inside:{form}} against {found.outside:{form}})"

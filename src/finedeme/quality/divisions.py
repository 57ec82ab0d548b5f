"""Divisions that rest on a few loci: sex-linked tags, an inversion, a batch's errors.

A population differs from its neighbour a little at most loci. A local division differs much at a
few, and not at all at the rest.
"""

from bisect import bisect
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.quality import association_kernels
from finedeme.quality.axes import (
    FALSE_ALARMS,
    ORDINARY,
    STRETCHES,
    Axes,
    discoveries,
    outlying,
    scattered,
    standardised,
    surprise,
)
from finedeme.quality.survey import Survey, Variants, evenly

SAMPLES = 1000
CELLS = 1 << 23
"""Divisions are sought in at most this many samples, and variants times samples."""
LEAST_GROUP = 4
LEAST_LOCI = 5
LEAST_OTHERS = 200
"""Variants, for the rest of the genome to have a say."""
FEW = 0.2
"""The largest share of the variants that counts as a few."""
FEW_WEAK = 0.05
"""The same for those too weak to stand out one by one, which drift makes in numbers."""
LONG = 0.005
"""A run of linked variants under this share of them all is a common haplotype, and is kept."""
SUPPORT = 3.0
"""Standard errors, by which the ordinary variants must favour a real division."""
FIRST_LOOK = 4000
REFERENCES = 8
ALIKE = 12
UNLIKE = 0.01
"""Samples are of like ancestry if no component explains this share of their variance."""


class Division(NamedTuple):
    groups: Ints
    """Of each sample."""
    loci: Ints


class _Contrast(NamedTuple):
    axes: Floats
    """The division apart from the real structure, and then shuffles of it among like samples."""
    structure: Floats

    def scores(self, values: Floats, typed: Floats) -> Floats:
        residuals = values - (values @ self.structure) @ self.structure.T
        return _associate(residuals, typed, self.axes)


class _Search(NamedTuple):
    survey: Survey
    samples: Ints
    variants: Variants
    common: Bools
    """The commoner half of the variants, whose chi-squares are the best behaved."""
    panel: Ints
    """The variants in `axes`."""
    axes: Axes
    typed: Floats

    def read(self, rows: Ints | slice) -> tuple[Floats, Floats]:
        dosages = self.survey.dosages(self.variants[rows], self.samples)
        return standardised(dosages, self.survey.ploidy[self.samples])

    def tied(self, among: int) -> float:
        """How many of so many variants count as one, by their linkage."""
        return 1 + (self.axes.linkage.mean - 1) * among / len(self.panel)

    def faint(self, among: int) -> float:
        """Half the summed chi-square at which a division rises from noise (Patterson 2006)."""
        return float(np.sqrt(among * self.tied(among) * len(self.samples)) / 2)

    def stands_out(self, rows: Ints, scores: Floats, among: int, groups: Ints) -> bool:
        """Whether these variants could make a population, and are more than a common haplotype."""
        n, strength = len(groups), scores.sum()
        if len(np.unique(self.variants.locus[rows])) < LEAST_LOCI or strength < self.faint(among):
            return False
        # The groups were chosen to suit the variants, from as many ways as their entropy counts.
        ways = n * entr(np.bincount(groups) / n).sum()
        # Nor can one variant be more surprising than a perfect match of the groups.
        shown = surprise(np.minimum(scores, 2 * ways), among) / self.tied(among)
        if shown < ways + np.log(n / FALSE_ALARMS):
            return False
        linkage, size = self.axes.linkage, strength / n * len(self.panel) / among
        if scattered(rows, scores, len(self.variants)):
            return linkage.ordered or size > linkage.fence(1.5)
        return bool(size > max(linkage.fence(3), LONG * len(self.panel)))


def find_divisions(survey: Survey) -> list[Division]:
    """Those that are strong enough to pass for populations, and that the other loci do not show."""
    samples = evenly(len(survey.ploidy), SAMPLES)
    variants = survey.variants
    variants = variants[variants.count >= np.maximum(LEAST_GROUP, variants.copies / 100)]
    if len(samples) < 3 * LEAST_GROUP or len(variants) < LEAST_OTHERS:
        return []
    panel = evenly(len(variants), CELLS // len(samples))
    values, typed = standardised(survey.dosages(variants[panel], samples), survey.ploidy[samples])
    if not values.any():
        return []
    common = variants.frequency >= np.median(variants.frequency)
    search = _Search(survey, samples, variants, common, panel, Axes.of(values), typed)
    seeds = [search.axes.leading_variants(axis) for axis in range(len(search.axes.turned))]
    divisions: list[Division] = []
    taken = np.zeros(len(survey.call_rate), bool)
    for axis in np.argsort([-len(rows) for rows in seeds], kind="stable"):
        rows = seeds[axis][~taken[variants.locus[panel[seeds[axis]]]]]
        if division := _examine(search, rows, search.axes.turned[axis, rows], taken):
            divisions.append(division)
            taken[division.loci] = True
    return divisions


def _examine(search: _Search, rows: Ints, weights: Floats, taken: Bools) -> Division | None:
    """The local division that these variants of the panel point to, if it is one."""
    values, typed = search.axes.values, search.typed
    length = len(values)
    chosen: Ints = np.arange(len(rows))
    for _ in range(3):
        if not LEAST_LOCI <= len(chosen) <= FEW * length:
            return None
        best = rows[chosen]
        groups, axis = _grouped(_scores(values[best], typed[best], weights[chosen]))
        weights = values[rows] @ axis
        found = _associate(values[rows], typed[rows], axis[None])[0]
        if np.nansum(found) < search.faint(length):
            return None
        chosen = discoveries(found, length)
    stands_out = search.stands_out(search.panel[rows[chosen]], found[chosen], length, groups)
    if not stands_out or np.bincount(groups).min() < LEAST_GROUP:
        return None

    if (contrast := _contrast(axis, *search.axes.structure(axis))) is None:
        return None
    found = contrast.scores(values[rows], typed[rows])[0]
    chosen = discoveries(found, length)
    if not search.stands_out(search.panel[rows[chosen]], found[chosen], length, groups):
        return None
    look = evenly(length, FIRST_LOOK)
    if _is_widespread(
        contrast.scores(values[look], typed[look]), search.common[search.panel[look]]
    ):
        return None
    return _confirm(search, contrast, groups, taken)


def _confirm(search: _Search, contrast: _Contrast, groups: Ints, taken: Bools) -> Division | None:
    """Judge a division again on every variant, and find its loci and every sample's group."""
    variants, common = search.variants, search.common
    step = CELLS // 4 // len(groups)
    parts = (search.read(slice(at, at + step)) for at in range(0, len(variants), step))
    scores = np.hstack([contrast.scores(*part) for part in parts])
    scores[:, taken[variants.locus]] = np.nan
    medians = np.nanmedian(scores[:, common], axis=1)
    beyond = scores[0] / max(medians[0] / medians[1:].mean(), 1)
    leading = discoveries(beyond, len(variants))
    stands_out = search.stands_out(leading, beyond[leading], len(variants), groups)
    if not stands_out or _is_widespread(scores, common):
        return None

    # Lesser variants go too, strongest first, until what is left is too faint to show.
    order = np.argsort(-np.nan_to_num(scores[0]), kind="stable")
    chance = np.nanmean(scores[1:])
    left = np.cumsum(np.nan_to_num(scores[0, order] - chance)[::-1])[::-1]
    clear = int(np.sum(scores[0] > outlying(len(variants))))
    count = max(clear, LEAST_LOCI, int(np.argmax(left < search.faint(len(variants)))))
    if count > FEW * len(variants):
        return None
    best = np.sort(order[: min(count, CELLS // len(search.survey.ploidy))])
    everyone = standardised(search.survey.dosages(variants[best]), search.survey.ploidy)
    weights = everyone[0][:, search.samples] @ contrast.axes[0]
    loci = np.unique(variants.locus[order[:count]])
    return Division(_grouped(_scores(*everyone, weights))[0], loci)


def _associate(values: Floats, typed: Floats, axes: Floats) -> Floats:
    scores = np.empty((len(axes), len(values)), np.float32)
    association_kernels.associate(values, typed, axes, scores)
    return scores


def _scores(values: Floats, typed: Floats, weights: Floats) -> Floats:
    return np.asarray(weights @ values / np.maximum(weights**2 @ typed, 1e-12))


def _grouped(scores: Floats) -> tuple[Ints, Floats]:
    """Two groups, or three as an inversion gives; and their means, centred and of unit length."""
    ordered = np.sort(scores)
    fits, (low, high) = [], np.quantile(ordered, [0.01, 0.99])
    values, sums = ordered.tolist(), [0, *np.cumsum(ordered, dtype=float).tolist()]
    for count in (2, 3):
        means, edges = np.linspace(low, high, count).tolist(), [0]
        for _ in range(20):  # k-means, whose groups are runs of the sorted scores
            cuts = [(a + b) / 2 for a, b in pairwise(means)]
            before, edges = edges, [0, *(bisect(values, cut) for cut in cuts), len(values)]
            if before == edges:
                break
            runs = zip(pairwise(edges), means, strict=True)
            means = [(sums[b] - sums[a]) / (b - a) if b > a else mean for (a, b), mean in runs]
        groups = np.searchsorted(cuts, scores)
        fitted = np.array(means)[groups]
        fits.append((np.sum((scores - fitted) ** 2), groups, fitted, np.diff(edges).min()))
    # Cutting a normal cloud in two leaves a third of its variance, so the gain must be far more.
    three = fits[1][0] < fits[0][0] / 10 and fits[1][3] >= LEAST_GROUP
    _, groups, fitted, _ = fits[int(three)]
    axis = (fitted - fitted.mean()).astype(np.float32)
    return groups, axis / (np.linalg.norm(axis) or 1)


def _contrast(axis: Floats, structure: Floats, shares: Floats) -> _Contrast | None:
    """None if the real structure mostly accounts for the division."""
    axes, rng = np.tile(axis, (1 + REFERENCES, 1)), np.random.default_rng(0)
    for cell in _alike(structure * np.sqrt(shares * len(axis)), np.arange(len(axis))):
        # Only what varies among like samples is shuffled away, so only that can be tested.
        axes[:, cell] -= axis[cell].mean()
        axes[1:, cell] = rng.permuted(axes[1:, cell], axis=1)
    axes -= axes @ structure @ structure.T
    return _Contrast(axes, structure) if axes[0] @ axes[0] > 0.5 else None


def _alike(structure: Floats, samples: Ints) -> list[Ints]:
    """Sets of samples of like ancestry, by halving along whichever component varies most."""
    spreads = structure[samples].var(axis=0)
    if len(samples) < 2 * ALIKE or spreads.max(initial=0) < UNLIKE:
        return [samples]
    widest = structure[samples, spreads.argmax()]
    halves = np.array_split(samples[np.argsort(widest, kind="stable")], 2)
    return [cell for half in halves for cell in _alike(structure, half)]


def _is_widespread(scores: Floats, common: Bools) -> bool:
    """Whether more than a few variants show the division, or the ordinary ones lean towards it."""
    usable = ~np.isnan(scores).any(axis=0)
    if not usable.any():
        return True
    beyond = np.mean(scores[:, usable] >= ORDINARY, axis=1)
    excess = beyond[0] - beyond[1:].mean()
    weak = excess - np.mean(scores[0, usable] > outlying(scores.shape[1]))
    scores = scores[:, usable & common]
    ordinary = scores < ORDINARY
    if ordinary[0].sum() < LEAST_OTHERS / 4 or excess > FEW or weak > FEW_WEAK:
        return True
    leaning = (scores - scores[1:][ordinary[1:]].mean()) * ordinary
    stretches = np.array_split(leaning[0] - leaning[1:].mean(axis=0), STRETCHES)
    sums = np.array([stretch.sum() for stretch in stretches])
    return bool(sums.mean() > SUPPORT * sums.std(ddof=1) / np.sqrt(STRETCHES))

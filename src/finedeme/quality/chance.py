"""How alike two strangers can look by chance, measured on the study's own nearest strangers."""

from itertools import product

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.quality.comparing import BLOCKS, Bits, Counts
from finedeme.quality.survey import evenly

FALSE_ALARMS = 0.02
"""The most that the chance may be that a study without relatives has any pair named."""
JACKKNIFE = 3.0
"""Standard errors."""
PROBE = 64
INDEPENDENT_VARIANCE = 0.75
"""The most that the variance can be if sites are independent."""


def chance_limit(parts: tuple[Bits, Bits], strangers: Ints) -> float:
    """The deficit of differences that no pair of strangers reaches.

    Its unit is the root of the pair's squared distance. `strangers` has a row for each sample:
    its nearest, and then -1. Deviations in blocks of the genome are summed as if drawn afresh for
    each block, so that long shared haplotypes widen the tail as they do in these data.
    """
    n = len(strangers)
    surprise = np.log(n * (n - 1) / 2 / FALSE_ALARMS)
    usable = np.flatnonzero((strangers >= 0).sum(axis=1) >= 3)
    usable = usable[evenly(len(usable), PROBE)]
    groups = [np.append(i, strangers[i][strangers[i] >= 0]) for i in usable]
    if not groups:
        return float(np.sqrt(2 * surprise * INDEPENDENT_VARIANCE))
    members = np.unique(np.concatenate(groups))
    padded = np.searchsorted(
        members, [np.resize(group, 1 + strangers.shape[1]) for group in groups]
    )
    counts = np.zeros((len(groups), 4, 2, padded.shape[1] - 2, BLOCKS), np.float32)
    for number, part in product(range(BLOCKS), parts):
        block = part.block(number, members).compare(padded[:, :2, None], padded[:, None, 2:])
        counts[..., number] += block.swapaxes(0, 1)
    found = [
        _deviations(Counts(*each[:, :, : len(group) - 2].astype(float)), parts[0].ploidy[group])
        for each, group in zip(counts, groups, strict=True)
    ]
    deviations, tetrads = map(np.concatenate, zip(*found, strict=True))

    spread = deviations.std() * np.sqrt(BLOCKS)
    if not spread > 0:
        return float(np.sqrt(2 * surprise * INDEPENDENT_VARIANCE))
    # Chernoff's bound, at tilts up to twice the one that is best for normal noise.
    tilts = np.sqrt(2 * surprise) / spread * np.geomspace(1 / 16, 2, 40)
    cumulants = [np.logaddexp.reduce(t * deviations) - np.log(len(deviations)) for t in tilts]
    limit = np.min((np.sum(cumulants, axis=1) + surprise) / tilts)
    return float(limit * _unseen_linkage(tetrads))


def is_genome_wide(parts: tuple[Bits, Bits], pairs: Ints, baselines: Floats) -> Bools:
    """Whether each pair differs by less than its baseline in many blocks, by a jackknife.

    Strangers can share one long haplotype, and in a short genome that looks like kinship.
    """
    members, ends = np.unique(pairs, return_inverse=True)
    totals = np.zeros((2, pairs.shape[1], BLOCKS))
    for number, part in product(range(BLOCKS), parts):
        totals[..., number] += part.block(number, members).compare(*ends.reshape(pairs.shape))[:2]
    weight, between = totals
    shares = weight / np.maximum(weight.sum(axis=1, keepdims=True), 1)
    scatter = np.sum((between - shares * between.sum(axis=1, keepdims=True)) ** 2, axis=1)
    return baselines - between.sum(axis=1) > JACKKNIFE * np.sqrt(scatter * BLOCKS / (BLOCKS - 1))


def _deviations(counts: Counts, ploidy: Ints) -> tuple[Floats, Floats]:
    """Pairs x blocks, of a group's first sample with its strangers; and tetrads x blocks.

    `counts` are the first two samples x the others x blocks.
    """
    weight, between = counts.weight, counts.between
    usual = between.sum(axis=1, keepdims=True) / np.maximum(weight.sum(axis=1, keepdims=True), 1)
    own = (1 - 1 / ploidy[:2, None, None]) * counts.first_hets
    own += (1 - 1 / ploidy[2:, None]) * counts.second_hets
    scale = np.sqrt(np.maximum((between - own / 2).sum(axis=-1, keepdims=True), 1))
    deficits = (usual * weight - between) / scale
    shares = weight[0] / np.maximum(weight[0].sum(axis=1, keepdims=True), 1)
    deviations = deficits[0] - shares * deficits[0].sum(axis=1, keepdims=True)
    lost = (1 - 1 / (len(ploidy) - 2)) * (1 - 1 / BLOCKS)  # to the two means
    return deviations / np.sqrt(lost), np.diff(deficits[0] - deficits[1], axis=0)


def _unseen_linkage(tetrads: Floats) -> float:
    """By how much whole-genome sums scatter more than independent blocks would make them.

    RAD loci in no order may be linked across blocks. Tetrads cancel each sample's general
    likeness to others, and their lower quartile is little touched by structure.
    """
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (BLOCKS, 16))
    independent = np.quantile(np.abs(tetrads @ signs), 0.25)
    whole = np.quantile(np.abs(tetrads.sum(axis=1)), 0.25)
    return max(float(whole / independent), 1) if independent > 0 else 1

"""Profiles from single alleles or RAD haplotypes, which need no phase and allow any gaps."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from finedeme.admixture import jackknife
from finedeme.admixture.profiles import kernels
from finedeme.admixture.profiles.residuals import Residuals
from finedeme.admixture.sources import Sources
from finedeme.data.ancestry import Estimates
from finedeme.data.arrays import Floats
from finedeme.errors import InputError
from finedeme.execution.resources import check_room
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci, Piece


class _Block(NamedTuple):
    pieces: list[Piece]
    sources: Sources


def _blocks(loci: Loci, sources: Sources) -> list[_Block]:
    edges = np.arange(jackknife.BLOCKS + 1) * len(loci) // jackknife.BLOCKS
    return [_Block(list(loci.between(*span)), sources) for span in pairwise(edges.tolist())]


def allele_residuals(loci: Loci, sources: Sources, runtime: Runtime) -> Residuals:
    check_room(8 * jackknife.BLOCKS * len(sources.targets) * len(sources.names) ** 2)
    parts = zip(*runtime.map(_residuals, _blocks(loci, sources)), strict=True)
    targets, target_weights, donors, donor_weights = map(np.stack, parts)
    own = sources.of_sample[sources.donors]
    if not (typed := np.bincount(own, donor_weights.sum(axis=0))).all():
        lacking = sources.names[typed.argmin()]
        raise InputError(f"too few data: no two samples of {lacking!r} have a call at one site")
    return Residuals(targets, target_weights, donors, donor_weights, own)


def _residuals(block: _Block) -> list[Floats]:
    sources = block.sources
    targets, donors, count = len(sources.targets), len(sources.donors), len(sources.names)
    shapes = (targets, count, count), (targets, count), (donors, count), (donors,)
    sums = [np.zeros(shape) for shape in shapes]
    for piece in block.pieces:
        kernels.add_residuals(piece.read(), sources.of_sample, *sums)
    return [each.astype(np.float32) for each in sums]


def interclass_heterozygosity(
    loci: Loci, sources: Sources, index: Floats, runtime: Runtime
) -> Estimates:
    """From each target's heterozygosity beyond that of its hybrid `index`. NaN for a haploid."""
    sums = np.stack(list(runtime.map(_heterozygosity, _blocks(loci, sources))))
    observed, first, second, excess = np.moveaxis(sums, 2, 0)
    value, errors = jackknife.ratio(observed - (1 - index) * first - index * second, excess)
    half = jackknife.margin(np.square(errors).sum(axis=0), np.count_nonzero(excess, axis=0))
    return jackknife.shares(np.where(excess.sum(axis=0) > 0, value, np.nan), half)


def _heterozygosity(block: _Block) -> Floats:
    sums = np.zeros((len(block.sources.targets), 4))
    for piece in block.pieces:
        kernels.add_heterozygosity(piece.read(), block.sources.of_sample, sums)
    return sums

"""Technical measures of each sample, which populations should not follow."""

import numpy as np

from finedeme.data.arrays import Floats
from finedeme.quality.survey import Survey, evenly

LOCI = 2000
CELLS = 1 << 25
ITERATIONS = 20


def measure(survey: Survey, depths: Floats | None) -> dict[str, Floats]:
    measures: dict[str, Floats] = {"missingness": 1 - survey.typed / len(survey.call_rate)}
    if measures["missingness"].any():
        measures["missing_pattern"] = _missing_pattern(survey)
    if survey.hets.any():
        measures["heterozygosity"] = survey.hets / np.maximum(survey.typed, 1)
    if depths is not None and np.isfinite(depths).all():
        measures["depth"] = depths
    return measures


def _missing_pattern(survey: Survey) -> Floats:
    """The leading axis of which calls are missing, apart from how many are.

    Two samples' scores differ by about the share of loci at which the axis gives just one a gap.
    """
    loci, gappy = survey.loci, np.flatnonzero(survey.call_rate < 1)
    chosen = np.zeros(len(loci), bool)
    chosen[gappy[evenly(len(gappy), min(LOCI, CELLS // len(loci.names)))]] = True
    pieces = (np.moveaxis(piece.read(), 2, 0) for piece in loci.with_sites(chosen).pieces)
    gaps = np.vstack([np.logical_and.reduce([copy < 0 for copy in calls]) for calls in pieces])
    centred = gaps - gaps.mean(axis=1, keepdims=True, dtype=np.float32)
    # The gaps of a poor sample fall where others' do, so its usual share of them is taken out.
    usual = centred.std(axis=1)
    usual /= np.linalg.norm(usual) or 1
    centred -= np.outer(usual, usual @ centred)
    loadings = np.random.default_rng(0).standard_normal(len(centred), np.float32)
    for _ in range(ITERATIONS):
        loadings = centred @ (loadings @ centred)
        loadings /= np.linalg.norm(loadings) or 1
    scores: Floats = np.sign(loadings) @ centred * (len(gappy) / len(centred) / len(loci))
    return scores.astype(float)

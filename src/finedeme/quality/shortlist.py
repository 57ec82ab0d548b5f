"""In a very large study, a quick look at all pairs picks the few that are compared in full."""

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.quality.comparing import BLOCKS, Bits
from finedeme.quality.kinship_kernels import TILE, sketch_scores
from finedeme.quality.survey import evenly

ALL_PAIRS = 15_000
"""The most samples of which every pair is compared."""
SURE_DEGREE = 2
"""Some more distant relatives miss the shortlist."""
LENGTH = 512
PROBE = 64


def sketch(screening: Bits) -> Ints:
    """The more diverse half of the sites, as those with no, some and only copies of the allele."""
    bits, n = screening.bits, len(screening.ploidy)
    words = np.arange(bits.shape[2]).reshape(BLOCKS, -1)
    bits = bits[:, :, words[:, words.shape[1] // 2 :].ravel()]
    typed, any_copy, all_copies = bits[:, 0], bits[:, 1], bits[np.arange(n), screening.ploidy]
    states = np.stack([~any_copy, any_copy & ~all_copies, all_copies], axis=2) & typed[..., None]
    tiled = np.pad(states, [(0, -n % TILE), (0, 0), (0, 0)]).reshape(-1, TILE, *states.shape[1:])
    return np.ascontiguousarray(np.moveaxis(tiled, 1, 3))


def shortlists(sketched: Ints, rows: Ints, n: int) -> list[Ints]:
    """For each row, about LENGTH samples most like it, and a few from all over, in order."""
    scores = np.empty((len(rows), len(sketched) * TILE), np.int16)
    sketch_scores(sketched, rows, scores)
    scores, probe = scores[:, :n], evenly(n, PROBE)
    bars = np.quantile(scores[:, evenly(n, 8 * LENGTH)], max(1 - LENGTH / n, 0), axis=1)
    chosen = scores >= np.ceil(bars).astype(np.int16)[:, None]
    chosen[:, probe] = True
    return list(map(np.flatnonzero, chosen))

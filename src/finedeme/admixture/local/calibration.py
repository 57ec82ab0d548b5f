"""Making the likelihoods mean what they say, on donors whose source is known.

The copying model is too sure of itself where sources are alike, and favours a source with more
donors. A logistic regression on short segments of the donors measures both.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from finedeme.admixture.local.windows import Bins
from finedeme.data.arrays import Array, Floats, Ints

SEGMENT_MORGANS = 0.01
"""A tract after 100 generations: the shortest that are worth calling."""
MOST_SEGMENTS = 1 << 14
_MOST_STEPS = 30


class Calibration(NamedTuple):
    power: float
    """The likelihoods are raised to it."""
    offsets: Floats
    """Added to each source's log likelihood for each site."""

    def likelihoods(self, logs: Array, bins: Bins) -> Floats:
        """From bins x 2 x sources x pairs of logs. The best source's is 1."""
        offsets = np.multiply.outer(bins.sites, self.offsets).astype(np.float32)
        logs = logs.astype(np.float32) * np.float32(self.power) + offsets[:, None, :, None]
        return np.exp(np.maximum(logs - logs.max(axis=2, keepdims=True), _LEAST_LOG))


_LEAST_LOG = -25
"""Keeps a pair's product within single precision."""


class Segments(NamedTuple):
    logs: Floats
    """Segments x sources."""
    sites: Ints
    sources: Ints

    @classmethod
    def of(cls, logs: Array, bins: Bins, sources: Ints) -> "Segments":
        """From bins x 2 x sources x pairs of logs, and each pair's source."""
        starts = np.flatnonzero(np.diff(bins.places // SEGMENT_MORGANS, prepend=-1))
        sums = np.add.reduceat(logs[..., : len(sources)].astype(np.float32), starts).swapaxes(2, 3)
        sites = np.add.reduceat(bins.sites, starts)[:, None, None]
        sites, own = (np.broadcast_to(each, sums.shape[:3]).ravel() for each in (sites, sources))
        return cls(sums.reshape(-1, sums.shape[3]), sites, own)


def calibrate(parts: list[Segments]) -> Calibration:
    """By Newton's method. A prior of one unit keeps the fit finite where no segment is in doubt."""
    logs, sites, own = map(np.concatenate, zip(*parts, strict=True))
    kept = np.random.default_rng(0).permutation(len(own))[:MOST_SEGMENTS]
    logs, sizes, own = logs[kept].astype(float), sites[kept, None] / sites.mean(), own[kept]
    count = logs.shape[1]
    truth = own[:, None] == np.arange(count)
    weights = (len(own) / count / truth.sum(axis=0))[own, None]  # each source counts the same
    start = np.append(1.0, np.zeros(count))

    def scores(at: Floats) -> Floats:
        return at[0] * logs + sizes * at[1:]

    def loss(at: Floats) -> float:
        each = logsumexp(scores(at), axis=1) - scores(at)[truth]
        return float(each @ weights[:, 0] + np.square(at - start).sum() / 2)

    at, lowest = start, loss(start)
    for _ in range(_MOST_STEPS):
        chances = softmax(scores(at), axis=1)
        centred = logs - np.sum(chances * logs, axis=1, keepdims=True)
        wrong, weighted = weights * (chances - truth), weights * chances
        slope = np.append(np.sum(wrong * logs), np.sum(wrong * sizes, axis=0)) + at - start
        curvature = np.eye(count + 1)
        curvature[0, 0] += np.sum(weighted * centred**2)
        curvature[0, 1:] = curvature[1:, 0] = np.sum(weighted * centred * sizes, axis=0)
        weighted *= sizes**2
        curvature[1:, 1:] += np.diag(weighted.sum(axis=0)) - weighted.T @ chances
        step = np.linalg.solve(curvature, slope)
        if step @ slope < 1e-2:
            break
        while (tried := loss(at - step)) > lowest:
            step /= 2
        at, lowest = at - step, tried
    at = at.round(3)  # so that processors whose last digits differ agree
    return Calibration(max(float(at[0]), 0.0), at[1:] / sites.mean())

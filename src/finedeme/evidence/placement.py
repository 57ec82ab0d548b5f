"""Placing samples among parts that were found without them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from finedeme.data.arrays import Floats, Ints
from finedeme.evidence.groups import Tester, union
from finedeme.evidence.likeness import FromDonors
from finedeme.evidence.shuffle import whitening

_MOST_MEASURED = 200  # members of a part on which its centre and the noise are measured
_STRIP = 8192


class Space:
    """Likeness to some groups, as coordinates in which the noise is 1 in every direction.

    The groups are the `parts` and any `references`, or under `--donors` the donor groups.
    """

    def __init__(self, tester: Tester, parts: Sequence[Ints], references: Sequence[Ints]) -> None:
        self.likeness, self.groups = tester.likeness, [*parts, *references]
        self.within = union(*parts)
        self.weights = np.array([len(part) for part in parts]) / len(self.within)
        measured = [tester.some(part, _MOST_MEASURED) for part in parts]
        features = self._features(np.concatenate(measured))
        each = np.split(features, np.cumsum([len(some) for some in measured])[:-1], axis=1)
        means = [some.mean(axis=1, keepdims=True) for some in each]
        residuals = np.concatenate([a - b for a, b in zip(each, means, strict=True)], axis=1)
        self.axes = whitening(residuals)
        self.centres = np.concatenate(means, axis=1) @ self.axes
        """Blocks x parts x coordinates."""
        self.residuals = residuals @ self.axes
        """Blocks x members x coordinates, part after part, each from its part's centre."""
        self.labels = np.repeat(np.arange(len(parts)), [len(some) for some in measured])

    def _features(self, samples: Ints) -> Floats:
        features = self.likeness.towards(samples, self.groups, self.within)
        if not isinstance(self.likeness, FromDonors):
            # Being counted among the parts' members changes a sample's likeness to all alike.
            own = features[..., : len(self.weights)]
            own -= (own @ self.weights)[..., None]
        return features

    def locate(self, samples: Ints) -> Floats:
        strips = np.split(samples, range(_STRIP, len(samples), _STRIP))
        return np.concatenate([self._features(some).sum(axis=0) @ self.axes for some in strips])

    def chances(self, samples: Ints) -> Floats:
        """Samples x parts: the probability of each, for normal scatter about the centres."""
        centres, scatter = self.centres.sum(axis=0), self.residuals.sum(axis=0)
        variance = max(1.0, float((scatter**2).sum()) / max(scatter.size, 1))
        closeness = self.locate(samples) @ centres.T - (centres**2).sum(axis=1) / 2
        return np.asarray(softmax(closeness / variance + np.log(self.weights), axis=1))

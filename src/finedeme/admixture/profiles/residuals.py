"""A sample's profile, less the one that it would have as a member of each source.

A profile's first columns say how much the sample resembles each source but the last, against its
mean over all of them. A further column may follow, which no mixture is fitted to.
"""

from typing import NamedTuple

import numpy as np

from finedeme.admixture import jackknife
from finedeme.data.arrays import Array, Floats, Ints


class Residuals(NamedTuple):
    """Sums over each block."""

    targets: Floats
    """Blocks x targets x sources x columns."""
    target_weights: Floats
    """Blocks x targets x sources: the sites that were summed."""
    donors: Floats
    """Blocks x donors x columns, from each donor's own source."""
    donor_weights: Floats
    sources: Ints
    """Each donor's."""

    @classmethod
    def of(cls, targets: Floats, donors: Floats, sources: Ints, weights: Array) -> "Residuals":
        """From blocks x samples x sources of mean shares, and each block's size."""
        targets, donors = (
            (each - each.mean(axis=2, keepdims=True))[..., :-1] * weights[:, None, None]
            for each in (targets, donors)
        )
        count = sources.max() + 1
        means = np.stack([donors[:, sources == k].mean(axis=1) for k in range(count)], axis=1)
        apart = np.subtract(targets[:, :, None], means[:, None], dtype=np.float32)
        return cls(
            apart,
            np.broadcast_to(weights[:, None, None], apart.shape[:-1]),
            donors - means[:, sources],
            np.broadcast_to(weights[:, None], donors.shape[:-1]),
            sources,
        )

    def of_target(self, target: int) -> "Profile":
        return Profile.of(self.targets[:, target], self.target_weights[:, target])

    def of_group(self, members: Ints) -> "Profile":
        both = self.targets, self.target_weights
        return Profile.of(*(each[:, members].sum(axis=1, dtype=float) for each in both))


class Profile(NamedTuple):
    residuals: Floats
    """Sources x columns."""
    errors: Floats
    """Blocks x sources x columns, for the blocks in which there are calls."""

    @classmethod
    def of(cls, sums: Floats, weights: Floats) -> "Profile":
        used = weights.any(axis=1)
        return cls(*jackknife.ratio(sums[used], weights[used, :, None]))


class Scatter(NamedTuple):
    """Sources x columns x columns: the covariance of the donors' profiles, in two parts."""

    sampling: Floats
    """What the blocks account for."""
    between: Floats
    """The rest: how the members of a source really differ."""
    sizes: Ints

    @classmethod
    def of(cls, residuals: Residuals) -> "Scatter":
        means, errors = jackknife.ratio(residuals.donors, residuals.donor_weights[..., None])
        blocks, _, columns = errors.shape
        flat = errors.reshape(-1, columns)
        pooled = flat.T @ flat / len(means)
        pooled += np.eye(columns) * max(1e-9 * pooled.trace(), 1e-18)  # never singular
        sampling, between = [], []
        for source in range(residuals.sources.max() + 1):
            own = residuals.sources == source
            flat, size = errors[:, own].reshape(-1, columns), own.sum()
            borrowed = columns / blocks  # as many blocks of the others as make up the rank
            sampling.append((flat.T @ flat + borrowed * pooled) / (size + borrowed))
            root = np.linalg.cholesky(sampling[-1])
            white = np.linalg.solve(root, (means[own] - means[own].mean(axis=0)).T)
            spread, axes = np.linalg.eigh(white @ white.T / (size - 1))
            axes = root @ axes
            between.append((axes * np.maximum(spread - 1, 0)) @ axes.T)
        return cls(np.array(sampling), np.array(between), np.bincount(residuals.sources))

    def of_source(self, members: int = 1) -> tuple[Floats, Floats]:
        """Both parts, for the mean of some new members less the donors' mean."""
        return self.sampling, self.between * (1 / members + 1 / self.sizes)[:, None, None]

    def mixed(self, shares: Floats, members: int = 1) -> tuple[Floats, Floats]:
        """The same for a mixture."""
        sampling, between = self.of_source(members)
        return np.tensordot(shares, sampling, 1), np.tensordot(shares**2, between, 1)

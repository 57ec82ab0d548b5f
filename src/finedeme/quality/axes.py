"""The axes along which samples differ, turned so that those resting on few variants stand alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri, log_ndtr

from finedeme.data.arrays import Floats, Ints
from finedeme.quality.survey import evenly

AXES = 40
TURNS = 15
FALSE_ALARMS = 0.05
ORDINARY = 4.0
"""A chi-square within two standard deviations."""
STRETCHES = 20
LINKAGE_PROBE = 64


class Linkage(NamedTuple):
    """How many variants ordinary linkage ties together in these data."""

    mean: float
    quartiles: tuple[float, float]
    ordered: bool
    """Whether linked variants are listed together. RAD loci without a genome are not."""

    def fence(self, reach: float) -> float:
        """Tukey's fence, on a log scale."""
        low, high = self.quartiles
        return float(high * (high / low) ** reach)


def standardised(dosages: Ints, ploidy: Ints) -> tuple[Floats, Floats]:
    """Variants x samples: rows centred and of unit length, with 0 for gaps; and 1 where typed."""
    typed = (dosages >= 0).astype(np.float32)
    values = dosages / ploidy.astype(np.float32)
    values *= typed
    values -= values.sum(axis=1, keepdims=True) / np.maximum(typed.sum(axis=1, keepdims=True), 1)
    values *= typed
    values /= np.maximum(np.sqrt(np.einsum("ij,ij->i", values, values)), 1e-3)[:, None]
    return values, typed


def outlying(tests: int) -> float:
    """The chi-square that none of this many variants reaches by chance."""
    return float(chdtri(1, FALSE_ALARMS / tests))


def discoveries(scores: Floats, tests: int) -> Ints:
    """The chi-squares that pass Benjamini and Hochberg's rule, if they are the best of `tests`."""
    rows = np.flatnonzero(scores > chdtri(1, FALSE_ALARMS))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    ranks = np.arange(1, len(rows) + 1)
    passes = chdtrc(1, scores[rows]) <= FALSE_ALARMS * ranks / tests
    return np.sort(rows[: ranks[passes].max(initial=0)])


def surprise(scores: Floats, tests: int) -> float:
    """Minus the log of a bound on the chance that the best of `tests` reach these chi-squares."""
    logs = np.log(2) + log_ndtr(-np.sqrt(scores))
    return float(-logs.sum() - len(scores) * (1 + np.log(tests / max(len(scores), 1))))


def scattered(rows: Ints, weights: Floats, length: int) -> bool:
    """Whether it takes more than three stretches of the genome to hold half of the weight."""
    sums = np.sort(np.bincount(rows * STRETCHES // length, weights, STRETCHES))
    return bool(sums[-3:].sum() < sums.sum() / 2)


@dataclass(frozen=True, eq=False)
class Axes:
    """The leading principal components of `values`, which is variants x samples."""

    values: Floats
    vectors: Floats
    """Samples x components."""
    loadings: Floats

    @classmethod
    def of(cls, values: Floats) -> "Axes":
        from scipy.linalg import eigh

        n = values.shape[1]
        count = min(AXES, n // 4)
        gram = values.T @ values
        # Gaps and inbreeding change a sample's own variance, which is no structure.
        np.fill_diagonal(gram, gram.diagonal().mean())
        vectors = eigh(gram, subset_by_index=(n - count, n - 1))[1]
        return cls(values, vectors, values @ vectors)

    @cached_property
    def turned(self) -> Floats:
        """Axes x variants: orthonormal loadings, after a varimax rotation."""
        spread, directions = np.linalg.eigh(self.loadings.T @ self.loadings)
        real = spread > 1e-4 * spread[-1]
        turned = (directions[:, real] / np.sqrt(spread[real])).T @ self.loadings.T
        for _ in range(TURNS):
            pull = turned * (turned * turned - np.float32(2 / turned.shape[1]))
            left, _, right = np.linalg.svd(pull @ turned.T)
            turned = (left @ right) @ turned
        return np.asarray(turned)

    def leading_variants(self, axis: int) -> Ints:
        """Those whose loadings are large among the axis's own, as 1% would be by chance."""
        squares = self.turned[axis] ** 2
        return np.flatnonzero(squares * chdtri(1, 0.5) > chdtri(1, 0.01) * np.median(squares))

    def structure(self, axis: Floats) -> tuple[Floats, Floats]:
        """Samples x the components that stand above noise, in the variants that ignore `axis`.

        Also returns the share of the variance that each explains beyond noise.

        An axis may lean on the structure, as when a species has more males. It is freed of it by
        turns, so that the variants that show the structure are not among those passed over.
        """
        n, apart = len(axis), axis
        for _ in range(4):
            rest = self.loadings[n * (self.values @ apart) ** 2 <= ORDINARY * (apart @ apart)]
            spread, directions = np.linalg.eigh(rest.T @ rest)
            edge = (np.sqrt(len(rest)) + np.sqrt(n)) ** 2 / (n - 1)  # Marchenko and Pastur's
            structure = self.vectors @ directions[:, spread > edge]
            apart = axis - structure @ (axis @ structure)
        return structure, (spread[spread > edge] - edge) / max(len(rest), 1)

    @cached_property
    def linkage(self) -> Linkage:
        """From the LD scores of a few variants, once genome-wide structure is taken out."""
        length, n = self.values.shape
        everywhere = np.arange(length)
        wide = self.turned[[scattered(everywhere, (axis**2) ** 2, length) for axis in self.turned]]
        basis = np.linalg.qr((wide @ self.values).T)[0]
        rows = evenly(length, LINKAGE_PROBE)
        along = self.values @ basis
        left = np.maximum(1 - np.einsum("ij,ij->i", along, along), 0.1)
        products = self.values[rows] @ self.values.T - along[rows] @ along.T
        squares = products**2 / left[rows, None] / left
        squares[(n - len(wide)) * squares < outlying(length)] = 0
        squares[np.arange(len(rows)), rows] = 0
        ties = 1 + squares.sum(axis=1)
        low, high = np.quantile(ties, [0.25, 0.75])
        reach = length // STRETCHES
        near = [
            tied[max(at - reach, 0) : at + reach].sum()
            for at, tied in zip(rows, squares, strict=True)
        ]
        ordered = np.sum(2 * np.array(near) > ties - 1) >= np.sum(ties > 1) / 2
        linkage = Linkage(1, (low, high), bool(ordered))
        return linkage._replace(mean=float(np.minimum(ties, linkage.fence(1.5)).mean()))

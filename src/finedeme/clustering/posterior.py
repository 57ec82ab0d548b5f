"""The log posterior and the profile score of any partition, to full precision."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from finedeme.clustering.checks import c_of, check
from finedeme.clustering.model import Gamma, Model
from finedeme.clustering.result import renumber
from finedeme.data.arrays import Array, Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError

_STRIP = 256  # rows
_LOG_F = (math.log(1e-14), -1e-9)
_LOG_DELTA = (math.log(1e-9), math.log(1e6))


class Profile(NamedTuple):
    score: float
    f: float
    delta: float


def block_sums(coancestry: Coancestry, labels: Ints) -> Floats:
    """Counts summed over populations, without self-copying. Donor groups stay as they are."""
    k = labels.max() + 1
    if coancestry.sparse:
        return _sparse_block_sums(coancestry.counts, labels.astype(int), int(k))
    rows = np.zeros((k, coancestry.counts.shape[1]))
    if coancestry.donors is not None:
        np.add.at(rows, labels, coancestry.counts)
        return rows
    for i, row in enumerate(coancestry.counts):
        rows[labels[i], :i] += row[:i]
        rows[labels[i], i + 1 :] += row[i + 1 :]
    return np.array([np.bincount(labels, row, k) for row in rows])


def _sparse_block_sums(counts: Any, labels: Ints, k: int) -> Floats:
    sums = np.zeros((k, k))
    for rows, columns, values in cells(counts, np.arange(len(labels))):
        sums += np.bincount(labels[rows] * k + labels[columns], values, k * k).reshape(k, k)
    return sums


def cells(counts: Any, rows: Ints, above: float = 0) -> Iterator[tuple[Ints, Ints, Floats]]:
    """The row, column and value of these rows' cells that are off the diagonal, strip by strip."""
    for start in range(0, len(rows), _STRIP):
        some = rows[start : start + _STRIP]
        strip = counts[some]
        if isinstance(strip, np.ndarray):
            i, j = np.nonzero(strip > above)
            values = strip[i, j]
        else:
            places = np.flatnonzero(strip.data > above)
            i = np.repeat(np.arange(len(some)), np.diff(np.searchsorted(places, strip.indptr)))
            j, values = strip.indices[places], strip.data[places]
        off = some[i] != j
        yield some[i][off], j[off], values[off].astype(float)


def log_rising(beta: Array, x: Array) -> Floats:
    """lgamma(beta + x) - lgamma(beta), without the cancellation that a tiny F would bring."""
    stirling = (beta - 0.5) * np.log1p(x / beta) + x * (np.log(beta + x) - 1)
    stirling -= x / (12 * beta * (beta + x))
    return np.where(beta > 1e4, stirling, gammaln(beta + x) - gammaln(beta))


def _log_density(prior: Gamma, value: float) -> float:
    scaled = value / prior.scale
    constant = math.lgamma(prior.shape) + math.log(prior.scale)
    return (prior.shape - 1) * math.log(scaled) - scaled - constant


@dataclass(frozen=True, eq=False)
class Partition:
    """All that the posterior needs to know of a partition."""

    blocks: Floats
    """Block sums, divided by c."""
    sizes: Floats
    reference: bool
    model: Model

    @classmethod
    def of(cls, coancestry: Coancestry, labels: Ints, model: Model, c: float) -> "Partition":
        labels = np.unique(labels, return_inverse=True)[1]
        blocks, sizes = block_sums(coancestry, labels) / c, np.bincount(labels).astype(float)
        reference = coancestry.donors is not None
        return cls(blocks[:, blocks.any(axis=0)] if reference else blocks, sizes, reference, model)

    def betas(self, f: float) -> Floats:
        """Each column's beta, before the diagonal is adjusted."""
        n = self.sizes.sum()
        shares = self.blocks.sum(axis=0) if self.reference else self.blocks.sum(1) * n / (n - 1)
        return (1 - f) / f * shares / self.blocks.sum()

    def log_posterior(self, f: float, delta: float) -> float:
        x, n = self.blocks, self.sizes
        beta = np.tile(self.betas(f), (len(n), 1))
        donors = np.ones_like(x)
        if not self.reference:
            beta[np.diag_indices(len(n))] *= (1 + delta) * (n - 1) / n
            donors = n - np.eye(len(n))
        used = donors > 0
        terms = log_rising(beta[used], x[used]) - x[used] * np.log(donors[used])
        value = terms.sum() - log_rising(beta.sum(axis=1), x.sum(axis=1)).sum()
        if not self.model.uniform_prior:
            value += len(n) * math.log(self.model.alpha) + gammaln(n).sum()
        return float(value)

    def profile(self) -> Profile:
        """Maximise over whichever of F and delta are free, adding their log priors."""
        model = self.model
        free_f, free_delta = model.f is None, model.delta is None and not self.reference

        def parameters(logs: Any) -> tuple[float, float]:
            delta = math.exp(logs[1]) if free_delta else model.delta or 0.0
            return model.f or math.exp(logs[0]), delta

        def loss(logs: Any) -> float:
            f, delta = parameters(logs)
            prior = _log_density(model.f_prior, f) if free_f else 0
            prior += _log_density(model.delta_prior, delta) if free_delta else 0
            return -self.log_posterior(f, delta) - prior

        best = np.log([0.01, 0.05])
        if free_f:  # the peak can be anywhere on a log scale
            best = min((np.array([x, best[1]]) for x in np.linspace(*_LOG_F, 16)), key=loss)
        if free_f or free_delta:
            simplex = best + np.array([[0, 0], [-0.5, 0], [0, 0.5]])
            options = {"xatol": 1e-3, "fatol": 1e-4, "initial_simplex": simplex}
            bounds = (_LOG_F, _LOG_DELTA)
            best = minimize(loss, best, method="Nelder-Mead", bounds=bounds, options=options).x
        return Profile(-loss(best), *parameters(best))


def score(coancestry: Coancestry, labels: Ints, model: Model) -> float:
    """The profile score or, where the model fixes F and delta, the log posterior."""
    c = check(coancestry, model)
    if np.shape(labels) != (len(coancestry.names),):
        raise InputError(f"need one label for each of the {len(coancestry.names)} samples")
    return Partition.of(coancestry, labels, model, c).profile().score


def undivided(coancestry: Coancestry, model: Model) -> list[Ints]:
    """The partition into one population, if the model allows it."""
    allowed = model.k is None and not any(group.continent for group in model.forced)
    return [np.zeros(len(coancestry.names), int)] * allowed


def best_of(coancestry: Coancestry, candidates: list[Ints], model: Model) -> Ints:
    """The first candidate with the highest profile score."""
    c = c_of(coancestry, model)
    distinct = list({row.tobytes(): row for row in renumber(np.array(candidates))}.values())
    if len(distinct) == 1:
        return distinct[0]
    return max(distinct, key=lambda row: Partition.of(coancestry, row, model, c).profile().score)

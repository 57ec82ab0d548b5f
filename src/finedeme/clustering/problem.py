"""A matrix and a model, checked and laid out as the sampler wants them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammainc, gammaln

from finedeme.clustering.checks import check, unit_of_each
from finedeme.clustering.mcmc import state
from finedeme.clustering.model import Model
from finedeme.clustering.posterior import block_sums
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.execution.runtime import Shared

_TILE = 256


@dataclass(frozen=True, eq=False)
class Problem:
    flows: Shared
    units: Floats
    by_size: Floats
    donated: Floats
    """Each donor group's total, in reference mode; otherwise empty."""
    scalars: Any

    @property
    def continents(self) -> int:
        return int(self.scalars["continents"])

    @property
    def fixed_k(self) -> int:
        """0 where K is free."""
        return int(self.scalars["fixed_k"])

    @property
    def hyperparameters(self) -> tuple[float, float]:
        """F and delta: as fixed, or a place to start."""
        return float(self.scalars["f"]), float(self.scalars["delta"])

    @property
    def movable(self) -> int:
        return len(self.units) - self.continents

    def slots(self, labels: Ints) -> Ints:
        """Any labels of units as the state's slot numbers, with no gaps."""
        first = len(self.donated)
        free = np.unique(labels[: self.movable], return_inverse=True)[1]
        return np.concatenate([first + self.continents + free, first + np.arange(self.continents)])

    def states(self, labels: Ints, hyperparameters: Floats, room: int) -> state.State:
        """Unbuilt replicas, one for each row of `labels`, with `room` slots each."""
        count, n = labels.shape
        now = np.full(count, self.scalars, state.SCALARS)
        now["f"], now["delta"] = hyperparameters.T
        slots = np.zeros((count, state.STALE + 1, room))
        slots[:, state.SIZE, : len(self.donated)] = 1
        slots[:, state.RECEIVED, : len(self.donated)] = self.donated
        return state.State(
            self.flows.get(),
            self.units,
            self.by_size,
            now,
            np.array([self.slots(row) for row in labels], np.int32),
            np.zeros((count, room, 2 * n)),
            np.zeros((count, 2, room, room)),
            np.zeros((count, room, room)),
            slots,
            np.zeros((count, state.WEIGHTS + 1, room)),
            np.zeros((count, state.GROUPS + 1, n + 16), np.int64),
        )


def _scalars(model: Model, n: float, total: float, groups: int) -> Any:
    shape, scale = model.f_prior
    values = {
        "heat": 1,
        "f": model.f or 1e-3,
        "delta": 0 if groups else 0.02 if model.delta is None else model.delta,
        "total": total,
        "concentration": (1 if groups else n / (n - 1)) / total,
        "log_alpha": 0 if model.uniform_prior else math.log(model.alpha),
        "f_shape": shape,
        "f_scale": scale,
        "f_mass": math.lgamma(shape) + shape * math.log(scale) + np.log(gammainc(shape, 1 / scale)),
        "delta_shape": model.delta_prior.shape,
        "delta_scale": model.delta_prior.scale,
        "fixed_k": model.k or 0,
        "groups": groups,
        "continents": sum(forced.continent for forced in model.forced),
        "sample_f": model.f is None,
        "sample_delta": model.delta is None and not groups,
    }
    scalars = np.zeros((), state.SCALARS)
    for name, value in values.items():
        scalars[name] = value
    return scalars


def lay_out(x: Floats, sizes: Floats, reference: bool, model: Model, c: float = 1) -> Problem:
    """The problem whose units have these counts and sizes."""
    n = len(sizes)
    flows = np.zeros((x.shape[1], n, 2))
    for start in range(0, n, _TILE):  # in strips, so that no second large array is made
        strip = np.divide(x[start : start + _TILE], c, dtype=float)
        flows[:, start : start + _TILE, 0] = strip.T
        if not reference:
            flows[start : start + _TILE, :, 1] = strip

    units = np.zeros((n, state.WITHIN + 1))
    units[:, state.SIZE], units[:, state.COUNT], units[:, state.INDEX] = sizes, 1, np.arange(n)
    donated = np.zeros(0)
    if reference:
        flows = flows[flows.any(axis=(1, 2))]  # a group that nobody copies from has no bearing
        donated = flows.sum(axis=(1, 2))
    else:
        units[:, state.WITHIN] = np.where(sizes > 1, np.diagonal(x) / c, 0)
        flows[np.arange(n), np.arange(n)] = 0
    units[:, state.RECEIVED : state.WITHIN] = flows.sum(axis=0) + units[:, state.WITHIN, None]
    scalars = _scalars(model, sizes.sum(), units[:, state.RECEIVED].sum(), len(donated))
    every_size = np.maximum(1, np.arange(sizes.sum() + 1))
    by_size = np.column_stack([np.log(every_size), gammaln(every_size) * (not model.uniform_prior)])
    return Problem(Shared(flows.reshape(len(flows), -1)), units, by_size, donated, scalars)


def labels_of_units(labels: Ints, unit_of: Ints) -> Ints:
    """Each unit takes the label of its first individual."""
    return np.asarray(labels)[np.unique(unit_of, return_index=True)[1]]


def prepare(coancestry: Coancestry, model: Model) -> tuple[Problem, Ints]:
    """The problem, and each individual's unit. Continents are the last units."""
    c = check(coancestry, model)
    unit_of = unit_of_each(coancestry.names, model.forced)
    x = block_sums(coancestry, unit_of) if model.forced else coancestry.counts
    sizes = np.bincount(unit_of).astype(float)
    return lay_out(x, sizes, coancestry.donors is not None, model, c), unit_of

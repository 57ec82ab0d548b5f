"""A matrix and a model, checked and laid out as the sampler wants them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy.special import gammainc, gammaln

from finedeme.clustering.checks import check, unit_of_each
from finedeme.clustering.mcmc import state
from finedeme.clustering.mcmc.state import State
from finedeme.clustering.model import Model
from finedeme.clustering.posterior import block_sums
from finedeme.data.arrays import Array, Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.runtime import Shared
from finedeme.limits import MAX_POPULATIONS

Value = TypeVar("Value")

_TILE = 256
_SPARE_SLOTS = 32


@dataclass(frozen=True, eq=False)
class Problem:
    flows: Shared
    units: Array
    by_size: Array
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

    @property
    def free(self) -> Ints:
        """The movable units."""
        return np.arange(self.movable)

    def slots(self, labels: Ints) -> Ints:
        """Any labels of units as the state's slot numbers, with no gaps."""
        first = len(self.donated)
        free = np.unique(labels[: self.movable], return_inverse=True)[1]
        return np.concatenate([first + self.continents + free, first + np.arange(self.continents)])

    def work_on(
        self,
        labels: Ints,
        f: float,
        delta: float,
        rng: np.random.Generator,
        job: Callable[[State], Value],
    ) -> Value:
        """Call `job` on the state of a partition, and anew if that needs more slots than it has.

        Every cached term is built afresh, so the result depends on the arguments alone.
        """
        labels, seed = self.slots(labels), int(rng.integers(2**32))
        used, spare = int(labels.max()) - len(self.donated), _SPARE_SLOTS
        while True:
            spare = max(0, min(spare, MAX_POPULATIONS - used))
            try:
                return job(self.state(labels, f, delta, spare, seed))
            except state.OutOfSlotsError:
                if used + spare >= MAX_POPULATIONS:
                    raise InputError(
                        f"the samples fall into more than {MAX_POPULATIONS:,} populations, which "
                        "is the limit. Most likely c is far too small"
                    ) from None
                spare = 2 * spare + used + 1

    def state(self, labels: Ints, f: float, delta: float, spare: int = 0, seed: int = 0) -> State:
        """The state of a partition whose labels are slot numbers, with `spare` slots or more."""
        capacity = ((int(labels.max()) + spare) // state.WIDTH_STEP + 1) * state.WIDTH_STEP
        n, groups = len(self.units), len(self.donated)
        now = np.full(1, self.scalars, state.SCALARS)[0]
        now["f"], now["delta"] = f, delta
        slots = np.zeros(capacity, state.SLOT)
        slots["size"][:groups], slots["received"][:groups] = 1, self.donated
        built = State(
            now=now,
            flows=self.flows.get(),
            units=self.units,
            by_size=self.by_size,
            labels=labels.astype(np.int32),
            slots=slots,
            links=np.zeros((capacity, 2 * n)),
            blocks=np.zeros((capacity, capacity)),
            transposed=np.zeros((capacity, capacity)),
            pairs=np.zeros((capacity, capacity)),
            beta=np.zeros(capacity),
            lgamma_beta=np.zeros(capacity),
            copied=np.zeros(capacity),
            given=np.zeros(capacity),
            changes=np.zeros(capacity),
            choices=np.zeros(capacity + 1, np.int64),
            weights=np.zeros(capacity + 1),
            members=np.zeros(n + 1, state.MEMBER),
        )
        state.build(built, seed)
        return built


def _scalars(model: Model, n: float, total: float, groups: int) -> Any:
    shape, scale = model.f_prior
    values = {
        "f": model.f or 1e-3,
        "delta": 0 if groups else 0.02 if model.delta is None else model.delta,
        "total": total,
        "concentration": (1 if groups else n / (n - 1)) / total,
        "log_alpha": 0 if model.uniform_prior else math.log(model.alpha),
        "f_shape": shape,
        "f_scale": scale,
        "f_mass": math.lgamma(shape) + shape * math.log(scale) + np.log(gammainc(shape, 1 / scale)),
        "low_f": max(1e-13, min(1 / total, shape * scale / 100, 0.001)),
        "high_f": max(1e-12, min(0.99, 10 * shape * scale)),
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

    units = np.zeros(n, state.UNIT)
    units["size"] = sizes
    donated = np.zeros(0)
    if reference:
        flows = flows[flows.any(axis=(1, 2))]  # a group that nobody copies from has no bearing
        donated = flows.sum(axis=(1, 2))
    else:
        units["within"] = np.where(sizes > 1, np.diagonal(x) / c, 0)
        flows[np.arange(n), np.arange(n)] = 0
    units["received"], units["donated"] = flows.sum(axis=0).T + units["within"]
    scalars = _scalars(model, sizes.sum(), units["received"].sum(), len(donated))
    every_size = np.maximum(1, np.arange(sizes.sum() + 1))
    by_size = np.zeros(len(every_size), state.BY_SIZE)
    by_size["log"] = np.log(every_size)
    by_size["prior"] = 0 if model.uniform_prior else gammaln(every_size)
    return Problem(Shared(flows.reshape(len(flows), -1)), units, by_size, donated, scalars)


def start_of_units(start: Ints | None, unit_of: Ints, problem: Problem) -> Ints | None:
    """Each unit takes the label of its first individual."""
    if start is None:
        return None
    labels = problem.slots(np.asarray(start)[np.unique(unit_of, return_index=True)[1]])
    if problem.fixed_k not in (0, k := len(np.unique(labels))):
        raise InputError(f"the starting partition has {k} populations, but K is {problem.fixed_k}")
    return labels


def prepare(coancestry: Coancestry, model: Model) -> tuple[Problem, Ints]:
    """The problem, and each individual's unit. Continents are the last units."""
    c = check(coancestry, model, sampled=True)
    coancestry, unit_of = coancestry.dense(), unit_of_each(coancestry.names, model.forced)
    x = block_sums(coancestry, unit_of) if model.forced else coancestry.counts
    sizes = np.bincount(unit_of).astype(float)
    return lay_out(x, sizes, coancestry.donors is not None, model, c), unit_of

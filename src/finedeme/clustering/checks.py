"""Everything that can be wrong with a matrix or a model, found before any work."""

import math

import numpy as np

from finedeme.clustering.model import Forced, Model, Sampling
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.io.text.matrix import check_matrix
from finedeme.io.text.samples import check_names

_MOST_CHUNKS = 1e13  # past this, float64 cannot tell partitions apart to 0.1 nats
_LEAST_F = 1e-12  # below this, rounding in the sampler's terms reaches a hundredth of a nat


def _positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name.replace('_', ' ')} must be a positive number, not {value}")


def unit_of_each(names: tuple[str, ...], forced: tuple[Forced, ...]) -> Ints:
    """Number the free individuals, then the super-individuals, then the continents."""
    position = {name: i for i, name in enumerate(names)}
    unit = np.arange(len(names))
    for number, group in enumerate(sorted(forced, key=lambda group: group.continent)):
        if not group.members:
            raise InputError(f"forced group {group.name!r} has no members")
        for member in group.members:
            if member not in position:
                raise InputError(
                    f"forced group {group.name!r} lists {member!r}, which is not among the "
                    f"samples (such as {names[0]!r})"
                )
            if unit[position[member]] >= len(names):
                raise InputError(f"sample {member!r} is listed twice among the forced groups")
            unit[position[member]] = len(names) + number
    return np.unique(unit, return_inverse=True)[1]


def check_model(model: Model, names: tuple[str, ...], *, sampled: bool = True) -> None:
    """What can be checked from the samples' names, before there is a matrix."""
    _positive(alpha=model.alpha, F=model.f)
    _positive(the_shape_of_a_prior=min(model.f_prior.shape, model.delta_prior.shape))
    _positive(the_scale_of_a_prior=min(model.f_prior.scale, model.delta_prior.scale))
    if model.f is not None and model.f >= 1:
        raise InputError(f"F must be below 1, not {model.f}")
    if model.f is not None and model.f < _LEAST_F and sampled:
        raise InputError(f"a fixed F must be at least {_LEAST_F:g} for sampling, not {model.f}")
    if model.delta is not None and not 0 <= model.delta < math.inf:
        raise InputError(f"delta must be zero or more, not {model.delta}")
    units = int(unit_of_each(names, model.forced).max()) + 1
    continents = sum(group.continent for group in model.forced)
    if units == continents:
        raise InputError("every sample is in a continent, so nothing is left to cluster")
    if model.k is not None and not continents < model.k <= units:
        raise InputError(f"a fixed K must be from {continents + 1} to {units}, not {model.k}")


def check_sampling(sampling: Sampling, n: int) -> None:
    _positive(the_number_of_draws=sampling.draws, the_number_of_chains=sampling.chains)
    if not sampling.max_time >= 0:
        raise InputError(f"the time budget must be zero or more, not {sampling.max_time}")
    if sampling.start is not None and np.shape(sampling.start) != (n,):
        raise InputError(f"the starting partition must have one label for each of {n} samples")


def c_of(coancestry: Coancestry, model: Model) -> float:
    """The c to use. Unlike `check`, this does not read the matrix."""
    c = coancestry.c if model.c is None else model.c
    if c is None or not 0 < c < math.inf:
        found = "the matrix gives no c" if c is None else f"c is {c}"
        raise InputError(
            f"{found}. c says how much more the chunk counts vary than independent chunks "
            "would, and the populations found depend on it. Give a positive value with --c: "
            "the #Cfactor that the painter estimated"
        )
    return float(c)


def check(coancestry: Coancestry, model: Model, *, sampled: bool = False) -> float:
    """Raise an `InputError` unless the posterior is well defined. Returns the c to use."""
    check_names(coancestry.names)
    check_matrix(coancestry)
    c = c_of(coancestry, model)
    if coancestry.counts.sum() / c > _MOST_CHUNKS:
        raise InputError(f"the counts divided by c = {c} sum to over {_MOST_CHUNKS:g}; check c")
    check_model(model, coancestry.names, sampled=sampled)
    return c

"""What the user can set: the posterior, and how long it is sampled."""

from dataclasses import dataclass
from typing import NamedTuple

from finedeme.data.arrays import Ints
from finedeme.options.clustering import Partitioning, TimeLimit


class Gamma(NamedTuple):
    shape: float = Partitioning.f_prior[0]
    scale: float = Partitioning.f_prior[1]


class Forced(NamedTuple):
    """Individuals that are never split. Nobody joins a continent, and it stays out of the tree."""

    name: str
    members: tuple[str, ...]
    continent: bool = False


_DEFAULT_PRIOR = Gamma()


@dataclass(frozen=True)
class Model:
    """The posterior. A value given for `f`, `delta` or `k` is held fixed."""

    c: float | None = None
    """Overrides the matrix's own c."""
    alpha: float = Partitioning.alpha
    f: float | None = None
    delta: float | None = None
    k: int | None = None
    uniform_prior: bool = False
    """Every partition equally likely beforehand, in place of the Dirichlet process."""
    f_prior: Gamma = _DEFAULT_PRIOR
    delta_prior: Gamma = _DEFAULT_PRIOR
    forced: tuple[Forced, ...] = ()


@dataclass(frozen=True, eq=False)
class Sampling:
    chains: int = Partitioning.chains
    draws: int = Partitioning.draws
    """Kept per chain, evenly spaced over a run that begins once the chains agree."""
    max_time: float = TimeLimit.max_time
    """Seconds, after which the result is returned marked as not converged."""
    min_steps: int = Partitioning.min_steps
    """Proposals that each chain makes at the least before its draws begin."""
    start: Ints | None = None
    """A partition from which the first chain starts."""

"""What the user can set: the posterior, and how long it is sampled."""

from dataclasses import dataclass
from typing import NamedTuple

from finedeme.data.arrays import Ints


class Gamma(NamedTuple):
    shape: float = 2.0
    scale: float = 0.01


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
    alpha: float = 1.0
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
    chains: int = 4
    draws: int = 500
    """Kept per chain, evenly spaced over a run that lasts until the chains agree."""
    max_time: float = 7200.0
    """Seconds, after which the result is returned marked as not converged."""
    min_steps: int = 0
    """Proposals that each chain makes at the least before its draws begin."""
    start: Ints | None = None
    """A partition from which the first chain starts."""

"""The posterior over partitions, and how it is sampled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from finedeme.limits import MAX_CHAINS
from finedeme.options.declare import FilePath, Groups, Options, option


@dataclass(frozen=True, kw_only=True, eq=False)
class GivenC(Options):
    c: float | None = option(
        None,
        "One variance inflation for the whole study, used as given.  [default: from the data]",
        above=0,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Posterior(GivenC):
    alpha: float = option(1.0, "The Dirichlet process's concentration.", above=0)
    f: float | None = option(None, "Hold F, the drift between populations, fixed.")
    delta: float | None = option(None, "Hold delta, the excess copying within one, fixed.")
    f_prior: tuple[float, float] = option(
        (2.0, 0.01), "The gamma prior of F.", metavar="SHAPE SCALE"
    )
    delta_prior: tuple[float, float] = option(
        (2.0, 0.01), "The gamma prior of delta.", metavar="SHAPE SCALE"
    )
    uniform_prior: bool = option(False, "Make every partition equally likely beforehand.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Forcing(Options):
    force: FilePath | Mapping[str, Sequence[str]] | None = option(
        None,
        "Known groups as fixed groups, never split: Name(a,b,c) a line. Nobody joins "
        "*Name(a,b,c), a continent, and it stays out of the tree.",
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Partitioning(Forcing, Posterior):
    """All that the draws depend on, besides the coancestry and the seed."""

    one_c: bool = option(
        False,
        "The published procedure: chunk counts, the matrix's own c, one level, no shuffle test.",
    )
    start: Groups | None = option(
        None,
        "Known groups (sample, group, or an XML state) as a starting point for one chain; "
        "it is free to leave them.",
    )
    fixed_k: int | None = option(None, "Hold the number of populations fixed.", least=1)
    chains: int = option(4, "Independent chains.", least=1, most=MAX_CHAINS)
    draws: int = option(500, "Draws kept per chain; raise it to add to a finished run.", least=1)
    min_steps: int = option(
        0, "The least burn-in, in proposals per chain; it lasts until the chains agree.", least=0
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class TimeLimit(Options):
    max_time: float = option(
        7200.0,
        "Stop sampling after this long, even if the chains disagree (exit 3).",
        metavar="SECONDS",
        least=0,
        most=math.inf,
    )

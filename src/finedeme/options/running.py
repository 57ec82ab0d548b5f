"""Where and how a command runs. Only the seed can change a result."""

from dataclasses import dataclass
from typing import Any

from finedeme.options.declare import Options, option


@dataclass(frozen=True, kw_only=True, eq=False)
class Computing(Options):
    seed: int | None = option(
        None,
        "Fixes the random draws.  [default: the one recorded in the folder, else a random one]",
        least=0,
    )
    threads: int | None = option(
        None, "Threads to work on.  [default: the cores that this process may use]", least=1
    )
    quiet: bool = option(False, "Print only errors.", flags=("-q", "--quiet"))


@dataclass(frozen=True, kw_only=True, eq=False)
class Writing(Computing):
    overwrite: bool = option(False, "Replace a result made with other inputs or options.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Running(Writing):
    scheduler: Any = option(
        None, "Work on a Dask cluster: its address or scheduler file.", metavar="ADDRESS"
    )

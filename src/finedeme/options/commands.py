"""The groups of options that each command takes. `--help` lists the last group first."""

from dataclasses import dataclass

from finedeme.options.clustering import Forcing, GivenC, Partitioning, Posterior, TimeLimit
from finedeme.options.painting import PaintOptions
from finedeme.options.reading import Samples
from finedeme.options.reporting import Metadata, View
from finedeme.options.running import Computing, Running, Writing


@dataclass(frozen=True, kw_only=True, eq=False)
class Paint(Running, PaintOptions):
    pass


@dataclass(frozen=True, kw_only=True, eq=False)
class Cluster(Running, TimeLimit, Partitioning, Metadata, Samples):
    pass


@dataclass(frozen=True, kw_only=True, eq=False)
class Run(Cluster, Paint):
    pass


@dataclass(frozen=True, kw_only=True, eq=False)
class Score(Computing, Posterior, Samples):
    pass


@dataclass(frozen=True, kw_only=True, eq=False)
class Report(Writing, Forcing, GivenC, View, Metadata):
    pass

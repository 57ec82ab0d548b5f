"""Which sites and samples pass the quality checks."""

from dataclasses import dataclass

from finedeme.options.declare import Options, option


@dataclass(frozen=True, kw_only=True, eq=False)
class Checking(Options):
    drop_related: bool = option(
        False, "Keep one of each set of duplicates or first-degree relatives."
    )

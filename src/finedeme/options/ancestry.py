"""The options of `ancestry` and `assign`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from finedeme.errors import InputError
from finedeme.options.checking import Chromosomes
from finedeme.options.declare import FilePath, Groups, Options, option
from finedeme.options.painting import Copying, PaintOptions
from finedeme.options.reading import Reading, Samples
from finedeme.options.running import Running


@dataclass(frozen=True, kw_only=True, eq=False)
class _Painted(Running, Copying, Chromosomes, Reading, Samples):
    def painting(self) -> PaintOptions:
        """The same options, as the reader and the painter take them."""
        names = {each.name for each in fields(PaintOptions)} & {each.name for each in fields(self)}
        return PaintOptions(**{name: getattr(self, name) for name in names})


@dataclass(frozen=True, kw_only=True, eq=False)
class Panel(Options):
    donors: FilePath | Mapping[str, str] | None = option(
        None,
        "Each donor and its source, or a result's assignments.tsv. The other samples are targets.",
    )
    labels: Groups | None = option(
        None, "Groups of targets (sample, group), each with its own proportions and date."
    )
    probabilities: bool = option(
        False, "Add each source's probability to local-ancestry.vcf.gz, as ANP1 and ANP2."
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class FindAncestry(Panel, _Painted):
    """The options of `ancestry`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Assign(_Painted):
    donors: None = option(None, "Not used: the result's populations are the donors.", flags=())

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.donors is not None:
            raise InputError("assign takes no donors: they are the result's populations")

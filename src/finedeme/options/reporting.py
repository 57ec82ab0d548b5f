"""What the report shows. None of it changes the populations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from finedeme.options.declare import FilePath, Groups, Options, option


@dataclass(frozen=True, kw_only=True, eq=False)
class Metadata(Options):
    labels: Groups | None = option(
        None,
        "Known groups (sample, group), only as colours and names; they never affect the result.",
    )
    coordinates: FilePath | Mapping[str, Sequence[float]] | None = option(
        None, "A table of samples with their latitude and longitude, for the report's map."
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class View(Options):
    k: int | None = option(None, "Cut the tree into K groups; write assignments.kK.tsv.", least=1)
    order: Sequence[str] = option(
        (),
        "Labels, populations or samples to put first, as far as the tree allows.",
        metavar="A,B,...",
    )

"""What the user knows of the samples: groups and places, which only the report uses."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from finedeme.options.reporting import Metadata
from finedeme.workflow.settings import labels_for


class Known(NamedTuple):
    labels: dict[str, str]
    coordinates: dict[str, tuple[float, float]]


def read(
    options: Metadata,
    names: Sequence[str],
    earlier: Known | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Known:
    """What is not given stays as it was `earlier`."""
    labels, coordinates = earlier or ({}, {})
    if options.labels is not None:
        labels = labels_for(options.labels, names, say)
    if options.coordinates is not None:
        from finedeme.io.text.coordinates import read_coordinates

        coordinates = read_coordinates(options.coordinates, names, say)
    return Known(labels, coordinates)

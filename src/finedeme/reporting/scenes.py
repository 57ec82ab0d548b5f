"""What each picture holds, apart from the library that draws it on the page or in print."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.reporting.findings import Findings
from finedeme.reporting.layout import UNLABELLED, Layout

MAX_SAMPLES = 1500
MAX_GROUPS = 600
"""Heat maps with more than these a side are averaged in blocks."""

# Matplotlib's "petroff10" cycle, which was chosen for colour-blind readers.
COLOURS = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
SHAPES = ("circle", "square", "triangle", "diamond", "inverted_triangle", "plus")


class Category(NamedTuple):
    name: str
    members: Ints
    colour: str
    shape: str


def categories(values: Sequence[str], order: Sequence[str]) -> list[Category]:
    """A colour and shape of its own for each value; where they run out, the rarest are pooled."""
    counts = Counter(values)
    styles = len(COLOURS) * len(SHAPES)
    common = dict(counts.most_common(styles))
    kept = [name for name in order if name in common and name != UNLABELLED]
    number = {name: index for index, name in enumerate(kept)}
    codes = np.array([number.get(value, -1) for value in values])
    found = []
    for index, name in enumerate(kept):
        cycle, colour = divmod(index, len(COLOURS))
        shape = SHAPES[(index + cycle) % len(SHAPES)]
        found.append(Category(name, np.flatnonzero(codes == index), COLOURS[colour], shape))
    if (rest := np.flatnonzero(codes < 0)).size:
        name = UNLABELLED if len(counts) <= styles else f"({len(counts) - len(kept)} others)"
        found.append(Category(name, rest, "#d0d0d0", "circle"))
    return found


def sample_categories(layout: Layout, *, by_label: bool) -> list[Category]:
    if by_label:
        return categories(layout.labels, layout.label_order)
    titles = [layout.titles[a] for a in layout.clustering.labels]
    return categories(titles, [layout.titles[a] for a in layout.leaves])


def runs(places: Ints) -> Ints:
    """The start and end of each stretch of consecutive places."""
    breaks = np.flatnonzero(np.diff(places) > 1)
    return np.column_stack([places[np.append(0, breaks + 1)], places[np.append(breaks, -1)] + 1])


class Side(NamedTuple):
    """The rows or columns of a heat map: their names, and the groups into which they fall."""

    title: str
    names: list[str]
    groups: list[str]
    edges: Ints

    @property
    def grouped(self) -> bool:
        return self.names is not self.groups

    @property
    def centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2


def plain_side(title: str, names: Sequence[str]) -> Side:
    names = list(names)
    return Side(title, names, names, np.arange(len(names) + 1))


def _population_side(title: str, layout: Layout) -> Side:
    return plain_side(title, [layout.titles[a] for a in layout.leaves])


def _sample_side(title: str, layout: Layout) -> Side:
    names = [layout.clustering.names[sample] for sample in layout.samples]
    return Side(title, names, [layout.titles[a] for a in layout.leaves], layout.edges)


@dataclass(frozen=True, eq=False)
class HeatMap:
    """The tree stands over the columns."""

    layout: Layout
    title: str
    values: Floats
    """Block means, where the sides are long."""
    rows: Side
    columns: Side
    low: float
    high: float
    palette: str = "inferno_r"
    """A matplotlib colour map that darkens evenly, so that it reads in grey too."""
    row_means: Floats | None = None
    """What each row was divided by, if anything."""

    @property
    def block(self) -> tuple[int, int]:
        rows, columns = self.values.shape
        return ceil(len(self.rows.names) / rows), ceil(len(self.columns.names) / columns)

    @property
    def extent(self) -> tuple[int, int]:
        """The image's height and width. The last block may reach past the last sample."""
        return self.values.shape[0] * self.block[0], self.values.shape[1] * self.block[1]

    @cached_property
    def tree(self) -> Floats:
        return self.layout.branches(self.columns.edges).lines

    @property
    def borders(self) -> list[tuple[int, int, int, int]]:
        """The lines between populations."""
        rows, columns = len(self.rows.names), len(self.columns.names)
        lines = [(x, 0, x, rows) for x in self.columns.edges[1:-1] if self.columns.grouped]
        return lines + [(0, y, columns, y) for y in self.rows.edges[1:-1] if self.rows.grouped]

    @cached_property
    def tracks(self) -> list[Category]:
        """The user's labels, with the columns that carry each."""
        layout = self.layout
        if not (layout.labels and self.columns.grouped):
            return []
        return categories([layout.labels[sample] for sample in layout.samples], layout.label_order)


def block_means(
    matrix: Floats, rows: Ints, columns: Ints, most: int, *, skip_diagonal: bool = False
) -> Floats:
    """The matrix in the given order, averaged down to at `most` so many cells a side."""
    height, width = ceil(len(rows) / most), ceil(len(columns) / most)
    starts = np.arange(0, len(columns), width)
    widths = np.diff(starts, append=len(columns))
    place = np.argsort(columns)
    means = np.empty((ceil(len(rows) / height), len(starts)), dtype=np.float32)
    for index, mean in enumerate(means):
        chosen = rows[index * height : (index + 1) * height]
        band = matrix[chosen]
        cells = widths * float(len(chosen))
        if skip_diagonal:
            band[np.arange(len(chosen)), chosen] = 0
            np.subtract.at(cells, place[chosen] // width, 1)
            cells[cells == 0] = np.nan
        mean[:] = np.add.reduceat(band.sum(axis=0, dtype=float)[columns], starts) / cells
    return means


def _range(values: Floats, high: float | None = None) -> tuple[float, float]:
    """From the 1st percentile to `high`, or to the 99th."""
    known = values[np.isfinite(values)]
    low, top = np.quantile(known, [0.01, 0.99]) if known.size else (0, 1)
    if high is not None and high > low:
        top = high
    return float(low), float(top if top > low else low + (abs(low) or 1))


def coancestry_map(findings: Findings, *, averages: bool = False) -> HeatMap:
    layout = findings.layout
    side = _population_side if averages else _sample_side
    matrix = findings.averages if averages else findings.coancestry.counts
    order, most = (layout.leaves, MAX_GROUPS) if averages else (layout.samples, MAX_SAMPLES)
    if donors := findings.coancestry.donors:
        # Donor groups differ in size far more than recipients differ in what they copy.
        means = findings.totals.sum(axis=0) / len(layout.samples)
        relative = (matrix / np.where(means > 0, means, np.nan)).T
        values = block_means(relative, np.arange(len(donors)), order, most)
        sides = plain_side("Donor group", donors), side("Recipient", layout)
        title = "Chunks copied, relative to the mean recipient"
        return HeatMap(layout, title, values, *sides, *_range(values), row_means=means)
    values = block_means(matrix, order, order, most, skip_diagonal=not averages)
    # Going by third-closest donors, a few pairs and trios of relatives cannot set the range.
    high = float(np.quantile(findings.closest[1][:, 2], 0.9))
    if averages or len(order) > most:
        high = min(high, float(np.nanmax(values, initial=0)))
    title = "Mean chunks copied" if averages else "Chunks copied"
    sides = side("Recipient", layout), side("Donor", layout)
    return HeatMap(layout, title, values, *sides, *_range(values, high))


def coincidence_map(layout: Layout) -> HeatMap:
    order, side = layout.samples, _sample_side("Sample", layout)
    values = block_means(layout.clustering.coincidence, order, order, MAX_SAMPLES)
    return HeatMap(layout, "Share of draws together", values, side, side, 0, 1, "Blues")


def distance_map(findings: Findings) -> HeatMap:
    layout = findings.layout
    order, side = layout.leaves, _population_side("Population", layout)
    values = block_means(findings.distances, order, order, MAX_GROUPS)
    high = float(values.max()) or 1
    return HeatMap(layout, "Total variation distance", values, side, side, 0, high, "viridis_r")

"""What each heat map holds, whether it is drawn on the page or in a figure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from finedeme.analysis.close_pairs import closest_donors
from finedeme.clustering.posterior import block_sums
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.plotting.layout import Layout
from finedeme.plotting.styles import Category, label_categories

MAX_SAMPLES = 1500
MAX_GROUPS = 600
"""Heat maps with more than these a side are averaged in blocks."""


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


def _plain_side(title: str, names: Sequence[str]) -> Side:
    names = list(names)
    return Side(title, names, names, np.arange(len(names) + 1))


def _population_side(title: str, layout: Layout) -> Side:
    return _plain_side(title, [layout.titles[a] for a in layout.leaves])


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
    sampled: bool = False
    """Whether a block is shown by its first sample, and not by its mean."""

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
        place = np.argsort(layout.samples)
        return [c._replace(members=np.sort(place[c.members])) for c in label_categories(layout)]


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
            if isinstance(band, np.ndarray):  # a sparse matrix has no diagonal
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


def mean_chunks(coancestry: Coancestry, layout: Layout) -> Floats:
    """Chunks for each pair of recipient and donor. A singleton has no pair with itself."""
    sizes = layout.sizes
    pairs = sizes[:, None] if coancestry.donors else np.outer(sizes, sizes) - np.diag(sizes)
    return block_sums(coancestry, layout.clustering.labels) / np.where(pairs > 0, pairs, np.nan)


def coancestry_map(
    coancestry: Coancestry, layout: Layout, *, averages: bool = False, lengths: bool = False
) -> HeatMap:
    if lengths and coancestry.lengths is not None:
        coancestry = replace(coancestry, counts=coancestry.lengths)
    what = ("mean " if averages else "") + ("cM copied" if lengths else "chunks copied")
    title = what if what.startswith("cM") else what[0].upper() + what[1:]
    side = _population_side if averages else _sample_side
    matrix = mean_chunks(coancestry, layout) if averages else coancestry.counts
    order, most = (layout.leaves, MAX_GROUPS) if averages else (layout.samples, MAX_SAMPLES)
    if donors := coancestry.donors:
        # Donor groups differ in size far more than recipients differ in what they copy.
        means = coancestry.counts.mean(axis=0)
        relative = (matrix / np.where(means > 0, means, np.nan)).T
        values = block_means(relative, np.arange(len(donors)), order, most)
        sides = _plain_side("Donor group", donors), side("Recipient", layout)
        title += ", relative to the mean recipient"
        return HeatMap(layout, title, values, *sides, *_range(values), row_means=means)
    values = block_means(matrix, order, order, most, skip_diagonal=not averages)
    high = None  # means hide relatives well enough
    if len(layout.samples) <= MAX_SAMPLES and not coancestry.sparse:
        # Going by third-closest donors, a few pairs and trios of relatives cannot set the range.
        high = float(np.quantile(closest_donors(coancestry)[1][:, 2], 0.9))
        high = min(high, float(np.nanmax(values, initial=0)))
    sides = side("Recipient", layout), side("Donor", layout)
    return HeatMap(layout, title, values, *sides, *_range(values, high))


def coincidence_map(layout: Layout) -> HeatMap:
    from finedeme.clustering.coincidence import coincidence

    side, draws = _sample_side("Sample", layout), layout.clustering.draws.labels
    shown = layout.samples[:: ceil(len(layout.samples) / MAX_SAMPLES)]
    values = coincidence(draws[..., shown].reshape(-1, len(shown)))
    return HeatMap(layout, "Share of draws together", values, side, side, 0, 1, "Greys", None, True)


def between_populations(layout: Layout, title: str, matrix: Floats) -> HeatMap:
    """Of distances, or any other measure that starts from zero."""
    order, side = layout.leaves, _population_side("Population", layout)
    values = block_means(matrix, order, order, MAX_GROUPS)
    high = float(np.nanmax(values, initial=0)) or 1
    return HeatMap(layout, title, values, side, side, 0, high, "bone_r")


def distance_map(layout: Layout, distances: Floats) -> HeatMap:
    return between_populations(layout, "Total variation distance", distances)

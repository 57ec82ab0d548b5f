"""A heat map under its tree, on matplotlib Axes.

Trees, bars and names are drawn in the one Axes, as plain lines and text: tick labels and
further Axes would cost several times as much.
"""

from itertools import pairwise
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import IdentityTransform
from scipy.optimize import isotonic_regression

from finedeme.plotting.heat_maps import HeatMap, Side, runs
from finedeme.plotting.layout import shorten
from finedeme.plotting.marks import FONT, INK, rule, size_in_points, write
from finedeme.plotting.styles import population_colours, sample_colours

SMALLEST_FONT = 5.0
LEADING = 1.15
TREE_HEIGHT = 50.0
BAR = 7.0
TRACK = 8.0
"""All sizes are in points."""


class _Cells(AxesImage):
    """An image whose pixels each take the colour of one cell.

    Matplotlib's own resampling works in floating point, and needs 300 MB at the size of a page.
    """

    def make_image(self, renderer: Any, magnification: float = 1.0, unsampled: bool = False) -> Any:
        if unsampled:
            return super().make_image(renderer, magnification, unsampled)
        colours = self.to_rgba(np.ma.asarray(self.get_array()), bytes=True)
        left, right, bottom, top = self.get_extent()
        start, end = self.get_transform().transform([(left, top), (right, bottom)]) * magnification
        shown = self.axes.bbox.get_points() * magnification
        low = np.maximum(np.minimum(start, end), shown[0]).round()
        high = np.minimum(np.maximum(start, end), shown[1]).round()
        if (high <= low).any():
            return None, 0, 0, None
        for axis, side in enumerate((1, 0)):  # the first row of pixels is the lowest
            shares = (np.arange(low[axis], high[axis]) + 0.5 - start[axis]) / (end - start)[axis]
            colours = colours.take((shares * colours.shape[side]).astype(int), side, mode="clip")
        return colours, *(low / magnification), IdentityTransform()


def spread(side: Side, points: float) -> tuple[float, list[tuple[str, float, float]]]:
    """A font size, and each group's name with its centre and a place clear of its neighbours.

    Where not all fit, the largest groups are named, or evenly spaced ones if all are alike.
    """
    count, length = len(side.groups), len(side.names)
    size = float(np.clip(points / count / LEADING, SMALLEST_FONT, FONT))
    room = max(1, int(points / size / LEADING + 1e-6))
    sizes = np.diff(side.edges)
    on_grid = np.arange(count) % ceil(count / room) == 0
    kept = np.sort(np.lexsort((~on_grid, -sizes))[:room]) if side.grouped else on_grid.nonzero()[0]
    gap = size * LEADING * length / points
    steps = gap * np.arange(len(kept))
    centres = side.centres[kept]
    starts = isotonic_regression(centres - steps).x
    places = starts.clip(gap / 2, length - gap / 2 - steps[-1]) + steps
    return size, [(side.groups[a], *pair) for a, *pair in zip(kept, centres, places, strict=True)]


def _margins(heat_map: HeatMap) -> tuple[float, float]:
    """The points that the tree takes above the image, and the labels below it."""
    tracks = len(heat_map.tracks)
    above = (TREE_HEIGHT if len(heat_map.layout.tree.merges) else 0) + BAR + 2
    return above + 2, TRACK * tracks + (3 if tracks else 0)


def heat_map_inches(heat_map: HeatMap) -> tuple[float, float]:
    """A size for the Axes that makes a square matrix square, and fits a printed page."""
    rows = len(heat_map.rows.groups)
    width = 380.0 if heat_map.columns.grouped else float(np.clip(18 * heat_map.layout.k, 160, 380))
    height = width if heat_map.row_means is None else float(np.clip(14 * rows, 100, 380))
    return width / 72, (height + sum(_margins(heat_map))) / 72


def _strip(heat_map: HeatMap) -> tuple[list[tuple[int, int]], list[str]]:
    """The stretches of columns that share a colour: a population's, or a gradient's at a place."""
    layout = heat_map.layout
    if heat_map.columns.grouped:
        colours = sample_colours(layout)[layout.samples]
    else:
        colours = np.array(population_colours(layout))[layout.leaves]
    starts = np.flatnonzero(np.append(True, colours[1:] != colours[:-1]))
    return list(pairwise([*starts, len(colours)])), list(colours[starts])


def _bars(ax: Axes, stretches: Any, top: float, bottom: float, colours: Any) -> None:
    boxes = [[(a, top), (b, top), (b, bottom), (a, bottom)] for a, b in stretches]
    ax.add_collection(PolyCollection(boxes, fc=colours, lw=0, clip_on=False), autolim=False)


def draw_heat_map(
    ax: Axes, heat_map: HeatMap, low: float | None = None, high: float | None = None
) -> Axes:
    """One unit of the Axes is one row or column, so that users can add to the picture."""
    rows, columns = len(heat_map.rows.names), len(heat_map.columns.names)
    width, height = size_in_points(ax)
    above, below = _margins(heat_map)
    squeeze = min(1, height / 2 / (above + below))
    image_height = height - squeeze * (above + below)
    across, down = columns / width, rows / image_height  # data units to the point
    step = down * squeeze

    # Some PDF viewers blur an image's pixels into each other, so a cell gets several.
    tall, wide = (max(1, 500 // length) for length in heat_map.values.shape)
    palette = matplotlib.colormaps[heat_map.palette].with_extremes(bad="#ffffff")
    extent = 0, heat_map.extent[1], heat_map.extent[0], 0
    image = _Cells(ax, cmap=palette, interpolation="none", origin="upper", extent=extent)
    image.set_data(heat_map.values.repeat(tall, axis=0).repeat(wide, axis=1))
    image.set_clim(heat_map.low if low is None else low, heat_map.high if high is None else high)
    ax.add_image(image)
    frame = Rectangle((0, 0), columns, rows, fill=False, ec=INK, lw=0.5, clip_on=False)
    image.set_clip_path(ax.add_patch(frame))
    ax.set(xlim=(0, columns), ylim=(rows + below * step, -above * step))
    ax.set_axis_off()

    tracks = heat_map.tracks
    tree = heat_map.tree.reshape(-1, 2) * (1, -(TREE_HEIGHT - 1) * step)
    rule(ax, tree - (0, (BAR + 4) * step), capstyle="projecting")
    rule(ax, heat_map.borders, "#777777", min(0.3, 8 / heat_map.layout.k))
    stretches, colours = _strip(heat_map)
    _bars(ax, stretches, -(BAR + 2) * step, -2 * step, colours)
    for number, track in enumerate(tracks):
        top = rows + (3 + number * TRACK) * step
        _bars(ax, runs(track.members), top + step, top + (TRACK - 1) * step, INK)
        middle, size = top + TRACK * step / 2, min(FONT, TRACK * squeeze / LEADING)
        write(ax, columns + 4 * across, middle, shorten(track.name, 36), size)
    rules = rows + (3 + TRACK * (np.arange(len(tracks)) + 0.5)) * step
    rule(ax, [(0, y, columns, y) for y in rules], "#dddddd", 0.4, zorder=0)

    size, named = spread(heat_map.rows, image_height)
    reach = (14 if heat_map.rows.grouped else 3) * across
    rule(ax, [(columns, y, columns + reach, place) for _, y, place in named], width=0.4)
    for name, _, place in named:
        write(ax, columns + reach + 2 * across, place, shorten(name, 38), size)
    if heat_map.rows.grouped and (size := min(FONT, 1 / down / LEADING)) >= SMALLEST_FONT:
        for row, name in enumerate(heat_map.rows.names):
            write(ax, -2 * across, row + 0.5, shorten(name, 24), size, ha="right")

    foot = rows + below * step
    if not (heat_map.rows.grouped and heat_map.columns.grouped):
        size, named = spread(heat_map.columns, width)
        reach = (10 if heat_map.columns.grouped else 3) * down
        rule(ax, [(x, foot, place, foot + reach) for _, x, place in named], width=0.4)
        for name, _, place in named:
            identifier = name.partition(" ")[0]
            write(
                ax, place, foot + reach + down, identifier, size, rotation=90, ha="center", va="top"
            )
        foot += reach + 16 * down
    roles = (
        f"; rows: {heat_map.rows.title.lower()}s" if heat_map.rows is not heat_map.columns else ""
    )
    _key(ax, image, (0.25 * columns, 0.75 * columns), foot + 8 * down, down, heat_map.title + roles)
    return ax


def _key(
    ax: Axes, image: AxesImage, ends: tuple[float, float], top: float, point: float, title: str
) -> None:
    """The range of colours. `point` is the height of a point, in the data's units."""
    low, high = image.get_clim()
    bottom, edges = top + 6 * point, np.linspace(*ends, 65)
    colours = image.get_cmap()(np.linspace(0, 1, 64))
    _bars(ax, [(edge, ends[1]) for edge in edges[:-1]], top, bottom, colours)
    values = [v for v in MaxNLocator(4).tick_values(low, high) if low <= v <= high]
    places = np.interp(values, (low, high), ends)
    sides = [(ends[0], y, ends[1], y) for y in (top, bottom)] + [(x, top, x, bottom) for x in ends]
    rule(ax, sides + [(x, bottom, x, bottom + 2 * point) for x in places], width=0.5)
    for value, x in zip(values, places, strict=True):
        write(ax, x, bottom + 8 * point, f"{value:.7g}", ha="center")
    write(ax, sum(ends) / 2, bottom + 19 * point, title, ha="center")

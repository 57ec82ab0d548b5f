"""Heat maps, the tree and the PCA on matplotlib Axes.

Trees, bars and names are drawn in the one Axes, as plain lines and text: tick labels and
further Axes would cost several times as much.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from scipy.optimize import isotonic_regression

from finedeme.analysis.relationships import Components
from finedeme.data.arrays import Floats
from finedeme.reporting.layout import Layout, shorten
from finedeme.reporting.scenes import SHAPES, Category, HeatMap, Side, runs

INK = "#222222"
FONT = 7.0
SMALLEST_FONT = 5.0
LEADING = 1.15
TREE_HEIGHT = 50.0
BAR = 7.0
TRACK = 8.0
"""All sizes are in points."""

PCA_INCHES = (4.2, 4.2)
MARKERS = dict(zip(SHAPES, "os^DvP", strict=True))
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def _points(ax: Axes) -> tuple[float, float]:
    box = ax.bbox
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def _text(ax: Axes, x: float, y: float, text: str, size: float = FONT, **style: Any) -> None:
    style = {"va": "center", "color": INK, **LITERAL, **style}
    ax.text(x, y, text, fontsize=size, **style)


def _lines(ax: Axes, lines: Any, colour: str = INK, width: float = 0.6, **style: Any) -> None:
    """Each line is x and y at one end, then at the other."""
    ends = list(np.reshape(lines, (-1, 2, 2)))
    collection = LineCollection(ends, colors=colour, linewidths=width, clip_on=False, **style)
    ax.add_collection(collection, autolim=False)


def _spread(side: Side, points: float) -> tuple[float, list[tuple[str, float, float]]]:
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


def _margins(scene: HeatMap) -> tuple[float, float]:
    """The points that the tree takes above the image, and the labels below it."""
    tracks = len(scene.tracks)
    above = (TREE_HEIGHT if len(scene.layout.tree.merges) else 0) + (BAR + 2 if tracks else 0)
    return above + 2, TRACK * tracks + (3 if tracks else 0)


def heat_map_inches(scene: HeatMap) -> tuple[float, float]:
    """A size for the Axes that makes a square matrix square, and fits a printed page."""
    rows = len(scene.rows.groups)
    width = 380.0 if scene.columns.grouped else float(np.clip(18 * scene.layout.k, 160, 380))
    height = width if scene.row_means is None else float(np.clip(14 * rows, 100, 380))
    return width / 72, (height + sum(_margins(scene))) / 72


def tree_inches(layout: Layout) -> tuple[float, float]:
    return 4.0, float(np.clip(11 * layout.k, 22, 1400)) / 72


def draw_heat_map(
    ax: Axes, scene: HeatMap, low: float | None = None, high: float | None = None
) -> Axes:
    """One unit of the Axes is one row or column, so that users can add to the picture."""
    rows, columns = len(scene.rows.names), len(scene.columns.names)
    width, height = _points(ax)
    above, below = _margins(scene)
    squeeze = min(1, height / 2 / (above + below))
    image_height = height - squeeze * (above + below)
    across, down = columns / width, rows / image_height  # data units to the point
    step = down * squeeze

    # Some PDF viewers blur an image's pixels into each other, so a cell gets several.
    tall, wide = (max(1, 600 // length) for length in scene.values.shape)
    image = ax.imshow(
        scene.values.repeat(tall, axis=0).repeat(wide, axis=1),
        cmap=matplotlib.colormaps[scene.palette].with_extremes(bad="#ffffff"),
        vmin=scene.low if low is None else low,
        vmax=scene.high if high is None else high,
        extent=(0, scene.extent[1], scene.extent[0], 0),
        aspect="auto",
        interpolation="none",
        interpolation_stage="rgba",
    )
    frame = Rectangle((0, 0), columns, rows, fill=False, ec=INK, lw=0.5, clip_on=False)
    image.set_clip_path(ax.add_patch(frame))
    ax.set(xlim=(0, columns), ylim=(rows + below * step, -above * step))
    ax.set_axis_off()

    tracks = scene.tracks
    tree = scene.tree.reshape(-1, 2) * (1, -(TREE_HEIGHT - 1) * step)
    _lines(ax, tree - (0, (BAR + 4 if tracks else 2) * step), capstyle="projecting")
    _lines(ax, scene.borders, "#777777", min(0.3, 8 / scene.layout.k))
    for number, track in enumerate(tracks):
        top = rows + (3 + number * TRACK) * step
        bands = (-(BAR + 2) * step, -2 * step), (top + step / 2, top + (TRACK - 0.5) * step)
        boxes = [
            [(start, a), (end, a), (end, b), (start, b)]
            for start, end in runs(track.members)
            for a, b in bands
        ]
        ax.add_collection(PolyCollection(boxes, fc=track.colour, lw=0), autolim=False)
        middle, size = top + TRACK * step / 2, min(FONT, TRACK * squeeze / LEADING)
        _text(ax, columns + 4 * across, middle, shorten(track.name, 36), size)
    rules = rows + (3 + TRACK * (np.arange(len(tracks)) + 0.5)) * step
    _lines(ax, [(0, y, columns, y) for y in rules], "#dddddd", 0.4, zorder=0)

    size, named = _spread(scene.rows, image_height)
    reach = (14 if scene.rows.grouped else 3) * across
    _lines(ax, [(columns, y, columns + reach, place) for _, y, place in named], width=0.4)
    for name, _, place in named:
        _text(ax, columns + reach + 2 * across, place, shorten(name, 38), size)
    if scene.rows.grouped and (size := min(FONT, 1 / down / LEADING)) >= SMALLEST_FONT:
        for row, name in enumerate(scene.rows.names):
            _text(ax, -2 * across, row + 0.5, shorten(name, 24), size, ha="right")

    foot = rows + below * step
    if not (scene.rows.grouped and scene.columns.grouped):
        size, named = _spread(scene.columns, width)
        reach = (10 if scene.columns.grouped else 3) * down
        _lines(ax, [(x, foot, place, foot + reach) for _, x, place in named], width=0.4)
        for name, _, place in named:
            identifier = name.partition(" ")[0]
            _text(
                ax, place, foot + reach + down, identifier, size, rotation=90, ha="center", va="top"
            )
        foot += reach + 16 * down
    bar = ax.inset_axes(
        (0.25 * columns, foot + 8 * down, 0.5 * columns, 6 * down), transform=ax.transData
    )
    clipped = np.nanmax(scene.values, initial=-np.inf) > image.get_clim()[1] * (1 + 1e-6)
    key = ax.figure.colorbar(
        image, bar, orientation="horizontal", extend="max" if clipped else "neither"
    )
    key.locator = MaxNLocator(4)
    key.formatter.set_useOffset(False)  # type: ignore[attr-defined]
    bar.tick_params(labelsize=FONT, width=0.5, length=2)
    roles = f"; rows: {scene.rows.title.lower()}s" if scene.rows is not scene.columns else ""
    key.set_label(scene.title + roles, fontsize=FONT)
    return ax


def draw_tree(ax: Axes, layout: Layout, k: int | None = None) -> Axes:
    """The root is on the left, and forks are spaced by the order of the merges."""
    edges = np.arange(layout.k + 1)
    position, height, lines = layout.branches(edges)
    width, points = _points(ax)
    ax.set(xlim=(1.02, 0), ylim=(layout.k, 0))
    ax.set_axis_off()
    stub = 20 / width  # room for the first fork's support
    depth = np.where(height > 0, stub + (1 - stub) * height, 0)
    lines = lines[:, [1, 0, 3, 2]]
    lines[:, ::2] = np.where(lines[:, ::2] > 0, stub + (1 - stub) * lines[:, ::2], 0)
    _lines(ax, lines, width=0.7, capstyle="projecting")
    titles = [
        layout.titles[a] + (" (outside the tree)" if a in layout.tree.outside else "")
        for a in layout.leaves
    ]
    size, named = _spread(Side("", titles, titles, edges), points)
    for title, centre, _ in named:
        _text(ax, -3 / width, centre, title, size)
    if len(named) == layout.k:
        style: dict[str, Any] = {"color": "#555555", "zorder": 1.5}
        if k is not None:  # the cut passes behind
            style["bbox"] = {"fc": "white", "lw": 0, "pad": 0}
        for node in range(layout.k, len(position)):
            support = f"{layout.tree.support[node]:.2f}"
            _text(ax, depth[node] - 2 / width, position[node], support, size - 1, **style)
    if k is not None and len(layout.cut(k)) > layout.fewest:
        last = 2 * layout.k - k - 1
        at = (depth[last] + depth[last + 1]) / 2
        _lines(ax, [(at, 0, at, layout.k)], "#bd1f01", linestyles="dashed", zorder=1)
        _text(ax, at, 0, f"K = {k}", color="#bd1f01", ha="center", va="bottom")
    return ax


def draw_pca(
    ax: Axes, pca: Components, groups: Sequence[Category], axes: tuple[int, int] = (0, 1)
) -> Axes:
    scores: Floats = pca.scores[:, axes]
    size = float(np.clip(65 / np.sqrt(len(scores)), 2, 5))
    handles = [
        ax.plot(*scores[group.members].T, MARKERS[group.shape], color=group.colour, ms=size)[0]
        for group in groups
    ]
    for handle in handles:
        handle.set(markeredgecolor=INK, markeredgewidth=0.2)
    ax.set_xlabel(pca.title(axes[0]), fontsize=FONT + 1)
    ax.set_ylabel(pca.title(axes[1]), fontsize=FONT + 1)
    ax.locator_params(nbins=5)
    ax.tick_params(labelsize=FONT)
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.spines[["top", "right"]].set_visible(False)
    per_column = max(1, int(_points(ax)[1] / (FONT * 1.4)))
    legend = ax.legend(
        handles,
        ["name"] * len(groups),  # set below: matplotlib reads meaning into "_" and "$"
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        ncols=ceil(len(groups) / per_column),
        fontsize=FONT,
        frameon=False,
        labelspacing=0.3,
        handletextpad=0.2,
        columnspacing=0.8,
        borderaxespad=0,
        markerscale=5 / size,
    )
    for text, group in zip(legend.get_texts(), groups, strict=True):
        text.set(text=shorten(group.name, 38), **LITERAL)
    return ax

"""Samples as points, on matplotlib Axes: the principal components and the map."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import IdentityTransform

from finedeme.analysis.pca import Components
from finedeme.data.arrays import Array, Floats
from finedeme.plotting.coastlines import Region
from finedeme.plotting.layout import Layout, shorten
from finedeme.plotting.marks import FONT, INK, literal, size_in_points, write
from finedeme.plotting.styles import (
    SHAPES,
    Category,
    label_categories,
    population_colours,
    sample_colours,
)

PCA_INCHES = (4.2, 4.2)
LAND, WATER = "#e4e2dc", "#ffffff"
_MARKERS = dict(zip(SHAPES, "os^DvPX*", strict=True))
_MOST_IN_KEY = 60


def map_inches(region: Region) -> tuple[float, float]:
    return 5.2, 5.2 / region.aspect


def draw_pca(ax: Axes, pca: Components, layout: Layout, axes: tuple[int, int] = (0, 1)) -> Axes:
    scores: Floats = pca.scores[:, axes]
    labels = label_categories(layout)
    shaped = labels if len(labels) <= len(SHAPES) else []
    colours, size = sample_colours(layout), _marker_size(len(scores))
    for _, members, shape in shaped or [Category("", np.arange(len(scores)), SHAPES[0])]:
        x, y = scores[members].T
        ax.scatter(
            x, y, s=size**2, c=_rgba(colours[members]), marker=_MARKERS[shape], **_dots(len(scores))
        )
    if not shaped:
        _name_labels(ax, labels, scores)
    ax.set_xlabel(pca.title(axes[0]), fontsize=FONT + 1)
    ax.set_ylabel(pca.title(axes[1]), fontsize=FONT + 1)
    ax.locator_params(nbins=5)
    ax.tick_params(labelsize=FONT)
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.spines[["top", "right"]].set_visible(False)
    _key(ax, layout, shaped)
    return ax


def draw_map(ax: Axes, region: Region, layout: Layout) -> Axes:
    """The samples of one site make a pie. Units are degrees, with longitudes run on past 180."""
    for rings, colour in zip(region.layers, (LAND, WATER, LAND), strict=True):
        _outlines(ax, rings, fc=colour, lw=0)
    _outlines(ax, region.rivers, fc="none", ec=WATER, lw=0.4)
    ax.set(xlim=(region.west, region.east), ylim=(region.south, region.north))
    ax.set_aspect(1 / region.squeeze)
    placed = np.flatnonzero(np.isfinite(region.places[:, 0]))
    placed = placed[np.argsort(np.argsort(layout.samples)[placed])]
    sites, site = np.unique(region.places[placed], axis=0, return_inverse=True)
    colours, counts = sample_colours(layout)[placed], np.bincount(site)
    areas = _marker_size(len(sites)) ** 2 * np.sqrt(counts)
    first = colours[np.unique(site, return_index=True)[1]]
    mixed = np.bincount(site, colours != first[site]) > 0
    x, y = sites[~mixed].T
    ax.scatter(x, y, s=areas[~mixed], c=_rgba(first[~mixed]), zorder=2, **_dots(len(sites)))
    slices = [(a, *part) for a in np.flatnonzero(mixed) for part in _pie(colours[site == a])]
    if slices:
        at, outlines, fills = map(list, zip(*slices, strict=True))
        style: dict[str, Any] = {
            "offsets": sites[at],
            "offset_transform": ax.transData,
            "ec": INK,
            "lw": 0.2,
        }
        pies = PolyCollection(outlines, sizes=areas[at], fc=fills, zorder=3, **style)
        pies.set_transform(IdentityTransform())  # the outlines are in points, by `sizes`
        ax.add_collection(pies, autolim=False)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _degrees((x + 180) % 360 - 180, "WE")))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: _degrees(y, "SN")))
    ax.locator_params(nbins=5)
    ax.tick_params(labelsize=FONT)
    _key(ax, layout, [])
    return ax


def _outlines(ax: Axes, shapes: list[Floats], **style: Any) -> None:
    if shapes:
        ax.add_artist(PathPatch(Path.make_compound_path(*map(Path, shapes)), zorder=0, **style))


def _name_labels(ax: Axes, labels: list[Category], scores: Floats) -> None:
    """Each label by the middle of its points, the largest first, for as many as stay clear."""
    per_unit = np.array(size_in_points(ax)) / np.maximum(np.ptp(scores, axis=0), 1e-30)
    taken: list[tuple[Floats, float]] = []
    for name, members, _ in sorted(labels, key=lambda label: -len(label.members)):
        middle, text = np.median(scores[members], axis=0), shorten(name, 20)
        reach = 0.33 * FONT * len(text)
        gaps = ((np.abs(middle - place) * per_unit, other) for place, other in taken)
        if all(gap[0] > reach + other or gap[1] > 1.2 * FONT for gap, other in gaps):
            taken.append((middle, reach))
            box = {"fc": "white", "alpha": 0.7, "lw": 0, "pad": 0.5}
            write(ax, middle[0], middle[1], text, FONT - 1, ha="center", va="bottom", bbox=box)


def _rgba(colours: Array) -> Floats:
    """Matplotlib would read each point's colour anew."""
    distinct, number = np.unique(colours, return_inverse=True)
    return to_rgba_array(list(distinct))[number]


def _dots(count: int) -> dict[str, Any]:
    """Thousands of points would make a PDF slow to write and to open."""
    return {"ec": INK, "lw": 0.2 if count < 5000 else 0, "rasterized": count >= 5000}


def _marker_size(count: int) -> float:
    return float(np.clip(65 / np.sqrt(count), 2, 5))


def _degrees(value: float, sides: str) -> str:
    return f"{round(abs(value), 6):g}°{sides[int(value > 0)] if value % 180 else ''}"


def _pie(colours: Array) -> list[tuple[Floats, str]]:
    """Slices of a circle whose diameter is 1."""
    shown, first, counts = np.unique(colours, return_index=True, return_counts=True)
    order = np.argsort(first)
    ends = 2 * np.pi * np.cumsum([0, *counts[order]]) / len(colours)
    angles = np.linspace(ends[:-1], ends[1:], 24, axis=1)
    arcs = np.stack([np.sin(angles), np.cos(angles)], axis=2) / 2
    return [(np.vstack([[0, 0], arc]), c) for arc, c in zip(arcs, shown[order], strict=True)]


def _key(ax: Axes, layout: Layout, labels: list[Category]) -> None:
    """The colours of the largest populations, then the shapes of the labels."""
    colours = population_colours(layout)
    largest = set(np.argsort(-layout.sizes, kind="stable")[:_MOST_IN_KEY])
    entries = [(layout.titles[a], "s", colours[a], "none") for a in layout.leaves if a in largest]
    entries += [(shorten(name, 38), _MARKERS[shape], "white", INK) for name, _, shape in labels]
    per_column = max(1, int(size_in_points(ax)[1] / (FONT * 1.4)))
    legend = ax.legend(
        [
            Line2D([], [], ls="", marker=m, mfc=fill, mec=edge, mew=0.5)
            for _, m, fill, edge in entries
        ],
        ["name"] * len(entries),  # set below: matplotlib reads meaning into "_" and "$"
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        ncols=ceil(len(entries) / per_column),
        fontsize=FONT,
        frameon=False,
        labelspacing=0.3,
        handletextpad=0.2,
        columnspacing=0.8,
        borderaxespad=0,
        markerscale=0.9,
    )
    for text, (name, *_) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=name, **literal(name))

"""The tree of populations, on matplotlib Axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from finedeme.plotting.draw_heat_map import spread
from finedeme.plotting.heat_maps import Side
from finedeme.plotting.layout import Layout
from finedeme.plotting.marks import INK, rule, size_in_points, write
from finedeme.plotting.styles import population_colours

_LINES: dict[str, dict[str, Any]] = {
    "firm": {"capstyle": "projecting"},
    "weak": {"linestyles": [(0, (4, 2))]},
    "gradient": {"linestyles": [(0, (1, 1.5))]},
}


def tree_inches(layout: Layout) -> tuple[float, float]:
    return 4.0, float(np.clip(12 * layout.k, 24, 1400)) / 72


def draw_tree(ax: Axes, layout: Layout, k: int | None = None) -> Axes:
    """The root is on the left, and forks are spaced by the order of the merges."""
    edges = np.arange(layout.k + 1)
    position, height, lines = layout.branches(edges)
    width, points = size_in_points(ax)
    ax.set(xlim=(1.02, 0), ylim=(layout.k, 0))
    ax.set_axis_off()
    stub = min(0.5, (68 if layout.verdicts else 22) / width)  # room for the first fork's note
    depth = np.where(height > 0, stub + (1 - stub) * height, 0)
    lines = lines[:, [1, 0, 3, 2]]
    lines[:, ::2] = np.where(lines[:, ::2] > 0, stub + (1 - stub) * lines[:, ::2], 0)
    verdicts = np.repeat(layout.verdicts or ["firm"] * len(layout.tree.merges), 3)
    for verdict, style in _LINES.items():
        rule(ax, lines[verdicts == verdict], width=0.7, **style)
    colours = np.array(population_colours(layout))[layout.leaves]
    ax.scatter(
        np.zeros(layout.k),
        edges[:-1] + 0.5,
        s=28,
        c=colours,
        marker="s",
        lw=0,
        clip_on=False,
        zorder=3,
    )

    titles = [
        layout.titles[a] + (" (outside the tree)" if a in layout.tree.outside else "")
        for a in layout.leaves
    ]
    size, named = spread(Side("", titles, titles, edges), points)
    for title, centre, _ in named:
        write(ax, -6 / width, centre, title, size)
    if len(named) == layout.k:
        style = {"color": "#555555", "zorder": 1.5}
        if k is not None:  # the cut passes behind
            style["bbox"] = {"fc": "white", "lw": 0, "pad": 0}
        for node, note in enumerate(layout.fork_notes, layout.k):
            write(ax, depth[node] - 2 / width, position[node], note, size - 1, **style)
    if k is not None and len(layout.cut(k)) > layout.fewest:
        last = 2 * layout.k - k - 1
        at = (depth[last] + depth[last + 1]) / 2
        rule(ax, [(at, 0, at, layout.k)], "#aaaaaa", 1.5, zorder=1)
        write(ax, at, 0, f"K = {k}", color=INK, ha="center", va="bottom")
    return ax

"""The page's zoomable charts, as Bokeh models.

Users' text never enters a model, since Bokeh reads some strings as TeX or HTML. Axes and tooltips
ask report.js for it.
"""

from math import ceil
from typing import Any

import bokeh.models
import matplotlib
import numpy as np
from matplotlib.colors import to_hex

from finedeme.analysis.relationships import Components
from finedeme.data.arrays import Array, Floats
from finedeme.reporting.chains import QUANTITIES
from finedeme.reporting.scenes import COLOURS, Category, HeatMap, runs

models: Any = bokeh.models  # its type stubs refuse much that the models accept

SIDE = 640
NAMES_WIDTH = 270
NAMES_HEIGHT = 110
TRACK = 14
TRACE_POINTS = 1000
INK = "#222222"


def _plot(width: int, height: int, x: Any, y: Any, **options: Any) -> Any:
    defaults = {"min_border": 2, "toolbar_location": None, "outline_line_color": None}
    size = {"frame_width": width, "frame_height": height}
    return models.Plot(x_range=x, y_range=y, **(size | defaults | options))


def _add(plot: Any, glyph: Any, columns: dict[str, Any], **style: Any) -> Any:
    source = models.ColumnDataSource(columns)
    return plot.add_glyph(source, glyph(**{name: name for name in columns}, **style))


def _segments(plot: Any, lines: Any, **style: Any) -> None:
    ends = np.array(lines, dtype=np.float32).reshape(-1, 4).T.copy()
    _add(plot, models.Segment, dict(zip(("x0", "y0", "x1", "y1"), ends, strict=True)), **style)


def _tools(plot: Any, renderer: Any, code: str) -> None:
    """Drag to zoom, and a tooltip with the text that `code` returns."""
    hover = models.HoverTool(
        renderers=[renderer],
        tooltips='<div style="white-space: pre-line; max-width: 340px">$x{text}</div>',
        formatters={"$x": models.CustomJSHover(code=f"return {code}")},
        visible=False,
    )
    zoom = models.BoxZoomTool()
    tools = [zoom, models.PanTool(), models.WheelZoomTool(), models.ResetTool(), hover]
    plot.toolbar = models.Toolbar(tools=tools, active_drag=zoom, logo=None)


def _name_axis(key: str, side: str, pixels: int) -> Any:
    arguments = f'"{key}", "{side}"'
    ticks = f"return finedeme.ticks({arguments}, cb_data.start, cb_data.end, {pixels})"
    return models.LinearAxis(
        ticker=models.CustomJSTicker(major_code=ticks),
        formatter=models.CustomJSTickFormatter(code=f"return finedeme.tick({arguments}, tick)"),
        major_label_orientation="vertical" if side == "columns" else "horizontal",
        major_label_text_color=INK,
        axis_line_color=None,
        major_tick_in=0,
        major_tick_out=3,
    )


def palette(scene: HeatMap) -> list[str]:
    return [
        to_hex(colour) for colour in matplotlib.colormaps[scene.palette](np.linspace(0, 1, 128))
    ]


def _rounded(values: Floats) -> Floats:
    """To four significant digits or so, which halves the compressed size."""
    bits = np.ascontiguousarray(values, dtype=np.float32).view(np.uint32)
    return ((bits + np.uint32(0x100)) & np.uint32(0xFFFFFE00)).view(np.float32)


def heat_map(key: str, scene: HeatMap) -> Any:
    """The tree, the image and the label tracks, on one horizontal range."""
    rows, columns = len(scene.rows.names), len(scene.columns.names)
    width = SIDE if scene.columns.grouped else int(np.clip(40 * columns, 240, SIDE))
    height = width if scene.row_means is None else int(np.clip(24 * rows, 160, SIDE))
    x = models.Range1d(0, columns, bounds="auto", min_interval=1)
    y = models.Range1d(rows, 0, bounds="auto", min_interval=1)
    left = {"min_border_left": 36, "min_border_right": NAMES_WIDTH}
    image = _plot(width, height, x, y, name=key, **left)
    image.update(toolbar_location="left", outline_line_color=INK)
    colours = models.LinearColorMapper(
        palette(scene), low=scene.low, high=scene.high, nan_color="white", name=f"{key}-colours"
    )
    renderer = _add(
        image,
        models.Image,
        {"image": [_rounded(scene.values)]},
        x=0,
        y=0,
        dw=scene.extent[1],
        dh=scene.extent[0],
        color_mapper=colours,
    )
    _tools(image, renderer, f'finedeme.cell("{key}", special_vars)')
    _segments(image, scene.borders, line_color="#777777", line_width=min(0.6, 12 / scene.layout.k))
    image.add_layout(_name_axis(key, "rows", height), "right")

    plots, tracks = [image], scene.tracks
    has_tree = len(scene.tree) > 0
    if has_tree or tracks:
        heights = models.Range1d(-0.16 if tracks else 0, 1.02 if has_tree else 0)
        plots.insert(0, _plot(width, 100 if has_tree else 14, x, heights, **left))
        _segments(plots[0], scene.tree, line_color=INK)
    if tracks:
        found = [(n, *run) for n, track in enumerate(tracks) for run in runs(track.members)]
        number, start, end = np.array(found, dtype=np.int32).T.copy()
        bars = {"left": start, "right": end, "fill_color": [tracks[n].colour for n in number]}
        _add(plots[0], models.Quad, bars, top=-0.03, bottom=-0.16, line_color=None)
        strip = _plot(width, TRACK * len(tracks), x, models.Range1d(len(tracks), 0), **left)
        middles = np.arange(len(tracks)) + 0.5
        _segments(strip, [(0, at, columns, at) for at in middles], line_color="#e5e5e5")
        bars |= {"top": number + 0.1, "bottom": number + 0.9}
        _add(strip, models.Quad, bars, line_color=None)
        strip.add_layout(_name_axis(key, "tracks", strip.frame_height), "right")
        plots.append(strip)
    plots[-1].add_layout(_name_axis(key, "columns", width), "below")
    longest = max(map(len, scene.columns.names)) if scene.columns.grouped else 0
    plots[-1].min_border_bottom = min(NAMES_HEIGHT, 40 + 7 * longest)
    return models.Column(children=plots)


def _framed(width: int, height: int, x_title: str, y_title: str, **options: Any) -> Any:
    x, y = models.DataRange1d(), models.DataRange1d()
    borders = {"min_border": 10, "min_border_left": 76, "min_border_right": 16}
    plot = _plot(width, height, x, y, outline_line_color="#cccccc", **borders, **options)
    for title, place in ((x_title, "below"), (y_title, "left")):
        axis = models.LinearAxis(
            axis_label=title,
            axis_label_text_font_style="normal",
            ticker=models.BasicTicker(desired_num_ticks=4, num_minor_ticks=0),
            formatter=models.BasicTickFormatter(power_limit_low=-7),
        )
        plot.add_layout(axis, place)
    return plot


def scatter(pca: Components, axes: tuple[int, int], groups: list[Category]) -> Any:
    plot = _framed(400, 400, *map(pca.title, axes), name=f"pca-{axes[0]}", toolbar_location="above")
    n = len(pca.scores)
    colour, shape = np.empty((2, n), dtype=object)
    for group in groups:
        colour[group.members], shape[group.members] = group.colour, group.shape
    x, y = pca.scores[:, axes].T.astype(np.float32, order="C")
    columns = {"x": x, "y": y, "fill_color": list(colour), "marker": list(shape)}
    size = float(np.clip(110 / np.sqrt(n), 4, 10))
    renderer = _add(plot, models.Scatter, columns, size=size, line_color=INK, line_width=0.3)
    _tools(plot, renderer, "finedeme.sample(special_vars.index)")
    plot.tools[-1].limit = 4
    return plot


def trace(name: str, values: Array) -> Any:
    title = QUANTITIES[name]
    if name == "log_posterior":
        values, title = values - np.nanmax(values), "Log posterior, less its best"
    plot = _framed(400, 170, "Draw", title)
    if name == "k":
        plot.left[0].ticker.min_interval = 1
    plot.below[0].ticker.min_interval = 1
    shown = np.arange(0, values.shape[1], ceil(values.shape[1] / TRACE_POINTS))
    columns = {
        "xs": [shown + 1.0] * len(values),
        "ys": list(values[:, shown].astype(np.float32, order="C")),
        "line_color": [COLOURS[chain % len(COLOURS)] for chain in range(len(values))],
    }
    _add(plot, models.MultiLine, columns, line_alpha=0.7)
    return plot

"""The figures for a paper, each as a PDF and a PNG."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from finedeme.plotting.draw_heat_map import draw_heat_map, heat_map_inches
from finedeme.plotting.draw_points import PCA_INCHES, draw_map, draw_pca, map_inches
from finedeme.plotting.draw_tree import draw_tree, tree_inches
from finedeme.plotting.marks import further_fonts
from finedeme.reporting.result.findings import Findings

DPI = 300


def write_figures(folder: Path, findings: Findings, k: int | None) -> None:
    layout, region = findings.layout, findings.region
    folder.mkdir(exist_ok=True)
    for name, heat_map in findings.heat_maps.items():
        save(folder / name, heat_map_inches(heat_map), partial(draw_heat_map, heat_map=heat_map))
    save(folder / "tree", tree_inches(layout), partial(draw_tree, layout=layout, k=k))
    save(folder / "pca", PCA_INCHES, partial(draw_pca, pca=findings.components, layout=layout))
    if region is not None:
        save(folder / "map", map_inches(region), partial(draw_map, region=region, layout=layout))


def save(stem: Path, inches: tuple[float, float], draw: Callable[[Axes], Axes]) -> None:
    """`inches` is the size of the Axes. The user's own matplotlib settings play no part."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=inches, dpi=DPI)
        canvas = FigureCanvasAgg(figure)
        ax = draw(figure.add_axes((0, 0, 1, 1)))
        # Journals ask for TrueType, but the fonts of other scripts often cannot be embedded so.
        text = "".join(each.get_text() for each in ax.findobj(Text))
        matplotlib.rcParams["pdf.fonttype"] = 3 if further_fonts(text) else 42
        # Measured once here: "tight" would draw each format twice.
        box = figure.get_tightbbox(canvas.get_renderer()).padded(0.1)
        figure.savefig(f"{stem}.png", bbox_inches=box, pil_kwargs={"compress_level": 3})
        figure.savefig(f"{stem}.pdf", bbox_inches=box, metadata={"CreationDate": None})

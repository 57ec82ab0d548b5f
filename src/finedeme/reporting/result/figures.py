"""The figures for a paper, each as a PDF and a PNG."""

import gc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from fontTools import subset
from fontTools.ttLib import TTFont
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

from finedeme.plotting.draw_heat_map import draw_heat_map, heat_map_inches
from finedeme.plotting.draw_points import PCA_INCHES, draw_map, draw_pca, map_inches
from finedeme.plotting.draw_tree import draw_tree, tree_inches
from finedeme.plotting.marks import further_fonts
from finedeme.reporting.result.findings import Findings

DPI = 300
_COMMON = "".join(map(chr, range(32, 127))) + "°…\N{MINUS SIGN}"


def write_figures(folder: Path, findings: Findings, k: int | None) -> None:
    layout, region = findings.layout, findings.region
    figures: dict[str, tuple[tuple[float, float], Callable[[Axes], Axes]]] = {
        name: (heat_map_inches(heat_map), partial(draw_heat_map, heat_map=heat_map))
        for name, heat_map in findings.heat_maps.items()
    }
    figures["tree"] = tree_inches(layout), partial(draw_tree, layout=layout, k=k)
    figures["pca"] = PCA_INCHES, partial(draw_pca, pca=findings.components, layout=layout)
    if region is not None:
        figures["map"] = map_inches(region), partial(draw_map, region=region, layout=layout)
    folder.mkdir(exist_ok=True)
    with matplotlib.rc_context(), warnings.catch_warnings(), TemporaryDirectory() as scratch:
        matplotlib.rcdefaults()  # the user's own settings are for their own plots
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        font = _small_font(Path(scratch))
        for name, (inches, draw) in figures.items():
            _save(folder / name, inches, draw, font)
            gc.collect(0)  # a figure's pixels are held by cycles


def _small_font(folder: Path) -> Path:
    """The common characters of the font. Cutting the whole font down is most of a PDF's time."""
    with TTFont(findfont("DejaVu Sans"), recalcTimestamp=False) as font:
        for table in "GSUB", "GPOS", "GDEF", "MATH", "FFTM":  # which are slow even to read
            if table in font:
                del font[table]
        cutter = subset.Subsetter(subset.Options(legacy_kern=True, notdef_outline=True))
        cutter.populate(text=_COMMON)
        cutter.subset(font)
        font.save(folder / "DejaVuSans.ttf")
    return folder / "DejaVuSans.ttf"


def _save(
    stem: Path, inches: tuple[float, float], draw: Callable[[Axes], Axes], font: Path
) -> None:
    """`inches` is the size of the Axes."""
    figure = FigureCanvasAgg(Figure(figsize=inches, dpi=DPI)).figure
    ax = draw(figure.add_axes((0, 0, 1, 1)))
    # Measured once here: "tight" would draw each format twice.
    box = figure.get_tightbbox(RendererAgg(1, 1, DPI)).padded(0.1)
    texts = ax.findobj(Text) if ax.axison else list(ax.texts)  # a search would make the ticks
    for text in texts:
        if set(text.get_text()) <= set(_COMMON):
            text.get_fontproperties().set_file(font)
    # Journals ask for TrueType, but the fonts of other scripts often cannot be embedded so.
    foreign = further_fonts("".join(text.get_text() for text in texts))
    matplotlib.rcParams["pdf.fonttype"] = 3 if foreign else 42
    figure.savefig(f"{stem}.png", bbox_inches=box, pil_kwargs={"compress_level": 3})
    figure.savefig(f"{stem}.pdf", bbox_inches=box, metadata={"CreationDate": None})

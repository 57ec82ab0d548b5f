"""The report, its tables and its figures, written into a result folder."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from finedeme.clustering.result import Clustering
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.data.diversity import Diversity
from finedeme.reporting import drawing, scenes
from finedeme.reporting.findings import Findings
from finedeme.reporting.layout import Layout
from finedeme.reporting.page import render_page
from finedeme.reporting.tables import all_tables, assignments_at, write_table
from finedeme.storage.files import FilePath, atomic_write

DPI = 300


def write_report(
    folder: FilePath,
    coancestry: Coancestry,
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    k: int | None = None,
    order: Sequence[str] = (),
    inflated: Mapping[float, Ints] | None = None,
    provenance: Mapping[str, Any] | None = None,
    diversity: Diversity | None = None,
    coordinates: Mapping[str, tuple[float, float]] | None = None,
    figures: bool = True,
) -> Path:
    """Write `report.html`, `tables/`, `figures/` and, with `k`, the assignments at that cut.

    `inflated` holds the best partition at each multiple of c. Of `provenance`, the page shows
    `inputs` and `versions`. Returns the page's path.
    """
    folder = Path(folder)
    layout = Layout(clustering, labels, order)
    findings = Findings(coancestry, layout, inflated or {})
    tables = all_tables(findings, k)
    maps = {
        "coancestry": scenes.coancestry_map(findings),
        "population-coancestry": scenes.coancestry_map(findings, averages=True),
        "coincidence": scenes.coincidence_map(layout),
        "distances": scenes.distance_map(findings),
    }
    page = render_page(findings, maps, tables, k, provenance or {})

    for name in ("tables", "figures"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    if k is not None:
        write_table(folder / f"assignments.k{k}.tsv", assignments_at(layout, k), as_typed=True)
    for name, table in tables.items():
        path = folder / "tables" / f"{name}.tsv"
        if table is None:
            path.unlink(missing_ok=True)  # or it would contradict the new page
        else:
            write_table(path, table)
    if figures:
        _write_figures(folder / "figures", findings, maps, k)
    with atomic_write(folder / "report.html") as file:
        file.write(page)
    return folder / "report.html"


def _write_figures(
    folder: Path, findings: Findings, maps: Mapping[str, scenes.HeatMap], k: int | None
) -> None:
    layout = findings.layout
    groups = scenes.sample_categories(layout, by_label=bool(layout.labels))
    # The user's own matplotlib settings are for their own plots. Journals ask for TrueType fonts.
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams["pdf.fonttype"] = 42
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for name, scene in maps.items():
            draw = partial(drawing.draw_heat_map, scene=scene)
            _save(folder / name, drawing.heat_map_inches(scene), draw)
        draw = partial(drawing.draw_tree, layout=layout, k=k)
        _save(folder / "tree", drawing.tree_inches(layout), draw)
        draw = partial(drawing.draw_pca, pca=findings.components, groups=groups)
        _save(folder / "pca", drawing.PCA_INCHES, draw)


def _save(stem: Path, inches: tuple[float, float], draw: Callable[[Axes], Axes]) -> None:
    figure = Figure(figsize=inches, dpi=DPI)
    canvas = FigureCanvasAgg(figure)
    draw(figure.add_axes((0, 0, 1, 1)))
    # Measured once here: "tight" would draw each format twice.
    box = figure.get_tightbbox(canvas.get_renderer()).padded(0.1)
    options: dict[str, dict[str, Any]] = {
        "png": {"pil_kwargs": {"compress_level": 3}},
        "pdf": {"metadata": {"CreationDate": None}},
    }
    for kind, extra in options.items():
        with atomic_write(stem.with_suffix(f".{kind}"), "wb") as file:
            figure.savefig(file, format=kind, bbox_inches=box, **extra)

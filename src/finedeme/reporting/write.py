"""The report, its tables and its figures, written into a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from finedeme.clustering.result import Clustering
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.data.diversity import Diversity
from finedeme.options.declare import FilePath
from finedeme.plotting.layout import Layout
from finedeme.quality.technical import Followed
from finedeme.reporting.result.findings import Findings
from finedeme.reporting.result.page import render_page
from finedeme.reporting.result.tables import all_tables, assignments_at


def write_report(
    folder: FilePath,
    coancestry: Coancestry,
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    coordinates: Mapping[str, tuple[float, float]] | None = None,
    diversity: Diversity | None = None,
    followed: Sequence[Followed] = (),
    k: int | None = None,
    order: Sequence[str] = (),
    inflated: Mapping[float, Ints] | None = None,
    provenance: Mapping[str, Any] | None = None,
    figures: bool = True,
) -> Path:
    """Write `report.html`, `tables/`, `figures/` and, with `k`, the assignments at that cut.

    `folder` should be empty, since nothing is deleted from it. `inflated` holds the best partition
    at each multiple of c. Of `provenance`, the page shows `inputs` and `versions`. Returns the
    page's path.
    """
    folder = Path(folder)
    layout = Layout(clustering, labels, order)
    findings = Findings(coancestry, layout, inflated or {}, diversity, coordinates or {}, followed)
    tables = all_tables(findings, k)
    page = render_page(findings, tables, k, provenance or {})

    (folder / "tables").mkdir(parents=True, exist_ok=True)
    if k is not None:
        assignments_at(layout, k).write(folder / f"assignments.k{k}.tsv")
    for name, table in tables.items():
        table.write(folder / "tables" / f"{name}.tsv")
    (folder / "report.html").write_text(page, encoding="utf-8")
    if figures:
        from finedeme.reporting.result.figures import write_figures

        write_figures(folder / "figures", findings, k)
    return folder / "report.html"

"""report.html: the facts that its words are made from."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from finedeme.analysis import close_pairs, inflation, mixtures
from finedeme.clustering import convergence
from finedeme.data.quality import KINDS
from finedeme.plotting import heat_maps
from finedeme.plotting.coastlines import Region
from finedeme.plotting.layout import p_value_text
from finedeme.plotting.styles import population_colours
from finedeme.quality.technical import MEASURES
from finedeme.reporting.frame import render
from finedeme.reporting.result.check_tables import FAILED
from finedeme.reporting.result.findings import HIGH_COANCESTRY, SURE, Findings
from finedeme.reporting.result.page_data import components_shown, page_data
from finedeme.reporting.table import Table
from finedeme.version import __version__

SMALLEST_SOURCE = 0.005
"""Sources that would show as 0% are left to the TSV."""
FST_MAP_FROM = 13
"""With fewer populations, the table of Fst is enough."""


def render_page(
    findings: Findings, tables: Mapping[str, Table], k: int | None, provenance: Mapping[str, Any]
) -> str:
    layout, clustering = findings.layout, findings.clustering
    maps = _heat_maps(findings)
    inputs = [
        item.get("path") or item.get("name") if isinstance(item, Mapping) else item
        for item in provenance.get("inputs") or ()
    ]
    return render(
        "templates/result/report.html",
        script="scripts/result/main.js",
        data=page_data(findings, maps, tables, k),
        tables=tables,
        maps=maps,
        findings=findings,
        layout=layout,
        coancestry=findings.coancestry,
        quality=findings.quality,
        clustering=clustering,
        evidence=clustering.evidence,
        model=clustering.model,
        n=len(findings.names),
        cut=k or layout.k,
        colours=population_colours(layout),
        captions={layout.ids[a]: layout.caption(a, 60) for a in range(layout.k)},
        components=components_shown(findings),
        fits=_fits(findings),
        looks_swapped=_looks_swapped(findings),
        # Base names only: the page is sent to others.
        inputs=[PurePath(path).name for path in inputs if path],
        versions={"finedeme": __version__} | dict(provenance.get("versions") or {}),
        p_text=p_value_text,
        **_run_facts(findings, tables.get("convergence")),
        **_LIMITS,
    )


_LIMITS: dict[str, Any] = {
    "SURE": SURE,
    "FAILED": FAILED,
    "KINDS": KINDS,
    "MEASURES": MEASURES,
    "HIGH_COANCESTRY": HIGH_COANCESTRY,
    "CLOSE_RATIO": close_pairs.CLOSE_RATIO,
    "MOST": inflation.MOST,
    "ALL_SOURCES": mixtures.ALL_SOURCES,
    "NEAREST_SOURCES": mixtures.NEAREST_SOURCES,
    "MOST_RHAT": convergence.MOST_RHAT,
    "LEAST_ESS": convergence.LEAST_ESS,
    "MOST_GAP": convergence.MOST_GAP,
}


def _heat_maps(findings: Findings) -> dict[str, heat_maps.HeatMap]:
    layout, maps = findings.layout, dict(findings.heat_maps)
    if findings.coancestry.lengths is not None:
        maps["lengths"] = heat_maps.coancestry_map(findings.coancestry, layout, lengths=True)
    if findings.diversity and layout.k >= FST_MAP_FROM:
        maps["fst"] = heat_maps.between_populations(layout, "Fst", findings.diversity.fst.value)
    if layout.k == 1:
        del maps["distances"], maps["population-coancestry"]
    return maps


def _run_facts(findings: Findings, checks: Table | None) -> dict[str, Any]:
    clustering = findings.clustering
    diagnostics = clustering.diagnostics
    rhats = (diagnostics.get("rhat") or {}).values()
    ends = np.quantile(findings.traces["k"], [0.025, 0.975], method="nearest")
    return {
        "agreement": findings.agreement,
        "stopped": diagnostics.get("stopped"),
        "sampled": findings.sampled,
        "trusted": findings.agreement != "none" or clustering.converged,
        "chains": clustering.draws.labels.shape[0],
        "draws": clustering.draws.labels.shape[1],
        "worst_rhat": max(filter(None, rhats), default=None),
        "failed": [row[0] for row in (checks.rows if checks else ()) if row[-1].startswith(FAILED)],
        "k_interval": ends.tolist(),
        "disputed": diagnostics.get("disputed") or (),
        "settled": diagnostics.get("settled"),
        "c_raised_from": diagnostics.get("c_raised_from"),
    }


def _fits(findings: Findings) -> list[dict[str, Any]]:
    """Each mixture that there is, with its sources, largest first."""
    if (found := findings.mixtures) is None:
        return []
    fits = []
    for target in findings.layout.leaves[np.isfinite(found.misfit[findings.layout.leaves])]:
        row = found.weights[target]
        sources = np.argsort(-row)[: (row >= SMALLEST_SOURCE).sum()]
        fits.append(
            {
                "target": target,
                "sources": [(source, row[source]) for source in sources],
                "misfit": found.misfit[target],
                "intermediate": found.intermediate[target],
            }
        )
    return fits


def _looks_swapped(findings: Findings) -> bool:
    """Whether samples that lie at sea would lie on land with latitude and longitude swapped."""
    region = findings.region
    if region is None or np.nanmax(np.abs(region.places)) > 90 or region.share_on_land >= 0.5:
        return False
    swapped = {name: place[::-1] for name, place in findings.coordinates.items()}
    return Region.around(findings.names, swapped).share_on_land >= 0.9

"""report.html: one file, with Bokeh and the data inside it."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np
from bokeh.document import Document
from bokeh.embed import components
from bokeh.resources import Resources

from finedeme.analysis import relationships
from finedeme.reporting import artefacts, chains, charts, scenes
from finedeme.reporting.findings import Findings
from finedeme.reporting.layout import Layout, abridge, shorten
from finedeme.reporting.scenes import HeatMap
from finedeme.reporting.tables import TEXT, Table
from finedeme.version import __version__

SURE = 0.9
SMALLEST_SOURCE = 0.005
"""Sources that would show as 0% are left to the TSV."""


def render_page(
    findings: Findings,
    maps: Mapping[str, HeatMap],
    tables: Mapping[str, Table | None],
    k: int | None,
    provenance: Mapping[str, Any],
) -> str:
    layout, clustering = findings.layout, findings.clustering
    markings = {"population": scenes.sample_categories(layout, by_label=False)}
    if layout.labels:
        markings = {"label": scenes.sample_categories(layout, by_label=True)} | markings
    maps = {key: scene for key, scene in maps.items() if layout.k > 1 or key != "distances"}
    first = next(iter(markings.values()))
    plots: dict[str, Any] = {key: charts.heat_map(key, scene) for key, scene in maps.items()}
    plots |= {f"pca-{a}": charts.scatter(findings.components, (a, a + 1), first) for a in (0, 2)}
    plots |= {f"trace-{name}": charts.trace(name, trace) for name, trace in findings.traces.items()}
    document = Document()
    with document.models.freeze():  # or each root would have Bokeh go through all the others
        for plot in plots.values():
            document.add_root(plot)
    script, divs = components(plots)
    data = {
        "maps": {key: _map_data(scene) for key, scene in maps.items()},
        "names": clustering.names,
        "populations": [layout.titles[a] for a in clustering.labels],
        "labels": layout.labels,
        "markings": {
            by: [(group.members.tolist(), group.colour, group.shape) for group in groups]
            for by, groups in markings.items()
        },
        "colours": scenes.COLOURS,
        "tree": _tree_data(layout),
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("finedeme.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"show": _show, "count": _count, "shorten": shorten}
    environment.filters["abridge"] = abridge
    environment.globals |= {"zip": zip, "TEXT": TEXT, "palette": charts.palette}
    return environment.get_template("report.html").render(
        bokeh=Resources(mode="inline", components=["bokeh"], log_level="warn").render_js(),
        script=script,
        divs=divs,
        data=data,
        maps=maps,
        markings=markings,
        tables=tables,
        findings=findings,
        layout=layout,
        coancestry=findings.coancestry,
        clustering=clustering,
        model=clustering.model,
        branches=layout.branches(np.arange(layout.k + 1)),
        cut=k or layout.k,
        strips=_strips(findings),
        mixtures=_mixtures(findings),
        artefacts=artefacts,
        relationships=relationships,
        **_run_facts(findings, provenance),
    )


def _show(value: Any, form: str) -> str:
    return "" if value is None or value != value else format(value, form)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _run_facts(findings: Findings, provenance: Mapping[str, Any]) -> dict[str, Any]:
    clustering, layout = findings.clustering, findings.layout
    stopped = clustering.diagnostics.get("stopped")
    if stopped not in ("agreed", "imported", "interrupted"):
        stopped = "agreed" if clustering.converged else "max-time"
    rhats = (clustering.diagnostics.get("rhat") or {}).values()
    inputs = [
        item.get("path") or item.get("name") if isinstance(item, Mapping) else item
        for item in provenance.get("inputs") or ()
    ]
    suspect = findings.missingness.suspect if findings.missingness else np.zeros(layout.k)
    return {
        "n": len(clustering.names),
        "stopped": stopped,
        "chains": clustering.draws.labels.shape[0],
        "draws": clustering.draws.labels.shape[1],
        "worst_rhat": max(filter(None, rhats), default=None),
        "k_interval": chains.k_interval(findings.traces["k"]),
        "sure": SURE,
        "unsure": int((clustering.certainty < SURE).sum()),
        "suspects": [layout.ids[a] for a in layout.leaves if suspect[a]],
        # Base names only: the page is sent to others.
        "inputs": [PurePath(path).name for path in inputs if path],
        "versions": {"finedeme": __version__} | dict(provenance.get("versions") or {}),
    }


def _map_data(scene: HeatMap) -> dict[str, Any]:
    tracks = scenes.plain_side("Label", [track.name for track in scene.tracks])
    sides = {"rows": scene.rows, "columns": scene.columns, "tracks": tracks}
    data: dict[str, Any] = {
        key: side._asdict() | {"edges": side.edges.tolist(), "grouped": side.grouped}
        for key, side in sides.items()
    }
    means = None if scene.row_means is None else scene.row_means.tolist()
    colours = {"low": scene.low, "high": scene.high, "title": scene.title}
    return data | colours | {"block": scene.block, "rowMeans": means}


def _tree_data(layout: Layout) -> dict[str, Any]:
    first, last = layout.spans.T
    return {
        "k": layout.k,
        "merges": layout.tree.merges.tolist(),
        "spans": layout.spans.tolist(),
        "sizes": (layout.edges[last + 1] - layout.edges[first]).tolist(),
        "names": [abridge(name, 200) for name in layout.names],
        "support": [f"{support:.2f}" for support in layout.tree.support],
        "ids": [layout.ids[a] for a in layout.leaves],
    }


def _strips(findings: Findings) -> dict[float, list[tuple[int, int, str]]]:
    """For each multiple of c, the stretches of the heat map's order that share a group."""
    strips = {}
    for factor, labels in {1: findings.clustering.labels, **findings.inflated}.items():
        ordered = labels[findings.layout.samples].tolist()
        number = {group: index for index, group in enumerate(dict.fromkeys(ordered))}
        starts = np.flatnonzero(np.diff(ordered, prepend=-1)).tolist()
        strips[factor] = [
            (start, end, scenes.COLOURS[number[ordered[start]] % len(scenes.COLOURS)])
            for start, end in zip(starts, [*starts[1:], len(ordered)], strict=True)
        ]
    return strips


def _mixtures(findings: Findings) -> list[tuple[int, list[tuple[int, float]], float]]:
    """Each target with its sources, largest first, and its misfit."""
    if findings.mixtures is None:
        return []
    weights, misfit = findings.mixtures
    found = []
    for target in findings.layout.leaves:
        row = weights[target]
        sources = np.argsort(-row)[: (row >= SMALLEST_SOURCE).sum()]
        found.append((target, [(source, row[source]) for source in sources], misfit[target]))
    return found

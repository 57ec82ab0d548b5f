"""The numbers that the page's script draws. `scripts/result/types.d.ts` describes them."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import matplotlib
import numpy as np

from finedeme.analysis.inflation import cross_table
from finedeme.analysis.profiles import sample_profiles
from finedeme.data.arrays import Floats, Ints
from finedeme.plotting.heat_maps import HeatMap, Side
from finedeme.plotting.styles import label_categories, population_colours, sample_colours
from finedeme.reporting.result.findings import QUANTITIES, Findings
from finedeme.reporting.table import Table

PROFILE_CELLS = 400_000
"""Past this many samples x populations, a sample's profile keeps only its closest sources."""
PCA_CELLS = 1_000_000
TRACE_POINTS = 2000
PLOTTED_PAIRS = 8000
_BLANK = 65535
_GRID = 30_000
"""Steps across the map, in which outlines are given."""


def page_data(
    findings: Findings, maps: Mapping[str, HeatMap], tables: Mapping[str, Table], k: int | None
) -> dict[str, Any]:
    pca, components = findings.components, components_shown(findings)
    return {
        "samples": _samples(findings),
        "tree": _tree(findings) | {"cut": k or findings.layout.k},
        "profiles": _profiles(findings),
        "heatMaps": {name: _heat_map(heat_map) for name, heat_map in maps.items()},
        "pca": {
            "scores": _rounded(pca.scores.T[:components]),
            "titles": list(map(pca.title, range(components))),
        },
        "traces": _traces(findings),
        "inflated": _inflated(findings),
        "map": _map(findings),
        "pairs": _pairs(findings, tables["geography"]) if "geography" in tables else None,
    }


def components_shown(findings: Findings) -> int:
    samples, components = findings.components.scores.shape
    return min(components, max(2, PCA_CELLS // samples))


def _rounded(values: Floats) -> Floats:
    """To between four and five significant digits, which empties a byte of each."""
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    return ((bits + np.uint32(0x80)) & np.uint32(0xFFFFFF00)).view(np.float32)


def _samples(findings: Findings) -> dict[str, Any]:
    layout, index = findings.layout, findings.index
    palette, shade = np.unique(sample_colours(layout), return_inverse=True)
    number = {label: i for i, label in enumerate(layout.label_order)}
    disputed = findings.clustering.diagnostics.get("disputed") or ()
    placed = sorted(findings.placed, key=index.__getitem__)
    sets = {"unsure": findings.unsure, "disputed": disputed, "held-out": placed}
    for d, division in enumerate(findings.quality.local_divisions, 1):
        sets |= {f"division-{d}-{g}": group for g, group in enumerate(division.groups, 1)}
    return {
        "names": findings.names,
        "order": layout.samples,
        "population": findings.labels,
        "certainty": findings.clustering.certainty,
        "runnerUp": findings.runners_up[0],
        "withRunnerUp": findings.runners_up[1],
        "missing": findings.coancestry.missingness,
        "position": layout.positions,
        "palette": palette.tolist(),
        "shade": shade,
        "labelNames": layout.label_order,
        "label": np.array([number[label] for label in layout.labels], int),
        "categories": [category._asdict() for category in label_categories(layout)],
        "sets": {key: [index[n] for n in names if n in index] for key, names in sets.items()},
        "relations": [pair[:4] for pair in findings.relations],
        "leftOut": list(findings.quality.set_aside.items()),
    }


def _tree(findings: Findings) -> dict[str, Any]:
    layout, evidence = findings.layout, findings.clustering.evidence
    branches = layout.branches(np.arange(layout.k + 1))
    return {
        "k": layout.k,
        "merges": layout.tree.merges.tolist(),
        "leaves": layout.leaves,
        "edges": layout.edges,
        "spans": layout.spans.tolist(),
        "heights": branches.height,
        "ids": layout.ids,
        "titles": layout.titles,
        "captions": [layout.caption(node, 120) for node in range(len(layout.spans))],
        "colours": population_colours(layout),
        "support": layout.tree.support,
        "outside": layout.tree.outside,
        "gradients": layout.gradients,
        "doubts": findings.doubts,
        "verdicts": layout.verdicts,
        "notes": layout.fork_notes,
        "blocks": evidence.blocks if evidence else 0,
        "forks": [fork._asdict() for fork in evidence.forks] if evidence else [],
    }


def _profiles(findings: Findings) -> dict[str, Any]:
    """Each sample's sources, by how much more it copies from them than the mean sample does."""
    shares = sample_profiles(findings.coancestry, findings.labels)
    means = shares.mean(axis=0, dtype=float)
    width = min(shares.shape[1], max(1, PROFILE_CELLS // len(shares)))
    sources = np.argsort(-shares / np.where(means > 0, means, 1), axis=1, kind="stable")[:, :width]
    return {
        "donors": findings.coancestry.donors,
        "means": means,
        "width": width,
        "sources": sources,
        "shares": _rounded(np.take_along_axis(shares, sources, axis=1)),
    }


def _heat_map(heat_map: HeatMap) -> dict[str, Any]:
    """Values are rounded to a decimal step that is too fine to see in the range of colours."""
    values = heat_map.values.astype(float)
    least = float(np.nanmin(values, initial=heat_map.low))
    most = float(np.nanmax(values, initial=heat_map.high))
    steps = 1000 if values.size < 500_000 else 100
    fine = np.floor(np.log10((heat_map.high - heat_map.low) / steps))
    exponent = int(max(fine, np.ceil(np.log10((most - least) / (_BLANK - 2)))))
    offset = np.floor(least / 10.0**exponent)
    codes = np.nan_to_num(np.rint(values / 10.0**exponent) - offset, nan=_BLANK)

    def side(side: Side) -> dict[str, Any]:
        donors = side is heat_map.rows and heat_map.row_means is not None
        kind = "donors" if donors else "samples" if side.grouped else "populations"
        return {"title": side.title, "kind": kind, "length": len(side.names)}

    return {
        "title": heat_map.title,
        "codes": codes.astype(np.uint16),
        "offset": offset,
        "exponent": exponent,
        "shape": values.shape,
        "block": heat_map.block,
        "sampled": heat_map.sampled,
        "rows": side(heat_map.rows),
        "columns": side(heat_map.columns),
        "low": heat_map.low,
        "high": heat_map.high,
        "palette": matplotlib.colormaps[heat_map.palette](np.arange(256), bytes=True),
        "rowMeans": heat_map.row_means,
    }


def _traces(findings: Findings) -> list[dict[str, Any]]:
    found = []
    for name, trace in findings.traces.items():
        if np.ptp(trace):
            title = QUANTITIES[name]
            if name == "log_posterior":
                trace, title = trace - trace.max(), f"{title}, less its best"
            values = trace[:, :: ceil(trace.size / TRACE_POINTS)].astype(float)
            found.append({"title": title, "chains": len(trace), "values": values})
    return found


def _inflated(findings: Findings) -> list[dict[str, Any]]:
    """For each multiple of c, each sample's group, and the population that leads each group."""

    def leaders(other: Ints) -> Ints:
        shared = cross_table(findings.labels, other)
        first = shared.argmax(axis=0)
        return np.where(shared.argmax(axis=1)[first] == np.arange(len(first)), first, -1)

    partitions = {1: findings.labels, **findings.inflated}
    return [{"factor": by, "groups": p, "leaders": leaders(p)} for by, p in partitions.items()]


def _map(findings: Findings) -> dict[str, Any] | None:
    if (region := findings.region) is None:
        return None
    corner = np.array([region.west, region.north])
    scale = _GRID / (np.array([region.east, region.south]) - corner)

    def outlines(shapes: list[Floats]) -> dict[str, Ints]:
        points = np.rint((np.concatenate([np.empty((0, 2)), *shapes]) - corner) * scale)
        steps = np.diff(points.astype(int), axis=0, prepend=0)
        return {"steps": steps, "lengths": np.array(list(map(len, shapes)), int)}

    return {
        "bounds": [region.west, region.east, region.south, region.north],
        "aspect": region.aspect,
        "grid": _GRID,
        "longitude": region.places[:, 0],
        "latitude": region.places[:, 1],
        "layers": list(map(outlines, region.layers)),
        "rivers": outlines(region.rivers),
    }


def _pairs(findings: Findings, means: Table) -> dict[str, Any]:
    plotted = {key: values[:PLOTTED_PAIRS] for key, values in findings.pairs._asdict().items()}
    return plotted | {"means": means.rows}

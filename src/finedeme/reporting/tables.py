"""The report's tables, each shown on the page and written as a TSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from finedeme.analysis.relationships import COMPONENTS
from finedeme.data.arrays import Array
from finedeme.reporting import artefacts, chains
from finedeme.reporting.findings import Findings
from finedeme.reporting.layout import Layout
from finedeme.storage.files import atomic_write

TEXT = "s"


class Table(NamedTuple):
    columns: Sequence[tuple[str, str]]
    """Each column's heading, and its format on the page."""
    rows: Sequence[Sequence[Any]]
    """None and NaN are blank."""


def _table(columns: dict[str, str], rows: Iterable[Sequence[Any]]) -> Table:
    return Table(list(columns.items()), list(rows))


def _matrix(corner: str, rows: Sequence[str], columns: Sequence[str], values: Array) -> Table:
    cells = [[name, *row] for name, row in zip(rows, values.tolist(), strict=True)]
    return Table([(corner, TEXT), *((name, "g") for name in columns)], cells)


def write_table(path: Path, table: Table, *, as_typed: bool = False) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe, unless `as_typed`."""

    def cell(value: Any) -> str:
        if isinstance(value, str):
            formula = value.lstrip().startswith(("=", "+", "-", "@"))
            return f"'{value}" if formula and not as_typed else value
        if value is None or value != value:
            return ""
        return f"{value:.6g}" if -1e4 < value < 1e4 else f"{value:.2f}".removesuffix(".00")

    with atomic_write(path) as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(cell(heading) for heading, _ in table.columns)
        writer.writerows(map(cell, row) for row in table.rows)


def group_id(number: int) -> str:
    return f"G{number + 1}"


def assignments_at(layout: Layout, k: int) -> Table:
    rows = zip(layout.clustering.names, map(group_id, layout.groups(k)), strict=True)
    return _table({"sample": TEXT, "population": TEXT}, rows)


def all_tables(findings: Findings, k: int | None) -> dict[str, Table | None]:
    """By file name. None where the run has no such table."""
    layout = findings.layout
    ids = [layout.ids[a] for a in layout.leaves]
    donors = findings.coancestry.donors
    square = np.ix_(layout.leaves, layout.leaves)
    averages = findings.averages[layout.leaves if donors else square]
    return {
        "left-out": _table({"sample": TEXT, "reason": TEXT}, findings.coancestry.set_aside.items()),
        "population-coancestry": _matrix("recipient", ids, donors or ids, averages),
        "populations": _populations(layout),
        "samples": _samples(findings, k),
        "labels": _labels(layout),
        "tree": _tree(layout),
        "convergence": _convergence(findings),
        "chains": _chains(findings),
        "k-distribution": _k_distribution(findings),
        "inflation": _inflation(findings),
        "inflation-populations": _fates(findings),
        "pca": _pca(findings),
        "distances": _matrix("population", ids, ids, findings.distances[square]),
        "mixtures": _mixtures(findings),
        "relatives": _relatives(findings),
        "missingness": _missingness(findings),
    }


def _populations(layout: Layout) -> Table:
    def row(a: int) -> Sequence[Any]:
        certainty = layout.clustering.certainty[layout.members(a)]
        figures = certainty.mean(), certainty.min(), layout.tree.support[a]
        return layout.ids[a], layout.names[a], layout.sizes[a], *figures

    columns = {"population": TEXT, "name": TEXT, "size": "d"}
    columns |= dict.fromkeys(("certainty", "lowest certainty", "support"), ".2f")
    return _table(columns, map(row, layout.leaves))


def _samples(findings: Findings, k: int | None) -> Table:
    layout, clustering = findings.layout, findings.clustering
    columns: dict[tuple[str, str], Any] = {
        ("sample", TEXT): clustering.names,
        ("population", TEXT): [layout.ids[a] for a in clustering.labels],
        ("label", TEXT): layout.labels or None,
        (f"group at K = {k}", TEXT): None if k is None else list(map(group_id, layout.groups(k))),
        ("certainty", ".2f"): clustering.certainty,
        ("missing", ".1%"): findings.coancestry.missingness,
    }
    known = {column: values for column, values in columns.items() if values is not None}
    return Table(list(known), [[values[i] for values in known.values()] for i in layout.samples])


def _labels(layout: Layout) -> Table | None:
    if not layout.labels:
        return None
    row = {label: number for number, label in enumerate(layout.label_order)}
    counts = np.zeros((len(row), layout.k), dtype=int)
    places = layout.place[layout.clustering.labels]
    np.add.at(counts, (np.array([row[label] for label in layout.labels]), places), 1)
    return _matrix("label", layout.label_order, [layout.ids[a] for a in layout.leaves], counts)


def _tree(layout: Layout) -> Table:
    ids = [layout.ids[a] for a in layout.leaves]

    def rows() -> Iterator[Sequence[Any]]:
        for number, pair in reversed(list(enumerate(layout.tree.merges))):
            sides = (" ".join(ids[first : last + 1]) for first, last in layout.spans[pair])
            yield layout.k - number, *sides, layout.tree.support[layout.k + number]

    return _table({"apart from K": "d", "first": TEXT, "second": TEXT, "support": ".2f"}, rows())


def _convergence(findings: Findings) -> Table:
    rhat, ess = (findings.clustering.diagnostics.get(key) or {} for key in ("rhat", "ess"))

    def row(name: str, trace: Array) -> Sequence[Any]:
        if np.ptp(trace) == 0:
            return chains.QUANTITIES[name], None, None, "the same in every draw"
        return chains.QUANTITIES[name], rhat.get(name), ess.get(name), ""

    columns = {"quantity": TEXT, "R-hat": "#.4g", "effective draws": ",.0f", "note": TEXT}
    return _table(columns, (row(*item) for item in findings.traces.items()))


def _chains(findings: Findings) -> Table:
    draws, k = findings.clustering.draws, findings.traces["k"]
    columns = {"chain": "d", "draws": "d", "mean K": ".2f", "mean log posterior": ",.1f"}
    columns |= {"best log posterior": ",.1f", "split R-hat": "#.4g"}
    rows = (
        (
            number + 1,
            len(trace),
            k[number].mean(),
            trace.mean(),
            trace.max(),
            chains.split_rhat(trace),
        )
        for number, trace in enumerate(draws.log_posterior)
    )
    return _table(columns, rows)


def _k_distribution(findings: Findings) -> Table:
    k = findings.traces["k"]
    values, counts = np.unique(k, return_counts=True)
    rows = zip(values, counts, counts / k.size, strict=True)
    return _table({"K": "d", "draws": "d", "share": ".1%"}, rows)


def _inflation(findings: Findings) -> Table:
    layout = findings.layout

    def row(factor: float) -> Sequence[Any]:
        other = findings.inflated[factor]
        k = len(np.unique(other))
        cut = layout.groups(int(np.clip(k, layout.fewest, layout.k)))
        held = sum(fate.word == "holds" for fate in findings.fates[factor])
        cuts = range(min(k, layout.k), layout.fewest, -1)
        main = next(
            (n for n in cuts if artefacts.stay_apart(layout.groups(n), other)), layout.fewest
        )
        return factor, k, held, main, artefacts.adjusted_rand(cut, other)

    columns = {"c times": "g", "K": "d", "populations that hold": "d"}
    columns |= {"main groups that hold": "d"}
    return _table(columns | {"agreement with the tree": ".2f"}, map(row, findings.inflated))


def _fates(findings: Findings) -> Table | None:
    layout = findings.layout
    if not findings.fates:
        return None

    def words(fate: artefacts.Fate) -> str:
        partners = [layout.ids[a] for a in sorted(fate.partners, key=lambda a: layout.place[a])]
        if len(partners) > 6:
            partners[5:] = [f"and {len(partners) - 5} more"]
        return f"merges with {', '.join(partners)}" if partners else fate.word

    columns = {"population": TEXT, "name": TEXT} | {f"at {by:g}c": TEXT for by in findings.fates}
    rows = (
        (layout.ids[a], layout.names[a], *(words(fates[a]) for fates in findings.fates.values()))
        for a in layout.leaves
    )
    return _table(columns, rows)


def _pca(findings: Findings) -> Table:
    pca = findings.components
    titles = [pca.title(component) for component in range(COMPONENTS)]
    return _matrix("sample", findings.clustering.names, titles, pca.scores)


def _mixtures(findings: Findings) -> Table | None:
    if findings.mixtures is None:
        return None
    layout = findings.layout
    ids = [layout.ids[a] for a in layout.leaves]
    weights, misfit = findings.mixtures
    values = np.column_stack([weights[:, layout.leaves], misfit])[layout.leaves]
    return _matrix("target", ids, [*ids, "misfit"], values)


def _relatives(findings: Findings) -> Table:
    layout, names = findings.layout, findings.clustering.names
    home = {name: layout.ids[a] for name, a in zip(names, findings.clustering.labels, strict=True)}
    ranked = sorted(findings.close_pairs.items(), key=lambda item: -item[1])
    ratios = {tuple(sorted((names[a], names[b]))): ratio for (a, b), ratio in ranked}
    known = {tuple(sorted(pair[:2])): pair[2:] for pair in findings.coancestry.related}
    rows = (
        (
            *pair,
            " and ".join(dict.fromkeys(home.get(name, "left out") for name in pair)),
            *known.get(pair, ("high coancestry", None)),
            ratios.get(pair),
        )
        for pair in dict.fromkeys([*known, *ratios])
    )
    columns = dict.fromkeys(("first", "second", "population", "sign"), TEXT)
    return _table(columns | {"kinship": ".3f", "coancestry ratio": ".1f"}, rows)


def _missingness(findings: Findings) -> Table | None:
    if findings.missingness is None:
        return None
    layout = findings.layout
    inside, outside, suspect = findings.missingness
    columns = {"population": TEXT, "name": TEXT, "missing": ".1%", "missing in the rest": ".1%"}
    rows = (
        (layout.ids[a], layout.names[a], inside[a], outside[a], "yes" if suspect[a] else "no")
        for a in sorted(layout.leaves, key=lambda a: -inside[a])
    )
    return _table(columns | {"follows missingness": TEXT}, rows)

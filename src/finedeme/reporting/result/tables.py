"""The tables of populations and samples, and of how they relate."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from finedeme.analysis.geography import by_distance
from finedeme.plotting.heat_maps import mean_chunks
from finedeme.plotting.layout import Layout
from finedeme.reporting.result import check_tables
from finedeme.reporting.result.findings import Findings
from finedeme.reporting.table import LABEL, POPULATION, SAMPLE, TEXT, Table

_BASES = {
    "pairs": "likeness within",
    "outside": "likeness to others",
    "small": "own drift",
    "graph": "links within",
}


def assignments_at(layout: Layout, k: int) -> Table:
    rows = zip(layout.clustering.names, _group_ids(layout, k), strict=True)
    return Table.of({"sample": SAMPLE, "population": TEXT}, rows)


def _group_ids(layout: Layout, k: int) -> list[str]:
    return [f"G{number + 1}" for number in layout.groups(k)]


def all_tables(findings: Findings, k: int | None) -> dict[str, Table]:
    """Those that this result has, by file name."""
    layout, donors = findings.layout, findings.coancestry.donors
    ids, square = layout.leaf_ids, np.ix_(layout.leaves, layout.leaves)
    averages = mean_chunks(findings.coancestry, layout)[layout.leaves if donors else square]
    pca = findings.components
    titles = [pca.title(component) for component in range(len(pca.explained))]
    distances = findings.distances.values[square]
    tables = {
        "populations": _populations(findings),
        "samples": _samples(findings, k),
        "labels": _labels(layout),
        "tree": _tree(layout),
        "tests": _tests(layout),
        "population-coancestry": Table.of_matrix(
            ("recipient", POPULATION), ids, donors or ids, averages
        ),
        "pca": Table.of_matrix(("sample", SAMPLE), findings.names, titles, pca.scores),
        "distances": Table.of_matrix(("population", POPULATION), ids, ids, distances),
        "mixtures": _mixtures(findings),
        "fst": _fst(findings),
        "diversity": _diversity(findings),
        "geography": _geography(findings),
        **check_tables.of_chains(findings),
        **check_tables.of_quality(findings),
    }
    return {name: table for name, table in tables.items() if table is not None}


def _populations(findings: Findings) -> Table:
    layout = findings.layout

    def row(a: int) -> Sequence[Any]:
        certainty = layout.clustering.certainty[layout.members(a)]
        figures = certainty.mean(), certainty.min(), layout.tree.support[a]
        doubts = "; ".join(findings.doubts[a])
        return layout.ids[a], layout.names[a], layout.sizes[a], *figures, doubts

    columns = {"population": POPULATION, "name": TEXT, "size": "d"}
    columns |= dict.fromkeys(("certainty", "lowest certainty", "support"), ".2f")
    return Table.of(columns | {"doubts": TEXT}, map(row, layout.leaves))


def _samples(findings: Findings, k: int | None) -> Table:
    layout, names = findings.layout, findings.names
    runner_up, share = findings.runners_up
    places = np.array([findings.coordinates.get(name, (np.nan, np.nan)) for name in names]).T
    later = ["yes" if name in findings.placed else "no" for name in names]
    table = Table.of_columns(
        {
            ("sample", SAMPLE): names,
            ("population", POPULATION): [layout.ids[a] for a in findings.labels],
            ("label", LABEL): layout.labels or None,
            (f"group at K = {k}", TEXT): None if k is None else _group_ids(layout, k),
            ("certainty", ".2f"): findings.clustering.certainty,
            ("missing", ".1%"): findings.coancestry.missingness,
            ("runner-up", POPULATION): [layout.ids[a] if a >= 0 else "" for a in runner_up],
            ("with runner-up", ".2f"): np.where(runner_up >= 0, share, np.nan),
            ("placed afterwards", TEXT): later if findings.placed else None,
            ("place on gradient", ".2f"): layout.positions if layout.gradients else None,
            ("latitude", "g"): places[0] if findings.region else None,
            ("longitude", "g"): places[1] if findings.region else None,
        }
    )
    return Table(table.columns, [table.rows[i] for i in layout.samples])


def _labels(layout: Layout) -> Table | None:
    if not layout.labels:
        return None
    row = {label: number for number, label in enumerate(layout.label_order)}
    counts = np.zeros((len(row), layout.k), dtype=int)
    places = layout.place[layout.clustering.labels]
    np.add.at(counts, (np.array([row[label] for label in layout.labels]), places), 1)
    return Table.of_matrix(("label", LABEL), layout.label_order, layout.leaf_ids, counts)


def _tree(layout: Layout) -> Table:
    evidence = layout.clustering.evidence
    columns = {"apart from K": "d", "first": TEXT, "second": TEXT, "support": ".2f"}
    if evidence:
        columns |= {"verdict": TEXT, "p": ".2g", "blocks for": "d", "of": "d"}
        columns |= {"strongest block": ".0%"}

    def rows() -> Iterator[Sequence[Any]]:
        for number, pair in reversed(list(enumerate(layout.tree.merges))):
            sides = (" ".join(layout.leaf_ids[a : b + 1]) for a, b in layout.spans[pair])
            row: list[Any] = [layout.k - number, *sides, layout.tree.support[layout.k + number]]
            if evidence:
                fork = evidence.forks[number]
                row += [layout.verdicts[number], fork.p_value, fork.supporting, evidence.blocks]
                row += [fork.strongest_share]
            yield row

    return Table.of(columns, rows())


def _tests(layout: Layout) -> Table | None:
    if (evidence := layout.clustering.evidence) is None:
        return None
    rows = (
        (
            " ".join(layout.ids[a] for a in sorted(group.populations, key=layout.place.item)),
            group.size,
            _BASES[group.basis],
            group.p_value,
            "left whole" if group.c is None and group.basis != "graph" else "divided",
            group.c,
        )
        for group in evidence.groups
    )
    columns = {"populations": TEXT, "samples": ",d", "tested on": TEXT}
    return Table.of(columns | {"p": ".2g", "outcome": TEXT, "c": ".3g"}, rows)


def _mixtures(findings: Findings) -> Table | None:
    if (found := findings.mixtures) is None:
        return None
    layout = findings.layout
    ids, leaves = layout.leaf_ids, layout.leaves
    values = np.column_stack([found.weights[:, leaves], found.misfit])[leaves]
    table = Table.of_matrix(("target", POPULATION), ids, [*ids, "misfit"], values)
    words = np.where(found.intermediate[leaves], "yes", "no").tolist()
    rows = [[*row, word] for row, word in zip(table.rows, words, strict=True)]
    return Table([*table.columns, ("intermediate", TEXT)], rows)


def _fst(findings: Findings) -> Table | None:
    layout = findings.layout
    if findings.diversity is None or layout.k < 2:
        return None
    first, second = (layout.leaves[places] for places in np.triu_indices(layout.k, 1))
    ids, fst = np.array(layout.ids), findings.diversity.fst
    return Table.of_columns(
        {
            ("first", POPULATION): ids[first],
            ("second", POPULATION): ids[second],
            ("Fst", ".4f"): fst.value[first, second],
            ("low", ".4f"): fst.low[first, second],
            ("high", ".4f"): fst.high[first, second],
        }
    )


def _diversity(findings: Findings) -> Table | None:
    if (found := findings.diversity) is None:
        return None
    layout = findings.layout
    columns = {"population": POPULATION, "name": TEXT, "samples": ",d", "Ho": ".4f", "He": ".4f"}
    columns |= dict.fromkeys(("Fis", "Fis low", "Fis high"), ".3f")
    figures = found.sizes, found.observed, found.expected, *found.fis
    rows = ((layout.ids[a], layout.names[a], *(each[a] for each in figures)) for a in layout.leaves)
    return Table.of(columns, rows)


def _geography(findings: Findings) -> Table | None:
    if findings.region is None or not np.any(findings.pairs.km):
        return None
    first, second, km, similarity = findings.pairs
    same = findings.labels[first] == findings.labels[second]
    rows = (
        (kind, *row)
        for kind, chosen in (("same population", same), ("different populations", ~same))
        for row in by_distance(km[chosen], similarity[chosen], km.max())
    )
    return Table.of({"pairs in": TEXT, "km": ",.0f", "similarity": ".4f", "pairs": ",d"}, rows)

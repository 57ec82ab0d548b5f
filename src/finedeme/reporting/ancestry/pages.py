"""ancestry.html and assign.html, each with its tables beside it."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.data.ancestry import SIGNIFICANT, Ancestry, Assignment, LocalAncestry
from finedeme.data.arrays import Ints
from finedeme.plotting.styles import distinct_colours
from finedeme.quality.survey import evenly
from finedeme.reporting.ancestry import findings
from finedeme.reporting.ancestry.tables import (
    NONE,
    ancestry_tables,
    assignment_tables,
    write_tracts,
)
from finedeme.reporting.frame import render
from finedeme.reporting.table import Table

MOST_PAINTED = 100
"""Targets whose chromosomes are drawn."""
MOST_CHROMOSOMES = 60
MOST_CURVES = 200


def write_ancestry(folder: Path, found: Ancestry) -> None:
    tables = ancestry_tables(found)
    shares = np.nan_to_num(found.proportions.value)
    main = np.nan_to_num(found.group_proportions.value).argmax(axis=1)[found.group_of]
    order = np.lexsort([-shares[np.arange(len(main)), main], found.group_of])
    colours = distinct_colours(len(found.sources))
    data: dict[str, Any] = {
        "names": found.names,
        "sources": found.sources,
        "colours": colours,
        "groups": found.groups,
        "groupOf": found.group_of,
        "order": order,
        "marked": found.unexplained,
        "shares": found.proportions._asdict(),
        "heterozygosity": found.heterozygosity and found.heterozygosity._asdict(),
        "painted": found.local and _painted(found.local, order),
        "curves": [
            {
                "group": date.group,
                "words": findings.date_in_words(date),
                "dated": date.generations is not None,
            }
            | dict(zip(("centimorgans", "covariance", "fitted"), date[5:], strict=True))
            for date in found.dates[:MOST_CURVES]
            if len(date.centimorgans)
        ],
    }
    context = {"found": found, "findings": findings, "colours": colours, "level": SIGNIFICANT}
    _write(
        folder,
        "ancestry",
        data,
        tables,
        context | {"painted": data["painted"], "curves": data["curves"]},
    )
    if found.local:
        write_tracts(folder / "tracts.tsv", found)


def _painted(local: LocalAncestry, order: Ints) -> dict[str, Any]:
    """The tracts of some targets, on the longest chromosomes."""
    targets = order[evenly(len(order), MOST_PAINTED)]
    spans = np.array([each.positions[[0, -1]] for each in local.chromosomes])
    longest = np.sort(np.argsort(spans[:, 0] - spans[:, 1], kind="stable")[:MOST_CHROMOSOMES])
    shown = np.isin(local.tracts.sample, targets) & np.isin(local.tracts.chromosome, longest)
    tracts = {name: column[shown] for name, column in local.tracts._asdict().items()}
    tracts["chromosome"] = np.searchsorted(longest, tracts["chromosome"])
    tracts |= {end: tracts[end] / 1e6 for end in ("start", "end")}
    names = [local.chromosomes[number].name for number in longest]
    return {
        "targets": targets,
        "chromosomes": names,
        "ends": spans[longest, 1] / 1e6,
        "tracts": tracts,
    }


def write_assignment(folder: Path, found: Assignment) -> None:
    chances = found.probabilities * ~np.isnan(found.p_values)[:, None]
    strangers = np.array([name is None for name in found.assigned])
    group_of = np.where(strangers, len(found.populations), chances.argmax(axis=1))
    colours = distinct_colours(len(found.populations))
    data = {
        "names": found.names,
        "sources": found.populations,
        "colours": colours,
        "groups": (*found.populations, NONE),
        "groupOf": group_of,
        "order": np.lexsort([-chances.max(axis=1), group_of]),
        "marked": strangers,
        "shares": {"value": chances},
    }
    context = {"found": found, "findings": findings, "colours": colours, "level": SIGNIFICANT}
    _write(
        folder,
        "assign",
        data,
        assignment_tables(found),
        context | {"placed": Counter(found.assigned)},
    )


def _write(
    folder: Path, name: str, data: dict[str, Any], tables: dict[str, Table], context: dict[str, Any]
) -> None:
    for stem, table in tables.items():
        table.write(folder / f"{stem}.tsv")
    template, script = f"ancestry/templates/{name}.html", f"ancestry/scripts/{name}.js"
    page = render(template, script=script, data=data, tables=tables, **context)
    (folder / f"{name}.html").write_text(page, encoding="utf-8")

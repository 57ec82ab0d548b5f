"""The tables of `ancestry` and `assign`, by the names of their files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from finedeme.data.ancestry import Ancestry, Assignment, Estimates
from finedeme.io.text.table import quote
from finedeme.reporting.table import TEXT, Table

NONE = "none"
_SHARE = ".3f"


def ancestry_tables(found: Ancestry) -> dict[str, Table]:
    verdicts = np.where(np.isnan(found.p_values), "", np.where(found.unexplained, "no", "yes"))
    tables = {
        "sources": Table.of_columns(
            {("source", TEXT): found.sources, ("donors", ","): found.donors}
        ),
        "ancestry": _proportions("sample", found.names, found.sources, found.proportions),
        "groups": _proportions("group", found.groups, found.sources, found.group_proportions),
        "fit": Table.of_columns(
            {
                ("sample", TEXT): found.names,
                ("group", TEXT): [found.groups[group] for group in found.group_of],
                ("explained", TEXT): verdicts,
                ("p_value", ".2g"): found.p_values,
            }
        ),
    }
    if found.hybrid_index and found.heterozygosity:
        headings = "hybrid_index index_low index_high heterozygosity het_low het_high"
        values = zip(headings.split(), (*found.hybrid_index, *found.heterozygosity), strict=True)
        numbers = {(heading, _SHARE): each.round(6) for heading, each in values}
        tables["hybrids"] = Table.of_columns({("sample", TEXT): found.names, **numbers})
    if found.local:
        columns = {"group": TEXT, "generations": ".1f", "low": ".1f", "high": ".1f"}
        columns |= {"samples": ",", "p_value": ".2g", "finding": TEXT}
        rows = (
            (*date[:4], size, date.p_value, "admixed" if date.generations else "no evidence")
            for date, size in zip(found.dates, np.bincount(found.group_of).tolist(), strict=True)
        )
        tables["dates"] = Table.of(columns, rows)
        tables["dating-curves"] = Table.of(
            {"group": TEXT, "centimorgans": ".1f", "covariance": ".3g", "fitted": ".3g"},
            ((date.group, *point) for date in found.dates for point in zip(*date[5:], strict=True)),
        )
    return tables


def _proportions(
    kind: str, names: Sequence[str], sources: Sequence[str], shares: Estimates
) -> Table:
    values = zip(("proportion", "low", "high"), shares, strict=True)
    return Table.of_columns(
        {
            (kind, TEXT): [name for name in names for _ in sources],
            ("source", TEXT): list(sources) * len(names),
            **{(heading, _SHARE): each.ravel().round(6) for heading, each in values},
        }
    )


def write_tracts(path: Path, found: Ancestry) -> None:
    """Row by row, as there may be millions."""
    assert found.local is not None
    places = [chromosome.name for chromosome in found.local.chromosomes]
    names, chromosomes, sources = (
        [*map(quote, each)] for each in (found.names, places, found.sources)
    )
    tracts, step = found.local.tracts, 1 << 16
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("sample\thaplotype\tchromosome\tstart\tend\tsource\tprobability\n")
        for at in range(0, len(tracts.sample), step):
            rows = zip(*(column[at : at + step].tolist() for column in tracts), strict=True)
            file.writelines(
                f"{names[n]}\t{h + 1}\t{chromosomes[c]}\t{start}\t{end}\t{sources[s]}\t{p:.3f}\n"
                for n, h, c, start, end, s, p in rows
            )


def assignment_tables(found: Assignment) -> dict[str, Table]:
    placed = np.array([name is not None for name in found.assigned])
    known = ~np.isnan(found.p_values)
    columns = {
        ("sample", TEXT): found.names,
        ("population", TEXT): [name or NONE for name in found.assigned],
        ("certainty", _SHARE): found.probabilities.max(axis=1) * placed,
        ("nearest", TEXT): np.where(known, found.nearest, ""),
        ("p_value", ".2g"): found.p_values,
        ("sites", ","): found.typed,
        ("placed_by", TEXT): np.where(found.by_haplotypes, "haplotypes", "alleles"),
    }
    chances = np.where(known[:, None], found.probabilities.round(6), np.nan)
    return {
        "assignments": Table.of_columns(columns),
        "probabilities": Table.of_matrix(("sample", TEXT), found.names, found.populations, chances),
    }

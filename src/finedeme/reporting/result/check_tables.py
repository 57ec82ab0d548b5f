"""The tables that say how far a result can be trusted: of the chains, and of the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from finedeme.analysis import inflation
from finedeme.clustering.convergence import LEAST_ESS, MOST_GAP, MOST_RHAT, rhat_by_chain
from finedeme.data.arrays import Array
from finedeme.quality.technical import MEASURES
from finedeme.quality.wording import listed
from finedeme.reporting.result.findings import QUANTITIES, Findings
from finedeme.reporting.table import POPULATION, SAMPLE, TEXT, Table

FAILED = "fails"


def of_chains(findings: Findings) -> dict[str, Table | None]:
    if not findings.sampled:
        return {}
    k = findings.traces["k"]
    values, counts = np.unique(k, return_counts=True)
    distribution = zip(values, counts, counts / k.size, strict=True)
    return {
        "convergence": _convergence(findings),
        "chains": _chains(findings),
        "k-distribution": Table.of({"K": "d", "draws": ",d", "share": ".1%"}, distribution),
        "inflation": _inflation(findings) if findings.inflated else None,
        "inflation-populations": _fates(findings) if findings.inflated else None,
    }


def of_quality(findings: Findings) -> dict[str, Table | None]:
    layout, quality = findings.layout, findings.quality
    measures = (
        (layout.ids[a], MEASURES.get(measure, measure), inside, outside)
        for a, measure, inside, outside in findings.followed
    )
    columns = {"population": POPULATION, "follows": TEXT, "its mean": ".4g", "the rest": ".4g"}
    return {
        "left-out": Table.of({"sample": SAMPLE, "reason": TEXT}, quality.set_aside.items()),
        "relatives": _relatives(findings),
        "local-divisions": _local_divisions(findings) if quality.local_divisions else None,
        "technical": Table.of(columns, measures) if findings.followed else None,
        "missingness": _missingness(findings),
    }


def _convergence(findings: Findings) -> Table:
    diagnostics = findings.clustering.diagnostics
    rhats, sizes = (diagnostics.get(key) or {} for key in ("rhat", "ess"))

    def row(name: str, trace: Array) -> Sequence[Any]:
        rhat, ess = rhats.get(name), sizes.get(name)
        if rhat is None or ess is None:
            return (
                QUANTITIES[name],
                None,
                None,
                None,
                "" if np.ptp(trace) else "the same in every draw",
            )
        faults = [f"R-hat above {MOST_RHAT}"] * (rhat > MOST_RHAT)
        faults += [f"fewer than {LEAST_ESS} effective draws"] * (ess < LEAST_ESS)
        return QUANTITIES[name], rhat, ess, None, _note(faults)

    rows = [row(*item) for item in findings.traces.items()]
    if (gap := diagnostics.get("coincidence_gap")) is not None:
        rows.append(
            ("Coincidence", None, None, gap, _note([f"above {MOST_GAP}"] * (gap > MOST_GAP)))
        )
    columns = {"quantity": TEXT, "R-hat": "#.4g", "effective draws": ",.0f", "gap": ".3f"}
    return Table.of(columns | {"note": TEXT}, rows)


def _note(faults: list[str]) -> str:
    return f"{FAILED}: {listed(faults)}" if faults else "passes"


def _chains(findings: Findings) -> Table:
    heights, k = findings.clustering.draws.log_posterior, findings.traces["k"]
    return Table.of_columns(
        {
            ("chain", "d"): range(1, len(k) + 1),
            ("draws", ",d"): [k.shape[1]] * len(k),
            ("mean K", ".2f"): k.mean(axis=1),
            ("mean log posterior", ",.1f"): heights.mean(axis=1),
            ("best log posterior", ",.1f"): heights.max(axis=1),
            ("split R-hat", "#.4g"): findings.clustering.diagnostics.get("rhat_by_chain")
            or rhat_by_chain(heights),
        }
    )


def _inflation(findings: Findings) -> Table:
    layout = findings.layout

    def row(factor: float) -> Sequence[Any]:
        other = findings.inflated[factor]
        k = len(np.unique(other))
        cut = layout.groups(int(np.clip(k, layout.fewest, layout.k)))
        held = sum(fate.word == "holds" for fate in findings.fates[factor])
        cuts = range(min(k, layout.k), layout.fewest, -1)
        main = next(
            (n for n in cuts if inflation.stay_apart(layout.groups(n), other)), layout.fewest
        )
        return factor, k, held, main, inflation.adjusted_rand(cut, other)

    columns = {"c times": "g", "K": "d", "populations that hold": "d", "main groups that hold": "d"}
    return Table.of(columns | {"agreement with the tree": ".2f"}, map(row, findings.inflated))


def _fates(findings: Findings) -> Table:
    layout = findings.layout

    def words(fate: inflation.Fate) -> str:
        partners = [layout.ids[a] for a in sorted(fate.partners, key=layout.place.item)]
        return f"merges with {listed(partners, 6)}" if partners else fate.word

    columns = {"population": POPULATION, "name": TEXT}
    rows = (
        (layout.ids[a], layout.names[a], *(words(fates[a]) for fates in findings.fates.values()))
        for a in layout.leaves
    )
    return Table.of(columns | {f"at {by:g}c": TEXT for by in findings.fates}, rows)


def _relatives(findings: Findings) -> Table:
    def home(name: str) -> str:
        sample = findings.index.get(name)
        return "left out" if sample is None else findings.layout.ids[findings.labels[sample]]

    rows = (
        (*pair[:2], " and ".join(dict.fromkeys(map(home, pair[:2]))), *pair[2:6])
        for pair in findings.relations
    )
    columns = {"first": SAMPLE, "second": SAMPLE, "population": TEXT, "sign": TEXT}
    return Table.of(columns | {"kinship": ".3f", "coancestry ratio": ".1f", "handling": TEXT}, rows)


def _local_divisions(findings: Findings) -> Table:
    """A row for each sample and for each locus, so that either can be picked out."""
    rows: list[Sequence[Any]] = []
    for number, division in enumerate(findings.quality.local_divisions, 1):
        for group, members in enumerate(division.groups, 1):
            rows += [(number, group, name, "") for name in members]
        rows += [(number, None, "", locus) for locus in division.loci]
    return Table.of({"division": "d", "group": "d", "sample": SAMPLE, "locus": TEXT}, rows)


def _missingness(findings: Findings) -> Table | None:
    if (missing := findings.coancestry.missingness) is None:
        return None
    layout = findings.layout
    sums, others = np.bincount(findings.labels, missing), len(missing) - layout.sizes
    inside, outside = sums / layout.sizes, (sums.sum() - sums) / np.where(others, others, np.nan)
    follows = {each.population for each in findings.followed if each.measure == "missingness"}
    columns = {"population": POPULATION, "name": TEXT, "missing": ".1%"}
    rows = (
        (layout.ids[a], layout.names[a], inside[a], outside[a], "yes" if a in follows else "no")
        for a in sorted(layout.leaves, key=lambda a: -inside[a])
    )
    return Table.of(columns | {"missing in the rest": ".1%", "follows missingness": TEXT}, rows)

"""The text files of a result folder."""

import dataclasses
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from finedeme.clustering.result import Clustering, Draws
from finedeme.data.coancestry import Coancestry
from finedeme.io.text.matrix import write_matrix
from finedeme.io.text.samples import population_id
from finedeme.io.text.table import quote
from finedeme.io.text.xml import State, write_xml
from finedeme.storage.files import FilePath, atomic_write
from finedeme.version import __version__
from finedeme.workflow.folder import write_json
from finedeme.workflow.result import Result
from finedeme.workflow.store import COUNTS, DRAWS, LENGTHS, SUMMARY, describe_matrix

MATRIX_FILES = (COUNTS, LENGTHS, SUMMARY)
CLUSTERING_FILES = ("assignments.tsv", DRAWS, "tree.nwk", "mcmc.xml", "tree.xml")
_LIBRARIES = ("numpy", "scipy", "numba", "arviz_stats", "cyvcf2", "distributed")


def provenance(inputs: Sequence[Path], timings: dict[str, float]) -> dict[str, Any]:
    """`versions` has the libraries that this process has used."""
    used = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    versions = {"finedeme": __version__, "python": platform.python_version(), **used}
    return {
        "inputs": [str(path) for path in inputs],
        "versions": {name: version for name, version in versions.items() if version},
        "timings": {name: round(seconds, 3) for name, seconds in timings.items()},
    }


def export_matrix(counts: FilePath, lengths: FilePath, matrix: Coancestry) -> None:
    write_matrix(counts, matrix.names, matrix.counts, c=matrix.c, donors=matrix.donors)
    if matrix.lengths is not None:
        write_matrix(lengths, matrix.names, matrix.lengths, donors=matrix.donors)


def write_summary(
    folder: Path, matrix: Coancestry, findings: dict[str, Any], rest: dict[str, Any]
) -> None:
    fitted = {name: matrix.details[name] for name in ("ne", "mu") if name in matrix.details}
    head = {"n": len(matrix.names), "c": matrix.c} | fitted | findings
    write_json(folder / SUMMARY, head | rest | describe_matrix(matrix))


def summarise_result(folder: Path, result: Result) -> None:
    clustering = result.clustering
    chains, draws = clustering.draws.log_posterior.shape
    findings = {
        "c": clustering.model.c,
        "k": result.k,
        "profile_score": result.profile_score,
        "converged": result.converged,
        "seed": clustering.seed,
        "f": clustering.f,
        "delta": clustering.delta,
        "chains": chains,
        "draws": draws,
        "diagnostics": clustering.diagnostics,
        "model": dataclasses.asdict(clustering.model),
    }
    rest = result.provenance | {"labels": result.groups}
    write_summary(folder, result.coancestry, findings, rest)


def write_assignments(path: Path, result: Result) -> None:
    columns = {
        "sample": list(map(quote, result.names)),
        "population": list(result.assignments.values()),
        "certainty": [f"{value:.4f}" for value in result.certainty],
        "concordant": [population_id(a) for a in result.clustering.concordant.tolist()],
    }
    if result.groups:
        columns["label"] = [quote(result.groups.get(name, "")) for name in result.names]
    with atomic_write(path) as file:
        for row in (columns, *zip(*columns.values(), strict=True)):
            file.write("\t".join(row) + "\n")


def states_of(draws: Draws) -> list[State]:
    """Every draw, one chain after another."""
    flat = (array.reshape(-1, *array.shape[2:]) for array in draws)
    return [State(*state) for state in zip(*flat, strict=True)]


def header_of(clustering: Clustering, data: FilePath) -> dict[str, Any]:
    return {"c": clustering.model.c, "alpha": clustering.model.alpha, "data": str(data)}


def best_state(result: Result) -> State:
    from finedeme.clustering.posterior import score

    found = result.clustering
    at_best = dataclasses.replace(found.model, f=found.f, delta=found.delta)
    posterior = score(result.coancestry, found.labels, at_best)
    return State(found.labels, posterior, found.f, found.delta)


def write_tree_xml(path: FilePath, result: Result, data: FilePath) -> None:
    newick, header = result.newick(individuals=True), header_of(result.clustering, data)
    write_xml(path, result.names, [best_state(result)], newick=newick, **header)


def export_clustering(folder: Path, result: Result) -> None:
    found = result.clustering
    write_assignments(folder / "assignments.tsv", result)
    with atomic_write(folder / "tree.nwk") as file:
        file.write(result.newick() + "\n")
    write_xml(folder / "mcmc.xml", result.names, states_of(found.draws), **header_of(found, COUNTS))
    write_tree_xml(folder / "tree.xml", result, COUNTS)

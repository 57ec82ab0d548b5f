"""The files of a result folder that people and other programs read."""

import dataclasses
from pathlib import Path
from typing import Any

from finedeme.clustering.result import Clustering, Draws
from finedeme.data.coancestry import Coancestry
from finedeme.io.text.matrix import write_matrix, write_matrix_market
from finedeme.io.text.samples import population_id
from finedeme.io.text.table import quote
from finedeme.io.text.xml import State, write_xml
from finedeme.storage import archive
from finedeme.storage.files import FilePath, atomic_write
from finedeme.workflow.result import Result
from finedeme.workflow.store import (
    COUNTS,
    DIVERSITY,
    DRAWS,
    LENGTHS,
    SPARSE_COUNTS,
    SPARSE_LENGTHS,
    SPARSE_NAMES,
    save_clustering,
)


def write_counts(folder: Path, matrix: Coancestry, c: float | None) -> None:
    if not matrix.sparse:
        write_matrix(folder / COUNTS, matrix.names, matrix.counts, c=c, donors=matrix.donors)
        return
    for name, values in (SPARSE_COUNTS, matrix.counts), (SPARSE_LENGTHS, matrix.lengths):
        if values is not None:
            write_matrix_market(folder / name, values)
    with atomic_write(folder / SPARSE_NAMES) as file:
        file.writelines(f"{quote(name)}\n" for name in matrix.names)


def write_lengths(folder: Path, matrix: Coancestry) -> None:
    """Sparse ones are written with their counts."""
    if matrix.lengths is not None and not matrix.sparse:
        write_matrix(folder / LENGTHS, matrix.names, matrix.lengths, donors=matrix.donors)


def write_assignments(path: Path, result: Result) -> None:
    columns = {
        "sample": list(map(quote, result.names)),
        "population": list(result.assignments.values()),
        "certainty": [f"{value:.4f}" for value in result.certainty],
        "concordant": [population_id(a) for a in result.clustering.concordant.tolist()],
    }
    if result.groups:
        columns["label"] = [quote(result.groups.get(name, "")) for name in result.names]
    if result.coancestry.related:
        columns["related"] = _relatives(result)
    with atomic_write(path) as file:
        for row in (columns, *zip(*columns.values(), strict=True)):
            file.write("\t".join(row) + "\n")


def _relatives(result: Result) -> list[str]:
    """Each sample's closest relative, and whether it was placed once the populations were found."""
    quality = result.coancestry.quality
    closest = {name: f"{r.kind} of {r.name}" for name, r in quality.closest_relatives().items()}
    placed = set(quality.held_out if result.evidence else ())
    return [quote("placed: " * (name in placed) + closest.get(name, "")) for name in result.names]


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


def write_clustering(folder: Path, result: Result) -> None:
    found = result.clustering
    save_clustering(folder / DRAWS, found)
    if result.diversity is not None:
        archive.save(folder / DIVERSITY, result.diversity)
    write_assignments(folder / "assignments.tsv", result)
    with atomic_write(folder / "tree.nwk") as file:
        file.write(result.newick() + "\n")
    if result.coancestry.sparse:  # the older programs could not read its matrix
        return
    write_xml(folder / "mcmc.xml", result.names, states_of(found.draws), **header_of(found, COUNTS))
    write_tree_xml(folder / "tree.xml", result, COUNTS)

"""An old fineSTRUCTURE run's XML files, as a clustering of ours."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from finedeme.clustering.checks import check
from finedeme.clustering.model import Model
from finedeme.clustering.result import Clustering, Draws
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.text.newick import parse_merges
from finedeme.io.text.xml import OldRun, is_xml, read_xml, spellings
from finedeme.options.commands import Cluster, Report
from finedeme.options.declare import FilePath
from finedeme.storage.files import require_file
from finedeme.workflow import jobs, metadata
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.result import Result
from finedeme.workflow.settings import model_for
from finedeme.workflow.sources import matrix_source

Estimate = Literal["search", "best draw", "concordant"]


def read_states(path: Path, matrix: Coancestry, model: Model) -> OldRun:
    return read_xml(path, matrix.names, {group.name: group.members for group in model.forced})


def model_of(old: OldRun, matrix: Coancestry, model: Model, options: Mapping[str, Any]) -> Model:
    """What the run used, unless the options say otherwise."""
    c = model.c
    # The XML rounds c, and has 1 where the matrix had none.
    if c is None and old.c and not math.isclose(old.c, matrix.c or 1, rel_tol=1e-4):
        c = old.c
    model = dataclasses.replace(model, c=c, alpha=options.get("alpha", old.alpha or model.alpha))
    return dataclasses.replace(model, c=check(matrix, model))


def import_run(
    matrix: Coancestry,
    paths: Sequence[Path],
    options: Mapping[str, Any],
    estimate: Estimate = "search",
    keep_tree: bool = True,
) -> Clustering:
    """Each MCMC file is a chain. A tree file gives the populations and their tree."""
    from finedeme.clustering.fit import summarise

    model = model_for(Cluster(**options), matrix.names)
    runs = {path: read_states(path, matrix, model) for path in paths}
    trees = [path for path, run in runs.items() if run.newick and keep_tree]
    if len(trees) > 1:
        raise InputError("is a second tree file; give one", trees[1])
    chains = [run for run in runs.values() if not run.newick or len(run.labels) > 1]
    chains = chains or list(runs.values())
    model = model_of(chains[0], matrix, model, options)
    length = min(len(run.labels) for run in chains)
    draws = Draws(
        *(np.stack([getattr(r, name)[-length:] for r in chains]) for name in Draws._fields)
    )
    draws = _complete(draws, matrix, model)

    labels = merges = None
    if trees:
        labels = runs[trees[0]].labels[-1]
        merges = _published_merges(runs[trees[0]], matrix.names, model, trees[0])
    elif estimate == "best draw":
        labels = chains[0].labels[chains[0].best]
    found = summarise(matrix, model, draws, seed=options.get("seed"), labels=labels, merges=merges)
    if not trees and estimate == "concordant":
        found = summarise(matrix, model, draws, seed=found.seed, labels=found.concordant)
    return found


def report_old_run(
    paths: list[Path], out: FilePath | None, options: Report, runtime: Runtime
) -> Path:
    """Fill a result folder from an old run's matrix and XML files."""
    states = [path for path in paths if is_xml(require_file(path))]
    matrices = [path for path in paths if path not in states]
    if len(matrices) != 1 or not states:
        raise InputError("give a result folder, or an old run's matrix and its XML files")
    if out is None:
        raise InputError("the report of an old run needs a folder to go in: give -o")
    source = matrix_source(matrices[0], Cluster(), out)
    assert source.matrix is not None
    found = import_run(source.matrix, states, {"c": options.c, "force": options.force})
    metadata.read(options, found.names, say=runtime.say)
    key = {"imported": fingerprint(states), **fingerprint(found.model)}
    files = states + options.files_of(Report)
    with jobs.start(source, out, options, runtime, key, report=True, files=files) as job:
        matrix = job.coancestry()
        job.keep_matrix(matrix, found.model.c)
        known = metadata.read(options, found.names, job.metadata())
        job.result(
            lambda _: Result(matrix, found, known.labels, coordinates=known.coordinates), known
        )
    return Path(out) / "report.html"


def _complete(draws: Draws, matrix: Coancestry, model: Model) -> Draws:
    """Work out the numbers that a file of bare states lacks."""
    from finedeme.clustering.posterior import Partition

    assert model.c is not None
    lacking = ~(np.isfinite(draws.log_posterior) & (draws.f > 0) & (draws.f < 1))
    for at in map(tuple, np.argwhere(lacking)):
        partition = Partition.of(matrix, draws.labels[at], model, model.c)
        _, draws.f[at], draws.delta[at] = partition.profile()
        draws.log_posterior[at] = partition.log_posterior(draws.f[at], draws.delta[at])
    return draws._replace(delta=np.nan_to_num(draws.delta))


def _published_merges(run: OldRun, names: Sequence[str], model: Model, path: Path) -> Ints | None:
    """None if the tree takes in continents, which ours must leave out."""
    known = spellings(names, {group.name: group.members for group in model.forced})
    population = {name: int(run.labels[-1][members[0]]) for name, members in known.items()}
    merges = parse_merges(run.newick or "", population, path)
    continents = {population[group.members[0]] for group in model.forced if group.continent}
    if continents & set(merges.ravel().tolist()):
        return None
    if len(merges) != run.labels[-1].max() - len(continents):
        raise InputError("the tree lacks some populations; were they continents (--force)?", path)
    return merges

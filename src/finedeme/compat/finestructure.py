"""What the `finestructure` program does, in its files: sampling, a tree, and extracts."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.clustering.checks import check
from finedeme.compat import old_runs
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.session import session
from finedeme.io.text.matrix import read_matrix, write_matrix
from finedeme.io.text.samples import number_groups
from finedeme.io.text.table import quote
from finedeme.io.text.xml import format_partitions, write_xml
from finedeme.options.commands import Cluster
from finedeme.storage.files import atomic_write
from finedeme.workflow import exports, pipeline
from finedeme.workflow.result import Result
from finedeme.workflow.settings import model_for
from finedeme.workflow.sources import matrix_source


def read_data(path: Path, reference: bool) -> Coancestry:
    matrix = read_matrix(path)
    if reference and matrix.donors is None:
        return dataclasses.replace(matrix, donors=matrix.names)
    return matrix


def initial_state(matrix: Coancestry, initial: Path | str, options: Mapping[str, Any]) -> Ints:
    """The last state of an XML file, or what `-I` asks for."""
    n = len(matrix.names)
    if isinstance(initial, Path):
        return old_runs.read_states(
            initial, matrix, model_for(Cluster(**options), matrix.names)
        ).labels[-1]
    if initial.lower() == "l":
        return number_groups({x: re.sub(r"\d+$", "", x) for x in matrix.names}, matrix.names)
    k = n if initial.lower() == "n" else int(initial) if initial.isdecimal() else 0
    if not 1 <= k <= n:
        raise InputError(f"-I takes n, l or a number from 1 to {n}, not {initial!r}")
    return np.arange(n) * k // n


def sample(
    matrix: Coancestry,
    data: Path,
    out: Path,
    options: Mapping[str, Any],
    *,
    total: int,
    skip: int,
    with_tree: bool,
) -> Result:
    """Write `total` draws, evenly from all chains. More are made if agreement needs them."""
    draws = max(Cluster.draws, -(-total // Cluster.chains))
    chosen = Cluster(**options, draws=draws, one_c=True)
    with session(chosen) as runtime:
        source = matrix_source(matrix, chosen, None)
        result = pipeline.analyse(source, None, chosen, runtime, report=False)
    states = exports.states_of(result.draws)
    states = [states[i] for i in np.linspace(0, len(states) - 1, total).round().astype(int)]
    if with_tree:
        states[-1] = exports.best_state(result)  # a tree belongs to the last state
    write_xml(
        out,
        result.names,
        states,
        burn_in=options.get("min_steps", 0),
        skip=skip,
        newick=result.newick(individuals=True) if with_tree else None,
        **exports.header_of(result.clustering, data),
    )
    return result


def tree(
    matrix: Coancestry,
    data: Path,
    states: Path,
    out: Path,
    options: Mapping[str, Any],
    estimate: old_runs.Estimate,
) -> None:
    with session(Cluster(**options)):
        found = old_runs.import_run(matrix, [states], options, estimate, keep_tree=False)
    exports.write_tree_xml(out, Result(matrix, found), data)


def extract(
    what: str, matrix: Coancestry, states: Path, out: Path, options: Mapping[str, Any]
) -> None:
    model = model_for(Cluster(**options), matrix.names)
    old = old_runs.read_states(states, matrix, model)
    labels = old.labels[-1 if what in ("X", "X2") else old.best]  # as the older program chooses
    if what == "meancoincidence":
        from finedeme.clustering.coincidence import coincidence

        shares = coincidence(old.labels)
        write_matrix(out, matrix.names, shares, corner="coincidence", separator=",")
    elif what in ("X", "X2"):
        from finedeme.clustering.posterior import block_sums

        blocks = block_sums(matrix, labels)
        if what == "X":
            c = check(matrix, old_runs.model_of(old, matrix, model, options))
            corner, values = "Xmat", blocks / c
        else:
            corner, values = "relXmat", _per_donor(blocks, labels, matrix)
        numbers = [str(a) for a in range(len(blocks))]
        write_matrix(out, numbers, values, donors=matrix.donors, corner=corner, separator=",")
    else:
        with atomic_write(out) as file:
            if what == "maxstate":
                file.write(f"<Pop>{next(format_partitions(matrix.names, [labels]))}</Pop>\n")
            else:
                rows = zip(matrix.names, labels, strict=True)
                file.writelines(f"{quote(name)}\tPop{a}\t1\n" for name, a in rows)


def _per_donor(blocks: Floats, labels: Ints, matrix: Coancestry) -> Floats:
    """The share of a population's chunks that it copies from one member of each other."""
    donors = 1 if matrix.donors else np.maximum(np.bincount(labels) - np.eye(len(blocks)), 1)
    return blocks / blocks.sum(axis=1, keepdims=True) / donors

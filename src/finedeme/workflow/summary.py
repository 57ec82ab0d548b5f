"""summary.json: a result's figures, findings and provenance, for people and scripts."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from finedeme.data.coancestry import Coancestry
from finedeme.data.evidence import Evidence
from finedeme.io.text.samples import population_id
from finedeme.storage.archive import write_json
from finedeme.version import __version__
from finedeme.workflow.result import Result
from finedeme.workflow.store import SUMMARY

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


def write_for_painting(
    folder: Path, matrix: Coancestry, figures: dict[str, Any], rest: dict[str, Any]
) -> None:
    quality, missingness = matrix.quality, None
    if matrix.missingness is not None:
        missingness = dict(zip(matrix.names, matrix.missingness.tolist(), strict=True))
    fitted = {name: matrix.details[name] for name in ("ne", "mu") if name in matrix.details}
    findings = {
        "painting": matrix.details,
        "left_out": quality.left_out,
        "set_aside": quality.set_aside,
        "related": [pair._asdict() for pair in quality.related],
        "related_sought_to_degree": quality.degree_sought,
        "held_out": quality.held_out,
        "local_divisions": [division._asdict() for division in quality.local_divisions],
        "missingness": missingness,
    }
    head = {"n": len(matrix.names), "c": matrix.c} | fitted | figures
    write_json(folder / SUMMARY, head | rest | findings)


def write_for_result(folder: Path, result: Result) -> None:
    clustering = result.clustering
    chains, draws = clustering.draws.log_posterior.shape
    figures = {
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
        "model": asdict(clustering.model),
        "evidence": result.evidence and _evidence(result.evidence, result),
    }
    rest = result.provenance | {"labels": result.groups, "coordinates": result.coordinates}
    matrix = result.coancestry
    if result.evidence is None:  # at one c, relatives are clustered with the rest
        matrix = replace(matrix, quality=replace(matrix.quality, held_out=()))
    write_for_painting(folder, matrix, figures, rest)


def _evidence(evidence: Evidence, result: Result) -> dict[str, Any]:
    """With populations by their ids, and each fork with its two sides."""
    under = [[population_id(a)] for a in range(result.k)]
    forks = []
    for fork, (left, right) in zip(evidence.forks, result.tree.merges, strict=True):
        forks.append({"sides": [under[left], under[right]], **fork._asdict()})
        under.append(under[left] + under[right])
    groups = [
        group._asdict() | {"populations": list(map(population_id, group.populations))}
        for group in evidence.groups
    ]
    gradients = [list(map(population_id, gradient)) for gradient in evidence.gradients]
    return {"blocks": evidence.blocks, "groups": groups, "forks": forks, "gradients": gradients}

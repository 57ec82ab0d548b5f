"""The `assign` command: place new samples in the populations of a stored result."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from finedeme.admixture.assignment import assign_samples
from finedeme.admixture.sources import FEWEST_DONORS
from finedeme.data.ancestry import Assignment
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.options.ancestry import Assign
from finedeme.options.declare import FilePath
from finedeme.quality.wording import counted, listed
from finedeme.reporting.ancestry.pages import write_assignment
from finedeme.workflow import store
from finedeme.workflow.cohorts import Cohorts
from finedeme.workflow.one_stage import in_folder
from finedeme.workflow.result import Result
from finedeme.workflow.sources import Genotyped

OUTPUTS = ("assign.html", "assignments.tsv", "probabilities.tsv")


def assign(
    result: Result | FilePath,
    inputs: Genotyped,
    out: FilePath | None,
    options: Assign,
    runtime: Runtime,
) -> Assignment:
    if not isinstance(result, Result):
        result = store.load(result)
    if out is not None and (Path(out) / store.DRAWS).exists():
        raise InputError("holds a result, whose assignments.tsv must stay; give another -o", out)
    order = result.labels.argsort(kind="stable")
    old = dict(map(list(result.assignments.items()).__getitem__, order.tolist()))
    cohorts = Cohorts.of(inputs, options.painting())
    if (names := cohorts.names) is not None:
        _members(old, names)
    # The file that holds the old samples sets the order and spelling of the sites.
    cohorts.parts.sort(key=lambda part: old.keys().isdisjoint(part.inputs.names or old))

    def key() -> dict[str, Any]:
        return cohorts.key() | {"result": hashlib.sha256(repr(old).encode()).hexdigest()}

    def work(runtime: Runtime, place: Path | None) -> Assignment:
        study, unphased, notes = cohorts.read(runtime)
        members, lacking = _members(old, study.names)
        for note in lacking:
            runtime.say(note)
        study = study.with_samples([n for n in study.names if n in members or n not in old])
        found = assign_samples(study, members, unphased, cohorts.options, runtime)
        found = replace(found, notes=(*notes, *lacking, *found.notes))
        if place is not None:
            write_assignment(place, found)
        return found

    return in_folder(out, "assign", key, OUTPUTS, cohorts.files, Assignment, work, options, runtime)


def _members(old: Mapping[str, str], names: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The old samples that can stand for their populations, and notes on those that cannot."""
    present = set(names)
    sizes, found = Counter(old.values()), Counter(old[name] for name in present & old.keys())
    if lost := [each for each, size in sizes.items() if found[each] < FEWEST_DONORS <= size]:
        example = next(name for name in old if name not in present and old[name] == lost[0])
        raise InputError(
            f"the inputs lack the result's samples of {listed(lost)}, such as {example!r}. Give the"
            " genotypes of the old samples as well as the new"
        )
    if present <= old.keys():
        raise InputError("there are no new samples: the result has every sample of the inputs")
    members = {
        name: each for name, each in old.items() if name in present and found[each] >= FEWEST_DONORS
    }
    if not members:
        raise InputError("every population of the result has one member, so none can be tested")
    notes = []
    if absent := len(old.keys() - present):
        notes.append(f"The inputs lack {counted(absent, 'sample')} of the result.")
    if alone := [each for each, size in sizes.items() if size < FEWEST_DONORS]:
        notes.append(f"No sample can be placed in a population of one: {listed(alone)}.")
    return members, notes

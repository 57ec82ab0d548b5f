"""The public keywords, turned into the clustering's own terms for a given set of samples."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from finedeme.clustering.checks import check_model, check_sampling
from finedeme.clustering.model import Forced, Gamma, Model, Sampling
from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.text import samples
from finedeme.io.text.xml import is_xml, read_xml
from finedeme.limits import MAX_CHAINS, MAX_KEPT_LABELS
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.sources import is_path

_FILES = ("force", "start", "labels")


def option_files(options: Mapping[str, Any]) -> list[Path]:
    return [Path(options[name]) for name in _FILES if is_path(options.get(name))]


def _plain_model(options: Mapping[str, Any]) -> Model:
    chosen = {
        name: float(options[name]) for name in ("c", "alpha", "f", "delta") if name in options
    }
    priors = {n: Gamma(*map(float, options[n])) for n in ("f_prior", "delta_prior") if n in options}
    fields: dict[str, Any] = chosen | priors
    return Model(
        k=options.get("fixed_k"), uniform_prior=bool(options.get("uniform_prior")), **fields
    )


def _plain_sampling(options: Mapping[str, Any]) -> Sampling:
    names = ("chains", "draws", "max_time", "min_steps")
    return Sampling(**{name: options[name] for name in names if name in options})


def clustering_key(options: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """What the draws depend on. The time allowed is not part of it."""
    key = fingerprint(_plain_model(options)) | fingerprint(_plain_sampling(options))
    del key["max_time"]
    for name in ("force", "start"):
        value = options.get(name)
        key[name] = fingerprint(Path(value) if value is not None and is_path(value) else value)
    return dict(key, seed=seed)


def model_for(
    options: Mapping[str, Any], names: Sequence[str], set_aside: Sequence[str] = ()
) -> Model:
    """Forced groups go on without any members that the painter has `set_aside`."""
    if not 0 < options.get("c", 1) < math.inf:
        raise InputError(f"--c, the variance inflation, must be above 0, not {options['c']}")
    force = options.get("force", {})
    if is_path(force):
        groups = samples.read_force(force, [*names, *set_aside])
    else:
        groups = [samples.Group(n.lstrip("*"), tuple(m), n[:1] == "*") for n, m in force.items()]
    forced = [
        Forced(name, present, continent)
        for name, members, continent in groups
        if (present := tuple(m for m in members if m not in set_aside)) or not members
    ]
    model = dataclasses.replace(_plain_model(options), forced=tuple(forced))
    check_model(model, tuple(names))
    return model


def sampling_for(options: Mapping[str, Any], names: Sequence[str]) -> Sampling:
    sampling = _plain_sampling(options)
    if "start" in options:
        sampling = dataclasses.replace(sampling, start=partition_of(options["start"], names))
    check_sampling(sampling, len(names))
    if sampling.chains > MAX_CHAINS:
        raise InputError(f"{sampling.chains} chains; the limit is {MAX_CHAINS}")
    if sampling.chains * sampling.draws * len(names) > MAX_KEPT_LABELS:
        raise InputError(f"chains x draws x samples is over the limit of {MAX_KEPT_LABELS:,}")
    return sampling


def _by_name(groups: Any, names: Sequence[str]) -> dict[str, Any]:
    if hasattr(groups, "items"):
        return {str(name): group for name, group in groups.items()}
    if len(groups) != len(names):
        raise InputError(f"{len(groups)} labels were given for {len(names)} samples")
    return dict(zip(names, groups, strict=True))


def with_names(options: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Groups given in the samples' order, now by name, since painting may set samples aside."""
    listed = [n for n in ("start", "labels") if n in options and not is_path(options[n])]
    return {**options, **{name: _by_name(options[name], names) for name in listed}}


def partition_of(groups: Any, names: Sequence[str]) -> Ints:
    """From a table, a mapping, a sequence, or the best state in an older program's XML."""
    if not is_path(groups):
        return samples.number_groups(_by_name(groups, names), names)
    if not is_xml(groups):
        return samples.read_assignments(groups, names)
    old = read_xml(groups, names)
    return old.labels[old.best]


def labels_for(
    groups: Any, names: Sequence[str], say: Callable[[str], None] | None = None
) -> dict[str, str]:
    if is_path(groups):
        return samples.read_labels(groups, names, say)
    known = _by_name(groups, names)
    if known and not known.keys() & set(names):
        raise InputError(f"no label matches a sample: {samples.mismatch(known, names)}")
    return {name: str(known[name]) for name in names if known.get(name) is not None}

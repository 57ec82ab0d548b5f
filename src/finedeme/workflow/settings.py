"""The public options, turned into the clustering's own terms for a given set of samples."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from finedeme.clustering.checks import check_model, check_sampling
from finedeme.clustering.model import Forced, Gamma, Model, Sampling
from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.text import samples
from finedeme.io.text.xml import is_xml, read_xml
from finedeme.limits import MAX_KEPT_LABELS
from finedeme.options.clustering import Partitioning, Posterior
from finedeme.options.commands import Cluster
from finedeme.options.declare import is_path
from finedeme.workflow.fingerprint import fingerprint


def posterior_of(options: Posterior) -> Model:
    return Model(
        c=options.c,
        alpha=float(options.alpha),
        f=options.f,
        delta=options.delta,
        uniform_prior=bool(options.uniform_prior),
        f_prior=Gamma(*map(float, options.f_prior)),
        delta_prior=Gamma(*map(float, options.delta_prior)),
    )


def clustering_key(options: Cluster, earlier: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
    """What the draws depend on. Without a seed, that of an `earlier` key is used again."""
    key = fingerprint(options.values_of(Partitioning))
    alike = [old for old in earlier if old | key == old]
    seeds = [
        options.seed,
        *(old.get("seed") for old in [*alike, *earlier]),
        secrets.randbelow(2**31),
    ]
    return dict(key, seed=int(next(seed for seed in seeds if seed is not None)))


def model_for(options: Partitioning, names: Sequence[str], set_aside: Sequence[str] = ()) -> Model:
    """Forced groups go on without any members that the checks have `set_aside`."""
    force = options.force or {}
    if is_path(force):
        groups = samples.read_force(force, [*names, *set_aside])
    else:
        listed = force.items()  # type: ignore[union-attr]
        groups = [samples.Group(n.lstrip("*"), tuple(m), n[:1] == "*") for n, m in listed]
    forced = [
        Forced(name, present, continent)
        for name, members, continent in groups
        if (present := tuple(m for m in members if m not in set_aside)) or not members
    ]
    model = replace(posterior_of(options), k=options.fixed_k, forced=tuple(forced))
    check_model(model, tuple(names))
    return model


def sampling_for(options: Cluster, names: Sequence[str]) -> Sampling:
    sampling = Sampling(
        chains=options.chains,
        draws=options.draws,
        max_time=options.max_time,
        min_steps=options.min_steps,
        start=None if options.start is None else partition_of(options.start, names),
    )
    check_sampling(sampling, len(names))
    if sampling.chains * sampling.draws * len(names) > MAX_KEPT_LABELS:
        raise InputError(f"chains x draws x samples is over the limit of {MAX_KEPT_LABELS:,}")
    return sampling


def with_names(options: Cluster, names: Sequence[str]) -> Cluster:
    """Groups given in the samples' order, now by name, since the checks may set samples aside."""
    given = {"start": options.start, "labels": options.labels}
    listed: dict[str, Any] = {
        option: _by_name(groups, names)
        for option, groups in given.items()
        if groups is not None and not is_path(groups)
    }
    return replace(options, **listed)


def _by_name(groups: Any, names: Sequence[str]) -> dict[str, Any]:
    if hasattr(groups, "items"):
        return {str(name): group for name, group in groups.items()}
    if len(groups) != len(names):
        raise InputError(f"{len(groups)} labels were given for {len(names)} samples")
    return dict(zip(names, groups, strict=True))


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

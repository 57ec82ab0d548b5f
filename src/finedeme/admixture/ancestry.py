"""Each target's ancestry from a panel of sources, under the model that suits the genotypes."""

from collections.abc import Mapping, Sequence

import numpy as np

from finedeme.admixture import jackknife
from finedeme.admixture.profiles import fits
from finedeme.admixture.profiles.alleles import allele_residuals, interclass_heterozygosity
from finedeme.admixture.profiles.residuals import Residuals, Scatter
from finedeme.admixture.sources import FEWEST_DONORS, Sources, without_related
from finedeme.data.ancestry import Ancestry, Estimates
from finedeme.data.arrays import Bools, Ints
from finedeme.data.coancestry import CopyingModel
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.study import Study
from finedeme.io.text.donors import DonorPanel
from finedeme.options.painting import PaintOptions

MOST_SOURCES = 64
EVERYONE, UNLABELLED = "all", "unlabelled"


def check_sources(sources: Sources) -> None:
    count = len(sources.names)
    if not 2 <= count <= MOST_SOURCES:
        raise InputError(
            f"--donors names {count} source{'s' * (count != 1)}; it needs 2 to {MOST_SOURCES}"
        )
    if sources.sizes.min() < FEWEST_DONORS:
        raise InputError(
            f"the source {sources.names[sources.sizes.argmin()]!r} has only one donor, and each"
            f" needs at least {FEWEST_DONORS}. Add to it, or take its row out of --donors"
        )
    if not len(sources.targets):
        raise InputError(
            "there are no targets: --donors lists every sample. Take out the rows of those whose"
            " ancestry you want"
        )


def find_ancestry(
    study: Study,
    donors: Mapping[str, str],
    labels: Mapping[str, str],
    options: PaintOptions,
    runtime: Runtime,
    probabilities: bool = False,
) -> Ancestry:
    """Every sample that is not among `donors` is a target, and `labels` puts those in groups."""
    given = Sources.of(study.names, donors)
    check_sources(given)
    study, sources, notes = without_related(study, given, runtime)
    names = tuple(study.names[target] for target in sources.targets)
    groups, group_of = _groups(names, labels)
    loci = study.loci()
    alleles = allele_residuals(loci, sources, runtime)
    if not (
        typed := alleles.donor_weights.sum(axis=0) @ np.eye(len(sources.names))[alleles.sources]
    ).all():
        lacking = sources.names[typed.argmin()]
        raise InputError(f"too few data: no two donors of {lacking!r} have a call at one site")

    inferred = None
    if study.model == "linked" and study.genotypes is not None:
        from finedeme.admixture.local.inference import infer  # compiled only if needed
        from finedeme.painting.linked.plan import make_plan

        panel = DonorPanel(donors, frozenset(donors))
        plan = make_plan(study.genotypes, study.tracks, panel, options, runtime, needs_c=False)
        inferred = infer(plan, sources, probabilities, runtime)
    called = alleles.target_weights.any(axis=(0, 2))
    proportions, of_groups = _proportions(
        inferred.residuals if inferred else alleles, group_of, called
    )

    heterozygosity = None
    if len(sources.names) == 2:
        index = proportions.value[:, 1]
        found = (
            inferred.heterozygosity
            if inferred
            else interclass_heterozygosity(loci, sources, index, runtime)
        )
        value = np.minimum(found.value, 2 * np.minimum(index, 1 - index))  # the triangle's sides
        heterozygosity = Estimates(
            value, np.minimum(found.low, value), np.maximum(found.high, value)
        )
    scatter = Scatter.of(alleles)
    p_values = [fits.mixture_p_value(alleles.of_target(n), scatter) for n in range(len(names))]
    return Ancestry(
        names=names,
        sources=sources.names,
        donors=tuple(given.sizes.tolist()),
        proportions=proportions,
        p_values=np.array(p_values),
        groups=groups,
        group_of=group_of,
        group_proportions=of_groups,
        copying_model=inferred.copying_model if inferred else CopyingModel(study.model),
        sites=len(loci),
        heterozygosity=heterozygosity,
        local=inferred.local if inferred else None,
        dates=inferred.dates(groups, group_of, np.nan_to_num(of_groups.value)) if inferred else (),
        notes=notes,
    )


def _groups(names: Sequence[str], labels: Mapping[str, str]) -> tuple[tuple[str, ...], Ints]:
    rest = UNLABELLED if labels.keys() & set(names) else EVERYONE
    numbers: dict[str, int] = {}
    group_of = [numbers.setdefault(labels.get(name, rest), len(numbers)) for name in names]
    return tuple(numbers), np.array(group_of)


def _proportions(
    residuals: Residuals, group_of: Ints, called: Bools
) -> tuple[Estimates, Estimates]:
    """Of each target, and of each group. A group's interval allows for how its members differ."""
    scatter = Scatter.of(residuals)
    each = [fits.fit_mixture(residuals.of_target(n), scatter) for n in range(len(group_of))]
    shares = np.where(called[:, None], [mixture.shares for mixture in each], np.nan)
    groups = []
    for group in range(group_of.max() + 1):
        members = np.flatnonzero((group_of == group) & called)
        mixture = fits.fit_mixture(residuals.of_group(members), scatter)
        spread = shares[members].var(axis=0, ddof=1) / len(members) if len(members) > 1 else 0
        groups.append(mixture._replace(variances=mixture.variances + spread))
    pooled = np.array([mixture.shares for mixture in groups])
    return jackknife.shares(shares, fits.margins(each)), jackknife.shares(
        pooled, fits.margins(groups)
    )

"""Each target's ancestry from a panel of sources, under the model that suits the genotypes."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress

import numpy as np

from finedeme.admixture import jackknife
from finedeme.admixture.profiles import fits
from finedeme.admixture.profiles.alleles import allele_residuals, interclass_heterozygosity
from finedeme.admixture.profiles.residuals import Residuals, Scatter
from finedeme.admixture.sources import ALIKE, FEWEST_DONORS, Sources, usable_donors
from finedeme.data.ancestry import Ancestry, Estimates
from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.data.coancestry import CopyingModel
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.study import Study
from finedeme.io.text.donors import DonorPanel
from finedeme.options.painting import PaintOptions
from finedeme.quality.wording import listed

MOST_SOURCES = 64
EVERYONE, UNLABELLED = "all", "unlabelled"
SPARSELY = "Painted sparsely, from each haplotype's likely donors and a sample of the others."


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
    unphased: Collection[str] = (),
) -> Ancestry:
    """Every sample that is not among `donors` is a target, and `labels` puts those in groups."""
    given = Sources.of(study.names, donors)
    check_sources(given)
    study, sources, notes = usable_donors(study, given, runtime)
    names = tuple(study.names[target] for target in sources.targets)
    groups, group_of = _groups(names, labels)
    loci = study.loci()
    alleles = allele_residuals(loci, sources, runtime)
    called = alleles.target_weights.sum(axis=(0, 2)) > 0

    inferred, painted = None, np.zeros(len(names), bool)
    methods = [(alleles, called)]
    if study.model == "linked" and study.genotypes is not None:
        from finedeme.admixture.local.inference import infer  # compiled only if needed
        from finedeme.painting.linked.plan import make_plan

        panel = DonorPanel(donors, frozenset(donors))
        plan = make_plan(
            study.genotypes, study.tracks, panel, options, runtime, needs_c=False, for_ancestry=True
        )
        inferred = infer(plan, sources, probabilities, runtime)
        painted = called & _well_typed(alleles) & ~np.isin(names, list(unphased))
        methods = [(alleles, called & ~painted), (inferred.residuals, painted)]
        notes += tuple(f"Left out {words}." for words in plan.details.get("left_out", ()))
        notes += (SPARSELY,) * plan.sparse
        if poor := list(compress(names, called & ~painted)):
            why = "lack calls or phase, so their proportions are from single alleles"
            notes += (f"Some targets {why}, and their tracts are rough: {listed(poor)}.",)
    proportions, of_groups = _proportions(methods, group_of, len(sources.names))
    if inferred:
        called_shares = np.where(painted[:, None], inferred.shares, proportions.value)
        proportions = _toward(called_shares, proportions, inferred.recovered)
        each = (called_shares[called & (group_of == group)] for group in range(len(groups)))
        means = np.array([shares.sum(axis=0) / max(len(shares), 1) for shares in each])
        of_groups = _toward(means, of_groups, inferred.recovered)

    heterozygosity = None
    if len(sources.names) == 2:
        index, found = proportions.value[:, 1], np.full((3, len(names)), np.nan)
        if (called & ~painted).any():
            found[:] = interclass_heterozygosity(loci, sources, index, runtime)
        if inferred:
            found = np.where(painted, inferred.heterozygosity, found)
        value = np.minimum(found[0], 2 * np.minimum(index, 1 - index))  # the triangle's sides
        heterozygosity = Estimates(value, np.minimum(found[1], value), np.maximum(found[2], value))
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


def _toward(called: Floats, mixtures: Estimates, recovered: Floats) -> Estimates:
    """Move the mixtures toward the posterior's shares, as far as it recovers the donors' sources.

    The posterior is the more precise, but is drawn toward even shares of sources that are alike.
    """
    value = np.maximum(mixtures.value + (called - mixtures.value) @ recovered, 0)
    value /= value.sum(axis=1, keepdims=True)
    return Estimates(value, np.minimum(mixtures.low, value), np.maximum(mixtures.high, value))


def _well_typed(alleles: Residuals) -> Bools:
    """The targets whose tracts show as clearly as the donors' do, in every block."""
    usual = np.median(alleles.donor_weights, axis=1, keepdims=True)
    return (alleles.target_weights.max(axis=2) >= ALIKE * usual).all(axis=0)


def _proportions(
    methods: Sequence[tuple[Residuals, Bools]], group_of: Ints, count: int
) -> tuple[Estimates, Estimates]:
    """Of each target and each group, from some residuals and the targets that each are for.

    A group's interval allows for how its members differ.
    """
    shares, margins = np.full((2, len(group_of), count), np.nan)
    pooled, squares = np.zeros((2, group_of.max() + 1, count))
    sizes = np.bincount(group_of, sum(chosen for _, chosen in methods))
    for residuals, chosen in methods:
        scatter = Scatter.of(residuals)
        for target in np.flatnonzero(chosen).tolist():
            shares[target], margins[target] = fits.fit_mixture(residuals.of_target(target), scatter)
        for group in np.unique(group_of[chosen]):
            members = np.flatnonzero(chosen & (group_of == group))
            mixture = fits.fit_mixture(residuals.of_group(members), scatter, len(members))
            weight = len(members) / sizes[group]
            pooled[group] += weight * mixture.shares
            squares[group] += (weight * mixture.margins) ** 2
    for group in np.flatnonzero(sizes > 1):
        spread = np.nanvar(shares[group_of == group], axis=0, ddof=1) / sizes[group]
        squares[group] += jackknife.margin(spread) ** 2
    pooled[sizes == 0] = np.nan
    return jackknife.shares(shares, margins), jackknife.shares(pooled, np.sqrt(squares))

"""The checks between reading and painting, the same for every model and format."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from finedeme.data.arrays import Bools, Ints
from finedeme.data.quality import KINDS, LocalDivision, Quality, RelatedPair
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import indices
from finedeme.io.study import Study
from finedeme.options.checking import Checking, Chromosomes
from finedeme.quality.chromosomes import choose_sites, unit
from finedeme.quality.divisions import Division, find_divisions
from finedeme.quality.measures import measure
from finedeme.quality.relatives import Relatives, find_relatives
from finedeme.quality.survey import survey
from finedeme.quality.unrelated import choose_relatives
from finedeme.quality.wording import counted, listed

POOREST = 1 / 3
"""A sample is set aside when typed at less than this share of the median sample's sites."""
LEAST_UNRELATED = 4
"""With fewer unrelated samples than this, relatives are clustered as they are."""
DEGREES = ("duplicates", "to the first degree", "to the second degree", "to the third degree")


def check(study: Study, options: Checking, runtime: Runtime) -> tuple[Study, Quality]:
    """The study without the sites and samples that fail, and what was found."""
    checked, divisions = _check_sites(study, options, runtime)
    if checked.left_out:
        runtime.say(f"Left out {'; '.join(checked.left_out)}.")
    for division in divisions:
        runtime.say(_describe(division, unit(study)))
    if checked.set_aside:
        runtime.say(
            f"Set aside {listed(list(checked.set_aside))}: typed at under a third as much of the"
            " data as the median sample."
        )

    relatives = find_relatives(checked.survey, options.related_degree, runtime)
    held_out = checked.settle_relatives(relatives, options)
    painted = indices(checked.study.names, checked.recipients)
    measures = measure(checked.survey, checked.study.depths)
    return checked.study, Quality(
        left_out=tuple(checked.left_out),
        set_aside=checked.set_aside,
        related=relatives.pairs,
        degree_sought=relatives.degree_sought,
        held_out=held_out,
        local_divisions=divisions,
        measures={name: values[painted] for name, values in measures.items()},
    )


def check_again(study: Study, quality: Quality, options: Checking, runtime: Runtime) -> Study:
    """The study that `check` gave with `quality`, from the same input read anew."""
    if options.min_call_rate or options.min_allele_count or quality.local_divisions:
        study = _check_sites(study, options, runtime)[0].study  # `quality` does not list the sites
    else:
        study = study.with_sites(choose_sites(study, options, runtime)[0])
    if names := quality.set_aside:
        return study.with_samples([name for name in study.names if name not in names])
    return study


def _check_sites(
    study: Study, options: Checking, runtime: Runtime
) -> tuple["_Checked", tuple[LocalDivision, ...]]:
    """All that comes before the search for relatives."""
    if not len(study.source):
        raise InputError("too few data: there are no loci")
    kept, left_out = choose_sites(study, options, runtime)
    checked = _Checked(study, kept, runtime, [*study.left_out, *left_out])
    checked.drop_poor_samples()
    checked.filter_sites(options)
    divisions: tuple[LocalDivision, ...] = ()
    if not options.keep_local_divisions:
        # Sex chromosomes and organelles that the user asked for stay, whatever they divide.
        asked = options.given(Chromosomes)
        autosomal = choose_sites(study, Chromosomes(), runtime)[0] if asked else kept
        divisions = checked.drop_local_divisions(autosomal)
    checked.drop_poor_samples()
    return checked, divisions


class _Checked:
    """A study as it shrinks, with its counts kept current and a record of what went."""

    def __init__(self, study: Study, kept: Bools, runtime: Runtime, left_out: list[str]) -> None:
        self.runtime, self.left_out = runtime, left_out
        self.set_aside: dict[str, str] = {}
        self.numbers = np.flatnonzero(kept)  # of the sites, as they were read
        self._become(study.with_sites(kept))

    def _become(self, study: Study) -> None:
        self.study, self.survey = study, survey(study.loci(), self.runtime)

    def _drop_samples(self, reasons: dict[str, str]) -> None:
        if reasons:
            self.set_aside |= reasons
            self._become(self.study.with_samples([n for n in self.study.names if n not in reasons]))

    def _drop_sites(self, reasons: dict[str, Bools]) -> None:
        kept = np.ones(len(self.survey.call_rate), bool)
        for why, marked in reasons.items():
            if count := int(np.count_nonzero(marked & kept)):
                self.left_out.append(f"{counted(count, unit(self.study))} {why}")
                kept &= ~marked
        if not kept.any():
            raise InputError(f"no site is left after leaving out {listed(self.left_out)}")
        if not kept.all():
            self.numbers = self.numbers[kept]
            self._become(self.study.with_sites(kept))

    @property
    def recipients(self) -> list[str]:
        chosen = self.study.panel and self.study.panel.recipients
        return [name for name in self.study.names if not chosen or name in chosen]

    def drop_poor_samples(self) -> None:
        typed = self.survey.typed
        if not typed.any():
            raise InputError("too few data: every call is missing")
        median = np.median(typed[typed > 0])
        poor = {
            name: f"typed at {counted(count, unit(self.study))}, against {median:,.0f} for the"
            " median sample"
            for name, count in zip(self.study.names, typed.tolist(), strict=True)
            if count < POOREST * median
        }
        self._drop_samples(poor)

    def filter_sites(self, options: Checking) -> None:
        variants, call_rate = self.survey.variants, self.survey.call_rate
        reasons = {}
        if rate := options.min_call_rate:
            reasons[f"with a call rate under {100 * rate:g}%"] = call_rate < rate
        if least := options.min_allele_count:
            minor = np.bincount(variants.locus, variants.count, len(call_rate))
            reasons[f"with a minor allele count under {least:,}"] = minor < least
        self._drop_sites(reasons)

    def drop_local_divisions(self, among: Bools) -> tuple[LocalDivision, ...]:
        variants = self.survey.variants
        variants = variants[among[self.numbers[variants.locus]]]
        found = find_divisions(self.survey._replace(variants=variants))
        named = tuple(_named(division, self.study, self.numbers) for division in found)
        marked = np.zeros(len(self.survey.call_rate), bool)
        for division in found:
            marked[division.loci] = True
        self._drop_sites({"at which samples divide in a way that the others do not show": marked})
        return named

    def settle_relatives(self, relatives: Relatives, options: Checking) -> tuple[str, ...]:
        """Set relatives aside or return those to hold out, as the options ask, and say so."""
        found = _count(relatives, options.related_degree)
        clustered = self.recipients
        typed = dict(zip(self.study.names, self.survey.typed.tolist(), strict=True))
        rates = {name: typed[name] for name in clustered}
        pairs = [pair for pair in relatives.pairs if pair.first in rates and pair.second in rates]
        # Holding a sample out costs little, so it takes less proof than setting one aside.
        likely = () if options.drop_related else relatives.likely
        out = set() if options.cluster_related else choose_relatives(pairs, rates, likely)
        if pairs and (not out or len(clustered) - len(out) < LEAST_UNRELATED):
            why = (
                "" if not out else f"Only {len(clustered) - len(out)} could be kept as unrelated. "
            )
            self.runtime.say(f"{found} {why}All are clustered, so a population may be a family.")
            return ()
        some = counted(len(out), "sample")
        if out and options.drop_related:
            self.runtime.say(f"{found} Set aside {some}, so that no two are related.")
            self._drop_samples(_reasons(pairs, out, clustered))
            return ()
        placed = f" {some} will be placed after the others are clustered." if out else ""
        self.runtime.say(found + placed)
        return tuple(name for name in clustered if name in out)


def _reasons(pairs: Sequence[RelatedPair], out: set[str], clustered: list[str]) -> dict[str, str]:
    """For each relative who goes, the closest who stays; failing that, the closest of all."""
    found = Quality(related=tuple(pairs))
    closest = found.closest_relatives() | found.closest_relatives(set(clustered) - out)
    return {
        name: f"a {kind}{' relative' * (kind != KINDS[0])} of {other}"
        for name, (other, kind) in closest.items()
        if name in out
    }


def _named(division: Division, study: Study, numbers: Ints) -> LocalDivision:
    names, sites = np.array(study.names, object), study.sites
    groups = (tuple(names[division.groups == group]) for group in np.unique(division.groups))
    loci = (
        sites.label(k) if sites.id[k] or sites.position[k] else f"{unit(study)} {numbers[k] + 1}"
        for k in division.loci
    )
    return LocalDivision(tuple(sorted(groups, key=len)), tuple(loci))


def _describe(division: LocalDivision, unit: str) -> str:
    sizes = listed([f"{len(group):,}" for group in division.groups])
    return (
        f"{counted(len(division.loci), unit)} divide the samples into groups of {sizes}, as sex, an"
        f" inversion or a batch would. The first group is {listed(division.groups[0])}."
    )


def _count(relatives: Relatives, asked: int) -> str:
    kinds = Counter(pair.kind for pair in relatives.pairs)
    found = listed([counted(kinds[kind], f"{kind} pair") for kind in KINDS if kinds[kind]])
    if (sought := relatives.degree_sought) is None:
        extent = "even duplicates can be missed in these data"
    else:
        extent = f"sought {DEGREES[sought]}"
        extent += "; more distant relatives can be missed in these data" * (sought < asked)
    return f"Relatives: {found or 'none found'} ({extent})."

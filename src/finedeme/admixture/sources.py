"""Who is a donor of which source, and who is a target."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.execution.runtime import Runtime
from finedeme.io.study import Study
from finedeme.quality.relatives import find_relatives
from finedeme.quality.survey import evenly, survey
from finedeme.quality.unrelated import choose_relatives
from finedeme.quality.wording import counted, listed

FEWEST_DONORS = 2
"""A source is known by how each of its donors resembles the others."""
RELATED_DEGREE = 2
ALIKE = 0.5
"""A target with less than this share of a typical donor's calls has haplotypes too broken to be
compared with theirs, and is judged by single alleles."""


class Sources(NamedTuple):
    names: tuple[str, ...]
    of_sample: Ints
    """Each sample's source; -1 for a target."""

    @classmethod
    def of(cls, samples: Sequence[str], donors: Mapping[str, str]) -> "Sources":
        """Sources come in the order that `donors` first names them."""
        present = set(samples)
        names = tuple(dict.fromkeys(source for name, source in donors.items() if name in present))
        number = {source: index for index, source in enumerate(names)}
        return cls(names, np.array([number[donors[s]] if s in donors else -1 for s in samples]))

    @property
    def donors(self) -> Ints:
        return np.flatnonzero(self.of_sample >= 0)

    @property
    def targets(self) -> Ints:
        return np.flatnonzero(self.of_sample < 0)

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.of_sample[self.donors], minlength=len(self.names))

    def some_donors(self, most: int) -> Ints:
        """At most this many of each source, evenly spread. The sources take turns."""
        each = [np.flatnonzero(self.of_sample == source) for source in range(len(self.names))]
        each = [members[evenly(len(members), most)] for members in each]
        turns = np.concatenate([np.arange(len(members)) for members in each])
        return np.concatenate(each)[np.argsort(turns, kind="stable")]


def usable_donors(
    study: Study, sources: Sources, runtime: Runtime
) -> tuple[Study, Sources, tuple[str, ...]]:
    """Without donors that have no calls or are related, and with notes that name them.

    Donors with relatives in their source would resemble it more than any target can. A source that
    would be left too small is kept whole.
    """
    source_of = {study.names[donor]: sources.of_sample[donor] for donor in sources.donors}
    counts = survey(study.with_samples(list(source_of)).loci(), runtime)
    typed = dict(zip(source_of, counts.typed.tolist(), strict=True))
    pairs = find_relatives(counts, RELATED_DEGREE, runtime).pairs
    pairs = tuple(pair for pair in pairs if source_of[pair.first] == source_of[pair.second])
    reasons = {
        "no calls": {name for name, count in typed.items() if not count},
        "a close relative among the others": choose_relatives(pairs, typed) if pairs else set(),
    }
    kept, notes = np.ones(len(study.names), bool), []
    for reason, unwanted in reasons.items():
        left = Counter(sources.of_sample[kept & ~np.isin(study.names, list(unwanted))].tolist())
        if out := [n for n in source_of if n in unwanted and left[source_of[n]] >= FEWEST_DONORS]:
            kept &= ~np.isin(study.names, out)
            notes.append(f"Did without {counted(len(out), 'donor')} with {reason}: {listed(out)}.")
            runtime.say(notes[-1])
    study = study.with_samples(list(compress(study.names, kept)))
    return study, sources._replace(of_sample=sources.of_sample[kept]), tuple(notes)


def with_whole_targets(study: Study, donors: Collection[str]) -> Study:
    """A target with no call on a chromosome has gaps there, so that the others keep it."""
    if (genotypes := study.genotypes) is None:
        return study
    targets = ~np.isin(study.names, list(donors))
    chromosomes = tuple(
        replace(c, ploidy=np.where(targets & (c.ploidy == 0), max(c.ploidy.max(), 1), c.ploidy))
        for c in genotypes.chromosomes
    )
    return study._replace(source=replace(genotypes, chromosomes=chromosomes))

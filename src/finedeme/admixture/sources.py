"""Who is a donor of which source, and who is a target."""

from collections.abc import Mapping, Sequence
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


def without_related(
    study: Study, sources: Sources, runtime: Runtime
) -> tuple[Study, Sources, tuple[str, ...]]:
    """Donors with relatives in their source would resemble it more than any target can.

    A source that is one family is kept whole. Also returns what was done, in words.
    """
    source_of = {study.names[donor]: sources.of_sample[donor] for donor in sources.donors}
    counts = survey(study.with_samples(list(source_of)).loci(), runtime)
    pairs = find_relatives(counts, RELATED_DEGREE, runtime).pairs
    pairs = tuple(pair for pair in pairs if source_of[pair.first] == source_of[pair.second])
    if not pairs:
        return study, sources, ()
    related = choose_relatives(pairs, dict(zip(source_of, counts.typed.tolist(), strict=True)))
    left = sources.sizes - np.bincount(
        [source_of[n] for n in related], minlength=len(sources.names)
    )
    out = [name for name in source_of if name in related and left[source_of[name]] >= FEWEST_DONORS]
    if not out:
        return study, sources, ()
    some = counted(len(out), "donor")
    note = f"Did without {some} with a close relative among the others: {listed(out)}."
    runtime.say(note)
    kept = ~np.isin(study.names, out)
    names = [name for name, keep in zip(study.names, kept, strict=True) if keep]
    return study.with_samples(names), sources._replace(of_sample=sources.of_sample[kept]), (note,)

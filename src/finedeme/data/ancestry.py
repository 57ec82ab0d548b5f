"""What `ancestry` and `assign` find."""

from dataclasses import dataclass
from typing import NamedTuple

from finedeme.data.arrays import Array, Bools, Floats, Ints
from finedeme.data.coancestry import CopyingModel

SIGNIFICANT = 0.01
"""The level of the tests for a misfit and for a date."""


class Estimates(NamedTuple):
    """Values with their 95% intervals, in arrays of one shape. NaN where unknown."""

    value: Floats
    low: Floats
    high: Floats


class Date(NamedTuple):
    """When one group's sources mixed."""

    group: str
    generations: float | None
    """None where there is no evidence of tracts."""
    low: float | None
    high: float | None
    p_value: float
    """Of "ancestry is no more correlated along the genome than in the donors"."""
    centimorgans: Floats
    covariance: Floats
    """Of ancestry at two places that lie `centimorgans` apart."""
    fitted: Floats
    """What the date predicts for it."""


class Tracts(NamedTuple):
    """A row for each run of one ancestry. `sample`, `chromosome` and `source` are indices."""

    sample: Ints
    haplotype: Ints
    """From 0."""
    chromosome: Ints
    start: Ints
    end: Ints
    """The positions of the first and last sites."""
    source: Ints
    probability: Floats


class ChromosomeAncestry(NamedTuple):
    name: str
    positions: Ints
    bins: Ints
    """The row of `calls` that each site has."""
    ploidy: Ints
    """Each target's haplotypes here."""
    calls: Array
    """Bins x haplotypes, each target's together: the likeliest source."""
    percentages: Array | None
    """Bins x haplotypes x sources, if probabilities were asked for."""


@dataclass(frozen=True, eq=False)
class LocalAncestry:
    chromosomes: tuple[ChromosomeAncestry, ...]
    tracts: Tracts
    switch_errors: Floats
    """Each target's errors of phase per Morgan, as far as changes of ancestry show them."""
    assumed_map: bool
    """Whether 1 cM/Mb was assumed. Dates scale with the map."""


@dataclass(frozen=True, eq=False)
class Ancestry:
    names: tuple[str, ...]
    """The targets."""
    sources: tuple[str, ...]
    donors: tuple[int, ...]
    """The number in each source."""
    proportions: Estimates
    """Targets x sources."""
    p_values: Floats
    """For each target, of "it is a mixture of these sources"."""
    groups: tuple[str, ...]
    group_of: Ints
    """Each target's index in `groups`."""
    group_proportions: Estimates
    """Groups x sources."""
    copying_model: CopyingModel
    sites: int
    heterozygosity: Estimates | None = None
    """With two sources, each target's share of the genome that has one copy from each."""
    local: LocalAncestry | None = None
    dates: tuple[Date, ...] = ()
    """One for each group, from phased genotypes."""
    notes: tuple[str, ...] = ()

    @property
    def unexplained(self) -> Bools:
        """The targets that no mixture of the sources fits."""
        return self.p_values < SIGNIFICANT

    @property
    def hybrid_index(self) -> Estimates | None:
        """With two sources, each target's share of the second."""
        if len(self.sources) != 2:
            return None
        return Estimates(*(values[:, 1] for values in self.proportions))


@dataclass(frozen=True, eq=False)
class Assignment:
    names: tuple[str, ...]
    """The new samples."""
    populations: tuple[str, ...]
    """The ids of those that could be tested."""
    members: tuple[int, ...]
    """The old samples that stood for each."""
    probabilities: Floats
    """New samples x populations, given that each is from one of them."""
    p_values: Floats
    """For each new sample, of "it is from its likeliest population". NaN with no calls."""
    fits: Bools
    """Whether each is placed in that population."""
    typed: Ints
    """The shared sites at which each has a call."""
    by_haplotypes: Bools
    """Whether each was placed by its haplotypes, and not by single alleles alone."""
    sites: int
    """Those that the old and new samples share."""
    notes: tuple[str, ...] = ()

    @property
    def nearest(self) -> tuple[str, ...]:
        return tuple(self.populations[index] for index in self.probabilities.argmax(axis=1))

    @property
    def assigned(self) -> tuple[str | None, ...]:
        """Each new sample's population, or None if it fits none."""
        pairs = zip(self.nearest, self.fits, strict=True)
        return tuple(name if fit else None for name, fit in pairs)

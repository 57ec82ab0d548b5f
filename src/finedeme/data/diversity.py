"""The classical statistics of the populations that were found."""

from dataclasses import dataclass
from typing import NamedTuple

from finedeme.data.arrays import Floats, Ints


class Estimate(NamedTuple):
    """Values with their 95% intervals, from a jackknife over blocks of loci. NaN where unknown."""

    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Diversity:
    """Arrays run over the populations, by their numbers. Most need two samples of a population."""

    sizes: Ints
    """The samples counted in each population, which leaves out relatives."""
    loci: int
    """The sites or RAD loci that were used."""
    blocks: int
    """The blocks of the jackknife."""
    fst: Estimate
    """Populations x populations."""
    observed: Floats
    """Heterozygosity: the chance that two copies in one sample differ."""
    expected: Floats
    """The chance that copies in two different samples differ."""
    fis: Estimate

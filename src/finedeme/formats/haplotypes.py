"""Genotypes in memory: what users may pass in place of files, and what the readers give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from finedeme.arrays import Bools, Floats, Ints

MISSING = -1
ABSENT = -2
"""Pads a call that has fewer alleles than others at its site."""


@dataclass(frozen=True, eq=False)
class Haplotypes:
    """One chromosome of phased genotypes."""

    alleles: Ints
    """Haplotypes x sites, each sample's rows together. Alleles count from 0; -1 is missing."""
    positions: Ints
    """Each site's position in bases."""
    names: Sequence[str] | None = None
    """The samples. Without names they are called IND1, IND2 ... and taken to be diploid."""
    centimorgans: Floats | None = None
    """Each site's place on the genetic map."""
    chromosome: str | None = None


class Block(NamedTuple):
    """Some neighbouring sites of one file."""

    chromosome: str
    positions: Ints
    calls: Ints
    """Sites x samples x ploidy, as int8."""
    unphased: Bools | None = None
    """Sites x samples: the heterozygotes whose phase is unknown, if there are any."""

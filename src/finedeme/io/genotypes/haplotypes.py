"""Genotypes in memory: what users may pass in place of files, and what the readers give."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.errors import InputError
from finedeme.limits import MAX_ALLELES
from finedeme.storage.files import FilePath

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
    marker: str = ""
    """The id of the first site, by which a map for another build can be told."""


class Source(NamedTuple):
    """One input whose samples are known, and whose sites are yet to be read."""

    origin: FilePath
    names: tuple[str, ...]
    blocks: Callable[[], Iterator[Block]]
    whole: bool = False
    """Whether this is a chromosome of its own, with its sites already in order."""
    nameless: bool = False
    """Whether nothing says which chromosome that is."""
    centimorgans: Floats | None = None


def block_length(haplotypes: int) -> int:
    """Sites in a block that stays in the processor's cache."""
    return min(max(16, (1 << 18) // haplotypes), 1024)


def chromosome_key(name: str) -> str:
    """The spelling by which chromosomes are matched: `chr21`, `Chr021` and `21` are one."""
    return re.sub(
        r"^(chr(om(osome)?)?[_-]?)?0*(?=.)", "", re.sub(r"^(\d+)\.0$", r"\1", name.strip().lower())
    )


def named_chromosome(path: FilePath) -> str | None:
    """The chromosome that a file's name mentions, as `pop.chr21.phase` does."""
    found = re.search(
        r"chr(?:om(?:osome)?)?[_-]?(\d+[a-z]?|[xyzw])(?![a-z])", Path(path).name.lower()
    )
    return chromosome_key(found[1]) if found else None


def beside(path: FilePath, suffix: str) -> Path | None:
    """The file, gzipped or not, that has this one's stem and another suffix."""
    other = Path(str(path).removesuffix(".gz")).with_suffix(suffix)
    return next((file for file in (other, Path(f"{other}.gz")) if file.is_file()), None)


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"IND{number}" for number in range(1, count + 1))


def blocks_of_rows(chromosome: str, positions: Ints, rows: Ints, samples: int) -> Iterator[Block]:
    """Cut haplotypes x sites into blocks."""
    step = max(256, block_length(len(rows)))
    for start in range(0, len(positions), step):
        calls = np.ascontiguousarray(np.ascontiguousarray(rows[:, start : start + step], np.int8).T)
        yield Block(
            chromosome, positions[start : start + step], calls.reshape(len(calls), samples, -1)
        )


def open_haplotypes(data: Haplotypes, number: int, ploidy: int | None) -> Source:
    """Check the `number`th chromosome that was given in memory."""
    chromosome = str(data.chromosome or number)
    origin = f"chromosome {chromosome}"
    alleles, positions = np.asarray(data.alleles), np.asarray(data.positions)
    if alleles.ndim != 2 or not alleles.size or positions.shape != alleles.shape[1:]:
        cause = f"alleles of shape {alleles.shape} and positions of shape {positions.shape}"
        raise InputError(f"{cause}; haplotypes x sites and sites are needed", origin)
    if alleles.dtype.kind not in "biu" or alleles.min() < MISSING or alleles.max() >= MAX_ALLELES:
        raise InputError(f"alleles must be integers from -1 to {MAX_ALLELES - 1}", origin)
    if data.names is None:
        names = default_names(len(alleles) // (ploidy or 2))
    else:
        names = tuple(map(str, data.names))
    if not names or len(alleles) % len(names):
        raise InputError(f"{len(alleles)} haplotypes do not divide among the samples", origin)
    places = None if data.centimorgans is None else np.asarray(data.centimorgans, float)
    for what, values in (("positions", positions), ("centimorgans", places)):
        if values is not None and not (
            values.shape == positions.shape
            and np.isfinite(values).all()
            and (values[1:] >= values[:-1]).all()
        ):
            raise InputError(f"{what} must be a number for each site, never decreasing", origin)
    positions = positions.astype(np.int64)
    return Source(
        origin,
        names,
        lambda: blocks_of_rows(chromosome, positions, alleles, len(names)),
        whole=True,
        nameless=data.chromosome is None,
        centimorgans=places,
    )

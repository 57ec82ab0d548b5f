"""Putting sites in the genome's order, and making sure that none is counted twice."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.collect import Collected
from finedeme.io.sites import chromosome_key, natural_key

NO_CHROMOSOME = ("", "0", ".")
"""PLINK and vcftools put contigs that they do not know on 0, where positions mean nothing."""


class Order(NamedTuple):
    rows: Ints
    chromosomes: Ints
    """For each of the rows, a number that rises from one chromosome to the next."""
    placed: Bools
    """Whether each has a place on a chromosome."""

    def only(self, kept: Bools) -> "Order":
        return Order(self.rows[kept], self.chromosomes[kept], self.placed[kept])


def put_in_order(collected: Collected) -> Order:
    """By chromosome, in the natural order of their names, and then by position.

    Sites without a place keep the file's order. A record that repeats another in all is dropped.
    """
    _refuse_copies(collected)
    positions = collected.sites.position
    sources = collected.source_of(np.arange(len(positions)))
    whole = np.array([source.whole for source in collected.sources])
    names, numbers = collected.sites.chromosomes()
    keys = [chromosome_key(name) for name in names]
    rank = np.unique(np.array([natural_key(n) for n in names], object), return_inverse=True)[1]
    chromosomes = rank[numbers] * (len(whole) + 1) + np.where(whole[sources], sources + 1, 0)
    known = np.array([key not in NO_CHROMOSOME for key in keys])[numbers]
    known &= (np.bincount(numbers, positions > 0) > 0)[numbers]
    sortable = known & ~whole[sources]
    rows = np.lexsort([positions * sortable, chromosomes])
    order = Order(rows, chromosomes[rows], (known | whole[sources])[rows])
    comparable = order.only((sortable & (positions > 0))[rows])
    _refuse_overlaps(collected, comparable, sources[comparable.rows])
    repeated = np.zeros(len(rows), bool)
    repeated[_repeats(collected, comparable)] = True
    return order.only(~repeated[rows])


def _refuse_copies(collected: Collected) -> None:
    """Files that hold the same are one file, whatever they are called."""
    seen: dict[tuple[int, ...], int] = {}
    spans = pairwise([*collected.starts, len(collected.sites)])
    for number, (source, span) in enumerate(zip(collected.sources, spans, strict=True)):
        sites, checksums = collected.sites[slice(*span)], collected.checksums[slice(*span)]
        stated = "" if source.whole else str(sites.chromosome[0])
        content = hash(stated), hash(sites.position.tobytes()), hash(checksums.tobytes())
        if (first := seen.setdefault(content, number)) != number:
            cause = (
                f"the same genotypes are given twice, here and in {collected.sources[first].origin}"
            )
            raise InputError(cause, source.origin)


def _refuse_overlaps(collected: Collected, order: Order, sources: Ints) -> None:
    """Along a chromosome, each file's sites must come in one run, of positions of its own."""
    positions = collected.sites.position[order.rows]
    seen: set[tuple[int, int]] = set()
    for at in np.flatnonzero((np.diff(sources) != 0) & (np.diff(order.chromosomes) == 0)):
        chromosome = order.chromosomes[at]
        last = np.searchsorted(order.chromosomes, chromosome, "right") - 1
        seen.add((chromosome, sources[at]))
        if (chromosome, sources[at + 1]) in seen or positions[at] == positions[last]:
            other = collected.sources[sources[at]].origin
            raise _given_twice(collected, order.rows[at + 1], f"here and in {other}")


def _repeats(collected: Collected, order: Order) -> list[int]:
    """Rows that repeat an earlier one. A stretch that comes again with other calls is refused."""
    positions = collected.sites.position[order.rows]
    same = (np.diff(positions) == 0) & (np.diff(order.chromosomes) == 0)
    crowded = order.only((np.append(same, False) | np.append(False, same))[: len(positions)])
    sites = collected.sites[crowded.rows]
    columns = crowded.chromosomes, sites.position, sites.id, sites.alleles
    seen: dict[tuple[object, ...], int] = {}
    earlier = {
        row: first
        for row, *site in zip(crowded.rows.tolist(), *(c.tolist() for c in columns), strict=True)
        if (first := seen.setdefault(tuple(site), row)) != row
    }
    checksums, position = collected.checksums, collected.sites.position
    for row, first in earlier.items():
        again = earlier.get(row + 1, -1) == first + 1 and position[row + 1] != position[row]
        if again and checksums[row] != checksums[first]:
            where = f"from position {position[row]:,}, as when overlapping chunks are joined"
            raise _given_twice(collected, row, f"{where}; use bcftools concat --ligate")
    return [row for row, first in earlier.items() if checksums[row] == checksums[first]]


def _given_twice(collected: Collected, row: int, where: str) -> InputError:
    name = collected.sites.chromosome[row]
    origin = collected.sources[int(collected.source_of(np.array(row)))].origin
    return InputError(f"a stretch of chromosome {name} is given twice, {where}", origin)

"""Cutting a chromosome into windows so short that a haplotype seldom changes donors inside one.

Donors that carry the same alleles across a window are scored once. Neighbouring windows make up a
bin, which is the step on which ancestry is called.
"""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Floats, Ints
from finedeme.execution.jit import kernel

WINDOW_CHUNKS = 0.1
"""A window's length, as a share of a copied chunk's."""
BIN_MORGANS = 5e-4
"""A tenth of a tract after 200 generations. A bin is no longer than a copied chunk either."""
MOST_SITES = 64
MOST_STRINGS = 256
"""In a window, so that a byte tells which string a donor carries."""
BREAK = 1e3
"""Morgans that stand for a break between chromosomes."""
UNLINKED = 1.0
"""A gap of this many Morgans counts as a break."""


class Bins(NamedTuple):
    starts: Ints
    """The first site of each bin, and then the number of sites."""
    places: Floats
    """Morgans from the start to each bin's middle."""

    @classmethod
    def of(cls, places: Floats, ne: float) -> "Bins":
        starts = _steps(places, min(BIN_MORGANS, 1 / ne))
        return cls(starts, _middles(places, starts))

    @property
    def sites(self) -> Ints:
        return np.diff(self.starts)

    @property
    def gaps(self) -> Floats:
        """Morgans from the bin before."""
        return np.diff(self.places, prepend=-BREAK)


class Windows(NamedTuple):
    starts: Array
    """The first site of each window, and then the number of sites."""
    gaps: Array
    """Morgans from the window before; a break comes first and last."""
    bins: Array
    """The bin that each window is in."""
    offsets: Array
    """Where each window's strings begin in `strings`."""
    strings: Array
    """The distinct strings of alleles, end to end."""
    carried: Array
    """Windows x donors: each donor's string."""

    def middle(self, most: int) -> "Windows":
        """At most this many, as a chromosome of their own."""
        start = max(len(self.bins) - most, 0) // 2
        inside, edges = slice(start, start + most), slice(start, start + most + 1)
        gaps = self.gaps[edges].copy()
        gaps[[0, -1]] = BREAK
        bins = self.bins[inside] - self.bins[start]
        starts, offsets = self.starts[edges], self.offsets[edges]
        return Windows(starts, gaps, bins, offsets, self.strings, self.carried[inside])


def places_of(morgans: Floats) -> Floats:
    """Each site's distance from the first, given the distances between neighbours."""
    return np.cumsum(np.concatenate([[0], np.minimum(morgans, BREAK)]))


def _steps(places: Floats, width: float) -> Ints:
    return np.flatnonzero(np.diff(places // width, prepend=-1, append=np.inf))


def _middles(places: Floats, starts: Ints) -> Floats:
    return np.add.reduceat(places, starts[:-1]) / np.diff(starts)


def cut_windows(
    alleles: Ints, places: Floats, bins: Bins, ne: float, cuts: Ints | None = None
) -> Windows:
    """`alleles` is sites x donors. Windows also begin at any `cuts`."""
    opens = np.zeros(len(places) + 1, bool)
    opens[bins.starts] = opens[_steps(places, WINDOW_CHUNKS / ne)] = True
    if cuts is not None:
        opens[cuts] = True
    # Room for the most there can be: pages that stay unused cost nothing.
    carried = np.empty(alleles.shape, np.uint8)
    strings = np.empty(len(places) * min(MOST_STRINGS, alleles.shape[1]), np.int8)
    starts, offsets = np.zeros((2, len(opens)), np.int64)
    count = _group(np.ascontiguousarray(alleles), opens, starts, offsets, strings, carried)
    starts, offsets = starts[: count + 1], offsets[: count + 1]
    middles = _middles(places, starts)
    return Windows(
        starts=starts,
        gaps=np.diff(middles, prepend=-BREAK, append=middles[-1] + BREAK),
        bins=np.searchsorted(bins.starts, starts[:-1], "right") - 1,
        offsets=offsets,
        strings=strings[: offsets[-1]],
        carried=carried[:count],
    )


@kernel
def _group(
    alleles: Array, opens: Array, starts: Array, offsets: Array, strings: Array, carried: Array
) -> int:
    """Fill in the last four arrays, and return the number of windows."""
    sites, donors = alleles.shape
    numbers = np.empty(MOST_STRINGS * 256, np.int16)
    longer, carriers = np.empty(donors, np.uint8), np.empty(MOST_STRINGS, np.int64)
    site = window = 0
    while site < sites:
        start, size, strung = site, 1, carried[window]
        strung[:] = 0
        while site == start or (not opens[site] and site - start < MOST_SITES):
            grown = _split(alleles[site], strung, size, longer, numbers)
            if grown > MOST_STRINGS:
                break
            for donor in range(donors):
                strung[donor] = longer[donor]
            site, size = site + 1, grown
        for donor in range(donors):
            carriers[strung[donor]] = donor
        at = offsets[window]
        for string in range(size):
            for each in range(start, site):
                strings[at] = alleles[each, carriers[string]]
                at += 1
        window += 1
        starts[window], offsets[window] = site, at
    return window


@kernel
def _split(alleles: Array, strung: Array, size: int, longer: Array, numbers: Array) -> int:
    """Number the strings that one more site makes, and count them."""
    kinds = 1
    for donor in range(len(alleles)):
        kinds = max(kinds, alleles[donor] + 2)
    for key in range(size * kinds):
        numbers[key] = -1
    grown = 0
    for donor in range(len(alleles)):
        place = np.uint32(strung[donor] * kinds + alleles[donor] + 1)
        if numbers[place] < 0:
            numbers[place] = grown
            grown += 1
        longer[donor] = numbers[place]
    return grown

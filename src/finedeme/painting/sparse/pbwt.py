"""The positional Burrows-Wheeler transform (PBWT), kept at the end of each window of sites.

There the haplotypes are sorted by their alleles, read backwards, so that a haplotype's neighbours
are those with which it has matched for longest.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers as bits

from finedeme.data.arrays import Array, Floats, Ints
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.genome import Stretch
from finedeme.painting.linked.kernels import entry, inner
from finedeme.painting.linked.vectors import numbers

leading_zeros: Any = bits.leading_zeros
trailing_zeros: Any = bits.trailing_zeros

WINDOW = 32
"""Sites in a word, and so in a window at the most."""
SHORTEST_WINDOW = 12
NO_MATCH = 2**31 - 1
"""The divergence at either end of the order."""
_DIGIT = 11
"""Bits that are sorted at once."""


class Index(NamedTuple):
    """A divergence is where two haplotypes' match begins, at WINDOW places to a window."""

    starts: Ints
    """Each window's first site, and then the number of sites."""
    words: Ints
    """Bits of the alleles x haplotypes x windows. The lowest bit of the alleles is sorted."""
    order: Ints
    """Windows x (donors + 2) x 3: a donor haplotype, its divergence from the one before, and its
    word in the next window. The first and the last stand for the ends."""
    places: Ints
    """Windows x haplotypes x 3: the last place in `order` that comes before it, and its divergence
    from the donor there and from the next one but itself."""
    frequencies: Floats
    """At each site, the share of donors whose allele's lowest bit is set."""


class _Scratch(NamedTuple):
    keys: Array
    spare: Array
    counts: Array
    ranks: Array
    """Each haplotype's place among all, in the last window."""
    divergences: Array
    """For this window and the last."""


def window_for(fit: Fit, stretch: Stretch) -> int:
    """A third of a chunk. Only matches that reach the end of a window can be found."""
    chunks = fit.chunk_rate * len(stretch.varying)
    return int(np.clip(stretch.sites / max(3 * chunks, 1e-9), SHORTEST_WINDOW, WINDOW))


def index_of(alleles: Ints, donors: Ints, cuts: Sequence[int] = (), window: int = WINDOW) -> Index:
    """Of sites x haplotypes, with a window starting at each of `cuts`. Missing alleles are 0."""
    sites, haplotypes = alleles.shape
    spans = pairwise([0, *cuts, sites])
    starts = np.concatenate([*(np.arange(*span, window) for span in spans), [sites]])
    windows, planes = len(starts) - 1, max(int(alleles.max()), 1).bit_length()
    by_window = np.zeros((planes, windows, haplotypes), np.uint32)
    is_donor, carriers = np.zeros(haplotypes, np.int8), np.zeros(sites)
    is_donor[donors] = 1
    _pack(np.ascontiguousarray(alleles), starts, is_donor, by_window, carriers)
    index = Index(
        starts,
        by_window.transpose(0, 2, 1).copy(),
        np.empty((windows, len(donors) + 2, 3), np.int32),
        np.empty((windows, haplotypes, 3), np.int32),
        carriers / len(donors),
    )
    index.order[:, [0, -1]] = NO_MATCH
    # Ties keep their first order, which must not be the file's: its neighbours would look alike.
    keys = np.random.default_rng(sites).permutation(haplotypes)
    counts = np.empty((3, 1 << _DIGIT), np.uint32)
    ranks, divergences = np.zeros(haplotypes, np.int32), np.zeros((2, haplotypes), np.int32)
    _sort(index, by_window[0], is_donor, _Scratch(keys, keys.copy(), counts, ranks, divergences))
    return index


@entry
def _pack(alleles: Array, starts: Array, is_donor: Array, words: Array, carriers: Array) -> None:
    planes, windows, haplotypes = words.shape
    for window in range(windows):
        for site in range(starts[window], starts[window + 1]):
            row, bit = numbers(alleles, site * haplotypes), np.uint32(1 << site - starts[window])
            for plane in range(planes):
                target = numbers(words, (plane * windows + window) * haplotypes)
                mask = np.int8(1 << plane)
                for haplotype in range(haplotypes):
                    found = (row[haplotype] > 0) & (row[haplotype] & mask != 0)
                    target[haplotype] |= bit if found else np.uint32(0)
            count = np.int32(0)
            for haplotype in range(haplotypes):
                count = np.int32(count + (max(row[haplotype], 0) & is_donor[haplotype]))
            carriers[site] = count


@inner
def _radix_sort(words: Any, keys: Any, spare: Any, counts: Any, size: int) -> None:
    """Sort `keys` stably into `spare`, by each haplotype's word. A key is the two together."""
    last = (1 << _DIGIT) - 1
    for value in range(3 << _DIGIT):
        counts[value] = 0
    for place in range(size):
        haplotype = keys[place] & 0xFFFFFFFF
        word = np.int64(words[haplotype])
        keys[place] = word << 32 | haplotype
        for digit in range(3):
            counts[digit << _DIGIT | word >> _DIGIT * digit & last] += 1
    for digit in range(3):
        total = 0
        for value in range(digit << _DIGIT, digit + 1 << _DIGIT):
            counts[value], total = total, total + counts[value]
        for place in range(size):
            value = digit << _DIGIT | (keys[place] >> 32 & 0xFFFFFFFF) >> _DIGIT * digit & last
            spare[counts[value]] = keys[place]
            counts[value] += 1
        keys, spare = spare, keys


@entry
def _sort(index: Index, by_window: Array, is_donor: Array, scratch: _Scratch) -> None:
    windows, size = by_window.shape
    keys, spare, ranks = (
        numbers(scratch.keys, 0),
        numbers(scratch.spare, 0),
        numbers(scratch.ranks, 0),
    )
    new, old = numbers(scratch.divergences, 0), numbers(scratch.divergences, size)
    words, donates = numbers(index.words, 0), numbers(is_donor, 0)
    for window in range(windows):
        _radix_sort(
            numbers(by_window, window * size), keys, spare, numbers(scratch.counts, 0), size
        )
        keys, spare, new, old = spare, keys, old, new
        new[0] = NO_MATCH
        for place in range(1, size):
            one, two = keys[place - 1] & 0xFFFFFFFF, keys[place] & 0xFFFFFFFF
            differences, back = np.uint32((keys[place - 1] ^ keys[place]) >> 32), window
            if not differences and ranks[two] == ranks[one] + 1:
                new[place] = old[ranks[two]]
                continue
            while back and not differences:
                back -= 1
                differences = np.uint32(words[one * windows + back] ^ words[two * windows + back])
            new[place] = WINDOW * (back + 1) - leading_zeros(differences)

        order = numbers(index.order, 3 * window * index.order.shape[1])
        places, filled, divergence = numbers(index.places, 3 * window * size), 0, 0
        following = numbers(by_window, min(window + 1, windows - 1) * size)
        for place in range(size):
            haplotype, divergence = keys[place] & 0xFFFFFFFF, max(divergence, new[place])
            ranks[haplotype] = place
            places[3 * haplotype], places[3 * haplotype + 1] = filled, divergence
            if donates[haplotype]:
                filled += 1
                order[3 * filled], order[3 * filled + 1], divergence = haplotype, divergence, 0
                order[3 * filled + 2] = following[haplotype]
        divergence = NO_MATCH
        for place in range(size - 1, -1, -1):
            haplotype = keys[place] & 0xFFFFFFFF
            places[3 * haplotype + 2] = divergence
            divergence = max(0 if donates[haplotype] else divergence, new[place])

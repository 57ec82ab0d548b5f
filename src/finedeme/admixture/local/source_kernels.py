"""The forward pass of the copying model with a chain of ancestries above it.

Under each ancestry a haplotype copies either from that source's own donors, or, for short
stretches, from a pool of all sources' donors: related populations share old haplotypes.

In a sparse painting a source's own donors are a sample, which stands for all of them, and the
haplotype's `Matches` among the rest.
"""

import math
from typing import Any, NamedTuple

from finedeme.admixture.local.matches import Matches
from finedeme.admixture.local.windows import Windows
from finedeme.data.arrays import Array
from finedeme.painting.linked.kernels import entry, inner
from finedeme.painting.linked.vectors import (
    BATCH,
    filled,
    flush_denormals,
    if_bit,
    if_equal,
    if_less,
    if_set,
    load_bytes,
    numbers,
    restore_mode,
    vectors,
)

SWITCHES = 50.0
"""Changes of ancestry per Morgan. They only let a source that was ruled out come back: this prior
is divided out again, and the tracts' own rates are fitted afterwards."""
MOST_MISMATCHES = 3
"""More in one window are one event, such as a badly mapped read."""
LEAST = 1e-12
"""The least likelihood of a source in a bin, against the best one's."""
OWN, POOLED, RATIO = range(3)


class Copying(NamedTuple):
    ne: float
    """Changes of donor per Morgan, while copying from the source itself."""
    mu: float
    pooled: float
    """The share of the genome that is copied from the pool."""
    pooled_ne: float


class Batch(NamedTuple):
    """The work of BATCH haplotypes. All but the first two come from `batch_rows`."""

    alleles: Array
    barred: Array
    """For each donor, a bit for each haplotype that may not copy from it."""
    priors: Array
    """1 / the donors that are not barred, for each source and then the pool."""
    forward: Array
    """A row for each source's own donors, and then for the pool under each ancestry."""
    emissions: Array
    recipient: Array
    """For each site of a window, the allele and the cost of a mismatch."""
    sums: Array
    """For each source, its OWN and POOLED mass, and its RATIO so far in this bin."""
    matched: Array
    """For each slot of the matches its emission, and then its forward value under each ancestry."""


@inner
def _larger(first: Any, second: Any) -> Any:
    return if_less(first, second, second, first)


@inner
def _score_strings(windows: Windows, window: int, odds: float, batch: Batch) -> None:
    emissions, recipient = vectors(batch.emissions, 0), vectors(batch.recipient, 0)
    start, offset = windows.starts[window], windows.offsets[window]
    sites = windows.starts[window + 1] - start
    for site in range(sites):
        allele = recipient[2 * site] = load_bytes(recipient, batch.alleles, start + site)
        recipient[2 * site + 1] = if_less(allele, 0, 1, odds)
    strings = numbers(windows.strings, offset)
    floor = max(odds**MOST_MISMATCHES, LEAST)
    for string in range((windows.offsets[window + 1] - offset) // sites):
        value = filled(emissions, 1)
        for site in range(sites):
            allele = strings[string * sites + site]
            value = value * if_equal(recipient[2 * site], allele, 1, recipient[2 * site + 1])
        emissions[string] = _larger(value, floor)


@inner
def _advance(
    values: Any, count: int, carried: Any, barred: Any, emissions: Any, stay: Any, jump: Any
) -> Any:
    """Carry some donors across a window, and return their mass."""
    even = odd = filled(values, 0)
    for donor in range(count):
        value = emissions[carried[donor]] * (stay * values[donor] + jump)
        value = values[donor] = if_set(values, barred[donor], 0, value)
        even, odd = odd, even + value  # two sums, so that one need not wait for the other
    return even + odd


@inner
def _score_matches(
    matches: Matches, word: int, start: int, stop: int, odds: float, batch: Batch
) -> None:
    """For these sites, which `_score_strings` has just seen."""
    emissions, recipient = vectors(batch.matched, 0), vectors(batch.recipient, 0)
    words = numbers(matches.mismatches, word * (matches.slots + 1) * BATCH)
    for slot in range(matches.slots):
        emissions[slot] = filled(emissions, 1)
    for site in range(start, stop):
        bit, cost = site - matches.starts[word], recipient[2 * (site - start) + 1]
        for slot in range(matches.slots):
            emissions[slot] = emissions[slot] * if_bit(emissions, words, slot, bit, cost, 1)
    for slot in range(matches.slots):
        emissions[slot] = _larger(emissions[slot], max(odds**MOST_MISMATCHES, LEAST))


@inner
def _advance_matches(
    matches: Matches, word: int, left: int, source: int, batch: Batch, stay: Any, jump: Any
) -> Any:
    """The same for one source's matches. `left` is the word of the window before."""
    slots, emissions = matches.slots, vectors(batch.matched, 0)
    values = vectors(batch.matched, (source + 1) * slots)
    sources = vectors(matches.sources, word * (slots + 1))
    changes, crossed = numbers(matches.changes, min(word, left) * (slots + 1)), -int(word != left)
    even = odd = filled(values, 0)
    for slot in range(slots):
        before = if_set(values, changes[slot] & crossed, 0, values[slot])
        value = emissions[slot] * (stay * before + jump)
        value = values[slot] = if_equal(sources[slot], source, value, 0)
        even, odd = odd, even + value
    return even + odd


@entry
def sweep(
    windows: Windows,
    matches: Matches,
    edges: Array,
    model: Copying,
    batch: Batch,
    step: int,
    totals: Array,
    ratios: Array,
) -> None:
    """Walk the windows forwards (`step` 1) or backwards (-1).

    Source k's donors are columns `edges[k]` to `edges[k + 1]`, and the rest are the pool. `totals`
    gets each window's likelihood given the windows before it, and `ratios` each bin's under each
    ancestry, against the best one's.
    """
    mode = flush_denormals()
    count, columns = windows.carried.shape
    sources = len(edges) - 1
    own_donors = edges[sources]
    pool = columns - own_donors
    sums, emissions = vectors(batch.sums, 0), vectors(batch.emissions, 0)
    priors, inverse = vectors(batch.priors, 0), filled(sums, 0)
    for source in range(sources):
        sums[3 * source + RATIO] = filled(sums, 1)
    word = 0
    for done in range(count):
        window = done if step > 0 else count - 1 - done
        start, left, odds = windows.starts[window], word, model.mu / (1 - model.mu)
        while not matches.starts[word] <= start < matches.starts[word + 1]:
            word += 1 if start > matches.starts[word] else -1
        gap = max(windows.gaps[window + (step < 0)], 1e-8)
        _score_strings(windows, window, odds, batch)
        _score_matches(matches, word, start, windows.starts[window + 1], odds, batch)
        kept = math.exp(-SWITCHES * gap)
        fresh = (1 - kept) / sources
        leave_own, leave_pool = 1 - math.exp(-model.ne * gap), 1 - math.exp(-model.pooled_ne * gap)
        # These weights make the chain the same in both directions.
        to_own, to_pool = (1 - model.pooled) * leave_own, model.pooled * leave_pool
        to_own /= to_own + to_pool
        total = best = filled(sums, 0)
        for source in range(sources):
            row, first = 3 * source, edges[source]
            donors, scale = edges[source + 1] - first, inverse * kept
            own, pooled = sums[row + OWN] * scale, sums[row + POOLED] * scale
            prior, jumping = own + pooled + fresh, own * leave_own + pooled * leave_pool
            stay, jump = scale * (1 - leave_own), jumping * to_own + fresh * (1 - model.pooled)
            own = _advance(
                vectors(batch.forward, first), donors,
                numbers(windows.carried, window * columns + first), numbers(batch.barred, first),
                emissions, stay, jump * priors[source],
            )  # fmt: skip
            own = sums[row + OWN] = own + _advance_matches(
                matches, word, left, source, batch, stay, jump * matches.priors[source]
            )
            pooled = sums[row + POOLED] = _advance(
                vectors(batch.forward, own_donors + source * pool), pool,
                numbers(windows.carried, window * columns + own_donors),
                numbers(batch.barred, own_donors), emissions, scale * (1 - leave_pool),
                (jumping * (1 - to_own) + fresh * model.pooled) * priors[sources],
            )  # fmt: skip
            total += own + pooled
            sums[row + RATIO] = sums[row + RATIO] * ((own + pooled) / prior)
            best = _larger(best, sums[row + RATIO])
        vectors(totals, window)[0] = total
        inverse = 1 / total
        here = windows.bins[window]
        ends = done == count - 1 or windows.bins[window + step] != here
        for source in range(sources):
            ratio = _larger(sums[3 * source + RATIO] / best, LEAST)
            vectors(ratios, here * sources)[source] = ratio
            sums[3 * source + RATIO] = filled(sums, 1) if ends else ratio
    restore_mode(mode)

"""The copying model on a few donors in each window, and one pooled background for the others.

The paths are those of the exact model that stay among the candidates. The background emits an
allele at its frequency. With f and b the forward and backward values, g is b times the length that
is still to be copied from the donor in this window, without another jump.
"""

from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Array
from finedeme.painting.linked.kernels import Model, entry, inner
from finedeme.painting.linked.vectors import (
    BATCH,
    batch_rows,
    filled,
    flush_denormals,
    if_bit,
    if_set,
    numbers,
    restore_mode,
    vectors,
)
from finedeme.painting.sparse.candidates import Candidates
from finedeme.painting.sparse.pbwt import Index

B, G, CHUNKS, LENGTH = range(4)


class Passes(NamedTuple):
    """All from `batch_rows`."""

    priors: Array
    """The chance that a jump reaches one donor, and that it reaches the background."""
    scales: Array
    """For each site, one over its likelihood."""
    states: Array
    """Four rows for each slot, and for the background."""
    counts: Array
    """Windows x rows: the chunks from here to the end of the donor's run."""
    lengths: Array
    """The same for lengths. Between the passes, f at the window's left edge."""

    @classmethod
    def zeros(cls, sites: int, found: Candidates) -> "Passes":
        sizes = 2, sites, 4 * (found.slots + 1), len(found.changes), len(found.changes)
        return cls(*(batch_rows(size, np.float32) for size in sizes))


@entry
def forward(index: Index, model: Model, found: Candidates, passes: Passes) -> None:
    mode, slots, rows = flush_denormals(), found.slots, found.slots + 1
    values, scales = vectors(passes.states, 0), vectors(passes.scales, 0)
    priors, mu = vectors(passes.priors, 0), filled(values, model.mu)
    inverse = zero = filled(values, 0)
    for slot in range(rows):
        values[slot] = zero
    for window in range(len(index.starts) - 1):
        words = numbers(found.mismatches, window * rows * BATCH)
        edge = vectors(passes.lengths, window * rows)
        for slot in range(rows):
            edge[slot] = values[slot] * inverse
        start = index.starts[window]
        for site in range(start, index.starts[window + 1]):
            stay, jump = inverse * model.stay[site], priors[0] * model.jump[site]
            usual = model.mu + (1 - 2 * model.mu) * index.frequencies[site]
            emission = if_bit(values, words, slots, site - start, usual, 1 - usual)
            values[slots] = emission * (stay * values[slots] + priors[1] * model.jump[site])
            even, odd = values[slots], zero
            for slot in range(slots):
                emission = if_bit(values, words, slot, site - start, mu, 1 - mu)
                value = values[slot] = emission * (stay * values[slot] + jump)
                even, odd = odd, even + value  # two sums, so that neither waits for the other
            inverse = scales[site] = 1 / (even + odd)
        for slot in range(slots):
            values[slot] = if_set(values, found.changes[window * rows + slot], 0, values[slot])
    restore_mode(mode)


@entry
def backward(index: Index, model: Model, firsts: Array, found: Candidates, passes: Passes) -> None:
    """`firsts` marks the windows that begin a block. Each b and g includes its site's emission."""
    mode, slots, rows = flush_denormals(), found.slots, found.slots + 1
    states, scales = vectors(passes.states, 0), vectors(passes.scales, 0)
    priors, mu = vectors(passes.priors, 0), filled(states, model.mu)
    jumped, zero = filled(states, 1), filled(states, 0)
    stay = zero
    for row in range(4 * rows):
        states[row] = zero
    for window in range(len(index.starts) - 2, -1, -1):
        words = numbers(found.mismatches, window * rows * BATCH)
        for slot in range(rows):
            row, changed = 4 * slot, found.changes[window * rows + slot]
            states[row + B], states[row + G] = if_set(states, changed, 0, states[row + B]), zero
            ended = -1 if firsts[window + 1] else changed
            states[row + CHUNKS] = if_set(states, ended, 0, states[row + CHUNKS])
            states[row + LENGTH] = if_set(states, ended, 0, states[row + LENGTH])
        start, owed = index.starts[window], zero
        for site in range(index.starts[window + 1] - 1, start - 1, -1):
            inverse, width = scales[site], filled(states, model.edges[site + 1] - model.edges[site])
            usual, bit = model.mu + (1 - 2 * model.mu) * index.frequencies[site], site - start
            gain = if_bit(states, words, slots, bit, usual, 1 - usual) * inverse
            pooled, g = _step(states, slots, gain * stay, gain * jumped, width)
            states[4 * slots + CHUNKS] += priors[1] * model.jump[site] * pooled
            states[4 * slots + LENGTH] += priors[1] * model.jump[site] * g
            wrong, right, jump = mu * inverse, (1 - mu) * inverse, priors[0] * model.jump[site]
            gains = wrong * stay, right * stay, wrong * jumped, right * jumped
            if bit & 1:
                total, owed = (
                    _across(states, slots, words, bit, gains, width, zero, zero, False),
                    jump,
                )
            else:
                total, owed = (
                    _across(states, slots, words, bit, gains, width, owed, jump, True),
                    zero,
                )
            jumped = jump * total + priors[1] * model.jump[site] * pooled
            stay = filled(states, model.stay[site])
        counts, lengths = (
            vectors(passes.counts, window * rows),
            vectors(passes.lengths, window * rows),
        )
        for slot in range(rows):
            row = 4 * slot
            lengths[slot] = states[row + LENGTH] = (
                states[row + LENGTH] + lengths[slot] * stay * states[row + G]
            )
            counts[slot] = states[row + CHUNKS]
    restore_mode(mode)


@inner
def _step(states: Any, slot: int, kept: Any, added: Any, width: Any) -> tuple[Any, Any]:
    """Take one state back across a site. Returns its b and g."""
    row = 4 * slot
    b = states[row + B] = kept * states[row + B] + added
    g = states[row + G] = kept * states[row + G] + width * b
    return b, g


@inner
def _across(
    states: Any, slots: int, words: Any, bit: int, gains: Any, width: Any, owed: Any, jump: Any,
    adding: bool,
) -> Any:  # fmt: skip
    """Take the slots back across a site, and return the sum of their b.

    Stores limit the speed, so chunks and lengths are added at every other site, for it and for
    the one before, whose chance of a jump is `owed`.
    """
    even = odd = filled(states, 0)
    for slot in range(slots):
        row = 4 * slot
        kept = if_bit(states, words, slot, bit, gains[0], gains[1])
        added = if_bit(states, words, slot, bit, gains[2], gains[3])
        last_b, last_g = states[row + B], states[row + G]
        b, g = _step(states, slot, kept, added, width)
        if adding:
            states[row + CHUNKS] = states[row + CHUNKS] + owed * last_b + jump * b
            states[row + LENGTH] = states[row + LENGTH] + owed * last_g + jump * g
        even, odd = odd, even + b
    return even + odd

"""The copying model on a few donors in each window, and one pooled background for the others.

The paths are those of the exact model that stay among the candidates. The background emits an
allele at its frequency. With f and b the forward and backward values, g is b times the length that
is still to be copied from the donor in this window, without another jump.
"""

from typing import Any, NamedTuple

from finedeme.data.arrays import Array
from finedeme.painting.linked.kernels import Model, entry, inner
from finedeme.painting.linked.vectors import (
    BATCH,
    filled,
    flush_denormals,
    if_bit,
    if_set,
    numbers,
    restore_mode,
    vectors,
)
from finedeme.painting.sparse.candidates import ROWS, SLOTS, Candidates
from finedeme.painting.sparse.pbwt import Index

B, G, CHUNKS, LENGTH = range(4)


class Passes(NamedTuple):
    """All from `batch_rows`."""

    priors: Array
    """The chance that a jump reaches one donor, and that it reaches the background."""
    scales: Array
    """For each site, one over its likelihood."""
    states: Array
    """Four rows for each of ROWS."""
    counts: Array
    """Windows x ROWS: the chunks from here to the end of the donor's run."""
    lengths: Array
    """The same for lengths. Between the passes, f at the window's left edge."""


@entry
def forward(index: Index, model: Model, found: Candidates, passes: Passes) -> None:
    mode = flush_denormals()
    values, scales = vectors(passes.states, 0), vectors(passes.scales, 0)
    priors, mu = vectors(passes.priors, 0), filled(values, model.mu)
    inverse = zero = filled(values, 0)
    for slot in range(ROWS):
        values[slot] = zero
    for window in range(len(index.starts) - 1):
        words = numbers(found.mismatches, window * ROWS * BATCH)
        edge = vectors(passes.lengths, window * ROWS)
        for slot in range(ROWS):
            edge[slot] = values[slot] * inverse
        start = index.starts[window]
        for site in range(start, index.starts[window + 1]):
            stay, jump = inverse * model.stay[site], priors[0] * model.jump[site]
            usual = model.mu + (1 - 2 * model.mu) * index.frequencies[site]
            emission = if_bit(values, words, SLOTS, site - start, usual, 1 - usual)
            values[SLOTS] = emission * (stay * values[SLOTS] + priors[1] * model.jump[site])
            even, odd = values[SLOTS], zero
            for slot in range(SLOTS):
                emission = if_bit(values, words, slot, site - start, mu, 1 - mu)
                value = values[slot] = emission * (stay * values[slot] + jump)
                even, odd = odd, even + value  # two sums, so that neither waits for the other
            inverse = scales[site] = 1 / (even + odd)
        for slot in range(SLOTS):
            values[slot] = if_set(values, found.changes[window * ROWS + slot], 0, values[slot])
    restore_mode(mode)


@entry
def backward(index: Index, model: Model, firsts: Array, found: Candidates, passes: Passes) -> None:
    """`firsts` marks the windows that begin a block. Each b is held without its last jump."""
    mode = flush_denormals()
    states, scales = vectors(passes.states, 0), vectors(passes.scales, 0)
    priors, mu = vectors(passes.priors, 0), filled(states, model.mu)
    jumped, zero = filled(states, 1), filled(states, 0)
    for row in range(4 * ROWS):
        states[row] = zero
    for window in range(len(index.starts) - 2, -1, -1):
        words = numbers(found.mismatches, window * ROWS * BATCH)
        for slot in range(ROWS):
            row, changed = 4 * slot, found.changes[window * ROWS + slot]
            states[row + B], states[row + G] = if_set(states, changed, 0, states[row + B]), zero
            ended = -1 if firsts[window + 1] else changed
            states[row + CHUNKS] = if_set(states, ended, 0, states[row + CHUNKS])
            states[row + LENGTH] = if_set(states, ended, 0, states[row + LENGTH])
        start = index.starts[window]
        for site in range(index.starts[window + 1] - 1, start - 1, -1):
            inverse, width = scales[site], filled(states, model.edges[site + 1] - model.edges[site])
            stay, jump = filled(states, model.stay[site]), priors[0] * model.jump[site]
            usual = model.mu + (1 - 2 * model.mu) * index.frequencies[site]
            gain = if_bit(states, words, SLOTS, site - start, usual, 1 - usual) * inverse
            pooled = _step(states, SLOTS, gain, stay, priors[1] * model.jump[site], jumped, width)
            wrong, right = mu * inverse, (1 - mu) * inverse
            even, odd = pooled, zero
            for slot in range(SLOTS):
                gain = if_bit(states, words, slot, site - start, wrong, right)
                even, odd = odd, even + _step(states, slot, gain, stay, jump, jumped, width)
            jumped = even + odd
        counts, lengths = (
            vectors(passes.counts, window * ROWS),
            vectors(passes.lengths, window * ROWS),
        )
        for slot in range(ROWS):
            row = 4 * slot
            lengths[slot] = states[row + LENGTH] = (
                states[row + LENGTH] + lengths[slot] * states[row + G]
            )
            counts[slot] = states[row + CHUNKS]
    restore_mode(mode)


@inner
def _step(states: Any, slot: int, gain: Any, stay: Any, jump: Any, jumped: Any, width: Any) -> Any:
    """Take one state back across a site. Returns the chance of a jump into it there."""
    row = 4 * slot
    b = states[row + B] + jumped
    b, g = gain * b, gain * (states[row + G] + width * b)
    states[row + B], states[row + G] = stay * b, stay * g
    states[row + CHUNKS] += jump * b
    states[row + LENGTH] += jump * g
    return jump * b

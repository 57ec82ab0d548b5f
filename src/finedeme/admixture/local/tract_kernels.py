"""The chain of ancestries along a pair of haplotypes, for BATCH pairs at once.

A state is both haplotypes' ancestries. Each is drawn afresh at some rate per Morgan, and a switch
error swaps the two. The chain is the same in both directions.
"""

from typing import Any, NamedTuple

from finedeme.admixture.local.windows import UNLINKED
from finedeme.data.arrays import Array
from finedeme.painting.linked.kernels import entry, inner
from finedeme.painting.linked.vectors import filled, flush_denormals, restore_mode, vectors

RATE, SWITCH, SHARES = range(3)
"""Rows of the parameters and of their expected events. SHARES is the first of one a source."""


class Chain(NamedTuple):
    """All but `gaps` come from `batch_rows`."""

    gaps: Array
    """Morgans from the bin before."""
    likelihoods: Array
    """Bins x 2 haplotypes x sources."""
    parameters: Array
    states: Array
    """The forward values before the first bin, and after each."""
    totals: Array
    """Each bin's likelihood, given the bins before it."""
    backward: Array
    margins: Array
    """Sums over the second haplotype's ancestry, then over the first's."""


@inner
def _none(rate: Any, gap: float) -> Any:
    """The chance of no event: exp(-x) by its series, since vectors have no exp."""
    x = rate * gap
    return 1 / (1 + x * (1 + x * (0.5 + x * (1 / 6))))


@entry
def forward(chain: Chain) -> None:
    mode = flush_denormals()
    sources = len(chain.margins) // 2
    cells = sources * sources
    given, shares = vectors(chain.parameters, 0), vectors(chain.parameters, SHARES)
    firsts, seconds = vectors(chain.margins, 0), vectors(chain.margins, sources)
    for a in range(sources):
        for b in range(sources):
            vectors(chain.states, 0)[a * sources + b] = shares[a] * shares[b]
    for step in range(len(chain.gaps)):
        before, after = (
            vectors(chain.states, step * cells),
            vectors(chain.states, (step + 1) * cells),
        )
        seen = vectors(chain.likelihoods, 2 * sources * step)
        kept = _none(given[RATE], chain.gaps[step])
        swap = 0.5 - 0.5 * _none(given[SWITCH], 2 * chain.gaps[step])
        both, drawn = kept * kept, 1 - kept
        _mix(before, sources, swap, after, firsts, seconds)
        total = filled(given, 0)
        for a in range(sources):
            first = drawn * (kept * firsts[a] + drawn * shares[a])
            second = drawn * kept * shares[a]
            for b in range(sources):
                prior = both * after[a * sources + b] + first * shares[b] + second * seconds[b]
                value = after[a * sources + b] = prior * seen[a] * seen[sources + b]
                total += value
        vectors(chain.totals, step)[0] = total
        inverse = 1 / total
        for cell in range(cells):
            after[cell] = after[cell] * inverse
    restore_mode(mode)


@inner
def _mix(source: Any, sources: int, swap: Any, target: Any, firsts: Any, seconds: Any) -> None:
    """Apply a switch error, and take the margins."""
    stay = 1 - swap
    for a in range(sources):
        firsts[a] = seconds[a] = filled(source, 0)
    for a in range(sources):
        total = filled(source, 0)
        for b in range(sources):
            value = stay * source[a * sources + b] + swap * source[b * sources + a]
            target[a * sources + b] = value
            total += value
            seconds[b] += value
        firsts[a] = total


@entry
def backward(chain: Chain, events: Array, posterior: Array) -> None:
    """After `forward`. Adds to `events` each source's draws and the switches, breaks aside.

    `posterior` gets, for each bin, each haplotype's ancestries and the chance that they differ.
    """
    mode = flush_denormals()
    sources = len(chain.margins) // 2
    cells = sources * sources
    given, shares = vectors(chain.parameters, 0), vectors(chain.parameters, SHARES)
    firsts, seconds = vectors(chain.margins, 0), vectors(chain.margins, sources)
    values, mixed = vectors(chain.backward, 0), vectors(chain.backward, cells)
    rows, columns = vectors(chain.backward, 2 * cells), vectors(chain.backward, 2 * cells + sources)
    counted, zero = vectors(events, 0), filled(given, 0)
    for cell in range(cells):
        values[cell] = filled(given, 1)
    for step in range(len(chain.gaps) - 1, -1, -1):
        before, after = (
            vectors(chain.states, step * cells),
            vectors(chain.states, (step + 1) * cells),
        )
        seen = vectors(chain.likelihoods, 2 * sources * step)
        out = vectors(posterior, (2 * sources + 1) * step)
        kept = _none(given[RATE], chain.gaps[step])
        swap = 0.5 - 0.5 * _none(given[SWITCH], 2 * chain.gaps[step])
        drawn, inverse = 1 - kept, 1 / vectors(chain.totals, step)[0]
        same = whole = zero
        for a in range(sources):
            out[a] = out[sources + a] = rows[a] = columns[a] = zero
        for a in range(sources):
            same += after[a * sources + a] * values[a * sources + a]
            for b in range(sources):
                cell = a * sources + b
                chance = after[cell] * values[cell]
                out[a] += chance
                out[sources + b] += chance
                value = values[cell] = values[cell] * inverse * seen[a] * seen[sources + b]
                rows[a] += value * shares[b]
                columns[b] += value * shares[a]
            whole += rows[a] * shares[a]
        out[2 * sources] = 1 - same

        _mix(before, sources, swap, mixed, firsts, seconds)
        draws = switches = zero
        for a in range(sources):
            staying = zero  # the other haplotype, as this one draws ancestry a
            for b in range(sources):
                staying += (
                    seconds[b] * values[a * sources + b] + firsts[b] * values[b * sources + a]
                )
            draw = drawn * shares[a] * (kept * staying + drawn * (rows[a] + columns[a]))
            counted[SHARES + a] += draw
            draws += draw
        for a in range(sources):
            for b in range(sources):
                cell = a * sources + b
                one = kept * values[cell] + drawn * (rows[a] + columns[b])
                value = mixed[cell] = kept * one + drawn * drawn * whole
                switches += before[b * sources + a] * value
        _mix(mixed, sources, swap, values, firsts, seconds)
        if chain.gaps[step] < UNLINKED:
            counted[RATE] += draws
            counted[SWITCH] += swap * switches
    restore_mode(mode)

"""Choosing, for each window, the few donors that a recipient is likely to copy there.

Going from right to left, each of the recipient's nearest neighbours in the PBWT takes a free one of
the copying model's SLOTS states, and holds it for the run of windows that their match covers.
"""

from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Array
from finedeme.painting.linked.kernels import entry, inner
from finedeme.painting.linked.vectors import BATCH, numbers, prefetch
from finedeme.painting.sparse.pbwt import NO_MATCH, WINDOW, Index, trailing_zeros

SLOTS = 48
NEAREST = 4
"""Neighbours that are wanted in every window."""
ROWS = SLOTS + 1
"""For each window. The last is the background's."""
# Columns of `Candidates.runs`.
DONOR, SLOT, FIRST, LAST = range(4)
_AHEAD = 2


class Candidates(NamedTuple):
    """Of BATCH recipients."""

    mismatches: Array
    """Windows x ROWS, from `batch_rows`: the sites where the donor differs from the recipient,
    or all if there is none. The background's row is the recipient's alleles."""
    changes: Array
    """Windows x ROWS: a bit for each lane in which this is the last window of a run."""
    runs: Array
    """BATCH x runs x 4."""
    counts: Array
    """Each lane's number of runs."""
    slots: Array
    """Scratch: for each slot, the first window that it is held in x 256 + the slot; its run; and
    the neighbours that have no slot."""
    held: Array
    """Scratch: the first window that each haplotype is held in, and its slot there."""


class Donors(NamedTuple):
    owners: Array
    """Each haplotype's sample."""
    columns: Array
    """Each haplotype's column."""
    barred: Array
    """BATCH x columns: the sample that a lane may not copy. If one column wide, it is for all."""


@inner
def _is_barred(donors: Donors, lane: int, donor: Any) -> bool:
    width = donors.barred.shape[1]
    column = numbers(donors.columns, 0)[donor] if width > 1 else 0
    return numbers(donors.barred, lane * width)[column] == numbers(donors.owners, 0)[donor]


@inner
def _latest_start(places: Any, best: int, window: int) -> int:
    """A match that begins after this, and not at `best`, costs the copying one more jump.

    It is the end of the first window that no match from before `best` reaches.
    """
    reached = best // WINDOW
    while reached < window and min(places[3 * reached + 1], places[3 * reached + 2]) < best:
        reached += 1
    return WINDOW * (reached + 1)


@inner
def _wanted(
    index: Index, donors: Donors, found: Candidates, lane: int, recipient: int, window: int,
    most: int, best: int,
) -> tuple[int, int]:  # fmt: skip
    """List the useful neighbours that hold no slot, the nearest first. Returns their number, and
    where the nearest neighbour's match begins."""
    order, held = numbers(index.order, 2 * window * index.order.shape[1]), numbers(found.held, 0)
    places = numbers(index.places, 3 * recipient * len(index.order))
    wanted, above = numbers(found.slots, 2 * SLOTS), np.int64(places[3 * window])
    below, start_above, start_below = above + 1, places[3 * window + 1], places[3 * window + 2]
    itself = order[2 * below] == recipient
    below += itself
    count, nearest, latest = 0, NO_MATCH, NO_MATCH
    for rank in range(min(most, index.order.shape[1] - 2 - itself)):
        up = np.int64(2 * start_above + (rank & 1) <= 2 * start_below)  # ties take turns
        donor, start = order[2 * (below + up * (above - below))], min(start_above, start_below)
        if start > latest and rank >= NEAREST:
            break
        if nearest == NO_MATCH and not _is_barred(donors, lane, donor):
            nearest = start
            if most > NEAREST:
                latest = _latest_start(places, start if best == NO_MATCH else best, window)
        start_above = max(start_above, up * order[2 * above + 1])
        above, below = above - up, below + 1 - up
        start_below = max(start_below, (1 - up) * order[2 * below + 1])
        wanted[2 * count], wanted[2 * count + 1] = np.int64(donor) << 8 | rank, start
        count += held[donor] >> 8 > window
    return count, nearest


@inner
def _follow(own: Any, other: Any, target: Any, window: int, stop: int, step: int) -> int:
    """Note the mismatches from `window` to the end of the match, and return its last window.

    A lone mismatch after a window without any may be a mutation, and does not end it.
    """
    before = 0
    while window != stop:
        differences = target[window * ROWS * BATCH] = own[window] ^ other[window]
        window += step
        if differences and (before or differences & (differences - 1)):
            break
        before = differences
    return window - step


@inner
def _longest_free(slots: Any) -> Any:
    most = np.int32(0)
    for slot in range(SLOTS):
        most = max(most, slots[slot])
    return most & 255


@inner
def _admit(index: Index, found: Candidates, lane: int, own: Any, donor: Any, window: int) -> None:
    """Give the donor a slot along its match, or let it keep the one that it has just left."""
    slots, holders = numbers(found.slots, 0), numbers(found.slots, SLOTS)
    held, runs = numbers(found.held, donor), numbers(found.runs, 4 * lane * found.runs.shape[1])
    other, since, slot = numbers(index.words, donor * len(index.order)), held[0] >> 8, held[0] & 255
    resumed = since == window + 1 and slots[slot] == held[0]
    if not resumed:
        slot, count = _longest_free(slots), numbers(found.counts, lane)
        holders[slot], count[0] = count[0], count[0] + 1
    run, target = 4 * holders[slot], numbers(found.mismatches, slot * BATCH + lane)
    if not resumed:
        runs[run + DONOR], runs[run + SLOT] = donor, slot
        runs[run + LAST] = _follow(own, other, target, window + 1, min(since, slots[slot] >> 8), 1)
    first = runs[run + FIRST] = _follow(own, other, target, window, -1, -1)
    slots[slot] = held[0] = first << 8 | slot


@inner
def _choose(index: Index, donors: Donors, found: Candidates, lane: int, recipient: int) -> None:
    """The copying that has the fewest jumps from the right must jump by `frontier`, to a donor
    that matches there. So many neighbours are wanted there, and few elsewhere."""
    windows, words = len(index.order), numbers(index.words, 0)
    own, places = (
        numbers(index.words, recipient * windows),
        numbers(index.places, 3 * recipient * windows),
    )
    slots, wanted = numbers(found.slots, 0), numbers(found.slots, 2 * SLOTS)
    for slot in range(SLOTS):
        slots[slot] = windows << 8 | slot
    frontier, further = WINDOW * windows, NO_MATCH
    for window in range(windows - 1, -1, -1):
        if window >= _AHEAD:
            ahead = 2 * ((window - _AHEAD) * index.order.shape[1] + places[3 * (window - _AHEAD)])
            for offset in range(-32, 33, 16):
                prefetch(numbers(index.order, ahead + offset))
        end, free = WINDOW * (window + 1), 0
        for slot in range(SLOTS):
            free += slots[slot] >> 8 > window
        most, passed = max(free, NEAREST) if end - WINDOW < frontier else NEAREST, end <= frontier
        listed, nearest = _wanted(
            index, donors, found, lane, recipient, window, most, further if passed else NO_MATCH
        )
        for number in range(listed):
            prefetch(numbers(index.words, (wanted[2 * number] >> 8) * windows + window))
        for number in range(listed):
            donor, rank = np.int64(wanted[2 * number] >> 8), wanted[2 * number] & 255
            if free <= rank:  # so that slots are left for the nearest in later windows
                break
            if _is_barred(donors, lane, donor):
                continue
            if passed and window + 1 < windows:
                differences = np.uint32(own[window + 1] ^ words[donor * windows + window + 1])
                if end + trailing_zeros(differences) >= frontier:
                    further = min(further, wanted[2 * number + 1])
                elif rank >= NEAREST:
                    continue
            _admit(index, found, lane, own, donor, window)
            free -= 1
        if passed:
            frontier, further = further if further < end else min(nearest, end - 1), NO_MATCH
        elif nearest < frontier:
            further = min(further, nearest)


@entry
def choose(index: Index, donors: Donors, recipients: Array, found: Candidates) -> None:
    """Fill in `found` for these haplotypes. `held` must be, and is left, at NO_MATCH."""
    planes, haplotypes, windows = index.words.shape
    mismatches, words = numbers(found.mismatches, 0), numbers(index.words, 0)
    for row in range(windows * ROWS):
        found.changes[row] = 0
    for cell in range(windows * ROWS * BATCH):
        mismatches[cell] = 0xFFFFFFFF
    for lane, recipient in enumerate(recipients):
        found.counts[lane] = 0
        _choose(index, donors, found, lane, recipient)
        for window in range(windows):
            mismatches[(window * ROWS + SLOTS) * BATCH + lane] = words[recipient * windows + window]
        for number in range(found.counts[lane]):
            run = numbers(found.runs, 4 * (lane * found.runs.shape[1] + number))
            numbers(found.held, run[DONOR])[0] = NO_MATCH
            numbers(found.changes, run[LAST] * ROWS + run[SLOT])[0] |= 1 << lane
            for plane in range(1, planes):
                own = numbers(index.words, (plane * haplotypes + recipient) * windows)
                other = numbers(index.words, (plane * haplotypes + run[DONOR]) * windows)
                for window in range(run[FIRST], run[LAST] + 1):
                    cell = (window * ROWS + run[SLOT]) * BATCH + lane
                    mismatches[cell] |= own[window] ^ other[window]

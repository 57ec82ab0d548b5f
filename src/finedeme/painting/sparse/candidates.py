"""Choosing, for each window, the few donors that a recipient is likely to copy there.

Going from right to left, each of the recipient's nearest neighbours in the PBWT takes a free one of
the copying model's slots, and holds it for the run of windows that their match covers.

The recipients of a batch go through the windows together, so that what one of them needs comes
from memory while the others work.
"""

from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Ints
from finedeme.painting.linked.kernels import entry, inner
from finedeme.painting.linked.vectors import BATCH, batch_rows, numbers, prefetch
from finedeme.painting.sparse.pbwt import NO_MATCH, WINDOW, Index
from finedeme.painting.sparse.slots import count_from, largest, least_of

NEAREST = 3
"""Neighbours that are wanted in every window."""
_BEFORE, _BEYOND = 3, 10
"""Sixteenths of the free slots that are filled at the windows' ends on either side of a jump."""
MOST_SLOTS = 192
# Columns of `Candidates.runs`.
DONOR, SLOT, FIRST, LAST = range(4)
# A lane's row of `Candidates.lanes`. For each slot: its key, which is the first window that it is
# held in x 256 + the slot; its donor; and its run. Then the neighbours that want a slot.
_KEYS, _HOLDERS, _RUNS, _WANTED = (MOST_SLOTS * part for part in range(4))
_LISTED, _FREE, _FRONTIER, _FURTHER = range(4 * MOST_SLOTS, 4 * MOST_SLOTS + 4)
_LANE = 4 * MOST_SLOTS + BATCH
_AHEAD = 8


class Candidates(NamedTuple):
    """Of BATCH recipients."""

    slots: int
    """A multiple of 16. A window has a row for each, and then one for the background."""
    mismatches: Array
    """Windows x rows, from `batch_rows`: the sites where the donor differs from the recipient,
    or all if there is none. The background's row is the recipient's alleles."""
    changes: Array
    """Windows x rows: a bit for each lane in which this is the last window of a run."""
    runs: Array
    """BATCH x runs x 4."""
    counts: Array
    """Each lane's number of runs."""
    lanes: Array
    """Scratch."""

    @classmethod
    def empty(cls, windows: int, slots: int) -> "Candidates":
        rows = windows * (slots + 1)
        return cls(
            slots=slots,
            mismatches=batch_rows(rows, np.uint32),
            changes=np.empty(rows, f"<u{BATCH // 8}"),
            runs=np.empty((BATCH, rows, 4), np.int32),
            counts=np.zeros(BATCH, np.int64),
            lanes=batch_rows(_LANE, np.int32),
        )


class Barred(NamedTuple):
    """The donors that each lane may not copy."""

    columns: Array
    """Each haplotype's column."""
    spans: Array
    """Lanes x columns x 2: a first haplotype and their number. One column stands for all."""

    @classmethod
    def of(cls, samples: Ints, owners: Ints, columns: Ints) -> "Barred":
        """`samples` is lanes x columns, with -1 for nobody. `owners` are the haplotypes'."""
        samples = samples.astype(owners.dtype)  # or the search would convert all the owners
        starts, stops = (np.searchsorted(owners, samples, side) for side in ("left", "right"))
        return cls(columns, np.stack([starts, stops - starts], axis=2))


@inner
def _is_barred(barred: Barred, lane: int, donor: Any) -> bool:
    width = barred.spans.shape[1]
    column = numbers(barred.columns, 0)[donor] if width > 1 else 0
    span = numbers(barred.spans, 2 * (lane * width + column))
    return bool(np.uint64(donor - span[0]) < np.uint64(span[1]))


@inner
def _latest_start(index: Index, recipient: int, best: int, window: int) -> int:
    """A match that begins after this, and not at `best`, costs the copying one more jump.

    It is the end of the first window that no match from before `best` reaches.
    """
    places, step = numbers(index.places, 3 * recipient), 3 * index.places.shape[1]
    reached = best // WINDOW
    while reached < window and min(places[step * reached + 1], places[step * reached + 2]) < best:
        reached += 1
    return WINDOW * (reached + 1)


@inner
def _list(
    index: Index, barred: Barred, found: Candidates, lane: int, recipient: int, window: int
) -> None:
    """Note the useful neighbours, the nearest first.

    The copying that has the fewest jumps from the right must jump by the frontier, to a donor that
    matches there. So many neighbours are wanted on either side of it, and few elsewhere.
    """
    windows, end = len(index.order), WINDOW * (window + 1)
    state = numbers(found.lanes, lane * _LANE)
    free = count_from(state, found.slots, window + 1 << 8)
    frontier, further = state[_FRONTIER], int(state[_FURTHER])
    passed, near = end <= frontier, end - WINDOW < frontier
    up_to_frontier = (1 << frontier - end) - 1 if passed else 0
    following = numbers(index.words, recipient * windows)[min(window + 1, windows - 1)]

    order = numbers(index.order, 3 * window * index.order.shape[1])
    place = numbers(index.places, 3 * (window * index.places.shape[1] + recipient))
    above, below = 3 * place[0], 3 * place[0] + 3
    start_above, start_below = int(place[1]), int(place[2])
    below += 3 * (order[below] == recipient)
    most = max(free * (_BEYOND if passed else _BEFORE) >> 4, NEAREST) if near else NEAREST
    listed, nearest, latest = 0, NO_MATCH, NO_MATCH - 1
    for rank in range(2 * found.slots):
        up = int(2 * start_above + (rank & 1) <= 2 * start_below)  # ties take turns
        at, start = below + up * (above - below), min(start_above, start_below)
        if start == NO_MATCH or (start > latest and listed >= NEAREST):
            break
        start_above = max(start_above, up * order[above + 1])
        above, below = above - 3 * up, below + 3 - 3 * up
        start_below = max(start_below, (1 - up) * order[below + 1])
        if _is_barred(barred, lane, order[at]):
            continue
        nearest = min(nearest, start)
        reaches = (order[at + 2] ^ following) & up_to_frontier == 0
        if near and latest == NO_MATCH - 1 and reaches:
            further = min(further, start) if start < frontier else further
            latest = _latest_start(index, recipient, min(further, start), window)
        state[_WANTED + listed] = order[at]
        listed += reaches | (listed < NEAREST)
        if listed >= most:
            break
    for number in range(listed):
        words = state[_WANTED + number] * windows + window
        prefetch(numbers(index.words, words - 4))
        prefetch(numbers(index.words, words + 3))
    if passed:
        frontier, further = further if further < end else min(nearest, end - 1), NO_MATCH
    elif nearest < frontier:
        further = min(further, nearest)
    state[_LISTED], state[_FREE] = listed, free
    state[_FRONTIER], state[_FURTHER] = frontier, further


@inner
def _follow(
    own: Any, other: Any, target: Any, stride: int, window: int, stop: int, step: int
) -> int:
    """Note the mismatches from `window` to the end of the match, and return its last window.

    A lone mismatch after a window without any may be a mutation, and does not end it.
    """
    before = 0
    while window != stop:
        differences = target[window * stride] = own[window] ^ other[window]
        window += step
        if differences and (before or differences & (differences - 1)):
            break
        before = differences
    return window - step


@inner
def _admit(index: Index, found: Candidates, lane: int, recipient: int, window: int) -> None:
    """Give each listed donor a slot along its match, or let it keep the one it has just left."""
    state, windows = numbers(found.lanes, lane * _LANE), len(index.order)
    own, count = numbers(index.words, recipient * windows), numbers(found.counts, lane)
    runs, free = numbers(found.runs, 4 * lane * found.runs.shape[1]), state[_FREE]
    holders, rows = numbers(found.lanes, lane * _LANE + _HOLDERS), found.slots + 1
    for number in range(state[_LISTED]):
        donor = state[_WANTED + number]
        key = least_of(state, found.slots, holders, donor)
        if key >> 8 <= window or free <= 0:
            continue
        other, resumed = numbers(index.words, donor * windows), key >> 8 == window + 1
        stop, key = key >> 8, key if resumed else largest(state, found.slots)
        slot = key & 255
        target = numbers(found.mismatches, slot * BATCH + lane)
        if not resumed:
            run = 4 * count[0]
            state[_HOLDERS + slot], state[_RUNS + slot], count[0] = donor, count[0], count[0] + 1
            runs[run + DONOR], runs[run + SLOT] = donor, slot
            last = runs[run + LAST] = _follow(
                own, other, target, rows * BATCH, window + 1, min(stop, key >> 8), 1
            )
            numbers(found.changes, last * rows + slot)[0] |= 1 << lane
        first = runs[4 * state[_RUNS + slot] + FIRST] = _follow(
            own, other, target, rows * BATCH, window, -1, -1
        )
        state[slot], free = first << 8 | slot, free - 1


@entry
def choose(index: Index, barred: Barred, recipients: Array, found: Candidates) -> None:
    """Fill in `found` for these haplotypes."""
    planes, haplotypes, windows = index.words.shape
    mismatches, words = numbers(found.mismatches, 0), numbers(index.words, 0)
    slots, rows = found.slots, found.slots + 1
    for row in range(windows * rows):
        found.changes[row] = 0
    for cell in range(windows * rows * BATCH):
        mismatches[cell] = 0xFFFFFFFF
    for lane in range(len(recipients)):
        state = numbers(found.lanes, lane * _LANE)
        for slot in range(slots):
            state[slot], state[_HOLDERS + slot] = windows << 8 | slot, -1
        state[_FRONTIER], state[_FURTHER], found.counts[lane] = WINDOW * windows, NO_MATCH, 0
    for window in range(windows - 1, -1, -1):
        for lane, recipient in enumerate(recipients):
            _list(index, barred, found, lane, recipient, window)
        for lane, recipient in enumerate(recipients):
            places = numbers(index.places, 3 * recipient)
            prefetch(numbers(index.places, 3 * ((window - _AHEAD) * haplotypes + recipient)))
            place = places[3 * max(window - 1, 0) * haplotypes]
            for offset in range(-24, 41, 16):
                ahead = 3 * ((window - 1) * index.order.shape[1] + place) + offset
                prefetch(numbers(index.order, ahead))
            _admit(index, found, lane, recipient, window)
            mismatches[(window * rows + slots) * BATCH + lane] = words[recipient * windows + window]
    for plane in range(1, planes):
        for lane, recipient in enumerate(recipients):
            own = numbers(index.words, (plane * haplotypes + recipient) * windows)
            for number in range(found.counts[lane]):
                run = numbers(found.runs, 4 * (lane * found.runs.shape[1] + number))
                other = numbers(index.words, (plane * haplotypes + run[DONOR]) * windows)
                for window in range(run[FIRST], run[LAST] + 1):
                    cell = (window * rows + run[SLOT]) * BATCH + lane
                    mismatches[cell] |= own[window] ^ other[window]

"""Picking, from the counts of many pairs, the near neighbours and the possible relatives."""

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import kernel

NOBODY = np.iinfo(np.int32).max
VARIANCE = 0.375
"""Of KING's kinship, times the heterozygotes: the most that it can be if sites are independent."""


@kernel
def offer(nearest: Ints, bars: Floats, samples: Ints, keys: Ints) -> None:
    """Put each key in its sample's sorted row of `nearest`, unless all those there are less.

    A key is a distance's bits followed by the other sample, so ties go the same way in any order.
    `bars` follow the distance of each row's last.
    """
    last, bits = nearest.shape[1] - 1, bars.view(np.int32)
    for k in range(len(keys)):
        row, key = nearest[samples[k]], keys[k]
        if key < row[last]:
            place = last
            while place and row[np.uint64(place - 1)] > key:
                row[np.uint64(place)] = row[np.uint64(place - 1)]
                place -= 1
            row[place] = key
            bits[samples[k]] = row[last] >> 32


@kernel
def sift(
    counts: Floats,
    row: int,
    column: int,
    bars: Floats,
    third: float,
    second: float,
    pairs: Ints,
    picked: Floats,
    samples: Ints,
    keys: Ints,
) -> tuple[int, int]:
    """From the fields of `Counts` x rows x columns, for pairs whose row comes before their column.

    Those that may be related go in `pairs`, with their counts in `picked`. Those that may be
    strangers and are within a sample's bar go in `samples` and `keys`. Returns how many of each.
    """
    _, rows, columns = counts.shape
    columns = min(columns, len(bars) - column)
    distances, marks = np.empty(columns, np.float32), np.empty(columns, np.uint8)
    places, bits = np.empty(columns, np.uint32), distances.view(np.int32)
    f, theirs, found, offered = np.float32, bars[column:], 0, 0
    for r in range(min(rows, column + columns - row)):
        i, weight, between = row + r, counts[0, r], counts[1, r]
        first_hets, second_hets, mine = counts[2, r], counts[3, r], bars[row + r]
        for c in range(columns):
            mean = (first_hets[c] + second_hets[c]) / f(2)
            hets = max(mean, f(1e-6))
            king, error = (mean - between[c]) / hets, np.sqrt(f(VARIANCE) / hets)
            # To stand clear of chance in the end, a pair needs about 2.5 of the screen's errors.
            possible = king + f(2) * error > max(f(third), f(2.5) * error)
            possible &= king + f(3) * error > f(second)
            distances[c] = distance = between[c] / weight[c]
            near = (distance <= max(mine, theirs[c])) & (king <= max(f(3) * error, f(third)))
            marks[c] = possible + 2 * near
        marked = 0
        for c in range(np.uint64(max(i + 1 - column, 0)), np.uint64(columns)):
            places[np.uint64(marked)] = c
            marked += marks[c] != 0
        for c in places[:marked]:
            j = column + c
            if marks[c] & 1:
                pairs[0, found], pairs[1, found] = i, j
                picked[0, found], picked[1, found] = weight[c], between[c]
                picked[2, found], picked[3, found] = first_hets[c], second_hets[c]
                found += 1
            if marks[c] & 2:
                key = np.int64(bits[c]) << 32
                samples[offered], keys[offered] = i, key | j
                samples[offered + 1], keys[offered + 1] = j, key | i
                offered += 2
    return found, offered

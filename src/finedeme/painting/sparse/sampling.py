"""Keeping a row's strong donors, and a systematic sample of its weak ones."""

import numpy as np

from finedeme.data.arrays import Array
from finedeme.painting.linked.blocks import threshold_for
from finedeme.painting.linked.kernels import entry

_BITS = 24


@entry
def sample(values: Array, donors: Array, seed: int, kept: Array, columns: Array) -> int:
    """Fill `kept` and `columns` with a sample whose mean is `values`, and return its size.

    Each value has the chance that `thin` gives it. But the chances are laid end to end, and one
    value is taken at each whole number, so the row is filled exactly. Donors come in order along
    the genome, so each chunk keeps about its own weight, which steadies the sums over populations.
    """
    threshold = threshold_for(values, len(kept), len(kept))
    inverse, one = np.float32(1) / max(threshold, np.float32(1e-37)), np.float32(1)
    reached = np.int64(np.uint64(seed + 1) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _BITS))
    for index in range(len(values)):
        slot = np.uint64(reached >> _BITS)
        if slot == len(kept):
            break
        kept[slot], columns[slot] = max(values[index], threshold), donors[index]
        reached += np.int64(min(values[index] * inverse, one) * np.float32(1 << _BITS))
    size = reached >> _BITS
    if size < len(kept):
        kept[size] = columns[size] = 0
    return int(size)

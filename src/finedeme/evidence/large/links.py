"""The graph of who copies from whom, without its weakest links."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from finedeme.data.arrays import Floats, Ints
from finedeme.data.blocks import Blocks
from finedeme.evidence.large.graph import Graph
from finedeme.execution.jit import kernel

POWERS = (0.5, 1.0)
"""Of a link's length, as its weight. Long links tell most of a recent split, and many of an old."""
_FEWEST_DONORS, _MOST_DONORS = 32, 128  # of a sample in a piece of the genome
_MOST_LINKS = 1 << 26
_COARSE = 20  # bits to drop from a length, which leave eight steps to a doubling


def graphs(source: Blocks, runs: Sequence[Ints], members: Ints) -> Iterator[Graph]:
    """One for each of `POWERS`. Each of the `runs` of the source's pieces is a block."""
    n, places = len(members), source.chromosomes or source.names
    donors = int(np.clip(_MOST_LINKS // (n * len(places)), _FEWEST_DONORS, _MOST_DONORS))
    blocks = [_both_ways(source, run, members, donors) for run in runs]
    linked = [bool(run[0]) and places[run[0]] == places[run[0] - 1] for run in runs]
    offsets = np.cumsum([0, *(block.nnz for block in blocks)])
    starts = np.array([block.indptr for block in blocks]) + offsets[:-1, None]
    lengths = np.concatenate([block.data for block in blocks])
    others = np.concatenate([block.indices for block in blocks])
    del blocks
    _drop_relatives(starts, others, lengths)
    for power in POWERS:
        weights = lengths ** np.float32(power)
        _balance(starts, weights)
        yield Graph(n, [_product(row, others, weights) for row in starts], linked)


def _both_ways(source: Blocks, pieces: Ints, members: Ints, donors: int) -> csr_array:
    n = len(members)
    each = [_strongest(source, piece, members, donors) for piece in pieces]
    columns, lengths = (np.hstack(arrays) for arrays in zip(*each, strict=True))
    starts = np.arange(n + 1, dtype=np.int32) * columns.shape[1]
    copied = csr_array((lengths.ravel(), columns.ravel(), starts), (n, n))
    return copied + copied.T


def _strongest(source: Blocks, piece: int, members: Ints, count: int) -> tuple[Ints, Floats]:
    """Each member's main donors among the members, and what it copies from them."""
    places = np.full(source.width or source.values.shape[2], -1, np.int32)
    places[members] = np.arange(len(members))
    values = source.values[piece][members].astype(np.float32)
    columns = places if source.columns is None else places[source.columns[piece][members]]
    values *= (columns >= 0) * np.float32(source.sizes[piece] if source.sizes else 1)
    columns = np.broadcast_to(np.maximum(columns, 0), values.shape)
    if count >= values.shape[1]:
        return columns, values
    top = np.argpartition(-values, count, axis=1)[:, : count + 1]
    columns, values = (np.take_along_axis(array, top, axis=1) for array in (columns, values))
    # Ties at the cut all go, or the donors who come first in the file would be favoured.
    return columns[:, :-1], values[:, :-1] * (values[:, :-1] > values[:, -1:])


def _product(starts: Ints, others: Ints, weights: Floats) -> partial[Floats]:
    n, span = len(starts) - 1, slice(starts[0], starts[-1])
    links = csr_array((n, n), dtype=np.float32)  # its constructor would copy these views
    links.data, links.indices = weights[span], others[span]
    links.indptr = (starts - starts[0]).astype(others.dtype)
    popularity = np.ones(n, np.float32) @ links
    return partial(_times, links, popularity / max(popularity.sum(), 1e-30))


def _times(links: csr_array, popularity: Floats, columns: Floats) -> Floats:
    return np.asarray(links @ (columns - popularity @ columns))


@kernel
def _drop_relatives(starts: Ints, others: Ints, lengths: Floats) -> None:
    """Take out the long links of any pair that has more than one.

    Cousins share segments on several chromosomes, so the pedigree of one population would be found
    in some blocks and confirmed in others. A member's long links are as many as the root of the
    group's size, among which chance would hardly repeat a partner.
    """
    blocks, n = starts.shape[0], starts.shape[1] - 1
    first, bits = np.full(n, -1), lengths.view(np.int32)
    histogram = np.zeros(1 << 31 - _COARSE, np.int32)
    for i in range(n):
        histogram[:] = 0
        for block in range(blocks):
            for link in range(starts[block, i], starts[block, i + 1]):
                histogram[bits[link] >> _COARSE] += 1
        least, count = len(histogram), 0
        while least and count * count < n:
            least -= 1
            count += histogram[least]
        for block in range(blocks):
            for link in range(starts[block, i], starts[block, i + 1]):
                if bits[link] >> _COARSE >= least:
                    if first[others[link]] < 0:
                        first[others[link]] = link
                    else:
                        lengths[link] = lengths[first[others[link]]] = 0
        for block in range(blocks):
            for link in range(starts[block, i], starts[block, i + 1]):
                first[others[link]] = -1


@kernel
def _balance(starts: Ints, weights: Floats) -> None:
    """Give every member's weights the same sum of squares."""
    blocks, n = starts.shape[0], starts.shape[1] - 1
    for i in range(n):
        squares = 1e-30
        for block in range(blocks):
            for link in range(starts[block, i], starts[block, i + 1]):
                squares += weights[link] * weights[link]
        scale = np.float32(1 / np.sqrt(squares))
        for block in range(blocks):
            for link in range(starts[block, i], starts[block, i + 1]):
                weights[link] *= scale

"""The pairs that may be related, and each sample's nearest strangers.

Every pair is screened once, on a quarter of the sites. No array of all pairs is kept.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.data.quality import KINDS
from finedeme.execution.runtime import Runtime, Shared
from finedeme.quality.comparing import Bits, Counts, Tiles
from finedeme.quality.neighbour_kernels import NOBODY, offer, sift

LEAST = 2 ** -(np.arange(len(KINDS)) + 1.5)
"""The least kinship of each degree: halfway, on a log scale, to the next degree's."""
NEIGHBOURS = 16
MANY = 15_000
SURE_DEGREE = 2
"""Among more than `MANY` samples the screen is set for this degree, so that few pairs pass it."""
ROWS, COLUMNS = 256, 128
"""Of a rectangle of pairs that stays in the processor's cache."""
TASK_PAIRS = 1 << 27
TASK_SAMPLES = 1024


class Candidates(NamedTuple):
    pairs: Ints
    """2 x pairs: those that may be related, and each sample with its `strangers`."""
    counts: Floats
    is_stranger: Bools
    strangers: Ints
    """Samples x NEIGHBOURS, padded with -1."""
    unselected: Floats
    """The strangers' median distance, at sites that had no part in choosing them."""


class _SharedParts(NamedTuple):
    parts: list[tuple[Shared, Ints, Ints]]

    def get(self) -> list[Bits]:
        return [Bits(bits.get(), weights, ploidy) for bits, weights, ploidy in self.parts]


class _Task(NamedTuple):
    parts: _SharedParts
    tiles: tuple[Shared, Ints, Floats, float] | None
    columns: range
    """The starts of runs of samples, each of which is screened against all before it."""
    bars: Floats
    """Distances beyond which each sample needs no more neighbours. They only save work."""


def find_candidates(parts: tuple[Bits, Bits], runtime: Runtime) -> Candidates:
    n = len(parts[0].ploidy)
    shared = _SharedParts([(runtime.share("kinship", part.bits), *part[1:]) for part in parts])
    close, near = _screen_all(parts[0], shared, runtime)
    starts = range(0, n, TASK_SAMPLES)
    tasks = [(shared, at, near[at : at + TASK_SAMPLES]) for at in starts]
    pairs, counts, chosen, strangers, medians = zip(*runtime.map(_measure, tasks), strict=True)
    ends = np.hstack([*pairs, close])
    totals = np.hstack([*counts, sum(part.compare(*close) for part in parts)])
    is_stranger = np.hstack([*chosen, np.zeros(close.shape[1], bool)])
    once = np.unique(ends[0] * n + ends[1], return_index=True)[1]
    ends, totals, is_stranger = (each[..., once] for each in (ends, totals, is_stranger))
    return Candidates(ends, totals, is_stranger, np.vstack(strangers), np.hstack(medians))


def _screen_all(screening: Bits, shared: _SharedParts, runtime: Runtime) -> tuple[Ints, Ints]:
    """The pairs that look related at all the sites, and samples x their nearest others or -1."""
    n, tiles = len(screening.ploidy), None
    if screening.ploidy.max() <= 2 and n > ROWS:  # fewer are not worth compiling for
        tiled = Tiles.of(screening, ROWS)
        tiles = runtime.share("tiles", tiled.bits), *tiled[1:]
    bars = np.full(n, np.finfo(np.float32).max)
    nearest, close = _nobody_within(bars), []
    count = min(max(runtime.slots(), n * n // 2 // TASK_PAIRS), -(-n // COLUMNS))

    def tasks() -> Iterator[_Task]:
        for number in range(count):
            yield _Task(shared, tiles, range(0, n, COLUMNS)[number::count], bars.copy())

    with runtime.progress("Seeking relatives", count) as progress:
        for pairs, samples, keys in runtime.map(_screen, tasks()):
            close.append(pairs)
            offer(nearest, bars, samples, keys)
            progress.update()
    others = nearest & NOBODY
    return np.hstack(close), np.where(others == NOBODY, -1, others)


def _nobody_within(bars: Floats) -> Ints:
    keys = bars.view(np.int32).astype(np.int64) << 32 | NOBODY
    return np.repeat(keys[:, None], 2 * NEIGHBOURS, axis=1)


def _screen(task: _Task) -> tuple[Ints, Ints, Ints]:
    """The pairs that look related, and the nearest others as samples and their keys."""
    (screening, others), bars = task.parts.get(), task.bars.copy()
    screen = screening if task.tiles is None else Tiles(task.tiles[0].get(), *task.tiles[1:])
    least = LEAST[-1], LEAST[SURE_DEGREE] if len(bars) > MANY else -np.inf
    nearest, close, most = _nobody_within(bars), [], ROWS * COLUMNS
    rectangle, picked = np.empty((4, ROWS, COLUMNS), np.float32), np.empty((4, most), np.float32)
    pairs, (samples, keys) = np.empty((2, most), np.int64), np.empty((2, 2 * most), np.int64)
    for column in task.columns:
        for row in range(0, column + COLUMNS, ROWS):
            screen.compare_all(row, column, rectangle)
            found, near = sift(rectangle, row, column, bars, *least, pairs, picked, samples, keys)
            offer(nearest, bars, samples[:near], keys[:near])
            totals = picked[:, :found] + others.compare(pairs[0, :found], pairs[1, :found])
            close.append(pairs[:, np.flatnonzero(_clear_kinship(totals) > LEAST[-1] / 2)])
    known = nearest & NOBODY != NOBODY
    return np.hstack(close), np.repeat(np.arange(len(bars)), known.sum(axis=1)), nearest[known]


def _clear_kinship(totals: Floats) -> Floats:
    counts = Counts(*totals)
    king = counts.king
    return king * (king > 3 * counts.king_error)


def _measure(task: tuple[_SharedParts, int, Ints]) -> Candidates:
    """Compare some samples in full with their nearest others, and tell which are strangers."""
    shared, start, near = task
    rows = np.repeat(start + np.arange(len(near)), near.shape[1]).reshape(near.shape)
    pairs = np.array([rows, near.clip(0)])
    screened, unselected = (part.compare(*pairs) for part in shared.get())
    king = _clear_kinship(totals := screened + unselected)
    chosen = (king <= LEAST[-1]) & (near >= 0)
    chosen &= chosen.cumsum(axis=1) <= NEIGHBOURS
    kept = chosen | (king > LEAST[-1] / 2) & (near >= 0)
    places = np.argsort(~chosen, axis=1, kind="stable")[:, :NEIGHBOURS]
    strangers = np.take_along_axis(np.where(chosen, near, -1), places, axis=1)
    distances = np.sort(np.where(chosen, Counts(*unselected).distance, np.inf), axis=1)
    middle = (chosen.sum(axis=1, keepdims=True) - [1, 0]).clip(0) // 2
    medians = np.take_along_axis(distances, middle, axis=1).mean(axis=1)
    return Candidates(pairs[:, kept], totals[:, kept], chosen[kept], strangers, medians)

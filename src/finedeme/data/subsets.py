"""A coancestry with fewer samples or other names, and all that goes with it kept in step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.data.blocks import Blocks
from finedeme.data.coancestry import Coancestry
from finedeme.data.quality import Quality


def subset(matrix: Coancestry, samples: Sequence[int] | Ints) -> Coancestry:
    """What these samples, in rising order, copy from each other or from the donor groups."""
    rows = np.asarray(samples, np.int64)
    square, names = matrix.donors is None, tuple(matrix.names[row] for row in rows)
    if len(rows) == len(matrix.names):
        return matrix

    def cells(values: Any) -> Any:
        if values is None or not square:
            return values if values is None else values[rows]
        return values[rows][:, rows] if matrix.sparse else values[np.ix_(rows, rows)]

    quality = _about(matrix.quality, dict(zip(names, names, strict=True)))
    painted = {"painted_samples": len(matrix.names)} if matrix.copying_model else {}
    return replace(
        matrix,
        names=names,
        counts=cells(matrix.counts),
        lengths=cells(matrix.lengths),
        details=painted | matrix.details,
        quality=replace(quality, measures={k: v[rows] for k, v in quality.measures.items()}),
        blocks=matrix.blocks and _blocks(matrix.blocks, rows, square),
    )


def renamed(matrix: Coancestry, names: Sequence[str]) -> Coancestry:
    """Its input files know the samples by their old names, so they are no longer its origin."""
    if tuple(names) == matrix.names:
        return matrix
    quality = _about(matrix.quality, dict(zip(matrix.names, names, strict=True)))
    return replace(matrix, names=tuple(names), quality=quality, origin=None)


def _blocks(blocks: Blocks, rows: Ints, square: bool) -> Blocks:
    if square and blocks.columns is None:
        return replace(blocks, values=blocks.values[:, rows[:, None], rows].copy())
    values = blocks.values.take(rows, axis=1)
    columns = None if blocks.columns is None else blocks.columns.take(rows, axis=1)
    if columns is None or not square:
        return replace(blocks, values=values, columns=columns)
    places = np.full(blocks.width or 0, -1, np.int32)
    places[rows] = np.arange(len(rows))
    for some, donors in zip(values, columns, strict=True):
        found = places[donors]
        some[found < 0] = 0
        donors[:] = np.maximum(found, 0)
    return replace(blocks, values=values, columns=columns, width=len(rows))


def _about(quality: Quality, names: Mapping[str, str]) -> Quality:
    """The findings on the samples in `names`, under the names that it gives them."""

    def kept(samples: Sequence[str]) -> tuple[str, ...]:
        return tuple(names[name] for name in samples if name in names)

    # A relative who is gone is still the reason why a sample was held out or set aside.
    explained = (names.keys() & quality.held_out) | quality.set_aside.keys()
    related = (
        pair._replace(first=names.get(a, a), second=names.get(b, b))
        for pair in quality.related
        for a, b in [pair[:2]]
        if (a in names and b in names) or a in explained or b in explained
    )
    divisions = (
        each._replace(groups=tuple(map(kept, each.groups))) for each in quality.local_divisions
    )
    return replace(
        quality,
        related=tuple(related),
        held_out=kept(quality.held_out),
        local_divisions=tuple(divisions),
    )

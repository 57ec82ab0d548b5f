"""Painting locus by locus: the RAD model, and ChromoPainter's unlinked one.

Gaps are left as gaps: each pair is judged on the loci typed in both.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Bools, Floats, Ints
from finedeme.data.blocks import Blocks, pack, precision
from finedeme.data.coancestry import Coancestry, CopyingModel
from finedeme.errors import InputError
from finedeme.execution.resources import check_room
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci, Piece
from finedeme.io.text.donors import DonorPanel
from finedeme.painting.donors import MIN_SAMPLES, Design
from finedeme.painting.inflation import SYMMETRY
from finedeme.painting.locuswise import kernels
from finedeme.painting.locuswise.tasks import Copied, Painter

RUNS = 50
"""Runs of neighbouring loci whose scatter gives c; also the fewest variable loci."""
MEASURED = 256
"""Samples on which c is measured."""
RUNS_IN_A_BLOCK = 2, 5
"""With up to `MEASURED` columns, and with more."""
MOST_IN_BLOCKS = 2000
"""Samples. With more, no blocks are kept."""
DEFAULT_MU = 0.001
LEAST_MU = 1e-9  # an allele that nobody else has must still be copied from someone
NEGLIGIBLE_VARIANCE = 1e-12
_CELL_BYTES = 20


class Inflation(NamedTuple):
    """The factors of c."""

    dispersion: float
    """The variance of a cell with nothing missing, over a multinomial's."""
    gaps: float
    """How much missing data adds to the variance of the worst sample's cells."""


def paint_rad(loci: Loci, runtime: Runtime, panel: DonorPanel | None = None) -> Coancestry:
    """Each haplotype copies from the nearest ones. Rows sum to the number of variable loci."""
    return _paint(loci, CopyingModel("rad"), 1, panel, runtime)


def paint_unlinked(
    loci: Loci, runtime: Runtime, mu: float | None = None, panel: DonorPanel | None = None
) -> Coancestry:
    """Every allele chooses its donor afresh. Rows sum to the number of sites times the ploidy."""
    ploidy = max((piece.part(slice(1)).read().shape[2] for piece in loci.pieces), default=1)
    model = CopyingModel("unlinked", mu=DEFAULT_MU if mu is None else mu)
    return _paint(loci, model, ploidy, panel, runtime)


def _paint(
    loci: Loci, model: CopyingModel, copies: int, panel: DonorPanel | None, runtime: Runtime
) -> Coancestry:
    unit = "loci" if model.mu is None else "sites"
    typed, alleles = _survey(loci, runtime)
    n, variable = len(loci.names), (typed > 1) & (alleles > 1)
    if n < MIN_SAMPLES or variable.sum() < RUNS:
        raise InputError(
            f"too few data: {n} samples and {variable.sum()} variable {unit}, where at "
            f"least {MIN_SAMPLES} and {RUNS} are needed"
        )
    used = variable if model.mu is None else typed > 1
    size, design = int(used.sum()), Design.of(loci.names, panel)
    check_room(_CELL_BYTES * len(design.recipients) * design.width)
    mu = kernels.NEAREST if model.mu is None else max(float(model.mu), LEAST_MU)
    painter = Painter(loci, np.where(used, alleles, 0), mu, runtime)
    places = np.flatnonzero(variable)
    runs = [0, *places[-(-np.arange(1, RUNS) * len(places) // RUNS)].tolist(), len(used)]

    if design.groups is not None:
        from finedeme.painting.locuswise.groups import donors_of

        edges, copied = runs, painter.from_groups(design, runs)
        possible = donors_of(design)[1] > 0
    else:
        step = 1 if n <= MEASURED else RUNS_IN_A_BLOCK[1] if n <= MOST_IN_BLOCKS else RUNS
        edges = runs[::step]
        copied, possible = painter.among(design.recipients, edges), ~np.eye(n, dtype=bool)
    names = tuple(loci.names[sample] for sample in design.recipients)
    counts, overlap = _total(copied.shares, float), _total(copied.both, copied.both.dtype)
    _check_overlap(names, design.groups, (overlap == 0) & possible, overlap, unit)
    overlap[~possible] = size
    counts *= possible
    counts /= overlap
    np.maximum(counts, 0, out=counts)  # rounding can take an exact 0 just below
    scale = size / counts.sum(axis=1, keepdims=True)
    counts *= scale

    errors: Floats | None
    if edges == runs:
        errors = _errors(copied, scale * possible)
        variance = _variance(errors, overlap, size, possible)
    else:
        # An order taken from the data, so that c does not depend on the order of the samples.
        ranked = np.argsort(np.einsum("ij,ij->i", counts, counts), kind="stable")
        some = ranked[np.linspace(0, n - 1, MEASURED).round().astype(int)]
        pairs = np.ix_(some, some)
        scatter = _errors(painter.among(some, runs), scale[some] * possible[pairs])
        variance = _variance(scatter, overlap[pairs], size, possible[pairs])
        errors = _errors(copied, scale * possible) if len(edges) > 2 else None
    expected = counts.sum() - (np.vdot(counts, counts) / size if design.groups else 0)
    if not min(variance, expected / size) > NEGLIGIBLE_VARIANCE:
        raise InputError(f"too few data: all the {unit} tell the same, so c is unknown")
    gaps = max(np.mean(size / row[cells]) for row, cells in zip(overlap, possible, strict=True))
    factors = Inflation(float(variance * possible.sum() / expected), float(gaps))

    details = {"model": model.kind, unit: size, "c_factors": factors._asdict()}
    details |= {} if model.mu is None else {"mu": model.mu}
    if unused := len(used) - size:
        why = "typed in under two samples" + " or with one haplotype" * (model.mu is None)
        details["left_out"] = [f"{unused:,} {unit} {why}"]
    blocks = None if errors is None else _blocks(counts, errors, edges, used, copies, unit)
    counts *= copies
    c = SYMMETRY * math.prod(factors) * copies
    return Coancestry(names, counts, c, design.groups, None, details, model, blocks=blocks)


def _survey(loci: Loci, runtime: Runtime) -> tuple[Ints, Ints]:
    """The numbers of typed samples and of alleles at each locus."""
    if not len(loci):
        raise InputError("too few data: there are no loci")
    typed, alleles = np.concatenate(list(runtime.map(_survey_piece, loci.pieces)), axis=1)
    return typed, alleles


def _survey_piece(piece: Piece) -> Ints:
    calls = piece.read()
    found = np.zeros((2, len(calls)), np.int64)
    kernels.survey(calls, int(calls.max(initial=0)) + 1, *found)
    return found


def _total(blocks: Array, dtype: Any) -> Array:
    """A lone block is not copied, since it may be large."""
    return blocks[0] if len(blocks) == 1 else blocks.sum(axis=0, dtype=dtype)


def _errors(copied: Copied, scale: Floats) -> Floats:
    """Each block's part in the counts' error. `scale` turns a mean share into counts."""
    errors, overlap = copied.shares, np.maximum(copied.both.sum(axis=0), 1e-9)
    mean = (errors.sum(axis=0, dtype=float) / overlap).astype(errors.dtype)
    factor = (scale / overlap).astype(errors.dtype)
    for block, both in zip(errors, copied.both, strict=True):
        block -= both.astype(errors.dtype) * mean
        block *= factor
    return errors


def _variance(errors: Floats, overlap: Array, loci: int, cells: Bools) -> float:
    """Of the average cell, as it would be with nothing missing."""
    squares = np.einsum("bij,bij->ij", errors, errors, dtype=float)
    return float(np.mean((squares * overlap / loci)[cells]) * len(errors) / (len(errors) - 1))


def _blocks(
    counts: Floats, errors: Floats, edges: Sequence[int], used: Bools, copies: int, unit: str
) -> Blocks:
    """They add up to the counts. Where a pair has a gap, it copies as it does on average."""
    step = RUNS_IN_A_BLOCK[0] if len(errors) == RUNS else 1
    spans = list(pairwise(edges[::step]))
    sizes = [float(used[start:stop].sum()) for start, stop in spans]
    values = np.empty((len(spans), *counts.shape), precision(counts.shape[1]))
    for number, size in enumerate(sizes):
        error = errors[step * number : step * (number + 1)].sum(axis=0)
        values[number] = pack(copies * (counts / sum(sizes) + error / size), values.dtype)
    names = tuple(f"{unit} {start + 1:,} to {stop:,}" for start, stop in spans)
    return Blocks(names, values, tuple(sizes))


def _check_overlap(
    names: Sequence[str], groups: Sequence[str] | None, apart: Bools, overlap: Array, unit: str
) -> None:
    if not apart.any():
        return
    typed = overlap.max(axis=1)
    worst = int(np.lexsort((typed, -apart.sum(axis=1)))[0])
    others = [name for name, none in zip(groups or names, apart[worst], strict=True) if none]
    more = f" (or with {len(others) - 1} more)" if len(others) > 1 else ""
    raise InputError(
        f"{names[worst]} has no locus in common with {others[0]}{more}, and is typed at "
        f"{typed[worst]:,.0f} usable {unit}. Drop {names[worst]}: give --ids a "
        "file that lists the samples to keep, one a line"
    )

"""What the linked painters add up, and the coancestry that is made from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from finedeme.data.arrays import MaybeSparse
from finedeme.data.blocks import FEW_COLUMNS
from finedeme.data.coancestry import Coancestry, CopyingModel
from finedeme.data.quality import Quality
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.painting.inflation import Totals, c_factor, pooled_c, squares
from finedeme.painting.linked.sums import Sums


@dataclass(frozen=True, eq=False)
class Painted:
    names: tuple[str, ...]
    """Every sample."""
    recipients: tuple[str, ...]
    groups: tuple[str, ...] | None
    """The columns' names, unless they are `names`."""
    sums: Sums
    details: dict[str, Any]
    quality: Quality

    @property
    def donors(self) -> tuple[str, ...]:
        return self.groups or self.names

    @property
    def totals(self) -> Totals:
        return self.sums.totals


def to_coancestry(painted: Painted, runtime: Runtime | None = None) -> Coancestry:
    """The result, once every recipient is painted."""
    (totals, block_squares, blocks, matrix), details = painted.sums, painted.details
    counts: MaybeSparse
    lengths: MaybeSparse
    if matrix and blocks:
        from finedeme.painting.sparse.matrix import added_up

        chunks = float(totals.counts.mean(dtype=float))
        counts, block_squares, whole = added_up(matrix[0], totals.counts[:, 0], chunks)
        lengths = added_up((*matrix, blocks)[1], totals.lengths[:, 0], chunks).matrix
    elif details.get("painter") == "sparse" and len(painted.donors) > FEW_COLUMNS:
        counts, lengths = totals[:2]  # single precision, which is then written to three digits
        whole = squares(counts)
    else:
        counts, lengths = (runtime or Runtime(1)).here(lambda a: a.astype(float), totals[:2])
        whole = squares(counts)
    if blocks is None or "region_chunks" in details:
        c = c_factor(totals, square=painted.groups is None)
        details = details | {"regions": float(np.median(totals.regions)), "c_by_pairs": c}
        fault = (
            f"no sample has two regions of {details['region_chunks']:g} chunks that differ."
            " Give more of the genome, or a smaller --region-chunks"
        )
    else:
        c = pooled_c(
            totals.counts.sum(axis=1, dtype=float), whole, block_squares, len(blocks.names)
        )
        fault = "all parts of the genome tell the same. Give more of it, or more donor groups"
    if c is None:
        raise InputError(f"too few data for c: {fault}")
    return Coancestry(
        names=painted.recipients,
        counts=counts,
        c=c,
        donors=painted.groups,
        lengths=lengths,
        details=details,
        copying_model=CopyingModel(details["model"], details["ne"], details["mu"]),
        quality=painted.quality,
        blocks=blocks,
    )

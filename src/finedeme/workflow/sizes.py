"""Refusing a study that is too large for this machine or its model, before the long work."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from finedeme import limits
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.resources import check_room, machine_memory
from finedeme.io.genotypes.haplotypes import Source, heterozygous
from finedeme.options.painting import PaintOptions

if TYPE_CHECKING:
    from finedeme.io.inputs import Inputs

# Bytes for each cell of a dense matrix, at the least.
PAINTING_MEMORY, CLUSTERING_MEMORY, DISK = 32, 16, 16


def check_matrix(matrix: Coancestry, folder: Path | None) -> None:
    """`folder` is where it is yet to be written."""
    check_room(matrix.counts.size * CLUSTERING_MEMORY, matrix.counts.size * DISK, folder)


def check_painting(samples: int, folder: Path | None) -> None:
    """Of samples from each other, into a dense matrix."""
    check_room(samples**2 * PAINTING_MEMORY, samples**2 * DISK, folder)


def most_unphased() -> int:
    return min(int((machine_memory() / PAINTING_MEMORY) ** 0.5), limits.MAX_TEXT_MATRIX)


def check_unphased(samples: int, reason: str) -> None:
    """Only the linked model can do without a number for every pair of samples."""
    if samples <= (most := most_unphased()):
        return
    need = f"need {samples**2 * PAINTING_MEMORY / 2**30:,.0f} GiB of memory"
    limit = "in this machine's memory" if most < limits.MAX_TEXT_MATRIX else "on any machine"
    raise InputError(
        f"{samples:,} samples are too many to paint without phase ({reason}): they would {need},"
        f" and the most is {most:,} {limit}. Phase them, as with Beagle or SHAPEIT, and up to"
        f" {limits.MAX_INDIVIDUALS:,} are painted sparsely. Or cluster some with --ids and place"
        " the rest with `finedeme assign`; or paint everyone from a panel with --donors"
    )


def check_start(inputs: "Inputs", options: PaintOptions) -> None:
    """`check_unphased`, where the options or the first sites already show the model."""
    samples = len(inputs.names or ())
    if options.donors or samples <= most_unphased():
        return
    if options.unlinked:
        check_unphased(samples, "--unlinked was given")
    if not all(source.phased for source in inputs.sources):
        check_unphased(samples, "the genotypes hold no phase")
    if not (options.regions or options.exclude) and all(map(_starts_unphased, inputs.sources)):
        check_unphased(samples, "no heterozygote at the first sites is phased")


def _starts_unphased(source: Source) -> bool:
    for block in source.blocks():
        if len(block.sites) and (mixed := heterozygous(block.calls)).any():
            return block.unphased is not None and bool(np.all(block.unphased[mixed]))
    return False

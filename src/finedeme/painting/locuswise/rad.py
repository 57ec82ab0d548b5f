"""Coancestry from RAD loci: each haplotype copies from the nearest ones in other samples."""

from finedeme.data.coancestry import Coancestry
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci
from finedeme.painting.locuswise.kernels import NEAREST
from finedeme.painting.locuswise.loci import Method, paint_loci


def paint_rad(loci: Loci, runtime: Runtime) -> Coancestry:
    """Rows sum to the number of variable loci."""
    return paint_loci(loci, Method("rad", "loci", NEAREST, keeps_invariant=False), runtime)

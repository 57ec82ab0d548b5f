"""Coancestry from RAD loci: each haplotype copies from the nearest ones in other samples."""

from finedeme.coancestry import Coancestry
from finedeme.formats.loci import Loci
from finedeme.painting.locus_kernels import NEAREST
from finedeme.painting.locuswise import Method, paint_loci
from finedeme.runtime import Runtime


def paint_rad(loci: Loci, runtime: Runtime) -> Coancestry:
    """Rows sum to the number of variable loci."""
    return paint_loci(loci, Method("rad", "loci", NEAREST, keeps_invariant=False), runtime)

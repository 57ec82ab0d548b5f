"""ChromoPainter's unlinked model: every allele chooses its donor afresh."""

from dataclasses import replace

from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import Loci
from finedeme.painting.locuswise.loci import Method, paint_loci

DEFAULT_MU = 0.001
LEAST_MU = 1e-9  # an allele that nobody else has must still be copied from someone


def paint_unlinked(loci: Loci, runtime: Runtime, mu: float | None = None) -> Coancestry:
    """Rows sum to the number of sites times the ploidy. `mu` is the chance of a miscopy."""
    mu = DEFAULT_MU if mu is None else mu
    if not 0 <= mu < 0.5:
        raise InputError(f"--mu must be at least 0 and below 0.5, not {mu:g}")
    method = Method("unlinked", "sites", max(float(mu), LEAST_MU), keeps_invariant=True)
    painted = paint_loci(loci, method, runtime)
    ploidy = max(piece.part(slice(1)).read().shape[2] for piece in loci.pieces)
    counts = painted.counts
    counts *= ploidy
    assert painted.c is not None
    return replace(painted, c=painted.c * ploidy, details=painted.details | {"mu": mu})

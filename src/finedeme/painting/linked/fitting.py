"""Ne and mu by maximum likelihood, on a few recipients and a few windows of the genome."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.painting.donors import evenly
from finedeme.painting.linked.copying import Painter, Sweep, batches
from finedeme.painting.linked.genome import Genome, end_to_end

MU_RANGE = (1e-5, 0.2)
"""On clean data the likelihood rises all the way to a mu of 0."""
RECIPIENTS = 32
"""Haplotypes."""
WINDOWS = 8
SITES = (4_000, 24_000)
CELLS_PER_SITE = 6_000
"""One site is fitted for this many sites x haplotypes, so the fit costs little beside painting."""
OUTLYING = 3.5
"""Robust standard deviations of log likelihood."""
LEAST_OUTLYING = 150.0
"""Nats: the cost of some ten jumps, which chance gives where chunks are few."""
_PROBE, _LONGEST_STEP, _TOLERANCE, _MOST_STEPS = 0.3, 2.5, 0.03, 25


class Fit(NamedTuple):
    ne: float
    mu: float
    chunk_rate: float
    """The jumps that a haplotype makes, on average, for each varying site."""


class _Sample:
    """Invariant sites are left out: they would lower mu, and so raise Ne."""

    def __init__(self, genome: Genome, sparse: bool, runtime: Runtime) -> None:
        longest = max(genome.stretches, key=lambda stretch: len(stretch.varying))
        alleles, self.morgans = _windows(genome, longest.ploidy, sparse, runtime)
        owners, recipients = longest.owners, genome.design.recipients
        candidates = np.flatnonzero(np.isin(owners, recipients))
        chosen = candidates[evenly(len(candidates), RECIPIENTS)]
        self.sites = len(alleles)
        self.alleles, self.owners = alleles.take(chosen, axis=1), owners[chosen]
        self.typed = np.maximum(np.sum(self.alleles >= 0, axis=0), 1)
        panel, self._runtime = genome.panel(alleles, owners, self.morgans), runtime
        self._painters = [(Painter(panel, Sweep), batch) for batch in batches(len(chosen))]

    def each(self, job: Callable[[Sweep], Floats], ne: float, mu: float) -> Floats:
        def run(work: tuple[Painter[Sweep], slice]) -> Floats:
            painter, batch = work
            return painter.run(job, self.alleles[:, batch], self.owners[batch], ne, mu)

        results = self._runtime.here(run, self._painters)
        return np.concatenate(results)[: len(self.owners)]


def fit_parameters(
    genome: Genome, ne: float | None, mu: float | None, sparse: bool, runtime: Runtime
) -> Fit:
    """Fit whichever of `ne` and `mu` is None."""
    sample = _Sample(genome, sparse, runtime)
    linked = np.isfinite(sample.morgans)
    morgans = float(sample.morgans[linked].sum())
    if ne is None and not morgans:
        raise InputError("too few data: no two varying sites lie apart on one chromosome")
    if ne is None or mu is None:
        ne_range = np.array([ne, ne] if ne else [0.1 / morgans, 10 * sample.sites / morgans])
        bounds = np.log(np.array([ne_range, (mu, mu) if mu else MU_RANGE]))
        start = np.log([ne or 0.02 * sample.sites / morgans, mu or 1e-3])
        best = _maximise(
            lambda at: sample.each(Sweep.log_likelihood, *np.exp(at)), start, bounds, sample.typed
        )
        # Rounded, so that processors whose last digits differ agree on the model.
        fitted_ne, fitted_mu = (float(f"{value:.3g}") for value in np.exp(best))
        ne, mu = ne or fitted_ne, mu or fitted_mu
    chunks = sample.each(lambda sweep: sweep.paint().counts.sum(axis=(0, 1), dtype=float), ne, mu)
    jumps = float(np.mean(chunks)) - 1 - np.sum(~linked)
    return Fit(ne, mu, float(max(jumps, 0) / max(linked.sum(), 1)) if linked.any() else 0.0)


def _windows(genome: Genome, ploidy: Ints, sparse: bool, runtime: Runtime) -> tuple[Ints, Floats]:
    """Runs of varying sites, spread evenly over the stretches that have this ploidy."""
    stretches = [s for s in genome.stretches if np.array_equal(s.ploidy, ploidy)]
    varying = [stretch.varying for stretch in stretches]
    starts = np.cumsum([0, *map(len, varying)])
    total = int(starts[-1])
    if not total:
        raise InputError("too few data: no site varies among the samples")
    wanted = (
        SITES[0] if sparse else int(np.clip(total * int(ploidy.sum()) // CELLS_PER_SITE, *SITES))
    )
    chosen = np.arange(total)
    if wanted < total:
        half = wanted // WINDOWS // 2
        chosen = (evenly(total, WINDOWS)[:, None] + np.arange(-half, half)).ravel()
    alleles = np.empty((len(chosen), ploidy.sum()), np.int8)
    edges = np.searchsorted(chosen, starts)

    def load(number: int) -> Floats:
        stretch, rows = stretches[number], slice(*edges[number : number + 2])
        ranks = chosen[rows] - starts[number]
        sites = varying[number][ranks]
        alleles[rows] = genome.haplotypes(stretch, sites)
        gaps = np.add.reduceat(np.append(stretch.morgans, 0), sites)[:-1]
        return np.where(np.diff(ranks) > 1, np.inf, gaps)

    return alleles, end_to_end(runtime.here(load, np.flatnonzero(np.diff(edges)).tolist()))


def _maximise(
    log_likelihoods: Callable[[Floats], Floats], at: Floats, bounds: Floats, typed: Ints
) -> Floats:
    """Maximise over t = (log Ne, log mu), without outlying recipients.

    Both are rates of events, so along each axis the log likelihood is close to a t - b exp(t).
    Three points give a and b, and with them that curve's peak.
    """
    kept = None
    for _ in range(_MOST_STEPS):
        centre = log_likelihoods(at)
        kept = _typical(centre / typed * typed.max()) if kept is None else kept
        step = np.zeros(2)
        for axis in np.flatnonzero(bounds[:, 0] < bounds[:, 1]):
            shift = _PROBE * (np.arange(2) == axis)
            above, below = ((log_likelihoods(at + s) - centre)[kept].sum() for s in (shift, -shift))
            b = -(above + below) / (2 * np.cosh(_PROBE) - 2)
            a = ((above - below) / 2 + b * np.sinh(_PROBE)) / _PROBE
            step[axis] = np.log(a / b) if a > 0 and b > 0 else np.sign(above - below)
        moved = np.clip(at + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP), *bounds.T)
        at, distance = moved, np.abs(moved - at).max()
        if distance < _TOLERANCE:
            break
    return at


def _typical(scores: Floats) -> Bools:
    """All but the few, if any, that the panel explains far worse than the others."""
    middle = np.median(scores)
    spread = 1.4826 * np.median(np.abs(scores - middle))
    return scores >= min(
        middle - max(OUTLYING * spread, LEAST_OUTLYING), np.sort(scores)[len(scores) // 6]
    )

"""Planning a linked painting: everything that is settled, or refused, before the long work."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from finedeme import limits
from finedeme.data.arrays import Floats, Ints
from finedeme.data.quality import Quality
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.distances import ASSUMED_RATE, find_distances
from finedeme.io.genotypes.store import Chromosome, Genotypes
from finedeme.io.text.donors import DonorPanel
from finedeme.io.text.maps import Track
from finedeme.options.painting import PaintOptions
from finedeme.painting.donors import MIN_SAMPLES, Design
from finedeme.painting.linked.blocks import lay_out
from finedeme.painting.linked.fitting import Fit, fit_parameters
from finedeme.painting.linked.genome import MANY_CHROMOSOMES, Genome, stretches_of
from finedeme.painting.linked.painted import Painted
from finedeme.painting.linked.pieces import Method, paint_pieces
from finedeme.painting.linked.vectors import BATCH

FEWEST_JUMPS = 8
"""In a sample's genome. With fewer there is no telling how much the counts vary."""
CHROMOPAINTER_REGION = 100
FEWEST_REGIONS = 20
FEWEST_SHARED = 5
"""Chunks that a pair shares on average: the usual floor for an expected count in a ratio."""


@dataclass(frozen=True)
class Plan:
    genome: Genome
    fit: Fit
    region: float | None
    """Chunks in each of ChromoPainter's regions, if they are wanted."""
    details: dict[str, Any]
    sparse: bool

    def method(self, held_out: Sequence[str], runtime: Runtime) -> Method:
        genome, design = self.genome, self.genome.design
        unrelated = design.without_donors(genome.genotypes.names, held_out)
        if unrelated is not None:
            runtime.say("Painting twice: the blocks are painted without the held-out relatives.")
        matrices = 0
        if self.sparse and design.groups is None and design.width > limits.MAX_DENSE:
            matrices = 2 if unrelated else 1
        chunks = self.fit.chunk_rate * sum(s.sites * s.ploidy.mean() for s in genome.stretches)
        layout = lay_out(genome.stretches, design, chunks, matrices)
        return Method(self.fit, self.region, self.sparse, unrelated, layout)

    def paint(self, recipients: Ints, quality: Quality, runtime: Runtime) -> Painted:
        names, method = self.genome.genotypes.names, self.method(quality.held_out, runtime)
        sums = paint_pieces(self.genome, recipients, method, runtime)
        painted = tuple(names[sample] for sample in recipients)
        return Painted(names, painted, self.genome.design.groups, sums, self.details, quality)


def make_plan(
    genotypes: Genotypes,
    tracks: Sequence[Track],
    panel: DonorPanel | None,
    options: PaintOptions,
    runtime: Runtime,
    needs_c: bool = True,
    for_ancestry: bool = False,
) -> Plan:
    """Without `needs_c` the painting is ChromoPainter's own, in which a donor panel is uneven.

    That is always exact, unless the plan is `for_ancestry`.
    """
    if len(genotypes.names) < (MIN_SAMPLES if needs_c else 2):
        raise InputError(
            f"too few data: {len(genotypes.names)} samples, and {MIN_SAMPLES} are needed"
        )
    design = Design.of(genotypes.names, panel, balanced=needs_c)
    details: dict[str, Any] = {"model": "unlinked" if options.unlinked else "linked"}
    genotypes = replace(genotypes, chromosomes=_typed_by_all(genotypes, details, runtime))
    details |= {"sites": len(genotypes), "chromosomes": len(genotypes.chromosomes)}
    if options.unlinked:
        morgans = [np.full(len(c.positions) - 1, np.inf) for c in genotypes.chromosomes]
    else:
        morgans = _morgans(genotypes.chromosomes, tracks, details, runtime)
    region = options.region_chunks or (None if needs_c else CHROMOPAINTER_REGION)
    genome = Genome(genotypes, stretches_of(genotypes.chromosomes, morgans, bool(region)), design)

    chooses = needs_c or for_ancestry
    sparse = chooses and _is_sparse(genome, options)
    given = 1.0 if options.unlinked else options.ne, options.mu
    fit = fit_parameters(genome, *given, sparse, runtime)
    if needs_c:
        suited = _choose_region(genome, fit, region)
        region = None if sparse else suited
    fitted = [name for name in ("ne", "mu") if getattr(options, name) is None]
    details |= {"ne": fit.ne, "mu": fit.mu, "fitted": fitted, "data": _digest(genome)}
    details |= {"region_chunks": region} if region else {}
    ne, mu = (f"{details[n]:g}{' (fitted)' * (n in fitted)}" for n in ("ne", "mu"))
    if needs_c:
        details["painter"] = "sparse" if sparse else "exact"
    how = "sparsely, from each haplotype's likely donors" if sparse else "exactly"
    runtime.say(f"Ne {ne}, mu {mu}." + f" Painting {how}." * chooses)
    if (missing := genotypes.missingness().mean()) > 0:
        runtime.say(f"{missing:.2%} of calls are missing, and are imputed from the copying model.")
    return Plan(genome, fit, region, details, sparse)


def _is_sparse(genome: Genome, options: PaintOptions) -> bool:
    """From a small panel of donors, exact painting is linear in the samples too."""
    possible = max(stretch.ploidy.max() for stretch in genome.stretches) <= BATCH
    if options.sparse and not possible:
        raise InputError(f"--sparse takes a ploidy of up to {BATCH}")
    large = np.count_nonzero(genome.design.columns >= 0) > limits.MAX_DENSE
    return options.sparse or bool(
        large and possible and not (options.exact or options.region_chunks)
    )


def _listed(chromosomes: Sequence[Chromosome]) -> str:
    names = ", ".join(chromosome.name for chromosome in chromosomes[:5])
    more = f" and {len(chromosomes) - 5:,} more" if len(chromosomes) > 5 else ""
    return f"chromosome{'s' * (len(chromosomes) > 1)} {names}{more}"


def _typed_by_all(
    genotypes: Genotypes, details: dict[str, Any], runtime: Runtime
) -> tuple[Chromosome, ...]:
    """A chromosome that some samples lack, as females do Y, would set them apart."""
    kept = tuple(c for c in genotypes.chromosomes if c.ploidy.all())
    if lost := [c for c in genotypes.chromosomes if not c.ploidy.all()]:
        lacks = np.sum([(c.ploidy == 0) * len(c.positions) for c in lost], axis=0)
        news = (
            f"{_listed(lost)}, where samples such as {genotypes.names[lacks.argmax()]} have no call"
        )
        if not kept:
            raise InputError(f"nothing is left without {news}; leave them out with --ids")
        details["left_out"] = [news]
        runtime.say(f"Left out {news}.")
    if mixed := [c for c in kept if c.ploidy.min() < c.ploidy.max()]:
        runtime.say(
            f"Ploidy is mixed on {_listed(mixed)}: all donors give equally many haplotypes."
        )
    return kept


def _morgans(
    chromosomes: Sequence[Chromosome],
    tracks: Sequence[Track],
    details: dict[str, Any],
    runtime: Runtime,
) -> list[Floats]:
    morgans, assumed, beyond = find_distances(chromosomes, tracks)
    length = 100 * sum(float(part[np.isfinite(part)].sum()) for part in morgans)
    details["centimorgans"] = round(length, 4)
    if assumed:
        details["assumed_cm_per_mb"] = ASSUMED_RATE * 1e8
        runtime.say(f"No map: assuming {ASSUMED_RATE * 1e8:g} cM/Mb, {length:,.1f} cM in all.")
    else:
        bases = sum(np.maximum(np.diff(c.positions), 0).sum() for c in chromosomes)
        outside = f"; {beyond:,} sites beyond its ends get its mean rate" if beyond else ""
        runtime.say(f"Map: {length:,.1f} cM, {length / max(bases, 1) * 1e6:.3g} cM/Mb{outside}.")
    return morgans


def _choose_region(genome: Genome, fit: Fit, given: float | None) -> float | None:
    """ChromoPainter's regions where they give a sound c. Data too few for any c are refused."""
    ploidy = np.array([np.median(stretch.ploidy) for stretch in genome.stretches])
    chunks = np.array(
        [fit.chunk_rate * len(s.varying) + np.isinf(s.morgans).sum() for s in genome.stretches]
    )
    if len(genome.genotypes.chromosomes) <= MANY_CHROMOSOMES:  # their starts are too few to count
        chunks -= [len(stretch.chromosomes) - 1 for stretch in genome.stretches]

    def regions(size: float) -> float:
        return float(ploidy @ np.maximum(chunks / size - 0.5, 0))  # half a region is left over

    if given:
        if regions(given) >= 1:  # the estimate is rough, so only the hopeless are refused
            return given
        need = f"two regions of --region-chunks {given:g}"
    elif regions(1) >= FEWEST_JUMPS:
        shared = ploidy @ chunks / genome.design.width
        sound = regions(CHROMOPAINTER_REGION) >= FEWEST_REGIONS and shared >= FEWEST_SHARED
        return CHROMOPAINTER_REGION if sound else None
    else:
        need = f"at least {FEWEST_JUMPS} changes in each sample"
    raise InputError(
        f"too few data for an honest c: a haplotype changes donors about {chunks.sum():.0f} times"
        f" in all, and c needs {need}. Give more of the genome, or denser sites"
    )


def _digest(genome: Genome) -> str:
    """Tells apart paintings of other genotypes, maps or panels."""
    digest = hashlib.sha256(np.concatenate(genome.design[:2]).tobytes())
    for stretch in genome.stretches:
        digest.update(np.array([c.checksum for c in stretch.chromosomes]).tobytes())
        digest.update(stretch.morgans.astype(np.float32).tobytes())
    return digest.hexdigest()[:16]

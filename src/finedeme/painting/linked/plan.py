"""Planning a linked painting: everything that is settled, or refused, before the long work."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.distances import ASSUMED_RATE, find_distances
from finedeme.io.genotypes.store import Chromosome, Genotypes
from finedeme.io.text.donors import DonorPanel
from finedeme.io.text.maps import Track
from finedeme.options.painting import PaintOptions
from finedeme.painting.linked.fitting import Fit, fit_parameters
from finedeme.painting.linked.genome import MIN_SAMPLES, Design, Genome, stretches_of
from finedeme.painting.linked.pieces import paint_pieces
from finedeme.painting.linked.shards import Shard

REGION_SIZES = (100, 50, 25, 12, 6, 3, 2, 1)
WANTED_REGIONS = 20
FEWEST_REGIONS = 8


@dataclass(frozen=True)
class Plan:
    genome: Genome
    fit: Fit
    region: float
    details: dict[str, Any]

    def paint(self, recipients: Ints, set_aside: dict[str, str], runtime: Runtime) -> Shard:
        names, missingness = self.genome.genotypes.names, self.genome.genotypes.missingness()
        return Shard(
            names=names,
            recipients=tuple(names[sample] for sample in recipients),
            groups=self.genome.design.groups,
            totals=paint_pieces(self.genome, recipients, self.fit, self.region, runtime),
            missingness=tuple(missingness[recipients].tolist()),
            details=self.details,
            set_aside=set_aside,
        )


def make_plan(
    genotypes: Genotypes,
    tracks: Sequence[Track],
    panel: DonorPanel | None,
    options: PaintOptions,
    runtime: Runtime,
    needs_c: bool = True,
) -> Plan:
    if len(genotypes.names) < (MIN_SAMPLES if needs_c else 2):
        raise InputError(
            f"too few data: {len(genotypes.names)} samples, and {MIN_SAMPLES} are needed"
        )
    design = Design.of(genotypes.names, panel)
    details: dict[str, Any] = {"model": "unlinked" if options.unlinked else "linked"}
    genotypes = replace(genotypes, chromosomes=_typed_by_all(genotypes, details, runtime))
    details |= {"sites": len(genotypes), "chromosomes": len(genotypes.chromosomes)}
    if options.unlinked:
        morgans = [np.full(len(c.positions) - 1, np.inf) for c in genotypes.chromosomes]
    else:
        morgans = _morgans(genotypes.chromosomes, tracks, details, runtime)
    genome = Genome(genotypes, stretches_of(genotypes.chromosomes, morgans), design)

    fit = fit_parameters(genome, 1.0 if options.unlinked else options.ne, options.mu)
    region = _region_size(genome, fit, options.region_chunks) if needs_c else options.region_chunks
    fitted = [name for name in ("ne", "mu", "region_chunks") if getattr(options, name) is None]
    region = region or REGION_SIZES[0]
    details |= {"ne": fit.ne, "mu": fit.mu, "fitted": fitted, "region_chunks": region}
    details["data"] = _digest(genome)
    ne, mu = (f"{details[n]:g}{' (fitted)' * (n in fitted)}" for n in ("ne", "mu"))
    runtime.say(f"Ne {ne}, mu {mu}, regions of {region:g} chunk{'s' * (region != 1)}.")
    if (missing := genotypes.missingness().mean()) > 0:
        runtime.say(f"{missing:.2%} of calls are missing, and are imputed from the copying model.")
    return Plan(genome, fit, region, details)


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


def _region_size(genome: Genome, fit: Fit, given: float | None) -> float:
    """The largest size that gives a typical sample enough regions for c."""
    ploidy = np.array([np.median(stretch.ploidy) for stretch in genome.stretches])
    chunks = np.array(
        [fit.chunk_rate * len(s.varying) + np.isinf(s.morgans).sum() for s in genome.stretches]
    )

    def regions(size: float) -> float:
        return float(ploidy @ np.maximum(chunks / size - 0.5, 0))  # half a region is left over

    if given:
        if regions(given) >= 1:  # the estimate is rough, so only the hopeless are refused
            return given
        need = f"two regions of --region-chunks {given:g}"
    else:
        enough = (size for size in REGION_SIZES if regions(size) >= WANTED_REGIONS)
        if regions(size := next(enough, REGION_SIZES[-1])) >= FEWEST_REGIONS:
            return size
        need = f"at least {FEWEST_REGIONS} changes in each sample"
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

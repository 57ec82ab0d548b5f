"""Matching maps to chromosomes, and the genetic distance between neighbouring sites."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Floats
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Source, beside, named_chromosome
from finedeme.io.genotypes.store import Chromosome
from finedeme.io.sites import chromosome_key
from finedeme.io.text.maps import Track, find_markers, read_map
from finedeme.io.text.table import parse_number
from finedeme.storage.files import FilePath

ASSUMED_RATE = 1e-8
"""Morgans per base, without a map."""
LEAST_COVER = 0.5
_PLINK_NUMBERS = {"x": "23", "y": "24", "23": "x", "24": "y"}


class Distances(NamedTuple):
    morgans: list[Floats]
    """For each chromosome, from each site to the next; infinite at a break."""
    assumed: bool
    beyond: int
    """Sites that lie outside their map."""


def own_map(source: Source) -> FilePath | None:
    """The recombfile beside a phase file."""
    return beside(source.origin, ".recombfile") if source.whole else None


def find_distances(chromosomes: Sequence[Chromosome], tracks: Sequence[Track]) -> Distances:
    """`tracks` are those of the maps that were given, which outrank a source's own."""
    named: dict[str | None, list[Track]] = {}
    for track in tracks:
        named.setdefault(track.chromosome or named_chromosome(track.path), []).append(track)
    for path in dict.fromkeys(track.path for track in tracks):
        _check_build(chromosomes, path)
    morgans: list[Floats] = []
    unmapped, beyond = [], 0
    for chromosome in chromosomes:
        source, positions = chromosome.source, chromosome.positions
        if tracks:
            track = _choose(chromosome, chromosomes, named)
        elif source.centimorgans is not None:
            morgans.append(np.diff(source.centimorgans[chromosome.rows - chromosome.first]) / 100)
            continue
        elif recombfile := own_map(source):
            track = read_map(recombfile)[0]
        else:
            _check_order(chromosome)
            morgans.append(np.diff(positions) * ASSUMED_RATE)
            unmapped.append(chromosome)
            continue
        morgans.append(_interpolate(chromosome, track))
        beyond += np.sum((positions < track.positions.min()) | (positions > track.positions.max()))
    if 0 < len(unmapped) < len(chromosomes):
        raise InputError("it has no map, but other chromosomes do", unmapped[0].source.origin)
    return Distances(morgans, bool(unmapped), int(beyond))


def _choose(
    chromosome: Chromosome, chromosomes: Sequence[Chromosome], named: dict[str | None, list[Track]]
) -> Track:
    key = chromosome_key(chromosome.name)
    tracks = [track for group in named.values() for track in group] if key not in named else []
    others = {chromosome_key(other.name) for other in chromosomes} if key not in named else set()
    alias = _PLINK_NUMBERS.get(key, key)
    found = named.get(key) or (named.get(alias, []) if alias not in others else [])
    if len(found) != 1:
        # Nameless maps, and those of phase files that share a name, are known by their positions.
        nameless = [track for track in tracks if track.chromosome is None]
        exact = [t for t in found or nameless if np.isin(chromosome.positions, t.positions).all()]
        found = exact or found
    if not found and len(chromosomes) == len(tracks) == 1:
        found = tracks if chromosome.source.nameless or None in named else []
    if len(found) > 1:
        cause = f"chromosome {chromosome.name} is mapped twice, here and in {found[0].path}"
        raise InputError(cause, found[1].path)
    if not found:
        held = ", ".join(sorted(name for name in named if name)[:30])
        advice = "name each such file after its chromosome, as in chr7.map"
        raise InputError(
            f"no map has chromosome {chromosome.name} of {chromosome.source.origin}"
            + (f"; the maps have {held}" if held else "")
            + (f". A map does not say which it is for: {advice}" if None in named else ""),
            tracks[0].path,
        )
    return found[0]


def _check_build(chromosomes: Sequence[Chromosome], path: FilePath) -> None:
    ours = {name: place for c in chromosomes for name, place in c.markers.items()}
    theirs = find_markers(path, ours)
    moved = [name for name, cells in theirs.items() if ours[name] not in map(parse_number, cells)]
    if 2 * len(moved) > len(theirs):
        cause = (
            f"the genotypes have {moved[0]} at {ours[moved[0]]:,}, and this map has it elsewhere"
        )
        raise InputError(f"{cause}: it is for another build", path)


def _check_order(chromosome: Chromosome) -> None:
    if len(backward := np.flatnonzero(np.diff(chromosome.positions) < 0)):
        raise InputError(
            f"the position of site {backward[0] + 2} decreases; a file of several chromosomes needs"
            " a recombfile with a row for each site and a negative rate at each break",
            chromosome.source.origin,
        )


def _interpolate(chromosome: Chromosome, track: Track) -> Floats:
    """Beyond its ends, a map goes on at its mean rate."""
    positions, rows = chromosome.positions, chromosome.rows - chromosome.first
    breaks = np.cumsum([0, *(track.breaks if track.breaks is not None else [])])
    if (
        len(breaks) > rows.max()
        and rows.min() >= 0
        and np.array_equal(track.positions[rows], positions)
    ):
        return np.where(np.diff(breaks[rows]), np.inf, np.diff(track.morgans[rows]))
    _check_order(chromosome)
    if len(positions) < 2:
        return np.zeros(0)
    first, last = track.positions[0], track.positions[-1]
    inside = np.clip(positions, first, last)
    cover = max(inside[-1] - inside[0], 0) / max(positions[-1] - positions[0], 1)
    if (np.diff(track.positions) < 0).any() or min(
        cover, np.mean(inside == positions)
    ) < LEAST_COVER:
        raise InputError(
            f"the map spans {first:,.0f} to {last:,.0f}, but the sites of chromosome"
            f" {chromosome.name} span {positions[0]:,} to {positions[-1]:,}: it may be for another"
            " chromosome or build, or cut off",
            track.path,
        )
    rate = (track.morgans[-1] - track.morgans[0]) / (last - first)
    if not rate:
        raise InputError(f"the distances of chromosome {chromosome.name} are all 0", track.path)
    places = np.interp(inside, track.positions, track.morgans) + rate * (positions - inside)
    morgans = np.maximum(np.diff(places), 0)
    if breaks[-1]:
        crossed = breaks[np.searchsorted(track.positions, inside, "right") - 1]
        morgans[np.diff(crossed) > 0] = np.inf
    return morgans

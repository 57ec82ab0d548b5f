"""Duplicates and first-degree relatives, which would form "populations" of their own.

Kinship is KING's robust estimate (Manichaikul et al. 2010). It uses no allele frequencies, so
population structure can only lower it. A pair must also stand clear of chance.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.data.quality import RelatedPair
from finedeme.io.loci import Loci
from finedeme.painting.locuswise.inflation import entry_variance
from finedeme.quality import kinship_kernels

DUPLICATE = 2**-1.5
FIRST_DEGREE = 2**-2.5
FALSE_ALARMS = 0.005
"""The chance, under normal noise, that a data set without relatives has any pair named."""
SITES = 12_000
"""Loci are thinned evenly to between this many and twice as many."""
SCREEN_WORDS = 32
"""All pairs are compared at 64 times this many sites, and those that may be close at the rest."""
PROBE = 128
UNLINKED_VARIANCE = 0.3
"""Of unrelated samples' kinship, times their heterozygous sites, if those are independent."""
LINKED_TAIL = 0.3
MIN_HETS = 30
CLONE_NEIGHBOUR = 5
NAMED_PAIRS = 20


class _Counts(NamedTuple):
    sites: Floats
    distance: Floats
    summed_hets: Floats

    @property
    def hets(self) -> Floats:
        return np.maximum(self.summed_hets / 2, 1e-9)

    @property
    def kinship(self) -> Floats:
        return 0.5 - self.distance / (4 * self.hets)

    @property
    def unlikeness(self) -> Floats:
        return self.distance / np.maximum(self.sites, 1)


def find_related(loci: Loci) -> tuple[RelatedPair, ...]:
    """Every pair that looks like one individual, or like siblings or a parent and its child."""
    bits = _pack(loci)
    n = len(bits)
    if n < 3 or not bits.size:
        return ()
    probe = np.linspace(0, n - 1, min(n, PROBE)).round().astype(np.int64)
    among = _Counts(*np.stack([_compare(bits, sample, probe) for sample in probe], axis=1))
    pairs = ~np.eye(len(probe), dtype=bool) & (among.sites > 0)
    if not pairs.any():
        return ()
    # Haploids, selfers and sets of distant species have too few heterozygotes for KING alone.
    homozygous = np.median(among.kinship[pairs]) < -1 or np.median(among.hets[pairs]) < 1
    found = {(i, j): value for i, j, value in _by_heterozygotes(bits, among, pairs)}
    if homozygous:
        typical = float(np.median(among.unlikeness[pairs]))
        found |= {pair: 0.5 for pair in _clones(bits, typical)}
    return tuple(
        RelatedPair(
            loci.names[i],
            loci.names[j],
            "duplicate" if kinship > DUPLICATE else "first-degree",
            round(kinship, 4),
        )
        for (i, j), kinship in sorted(found.items())
    )


def choose_dropped(pairs: Sequence[RelatedPair], loci: Loci) -> dict[str, str]:
    """Whom to drop so that one of each family is left, each with the reason.

    A family is everyone joined by a chain of pairs. Its best typed member stays.
    """
    relatives = defaultdict(list)
    for pair in pairs:
        relatives[pair.first].append((pair.second, pair.kind))
        relatives[pair.second].append((pair.first, pair.kind))
    names = [name for name in loci.names if name in relatives]
    if not names:
        return {}
    step = max(len(loci) // SITES, 1)
    thinned = Loci(loci.names, tuple(loci.between(0, len(loci), step))).select(names)
    reasons: dict[str, str] = {}
    for index in np.argsort(thinned.missingness(), kind="stable"):
        if (kept := names[index]) in reasons:
            continue
        reasons[kept] = ""
        family = [kept]
        for member in family:
            for other, kind in relatives[member]:
                if other not in reasons:
                    relation = "duplicate" if kind == "duplicate" else "first-degree relative"
                    reasons[other] = f"a {relation} of {member}; {kept} is kept for the family"
                    family.append(other)
    return {name: reasons[name] for name in names if reasons[name]}


def describe(pairs: Sequence[RelatedPair]) -> str:
    """The pairs, for the screen."""
    lines = [f"{len(pairs):,} pair{'s' * (len(pairs) != 1)} of duplicates or close relatives:"]
    for pair in sorted(pairs, key=lambda pair: -pair.kinship)[:NAMED_PAIRS]:
        lines.append(f"  {pair.first} and {pair.second}: {pair.kind}, kinship {pair.kinship:.2f}")
    if len(pairs) > NAMED_PAIRS:
        lines.append(f"  and {len(pairs) - NAMED_PAIRS:,} more, listed in summary.json")
    return "\n".join(lines)


def _pack(loci: Loci) -> Ints:
    """Samples x 3 x words. The words are shuffled, so that the first few span the genome."""
    step = max(len(loci) // SITES, 1)
    bits = np.zeros((3, len(loci) // step // 64 + 1, len(loci.names)), np.uint64)
    sites = 0
    for piece in loci.between(0, len(loci), step):
        calls = piece.read()
        sites = kinship_kernels.pack(calls, int(calls.max(initial=0)) + 1, bits, sites)
    words = np.random.default_rng(0).permutation(-(-sites // 64))
    return np.ascontiguousarray(bits[:, words].transpose(2, 0, 1))


def _compare(bits: Ints, sample: int, others: Ints, words: int | None = None) -> _Counts:
    counts = np.empty((3, len(others)))
    kinship_kernels.compare(bits, sample, others, min(words or bits.size, bits.shape[2]), counts)
    return _Counts(*counts)


def _by_heterozygotes(bits: Ints, among: _Counts, pairs: Bools) -> Iterator[tuple[int, int, float]]:
    n = len(bits)
    # Polyploids and paralogues make strangers look related, so most pairs define "unrelated".
    unrelated = float(np.clip(np.quantile(among.kinship[pairs], 0.25), 0, DUPLICATE))
    stretch = 1 / (1 - 2 * unrelated)

    # Linked sites are worth fewer independent ones. Tetrads see a third of kinship's variance.
    hets = float(np.median(among.hets[pairs]))
    scaled = among.unlikeness * np.median(among.sites[pairs]) / (4 * hets)
    linked = 3 * entry_variance(scaled) * hets if hets >= 1 else 0.0
    variance = max(UNLINKED_VARIANCE, linked) * stretch**2
    z = -NormalDist().inv_cdf(FALSE_ALARMS / (n * (n - 1) / 2))
    # Linkage also fattens the tail: over a short stretch, strangers can share both haplotypes.
    z *= 1 + LINKED_TAIL * np.log(max(linked / UNLINKED_VARIANCE, 1))

    def estimate(counts: _Counts) -> tuple[Floats, Floats]:
        return (counts.kinship - unrelated) * stretch, np.sqrt(variance / counts.hets)

    everyone = np.arange(n)
    for sample in range(n - 1):
        others = everyone[sample + 1 :]
        kinship, error = estimate(_compare(bits, sample, others, SCREEN_WORDS))
        others = others[kinship + 3 * error > FIRST_DEGREE]
        if len(others):
            kinship, error = estimate(counts := _compare(bits, sample, others))
            clear = (kinship > z * error) & (counts.hets >= MIN_HETS)
            for close in np.flatnonzero(clear & (kinship > FIRST_DEGREE)):
                yield sample, int(others[close]), float(kinship[close])


def _clones(bits: Ints, typical: float) -> Iterator[tuple[int, int]]:
    """Pairs far more alike than either's neighbours are, or all but identical."""
    n = len(bits)
    everyone = np.arange(n)
    rank = min(CLONE_NEIGHBOUR, n // 2 + 1)  # the sample itself is its neighbour 0
    limits = np.empty(n)
    for sample in range(n):
        unlikeness = _compare(bits, sample, everyone, SCREEN_WORDS).unlikeness
        limits[sample] = max(0.1 * np.partition(unlikeness, rank)[rank], 0.01 * typical)
        others = np.flatnonzero(unlikeness[:sample] <= 2 * limits[sample])
        counts = _compare(bits, sample, others)
        mismatches = counts.distance / 4
        at_most = 4 * (mismatches + 3 * np.sqrt(mismatches) + 5) / np.maximum(counts.sites, 1)
        for other in others[at_most < np.minimum(limits[others], limits[sample])]:
            yield int(other), sample

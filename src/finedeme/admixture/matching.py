"""Finding the same sites and alleles in files that hold different samples."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.io.sites import Sites, chromosome_key

_OTHER_STRAND = str.maketrans("ACGT", "TGCA")
_NO_ALLELE = ("", ".", "0")


class Recoding(NamedTuple):
    alleles: str
    """The first file's, then any that only the second has."""
    numbers: tuple[int, ...]
    """For each of the second file's alleles. Empty if they keep their own."""
    flipped: bool = False


class Match(NamedTuple):
    rows: Ints
    """For each of the first file's sites, the second's; -1 for none."""
    recodings: list[Recoding | None]
    notes: list[str]


def match_sites(ours: Sites, theirs: Sites, rad: bool) -> Match:
    """By position, or by id where that finds more, and then by how the alleles are spelled."""
    best = max((_pair(a, b, ours, theirs, rad) for a, b in _keys(ours, theirs)), key=_found)
    rows, recodings, notes = best
    if flipped := sum(each is not None and each.flipped for each in recodings):
        unsure = [n for n, each in enumerate(recodings) if each and _is_palindrome(each.alleles)]
        rows[unsure] = -1
        notes.append(
            f"{flipped:,} sites are read from the other strand, so the {len(unsure):,} A/T and C/G"
            " sites, whose strand cannot be told, are left out"
        )
    return best


def _found(match: Match) -> int:
    return int(np.count_nonzero(match.rows >= 0))


def _keys(*both: Sites) -> list[list[Sequence[Hashable]]]:
    """The ways to name a site that both files have. A site without a name has None."""
    ways: list[list[Sequence[Hashable]]] = []
    placed = all(sites.position.any() for sites in both)
    if placed:
        ways.append([_places(sites) for sites in both])
    # Other ids are often row numbers, which two files share by chance.
    prefix = "rs" if placed else ""
    if all((np.strings.startswith(sites.id, prefix) & (sites.id != "")).any() for sites in both):
        names = (sites.id.tolist() for sites in both)
        ways.append(
            [
                [n if n not in ("", ".") and n.startswith(prefix) else None for n in ids]
                for ids in names
            ]
        )
    same_rows = len(both[0]) == len(both[1])
    return ways or [[range(len(sites)) if same_rows else [None] * len(sites) for sites in both]]


def _places(sites: Sites) -> list[Hashable]:
    names, numbers = sites.chromosomes()
    keys = [chromosome_key(name) for name in names]
    pairs = zip(numbers.tolist(), sites.position.tolist(), strict=True)
    return [(keys[number], position) if position else None for number, position in pairs]


def _pair(
    keys: Sequence[Hashable], others: Sequence[Hashable], ours: Sites, theirs: Sites, rad: bool
) -> Match:
    candidates = defaultdict(list)
    for row, key in enumerate(others):
        if key is not None:
            candidates[key].append(row)
    recode, spelled = cache(_recode), theirs.alleles.tolist()
    rows, clashes = np.full(len(ours), -1), 0
    recodings: list[Recoding | None] = [None] * len(ours)
    for site, (key, alleles) in enumerate(zip(keys, ours.alleles.tolist(), strict=True)):
        for row in (here := candidates.get(key, [])):
            if recoding := recode(alleles, spelled[row], rad):
                rows[site], recodings[site] = row, recoding
                here.remove(row)
                break
        else:
            clashes += bool(here)
    notes = [f"{clashes:,} sites whose alleles differ are left out"] if clashes else []
    return Match(rows, recodings, notes)


def _recode(ours: str, theirs: str, rad: bool) -> Recoding | None:
    """None if they are not the same variant. Alleles that are not spelled are taken on trust."""
    if not (ours and theirs):
        return Recoding(ours or theirs, ())
    known = ours.upper().split(",")
    real = set(known).difference(_NO_ALLELE)
    for flipped, text in enumerate([theirs.upper(), theirs.upper().translate(_OTHER_STRAND)]):
        given = text.split(",")
        seen = set(given).difference(_NO_ALLELE)
        if rad:  # new samples bring new haplotypes, which must be of the same columns
            fits = not flipped and len(set(map(len, seen | real))) <= 1
        elif flipped:
            fits = seen == real and len(seen) == 2 and all(len(allele) == 1 for allele in seen)
        else:
            fits = seen <= real or real <= seen
        if fits:
            names, numbers = ours.split(","), []
            for allele in given:
                if allele in seen and allele not in known:
                    free = next(
                        (n for n, name in enumerate(known) if name in _NO_ALLELE), len(known)
                    )
                    known[free : free + 1] = names[free : free + 1] = [allele]
                numbers.append(known.index(allele) if allele in seen else -1)
            return Recoding(",".join(names), tuple(numbers), bool(flipped))
    return None


def _is_palindrome(alleles: str) -> bool:
    return set(alleles.upper().split(",")) in ({"A", "T"}, {"C", "G"})

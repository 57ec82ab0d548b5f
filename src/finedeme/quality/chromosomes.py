"""Which chromosomes and regions are used: the autosomes, unless the user chooses."""

import re
from collections.abc import Sequence

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.sites import chromosome_key
from finedeme.io.study import Study
from finedeme.options.checking import Chromosomes, Region, parse_regions
from finedeme.quality.survey import evenly, survey
from finedeme.quality.wording import counted, listed

SEX, ORGANELLE = "sex chromosome", "organelle"
_NAME = (
    r"(?P<before>(?:.*[_.|-])?(?:chr|chrom|chromosome|super|scaffold|group|lg)[_.-]?)?"
    r"(?P<name>{})(?:[_.-].*(?:random|alt|fix|unloc|scaffold|group|par).*)?|{}"
)
_NAMES = {
    SEX: re.compile(_NAME.format(r"[xyzw](?:[1-5lr]|het)?|xy|zw|par[12]", r"nc_00002[34]\.\d+")),
    ORGANELLE: re.compile(
        _NAME.format(
            "m|mt|mtdna|c|cp|cpdna|pt|pltd",
            r"nc_012920(?:\.1)?|.*(?:mito|chloroplast|plastid|plastome|apicoplast).*",
        )
    ),
}
_IN_A_SERIES = {"x": ("ix", "xi", "u", "x6"), "c": ("b",), "m": ("l",)} | dict.fromkeys("wyz", "u")
"""Names that show a letter to be a Roman numeral, one of an alphabet, or R's prefix to a number."""
PLINK_CODES = (SEX, SEX, SEX, ORGANELLE)
"""X, Y, XY and MT take the numbers after the last autosome."""
HUMAN_AUTOSOMES = 22
LONGEST_MITOCHONDRION = 20_000
PROBE = 500
"""Sites of each chromosome in which heterozygotes are counted."""
COMPARED = 12
"""The last numbered chromosomes, among which the codes must stand out."""


def choose_sites(study: Study, options: Chromosomes, runtime: Runtime) -> tuple[Bools, list[str]]:
    """The sites to use, and phrases for those left out."""
    sites = study.sites
    names, numbers = sites.chromosomes()
    keys = [chromosome_key(name) for name in names]
    kept, left_out = np.ones(len(sites), bool), []

    def leave_out(marked: Bools, why: str) -> None:
        if count := int(np.count_nonzero(marked & kept)):
            left_out.append(f"{counted(count, unit(study))} {why}")
            kept[marked] = False

    def covered(regions: Sequence[Region]) -> Bools:
        marked = np.zeros(len(sites), bool)
        for region in regions:
            here = np.isin(numbers, _named(region, names, keys)) & (sites.position >= region.first)
            marked |= here if region.last is None else here & (sites.position <= region.last)
        return marked

    if regions := parse_regions(options.regions):
        leave_out(~covered(regions), "outside --region")
    leave_out(covered(parse_regions(options.exclude)), "in --exclude")
    if not kept.any():
        raise InputError("no site is left by --region and --exclude")
    if regions or (options.keep_sex_chromosomes and options.keep_organelles):
        return kept, left_out

    kinds = _by_name(keys)
    if SEX not in kinds.values():
        kinds |= _by_code(study, names, numbers, runtime)
    if (kept & ~np.isin(numbers, list(kinds))).any():
        wanted = {SEX: options.keep_sex_chromosomes, ORGANELLE: options.keep_organelles}
        for kind in (kind for kind, keep in wanted.items() if not keep):
            chosen = [number for number in kinds if kinds[number] == kind]
            which = f"{kind}{'s' * (len(chosen) > 1)} {listed([names[k] for k in chosen])}"
            leave_out(np.isin(numbers, chosen), f"on the {which}")
    return kept, left_out


def unit(study: Study) -> str:
    return "locus" if study.model == "rad" else "site"


def _named(region: Region, names: Sequence[str], keys: Sequence[str]) -> list[int]:
    """The chromosomes that a region names: one, or a range such as `1-22`."""
    wanted = {chromosome_key(region.chromosome), chromosome_key(region.text)}
    found = [number for number, key in enumerate(keys) if key in wanted]
    if not found and (ends := re.fullmatch(r"(\d+)-(?:chr)?(\d+)", chromosome_key(region.text))):
        span = range(int(ends[1]), int(ends[2]) + 1)
        found = [number for number, key in enumerate(keys) if key.isdecimal() and int(key) in span]
    if not found:
        known = f"the input has {listed(names)}" if any(names) else "the input names none"
        raise InputError(f"there is no chromosome {region.chromosome}; {known}")
    return found


def _by_name(keys: Sequence[str]) -> dict[int, str]:
    kinds, present = {}, set(keys)
    for number, key in enumerate(keys):
        for kind, pattern in _NAMES.items():
            if found := pattern.fullmatch(key):
                before, name = found["before"] or "", found["name"] or ""
                series = _IN_A_SERIES.get(name.rstrip("12345"), ())
                if not any(before + other in present for other in series):
                    kinds[number] = kind
    return kinds


def _by_code(study: Study, names: Sequence[str], numbers: Ints, runtime: Runtime) -> dict[int, str]:
    """The last numbers are PLINK's codes only if the data show it: many species have 24 to 26."""
    coded = {int(name): k for k, name in enumerate(names) if name.isdecimal() and int(name)}
    last = sorted(coded)[-COMPARED:]
    if len(last) < len(PLINK_CODES) + 2 or len(coded) > 100:
        return {}
    position = study.sites.position
    ends = {code: position[numbers == coded[code]].max() for code in last}
    candidates = [code for code in last if code > last[-1] - len(PLINK_CODES)]
    hets = {code: _heterozygotes(study, numbers == coded[code], runtime) for code in last}
    single = _single_copies(np.array(list(hets.values())))
    usual = max(share for code, share in zip(last, single, strict=True) if code not in candidates)
    shown = [
        code
        for code, share in zip(last, single, strict=True)
        if code in candidates and share > max(3 * usual, 0.1)
    ]
    first = HUMAN_AUTOSOMES + 1
    if {first - 2, first - 1} <= ends.keys() and last[-1] < first + len(PLINK_CODES):
        # Samples with no heterozygotes show nothing, but a human X is far longer than 21 and 22.
        smallest = max(ends[first - 2], ends[first - 1])
        if ends.get(first, 0) > 2.5 * smallest > 1e8:
            shown.append(first)
        if 0 < ends.get(first + 3, 0) < LONGEST_MITOCHONDRION < smallest / 100:
            return {coded[code]: PLINK_CODES[code - first] for code in last if code >= first}
    if not shown:
        return {}
    return {coded[code]: PLINK_CODES[code - min(shown)] for code in last if code >= min(shown)}


def _heterozygotes(study: Study, on_chromosome: Bools, runtime: Runtime) -> Floats:
    """Each sample's heterozygotes on a chromosome, and those that its allele frequencies expect."""
    sites = np.flatnonzero(on_chromosome)
    chosen = np.zeros(len(on_chromosome), bool)
    chosen[sites[evenly(len(sites), PROBE)]] = True
    counts = survey(study.with_sites(chosen).loci(), runtime)
    frequency = counts.variants.frequency
    diversity = np.sum(2 * frequency * (1 - frequency))
    return np.array([counts.hets, np.full(len(counts.hets), diversity)])


def _single_copies(counts: Floats) -> Floats:
    """For each chromosome, the share of samples with next to none of their usual heterozygotes."""
    hets, diversity = counts.transpose(1, 0, 2)
    expected = diversity * np.median(hets / np.maximum(diversity, 1e-9), axis=0)
    # Fewer than 5 expected would be absent by chance in over 1 sample in 150.
    single = np.mean((hets < 0.1 * expected) & (expected > 5), axis=1)
    in_nobody = (hets.sum(axis=1) < 0.1 * expected.sum(axis=1)) & (expected.sum(axis=1) > 50)
    return np.where(in_nobody, 1, single)

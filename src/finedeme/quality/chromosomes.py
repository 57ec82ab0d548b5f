"""Which chromosomes and regions are used: the autosomes, unless the user chooses."""

import re
from collections.abc import Sequence

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.sites import chromosome_key, numbered_range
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
EIGENSTRAT_CODES = {90: ORGANELLE, 91: SEX}
MOST_CHROMOSOMES = 100
"""More numbers than this are those of contigs or RAD loci."""
LONGEST_MITOCHONDRION = 20_000
PROBE = 500
"""Sites of each chromosome in which heterozygotes are counted."""
COMPARED = 12
"""The last numbered chromosomes, among which the codes must stand out."""


def choose_sites(study: Study, options: Chromosomes, runtime: Runtime) -> tuple[Bools, list[str]]:
    """The sites to use, and phrases for those left out."""
    sites = study.sites
    names, numbers = sites.chromosomes()
    every = (*names, *study.unread)
    keys = [chromosome_key(name) for name in every]
    kept, left_out = np.ones(len(sites), bool), []

    def leave_out(marked: Bools, why: str) -> None:
        if count := int(np.count_nonzero(marked & kept)):
            left_out.append(f"{counted(count, unit(study))} {why}")
            kept[marked] = False

    def covered(regions: Sequence[Region]) -> Bools:
        marked = np.zeros(len(sites), bool)
        for region in regions:
            here = np.isin(numbers, _named(region, every, keys)) & (sites.position >= region.first)
            marked |= here if region.last is None else here & (sites.position <= region.last)
        return marked

    if regions := parse_regions(options.regions):
        if study.unread:
            left_out.append(f"{counted(len(study.unread), 'chromosome')} outside --region")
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
            which = f"{kind}{'s' * (len(chosen) > 1)} {listed([every[k] for k in chosen])}"
            leave_out(np.isin(numbers, chosen), f"on the {which}")
    return kept, left_out


def unit(study: Study) -> str:
    return "locus" if study.model == "rad" else "site"


def _named(region: Region, names: Sequence[str], keys: Sequence[str]) -> list[int]:
    """The chromosomes that a region names: one, or a range such as `1-22`."""
    wanted = {chromosome_key(region.chromosome), chromosome_key(region.text)}
    found = [number for number, key in enumerate(keys) if key in wanted]
    if not found and (span := numbered_range(region.text)):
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
    """The last numbers are codes only if the data show it: many species have 24 to 26 autosomes."""
    coded = {int(name): k for k, name in enumerate(names) if name.isdecimal() and int(name)}
    if len(coded) > MOST_CHROMOSOMES:
        return {}
    kinds = {}
    if max(coded.keys() - EIGENSTRAT_CODES, default=0) < min(EIGENSTRAT_CODES) - 1:
        kinds = {coded.pop(code): kind for code, kind in EIGENSTRAT_CODES.items() if code in coded}
    on = {code: numbers == coded[code] for code in sorted(coded)[-COMPARED:]}
    ends = {code: int(study.sites.position[sites].max()) for code, sites in on.items()}
    if not (shown := _human_codes(ends) or _codes_in_one_copy(study, on, runtime)):
        return kinds
    autosomes = max(code for code in coded if code < min(shown))
    places = {code: min(code - autosomes, len(PLINK_CODES)) for code in coded if code > autosomes}
    return kinds | {coded[code]: PLINK_CODES[place - 1] for code, place in places.items()}


def _human_codes(ends: dict[int, int]) -> list[int]:
    """By their last positions: a human X is far longer than 21 and 22, and MT is tiny."""
    if not {21, 22} <= ends.keys() or max(ends) > 26:
        return []
    length = max(ends[21], ends[22])
    is_x = ends.get(23, 0) > 2.5 * length > 1e8
    is_mitochondrion = 0 < ends.get(26, 0) < LONGEST_MITOCHONDRION < length / 100
    return [code for code in ends if code > 22] if is_x or is_mitochondrion else []


def _codes_in_one_copy(study: Study, on: dict[int, Bools], runtime: Runtime) -> list[int]:
    """Those of the last four on which many samples lack heterozygotes, as on no earlier one."""
    codes = np.array(list(on))
    candidates = codes > codes.max(initial=0) - len(PLINK_CODES)
    if np.count_nonzero(~candidates) < 2:
        return []
    single = _single_copies(np.array([_heterozygotes(study, on[code], runtime) for code in on]))
    return list(codes[candidates & (single > max(3 * single[~candidates].max(), 0.1))])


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

"""The ways that a plain table spells a genotype: as a count, as letters or as numbered alleles."""

import re
from collections.abc import Sequence

from finedeme.errors import InputError
from finedeme.io.tables.cells import Alleles, zero_is_missing
from finedeme.io.text.table import parse_number
from finedeme.storage.files import FilePath

BLANK = re.compile(r"(na|nan|n|-9(\.0*)?|[-.?])([/|: ]?(na|n|-9|[-.?]))*|n/a|#n/a|null|", re.I)
KINDS = {
    "counts": re.compile(r"(-1|[0-9])([.,]0*)?(e[-+]?0+)?", re.I),
    "letters": re.compile(r"[ABCGTN]([/|: ][ABCGTN])+|[ABCGTN]{2}|[ACGTRYSWKM]", re.I),
    "codes": re.compile(r"([0-9]+|\.|-9)([/|]([0-9]+|\.|-9))+"),
}
AMBIGUOUS = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}


def _counts(kinds: list[str], ploidy: int | None, path: FilePath) -> Alleles:
    values = {parse_number(kind) for kind in kinds if not BLANK.fullmatch(kind)} - {9}
    centred = values == {-1, 0, 1} and ploidy != 1
    if centred and ploidy is None:
        cause = "is -1 a homozygote (give --ploidy 2), or missing in haploids (give --ploidy 1)?"
        raise InputError(cause, path)
    copies = ploidy or (1 if values <= {0, 1} else 2)
    copies = 2 if copies == 1 and 2 in values else copies  # haploids that were called as diploids

    def alleles(cell: str) -> Sequence[str | None]:
        value = parse_number(cell)
        if BLANK.fullmatch(cell) or value == 9 > copies or (value == -1 and not centred):
            return [None]
        if value is None or value + centred not in range(copies + 1):
            raise ValueError(
                f"is not a count from 0 to {copies}. Write NA for a missing call, give --ploidy for"
                " polyploids, and round imputed dosages"
            )
        count = int(value) + centred
        return ["0"] * (copies - count) + ["1"] * count

    return alleles


def _letters(kinds: list[str], ploidy: int | None, path: FilePath) -> Alleles:
    def written(cell: str) -> list[str]:
        text = AMBIGUOUS.get(cell.upper(), cell.upper())
        return re.split(r" *[/|: ] *", text) if re.search("[/|: ]", text) else list(text)

    lengths = [len(written(kind)) for kind in kinds if KINDS["letters"].fullmatch(kind)]
    copies = ploidy or min(max(lengths, default=1), 2)

    def alleles(cell: str) -> Sequence[str | None]:
        if BLANK.fullmatch(cell) or not cell.strip("0/|: "):
            return [None]
        parts = written(cell)
        if not all(re.fullmatch(r"[ABCGTN]+|[-.?*0]", part) for part in parts):
            raise ValueError("is not a genotype such as A/G")
        return [None if part in "N.?0" else part for part in parts] * (
            copies if len(parts) == 1 else 1
        )

    return alleles


def _codes(kinds: list[str], ploidy: int | None, path: FilePath) -> Alleles:
    calls = [re.split("[/|]", kind) for kind in kinds if KINDS["codes"].fullmatch(kind)]
    mixed = any(0 < sum(not part.strip("0") for part in call) < len(call) for call in calls)
    blank = zero_is_missing({part for call in calls for part in call} - {"."}, mixed)

    def alleles(cell: str) -> Sequence[str | None]:
        if BLANK.fullmatch(cell):
            return [None]
        parts = re.split("[/|]", cell)
        if not all(re.fullmatch(r"[0-9]{1,9}|\.|-9", part) for part in parts):
            raise ValueError("is not a genotype such as 001/002")
        lost = (part in (".", "-9", "00", "000") or (blank and part == "0") for part in parts)
        return [None if gone else str(int(part)) for part, gone in zip(parts, lost, strict=True)]

    return alleles


READERS = {"counts": _counts, "letters": _letters, "codes": _codes}

"""Genetic maps in their common layouts. Columns and units are worked out from the file."""

import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats
from finedeme.errors import InputError
from finedeme.io.sites import chromosome_key
from finedeme.io.text.table import Row, heading, parse_number, read_rows
from finedeme.storage.files import FilePath

SENSIBLE_RATES = (0.03, 2000.0)
"""cM/Mb, from conifers to yeasts."""
MORGANS_BELOW = 0.07
"""Distances of no stated unit are Morgans if they come to less than this in a megabase,"""
LONGEST_MORGANS = (4.0, 15.0)
"""and if no chromosome is then too long. Few pass the first length, and none the second."""
MOST_DISORDER = 0.05
"""The share of rows that may fall behind an earlier one, as in maps lifted to another build."""
_SAMPLED_ROWS = 200
_HEADINGS = {
    "chromosome": r"(chr|chrom|chromosome|contig|scaffold)(name)?",
    "position": r"(start|p|phys|physical|bp)?(pos|position|bp)(bp|b\d\d|hg\d\d)?",
    "begin": r"begin",
    "end": r"end",
    "rate": r".*rate.*|cm(per)?mb",
    "distance": r"(gen|genetic)?(map|dist|distance|pos|position)?(cm|morgans?|m)"
    r"|(g|gen|genetic)(map|dist|distance|pos|position)",
}


class Track(NamedTuple):
    """One chromosome of a map."""

    path: FilePath
    chromosome: str | None
    """As `chromosome_key` spells it; None where the file does not say."""
    positions: Floats
    morgans: Floats
    breaks: Bools | None = None
    """For a recombfile: whether a chromosome ends between each row and the next."""


class _Layout(NamedTuple):
    position: int
    value: int
    chromosome: int | None = None
    unit: str | None = None
    """One of "cM", "Morgans", "cM/Mb" and "Morgans/base"; None for cM or Morgans."""
    interval: tuple[int, int] | None = None
    """Where rows are intervals with the distance at their ends: the columns of start and rate."""


def read_map(path: FilePath) -> list[Track]:
    rows = read_rows(path)
    head = list(islice(rows, _SAMPLED_ROWS))
    start = next((index for index, row in enumerate(head) if _holds_data(row)), None)
    if start is None:
        raise InputError("not a genetic map: no row holds a position and a distance", path)
    body = [row for row in head[start:] if not row.cells[0].startswith("#")]
    headers = (_from_header(row.filled, len(body[0].filled)) for row in head[:start][::-1])
    layout = next(filter(None, headers), None) or _from_values(body, path)

    columns = _columns(_with_starts(chain(body, rows), layout), layout, path)
    if layout.unit == "Morgans/base":
        tracks = [_from_rates(path, name, *table) for name, table in columns.items()]
    else:
        tracks = [_in_order(path, name, *table, layout.unit) for name, table in columns.items()]
    return _in_morgans(tracks, layout.unit, path)


def find_markers(path: FilePath, wanted: Collection[str]) -> dict[str, set[str]]:
    """The cells of each row of a PLINK map whose id is wanted; nothing for a map without ids."""
    rows = read_rows(path)
    head = list(islice(rows, _SAMPLED_ROWS))
    if not wanted or not any(cell.startswith("rs") for row in head for cell in row.cells[:2]):
        return {}
    return {id: set(cells) for _, cells in chain(head, rows) for id in cells[:2] if id in wanted}


def _holds_data(row: Row) -> bool:
    numbers = sum(parse_number(cell) is not None for cell in row.cells)
    return numbers >= max(2, len(row.filled) - 4) and not row.cells[0].startswith("#")


def _from_header(cells: list[str], width: int) -> _Layout | None:
    words = [heading(cell) for cell in cells if cell != "#"]
    found: dict[str | None, tuple[int, str]] = {}
    for column, word in enumerate(words, width - len(words)):  # R names no column of row names
        role = next((role for role, form in _HEADINGS.items() if re.fullmatch(form, word)), None)
        found.setdefault(role, (column, word))
    if {"begin", "end", "rate", "distance"} <= found.keys() and len(words) <= width:  # deCODE
        interval = found["begin"][0], found["rate"][0]
        chromosome = found.get("chromosome", (None,))[0]
        return _Layout(found["end"][0], found["distance"][0], chromosome, "cM", interval)
    if len(words) > width or "position" not in found:
        return None
    position, chromosome = found["position"][0], found.get("chromosome", (None,))[0]
    if "distance" in found:
        column, word = found["distance"]
        unit = "cM" if "cm" in word or "centi" in word else "Morgans" if "morgan" in word else None
        return _Layout(position, column, chromosome, unit)
    if "rate" in found and len(words) == 2 + (chromosome is not None):
        column, word = found["rate"]
        return _Layout(position, column, chromosome, "cM/Mb" if "cm" in word else "Morgans/base")
    return None


def _from_values(rows: list[Row], path: FilePath) -> _Layout:
    """Positions are the column of the largest whole numbers; the layout follows from its place."""
    width = len(rows[0].filled)
    while width > 2 and all(
        parse_number("".join(r.cells[width - 1 : width])) is None for r in rows
    ):
        width -= 1  # alleles, ids or notes
    table = [row.cells[:width] for row in rows if len(row.cells) >= width]
    numbers = np.array([[parse_number(cell) for cell in cells] for cells in table], float).T
    with np.errstate(invalid="ignore"):
        whole = (numbers % 1 == 0).mean(axis=1) > 0.9
    named = [2 * len(set(column)) <= len(column) for column in zip(*table, strict=True)]
    if width in (4, 5, 6) and whole[3] and np.nanmax(numbers[3]) > 1000:
        # The chromosome comes before the id in PLINK, and after it in EIGENSTRAT.
        kinds = [len({cells[column] for cells in table}) for column in (0, 1)]
        return _Layout(3, 2, int(kinds[1] < kinds[0] == len(table) and table[0][1] != "."))
    position = int(np.argmax(np.where(whole, np.nan_to_num(numbers).max(axis=1), -1)))
    if whole[position]:
        match width, position:
            case 2, 0:
                rising = (np.diff(numbers[1]) >= 0).all() and numbers[1].max() > 1e-3
                return _Layout(0, 1, None, None if rising else "Morgans/base")
            case 3, 0:  # SHAPEIT 4 has the chromosome where IMPUTE has a rate
                integer = all(re.fullmatch(r"[1-9]\d*|[^\d.,+-].*", cells[1]) for cells in table)
                return _Layout(0, 2, 1 if integer and named[1] else None, "cM")
            case 3, 1:
                return _Layout(1, 2, 0 if named[0] else None)
            case 4, 1:
                return _Layout(1, 3, 0, "cM")
            case 4 | 6, 3:
                return _Layout(3, 2, 0)
    raise InputError(
        "not a known layout of map; a header such as `chr pos cM` says which column is which",
        path,
        rows[0].line,
    )


def _with_starts(rows: Iterable[Row], layout: _Layout) -> Iterator[Row]:
    """Before each chromosome's first interval, a row for the place where it starts."""
    seen: set[str | None] = set()
    for row in rows:
        if layout.interval and len(row.cells) > max(*layout.interval, *layout[:2], layout[2] or 0):
            name = None if layout.chromosome is None else row.cells[layout.chromosome]
            columns = (*layout.interval, layout.position, layout.value)
            if name not in seen:
                seen.add(name)
                start, rate, end, place = np.array(
                    [parse_number(row.cells[c]) for c in columns], float
                )
                cells = row.cells.copy()
                cells[layout.position] = str(start)
                cells[layout.value] = str(max(place - rate * (end - start) / 1e6, 0))
                yield Row(row.line, cells)
        yield row


def _columns(
    rows: Iterable[Row], layout: _Layout, path: FilePath
) -> dict[str | None, tuple[Floats, Floats, Floats]]:
    """Each chromosome's positions, values and line numbers."""
    position, value, chromosome = layout[:3]
    spelled: dict[str | None, array[float]] = defaultdict(lambda: array("d"))
    for line, cells in rows:
        try:
            spelled[None if chromosome is None else cells[chromosome]].extend(
                (
                    float(cells[position].replace(",", ".")),
                    float(cells[value].replace(",", ".")),
                    line,
                )
            )
        except (ValueError, IndexError):
            if not cells[0].startswith("#"):
                cause = f"expected numbers in columns {position + 1} and {value + 1}"
                raise InputError(cause, path, line) from None
    tables: dict[str | None, array[float]] = defaultdict(lambda: array("d"))
    for name, numbers in spelled.items():
        tables[name and chromosome_key(name)].extend(numbers)
    columns: dict[str | None, tuple[Floats, Floats, Floats]] = {}
    for name, numbers in tables.items():
        if numbers:
            table = np.frombuffer(numbers).reshape(-1, 3)
            if len(bad := table[~(np.abs(table) < 1e15).all(axis=1)]):
                raise InputError("a position or distance is not finite", path, int(bad[0, 2]))
            columns[name] = (table[:, 0], table[:, 1], table[:, 2])
    return columns


def _from_rates(
    path: FilePath, name: str | None, positions: Floats, rates: Floats, lines: Floats
) -> Track:
    if (rates >= 0).all() and len(np.unique(positions)) == len(positions):
        order = np.argsort(positions)
        positions, rates, lines = positions[order], rates[order], lines[order]
    breaks, steps = rates[:-1] < 0, np.diff(positions)
    if len(backward := lines[1:][(steps < 0) & ~breaks]):
        cause = "the position decreases, but the rate above it is not negative to mark a break"
        raise InputError(cause, path, int(backward[0]))
    morgans = np.cumsum([0, *np.where(breaks, 0, rates[:-1] * steps)])
    return Track(path, name, positions, morgans, breaks)


def _in_order(
    path: FilePath,
    name: str | None,
    positions: Floats,
    values: Floats,
    lines: Floats,
    unit: str | None,
) -> Track:
    order = np.lexsort([values, positions])
    positions, values, lines = positions[order], values[order], lines[order]
    if unit == "cM/Mb":
        values = np.cumsum([0, *(values[:-1] * np.diff(positions) / 1e6)])
    # PLINK writes 0 for an unknown distance, and for an unknown position.
    known = ((values != 0) | (np.maximum.accumulate(values) <= 0)) & (
        (positions > 0) | (values == 0)
    )
    if known.any():
        positions, values, lines = positions[known], values[known], lines[known]
    rising = np.maximum.accumulate(values)
    if name != "0" and (values < rising).mean() > MOST_DISORDER:
        cause = "the genetic distance decreases; each chromosome's must rise with the position"
        raise InputError(cause, path, int(lines[np.argmax(values < rising)]))
    return Track(path, name, positions, rising)


def _in_morgans(tracks: list[Track], unit: str | None, path: FilePath) -> list[Track]:
    moving = [track for track in tracks if track.morgans[-1] > track.morgans[0]]
    if not moving:
        raise InputError("its distances are all the same, so it holds no map; leave it out", path)
    length = sum(track.morgans[-1] - track.morgans[0] for track in moving)
    megabases = max(sum(np.maximum(np.diff(t.positions), 0).sum() for t in moving), 1) / 1e6
    longest = max(track.morgans[-1] - track.morgans[0] for track in moving)
    in_cm = length / megabases >= MORGANS_BELOW if unit is None else unit.startswith("cM")
    if unit is None and not in_cm and longest > LONGEST_MORGANS[0]:
        in_cm = longest > LONGEST_MORGANS[1]
        if not in_cm and length / megabases >= SENSIBLE_RATES[0]:
            cause = "its distances may be in cM or in Morgans; say which, in a header such as"
            raise InputError(f"{cause} `chr id cM pos` or `chr id Morgans pos`", path)
    rate = length / megabases * (1 if in_cm else 100)
    lowest, highest = SENSIBLE_RATES
    if rate > highest or rate < (lowest if megabases > 1 else lowest / 1000):
        raise InputError(
            f"read in {unit or ('cM' if in_cm else 'Morgans')}, the map has {rate:.3g} cM/Mb, but"
            f" real ones have {lowest:g} to {highest:g}: check its units",
            path,
        )
    return [track._replace(morgans=track.morgans / (100 if in_cm else 1)) for track in tracks]

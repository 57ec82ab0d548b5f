"""Where the samples were taken: latitudes and longitudes, from any table of metadata."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from finedeme.errors import InputError
from finedeme.io.text.samples import mismatch, sample_rows
from finedeme.io.text.table import Row, parse_number
from finedeme.storage.files import FilePath

_LATITUDE = re.compile(
    r"(decimal|gps|sample|site)?lat(itude)?(dd|deg|degrees|decimal|[ns]|wgs\d*)?"
)
_LONGITUDE = re.compile(
    r"(decimal|gps|sample|site)?(lng|lon|long|longitude)(dd|deg|degrees|decimal|[ew]|wgs\d*)?"
)
_SOUTH_OR_WEST = re.compile(r"[a-z]+[\W_]+(?:(?:deg[a-z]*|dd)[\W_]+)?(s|w|south|west)[)\]]?", re.I)
_UNKNOWN = {
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "unknown",
    "missing",
    "-",
    ".",
    "..",
    "?",
}
_PART = r"\d+(?:[.,]\d*)?"
_ANGLE = re.compile(
    rf"([NSEW]?)\s*([-+]?)({_PART})(?:[°º:\s]+({_PART})(?:['\u2032\u2019:\s]+({_PART}))?)?"
    r"[°º'\u2032\u2019\"\u2033\u201d\s]*([NSEW]?)",
    re.IGNORECASE,
)


class _Place(NamedTuple):
    name: str
    latitude: float
    longitude: float
    line: int | None = None


def read_coordinates(
    source: FilePath | Mapping[str, Sequence[float]],
    names: Sequence[str],
    say: Callable[[str], None] | None = None,
) -> dict[str, tuple[float, float]]:
    """The latitude and longitude, in degrees, of each of `names` that has them.

    `source` is a table, or a mapping from names to (latitude, longitude). `say` is told of
    samples that will not be on the map.
    """
    path = None if isinstance(source, Mapping) else source
    if isinstance(source, Mapping):
        places = list(_from_mapping(source, names))
    else:
        places = list(_from_table(source, names))
    # Many databases write 0, 0 for a place that is unknown.
    places = [place for place in places if place.latitude or place.longitude]
    if not places:
        raise InputError("no sample has both a latitude and a longitude", path)
    _check(places, path)
    found: dict[str, tuple[float, float]] = {}
    for name, latitude, longitude, line in places:
        place = latitude, longitude - 360 if longitude > 180 else longitude
        if found.setdefault(name, place) != place:
            raise InputError(f"{name!r} is at both {found[name]} and {place}", path, line)
    if say and len(found) < len(names):
        absent = next(name for name in names if name not in found)
        say(f"{len(found)} of {len(names)} samples have coordinates; {absent!r}, for one, has none")
    return {name: found[name] for name in names if name in found}


def _from_mapping(source: Mapping[str, Sequence[float]], names: Sequence[str]) -> Iterator[_Place]:
    if source and not any(name in source for name in names):
        raise InputError(f"no name in `coordinates` matches a sample, such as {names[0]!r}")
    for name in (name for name in names if name in source):
        try:
            latitude, longitude = map(float, source[name])
        except (TypeError, ValueError):
            cause = f"the coordinates of {name!r} must be (latitude, longitude), not {source[name]}"
            raise InputError(cause) from None
        if latitude == latitude and longitude == longitude:
            yield _Place(name, latitude, longitude)


def _from_table(path: FilePath, names: Sequence[str]) -> Iterator[_Place]:
    known = set(names)
    rows = sample_rows(path, known)
    width = max(len(row.cells) for row in rows)
    key = max(range(width), key=lambda c: len(known & {_cell(row, c) for row in rows}))
    matched = [row for row in rows if _cell(row, key) in known]
    if not matched:
        example = mismatch([row.cells[0] for row in rows[-3:]], names)
        raise InputError(f"no name matches a sample: {example}", path)
    columns = _headed_columns(rows[: rows.index(matched[0])], matched, path)
    columns = columns or dict.fromkeys(_evident_columns(matched, key, path), "")
    for row in matched:
        cells = [_cell(row, column) for column in columns]
        if all(cell.lower() not in _UNKNOWN for cell in cells):
            latitude, longitude = (
                _degrees(_signed(cell, title), what, path, row.line)
                for cell, title, what in zip(
                    cells, columns.values(), ("latitude", "longitude"), strict=True
                )
            )
            yield _Place(_cell(row, key), latitude, longitude, row.line)


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _headed_columns(above: list[Row], matched: list[Row], path: FilePath) -> dict[int, str]:
    """The columns that a header calls latitude and longitude, with those headings."""
    for row in above:
        words = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()) for cell in row.cells]
        for patterns in (_LATITUDE, _LONGITUDE), ("y", "x"):
            found = [[c for c, w in enumerate(words) if re.fullmatch(p, w)] for p in patterns]
            if not all(found):
                continue
            widths = {len(each.cells) for each in matched}
            if widths == {len(words) + 1}:  # R writes no heading over its row names
                return {columns[0] + 1: row.cells[columns[0]] for columns in found}
            if longer := next((each for each in matched if len(each.cells) > len(words)), None):
                cause = f"{len(longer.cells)} cells under {len(words)} headings"
                raise InputError(f"{cause}; separate the columns with tabs", path, longer.line)
            return {columns[0]: row.cells[columns[0]] for columns in found}
    return {}


def _evident_columns(matched: list[Row], key: int, path: FilePath) -> list[int]:
    """Without headings, only a value beyond 90 degrees shows which column is the longitude."""
    columns = [column for column in range(3) if column != key]
    if max(len(row.cells) for row in matched) == 3:
        reach = [max(abs(parse_number(_cell(row, c)) or 0) for row in matched) for c in columns]
        if 0 < min(reach) <= 90 < max(reach):
            return columns if reach[0] < reach[1] else columns[::-1]
    cause = "cannot tell which columns hold the coordinates: head them `latitude` and `longitude`"
    raise InputError(cause, path)


def _signed(cell: str, title: str) -> str:
    """Under a heading such as `Longitude (°W)`, an angle with no sign or side is negative."""
    bare = cell[0].isdigit() and not re.search("[NSEW]$", cell, re.IGNORECASE)
    return f"-{cell}" if bare and _SOUTH_OR_WEST.fullmatch(title) and "-" not in title else cell


def _degrees(cell: str, what: str, path: FilePath, line: int) -> float:
    """From -49.81, 49.81 S or 49°48'36"S."""
    text = cell.replace("\N{MINUS SIGN}", "-").removeprefix("'")
    if (number := parse_number(text)) is not None:
        return number
    if angle := _ANGLE.fullmatch(text):
        before, sign, *parts, after = angle.groups()
        degrees, minutes, seconds = (parse_number(part or "0") or 0 for part in parts)
        side = (before + after).upper()
        if side and side not in (("N", "S") if what == "latitude" else ("E", "W")):
            cause = f"{cell!r} is no {what}: are latitude and longitude swapped?"
            raise InputError(cause, path, line)
        if max(minutes, seconds) <= 60:
            size = degrees + minutes / 60 + seconds / 3600
            return -size if sign == "-" or side in ("S", "W") else size
    raise InputError(f"the {what} {cell!r} is not in degrees", path, line)


def _check(places: list[_Place], path: FilePath | None) -> None:
    for name, latitude, longitude, line in places:
        if abs(latitude) <= 90 and -180 <= longitude <= 360:
            continue
        cause = f"{name!r} has latitude {latitude:g} and longitude {longitude:g}, "
        if abs(longitude) <= 90 and -180 <= latitude <= 360:
            cause += "but latitudes end at 90: the two look swapped"
        else:
            cause += "which is no place on Earth; give degrees, not metres on a grid"
        raise InputError(cause, path, line)

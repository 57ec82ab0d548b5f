"""Files that say something about each sample: ids, labels, assignments and force files."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.text.table import (
    SAMPLED_LINES,
    Row,
    find_separator,
    heading,
    parse_number,
    read_lines,
    read_rows,
)
from finedeme.limits import MAX_INDIVIDUALS
from finedeme.storage.files import FilePath

_NAME_HEADING = re.compile(r"(sample|ind|indiv|individual|specimen)?(s|i?ids?|names?)?")
_GROUP_HEADING = re.compile(r"(pop|population|group|label|deme|cluster|assignment)(s|id|name)?")
_FLAG_HEADING = re.compile(r"(include|included|keep|use|flag)")
_NO_GROUP_HEADING = re.compile(r"(decimal)?(lat|lon|long|lng|latitude|longitude)|x|y|sex|elevation")
_FLAGS: dict[object, bool] = {1: True, "true": True, 0: False, "false": False}
_GROUP = re.compile(r"([^()]*)\(([^()]*)\)")


class Id(NamedTuple):
    name: str
    population: str | None
    include: bool
    line: int


class Group(NamedTuple):
    """One line of a force file."""

    name: str
    members: tuple[str, ...]
    continent: bool


def check_names(names: Sequence[str], path: FilePath | None = None) -> None:
    """Refuse names that are too many, empty or repeated, or that no text file could carry."""
    if len(names) > MAX_INDIVIDUALS:
        raise InputError(f"{len(names):,} samples; the limit is {MAX_INDIVIDUALS:,}", path)
    if (
        len(set(names)) == len(names)
        and all(map(str.strip, names))
        and "".join(names).isprintable()
    ):
        return
    seen: set[str] = set()
    for number, name in enumerate(names, 1):
        if not name.strip():
            raise InputError(f"sample {number} has no name", path)
        if re.search(r"[\x00-\x1f]", name):
            raise InputError(f"the name {name!r} holds a control character", path)
        if name in seen:
            raise InputError(f"the name {name!r} is repeated", path)
        seen.add(name)


def mismatch(given: Iterable[str], names: Iterable[str]) -> str:
    """An example from each side of two lists that should agree, as alike as can be found."""
    given, names = list(given), list(names)
    common = set(given) & set(names)
    ours = [name for name in names if name not in common] or names
    theirs = [name for name in given if name not in common] or given
    close = difflib.get_close_matches(ours[0], theirs, 1, 0.3)
    return f"this file has {(close or theirs)[0]!r} where the data have {ours[0]!r}"


def _is_heading(cell: str, pattern: re.Pattern[str]) -> bool:
    word = heading(cell)
    return bool(word and pattern.fullmatch(word))


def _plain(text: str) -> str:
    """One spelling for text that looks the same: Macs and spreadsheets have their own."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def _speller(known: Collection[str]) -> Callable[[str], str]:
    """Gives a sample's name as the data spell it."""
    spelling = {_plain(name): name for name in known}
    return lambda text: text if text in known else spelling.get(_plain(text), text)


def _flag(cell: str) -> bool | None:
    return _FLAGS.get(cell.lower(), _FLAGS.get(parse_number(cell)))


def sample_rows(path: FilePath, known: Collection[str]) -> list[Row]:
    spell = _speller(known)
    rows = [Row(r.line, _rejoin(list(map(spell, r.filled)), known)) for r in read_rows(path)]
    if not rows:
        raise InputError("the file is empty", path)
    return rows


def read_ids(path: FilePath, known: Collection[str] = ()) -> list[Id]:
    """Rows of a name, then optionally a population and 1 or 0 for include.

    No row that starts with a `known` name is taken for a title, a header or a comment.
    """
    rows = _in_ids_order(sample_rows(path, known), known)
    widths = [len(row.cells) for row in rows[len(rows) // 2 :]]
    width = max(set(widths), key=widths.count)
    populations = Counter(row.cells[1] for row in rows if len(row.cells) > 1)
    while rows and rows[0].cells[0] not in known and _is_title(rows[0].cells, width):
        if len(rows[0].cells) == 2 and populations[rows[0].cells[1]] > 1:
            break  # only its flag is left out
        rows.pop(0)
    if rows and not rows[0].cells[0]:  # R and pandas put row numbers under a blank corner
        rows = [Row(row.line, row.cells[1:]) for row in rows[1:] if len(row.cells) > 1]
    elif rows and rows[0].cells[0] not in known and _is_header(rows[0].cells):
        rows.pop(0)
    rows = [row for row in rows if row.cells[0] in known or not row.cells[0].startswith("#")]
    ids = []
    for row in rows:
        name, population, flag = [*row.cells, "", ""][:3]
        if flag and _flag(flag) is None:
            raise InputError(f"the third column must be 1 or 0, not {flag!r}", path, row.line)
        ids.append(Id(name, population or None, _flag(flag) is not False, row.line))
    check_names([entry.name for entry in ids], path)
    if not any(entry.include for entry in ids):
        raise InputError("no sample is included", path)
    return ids


def _in_ids_order(rows: list[Row], known: Collection[str]) -> list[Row]:
    """The columns as name, population and flag, where a header or the names show another order."""
    width = max(len(row.cells) for row in rows[len(rows) // 2 :])
    start = next(index for index, row in enumerate(rows) if len(row.cells) == width)
    top = rows[start].cells
    if width < 2 or not top[0]:
        return rows
    table = [[*row.cells, *[""] * width][:width] for row in rows[start:]]
    columns = list(zip(*table[len(table) > 1 :], strict=True))

    def headed(pattern: re.Pattern[str]) -> list[int]:
        return [c for c, cell in enumerate(top[:width]) if _is_heading(cell, pattern)]

    matches = [sum(cell in known for cell in column) for column in columns]
    distinct = [c for c, column in enumerate(columns) if 4 * len(set(column)) > 3 * len(column)]
    titled = [column for column in headed(_NAME_HEADING) if column in distinct]
    name = int(np.argmax(matches)) if any(matches) else [*titled, *distinct, 0][0]
    others = [column for column in range(width) if column != name]
    flags = [c for c in others if all(_flag(cell) is not None for cell in columns[c] if cell)]
    swapped = 1 in headed(_FLAG_HEADING) or (width == 3 and flags == [1])
    if name == 0 and not swapped and headed(_GROUP_HEADING) in ([], [1]):
        return rows
    flag = headed(_FLAG_HEADING) or (flags[-1:] if width == 3 else [])
    population = headed(_GROUP_HEADING) or [column for column in others if column not in flag]
    order = [name, *(found[0] if found else None for found in (population, flag))]
    has_header = top[name] not in known and bool(headed(_NAME_HEADING) or headed(_GROUP_HEADING))
    arranged = (
        Row(row.line, ["" if column is None else cells[column] for column in order])
        for row, cells in zip(rows[start:], table, strict=True)
    )
    return [Row(row.line, row.filled) for row in arranged if row.cells[0]][has_header:]


def _is_title(cells: list[str], width: int) -> bool:
    """Whether a leading row is some words that are not shaped like the table below."""
    if len(cells) == 1:
        return width > 1
    flagged = len(cells) > 2 and _flag(cells[2]) is not None
    sentence = width == 3 and not (cells[-1].isdigit() or flagged or _is_header(cells))
    return bool(cells[0]) and not flagged and (len(cells) != width or sentence)


def _is_header(cells: list[str]) -> bool:
    return (cells[0] == "V1" and "V2" in cells) or _is_heading(cells[0], _NAME_HEADING)


def choose(path: FilePath, names: Sequence[str]) -> list[int]:
    """The positions in `names`, rising, of the samples that an ids file includes."""
    position = {name: index for index, name in enumerate(names)}
    listed = read_ids(path, position)
    wanted = [entry for entry in listed if entry.include]
    for entry in wanted:
        if entry.name not in position:
            unlisted = position.keys() - {other.name for other in listed} or names
            close = difflib.get_close_matches(entry.name, unlisted, 1, 0)
            raise InputError(f"no such sample: {mismatch([entry.name], close)}", path, entry.line)
    return sorted(position[entry.name] for entry in wanted)


def common_samples(
    held: Sequence[tuple[FilePath, Sequence[str]]], ids: FilePath | None
) -> tuple[str, ...]:
    """The samples to read from all of some files, in the first one's order."""
    (first, everyone), *others = held
    names = [everyone[index] for index in choose(ids, everyone)] if ids else everyone
    for path, theirs in others:
        extra, lacking = sorted(set(theirs) - set(names)), sorted(set(names) - set(theirs))
        if lacking or (extra and not ids):
            example = f"it also has {extra[0]!r}" if extra else f"it lacks {lacking[0]!r}"
            raise InputError(
                f"its {len(theirs)} samples are not the {len(names)} of {ids or first}:"
                f" {mismatch(theirs, names) if extra and lacking else example}."
                " --ids can pick those that all files share",
                path,
            )
    return tuple(names)


def _read_groups(path: FilePath, names: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """The group of each of `names` that has one, and the names in the file that match none."""
    known = set(names)
    rows = sample_rows(path, known)
    columns = range(min(max(len(row.cells) for row in rows), 20))
    key = max(columns, key=lambda c: len(known & {r.cells[c] for r in rows if len(r.cells) > c}))
    matched = [row for row in rows if len(row.cells) > key and row.cells[key] in known]
    others = [r.cells[key] for r in rows if len(r.cells) > key and r.cells[key] not in known]
    if not matched:
        raise InputError(f"no name matches a sample: {mismatch(others, names)}", path)

    width = max(len(row.cells) for row in matched)
    if width < 2:
        raise InputError("two columns are needed: the sample and its group", path)
    header = _header(rows[: rows.index(matched[0])], width)
    column = _group_column(matched, header, key, path)
    # Where spaces separate two columns, a group's name may spill into further cells.
    narrow = len(header) or min(len(row.cells) for row in matched)
    spills = column == narrow - 1 and column > key and _spaced(path)

    groups: dict[str, str] = {}
    for row in matched:
        group = _plain(" ".join(row.cells[column : None if spills else column + 1]))
        if group and groups.setdefault(row.cells[key], group) != group:
            cause = f"{row.cells[key]!r} is in both {groups[row.cells[key]]!r} and {group!r}"
            raise InputError(cause, path, row.line)
    return groups, [name for name in others if name not in header]


def _group_column(rows: list[Row], header: list[str], key: int, path: FilePath) -> int:
    """The one that is headed so, or the next after the names, or the only one that could be."""
    for column, cell in enumerate(header):
        if column != key and _is_heading(cell, _GROUP_HEADING):
            return column
    width = max(len(row.cells) for row in rows)
    columns = [[row.cells[c] for row in rows if c < len(row.cells)] for c in range(width)]
    is_fam = width == 6 and key == 1 and set(columns[4]) <= {"0", "1", "2", "-9", "NA"}

    def holds_groups(column: int) -> bool:
        numbers = [parse_number(cell) for cell in columns[column] if cell]
        measured = 2 * sum(x is not None and x % 1 > 0 for x in numbers) > len(numbers)
        return not (
            columns[column] == columns[key]
            or (measured and (width > 2 or 2 * len(set(numbers)) > len(numbers)))
            or _is_heading("".join(header[column : column + 1]), _NO_GROUP_HEADING)
        )

    usual = key + 1 if key + 1 < width and not is_fam else key - 1
    possible = list(filter(holds_groups, [usual] if is_fam else range(width)))
    if usual in possible or (width == 2 and columns[0] == columns[1]):
        return usual
    if len(possible) == 1:
        return possible[0]
    listed = ", ".join(map(repr, (header or rows[0].cells)[:10]))
    cause = f"which of its columns ({listed}) holds the groups? Head that one `population`"
    raise InputError(cause, path)


def _spaced(path: FilePath) -> bool:
    return find_separator([text for _, text in islice(read_lines(path), SAMPLED_LINES)]) is None


def _rejoin(cells: list[str], known: Collection[str]) -> list[str]:
    """Mend a row whose name was cut at its own spaces, or that has a space for its separator."""
    if len(cells) == 1 and cells[0] not in known and cells[0].split()[0] in known:
        return cells[0].split()
    for end in range(min(len(cells), 5), 1, -1):
        if (name := " ".join(cells[:end])) in known:
            return [name, *cells[end:]]
    return cells


def _header(rows: list[Row], width: int) -> list[str]:
    """The first of the leading rows that names its columns."""
    for row in rows[:5]:
        cells = row.cells
        if any(
            _is_heading(cell, _GROUP_HEADING) or _is_heading(cell, _NO_GROUP_HEADING)
            for cell in cells
        ) and any(_is_heading(cell, _NAME_HEADING) or not cell for cell in cells):
            return cells if len(cells) > 1 and len(cells) <= width else []
    return []


def read_labels(
    path: FilePath, names: Sequence[str], say: Callable[[str], None] | None = None
) -> dict[str, str]:
    """The known group of each sample that has one. Rows for other samples are passed over.

    Matching few samples is an error; `say` is told if some are left without a label.
    """
    labels, others = _read_groups(path, names)
    if len(labels) < len(names):
        news = f"{len(labels)} of {len(names)} samples have a label"
        if others:
            news += f": {mismatch([*others, *labels], names)}"
        if len(others) > len(labels) and 4 * len(labels) < len(names):
            raise InputError(f"only {news}", path)
        if say:
            say(f"{path}: {news}")
    return {name: labels[name] for name in names if name in labels}


def number_groups(
    groups: Mapping[str, object], names: Sequence[str], path: FilePath | None = None
) -> Ints:
    """Every sample's group as a number, counted from 0 in order of first appearance."""
    if absent := [name for name in names if name not in groups]:
        cause = f"{len(absent)} of {len(names)} samples have no population, such as {absent[0]!r}"
        raise InputError(cause, path)
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(groups[name], len(numbers)) for name in names])


def read_assignments(path: FilePath, names: Sequence[str]) -> Ints:
    """A whole partition of `names`, numbered from 0."""
    groups, others = _read_groups(path, names)
    if len(groups) < len(names) and others:
        example = mismatch([*others, *groups], names)
        raise InputError(f"{len(names) - len(groups)} samples are missing: {example}", path)
    return number_groups(groups, names, path)


def read_force(path: FilePath, names: Sequence[str]) -> list[Group]:
    """Groups written `Name(a,b,c)`; a `*` before the name makes a continent."""
    known = set(names)
    spell = _speller(known)
    groups: list[Group] = []
    place: dict[str, str] = {}
    for number, line in read_lines(path):
        line = line.strip().strip('\t ;,"')
        title_like = not groups and not re.search(r"\S\(|\(.*[,;\t]", line)
        if line.startswith("#") or not line or (title_like and not _names_any(line, known)):
            continue
        if _GROUP.sub("", line).strip():
            raise InputError("expected Name(sample,sample,...)", path, number)
        for title, inside in _GROUP.findall(line):
            title = title.strip('\t ;,"')
            name = title.lstrip("*").strip() or f"group{len(groups) + 1}"
            members = list(map(spell, _members(inside, known)))
            if not members:
                raise InputError(f"the group {name!r} is empty", path, number)
            for member in members:
                if member not in known:
                    raise InputError(f"no such sample: {mismatch([member], names)}", path, number)
                if member in place:
                    raise InputError(f"{member!r} is already in {place[member]!r}", path, number)
                place[member] = name
            groups.append(Group(name, tuple(members), title.startswith("*")))
    if not groups:
        raise InputError("no group found; write one a line, as Name(sample,sample,...)", path)
    return groups


def _names_any(line: str, known: set[str]) -> bool:
    inside = (member for _, text in _GROUP.findall(line) for member in _members(text, known))
    return not known.isdisjoint([*inside, *re.findall(r"[\w.-]+", line)[1:]])


def _members(text: str, known: set[str]) -> list[str]:
    members = []
    for cell in re.split(r"[,\t]" if "," in text else r"[;\t]", text):
        cell = cell.strip(' "')
        words = [cell] if cell in known else [w.strip('"') for w in re.split(r"[;\s]+", cell)]
        members += [word if word in known else unquote(word) for word in words if word]
    return members


def population_id(number: int) -> str:
    """What every output calls a population."""
    return f"P{number + 1}"

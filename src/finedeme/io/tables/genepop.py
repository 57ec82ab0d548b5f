"""Genepop: a title, the loci's names, and the individuals of each population after a `Pop`."""

import re
from collections.abc import Iterator
from itertools import islice

from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Source
from finedeme.io.head import Head
from finedeme.io.sites import Sites
from finedeme.io.tables.cells import Cells, numbered_apart
from finedeme.io.text.table import read_lines
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

MOST_LISTS = 20
"""Lines of several words, before a file that has shown no `Pop` is given up."""
_POP = re.compile(r"pop(\s+[^,]*)?", re.IGNORECASE)


def is_genepop(head: Head) -> bool:
    lines, lists = (text for _, text in _lines(head.path)), 0
    for text in lines:
        if _POP.fullmatch(text) and re.search(r",\s*\d{2,6}(\s+\d{2,6})*$", next(lines, "")):
            return True
        lists += len(text) > 200 or len(re.split(r"[\s,;]+", text)) > 3
        if lists > MOST_LISTS:
            break
    return False


def open_genepop(head: Head, options: Reading) -> Source:
    path, lines = head.path, _lines(head.path)
    title, loci = next(lines, (0, "")), []
    for _, text in lines:
        if _POP.fullmatch(text):
            break
        loci += [name.strip() for name in re.split("[,\t]", text) if name.strip()]
    names: list[str] = []
    cells = Cells(path)
    for line, name, genotypes in _individuals(lines, path):
        if not names and title[0] > 1 and len(genotypes) != len(loci):  # the title is blank
            loci = [name.strip() for name in title[1].split(",") if name.strip()] + loci
        if len(genotypes) != len(loci):
            cause = f"{name!r} has {len(genotypes):,} genotypes, where {len(loci):,} loci are named"
            raise InputError(cause, path, line)
        names.append(name or "IND")
        cells.add(genotypes, line)
    names, notes = numbered_apart(names)
    sites = Sites.unplaced(len(loci), loci)
    return cells.source(names, sites, cells.table()[..., None], _alleles)._replace(notes=notes)


def _lines(path: FilePath) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, text in read_lines(path) if (line := text.strip()))


def _individuals(
    lines: Iterator[tuple[int, str]], path: FilePath
) -> Iterator[tuple[int, str, list[str]]]:
    """An individual's genotypes may run on over several lines."""
    found: list[tuple[int, str, list[str]]] = []
    for line, text in lines:
        name, comma, genotypes = text.rpartition(",")
        if comma:
            yield from islice(found, 1)
            found = [(line, name.strip(), genotypes.split())]
        elif not _POP.fullmatch(text):
            if not found or not text[0].isdigit():
                raise InputError("expected a name, a comma and the genotypes", path, line)
            found[0][2].extend(genotypes.split())
    yield from found


def _alleles(cell: str) -> list[str | None]:
    if not re.fullmatch(r"0+|[0-9]{2,4}|[0-9]{6}", cell):
        raise ValueError("is not a genotype of one or two alleles, with 2 or 3 digits each")
    half = len(cell) // 2
    parts = [cell[:half], cell[half:]] if len(cell) > 3 else [cell]
    return [part.lstrip("0") or None for part in parts]

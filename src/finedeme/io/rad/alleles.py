"""ipyrad's and pyRAD's alleles files: an alignment of whole sequences for each locus."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import islice, pairwise

import numpy as np

from finedeme.data.arrays import Ints
from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Losses
from finedeme.io.head import Head
from finedeme.io.loci import Loci
from finedeme.io.sites import Sites
from finedeme.io.text.samples import check_names
from finedeme.io.text.table import read_chunks, read_lines
from finedeme.limits import MAX_INDIVIDUALS, MAX_LINE, MAX_PLOIDY
from finedeme.options.reading import Reading
from finedeme.storage.files import FilePath

CHUNK = 1 << 21
BLANK, LOCUS_END = 0, 1
_SEQUENCE_LINE = re.compile(r">?\S.*\s[-A-Za-z]+\s*")
_LABEL = re.compile(r"\ufeff?>?(.+)_(\d{1,2})")
_PLACE = re.compile(r"\|(\d+)(?::(.+):(\d{1,18})-\d+)?\|\s*$")


def is_alleles(head: Head) -> bool:
    """Whether lines of one name and one sequence lead up to a line of `//`."""
    lines = (text for _, text in read_lines(head.path) if text.strip())
    for count, text in enumerate(islice(lines, 2 * MAX_INDIVIDUALS + 1)):
        if text.startswith("//"):
            return count > 0
        if len(text.split(maxsplit=4)) > 4 or not _SEQUENCE_LINE.fullmatch(text):
            break
    return False


def read_alleles(head: Head, options: Reading) -> tuple[Loci, Losses]:
    from finedeme.io.rad import kernels
    from finedeme.io.rad.pieces import TOO_VARIED, Gathered, with_ploidy

    faults = {
        kernels.UNEVEN: "the sequences of this locus differ in length; is a // lost?",
        kernels.REPEATED: "a sequence is repeated in this locus; is a // lost?",
        kernels.TOO_VARIED: TOO_VARIED,
    }
    labels, gathered = _Labels(head.path), Gathered(head.path)
    for line, text, ends, keys, begins, stops in _whole_loci(head.path):
        slots = labels.slots(keys, text, ends, begins, line)
        lasts = np.flatnonzero(keys == LOCUS_END)
        out = kernels.Numbered.empty(len(lasts), len(labels.samples), labels.copies, len(text))
        fault, first = kernels.from_alignments(text, begins, stops, slots, lasts, out)
        if fault:
            raise InputError(faults[fault], head.path, line + first)
        gathered.add(out, _sites([text[begins[at] : stops[at]].tobytes() for at in lasts]))
    names = list(labels.samples)
    loci = gathered.loci(names).select([names[i] for i in labels.writing_order()])
    return with_ploidy(loci, Losses(), options.ploidy)


def _whole_loci(path: FilePath) -> Iterator[tuple[int, Ints, Ints, Ints, Ints, Ints]]:
    """The first line's number, the text, and for each line its end, label and sequence."""
    from finedeme.io.rad.kernels import split_lines

    rest_ends: Ints
    rest: Ints
    line, rest, rest_ends = 1, np.zeros(0, np.uint8), np.zeros(0, np.int64)
    for more, more_ends in read_chunks(path, CHUNK):
        text, ends = (
            np.concatenate([rest, more]),
            np.concatenate([rest_ends, more_ends + len(rest)]),
        )
        keys, (begins, stops) = np.empty(len(ends), np.uint64), np.empty((2, len(ends)), np.int64)
        if (bad := split_lines(text, ends, keys, begins, stops)) >= 0:
            words = text[begins[bad] : stops[bad]].tobytes().decode(errors="replace").split()
            if len(words) > 1:
                _split_label(" ".join(words[:-1]), path, line + bad)
            raise InputError("expected a name and a sequence", path, line + bad)
        count = int(np.flatnonzero(keys == LOCUS_END).max(initial=-1)) + 1
        if count:
            yield line, text, ends[:count], keys[:count], begins[:count], stops[:count]
        used = ends[count - 1] + 1 if count else 0
        line, rest, rest_ends = line + count, text[used:], ends[count:] - used
        if len(rest) > MAX_LINE:
            raise InputError(f"a locus is over the limit of {MAX_LINE:,} characters", path, line)
    if rest.tobytes().strip():
        raise InputError("the file is cut off: its last locus does not end with //", path)


class _Labels:
    """The samples, which come to light as the loci are read."""

    def __init__(self, path: FilePath) -> None:
        self.samples: dict[str, int] = {}
        self.copies = 1
        self._path = path
        self._known = {BLANK: (-1, 0), LOCUS_END: (-1, 0)}
        self._neighbours: set[tuple[int, int]] = set()
        self._index()

    def _index(self) -> None:
        self._keys = np.array(sorted(self._known), np.uint64)
        self._owners, self._copy = np.array([self._known[key] for key in sorted(self._known)]).T

    def _find(self, keys: Ints) -> Ints:
        return np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)

    def slots(self, keys: Ints, text: Ints, ends: Ints, begins: Ints, line: int) -> Ints:
        """Each line's sample x copies + copy; negative if it holds no sequence."""
        places = self._find(keys)
        if len(new := np.flatnonzero(self._keys[places] != keys)):
            for at in np.sort(new[np.unique(keys[new], return_index=True)[1]]).tolist():
                label = text[ends[at - 1] + 1 if at else 0 : begins[at]].tobytes()
                name, copy = _split_label(label.decode(errors="replace"), self._path, line + at)
                self._known[int(keys[at])] = self.samples.setdefault(name, len(self.samples)), copy
                self.copies = max(self.copies, copy + 1)
            check_names(list(self.samples), self._path)
            self._index()
            places = self._find(keys)
            owners = self._owners[places[keys != BLANK]].tolist()
            self._neighbours.update(pairwise(owners))
        return (self._owners * self.copies + self._copy)[places]

    def writing_order(self) -> list[int]:
        """The order in which the samples were written, which no one locus need show in full."""
        sorter = TopologicalSorter[int]({sample: () for sample in self.samples.values()})
        for before, after in sorted(self._neighbours):
            if before != after and min(before, after) >= 0:
                sorter.add(after, before)
        try:
            return list(sorter.static_order())
        except CycleError:
            return list(self.samples.values())


def _split_label(label: str, path: FilePath, line: int) -> tuple[str, int]:
    if not (match := _LABEL.fullmatch(label.strip())) or int(match[2]) >= MAX_PLOIDY:
        cause = (
            "does not end in _0 or _1. Give ipyrad's .alleles file (.alleles.loci before version"
            " 0.9; output format `a`), not its .loci"
        )
        raise InputError(f"{label.strip()[:50]!r} {cause}", path, line)
    return match[1], int(match[2])


def _sites(endings: list[bytes]) -> Sites:
    """ipyrad ends a locus with `|number|`, or with a reference `|number:chromosome:from-to|`."""
    found = (_PLACE.search(ending.decode(errors="replace")) for ending in endings)
    ids, chromosomes, positions = zip(
        *(m.groups("") if m else ("",) * 3 for m in found), strict=True
    )
    return Sites.of(chromosomes, [int(position or 0) for position in positions], ids)

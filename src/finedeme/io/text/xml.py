"""fineSTRUCTURE's XML: the draws of a chain, and a tree."""

import html
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from finedeme.data.arrays import Floats, Ints
from finedeme.errors import InputError
from finedeme.io.text.samples import mismatch
from finedeme.limits import MAX_KEPT_LABELS, MAX_LINE, MAX_XML_BYTES, MAX_XML_DEPTH
from finedeme.storage.files import FilePath, atomic_write, open_bytes
from finedeme.version import __version__

_NUMBERS = ("Posterior", "F", "delta")
_RAW_AMPERSAND = re.compile(rb"&(?!(amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9A-Fa-f]{1,6});)")
"""The older programs do not escape names and paths."""
_LONGEST_ENTITY = 10
_RATES = "".join(f"<Acc{move}>0</Acc{move}>\n" for move in ("SAMS", "MS", "Indiv", "Hyper"))


class State(NamedTuple):
    labels: Ints
    log_posterior: float
    f: float
    delta: float


class OldRun(NamedTuple):
    """What an MCMC or tree file holds. `labels` is draws x N, and absent numbers are NaN."""

    labels: Ints
    log_posterior: Floats
    f: Floats
    delta: Floats
    c: float | None
    alpha: float | None
    newick: str | None

    @property
    def best(self) -> int:
        """The state with the highest posterior."""
        return int(np.argmax(np.nan_to_num(self.log_posterior, nan=-np.inf)))


def encode(name: str) -> str:
    """A name as `<Pop>` can carry it. A `%` is encoded only where it would be misread."""
    return re.sub(r"[(), ]|%(?=[0-9A-Fa-f]{2})", lambda found: f"%{ord(found[0]):02X}", name)


def _escape(text: object) -> str:
    return html.escape(str(text), quote=False)


def format_partitions(names: Sequence[str], draws: Iterable[Ints]) -> Iterator[str]:
    """Each partition as `(a,b)(c)`, escaped for XML."""
    encoded = np.array([_escape(encode(name)) for name in names], dtype=object)
    previous, text = None, ""
    for labels in draws:
        if previous is None or not np.array_equal(labels, previous):
            members = encoded[np.argsort(labels, kind="stable")].tolist()
            ends = np.cumsum(np.bincount(labels)).tolist()
            spans = zip([0, *ends], ends, strict=False)
            text = "(" + ")(".join([",".join(members[a:b]) for a, b in spans]) + ")"
        previous = labels
        yield text


def write_xml(
    path: FilePath,
    names: Sequence[str],
    states: Sequence[State],
    *,
    c: float,
    alpha: float,
    data: str,
    burn_in: int = 0,
    skip: int = 1,
    newick: str | None = None,
) -> None:
    """An MCMC file, or with `newick` a tree file. Each element has its own line, as the older
    programs need."""
    header: dict[str, object] = {"runtype": "MCMC", "inflation": float(c), "burnin": burn_in}
    if newick is None or len(states) > 1:
        header |= {"mcmclength": skip * len(states), "skip": skip}
    else:
        header["runtype"] = "MergeTree"
    header |= {"datafilename": re.sub(r"[\x00-\x1f\ud800-\udfff]", "?", data), "copymodel": 1}
    with atomic_write(path) as file:
        file.write("<?xml version = '1.0' encoding = 'UTF-8'?>\n<outputFile>\n<header>\n")
        file.writelines(f"<{tag}>{_escape(value)}</{tag}>\n" for tag, value in header.items())
        file.write(f"</header>\n<comment>Version: finedeme {__version__}</comment>\n")
        partitions = format_partitions(names, (state.labels for state in states))
        for number, (state, partition) in enumerate(zip(states, partitions, strict=True)):
            file.write(
                f"<Iteration>\n<Pop>{partition}</Pop>\n"
                f"<Posterior>{state.log_posterior:.6f}</Posterior>\n"
                f"<K>{partition.count('(')}</K>\n<alpha>{alpha:.9g}</alpha>\n"
                f"<beta>{(1 - state.f) / state.f:.9g}</beta>\n"
                f"<delta>{state.delta:.9g}</delta>\n<F>{state.f:.9g}</F>\n"
                f"{_RATES}<Number>{number * skip}</Number>\n</Iteration>\n"
            )
        if newick is not None:
            file.write(f"<Tree>{_escape(newick)}</Tree>\n")
        file.write("</outputFile>\n")


def is_xml(path: FilePath) -> bool:
    with open_bytes(path) as file:
        return file.read(200).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


class _Limited:
    """A stream that refuses to run past the limits on a file's size and an element's."""

    def __init__(self, file: Any, path: FilePath) -> None:
        self.file, self.path = file, path
        self.total = self.since_tag = 0

    def read(self, size: int) -> bytes:
        data: bytes = self.file.read(size)
        if b"&" in data[-_LONGEST_ENTITY:]:
            data += self.file.readline(MAX_LINE)
        self.total += len(data)
        self.since_tag = 0 if b"<" in data else self.since_tag + len(data)
        if self.total > MAX_XML_BYTES:
            raise InputError(f"larger than the limit of {MAX_XML_BYTES:,} bytes", self.path)
        if self.since_tag > MAX_LINE:
            raise InputError(f"an element is over the limit of {MAX_LINE:,} bytes", self.path)
        return _RAW_AMPERSAND.sub(b"&amp;", data)


def _elements(path: FilePath) -> Iterator[tuple[str, str]]:
    """The tag and text of each element as it closes."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import ParseError, iterparse

    parents = []
    with open_bytes(path) as file:
        try:
            for event, element in iterparse(_Limited(file, path), ("start", "end")):
                if event == "start":
                    parents.append(element)
                    if len(parents) > MAX_XML_DEPTH:
                        raise InputError(f"nested deeper than the limit of {MAX_XML_DEPTH}", path)
                else:
                    yield element.tag, (element.text or "").strip()
                    parents.pop()
                    if parents:
                        parents[-1].remove(element)
        except ParseError as error:
            cause = f"the XML is damaged or cut off ({str(error).partition(':')[0]})"
            raise InputError(cause, path, error.position[0]) from None
        except DefusedXmlException:
            raise InputError("XML with entity declarations is not read", path) from None
        except InputError:
            raise
        except (LookupError, ValueError):
            raise InputError("the XML declares an encoding that is not known", path) from None


def spellings(
    names: Sequence[str], groups: Mapping[str, Sequence[str]] | None = None
) -> dict[str, list[int]]:
    """The samples that each name in an XML file can stand for. A forced group has one name."""
    index = {name: number for number, name in enumerate(names)}
    known = {name: [index[m] for m in members] for name, members in (groups or {}).items()}
    known |= {f"*{name}": members for name, members in known.items()}
    for spell in (str, encode):
        known |= {spell(name): [number] for name, number in index.items()}
    return known


def _parse_partition(
    text: str, known: dict[str, list[int]], names: Sequence[str], path: FilePath
) -> Ints:
    groups = [group.split(",") for group in re.findall(r"\(([^()]*)\)", text) if group]
    try:
        members = [[i for name in group for i in known[name.strip()]] for group in groups]
    except KeyError:
        given = [name for group in groups for name in group]
        example = mismatch(given, map(encode, names))
        raise InputError(f"its samples are not the matrix's: {example}", path) from None
    labels = np.full(len(names), -1, dtype=np.int32)
    for number, group in enumerate(members):
        labels[group] = number
    if labels.min() < 0:
        raise InputError(f"a <Pop> lacks the sample {names[int(labels.argmin())]!r}", path)
    if sum(map(len, members)) > len(names):
        raise InputError("a <Pop> lists a sample twice", path)
    return labels


def _number(text: str | None) -> float:
    try:
        return float(text or "nan")
    except ValueError:
        return math.nan


def read_xml(
    path: FilePath, names: Sequence[str], groups: Mapping[str, Sequence[str]] | None = None
) -> OldRun:
    """Every state in an MCMC, tree or `maxstate` file, for the samples of a matrix."""
    known = spellings(names, groups)
    labels: list[Ints] = []
    numbers: list[dict[str, float]] = []
    other: dict[str, str] = {}
    for tag, text in _elements(path):
        if tag == "Pop":
            same = labels and text == other["Pop"]
            labels.append(labels[-1] if same else _parse_partition(text, known, names, path))
            numbers.append({})
            if len(labels) * len(names) > MAX_KEPT_LABELS:
                cause = f"draws x samples is over the limit of {MAX_KEPT_LABELS:,}"
                raise InputError(cause, path)
        if tag in _NUMBERS and numbers:
            numbers[-1][tag] = _number(text)
        elif tag in ("Pop", "inflation", "alpha", "Tree"):
            other[tag] = text
    if not labels:
        raise InputError("no <Pop>: this is not a fineSTRUCTURE MCMC or tree file", path)
    posterior, f, delta = (np.array([n.get(tag, np.nan) for n in numbers]) for tag in _NUMBERS)
    c, alpha = (_number(other.get(tag)) for tag in ("inflation", "alpha"))
    return OldRun(
        np.array(labels),
        posterior,
        f,
        delta,
        c if 0 < c < math.inf else None,
        alpha if 0 < alpha < math.inf else None,
        other.get("Tree"),
    )

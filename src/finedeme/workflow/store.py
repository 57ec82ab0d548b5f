"""The files of a result folder that hold its values, and loading a result from them.

Format version 1 has no `painting.npz`, `diversity.npz` or record of files. Its painting is
described by `summary.json` alone, and its `draws.npz` differs only in what `about` holds.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.clustering.result import Clustering, Draws
from finedeme.data.arrays import Floats
from finedeme.data.coancestry import Coancestry, CopyingModel
from finedeme.data.diversity import Diversity
from finedeme.data.quality import Quality
from finedeme.errors import InputError
from finedeme.io.text.grid import read_grid
from finedeme.io.text.matrix import read_matrix
from finedeme.reporting import OUTPUTS
from finedeme.storage import archive
from finedeme.storage.files import FilePath, digest
from finedeme.storage.folder import UNKNOWN, Entry, Folder, Record
from finedeme.version import __version__
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.result import Result

COUNTS = "coancestry.chunkcounts.out"
LENGTHS = "coancestry.chunklengths.out"
SPARSE_COUNTS = "coancestry.chunkcounts.mtx"
SPARSE_LENGTHS = "coancestry.chunklengths.mtx"
SPARSE_NAMES = "coancestry.samples.txt"
PAINTING = "painting.npz"
SUMMARY = "summary.json"
DRAWS = "draws.npz"
DIVERSITY = "diversity.npz"
BINARY = "coancestry.npz"
"""In the hidden folder: the dense matrices, which load without parsing text."""

MATRIX_FILES = (COUNTS, LENGTHS, SPARSE_COUNTS, SPARSE_LENGTHS, SPARSE_NAMES, PAINTING, SUMMARY)
CLUSTERING_FILES = ("assignments.tsv", DRAWS, DIVERSITY, "tree.nwk", "mcmc.xml", "tree.xml")
REPORT_KEY = {"version": "any"}
REPORT_FILES = tuple(name for name in OUTPUTS if "*" not in name)


def matrix_file(folder: Path) -> Path:
    """The file that a folder's counts are read from. Sparse ones are only exported as text."""
    sparse = (folder / SPARSE_NAMES).exists() and not (folder / COUNTS).exists()
    return folder / (PAINTING if sparse else COUNTS)


def text_key(path: Path, ids: Path | None = None) -> dict[str, Any]:
    """What a matrix that is read from text depends on."""
    return {"inputs": [digest(path)], "ids": fingerprint(ids)}


class ResultFolder(Folder):
    @cached_property
    def _text_key(self) -> dict[str, Any]:
        return text_key(matrix_file(self.path))

    def presumed(self) -> Record:
        """A result of format version 1, or a copy without the hidden folder."""
        record = Record()
        try:
            archive.read_json(self.path / SUMMARY)
            key = self._text_key | {"version": __version__}
        except InputError:
            return record
        stages = {"matrix": MATRIX_FILES, "clustering": CLUSTERING_FILES, "report": REPORT_FILES}
        keys = {"matrix": key, "clustering": {"version": "unknown"}, "report": REPORT_KEY}
        marks = {"matrix": SUMMARY, "clustering": DRAWS, "report": "report.html"}
        for stage, names in stages.items():
            if (self.path / marks[stage]).is_file():
                record.published[stage] = Entry(keys[stage], done=True)
                record.files |= {n: (stage, UNKNOWN) for n in names if (self.path / n).is_file()}
        return record

    def binary_matrix(self) -> Coancestry | None:
        """The published matrix, paged in from the disk as it is used."""
        entry = self.record().published.get("matrix") if self.has_record() else None
        if entry is None or not entry.work or not (self.work / entry.work / BINARY).is_file():
            return None
        return load_binary(self.work / entry.work)


@dataclass
class _Painting:
    """All of a `Coancestry` but for dense matrices, which the text files hold."""

    rest: Coancestry
    counts: Any
    """Their fingerprint. If the text is edited, the rest no longer describes it."""


def save_binary(work: Path, matrix: Coancestry) -> None:
    """In two files, since the painting is published as it is, and the matrices as text."""
    rest = matrix if matrix.sparse else replace(matrix, counts=np.empty(0), lengths=None)
    counts = None if matrix.sparse or not is_painted(matrix) else fingerprint(matrix.counts)
    archive.save(work / PAINTING, _Painting(rest, counts))
    archive.save(work / BINARY, None if matrix.sparse else (matrix.counts, matrix.lengths))


def load_binary(work: Path) -> Coancestry:
    rest = archive.load(work / PAINTING, _Painting, mapped=True).rest
    if rest.sparse:
        return rest
    counts, lengths = archive.load(work / BINARY, tuple[Floats, Floats | None], mapped=True)
    return replace(rest, counts=counts, lengths=lengths)


def is_painted(matrix: Coancestry) -> bool:
    return matrix.copying_model is not None or matrix.blocks is not None


def read_text_matrix(folder: Path) -> Coancestry:
    """The matrix as its text stands, with whatever else in the folder still describes it."""
    if matrix_file(folder).name == PAINTING:
        return archive.load(folder / PAINTING, _Painting, mapped=True).rest
    matrix = read_matrix(folder / COUNTS)
    if (folder / LENGTHS).is_file():
        _, rows, columns, lengths = read_grid(folder / LENGTHS)
        if (tuple(rows), tuple(columns)) == (matrix.names, matrix.donors or matrix.names):
            matrix = replace(matrix, lengths=lengths)
    if (folder / PAINTING).is_file():
        painting = archive.load(folder / PAINTING, _Painting, mapped=True)
        dtype = np.float32 if str(painting.counts).startswith("float32") else float
        both: list[Any] = [matrix.counts, matrix.lengths]
        counts, lengths = both = [x if x is None else x.astype(dtype, copy=False) for x in both]
        if (painting.rest.names, painting.counts) == (matrix.names, fingerprint(counts)):
            return replace(painting.rest, counts=counts, lengths=lengths, c=matrix.c)
    elif (folder / SUMMARY).is_file():
        return _described(matrix, archive.read_json(folder / SUMMARY), folder / SUMMARY)
    return matrix


def _described(matrix: Coancestry, summary: dict[str, Any], path: Path) -> Coancestry:
    details, missing = summary.get("painting", {}), summary.get("missingness") or {}
    found = {
        "left_out": details.get("left_out", ()),
        "set_aside": summary.get("set_aside", {}),
        "related": [list(pair.values()) for pair in summary.get("related", ())],
    }
    quality = archive.unpack(found, {}, Quality, path)
    if missing.keys() >= set(matrix.names):
        quality.measures["missingness"] = np.array([missing[name] for name in matrix.names])
    model = None
    if "model" in details:
        model = CopyingModel(details["model"], details.get("ne"), details.get("mu"))
    return replace(matrix, details=details, copying_model=model, quality=quality)


def load_matrix(folder: FilePath) -> Coancestry:
    """The coancestry of a result folder, with its blocks, copying model and quality findings."""
    place = ResultFolder(folder)
    place.settle()
    return place.binary_matrix() or read_text_matrix(place.path)


def save_clustering(path: Path, clustering: Clustering) -> None:
    """The arrays that users read go under names of their own, and the rest under `about`."""
    tree = clustering.tree
    named = clustering.draws._asdict() | {
        "names": np.array(clustering.names),
        "best": clustering.labels,
        "concordant": clustering.concordant,
        "certainty": clustering.certainty,
        "merges": tree.merges,
        "support": tree.support,
        "outside": np.array(tree.outside, dtype=np.int64),
    }
    rest = {each.name: getattr(clustering, each.name) for each in fields(clustering)}
    for name in ("names", "labels", "concordant", "certainty", "tree", "draws"):
        del rest[name]
    archive.write_arrays(path, archive.pack(rest) | named, compress=True)


def load_clustering(path: Path) -> Clustering:
    arrays = archive.read_arrays(path)
    about = archive.description(arrays, path)
    if lacking := {"names", "best", "outside"} - set(arrays):
        raise InputError(f"the file is damaged: it lacks {min(lacking)!r}", path)
    tree = {"merges": "merges", "support": "support", "outside": arrays["outside"].tolist()}
    about |= {
        "names": arrays["names"].tolist(),
        "labels": "best",
        "concordant": "concordant",
        "certainty": "certainty",
        "tree": tree | {"k": int(arrays["best"].max()) + 1},
        "draws": Draws._fields,
    }
    found = archive.unpack(about, arrays, Clustering, path)
    if "agreement" not in found.diagnostics:
        found.diagnostics["agreement"] = _agreement_in_version_1(found)
    if found.diagnostics.get("sampled_groups") == 0:  # older results say "independent"
        found.diagnostics["agreement"] = "none"
    return found


def _agreement_in_version_1(found: Clustering) -> str:
    if not found.converged:
        return "none"
    if len(found.draws.f) == 1:
        return "one-chain"
    return "pooled" if found.diagnostics.get("shared_modes") else "independent"


def load(folder: FilePath) -> Result:
    """Open the folder that `cluster` or `run` filled. The genotypes are not needed."""
    path = Path(folder)
    if not path.is_dir():
        raise InputError("is not a folder" if path.exists() else "no such file or folder", path)
    ResultFolder(path).settle()
    if not (path / DRAWS).exists():
        advice = f"run `finedeme cluster {path} -o {path}` first"
        cause = f"has no {DRAWS}; {advice}" if matrix_file(path).exists() else "holds no result"
        raise InputError(cause, path)
    summary = archive.read_json(path / SUMMARY)
    clustering, matrix = load_clustering(path / DRAWS), load_matrix(path)
    if matrix.names != clustering.names:
        raise InputError(f"{COUNTS} and {DRAWS} are of different samples", path)
    return Result(
        matrix,
        clustering,
        groups=summary.get("labels", {}),
        provenance={k: summary[k] for k in ("inputs", "versions", "timings") if k in summary},
        folder=path,
        coordinates={name: tuple(at) for name, at in summary.get("coordinates", {}).items()},
        diversity=archive.load(path / DIVERSITY, Diversity)
        if (path / DIVERSITY).exists()
        else None,
    )

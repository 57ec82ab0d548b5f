"""The binary files of a result folder, and loading a result from them."""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.clustering.model import Forced, Gamma, Model
from finedeme.clustering.result import Clustering, Draws, Tree
from finedeme.data.coancestry import Coancestry
from finedeme.data.quality import Quality, RelatedPair
from finedeme.errors import InputError
from finedeme.io.text.matrix import read_matrix
from finedeme.storage.files import FilePath, atomic_write
from finedeme.workflow.folder import FORMAT_VERSION, Folder, check_version, read_json, write_json
from finedeme.workflow.result import Result

COUNTS = "coancestry.chunkcounts.out"
LENGTHS = "coancestry.chunklengths.out"
DRAWS = "draws.npz"
SUMMARY = "summary.json"

_SCALARS = ("profile_score", "f", "delta", "converged", "seed", "diagnostics")


@contextmanager
def _intact(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError("no such file", path) from None
    except (
        *(ValueError, KeyError, TypeError, AttributeError, EOFError, NotImplementedError),
        *(RuntimeError, OSError, zipfile.BadZipFile, zlib.error),
    ):
        raise InputError("the file is damaged or cut off", path) from None


def describe_matrix(matrix: Coancestry) -> dict[str, Any]:
    """What a matrix's text does not carry, as summary.json holds it."""
    missingness = None
    if matrix.missingness is not None:
        missingness = dict(zip(matrix.names, matrix.missingness.tolist(), strict=True))
    return {
        "painting": matrix.details,
        "set_aside": matrix.set_aside,
        "related": [pair._asdict() for pair in matrix.related],
        "missingness": missingness,
    }


def _described(matrix: Coancestry, about: dict[str, Any]) -> Coancestry:
    missing = about["missingness"]
    return dataclasses.replace(
        matrix,
        details=about["painting"],
        quality=Quality(
            set_aside=about["set_aside"],
            related=tuple(RelatedPair(**pair) for pair in about["related"]),
            measures={"missingness": np.array([missing[name] for name in matrix.names])}
            if missing
            else {},
        ),
    )


def save_matrix(folder: Folder, matrix: Coancestry) -> None:
    place = folder.work("matrix")
    for name, values in (("counts", matrix.counts), ("lengths", matrix.lengths)):
        if values is not None:
            with atomic_write(place / f"{name}.npy", "wb") as file:
                np.save(file, np.ascontiguousarray(values), allow_pickle=False)
    axes = {"names": matrix.names, "donors": matrix.donors, "c": matrix.c}
    has = {"has_lengths": matrix.lengths is not None}
    write_json(place / "matrix.json", axes | has | describe_matrix(matrix))


def mapped_matrix(folder: Folder) -> Coancestry | None:
    """The matrix that `save_matrix` kept, paged in from the disk as it is used."""
    place = folder.state / "matrix"
    if not (place / "matrix.json").is_file():
        return None
    about = read_json(place / "matrix.json")

    def mapped(name: str) -> Any:
        with _intact(place / f"{name}.npy"):
            return np.asarray(np.load(place / f"{name}.npy", mmap_mode="c"))

    with _intact(place / "matrix.json"):
        lengths = mapped("lengths") if about["has_lengths"] else None
        donors = about["donors"] and tuple(about["donors"])
        matrix = Coancestry(tuple(about["names"]), mapped("counts"), about["c"], donors, lengths)
        return _described(matrix, about)


def load_matrix(folder: FilePath) -> Coancestry:
    """The coancestry matrix of a result folder."""
    if (matrix := mapped_matrix(Folder(folder))) is not None:
        return matrix
    path = Path(folder)  # a copy without the hidden folder still has the text
    matrix = read_matrix(path / COUNTS)
    if (path / LENGTHS).exists():
        matrix = dataclasses.replace(matrix, lengths=read_matrix(path / LENGTHS).counts)
    with _intact(path / SUMMARY):
        return _described(matrix, read_json(path / SUMMARY))


def save_clustering(path: Path, clustering: Clustering) -> None:
    draws, tree = clustering.draws, clustering.tree
    about = {name: getattr(clustering, name) for name in _SCALARS}
    about["model"] = dataclasses.asdict(clustering.model)
    arrays = draws._asdict() | {
        "format_version": np.array(FORMAT_VERSION),
        "names": np.array(clustering.names),
        "best": clustering.labels,
        "concordant": clustering.concordant,
        "certainty": clustering.certainty,
        "merges": tree.merges,
        "support": tree.support,
        "outside": np.array(tree.outside, dtype=np.int64),
        "about": np.array(json.dumps(about, default=lambda value: value.tolist())),
    }
    # What `np.savez_compressed` does, but at a level that is several times faster.
    with (
        atomic_write(path, "wb") as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load_clustering(path: Path) -> Clustering:
    with _intact(path), path.open("rb") as file, np.load(file) as stored:
        check_version(stored["format_version"].item() if "format_version" in stored else None, path)
        about = json.loads(stored["about"].item())
        model = about.pop("model")
        model["forced"] = tuple(Forced(n, tuple(m), c) for n, m, c in model["forced"])
        model |= {name: Gamma(*model[name]) for name in ("f_prior", "delta_prior")}
        labels = stored["best"]
        outside = tuple(stored["outside"].tolist())
        return Clustering(
            names=tuple(stored["names"].tolist()),
            labels=labels,
            concordant=stored["concordant"],
            certainty=stored["certainty"],
            model=Model(**model),
            tree=Tree(int(labels.max()) + 1, stored["merges"], stored["support"], outside),
            draws=Draws(*(stored[name] for name in Draws._fields)),
            **about,
        )


def load(folder: FilePath) -> Result:
    """Open the folder that `cluster` or `run` filled."""
    path = Path(folder)
    if not path.is_dir():
        raise InputError("is not a folder" if path.exists() else "no such file or folder", path)
    if not (path / DRAWS).exists():
        advice = f"run `finedeme cluster {path} -o {path}` first"
        cause = f"has no {DRAWS}; {advice}" if (path / COUNTS).exists() else "holds no result"
        raise InputError(cause, path)
    summary = read_json(path / SUMMARY)
    clustering, matrix = load_clustering(path / DRAWS), load_matrix(path)
    if matrix.names != clustering.names:
        raise InputError(f"{COUNTS} and {DRAWS} are of different samples", path)
    provenance: dict[str, Any] = {
        key: summary[key] for key in ("inputs", "versions", "timings") if key in summary
    }
    return Result(matrix, clustering, summary.get("labels", {}), provenance, path)

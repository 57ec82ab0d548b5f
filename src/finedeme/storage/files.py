"""Opening input, gzipped or not, and writing output whole or not at all."""

import hashlib
import io
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from finedeme.errors import InputError
from finedeme.options.declare import FilePath as FilePath


@contextmanager
def open_bytes(path: FilePath) -> Iterator[IO[bytes]]:
    """The file's bytes, unzipped. A failure to open or read becomes an `InputError`."""
    try:
        with Path(path).open("rb") as raw:
            zipped = raw.peek(2)[:2] == b"\x1f\x8b"
            yield io.BufferedReader(igzip.IGzipFile(fileobj=raw)) if zipped else raw
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("no such file", path) from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(str(error.strerror).lower(), path) from None
    except (EOFError, isal_zlib.error, igzip.BadGzipFile):  # type: ignore[misc]
        raise InputError("the gzip file is cut off or damaged", path) from None


@contextmanager
def open_text(path: FilePath) -> Iterator[IO[str]]:
    """The file as UTF-8 text, with any line ending and no byte-order mark."""
    try:
        with open_bytes(path) as raw:
            yield io.TextIOWrapper(raw, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as UTF-8", path) from None


@contextmanager
def atomic_write(path: FilePath, mode: str = "w") -> Iterator[IO[Any]]:
    """Write beside `path` and rename into place, so that no reader sees half a file."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with partial.open(mode, **text) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # some file systems have no links
        shutil.copyfile(source, target)


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder outlast a power cut, where its file system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def require_file(path: FilePath) -> Path:
    path = Path(path)
    if not path.exists():
        raise InputError("no such file", path)
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or device, which cannot be read twice"
        raise InputError(f"is {kind}; a file is needed", path)
    return path


def digest(path: FilePath) -> str:
    """Of the content alone, so that files may move between a run and its resumption."""
    try:
        with require_file(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:
        raise InputError("permission denied", path) from None


def among(path: Path, others: Iterable[Path]) -> bool:
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)

"""The one way to store arrays: a `.npz` file that `numpy.load` reads, without pickles.

`save` and `load` keep a whole value: dataclasses, named tuples, arrays and plain values, nested in
any way that type annotations describe. A field that is added with a default leaves old files valid.
"""

import json
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from finedeme.data.arrays import Array
from finedeme.errors import InputError
from finedeme.storage.files import FilePath, atomic_write
from finedeme.version import FORMAT_VERSION, __version__

Value = TypeVar("Value")

_ALIGNMENT = 64
_MAPPED_BYTES = 1 << 22
_ZIP_HEADER, _ZIP64_FIELD = 30, 20


def check_version(found: Any, path: FilePath) -> None:
    if not isinstance(found, int) or found < 1:
        raise InputError("has no format version, so it is not a finedeme result", path)
    if found > FORMAT_VERSION:
        raise InputError(
            f"has format version {found}, and finedeme {__version__} reads up to "
            f"{FORMAT_VERSION}; a newer finedeme is needed",
            path,
        )


def write_arrays(path: FilePath, arrays: Mapping[str, Any], *, compress: bool = False) -> None:
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with (
        atomic_write(path, "wb") as file,
        zipfile.ZipFile(file, "w", method, compresslevel=1) as archive,
    ):
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            # An empty extra field aligns the data, so that they can be mapped into memory.
            gap = -(file.tell() + _ZIP_HEADER + len(entry.filename) + _ZIP64_FIELD + 4) % _ALIGNMENT
            entry.extra = struct.pack("<HH", 0xD935, gap) + bytes(gap)
            with archive.open(entry.filename if compress else entry, "w", force_zip64=True) as part:
                np.lib.format.write_array(part, np.asarray(array), allow_pickle=False)


@contextmanager
def _intact(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("no such file", path) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise InputError("the file is damaged or cut off", path) from None


def read_arrays(path: FilePath, *, mapped: bool = False) -> dict[str, Array]:
    """With `mapped`, large arrays are paged in from the disk as they are used."""
    with _intact(path), zipfile.ZipFile(path) as archive:
        arrays = {}
        for entry in archive.infolist():
            name = entry.filename.removesuffix(".npy")
            if entry.flag_bits & 1 or entry.header_offset < 0:  # we never encrypt
                raise zipfile.BadZipFile
            if mapped and not entry.compress_type and entry.file_size > _MAPPED_BYTES:
                arrays[name] = _map(path, entry)
            else:
                with archive.open(entry) as part:
                    arrays[name] = np.lib.format.read_array(part, allow_pickle=False)
        return arrays


def _map(path: FilePath, entry: zipfile.ZipInfo) -> Array:
    with Path(path).open("rb") as file:
        file.seek(entry.header_offset + _ZIP_HEADER - 4)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        np.lib.format.read_magic(file)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.hasobject:
            raise ValueError
        return np.asarray(np.memmap(file, dtype, "c", file.tell(), shape, "F" if fortran else "C"))


def pack(value: Any) -> dict[str, Array]:
    """The value's arrays by number, and under `about` the JSON that puts it together again."""
    arrays: dict[str, Array] = {}

    def refer(part: Any) -> Any:
        if isinstance(part, np.generic):
            return part.item()
        if hasattr(part, "indptr"):
            return {"shape": part.shape, "csr": [part.data, part.indices, part.indptr]}
        if not isinstance(part, np.ndarray):
            raise TypeError(f"a {type(part).__name__} cannot be stored")
        arrays[name := f"array{len(arrays)}"] = part
        return name

    about = np.array(json.dumps(msgspec.to_builtins(value, enc_hook=refer)))
    return {"format_version": np.array(FORMAT_VERSION), "about": about, **arrays}


def description(arrays: Mapping[str, Array], path: FilePath) -> Any:
    """What `pack` put under `about`, once the version is known to be one that we read."""
    check_version(arrays["format_version"].item() if "format_version" in arrays else None, path)
    with _intact(path):
        return json.loads(arrays["about"].item() if "about" in arrays else "")


def unpack(about: Any, arrays: Mapping[str, Array], kind: type[Value], path: FilePath) -> Value:
    def follow(_: type, reference: Any) -> Any:
        if isinstance(reference, str):
            return arrays[reference]
        from scipy.sparse import csr_array

        return csr_array(tuple(arrays[name] for name in reference["csr"]), reference["shape"])

    try:
        return msgspec.convert(about, kind, dec_hook=follow)
    except (KeyError, msgspec.ValidationError) as error:
        raise InputError(f"does not hold what finedeme stores there ({error})", path) from None


def save(path: FilePath, value: Any, *, compress: bool = False) -> None:
    write_arrays(path, pack(value), compress=compress)


def load(path: FilePath, kind: type[Value], *, mapped: bool = False) -> Value:
    arrays = read_arrays(path, mapped=mapped)
    return unpack(description(arrays, path), arrays, kind, path)


def read_json(path: Path) -> dict[str, Any]:
    """One of our versioned JSON files."""
    with _intact(path):
        content = json.loads(path.read_bytes())
    check_version(content.get("format_version") if isinstance(content, dict) else None, path)
    return dict(content)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic_write(path) as file:
        versioned = {"format_version": FORMAT_VERSION, **content}
        json.dump(versioned, file, indent=1, default=lambda value: value.tolist())
        file.write("\n")

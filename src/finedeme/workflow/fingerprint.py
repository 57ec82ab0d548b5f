"""Inputs and options as JSON values, which differ whenever the result might."""

import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.errors import InputError
from finedeme.storage.files import FilePath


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


def fingerprint(value: Any) -> Any:
    if isinstance(value, Path):
        return digest(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        content = hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
        return f"{value.dtype}{value.shape}{content}"
    if isinstance(value, np.generic):
        return value.item()
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): fingerprint(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    return [fingerprint(item) for item in value]

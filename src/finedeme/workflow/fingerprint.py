"""Inputs and options as JSON values, which differ whenever the result might."""

import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.storage.files import digest


def fingerprint(value: Any, hashes: Mapping[Path, str] | None = None) -> Any:
    """`hashes` has those of any files that have been read already."""
    if isinstance(value, Path):
        return (hashes or {}).get(value) or digest(value)
    if hasattr(value, "items") and not isinstance(value, Mapping):  # a pandas series
        value = dict(value.items())
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        content = hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
        return f"{value.dtype}{value.shape}{content}"
    if hasattr(value, "indptr"):
        return fingerprint([value.data, value.indices, value.indptr])
    if isinstance(value, np.generic):
        return value.item()
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): fingerprint(item, hashes) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    return [fingerprint(item, hashes) for item in value]

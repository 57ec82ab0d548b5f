"""What every page is made with: one file that holds its style, its script and its data."""

import json
import re
import zlib
from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from finedeme.plotting.layout import shorten
from finedeme.quality.wording import counted, listed
from finedeme.reporting.table import TEXT, WORDS, Table
from finedeme.version import __version__

LARGEST_TABLE = 1_200_000
"""Compressed bytes. A larger table is only in the folder, and cannot be saved from the page."""
_IMPORT = re.compile(r'\bfrom "finedeme/([\w/]+\.js)"')


def render(
    template: str,
    *,
    script: str,
    data: Mapping[str, Any],
    tables: Mapping[str, Table],
    **context: Any,
) -> str:
    """A whole page. `template` and `script` are paths below this package.

    The template extends `templates/frame.html`. The script gets `data` from `unpack()`, with
    each NumPy array as a flat typed array.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("finedeme", "reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters |= {"show": show, "count": counted, "shorten": shorten, "listed": listed}
    environment.globals |= {"zip": zip, "TEXT": TEXT, "WORDS": WORDS, "version": __version__}
    saved = {name: zlib.compress(table.tsv.encode(), 3) for name, table in tables.items()}
    return environment.get_template(template).render(
        script=f"finedeme/{script}",
        import_map={"imports": _modules(script)},
        packed=_pack(data),
        tables=tables,
        saved={name: _text(z) for name, z in saved.items() if len(z) <= LARGEST_TABLE},
        **context,
    )


def show(value: Any, form: str) -> str:
    return "" if value is None or value != value else format(value, form)


def _text(data: bytes) -> str:
    return b64encode(data).decode()


def _modules(entry: str) -> dict[str, str]:
    """The script and all that it imports, as addresses that hold their own content."""
    found, wanted = {}, [entry]
    while wanted:
        if f"finedeme/{(path := wanted.pop())}" not in found:
            source = files("finedeme.reporting").joinpath(path).read_bytes()
            found[f"finedeme/{path}"] = f"data:text/javascript;charset=utf-8;base64,{_text(source)}"
            wanted += _IMPORT.findall(source.decode())
    return found


def _pack(data: Mapping[str, Any]) -> str:
    """JSON, a zero byte, and the arrays' bytes in planes, in which they compress better."""
    arrays = bytearray()

    def place(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value.item()
        kind = {"f": "f4", "i": "i4", "b": "u1"}.get(value.dtype.kind, value.dtype.str[1:])
        flat, start = value.astype(f"<{kind}").ravel(), len(arrays)
        arrays.extend(flat.view(np.uint8).reshape(-1, flat.itemsize).T.tobytes())
        return {"$array": kind, "start": start, "length": len(flat)}

    text = json.dumps(data, default=place, allow_nan=False, separators=(",", ":"))
    return _text(zlib.compress(text.encode() + b"\0" + arrays, 2))

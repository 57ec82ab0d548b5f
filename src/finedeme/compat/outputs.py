"""Where the old-style commands may write. They replace their outputs, but never any data."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from finedeme.errors import InputError
from finedeme.storage.files import among, open_bytes, sync_folder

_EXTRACTS = (b"coincidence", b"Xmat", b"relXmat", b"<Pop>")


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    if among(path, inputs):
        raise InputError("is an input, and would be replaced", path)
    if path.exists() and not path.is_file():
        raise InputError("is not an ordinary file", path)
    if not path.parent.is_dir():
        raise InputError("no such folder", path.parent)
    if not os.access(path.parent, os.W_OK):
        raise InputError("cannot write here", path.parent)


def check_not_data(path: Path, *, xml: bool) -> None:
    """Refuse a last argument that is data, as when the output's name was left out.

    `xml` says that XML is to be written, which may replace XML.
    """
    from finedeme.io.inputs import recognise_inputs
    from finedeme.io.text.xml import is_xml
    from finedeme.options.painting import PaintOptions

    if not (path.is_file() and path.stat().st_size):
        return
    with open_bytes(path) as file:
        if file.read(20).startswith(_EXTRACTS):
            return
    if is_xml(path):
        what = "" if xml else "a run's XML"
    else:
        try:
            what = "a matrix" if recognise_inputs([path], PaintOptions()).is_matrix else "genotypes"
        except InputError:
            what = ""
    if what:
        cause = f"holds {what}, and would be replaced; the last argument names the output"
        raise InputError(cause, path)


@contextmanager
def written_together(folder: Path, last: str = "") -> Iterator[Path]:
    """A place for files that move into `folder` only once all are written; `last` moves last."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".finedeme.") as name:
        try:
            yield Path(name)
        except OSError as error:
            if error.filename and Path(error.filename).parent == Path(name):
                error.filename = str(folder / Path(error.filename).name)
            raise
        for path in sorted(Path(name).iterdir(), key=lambda path: path.name == last):
            path.replace(folder / path.name)
    sync_folder(folder)

"""A folder of results, in which nothing of the user's is lost.

A record lists each file that we wrote, with its hash; no other file is ever deleted. New files are
listed in the record before they move into place, so that a move that is cut short can be finished.
"""

import itertools
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from finedeme.errors import InputError
from finedeme.storage import archive
from finedeme.storage.files import FilePath, atomic_write, digest, sync_folder
from finedeme.storage.lock import locked
from finedeme.version import FORMAT_VERSION, __version__

STATE = ".finedeme"
REPLACED = "replaced"
UNKNOWN = ""
"""The hash of a file that we wrote without keeping one. It is moved aside, never deleted."""


@dataclass
class Entry:
    """A stage as it is recorded."""

    key: dict[str, Any]
    work: str = ""
    """The hidden folder of its checkpoints."""
    done: bool = False
    refused: bool = False
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass
class Record:
    published: dict[str, Entry] = field(default_factory=dict)
    started: dict[str, Entry] = field(default_factory=dict)
    files: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each file's stage and hash."""
    moving: dict[str, str | None] | None = None
    """While files are moved into place: each old one's hash, or None if it is not ours."""


def stamped(key: dict[str, Any]) -> dict[str, Any]:
    """A key as it is recorded. Another version of finedeme may give another result."""
    return dict(json.loads(json.dumps({"version": __version__} | key)))


class Folder:
    def __init__(self, path: FilePath, job: str = "") -> None:
        """Jobs with different names can share the folder at one time."""
        self.path = Path(path)
        self.state = self.path / STATE / job
        self.staged, self.work = self.state / "staged", self.state / "work"
        self._record = self.state / "record.json"

    def has_record(self) -> bool:
        return self._record.is_file()

    def record(self) -> Record:
        if not (path := self._record).is_file():
            return self.presumed()
        record = archive.unpack(archive.read_json(path), {}, Record, path)
        entries = [*record.published.values(), *record.started.values()]
        for name in [*record.files, *(record.moving or ()), *(entry.work for entry in entries)]:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise InputError(f"lists {name!r}, which is outside the folder", path)
        return record

    def presumed(self) -> Record:
        """What the folder holds of ours, if it has no record."""
        return Record()

    def keep(self, record: Record) -> None:
        with atomic_write(self._record) as file:  # unindented, which is ten times as fast
            file.write(json.dumps({"format_version": FORMAT_VERSION, **vars(record)}, default=vars))

    def holds(self, stage: str, key: dict[str, Any]) -> bool:
        entry = self.record().published.get(stage)
        return entry is not None and entry.key == stamped(key)

    def keys_of(self, stage: str) -> list[dict[str, Any]]:
        record = self.record() if self.has_record() else Record()
        return [part[stage].key for part in (record.started, record.published) if stage in part]

    def clear_leftovers(self) -> None:
        """Checkpoints of no recorded stage, and what a killed run was writing."""
        record = self.record()
        wanted = {entry.work for entry in [*record.published.values(), *record.started.values()]}
        for path in [self.staged, *(p for p in self.work.glob("*") if p.name not in wanted)]:
            shutil.rmtree(path, ignore_errors=True)
        for path in [*self.state.glob("*.partial"), *self.work.rglob("*.partial")]:
            path.unlink()

    def settle(self) -> None:
        """Finish for a run that was killed while it moved its files into place."""
        if self.has_record() and self.record().moving:
            with locked(self.state, self.path):
                self.finish_moving(lambda _: None)

    def finish_moving(self, say: Callable[[str], None]) -> None:
        """Safe to repeat, from any point at which it was stopped."""
        if not self.has_record() or not (record := self.record()).moving:
            return
        moved = []
        places = (self.path / REPLACED / str(number) for number in itertools.count(1))
        aside = next(place for place in places if not place.exists())
        for name, old in record.moving.items():
            path, new = self.path / name, self.staged / name
            if name in record.files and not new.exists():
                continue
            if path.is_file():
                same = record.files[name][1] if name in record.files else None
                if digest(path) in (old, same):
                    if not new.exists():
                        path.unlink()
                elif new.exists() or old == UNKNOWN:
                    (aside / name).parent.mkdir(parents=True, exist_ok=True)
                    path.replace(aside / name)
                    moved.append(name)
            if new.exists():
                path.parent.mkdir(exist_ok=True)
                shutil.move(new, path)
                new.unlink(missing_ok=True)  # renaming onto a link to the same file leaves both
        for parent in {(self.path / name).parent for name in record.moving}:
            sync_folder(parent)
        self.keep(replace(record, moving=None))
        if moved:
            more = f" and {len(moved) - 1} more" if moved[1:] else ""
            say(f"Moved {moved[0]}{more} to {aside}, since they may hold changes of yours.")

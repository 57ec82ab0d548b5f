"""Filling a folder in stages, which resume, and replace an old result only once complete."""

import hashlib
import json
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from finedeme.errors import InputError
from finedeme.storage.files import among, digest
from finedeme.storage.folder import UNKNOWN, Entry, Folder, Record, stamped
from finedeme.storage.lock import locked

_ADVICE = "choose another folder, or give --overwrite"


class Stage(NamedTuple):
    name: str
    key: dict[str, Any]
    """All that its result depends on, besides the stages before it, as JSON values."""
    outputs: Sequence[str]
    """The files that it may write. Those in subfolders are extras, which give way to the user's."""
    growing: str = ""
    """An entry of the key that may be raised without loss of the work so far."""


@contextmanager
def claimed(
    folder: Folder,
    stages: Sequence[Stage],
    inputs: Sequence[Path],
    *,
    overwrite: bool,
    say: Callable[[str], None],
) -> Iterator["Claim"]:
    """Hold the folder for these stages, each of which builds on those before it.

    Refuses to replace `inputs`; and, without `overwrite`, another run or a file of the user's.
    """
    with locked(folder.state, folder.path):
        folder.finish_moving(say)
        claim = Claim(folder, stages, inputs, overwrite, say)
        try:
            yield claim
        except InputError:
            claim.note_refusal()
            raise
        finally:
            if not folder.record().moving:
                shutil.rmtree(folder.staged, ignore_errors=True)


class Claim:
    """A locked folder, and the stages that are to fill it."""

    def __init__(
        self,
        folder: Folder,
        stages: Sequence[Stage],
        inputs: Sequence[Path],
        overwrite: bool,
        say: Callable[[str], None],
    ) -> None:
        self.folder, self.inputs, self.overwrite, self.say = folder, inputs, overwrite, say
        self.record = record = folder.record()
        self.entries = _entries(stages)
        self._staged: dict[str, str] = {}
        self._ready: set[str] = set()

        standing: set[str] = set()
        growing = False
        for stage in stages:
            old, entry = record.published.get(stage.name), self.entries[stage.name]
            if old is None or not (
                old.key == entry.key or _grows(old.key, entry.key, stage.growing)
            ):
                break
            standing.add(stage.name)
            entry.done, entry.facts = old.done and old.key == entry.key, dict(old.facts)
            growing |= old.done and not entry.done
        fresh = [stage.name for stage in stages if stage.name not in standing]
        self._stale = set(record.published) - standing if fresh else set()
        self.protecting = growing or bool(self._stale)
        """Whether the folder holds a result that must stay until the new one is complete."""
        if not overwrite:
            for name in fresh:
                self._guard_run(name)
        for stage in stages:
            self._guard_files(stage, stage.name in fresh)

        record.started |= {name: entry for name, entry in self.entries.items() if not entry.done}
        folder.keep(record)
        folder.clear_leftovers()
        for path in list(folder.work.rglob("*.shared")):  # arrays that a killed run lent to Dask
            path.unlink()

    def _guard_run(self, stage: str) -> None:
        new, other = self.entries[stage], self.record.started.get(stage)
        if other and (other.refused or other.work == new.work):
            other = None
        if self._stale or (other and any((self.folder.work / other.work).rglob("*.npz"))):
            old = (self.record.published.get(stage) or other or Entry({})).key
            changed = sorted(name for name in old | new.key if old.get(name) != new.key.get(name))
            why = f"with other inputs or options (changed: {', '.join(changed)})"
            if "version" in changed:
                why = "from another version of finedeme, or copied without its hidden folder"
            raise InputError(f"holds a run {why}; {_ADVICE}", self.folder.path)

    def _guard_files(self, stage: Stage, fresh: bool) -> None:
        for name in stage.outputs:
            path = self.folder.path / name
            if path.is_dir() or path.parent.is_file():
                raise InputError("a folder or file is in the way of this part of the result", path)
            if among(path, self.inputs):
                if "/" not in name and not self.done(stage.name):
                    cause = "is an input, and would be replaced; choose another folder"
                    raise InputError(cause, path)
            elif fresh and path.exists() and not self.overwrite and name not in self.record.files:
                raise InputError(f"exists, and this run would replace it; {_ADVICE}", path)

    def add(self, stage: Stage) -> None:
        """A last stage that was not foreseen."""
        self.entries.setdefault(stage.name, Entry(stage.key, stage.name))

    def clear_work(self, stage: str) -> None:
        shutil.rmtree(self.folder.work / self.entries[stage].work, ignore_errors=True)

    def done(self, stage: str) -> bool:
        return self.entries[stage].done

    def facts(self, stage: str) -> dict[str, Any]:
        """Small JSON values, which are recorded with the stage."""
        return self.entries[stage].facts

    def work(self, stage: str) -> Path:
        """For checkpoints. It belongs to one key, and lasts from one attempt to the next."""
        path = self.folder.work / self.entries[stage].work
        path.mkdir(parents=True, exist_ok=True)
        return path.resolve()

    @contextmanager
    def staging(
        self, stage: str, *, done: bool = True, apart: Mapping[str, str] | None = None
    ) -> Iterator[Path]:
        """A folder for the stage's files, which `publish` moves into place.

        `apart` names another stage for some of them.
        """
        place = self.folder.staged
        place.mkdir(exist_ok=True)
        try:
            yield place
        except OSError as error:
            if error.filename and place in Path(error.filename).parents:  # name the user's path
                error.filename = str(self.folder.path / Path(error.filename).relative_to(place))
            raise
        for path in place.rglob("*"):
            if path.is_file():
                name = path.relative_to(place).as_posix()
                self._staged.setdefault(name, (apart or {}).get(name, stage))
        self.entries[stage].done = done
        self._ready.add(stage)

    def publish(self, retire: Collection[str] = ()) -> None:
        """Move the staged files into place, and remove our unchanged files that they outdate.

        Those are the files of replaced stages, and of the stages named in `retire`.
        """
        folder, record = self.folder, self.record
        outdated = self._stale | set(retire)
        files = dict(record.files)
        moving: dict[str, str | None] = {}
        for name, (stage, old) in record.files.items():
            if stage in outdated and not among(folder.path / name, self.inputs):
                moving[name] = old
                del files[name]
        for name, stage in self._staged.items():
            before = record.files[name][1] if name in record.files else None
            if self._gives_way(name, before):
                self.say(f"Kept your {folder.path / name}, and did not write ours.")
                (folder.staged / name).unlink()
            else:
                moving[name], files[name] = before, (stage, digest(folder.staged / name))
        published = {k: v for k, v in record.published.items() if k not in outdated}
        published |= {name: self.entries[name] for name in self._ready}
        started = {k: v for k, v in record.started.items() if k not in self._ready}
        folder.keep(Record(published, started, files, moving or None))
        folder.finish_moving(self.say)
        self.record = folder.record()
        self._stale, self.protecting, self._staged, self._ready = set(), False, {}, set()
        folder.clear_leftovers()

    def _gives_way(self, name: str, old: str | None) -> bool:
        path = self.folder.path / name
        extra = "/" in name and path.is_file() and not self.overwrite
        return among(path, self.inputs) or (extra and old not in (UNKNOWN, digest(path)))

    def note_refusal(self) -> None:
        """After an input error, a corrected command may follow without --overwrite."""
        record = self.folder.record()
        for name in set(self.entries) & set(record.started):
            record.started[name].refused = True
        self.folder.keep(record)


def _entries(stages: Sequence[Stage]) -> dict[str, Entry]:
    entries, history = {}, hashlib.sha256()
    for stage in stages:
        key = stamped(stage.key)
        history.update(json.dumps(key | {stage.growing: None}, sort_keys=True).encode())
        entries[stage.name] = Entry(key, f"{stage.name}-{history.hexdigest()[:12]}")
    return entries


def _grows(old: dict[str, Any], new: dict[str, Any], entry: str) -> bool:
    return entry in old and old[entry] < new[entry] and old | {entry: new[entry]} == new

"""The result folder: one run at a time, no stale work, and nothing overwritten unasked."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from finedeme.errors import InputError
from finedeme.storage.files import FilePath, atomic_write
from finedeme.version import __version__

FORMAT_VERSION = 1
STATE = ".finedeme"
_ADVICE = "choose another folder, or give --overwrite"


class Stage(NamedTuple):
    name: str
    key: dict[str, Any]
    """All that its result depends on, besides the stages before it."""
    outputs: tuple[str, ...]
    """Glob patterns for the files that it writes."""
    growing: str = ""
    """An entry of the key that may be raised without loss of the work so far."""


def check_version(found: Any, path: Path) -> None:
    if not isinstance(found, int) or found < 1:
        raise InputError("has no format version, so it is not a finedeme result", path)
    if found > FORMAT_VERSION:
        raise InputError(
            f"has format version {found}, and finedeme {__version__} reads up to "
            f"{FORMAT_VERSION}; a newer finedeme is needed",
            path,
        )


def read_json(path: Path) -> dict[str, Any]:
    """One of our versioned JSON files."""
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise InputError("no such file", path) from None
    except (ValueError, RecursionError):
        raise InputError("the JSON is damaged or cut off", path) from None
    check_version(content.get("format_version") if isinstance(content, dict) else None, path)
    return dict(content)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        versioned = {"format_version": FORMAT_VERSION, **content}
        json.dump(versioned, file, indent=1, default=lambda value: value.tolist())
        file.write("\n")


class Folder:
    """Keeps, in a hidden folder, each stage's key, its work so far and whether it is done."""

    def __init__(self, path: FilePath, job: str = "") -> None:
        """Jobs with different names can share the folder at one time."""
        self.path = Path(path)
        self.state = self.path / STATE / job

    def stages(self) -> dict[str, dict[str, Any]]:
        record = self.state / "job.json"
        return dict(read_json(record)["stages"]) if record.is_file() else {}

    def recorded(self, name: str) -> dict[str, Any]:
        return self.stages().get(name, {})

    @staticmethod
    def stamp(key: dict[str, Any]) -> dict[str, Any]:
        """A key as it is recorded. Another version of finedeme may give another result."""
        return dict(json.loads(json.dumps(key)), version=__version__)

    def holds(self, name: str, key: dict[str, Any]) -> bool:
        return self.recorded(name).get("key") == self.stamp(key)

    def note(self, name: str, **facts: Any) -> None:
        stages = self.stages()
        stages[name] = stages.get(name, {}) | facts
        write_json(self.state / "job.json", {"stages": stages})

    def work(self, name: str) -> Path:
        path = self.state / name
        path.mkdir(exist_ok=True)
        return path.resolve()

    def clear_work(self, name: str) -> None:
        shutil.rmtree(self.state / name, ignore_errors=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its holder dies, however it dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.state / "lock", timeout=0)
        try:
            self.state.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError("another finedeme run is using this folder", self.path) from None
        except (FileExistsError, NotADirectoryError):
            raise InputError("is a file, or lies under one; -o names a folder", self.path) from None
        except OSError as error:
            raise InputError(f"cannot write here: {error.strerror}", self.path) from None
        try:
            yield
        finally:
            lock.release()

    def files(self, patterns: Sequence[str]) -> list[Path]:
        return sorted({path for pattern in patterns for path in self.path.glob(pattern)})

    def claim(self, wanted: Sequence[Stage], inputs: Sequence[Path], overwrite: bool) -> None:
        """Make way for these stages. A changed one takes all later ones with it.

        Call it with the lock held. Files among `inputs` are never removed.
        """
        stages = self.stages()
        keys = [self.stamp(stage.key) for stage in wanted]
        for stage, key in zip(wanted, keys, strict=True):
            old, entry = stages.get(stage.name, {}).get("key", {}), stage.growing
            if entry in old and old[entry] < key[entry] and old | {entry: key[entry]} == key:
                stages[stage.name] |= {"key": key, "done": False}
        same = 0
        while same < len(wanted) and stages.get(wanted[same].name, {}).get("key") == keys[same]:
            same += 1
        if same < len(wanted):
            kept = {stage.name: stages.pop(stage.name) for stage in wanted[:same]}
            patterns = [p for stage in wanted[same:] for p in stage.outputs]
            patterns += [p for stage in stages.values() for p in stage.get("outputs", ())]
            doomed = [p for p in self.files(patterns) if not among(p, inputs)]
            if not overwrite:
                self._guard_run(doomed, stages, wanted[same].name, keys[same])
            self.remove(doomed)
            for name in {*stages, *(stage.name for stage in wanted[same:])}:
                self.clear_work(name)
            for stage, key in zip(wanted[same:], keys[same:], strict=True):
                kept[stage.name] = {"key": key, "outputs": stage.outputs}
            stages = kept
        write_json(self.state / "job.json", {"stages": stages})
        self.remove(list(self.state.glob("*.partial")))  # what a killed run left half written
        for stage in wanted:
            for pattern in map(Path, stage.outputs):
                self.remove(self.files([str(pattern.with_name(f".{pattern.name}.*.partial"))]))
            for pattern_text in ("*.partial", "*.shared"):
                self.remove(list((self.state / stage.name).glob(pattern_text)))

    def _guard_run(
        self, doomed: list[Path], stale: dict[str, dict[str, Any]], name: str, key: dict[str, Any]
    ) -> None:
        # Work that ended in an input error is worth nothing, so a corrected command may follow it.
        unfinished = any(
            any((self.state / other).glob("*.np[yz]")) and not stage.get("refused")
            for other, stage in stale.items()
        )
        if (old := stale.get(name, {}).get("key")) and (doomed or unfinished):
            changed = ", ".join(sorted(k for k in {*old, *key} if old.get(k) != key.get(k)))
            cause = f"holds a run with other inputs or options (changed: {changed})"
            raise InputError(f"{cause}; {_ADVICE}", self.path)
        self.guard(doomed)

    @staticmethod
    def guard(doomed: list[Path]) -> None:
        if doomed:
            raise InputError(f"exists, and this run would replace it; {_ADVICE}", doomed[0])

    @staticmethod
    def remove(paths: list[Path]) -> None:
        if folders := [path for path in paths if path.is_dir()]:
            raise InputError("is a folder, where a file of the result must go", folders[0])
        for path in paths:
            path.unlink(missing_ok=True)

    @contextmanager
    def attempt(self, name: str) -> Iterator[Path]:
        """The stage's work folder. An input error in the block is noted."""
        self.note(name, refused=False, done=False)
        try:
            yield self.work(name)
        except InputError:
            self.note(name, refused=True)
            raise


def among(path: Path, others: Sequence[Path]) -> bool:
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def check_output_file(path: Path, inputs: Sequence[Path]) -> None:
    """For the commands that write where they are told, rather than into a result folder."""
    if among(path, inputs):
        raise InputError("is an input, and would be replaced", path)
    if path.exists() and not path.is_file():
        raise InputError("is not an ordinary file", path)
    if not path.parent.is_dir():
        raise InputError("no such folder", path.parent)
    if not os.access(path.parent, os.W_OK):
        raise InputError("cannot write here", path.parent)

"""Where work runs, where it is kept for resuming, and how progress is told."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from tqdm.auto import tqdm

from finedeme.data.arrays import Array
from finedeme.execution.resources import usable_cores
from finedeme.storage import archive

Item = TypeVar("Item")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Shared:
    """A large read-only array, in the form that is cheap to hand to a worker."""

    source: Array | Path

    def get(self) -> Array:
        if isinstance(self.source, Path):
            return archive.read_arrays(self.source, mapped=True)["shared"]
        return self.source


@dataclass
class Runtime:
    """Passed down to every stage. Nothing in it may change a result."""

    threads: int = field(default_factory=usable_cores)
    quiet: bool = True
    work: Path | None = None
    """A folder for resumable work, which belongs to one set of inputs and options."""

    def say(self, message: str) -> None:
        if not self.quiet:
            tqdm.write(message, file=sys.stderr)

    def progress(self, what: str, total: float | None = None, **options: Any) -> Any:
        """A tqdm bar, shown only on a terminal or in a notebook."""
        return tqdm(desc=what, total=total, disable=self.quiet or None, leave=False, **options)

    def share(self, name: str, array: Array) -> Shared:
        """Wrap an array that many items of `map` read."""
        return Shared(array)

    def map(self, function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """Results in the order of `items`, with few held at once.

        The function and items must pickle, since they may run in another process.
        """
        with self.executor() as pool:
            pending: deque[tuple[Future[Value], Item]] = deque()
            try:
                for item in items:
                    # The item is held too, since what it shares lasts only as long as it does.
                    pending.append((pool.submit(function, item), item))
                    if len(pending) > 2 * self.slots():
                        yield self.collect(pending[0][0])
                        pending.popleft()
                while pending:
                    yield self.collect(pending[0][0])
                    pending.popleft()
            finally:
                for future, _ in pending:
                    future.cancel()

    def here(self, function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        """As `map`, but always on this machine, for short work on what is in its memory."""
        if self.threads == 1:
            return list(map(function, items))
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(function, items))

    def executor(self) -> AbstractContextManager[Any]:
        """What `map` submits to."""
        return ThreadPoolExecutor(self.threads)

    def slots(self) -> int:
        """How many items can run at once."""
        return self.threads

    def collect(self, future: Future[Value]) -> Value:
        return future.result()

    def save(self, name: str, value: Any) -> None:
        """Keep finished work under `name`, whole or not at all. See `storage.archive`."""
        if self.work is not None:
            archive.save(self.work / f"{name}.npz", value)

    def restore(self, name: str, kind: type[Value]) -> Value | None:
        """What `save` last kept under `name`, if anything."""
        if self.work is None or not (path := self.work / f"{name}.npz").exists():
            return None
        return archive.load(path, kind)

    def within(self, name: str) -> "Runtime":
        """For a part of the work, whose checkpoints are kept apart from the others."""
        if self.work is None:
            return self
        (self.work / name).mkdir(parents=True, exist_ok=True)
        return replace(self, work=self.work / name)

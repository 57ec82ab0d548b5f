"""What a reader is asked for: which chromosomes, and the threads that it may use."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import numpy as np

from finedeme.data.arrays import Bools
from finedeme.execution.runtime import Runtime
from finedeme.io.sites import Sites, natural_key

Item = TypeVar("Item")
Value = TypeVar("Value")
MOST_SLOTS = 8
"""It bounds the memory that blocks in waiting take."""


class _OnePool(Runtime):
    """Every step of every file shares these threads. They end when it is dropped."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self._pool = ThreadPoolExecutor(threads)
        self.unfinished = {0}
        """The files, by number."""

    def slots(self) -> int:
        """For one step of one file. While each thread has a file, none has time to help another."""
        files = max(len(self.unfinished), 1)
        return 0 if files >= self.threads else min(self.threads // files, MOST_SLOTS)

    def executor(self) -> AbstractContextManager[Any]:
        return nullcontext(self)

    def submit(self, function: Callable[..., Value], *arguments: Any) -> Future[Value]:
        if self.slots():
            return self._pool.submit(function, *arguments)
        done: Future[Value] = Future()
        try:
            done.set_result(function(*arguments))
        except Exception as error:  # raised in its turn, so that the first fault is the one told
            done.set_exception(error)
        return done


class Request:
    def __init__(self, choose: Callable[[str], bool] | None = None, threads: int = 1) -> None:
        """`choose` is given a chromosome's name. Without it, all are read."""
        self.threads, self.everything = threads, choose is None
        self._choose, self._runtime = choose, _OnePool(threads)
        self._answers: dict[str, bool] = {}
        self.abandoned = False
        """Set when one file has failed, or the user has interrupted, so that the others stop."""

    def wants(self, chromosome: str) -> bool:
        if chromosome not in self._answers:
            self._answers[chromosome] = self._choose is None or self._choose(chromosome)
        return self._answers[chromosome]

    def wanted(self, sites: Sites) -> Bools:
        if self.everything or not len(sites):
            return np.ones(len(sites), bool)
        names, numbers = sites.chromosomes()
        return np.array([self.wants(name) for name in names])[numbers]

    @property
    def unread(self) -> tuple[str, ...]:
        """The chromosomes that the readers have met and passed over."""
        return tuple(sorted((n for n, read in self._answers.items() if not read), key=natural_key))

    def each_file(self, read: Callable[[Item], Value], files: Sequence[Item]) -> Iterator[Value]:
        """Several side by side. Once they are fewer than the threads, the spare ones help."""
        unfinished = self._runtime.unfinished = set(range(len(files)))

        def finish(number: int) -> Value:
            value = read(files[number])
            unfinished.remove(number)
            return value

        with ThreadPoolExecutor(self.threads) as pool:
            try:
                yield from pool.map(finish, range(len(files)))
            except BaseException:
                self.abandoned = True
                raise

    def map(self, function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """A step that can be taken for several items at once. Results come in order."""
        return self._runtime.map(function, items)

    def ahead(self, items: Iterator[Item]) -> Iterator[Item]:
        """A step that cannot: each item is made while the one before it is used."""
        coming = self._runtime.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = self._runtime.submit(next, items, None)
            yield item

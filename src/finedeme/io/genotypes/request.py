"""What a reader is asked for: which chromosomes, and the threads that it may use."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import numpy as np

from finedeme.data.arrays import Bools
from finedeme.execution.runtime import Runtime
from finedeme.io.sites import Sites, natural_key

Item = TypeVar("Item")
Value = TypeVar("Value")
MOST_SLOTS = 8


class _OnePool(Runtime):
    """Every step of every file shares these threads. They end when it is dropped."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.pool, self.files = ThreadPoolExecutor(threads), 1

    def slots(self) -> int:
        """For one step of one file. It bounds the memory that blocks in waiting take."""
        return min(max(self.threads // self.files, 2), MOST_SLOTS)

    def executor(self) -> AbstractContextManager[Any]:
        return nullcontext(self.pool)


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
        """Several side by side, on threads that hand the work to those of `map` and `ahead`."""
        self._runtime.files = len(files)
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                yield from pool.map(read, files)
            except BaseException:
                self.abandoned = True
                raise

    def map(self, function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """A step that can be taken for several items at once. Results come in order."""
        return (self._runtime.map if self.threads > 1 else map)(function, items)

    def ahead(self, items: Iterator[Item]) -> Iterator[Item]:
        """A step that cannot: each item is made while the one before it is used."""
        if self.threads == 1:
            yield from items
            return
        coming = self._runtime.pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = self._runtime.pool.submit(next, items, None)
            yield item

"""The runtime whose work goes to a Dask cluster."""

import json
import time
import uuid
import weakref
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from finedeme.data.arrays import Array
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime, Shared
from finedeme.storage import archive
from finedeme.version import __version__

CONNECT_SECONDS = 10


def _call(function: Any, parcel: "_Parcel") -> Any:
    threadpool_limits(1)  # as in a local run, so that sums are added in the same order
    return function(parcel.item)


@dataclass
class _Parcel:
    """Keeps Dask from searching an item for tasks and rebuilding its tuples."""

    item: Any

    def __dask_tokenize__(self) -> int:
        """Older versions of Dask would otherwise hash the item, and fail on some."""
        return id(self)


def _version() -> str:
    return __version__


@dataclass
class RemoteRuntime(Runtime):
    """Workers must see the inputs and the result folder under the same paths as we do."""

    client: Any = None

    def share(self, name: str, array: Array) -> Shared:
        if self.work is None:
            return Shared(array)
        path = self.work.resolve() / f"{name}.{uuid.uuid4().hex}.shared"
        archive.write_arrays(path, {"shared": array})
        shared = Shared(path)
        weakref.finalize(shared, path.unlink, missing_ok=True)
        return shared

    def executor(self) -> AbstractContextManager[Any]:
        return nullcontext(self)

    def submit(self, function: Any, item: Any) -> Any:
        with _connected():
            return self.client.submit(_call, function, _Parcel(item), pure=False)

    def slots(self) -> int:
        with _connected():
            return max(self.threads, sum(self.client.nthreads().values()))

    def collect(self, future: Any) -> Any:
        with _connected():
            return future.result()


@contextmanager
def _connected() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    try:
        yield
    except (CancelledError, ClosedClientError, CommClosedError, KilledWorker) as error:
        raise ConnectionError(f"lost the Dask cluster ({error})") from None


@contextmanager
def connect(scheduler: Any, threads: int, quiet: bool) -> Iterator[RemoteRuntime]:
    """`scheduler` is an address, a scheduler file, or a `Client`, which is left open."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install finedeme's `dask` extra") from None

    with nullcontext(scheduler) if isinstance(scheduler, Client) else _open(scheduler) as client:
        runtime = RemoteRuntime(threads, quiet, client=client)
        if not client.nthreads():
            runtime.say("Waiting for a Dask worker to join.")
            client.wait_for_workers(1)
        for worker, found in client.run(_version, on_error="return").items():
            if found != __version__:
                raise InputError(f"the worker {worker} needs finedeme {__version__} ({found})")
        yield runtime


def _open(scheduler: str | Path) -> Any:
    from distributed import Client

    address = str(scheduler)
    if ":" not in address or Path(scheduler).exists():
        deadline = time.monotonic() + CONNECT_SECONDS / 2  # Dask itself would wait for ever
        while not Path(scheduler).is_file():
            if time.monotonic() > deadline:
                raise InputError("no such scheduler file", scheduler)
            time.sleep(0.1)
        address = _address_in(Path(scheduler))
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        cause = f"cannot reach the Dask scheduler at {address}: {error}"
        raise InputError(cause) from None


def _address_in(path: Path) -> str:
    try:
        return str(json.loads(path.read_bytes())["address"])
    except (ValueError, KeyError, TypeError):
        raise InputError("not a Dask scheduler file", path) from None

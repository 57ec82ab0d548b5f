"""One run at a time in a folder, and no lock left behind by a run that died."""

import errno
import fcntl
import os
import random
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from finedeme.errors import InputError

LEASE_SECONDS = 120
_BUSY = "another finedeme run is using this folder"


class _BusyError(InputError):
    pass


@contextmanager
def in_turn(state: Path, folder: Path, waiting: Callable[[], None]) -> Iterator[None]:
    """As `locked`, but if another run holds it, call `waiting` and wait."""
    with ExitStack() as held:
        for attempt in count():
            with suppress(_BusyError):
                held.enter_context(locked(state, folder))
                break
            if not attempt:
                waiting()
            time.sleep(random.uniform(0.1, 0.5))  # two that ask for a lease together both give way
        yield


@contextmanager
def locked(state: Path, folder: Path) -> Iterator[None]:
    """Hold `folder`, whose hidden part is `state`."""
    try:
        state.mkdir(parents=True, exist_ok=True)
        file = (state / "lock").open("ab")
    except (FileExistsError, NotADirectoryError):
        raise InputError("is a file, or lies under one; -o names a folder", folder) from None
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", folder) from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # freed however its holder dies
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                raise _BusyError(_BUSY, folder) from None
        else:
            yield
            return
    with _leased(state, folder):
        yield


@contextmanager
def _leased(state: Path, folder: Path) -> Iterator[None]:
    """For file systems without `flock`: a file named for its process, which keeps it fresh.

    Each run makes its file before it looks for others, so two cannot both go ahead.
    """
    mine = state / f"lease.{os.getpid()}.{threading.get_ident()}.{socket.gethostname()}"
    try:
        mine.touch(exist_ok=False)
    except FileExistsError:
        if mine in _held:
            raise _BusyError(_BUSY, folder) from None
    _held.add(mine)
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(LEASE_SECONDS / 10):
            with suppress(OSError):
                os.utime(mine)

    try:
        for other in set(state.glob("lease.*")) - {mine}:
            _, process, _, host = other.name.split(".", 3)
            if _alive(other, int(process), host):
                cause = f"{_BUSY} (process {process} on {host})"
                raise _BusyError(f"{cause}; if it has died, try again in {LEASE_SECONDS} s", folder)
            other.unlink(missing_ok=True)
        threading.Thread(target=renew, daemon=True).start()
        yield
    finally:
        finished.set()
        _held.remove(mine)
        mine.unlink(missing_ok=True)


_held: set[Path] = set()


def _alive(lease: Path, process: int, host: str) -> bool:
    try:
        if host == socket.gethostname():
            with suppress(PermissionError):  # another user's process
                os.kill(process, 0)
        return time.time() - lease.stat().st_mtime < LEASE_SECONDS
    except (ProcessLookupError, FileNotFoundError):
        return False

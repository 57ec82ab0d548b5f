"""Setting up a runtime, and checking that the machine can hold the job."""

import logging
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from finedeme.errors import InputError
from finedeme.runtime import Runtime, usable_cores

_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class _Relay(logging.Handler):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__()
        self.runtime = runtime

    def emit(self, record: logging.LogRecord) -> None:
        self.runtime.say(record.getMessage())


@contextmanager
def session(options: Mapping[str, Any]) -> Iterator[Runtime]:
    threads, quiet = options.get("threads", usable_cores()), options.get("quiet", False)
    if threads < 1:
        raise InputError(f"--threads must be at least 1, not {threads}")
    place: AbstractContextManager[Runtime] = nullcontext(Runtime(threads, quiet))
    if "scheduler" in options:
        from finedeme.remote import connect

        place = connect(options["scheduler"], threads, quiet)
    # The order in which BLAS adds depends on its threads, and results must not.
    with place as runtime, threadpool_limits(1):
        logger, relay = logging.getLogger("finedeme"), _Relay(runtime)
        logger.setLevel(logging.INFO)
        logger.addHandler(relay)
        try:
            yield runtime
        finally:
            logger.removeHandler(relay)


def choose_seed(given: int | None, recorded: int | None = None) -> int:
    if given is not None and given < 0:
        raise InputError(f"--seed must be zero or more, not {given}")
    return int(next(s for s in (given, recorded, secrets.randbelow(2**31)) if s is not None))


def machine_memory() -> int:
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # no container, or no limit on it
            sizes.append(int(Path(path).read_text()))
    return min(sizes)


def check_room(memory: int, disk: int = 0, folder: Path | None = None) -> None:
    """Refuse a job that needs more bytes than there are."""
    if memory > (available := machine_memory()):
        raise InputError(
            f"this job needs about {memory / 2**30:.1f} GiB of memory, and the machine has "
            f"{available / 2**30:.1f}; use a larger one, or fewer samples (--ids)"
        )
    if folder is not None:
        existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
        if disk > (free := shutil.disk_usage(existing).free):
            cause = f"the results need {disk / 2**20:,.0f} MiB, and {free / 2**20:,.0f} are free"
            raise InputError(cause, folder)

"""Setting up a runtime for one call."""

import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from threadpoolctl import threadpool_limits

from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime, usable_cores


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
        from finedeme.execution.dask import connect

        place = connect(options["scheduler"], threads, quiet)
    # The order in which BLAS adds depends on its threads, and results must not.
    with place as runtime, threadpool_limits(1):
        logger, relay = logging.getLogger("finedeme"), _Relay(runtime)
        logger.setLevel(logging.INFO)
        logger.propagate = False  # some libraries give the root logger a handler on import
        logger.addHandler(relay)
        try:
            yield runtime
        finally:
            logger.removeHandler(relay)


def choose_seed(given: int | None, recorded: int | None = None) -> int:
    if given is not None and given < 0:
        raise InputError(f"--seed must be zero or more, not {given}")
    return int(next(s for s in (given, recorded, secrets.randbelow(2**31)) if s is not None))

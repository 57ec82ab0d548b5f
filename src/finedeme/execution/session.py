"""Setting up a runtime for one call, and leaving the process as it was found."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from threadpoolctl import threadpool_limits

from finedeme.execution.resources import usable_cores
from finedeme.execution.runtime import Runtime
from finedeme.options.running import Computing


class _Relay(logging.Handler):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__()
        self.runtime = runtime

    def emit(self, record: logging.LogRecord) -> None:
        self.runtime.say(record.getMessage())


@contextmanager
def _relayed(runtime: Runtime) -> Iterator[None]:
    """Show what code without a runtime logs, such as the notice that kernels are compiling."""
    logger, relay = logging.getLogger("finedeme"), _Relay(runtime)
    level, propagate = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.propagate = False  # some libraries give the root logger a handler on import
    logger.addHandler(relay)
    try:
        yield
    finally:
        logger.removeHandler(relay)
        logger.setLevel(level)
        logger.propagate = propagate


@contextmanager
def session(options: Computing) -> Iterator[Runtime]:
    threads = options.threads or usable_cores()
    place: AbstractContextManager[Runtime] = nullcontext(Runtime(threads, options.quiet))
    if (scheduler := getattr(options, "scheduler", None)) is not None:
        from finedeme.execution.dask import connect

        place = connect(scheduler, threads, options.quiet)
    # The order in which BLAS adds depends on its threads, and results must not. SciPy has a BLAS
    # of its own, which must be loaded if it is to be limited.
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        import scipy.linalg  # noqa: F401
    with place as runtime, threadpool_limits(1), _relayed(runtime):
        yield runtime

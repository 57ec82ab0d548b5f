"""The one place that sets Numba's options. Only modules of kernels import it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; infinities and NaN keep their meaning.
VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Compile on first call, without the GIL, and cache wherever a folder is writable."""

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # no writable cache folder: compile in each process
            dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return decorate


kernel = compiled()
vector_kernel = compiled(fastmath=VECTOR_MATH)

"""The one place that sets Numba's options. Only modules of kernels import it."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler, event
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; infinities and NaN keep their meaning.
VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _FirstUse(event.Listener):
    """Explains the wait, once. Numba sends this event only when it finds nothing cached."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("finedeme"):
            self.told = True
            logging.getLogger("finedeme").info(
                "Compiling kernels on first use (under a minute; later runs reuse them)."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstUse())


class _HelperCode(codegen.JITCodeLibrary):
    """Every kernel takes in a copy of its helpers, and optimises that. Numba would also optimise
    each helper by itself, and make machine code of it that is never run."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps the copy that callers take
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _Compiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        if state.flags.no_cpython_wrapper:  # only other kernels can call it
            state.library = _HelperCode(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
        return super().define_pipelines()


@cache
def _digest_of_sources() -> bytes:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


def _keep_compiled(dispatcher: Any) -> None:
    """Numba checks only a kernel's own file, so a callee fixed by an upgrade would stay stale."""
    dispatcher.enable_caching()
    dispatcher._cache._cache_file._source_stamp = _digest_of_sources()
    # A full disk under the cache costs another compilation, and must not cost the run.
    dispatcher._cache._guard_against_spurious_io_errors = partial(suppress, OSError)


def _load(cache: Any, signature: Any, context: Any) -> Any:
    """Numba would first import its whole compiler, and SciPy's linear algebra, in every process.

    Machine code needs only the allocator.
    """
    rtsys.initialize(context)
    with suppress(OSError):
        return cache._load_overload(signature, context)


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Compile on first call, without the GIL, and cache wherever a folder is writable."""

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(pipeline_class=_Compiler, **(_OPTIONS | options))(function)
        with suppress(RuntimeError):  # no writable cache folder: compile in each process
            _keep_compiled(dispatcher)
            dispatcher._cache.load_overload = partial(_load, dispatcher._cache)
        return cast(Function, dispatcher)

    return decorate


kernel = compiled()
vector_kernel = compiled(fastmath=VECTOR_MATH)

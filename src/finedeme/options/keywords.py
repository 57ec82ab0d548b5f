"""Turning a group of options into the keywords of a public function."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import fields
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from finedeme.options.declare import FilePath, Options, help_of

Keywords = ParamSpec("Keywords")
Group = TypeVar("Group", bound=Options)
First = TypeVar("First", contravariant=True)
Second = TypeVar("Second")
Third = TypeVar("Third")
Value = TypeVar("Value", covariant=True)


class _WithOptionalFolder(Protocol[First, Keywords, Value]):
    def __call__(
        self,
        data: First,
        /,
        out: FilePath | None = None,
        *args: Keywords.args,
        **kwargs: Keywords.kwargs,
    ) -> Value: ...


class keywords(Generic[Keywords, Group]):
    """Decorates a function whose last parameter is a group of options.

    Callers give the group's fields as keywords instead. These appear in the function's signature
    and docstring, and type checkers see them. A keyword of None takes its default.
    """

    def __init__(self, group: Callable[Keywords, Group]) -> None:
        self.group: Any = group

    @overload
    def __call__(
        self, function: Callable[[First, FilePath | None, Group], Value]
    ) -> _WithOptionalFolder[First, Keywords, Value]: ...
    @overload
    def __call__(
        self, function: Callable[[First, Second, Group], Value]
    ) -> Callable[Concatenate[First, Second, Keywords], Value]: ...
    @overload
    def __call__(
        self, function: Callable[[First, Second, Third, Group], Value]
    ) -> Callable[Concatenate[First, Second, Third, Keywords], Value]: ...

    def __call__(self, function: Callable[..., Any]) -> Any:
        inner, options = inspect.signature(function), fields(self.group)
        *own, _ = inner.parameters.values()
        if own[-1].annotation == FilePath | None:
            own[-1] = own[-1].replace(default=None)
        signature = inner.replace(
            parameters=[*own, *inspect.signature(self.group).parameters.values()]
        )

        @functools.wraps(function)
        def public(*args: Any, **kwargs: Any) -> Any:
            given = signature.bind(*args, **kwargs).arguments
            data = [given.pop(each.name, None) for each in own]
            return function(*data, self.group(**{k: v for k, v in given.items() if v is not None}))

        public.__signature__ = signature  # type: ignore[attr-defined]
        public.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()}
        public.__annotations__["return"] = signature.return_annotation
        lines = (f"{each.name}: {help_of(each)}" for each in options)
        listed = (
            textwrap.fill(x, 96, initial_indent="    ", subsequent_indent=" " * 8) for x in lines
        )
        public.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Keywords:", *listed])
        return public

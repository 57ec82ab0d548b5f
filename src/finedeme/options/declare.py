"""How an option is declared, and the types that several groups share."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard, get_args

from finedeme.errors import InputError

if TYPE_CHECKING:
    from finedeme.data.arrays import Array


class ArrayLike(Protocol):
    def __array__(self) -> "Array": ...


FilePath: TypeAlias = str | os.PathLike[str]
Groups: TypeAlias = FilePath | Mapping[str, Any] | Sequence[Any] | ArrayLike
"""Each sample's group: a file, a mapping from names, or a sequence in the samples' order."""


@dataclass(frozen=True)
class About:
    help: str
    """For `--help` and the docstrings. A default other than None, False or () is added to it."""
    flags: tuple[str, ...] | None = None
    """By default the keyword, with hyphens. With no flags, it is a keyword of Python alone."""
    metavar: str | None = None
    least: float | None = None
    above: float | None = None
    most: float | None = None
    below: float | None = None


def option(default: Any, help: str, **about: Any) -> Any:
    """A field of a group of options. The keywords are those of `About`."""
    return field(default=default, metadata={"about": About(help, **about)})


def flags_of(option: Field[Any]) -> tuple[str, ...]:
    flags = option.metadata["about"].flags
    return (f"--{option.name.replace('_', '-')}",) if flags is None else flags


def help_of(option: Field[Any]) -> str:
    text = str(option.metadata["about"].help)
    if not option.default or "[default" in text:
        return text
    parts = option.default if isinstance(option.default, tuple) else [option.default]
    shown = (f"{part:g}" if isinstance(part, float) else str(part) for part in parts)
    return f"{text}  [default: {' '.join(shown)}]"


def takes_files(option: Field[Any]) -> bool:
    return os.PathLike[str] in get_args(option.type)


def is_path(value: Any) -> TypeGuard[FilePath]:
    return isinstance(value, str | os.PathLike)


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """A group of options. A command takes several groups, by inheriting from them.

    A group that adds checks in `__post_init__` must call its parent's too.
    """

    def __post_init__(self) -> None:
        for each in fields(self):
            value, about = getattr(self, each.name), each.metadata["about"]
            bounds = {
                "at least": (about.least, lambda x, bound: x >= bound),
                "above": (about.above, lambda x, bound: x > bound),
                "at most": (about.most, lambda x, bound: x <= bound),
                "below": (about.below, lambda x, bound: x < bound),
            }
            bounds = {words: pair for words, pair in bounds.items() if pair[0] is not None}
            if value is None or not bounds:
                continue
            endless = math.isinf(value) and about.most is None
            if endless or not all(holds(value, bound) for bound, holds in bounds.values()):
                wanted = " and ".join(f"{words} {pair[0]:g}" for words, pair in bounds.items())
                wanted = wanted.replace(" and at most inf", "")
                raise InputError(f"{flags_of(each)[-1]} must be {wanted}, not {value}")

    def values_of(self, group: type["Options"]) -> dict[str, Any]:
        """A group's values by keyword, with every file as a `Path`."""
        values = {}
        for each in fields(group):
            value = getattr(self, each.name)
            if takes_files(each) and is_path(value):
                value = Path(value)
            elif Sequence[FilePath] in get_args(each.type):
                value = [Path(item) for item in value]
            values[each.name] = value
        return values

    def files_of(self, *groups: type["Options"]) -> list[Path]:
        values = [value for group in groups for value in self.values_of(group).values()]
        items = [
            item for value in values for item in (value if isinstance(value, list) else [value])
        ]
        return [item for item in items if isinstance(item, Path)]

    def given(self, *groups: type["Options"]) -> list[Field[Any]]:
        """The options of these groups that are not at their defaults."""
        chosen = ((each, getattr(self, each.name)) for group in groups for each in fields(group))
        return [
            each
            for each, value in chosen
            if hasattr(value, "__array__") or (value != each.default and value != [])
        ]

"""Flags, made from the options that `finedeme.options` declares."""

import csv
import inspect
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, get_args, get_origin

import click
from click import option

from finedeme.options.declare import FilePath, Options, flags_of, help_of, takes_files

# The readers check paths, so that their messages are the same from Python.
PATH = click.Path(path_type=Path, readable=False)
COUNT = click.IntRange(min=1)

inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)


def file(*names: str, help: str, **more: Any) -> Callable[[Any], Any]:
    return option(*names, type=PATH, metavar="FILE", help=help, **more)


def folder(help: str = "The result folder.", **more: Any) -> Callable[[Any], Any]:
    return option("-o", "--out", type=PATH, metavar="DIR", help=help, **more)


def flag(*names: str, help: str) -> Callable[[Any], Any]:
    return option(*names, is_flag=True, help=help)


out = folder(required=True)


def _split(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> list[str]:
    rows = csv.reader(texts, skipinitialspace=True)
    return [cell.strip() for row in rows for cell in row if cell.strip()]


def _parsing(declared: Field[Any]) -> dict[str, Any]:
    """How a flag's words become the option's type."""
    kinds = (declared.type, *get_args(declared.type))
    if declared.type is bool:
        return {"is_flag": True}
    if get_origin(declared.type) is tuple:
        return {"type": get_args(declared.type)}
    if takes_files(declared):
        return {"type": PATH, "metavar": "FILE", "multiple": Sequence[FilePath] in kinds}
    if Sequence[str] in kinds:
        listed = "," in (declared.metadata["about"].metavar or "")
        return {"multiple": True, "callback": _split if listed else None}
    return {"type": next((kind for kind in (float, int) if kind in kinds), str)}


def _section(group: type[Options], declared: Field[Any]) -> str:
    """The heading in `--help`: the name of the module that declares the option."""
    home = next(part for part in group.__mro__ if declared.name in inspect.get_annotations(part))
    return home.__module__.rpartition(".")[2].capitalize()


class Command(click.Command):
    """Lists its options by stage."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "") or "Options", []).append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def flags(group: type[Options], *only: str) -> Callable[[Any], Any]:
    """A flag for each option of the group, or for those named. One that is not given is None."""

    def decorate(command: Any) -> Any:
        for declared in reversed(fields(group)):
            if flags_of(declared) and (not only or declared.name in only):
                parsing = _parsing(declared)
                parsing["metavar"] = declared.metadata["about"].metavar or parsing.get("metavar")
                add = option(*flags_of(declared), declared.name, help=help_of(declared), **parsing)
                command = add(command)
                command.__click_params__[-1].section = "" if only else _section(group, declared)
        return command

    return decorate

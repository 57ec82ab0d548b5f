"""What the older programs' commands share. A flag that has no translation is an error."""

from typing import Any

import click

from finedeme.errors import InputError

WHOLE = click.IntRange(min=0)
# Flags that click would take for a supported one with its value attached.
_LOOKALIKES = ("-ip", "-im", "-foldU", "-Rg", "-Rt")


def unsupported(command: str, what: str) -> InputError:
    return InputError(f"{what} is not supported; `finedeme {command} --help` lists what is")


class Strict(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if refused := [word for word in args if word in _LOOKALIKES]:
            raise unsupported(str(self.name), refused[0])
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise unsupported(str(self.name), error.option_name) from None


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}

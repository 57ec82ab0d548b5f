"""How a command ends: its last lines and its exit status."""

import sys
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from finedeme.workflow.result import Result

FAILED, BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 1, 2, 3, 130


def fail(message: str, status: int) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)


def tell(message: str, quiet: bool) -> None:
    if not quiet:
        click.echo(message, err=True)


def conclude(result: "Result", place: object, quiet: bool) -> None:
    from finedeme.workflow.outcome import headline

    if result.converged:
        tell(f"{headline(result)} See {place}", quiet)
        return
    why = "Interrupted" if result.interrupted else "The time allowed (--max-time) ran out"
    more = " The same command goes on from here." if result.folder else ""
    click.echo(f"{why}. Provisional: {headline(result)} See {place}.{more}", err=True)
    sys.exit(INTERRUPTED if result.interrupted else NOT_CONVERGED)

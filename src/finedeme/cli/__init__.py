"""The command line: a thin layer on the Python API, which each command imports when it runs."""

import atexit
import gc
import os
from typing import Any

import click

from finedeme.cli import ancestry, chromopainter, commands, finestructure
from finedeme.cli.outcome import BAD_INPUT, FAILED, INTERRUPTED, fail
from finedeme.errors import InputError
from finedeme.version import __version__

_OLD_STYLE = [finestructure.fs, chromopainter.cp, chromopainter.combine]


class _Main(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # Set before NumPy loads: we bring our own threads, and idle ones of BLAS's cost CPU time.
        for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ[variable] = "1"
        # Searching the objects of Numba and SciPy for cycles would take a fifth of a small run.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except InputError as error:
            fail(str(error), BAD_INPUT)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            fail(f"{error}. {_what_is_left(ctx)}", FAILED)
        except MemoryError:
            fail(f"out of memory. {_what_is_left(ctx)}", FAILED)
        except KeyboardInterrupt:
            fail(f"interrupted. {_what_is_left(ctx)}", INTERRUPTED)


def _what_is_left(ctx: click.Context) -> str:
    if ctx.invoked_subcommand in [command.name for command in _OLD_STYLE]:
        return "Any earlier output is as it was."
    return "Finished work is kept; give the same command again to resume."


@click.group(
    cls=_Main,
    commands=[*commands.ALL, *ancestry.ALL, *_OLD_STYLE],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="finedeme")
def main() -> None:
    """Find fine-scale population structure, by chromosome painting and the fineSTRUCTURE model.

    Start with `finedeme run data.vcf.gz -o results`, or try `finedeme demo`.

    Exit status: 0 done; 2 bad input; 3 the chains did not agree (results are written, and marked).
    """

"""The flags of `finestructure`, translated."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click import option

from finedeme.cli import options
from finedeme.cli.old_style import WHOLE, Strict, given, unsupported
from finedeme.cli.options import COUNT, PATH, file, flag
from finedeme.cli.outcome import conclude
from finedeme.errors import InputError
from finedeme.options.commands import Cluster
from finedeme.version import __version__

EXTRACTS = ("X", "X2", "meancoincidence", "maxstate", "popidfile")


def _expand(word: str, choices: Sequence[str], what: str) -> str:
    """The choice that `word` is, or is the start of."""
    fits = [choice for choice in choices if choice.lower() == word.lower()]
    fits = fits or [choice for choice in choices if choice.lower().startswith(word.lower())]
    if len(fits) != 1:
        raise unsupported("fs", f"{what} {word}")
    return fits[0]


def _priors(text: str | None) -> dict[str, Any]:
    """`-b`: the shapes of F and delta, then their scales. A negative shape is a fixed value."""
    if text is None:
        return {}
    try:
        shape_f, shape_delta, scale_f, scale_delta = map(float, text.split(","))
    except ValueError:
        raise InputError(f"-b takes four numbers, as in 2,2,0.01,0.01, not {text!r}") from None
    priors: dict[str, Any] = {}
    for name, shape, scale in (("f", shape_f, scale_f), ("delta", shape_delta, scale_delta)):
        priors |= {name: -shape} if shape < 0 else {f"{name}_prior": (shape, scale)}
    return priors


@click.command(cls=Strict, short_help="finestructure's flags and files.")
@click.argument("files", metavar="MATRIX [STATE.xml] OUTPUT", nargs=-1, type=PATH)
@option("-m", "method", default="oMCMC", help="oMCMC (the default), MCMCwithTree or Tree.")
@option("-x", "burn_in", type=WHOLE, help="The least burn-in: chains run until they agree.")
@option(
    "-y", "length", type=COUNT, default=1000, help="-y / -z draws are written.  [default: 1000]"
)
@option("-z", "skip", type=COUNT, default=1, help="[default: 1]")
@option("-s", "seed", type=WHOLE, help="The seed.")
@option("-c", "c", type=float, help="The variance inflation.  [default: the matrix's #Cfactor]")
@option("-a", "alpha", type=float, help="The Dirichlet process's concentration.  [default: 1]")
@option("-b", "priors", help="The priors of F and delta.  [default: 2,2,0.01,0.01]")
@option("-B", "beta", default="4", help="Only 4, the F model.")
@file("-F", "force", help="A force file of super-individuals and continents.")
@option("-I", "initial", help="Start from this many populations, n, or l (by name).")
@flag("-K", "fix_k", help="Keep the number of populations of -I or of STATE.xml.")
@flag("-R", "reference", help="The columns are donor groups.")
@flag("-X", "row_names", help="The rows are named (recognised without it).")
@flag("-Y", "column_names", help="The columns are named (recognised without it).")
@option(
    "-T",
    "state",
    type=int,
    help="The tree's populations: 1, maximum concordance; 2 or 3, the best found, which with "
    "-x 0 is the best draw.  [default: 3]",
)
@option("-k", "ordering", type=click.IntRange(0, 2), help="The order of merges is always kept.")
@option("-t", "comparisons", type=WHOLE, help="Every merge is always compared.")
@option("-e", "extract", help=f"Extract one of {', '.join(EXTRACTS)} from STATE.xml.")
@flag("-v", "verbose", help="Progress is shown without it.")
@click.version_option(__version__, "-V", prog_name="finedeme")
@options.flags(Cluster, "max_time", "threads", "quiet")
def fs(files: tuple[Path, ...], **flags: Any) -> None:
    """Stands in for `finestructure` and `fs fs`.

    \b
      finedeme fs -x 100000 -y 100000 -z 1000 data.chunkcounts.out mcmc.xml
      finedeme fs -m T data.chunkcounts.out mcmc.xml tree.xml
      finedeme fs -e meancoincidence data.chunkcounts.out mcmc.xml coincidence.csv
    """
    from finedeme.compat import finestructure
    from finedeme.compat.outputs import check_not_data, check_output

    method = _expand(flags["method"], ("oMCMC", "MCMCwithTree", "Tree"), "-m")
    extract = flags["extract"] and _expand(flags["extract"], EXTRACTS, "-e")
    if flags["beta"].lower() not in ("4", "o"):
        raise unsupported("fs", f"-B {flags['beta']}")
    if flags["state"] not in (None, 1, 2, 3):
        raise unsupported("fs", f"-T {flags['state']}")
    sampling = not extract and method != "Tree"
    if len(files) not in ((2, 3) if sampling else (3,)):
        raise InputError(f"expected MATRIX {'[STATE.xml]' if sampling else 'STATE.xml'} OUTPUT")
    if not sampling and (flags["fix_k"] or flags["initial"]):
        raise unsupported("fs", "-K or -I with -m T or -e")
    if sampling and flags["state"] == 1:
        raise unsupported("fs", "-T 1 without -m T")
    data, *states, out = files
    check_output(out, [data, *states, *filter(None, [flags["force"]])])
    check_not_data(out, xml=not extract)
    names = ("seed", "c", "alpha", "force", "max_time", "threads", "quiet")
    chosen = given(**{name: flags[name] for name in names}) | _priors(flags["priors"])
    matrix = finestructure.read_data(data, flags["reference"])

    if extract:
        finestructure.extract(extract, matrix, states[0], out, chosen)
    elif not sampling:
        best = "best draw" if flags["burn_in"] == 0 else "search"
        estimate: Any = "concordant" if flags["state"] == 1 else best
        finestructure.tree(matrix, data, states[0], out, chosen, estimate)
    else:
        if states and flags["initial"]:
            raise InputError("-I and STATE.xml both give the start; give one")
        if states or flags["initial"] or flags["fix_k"]:
            initial = states[0] if states else flags["initial"] or "1"
            start = finestructure.initial_state(matrix, initial, chosen)
            chosen |= given(start=start, fixed_k=int(start.max()) + 1 if flags["fix_k"] else None)
        result = finestructure.sample(
            matrix,
            data,
            out,
            chosen | given(min_steps=flags["burn_in"]),
            total=max(flags["length"] // flags["skip"], 1),
            skip=flags["skip"],
            with_tree=method == "MCMCwithTree",
        )
        conclude(result, out, flags["quiet"])

"""The older programs' flags, translated. A flag that has no translation is an error."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click import option

from finedeme.cli import options
from finedeme.cli.options import COUNT, PATH, file, flag
from finedeme.cli.outcome import conclude, tell
from finedeme.errors import InputError
from finedeme.version import __version__

EXTRACTS = ("X", "X2", "meancoincidence", "maxstate", "popidfile")
_WHOLE = click.IntRange(min=0)
# Flags that click would take for a supported one with its value attached.
_LOOKALIKES = ("-ip", "-im", "-foldU", "-Rg", "-Rt")


def _unsupported(command: str, what: str) -> InputError:
    return InputError(f"{what} is not supported; `finedeme {command} --help` lists what is")


class _Strict(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if refused := [word for word in args if word in _LOOKALIKES]:
            raise _unsupported(str(self.name), refused[0])
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise _unsupported(str(self.name), error.option_name) from None


def _set(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _expand(word: str, choices: Sequence[str], what: str) -> str:
    """The choice that `word` is, or is the start of."""
    fits = [choice for choice in choices if choice.lower() == word.lower()]
    fits = fits or [choice for choice in choices if choice.lower().startswith(word.lower())]
    if len(fits) != 1:
        raise _unsupported("fs", f"{what} {word}")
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


def _check_output(out: Path, inputs: Sequence[Path | None], *, root: bool = False) -> None:
    from finedeme.workflow.folder import check_output_file

    check_output_file(Path(f"{out}.chunkcounts.out") if root else out, [p for p in inputs if p])


@click.command(cls=_Strict, short_help="finestructure's flags and files.")
@click.argument("files", metavar="MATRIX [STATE.xml] OUTPUT", nargs=-1, type=PATH)
@option("-m", "method", default="oMCMC", help="oMCMC (the default), MCMCwithTree or Tree.")
@option("-x", "burn_in", type=_WHOLE, help="The least burn-in: chains run until they agree.")
@option(
    "-y", "length", type=COUNT, default=1000, help="-y / -z draws are written.  [default: 1000]"
)
@option("-z", "skip", type=COUNT, default=1, help="[default: 1]")
@option("-s", "seed", type=_WHOLE, help="The seed.")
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
@option("-t", "comparisons", type=_WHOLE, help="Every merge is always compared.")
@option("-e", "extract", help=f"Extract one of {', '.join(EXTRACTS)} from STATE.xml.")
@flag("-v", "verbose", help="Progress is shown without it.")
@click.version_option(__version__, "-V", prog_name="finedeme")
@options.together(options.max_time, options.threads, options.quiet)
def fs(files: tuple[Path, ...], **flags: Any) -> None:
    """Stands in for `finestructure` and `fs fs`.

    \b
      finedeme fs -x 100000 -y 100000 -z 1000 data.chunkcounts.out mcmc.xml
      finedeme fs -m T data.chunkcounts.out mcmc.xml tree.xml
      finedeme fs -e meancoincidence data.chunkcounts.out mcmc.xml coincidence.csv
    """
    from finedeme.compat import finestructure

    method = _expand(flags["method"], ("oMCMC", "MCMCwithTree", "Tree"), "-m")
    extract = flags["extract"] and _expand(flags["extract"], EXTRACTS, "-e")
    if flags["beta"].lower() not in ("4", "o"):
        raise _unsupported("fs", f"-B {flags['beta']}")
    if flags["state"] not in (None, 1, 2, 3):
        raise _unsupported("fs", f"-T {flags['state']}")
    sampling = not extract and method != "Tree"
    if len(files) not in ((2, 3) if sampling else (3,)):
        raise InputError(f"expected MATRIX {'[STATE.xml]' if sampling else 'STATE.xml'} OUTPUT")
    if not sampling and (flags["fix_k"] or flags["initial"]):
        raise _unsupported("fs", "-K or -I with -m T or -e")
    if sampling and flags["state"] == 1:
        raise _unsupported("fs", "-T 1 without -m T")
    data, *states, out = files
    _check_output(out, [data, *states, flags["force"]])
    names = ("seed", "c", "alpha", "force", "max_time", "threads", "quiet")
    chosen = _set(**{name: flags[name] for name in names}) | _priors(flags["priors"])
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
            chosen |= _set(start=start, fixed_k=int(start.max()) + 1 if flags["fix_k"] else None)
        result = finestructure.sample(
            matrix,
            data,
            out,
            chosen | _set(min_steps=flags["burn_in"]),
            total=max(flags["length"] // flags["skip"], 1),
            skip=flags["skip"],
            with_tree=method == "MCMCwithTree",
        )
        conclude(result, out, flags["quiet"])


@click.command(cls=_Strict, short_help="ChromoPainter's flags and files.")
@file("-g", "genotypes", required=True, help="A phase file, or any other phased genotypes.")
@file("-r", "recombination", help="Its recombfile, or any other map.")
@file("-t", "ids", help="The samples' names, populations and 1 or 0 for include.")
@option("-a", "span", type=(_WHOLE, _WHOLE), help="Paint these from all others; 0 0 for everyone.")
@file("-f", "panel", help="Paint the R populations from the D ones; may be followed by FIRST LAST.")
@click.argument("among", metavar="[FIRST LAST]", nargs=-1, type=_WHOLE)
@option("-n", "ne", type=float, help="Ne.  [default: 400,000 / donor haplotypes]")
@option("-M", "mu", type=float, help="The mutation rate.  [default: Li and Stephens's]")
@option("-k", "region_chunks", type=float, default=100.0, help="Chunks a region.  [default: 100]")
@option("-i", "steps", type=_WHOLE, default=0, help="Above 0: fit -in and -iM to convergence.")
@flag("-in", "fit_ne", help="Fit Ne.")
@flag("-iM", "fit_mu", help="Fit the mutation rate.")
@flag("-j", "haploid", help="The samples are haploid.")
@flag("-u", "unlinked", help="Use the unlinked model.")
@flag("-fold", "fold", help="Painting is always folded.")
@option("-s", "samples", type=_WHOLE, default=0, help="Only 0: no paintings are sampled.")
@option("-o", "out", type=PATH, metavar="ROOT", help="The start of the outputs' names.")
@options.together(options.seed, options.threads, options.quiet)
def cp(genotypes: Path, among: tuple[int, ...], panel: Path | None, **flags: Any) -> None:
    """Stands in for ChromoPainter and `fs cp`. `finedeme combine` adds up its output.

    \b
      finedeme cp -g chr1.phase -r chr1.recombfile -t samples.ids -a 0 0 -o chr1
    """
    from finedeme.compat.chromopainter import paint_part

    if flags["samples"]:
        raise _unsupported("cp", "-s above 0")
    if (flags["span"] is None) == (panel is None):
        raise InputError("give either -a FIRST LAST or -f FILE")
    if len(among) not in ((0, 2) if panel else (0,)):
        raise InputError(f"unexpected argument {among[-1]}")
    if (flags["recombination"] is None) != flags["unlinked"]:
        raise InputError("give either -r FILE or -u")
    out = flags["out"] or genotypes
    _check_output(out, [], root=True)
    names = ("ids", "ne", "mu", "region_chunks", "unlinked", "threads", "quiet")
    chosen = _set(maps=flags["recombination"], ploidy=1 if flags["haploid"] else None)
    paint_part(
        genotypes,
        out,
        chosen | _set(**{name: flags[name] for name in names}),
        span=flags["span"] or among or (0, 0),
        panel=panel,
        fit=[name for name in ("ne", "mu") if flags["steps"] and flags[f"fit_{name}"]],
    )
    tell(f"Wrote {out}.chunkcounts.out", flags["quiet"])


@click.command(cls=_Strict, short_help="ChromoCombine's flags and files.")
@click.argument("inputs", metavar="ROOT...", nargs=-1, required=True, type=PATH)
@option("-o", "out", type=PATH, metavar="ROOT", default="output", help="[default: output]")
@flag("-d", "folders", help="The inputs are folders; add up every root in them.")
@flag("-l", "no_lengths", help="Leave out the chunk lengths.")
@flag("-m", "no_mutations", help="Mutation matrices are always left out.")
@options.quiet
def combine(inputs: tuple[Path, ...], out: Path, folders: bool, **flags: Any) -> None:
    """Stands in for ChromoCombine and `fs combine`: adds up paintings, and works out c.

    \b
      finedeme combine -o all chr1 chr2
    """
    from finedeme.compat import chromopainter

    _check_output(out, [], root=True)
    roots = chromopainter.find_roots(inputs, out, folders=folders)
    c = chromopainter.combine(roots, out, lengths=not flags["no_lengths"])
    tell(f"Wrote {out}.chunkcounts.out from {len(roots)} parts; c = {c:.6g}", flags["quiet"])


ALL = [fs, cp, combine]

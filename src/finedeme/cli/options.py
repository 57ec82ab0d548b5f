"""Each option, declared once. One left unset is None, and takes the Python API's default."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import option

# The readers check paths, so that their messages are the same from Python.
PATH = click.Path(path_type=Path, readable=False)
COUNT = click.IntRange(min=1)


def together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for add in reversed(options):
            command = add(command)
        return command

    return decorate


def file(*names: str, help: str, **more: Any) -> Callable[[Any], Any]:
    return option(*names, type=PATH, metavar="FILE", help=help, **more)


def folder(help: str = "The result folder.", **more: Any) -> Callable[[Any], Any]:
    return option("-o", "--out", type=PATH, metavar="DIR", help=help, **more)


def flag(*names: str, help: str) -> Callable[[Any], Any]:
    return option(*names, is_flag=True, help=help)


def _prior(name: str, of: str) -> Callable[[Any], Any]:
    help = f"The gamma prior of {of}.  [default: 2 0.01]"
    return option(name, type=(float, float), metavar="SHAPE SCALE", help=help)


out = folder(required=True)
quiet = flag("-q", "--quiet", help="Print only errors.")
threads = option("--threads", type=COUNT, help="[default: the cores that this process may use]")
overwrite = flag("--overwrite", help="Replace a result made with other inputs or options.")
seed = option(
    "--seed",
    type=click.IntRange(min=0),
    help="[default: the one recorded in the folder, else a random one]",
)
scheduler = option(
    "--scheduler", metavar="ADDRESS", help="Work on a Dask cluster: its address or scheduler file."
)
max_time = option(
    "--max-time",
    type=float,
    metavar="SECONDS",
    help="Stop sampling after this long, even if the chains disagree (exit 3).  [default: 7200]",
)
running = together(seed, threads, quiet, overwrite)

ids = file(
    "--ids",
    help="The samples to use: a name a line, then optionally a population and 1 or 0 for include.",
)
labels = file(
    "--labels",
    help="Known groups (sample, group), only as colours and names; they never affect the result.",
)
c = option("--c", type=float, help="The variance inflation.  [default: the matrix's #Cfactor]")

painting = together(
    file("--map", "maps", multiple=True, help="A genetic map; repeatable.  [default: 1 cM/Mb]"),
    option("--format", help="vcf, haps, phase, bed or rad.  [default: recognised]"),
    flag("--unlinked", help="Use the unlinked model even for phased data."),
    option("--ploidy", type=COUNT, help="Of phase files and RAD tables.  [default: 2]"),
    option("--ne", type=float, help="The rate of switching donors, per Morgan.  [default: fitted]"),
    option("--mu", type=float, help="The chance that a copied allele differs.  [default: fitted]"),
    option(
        "--region-chunks",
        type=float,
        help="Chunks in each region that c is estimated from.  [default: chosen from the data]",
    ),
    file("--donors", help="Paint everyone from these groups (sample, group), not from each other."),
    flag("--drop-related", help="Keep one of each set of duplicates or first-degree relatives."),
)

posterior = together(
    c,
    option("--alpha", type=float, help="The Dirichlet process's concentration.  [default: 1]"),
    option("--f", type=float, help="Hold F, the drift between populations, fixed."),
    option("--delta", type=float, help="Hold delta, the excess copying within one, fixed."),
    _prior("--f-prior", "F"),
    _prior("--delta-prior", "delta"),
    flag("--uniform-prior", help="Make every partition equally likely beforehand."),
)

clustering = together(
    labels,
    file(
        "--start",
        help="Known groups (sample, group, or an XML state) as a starting point for one chain; "
        "it is free to leave them.",
    ),
    file(
        "--force",
        help="Known groups as fixed groups, never split: Name(a,b,c) a line. Nobody joins "
        "*Name(a,b,c), a continent, and it stays out of the tree.",
    ),
    option("--fixed-k", type=COUNT, help="Hold the number of populations fixed."),
    posterior,
    option("--chains", type=COUNT, help="Independent chains.  [default: 4]"),
    option(
        "--draws",
        type=COUNT,
        help="Draws kept per chain; raise it to add to a finished run.  [default: 500]",
    ),
    option(
        "--min-steps",
        type=click.IntRange(min=0),
        help="The least burn-in, in proposals per chain.  [default: until the chains agree]",
    ),
    max_time,
)

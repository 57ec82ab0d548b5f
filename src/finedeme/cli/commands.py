"""finedeme's own commands."""

import re
from pathlib import Path
from typing import Any

import click

import finedeme
from finedeme.cli import options
from finedeme.cli.options import PATH
from finedeme.cli.outcome import conclude, tell
from finedeme.options import commands
from finedeme.options.running import Writing


@click.command(
    cls=options.Command,
    short_help="Everything, from genotypes, RAD loci or a matrix to the report.",
)
@options.inputs
@options.out
@options.flags(commands.Run)
def run(inputs: tuple[Path, ...], out: Path, **chosen: Any) -> None:
    """Paint, cluster and report. No option but -o is needed.

    INPUT is genotypes (one file, or one a chromosome), RAD loci, a coancestry matrix, or the folder
    that `paint` wrote; --format lists the formats. A run that was stopped resumes when given again.
    """
    result = finedeme.run(inputs, out, **chosen)
    conclude(result, out if result.interrupted else out / "report.html", chosen["quiet"])


def _shard(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise click.BadParameter("expected I/N, such as 3/20")
    return int(found[1]), int(found[2])


def _painted(matrix: "finedeme.Coancestry", out: Path, quiet: bool) -> None:
    counts = out / f"coancestry.chunkcounts.{'mtx' if matrix.sparse else 'out'}"
    tell(f"{len(matrix.names):,} samples painted. See {counts}", quiet)


@click.command(cls=options.Command, short_help="Genotypes or RAD loci to a coancestry matrix.")
@options.inputs
@options.out
@click.option(
    "--shard",
    metavar="I/N",
    callback=_shard,
    help="Paint only part I of N, counted from 1, for `finedeme merge`.",
)
@options.flags(commands.Paint)
def paint(
    inputs: tuple[Path, ...], out: Path, shard: tuple[int, int] | None, **chosen: Any
) -> None:
    """Paint each sample as a mosaic of the others, and write the coancestry matrix.

    INPUT is genotypes (one file, or one a chromosome) or RAD loci; --format lists the formats.
    """
    if shard:
        tell(f"Wrote {finedeme.paint_shard(inputs, out, shard, **chosen)}", chosen["quiet"])
    else:
        _painted(finedeme.paint(inputs, out, **chosen), out, chosen["quiet"])


@click.command(
    cls=options.Command, short_help="Join the shards of `paint --shard` into one matrix."
)
@click.argument("shards", metavar="SHARDS...", nargs=-1, required=True, type=PATH)
@options.out
@options.flags(Writing)
def merge(shards: tuple[Path, ...], out: Path, **chosen: Any) -> None:
    """Join SHARDS, which are files or the folders that hold them."""
    _painted(finedeme.merge(shards, out, **chosen), out, chosen["quiet"])


@click.command(cls=options.Command, short_help="A coancestry matrix to populations and their tree.")
@click.argument("matrix", type=PATH)
@options.out
@options.flags(commands.Cluster)
def cluster(matrix: Path, out: Path, **chosen: Any) -> None:
    """Find the populations and their tree.

    MATRIX is the folder that `paint` wrote, whose divisions are each tested against shuffled
    genomes; or a chunkcounts file, plain or gzipped, which is clustered at one c. If its columns
    are donor groups, only its rows are clustered (reference mode).
    """
    conclude(finedeme.cluster(matrix, out, **chosen), out / "assignments.tsv", chosen["quiet"])


@click.command(cls=options.Command, short_help="Print the score of a partition.")
@click.argument("matrix", type=PATH)
@click.argument("assignments", type=PATH)
@options.flags(commands.Score)
def score(matrix: Path, assignments: Path, **chosen: Any) -> None:
    """Print the profile score or, with --f and --delta, the log posterior.

    ASSIGNMENTS is a table of sample and population, or a fineSTRUCTURE XML file.
    """
    click.echo(f"{finedeme.score(matrix, assignments, **chosen):.4f}")


@click.command(
    cls=options.Command, short_help="The report and figures, from a result folder or an old run."
)
@click.argument("source", metavar="DIR | MATRIX XML...", nargs=-1, required=True, type=PATH)
@options.folder("Where the report goes.  [default: DIR]")
@options.flags(commands.Report)
def report(source: tuple[Path, ...], **chosen: Any) -> None:
    """Write report.html, tables and figures, without computing the run again.

    \b
      finedeme report results --labels groups.tsv --k 5
      finedeme report old.chunkcounts.out old.mcmc.xml old.tree.xml -o results
    """
    tell(f"See {finedeme.report(source, **chosen)}", chosen["quiet"])


@click.command(cls=options.Command, short_help="`run` on a small bundled simulation.")
@options.folder(default="finedeme-demo", show_default=True)
@options.flags(Writing)
def demo(out: Path, **chosen: Any) -> None:
    """Simulate four demes, and run everything on their VCF."""
    from finedeme.workflow.demo import demo_inputs

    genotypes, labels = demo_inputs(out, overwrite=chosen["overwrite"])
    conclude(
        finedeme.run(genotypes, out, labels=labels, **chosen), out / "report.html", chosen["quiet"]
    )


ALL = [run, paint, cluster, score, report, demo, merge]

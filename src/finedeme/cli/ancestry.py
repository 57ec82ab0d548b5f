"""The commands that compare some samples with others whose populations are known."""

from pathlib import Path
from typing import Any

import click

import finedeme
from finedeme.cli import options
from finedeme.cli.options import PATH
from finedeme.cli.outcome import tell
from finedeme.options.ancestry import Assign, FindAncestry


@click.command(
    cls=options.Command,
    short_help="Proportions, local ancestry and dates, from a panel of sources.",
)
@options.inputs
@options.out
@options.flags(FindAncestry)
def ancestry(inputs: tuple[Path, ...], out: Path, **chosen: Any) -> None:
    """Find each target's share of each source and, if phased, its tracts and their date.

    INPUT holds the donors and the targets, in the same files or in separate ones that share sites.

    \b
      finedeme ancestry data.vcf.gz --donors panel.tsv -o ancestry
    """
    from finedeme.reporting.ancestry.findings import ancestry_headline

    found = finedeme.ancestry(inputs, out, **chosen)
    tell(f"{ancestry_headline(found)} See {out / 'ancestry.html'}", chosen["quiet"])


@click.command(cls=options.Command, short_help="Place new samples in a result's populations.")
@click.argument("result", type=PATH)
@options.inputs
@options.out
@options.flags(Assign)
def assign(result: Path, inputs: tuple[Path, ...], out: Path, **chosen: Any) -> None:
    """Give each new sample one of RESULT's populations, or `none` if it fits none.

    INPUT holds the genotypes of the old samples and the new, in the same files or in separate ones
    that share sites. RESULT is not changed.

    \b
      finedeme assign results old.vcf.gz new.vcf.gz -o placed
    """
    from finedeme.reporting.ancestry.findings import assignment_headline

    found = finedeme.assign(result, inputs, out, **chosen)
    tell(f"{assignment_headline(found)} See {out / 'assign.html'}", chosen["quiet"])


ALL = [ancestry, assign]

"""The flags of ChromoPainter and ChromoCombine, translated."""

from pathlib import Path
from typing import Any

import click
from click import option

from finedeme.cli import options
from finedeme.cli.old_style import WHOLE, Strict, given
from finedeme.cli.options import PATH, file, flag
from finedeme.cli.outcome import tell
from finedeme.errors import InputError
from finedeme.options.commands import Cluster


@click.command(cls=Strict, short_help="ChromoPainter's flags and files.")
@file("-g", "genotypes", required=True, help="A phase file, or any other phased genotypes.")
@file("-r", "recombination", help="Its recombfile, or any other map.")
@file("-t", "ids", help="The samples' names, populations and 1 or 0 for include.")
@option("-a", "span", type=(WHOLE, WHOLE), help="Paint these from all others; 0 0 for everyone.")
@file("-f", "panel", help="Paint the R populations from the D ones; may be followed by FIRST LAST.")
@click.argument("among", metavar="[FIRST LAST]", nargs=-1, type=WHOLE)
@option("-n", "ne", type=float, help="Ne.  [default: 400,000 / donor haplotypes]")
@option("-M", "mu", type=float, help="The mutation rate.  [default: Li and Stephens's]")
@option("-k", "region_chunks", type=float, default=100.0, help="Chunks a region.  [default: 100]")
@option("-i", "steps", type=WHOLE, default=0, help="Above 0: fit -in and -iM to convergence.")
@flag("-in", "fit_ne", help="Fit Ne.")
@flag("-iM", "fit_mu", help="Fit the mutation rate.")
@flag("-j", "haploid", help="The samples are haploid.")
@flag("-u", "unlinked", help="Use the unlinked model.")
@flag("-fold", "fold", help="Painting is always folded.")
@option("-s", "samples", type=WHOLE, default=0, help="Paintings to draw of each haplotype.")
@flag("-b", "per_site", help="Write each donor's probability at every site.")
@option("-S", "old_seed", type=WHOLE, help="The same as --seed.")
@option("-o", "out", type=PATH, metavar="ROOT", help="The start of the outputs' names.")
@options.flags(Cluster, "seed", "threads", "quiet")
def cp(genotypes: Path, among: tuple[int, ...], panel: Path | None, **flags: Any) -> None:
    """Stands in for ChromoPainter and `fs cp`. `finedeme combine` adds up its output.

    \b
      finedeme cp -g chr1.phase -r chr1.recombfile -t samples.ids -a 0 0 -o chr1
    """
    from finedeme.compat.chromopainter import paint_part

    if (flags["span"] is None) == (panel is None):
        raise InputError("give either -a FIRST LAST or -f FILE")
    if len(among) not in ((0, 2) if panel else (0,)):
        raise InputError(f"unexpected argument {among[-1]}")
    if (flags["recombination"] is None) != flags["unlinked"]:
        raise InputError("give either -r FILE or -u")
    out = flags["out"] or genotypes
    names = ("ids", "ne", "mu", "region_chunks", "unlinked", "threads", "quiet")
    chosen = given(maps=flags["recombination"], ploidy=1 if flags["haploid"] else None)
    chosen |= given(seed=flags["seed"]) | given(seed=flags["old_seed"])
    paint_part(
        genotypes,
        out,
        chosen | given(**{name: flags[name] for name in names}),
        span=flags["span"] or among or (0, 0),
        panel=panel,
        fit=[name for name in ("ne", "mu") if flags["steps"] and flags[f"fit_{name}"]],
        samples=flags["samples"],
        per_site=flags["per_site"],
    )
    tell(f"Wrote {out}.chunkcounts.out", flags["quiet"])


@click.command(cls=Strict, short_help="ChromoCombine's flags and files.")
@click.argument("inputs", metavar="ROOT...", nargs=-1, required=True, type=PATH)
@option("-o", "out", type=PATH, metavar="ROOT", default="output", help="[default: output]")
@flag("-d", "folders", help="The inputs are folders; add up every root in them.")
@flag("-l", "no_lengths", help="Leave out the chunk lengths.")
@flag("-m", "no_mutations", help="Mutation matrices are always left out.")
@options.flags(Cluster, "quiet")
def combine(inputs: tuple[Path, ...], out: Path, folders: bool, **flags: Any) -> None:
    """Stands in for ChromoCombine and `fs combine`: adds up paintings, and works out c.

    \b
      finedeme combine -o all chr1 chr2
    """
    from finedeme.compat import chromopainter

    roots = chromopainter.find_roots(inputs, out, folders=folders)
    c = chromopainter.combine(roots, out, lengths=not flags["no_lengths"])
    tell(f"Wrote {out}.chunkcounts.out from {len(roots)} parts; c = {c:.6g}", flags["quiet"])

"""The one entry to the three painters: reading, choosing the model, and relatives."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from finedeme.coancestry import Coancestry, RelatedPair
from finedeme.errors import InputError
from finedeme.formats.loci import Loci
from finedeme.formats.sources import Input, recognise
from finedeme.painting import relatives
from finedeme.painting.inputs import Data, check, input_files, read_data
from finedeme.painting.lanes import LANES
from finedeme.painting.options import PaintOptions
from finedeme.painting.phased import make_plan, nearly_empty
from finedeme.painting.rad import paint_rad
from finedeme.painting.shards import Shard, to_coancestry
from finedeme.painting.unlinked import paint_unlinked
from finedeme.runtime import Runtime

__all__ = ["check", "input_files", "paint", "paint_recipients", "paint_shard", "recognise"]


def paint(
    inputs: Sequence[Input],
    options: PaintOptions,
    runtime: Runtime,
    vet: Callable[[Sequence[str]], None] | None = None,
) -> Coancestry:
    """The coancestry matrix of genotypes or RAD loci, under the model that suits them.

    `vet` is given the samples' names once they are read, and may stop the work by raising.
    """
    with read_data(inputs, options, runtime) as data:
        if vet:
            vet(data.source.names)
        if data.model == "linked":
            return to_coancestry(_paint_linked(data, options, runtime, 1, 1))
        if options.donors is not None:
            raise InputError(f"--donors needs the linked model, but {data.reason}")
        loci = data.loci()
    related, dropped = _relatives(loci, options, runtime)
    loci = loci.select([name for name in loci.names if name not in dropped])
    if data.model == "rad":
        result = paint_rad(loci, runtime)
    else:
        result = paint_unlinked(loci, runtime, options.mu)
    return replace(result, related=related, set_aside=dropped | result.set_aside)


def paint_shard(
    inputs: Sequence[Input], options: PaintOptions, runtime: Runtime, shard: tuple[int, int]
) -> Shard:
    """Shard `number` of `count`, from 1. Every shard fits the same model by itself."""
    number, count = shard
    if not 1 <= number <= count:
        raise InputError(f"--shard must be I/N with I from 1 to N, not {number}/{count}")
    with read_data(inputs, options, runtime) as data:
        if data.model != "linked":
            raise InputError(f"--shard is for the linked model, but {data.reason}; paint it whole")
        return _paint_linked(data, options, runtime, number, count)


def paint_recipients(
    inputs: Sequence[Input],
    options: PaintOptions,
    runtime: Runtime,
    recipients: range | Sequence[str] | None = None,
) -> Shard:
    """ChromoPainter's raw totals, for a range of the recipients (from 0) or those named.

    No sample is set aside, and nothing is refused for want of regions. With `options.unlinked`
    every site is a certain jump.
    """
    with read_data(inputs, options, runtime) as data:
        if data.genotypes is None or (data.model != "linked" and not options.unlinked):
            raise InputError(f"phased genotypes are needed, but {data.reason}")
        plan = make_plan(data.genotypes, data.tracks, data.panel, options, runtime, needs_c=False)
        names, chosen = data.genotypes.names, plan.genome.design.recipients
        if isinstance(recipients, range):
            if not 0 <= recipients.start < recipients.stop <= len(chosen):
                wanted = f"{recipients.start + 1} to {recipients.stop}"
                raise InputError(f"recipients {wanted} were asked for, and there are {len(chosen)}")
            chosen = chosen[recipients]
        elif recipients is not None:
            if unknown := set(recipients) - set(names):
                raise InputError(f"the recipient {min(unknown)!r} is not a sample")
            chosen = np.flatnonzero(np.isin(names, recipients))
        return plan.paint(chosen, {}, runtime)


def _paint_linked(
    data: Data, options: PaintOptions, runtime: Runtime, number: int, count: int
) -> Shard:
    assert data.genotypes is not None
    genotypes = data.genotypes
    empty = nearly_empty(genotypes)
    for name, reason in empty.items():
        runtime.say(f"Set aside {name}: {reason}")
    typed = [name for name in genotypes.names if name not in empty]
    related, dropped = _relatives(
        genotypes.as_loci(relatives.SITES).select(typed), options, runtime
    )
    genotypes = genotypes.select([name for name in typed if name not in dropped])

    plan = make_plan(genotypes, data.tracks, data.panel, options, runtime)
    recipients = plan.genome.design.recipients
    runs = -(-len(recipients) // LANES)
    start, stop = (LANES * (runs * edge // count) for edge in (number - 1, number))
    shard = plan.paint(recipients[start:stop], empty | dropped, runtime)
    return replace(shard, related=related, number=number, count=count)


def _relatives(
    loci: Loci, options: PaintOptions, runtime: Runtime
) -> tuple[tuple[RelatedPair, ...], dict[str, str]]:
    """The close pairs, and whom to drop for them."""
    if not (pairs := relatives.find_related(loci)):
        return (), {}
    runtime.say(relatives.describe(pairs))
    if not options.drop_related:
        runtime.say(
            "They may form populations of their own; --drop-related keeps one of each family."
        )
        return pairs, {}
    dropped = relatives.choose_dropped(pairs, loci)
    runtime.say(f"Set aside {len(dropped):,} of them, keeping one of each family.")
    return pairs, dropped

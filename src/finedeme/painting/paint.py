"""The one entry to the three painters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from finedeme.data.coancestry import Coancestry
from finedeme.data.quality import Quality
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.study import Study
from finedeme.options.painting import PaintOptions
from finedeme.painting.linked.painted import Painted, to_coancestry
from finedeme.painting.linked.plan import make_plan
from finedeme.painting.locuswise.loci import paint_rad, paint_unlinked


def paint(study: Study, quality: Quality, options: PaintOptions, runtime: Runtime) -> Coancestry:
    """The coancestry of checked genotypes or RAD loci, under the model that suits them."""
    if study.model == "linked":
        assert study.genotypes is not None
        plan = make_plan(study.genotypes, study.tracks, study.panel, options, runtime)
        return to_coancestry(plan.paint(plan.genome.design.recipients, quality, runtime), runtime)
    options.check_model(study.model, study.reason)
    if study.model == "rad":
        result = paint_rad(study.loci(), runtime, study.panel)
    else:
        result = paint_unlinked(study.loci(), runtime, options.mu, study.panel)
    return replace(result, quality=quality)


def paint_recipients(
    study: Study,
    options: PaintOptions,
    runtime: Runtime,
    recipients: range | Sequence[str] | None = None,
) -> Painted:
    """ChromoPainter's raw totals, for a range of the recipients (from 0) or those named.

    No sample is set aside, and nothing is refused for want of regions. With `options.unlinked`
    every site is a certain jump.
    """
    if study.genotypes is None or (study.model != "linked" and not options.unlinked):
        raise InputError(f"phased genotypes are needed, but {study.reason}")
    plan = make_plan(study.genotypes, study.tracks, study.panel, options, runtime, needs_c=False)
    names, chosen = study.genotypes.names, plan.genome.design.recipients
    if isinstance(recipients, range):
        if not 0 <= recipients.start < recipients.stop <= len(chosen):
            wanted = f"{recipients.start + 1} to {recipients.stop}"
            raise InputError(f"recipients {wanted} were asked for, and there are {len(chosen)}")
        chosen = chosen[recipients]
    elif recipients is not None:
        if unknown := set(recipients) - set(names):
            raise InputError(f"the recipient {min(unknown)!r} is not a sample")
        chosen = np.flatnonzero(np.isin(names, recipients))
    return plan.paint(chosen, Quality(), runtime)

"""The checks between reading and painting, the same for every model and format."""

import numpy as np

from finedeme.data.quality import Quality
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.store import Genotypes
from finedeme.io.study import Study
from finedeme.options.checking import Checking
from finedeme.quality import relatives

POOREST = 0.5
"""A sample is set aside when typed at less than this share of the median sample's sites."""


def check(study: Study, options: Checking, runtime: Runtime) -> tuple[Study, Quality]:
    """The study without the sites and samples that fail, and what was found."""
    empty = {}
    if study.model == "linked" and study.genotypes is not None:
        empty = nearly_empty(study.genotypes)
        for name, reason in empty.items():
            runtime.say(f"Set aside {name}: {reason}")
        study = study.with_samples([name for name in study.names if name not in empty])
        assert study.genotypes is not None
        loci = study.genotypes.as_loci(relatives.SITES)
    else:
        loci = study.loci()
    dropped = {}
    if pairs := relatives.find_related(loci):
        runtime.say(relatives.describe(pairs))
        if options.drop_related:
            dropped = relatives.choose_dropped(pairs, loci)
            runtime.say(f"Set aside {len(dropped):,} of them, keeping one of each family.")
        else:
            runtime.say(
                "They may form populations of their own; --drop-related keeps one of each family."
            )
    study = study.with_samples([name for name in study.names if name not in dropped])
    return study, Quality(set_aside=empty | dropped, related=pairs)


def nearly_empty(genotypes: Genotypes) -> dict[str, str]:
    """Samples that would be more imputed than observed, each with the reason."""
    typed = 1 - genotypes.missingness()
    usual = np.median(typed)
    return {
        name: f"typed at {share:.0%} of the sites, where the median sample has {usual:.0%}"
        for name, share in zip(genotypes.names, typed, strict=True)
        if share < POOREST * usual or not share
    }

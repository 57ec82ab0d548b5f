"""The choice between the linked and the unlinked model, by how well the genotypes are phased."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools
from finedeme.io.genotypes.collect import Collected, Heterozygotes
from finedeme.io.genotypes.order import Order

MOST_UNPHASED = 0.05
"""A sample is badly phased if more than this share of its heterozygotes lack phase."""
MOST_BADLY_PHASED = 0.1
"""The share of samples that the linked model does without, rather than be given up."""
TELLING = 100
"""Heterozygotes that real phase does not put all the same way round."""


class Choice(NamedTuple):
    model: str
    reason: str
    phased: bool = False
    badly_phased: dict[str, str] = {}  # noqa: RUF012
    """The samples that the linked model cannot paint, each with the cause."""


def choose_model(collected: Collected, order: Order, unlinked: bool) -> Choice:
    names, counts = collected.names, collected.heterozygotes
    if not all(source.phased for source in collected.sources):
        return Choice("unlinked", "the genotypes hold no phase")
    shares = counts.unphased / np.maximum(counts.total, 1)
    if unlinked:
        return Choice("unlinked", "--unlinked was given", bool(shares.max() <= MOST_UNPHASED))
    if 2 * counts.unphased.sum() > counts.total.sum():
        which = "the" if counts.unphased.sum() > 0.99 * counts.total.sum() else "most"
        return Choice("unlinked", f"{which} heterozygotes are not phased")
    if 2 * np.count_nonzero(order.placed) < len(order.placed):
        return Choice("unlinked", "the sites have no positions")
    one_way = _one_way_round(counts)
    if one_way.all():
        reason = "every heterozygote is written the same way round, so none is really phased"
        return Choice("unlinked", reason)
    bad = {
        names[sample]: f"{shares[sample]:.1%} of its heterozygotes are unphased"
        if shares[sample] > MOST_UNPHASED
        else "its heterozygotes are all written the same way round"
        for sample in np.flatnonzero(one_way | (shares > MOST_UNPHASED))
    }
    if len(bad) > max(MOST_BADLY_PHASED * len(names), len(names) > 3):
        name, cause = next(iter(bad.items()))
        return Choice(
            "unlinked",
            f"{len(bad):,} of {len(names):,} samples are badly phased, such as {name}, as {cause}"
            " (phase them, or leave them out with --ids, for the linked model)",
        )
    reason = "the genotypes are phased"
    if worst := shares[shares <= MOST_UNPHASED].max():
        reason += f", but for up to {worst:.1%} of a sample's heterozygotes, which count as missing"
    return Choice("linked", reason, True, bad)


def _one_way_round(counts: Heterozygotes) -> Bools:
    """The samples whose alleles were only sorted, as when `/` is replaced by `|`."""
    fewer, more = np.sort([counts.rising, counts.falling], axis=0)
    if min(counts.rising.sum(), counts.falling.sum()) == 0 and more.sum() >= TELLING:
        return np.ones(len(more), bool)
    return (fewer == 0) & (more >= TELLING)

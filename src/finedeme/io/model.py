"""The choice between the linked and the unlinked model, by how well the genotypes are phased."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools
from finedeme.io.genotypes.collect import Collected, Heterozygotes
from finedeme.io.genotypes.order import Order

MOST_UNPHASED = 0.05
"""A sample is badly phased if more than this share of its heterozygotes lack phase."""
MOST_BADLY_PHASED = 0.1
"""The share of such samples up to which their phase is imputed from the others'."""
NAMED = 10
TELLING = 100
"""Heterozygotes that real phase does not put all the same way round."""


class Choice(NamedTuple):
    model: str
    reason: str
    phased: bool = False
    sorted_only: tuple[str, ...] = ()
    """Samples whose heterozygotes are written as phased, and are not."""
    left_out: tuple[str, ...] = ()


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
    bad = one_way | (shares > MOST_UNPHASED)
    causes = [
        f"{names[sample]} ({shares[sample]:.0%} of its heterozygotes unphased)"
        if shares[sample] > MOST_UNPHASED
        else f"{names[sample]} (every heterozygote the same way round)"
        for sample in np.flatnonzero(bad)
    ]
    if len(causes) > max(MOST_BADLY_PHASED * len(names), len(names) > 3):
        return Choice(
            "unlinked",
            f"{len(causes):,} of {len(names):,} samples are badly phased, such as {causes[0]};"
            " phase them, or leave them out with --ids, for the linked model",
        )
    reason, left_out = "the genotypes are phased", []
    if causes:
        more = f" and {len(causes) - NAMED:,} more" * (len(causes) > NAMED)
        reason += f", but for {len(causes):,} sample{'s' * (len(causes) > 1)}"
        left_out.append(f"the badly phased calls of {', '.join(causes[:NAMED])}{more}")
    if few := int(counts.unphased[~bad].sum()):
        left_out.append(f"{few:,} unphased heterozygote{'s' * (few > 1)} among phased ones")
    sorted_only = tuple(names[sample] for sample in np.flatnonzero(one_way))
    return Choice("linked", reason, True, sorted_only, tuple(left_out))


def _one_way_round(counts: Heterozygotes) -> Bools:
    """The samples whose alleles were only sorted, as when `/` is replaced by `|`."""
    fewer, more = np.sort([counts.rising, counts.falling], axis=0)
    if min(counts.rising.sum(), counts.falling.sum()) == 0 and more.sum() >= TELLING:
        return np.ones(len(more), bool)
    return (fewer == 0) & (more >= TELLING)

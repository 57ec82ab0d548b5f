"""What `ancestry` and `assign` found, in a sentence or two."""

import numpy as np
from scipy.special import bdtrc

from finedeme.data.ancestry import SIGNIFICANT, Ancestry, Assignment, Date
from finedeme.quality.wording import counted, listed

_LEAST_NAMED = 0.005
"""A share that rounds to 0% is not named."""


def date_in_words(date: Date) -> str:
    if date.generations is None:
        return "no evidence of admixture to date"
    digits = int(date.generations < 10)
    middle, low, high = (f"{value:,.{digits}f}" for value in date[1:4])
    return f"mixed {middle} generations ago ({low} to {high})"


def group_in_words(found: Ancestry, group: int) -> str:
    shares, low, high = (each[group] for each in found.group_proportions)
    named = [
        f"{shares[k]:.0%} {found.sources[k]} ({100 * low[k]:.0f} to {100 * high[k]:.0f})"
        for k in np.argsort(-shares)
        if shares[k] >= _LEAST_NAMED
    ]
    words = listed(named) or "no calls"
    return f"{words}; {date_in_words(found.dates[group])}" if found.dates else words


def misfit_in_words(found: Ancestry) -> str | None:
    """Only if there are more than the test's level gives by chance."""
    count, tested = int(found.unexplained.sum()), len(found.names)
    if not count or bdtrc(count - 1, tested, SIGNIFICANT) > SIGNIFICANT:
        return None
    return (
        f"These sources do not explain {count:,} of {counted(tested, 'target')}: a source is"
        " probably missing, and their shares only name the nearest."
    )


def doubt_in_words(found: Ancestry) -> str | None:
    """If most targets could have half their ancestry from one source or from another."""
    _, low, high = found.proportions
    if 2 * np.count_nonzero((high - low > 0.5).any(axis=1)) <= len(low):
        return None
    return "These data barely tell some of the sources apart, so one target's shares say little."


def ancestry_headline(found: Ancestry) -> str:
    targets = counted(len(found.names), "target")
    if len(found.groups) > 1:
        line = f"{targets} in {len(found.groups):,} groups, from {len(found.sources)} sources."
    else:
        line = f"{targets}: {group_in_words(found, 0)}."
    return " ".join(filter(None, [line, misfit_in_words(found), doubt_in_words(found)]))


def assignment_headline(found: Assignment) -> str:
    strangers, count = found.assigned.count(None), len(found.names)
    line = f"{count - strangers:,} of {counted(count, 'new sample')} placed"
    return (
        f"{line}; {strangers:,} fit{'s' * (strangers == 1)} no population."
        if strangers
        else f"{line}."
    )

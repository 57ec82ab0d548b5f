"""Counts and lists, in words."""

from collections.abc import Sequence

NAMED = 5


def counted(count: int, noun: str) -> str:
    plural = "loci" if noun == "locus" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    shown = [*items[:NAMED], f"{len(items) - NAMED:,} more"] if len(items) > NAMED + 1 else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))

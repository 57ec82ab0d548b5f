"""Counts and lists, in words."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    plural = plural or ("loci" if noun == "locus" else f"{noun}s")
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Sequence[str], most: int = 6) -> str:
    """`a, b and c`; or, if there are more than `most`, `a, b and 7 more`."""
    items = list(items)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))

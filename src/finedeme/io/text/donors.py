"""Donor panels: which samples are copied from, and in what groups."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from finedeme.errors import InputError
from finedeme.io.text.samples import mismatch, read_ids, read_labels
from finedeme.io.text.table import read_rows
from finedeme.storage.files import FilePath


class DonorPanel(NamedTuple):
    groups: Mapping[str, str]
    """Each donor's group. Columns follow the order in which groups first appear here."""
    recipients: frozenset[str] | None = None
    """None for everyone."""


def read_donors(
    donors: FilePath | Mapping[str, str], names: Sequence[str], ids: FilePath | None
) -> DonorPanel:
    """Rows of a sample and its group, or ChromoPainter's rows of a population and D or R."""
    if isinstance(donors, Mapping):
        if not donors.keys() & set(names):
            raise InputError(f"no donor is a sample: {mismatch(donors or ['nobody'], names)}")
        return DonorPanel(donors)
    known = set(names)
    rows = [row.filled for row in read_rows(donors)]
    roles = [
        (cells[0], cells[1].upper()) for cells in rows if cells[1:2] in (["D"], ["R"], ["d"], ["r"])
    ]
    if not roles or 2 * len(roles) < len(rows) or any(name in known for name, _ in roles):
        groups = read_labels(donors, names)
        start = next(index for index, cells in enumerate(rows) if not known.isdisjoint(cells))
        named = set(groups.values())
        body = [cells for i, cells in enumerate(rows) if i >= start or named.intersection(cells)]
        if strangers := [cells[0] for cells in body if known.isdisjoint(cells)]:
            raise InputError(f"a donor is not a sample: {mismatch(strangers, names)}", donors)
        return DonorPanel(groups)

    members: dict[str | None, list[str]] = {}
    for entry in read_ids(ids) if ids else ():
        members.setdefault(entry.population, []).append(entry.name)
    for population, _ in roles:
        if population not in members:
            cause = f"no sample is in {population!r}; populations are the second column of --ids"
            raise InputError(cause, donors)
    groups = {name: group for group, role in roles if role == "D" for name in members[group]}
    recipients = frozenset(name for group, role in roles if role == "R" for name in members[group])
    return DonorPanel(groups, recipients or None)

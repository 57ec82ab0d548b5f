"""What ChromoPainter and ChromoCombine do, in their files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from finedeme.compat.outputs import check_output, written_together
from finedeme.data.arrays import Floats
from finedeme.errors import InputError
from finedeme.execution.session import session
from finedeme.io.text.donors import read_donors
from finedeme.io.text.grid import read_grid
from finedeme.io.text.matrix import round_for_text, write_matrix
from finedeme.io.text.samples import mismatch
from finedeme.io.text.table import read_rows
from finedeme.options.commands import Paint
from finedeme.painting.inflation import Totals, c_factor
from finedeme.storage.files import atomic_write
from finedeme.workflow.sources import genotypes_of

_KINDS = ("chunkcounts", "chunklengths", "regionchunkcounts", "regionsquaredchunkcounts")
_OTHER_KINDS = ("EMprobs", "mutationprobs", "prop", "samples", "copyprobsperlocus")
_REGIONS = "num.regions"


def _file(root: Path, kind: str) -> Path:
    return Path(f"{root}.{kind}.out")


def _write(
    root: Path,
    rows: Sequence[str],
    columns: Sequence[str],
    tables: dict[str, Floats],
    c: float | None = None,
) -> None:
    for kind, values in tables.items():
        donors = [_REGIONS, *columns] if kind.startswith("region") else columns
        own_c = c if kind == "chunkcounts" else None
        write_matrix(_file(root, kind), rows, round_for_text(values), c=own_c, donors=donors)


def _writing(root: Path) -> AbstractContextManager[Path]:
    """The counts mark a root for `combine`, so they appear last."""
    return written_together(root.parent, last=_file(root, "chunkcounts").name)


def _is_sum(counts: Path) -> bool:
    """Only a sum has a c."""
    return next(read_rows(counts), (0, ["x"]))[1][0].startswith("#")


def paint_part(
    genotypes: Path,
    root: Path,
    options: Mapping[str, Any],
    *,
    span: tuple[int, ...],
    panel: Path | None,
    fit: Sequence[str],
    samples: int = 0,
    per_site: bool = False,
) -> None:
    """Paint recipients `span`, counted from 1 (0 0 for all), fitting the parameters in `fit`.

    Also draws this many `samples` of each haplotype's painting, and gives its donors `per_site`.
    """
    from finedeme.compat import paintings
    from finedeme.painting import paint as painter

    inputs = genotypes_of(genotypes, Paint(**options)).inputs
    outputs = [_file(root, kind) for kind in (*_KINDS, "EMprobs")]
    for path in (*outputs, *paintings.files(root, samples, per_site).values()):
        check_output(path, [*inputs.files, *([panel] if panel else [])])
    names = inputs.names or ()
    recipients, others = list(names), len(names) - 1
    if panel is not None:
        groups, wanted = read_donors(panel, names, options.get("ids"))
        recipients = [name for name in names if wanted is None or name in wanted]
        others = len(groups) - any(name in groups for name in recipients)
        options = {**options, "donors": panel}
    first, last = span
    if span != (0, 0) and not 1 <= first <= last <= len(recipients):
        raise InputError(f"recipients {first} to {last} are not within 1 to {len(recipients)}")
    recipients = recipients[max(first - 1, 0) : last or None]

    ploidy = options.get("ploidy", 2)
    donors = max(others, 1) * ploidy
    theta = 1 / sum(1 / i for i in range(1, donors + ploidy + (donors + ploidy < 2)))
    defaults = {"ne": 400_000 / donors, "mu": theta / (donors + theta) / 2}  # ChromoPainter's
    options = {name: value for name, value in {**defaults, **options}.items() if name not in fit}
    chosen = Paint(**options)
    with session(chosen) as runtime, _writing(root) as place:
        study = genotypes_of(genotypes, chosen).read(runtime)
        if samples or per_site:
            paintings.check_one_chromosome(study)
        part = painter.paint_recipients(study, chosen, runtime, recipients)
        counts, lengths, sums, squares, regions = part.totals
        values = (counts, lengths, *(np.column_stack([regions, each]) for each in (sums, squares)))
        tables = dict(zip(_KINDS, values, strict=True))
        _write(place / root.name, part.recipients, part.donors, tables)
        ne, mu = part.details.get("ne"), part.details["mu"]
        fitted = ["0", *["NA"] * ploidy, f"{ne}", f"{mu}"]
        with atomic_write(_file(place / root.name, "EMprobs")) as file:
            file.writelines(f"EMPAR for {name}\n{' '.join(fitted)}\n" for name in part.recipients)
        if samples or per_site:
            model = replace(chosen, ne=ne, mu=mu)
            paths = paintings.files(place / root.name, samples, per_site)
            paintings.write(paths, study, part.recipients, samples, model, runtime)


def find_roots(inputs: Sequence[Path], out: Path, *, folders: bool) -> list[Path]:
    """Each root once, from roots, whole file names or folders."""
    if folders:
        for folder in inputs:
            if not folder.is_dir():
                raise InputError("no such folder", folder)
        found = [path for folder in inputs for path in sorted(folder.glob("*.chunkcounts.out"))]
        # A sum among them would be counted twice.
        inputs = [path for path in found if not _is_sum(path)]
    roots = {}
    for path in inputs:
        name = path.name.removesuffix(".gz")
        for kind in (*_KINDS, *_OTHER_KINDS):
            name = name.removesuffix(f".{kind}.out")
        root = path.parent / name
        if root.resolve() == out.resolve():
            raise InputError("is both an input and the output; give another -o", root)
        roots[root.resolve()] = root
    if not roots:
        raise InputError("no ChromoPainter output (*.chunkcounts.out) was found")
    return list(roots.values())


def _add_up(roots: Sequence[Path], kind: str) -> tuple[list[str], list[str], Floats]:
    """Rows, columns and their sums over the roots, with samples matched by name."""
    sums: dict[str, Floats] = {}
    times: Counter[str] = Counter()
    columns: list[str] = []
    for root in roots:
        path = _file(root, kind)
        _, rows, found, values = read_grid(path, whole=True)
        columns = columns or found
        if sorted(found) != sorted(columns):
            raise InputError(f"its donors differ: {mismatch(found, columns)}", path)
        position = {name: index for index, name in enumerate(found)}
        for name, row in zip(rows, values[:, [position[name] for name in columns]], strict=True):
            if not (np.isfinite(row).all() and row.min() >= 0):
                raise InputError(f"the row of {name!r} is not finite, or is negative", path)
            sums[name] = sums.get(name, 0) + row
        times.update(rows)
    donors = [name for name in columns if name != _REGIONS]
    rows = donors if set(sums) <= set(donors) else list(sums)
    least, most = min(rows, key=times.__getitem__), max(rows, key=times.__getitem__)
    if times[least] != times[most]:
        raise InputError(
            f"{least!r} is a recipient in {times[least]} of the {kind} files, but {most!r} in "
            f"{times[most]}: a file is missing, repeated or cut off"
        )
    return rows, donors, np.array([sums[name] for name in rows])


def _refuse_sums_with_their_parts(paths: Sequence[Path]) -> None:
    """A part of a sum is nowhere larger than it."""
    for path in filter(_is_sum, paths):
        _, rows, columns, whole = read_grid(path, whole=True)
        row_of = {name: index for index, name in enumerate(rows)}
        for other in (other for other in paths if other != path):
            _, names, donors, part = read_grid(other, whole=True)
            alike = donors == columns and row_of.keys() >= set(names)
            if alike and (part <= whole[[row_of[name] for name in names]] * (1 + 1e-5)).all():
                cause = f"is already a sum, and seems to include {other}; give the parts alone"
                raise InputError(cause, path)


def combine(roots: Sequence[Path], out: Path, *, lengths: bool = True) -> float:
    """Add up the parts, write the sums under the root `out`, and return their c."""
    kinds = [k for k in _KINDS if lengths or k != "chunklengths"]
    for kind in kinds:
        check_output(_file(out, kind), [_file(root, each) for root in roots for each in _KINDS])
    _refuse_sums_with_their_parts([_file(root, "chunkcounts") for root in roots])
    added = {kind: _add_up(roots, kind) for kind in kinds}
    rows, columns, counts = added["chunkcounts"]
    if odd := [kind for kind, (*axes, _) in added.items() if axes != [rows, columns]]:
        raise InputError(f"the {odd[0]} and chunkcounts files are of different samples")
    tables = {kind: values for kind, (*_, values) in added.items()}
    sums, squares = (tables[kind] for kind in _KINDS[2:])
    totals = Totals(counts, counts, sums[:, 1:], squares[:, 1:], sums[:, 0])
    if (c := c_factor(totals, square=rows == columns)) is None:
        raise InputError("no recipient has two whole regions, so c is unknown; lower cp's -k")
    with _writing(out) as place:
        _write(place / out.name, rows, columns, tables, c)
    return c

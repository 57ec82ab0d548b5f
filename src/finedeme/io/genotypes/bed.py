"""PLINK's .bed genotypes, which stay on disk until a part of them is needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from finedeme.data.arrays import Array
from finedeme.errors import InputError
from finedeme.io.loci import Loci, join
from finedeme.io.text.samples import check_names
from finedeme.io.text.table import read_lines
from finedeme.storage.files import FilePath, open_bytes

MAGIC = b"\x6c\x1b\x01"
COLUMNS = 6

# The two alleles for each byte that bed-reader gives (0, 1, 2, or -127 for missing), as one word.
_ALLELES = np.full((256, 2), -1, np.int16)
_ALLELES[:3] = (0, 0), (0, 1), (1, 1)
_WORDS = _ALLELES.view(np.int32).ravel()


@dataclass(frozen=True)
class BedCalls:
    """Some sites of a .bed file."""

    path: Path
    samples: int
    sites: int
    wanted: range

    def __len__(self) -> int:
        return len(self.wanted)

    def __getitem__(self, loci: slice, /) -> "BedCalls":
        return replace(self, wanted=self.wanted[loci])

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Array:
        from bed_reader import open_bed

        with open_bed(self.path, self.samples, self.sites, num_threads=1) as bed:
            dosage = bed.read(np.s_[:, np.array(self.wanted, np.intp)], dtype="int8", order="F")
        return _WORDS.take(dosage.T.view(np.uint8)).view(np.int16).reshape(-1, self.samples, 2)


def is_bed(path: FilePath) -> bool:
    with open_bytes(path) as file:
        return file.read(2) == MAGIC[:2]


def read_bed(paths: Sequence[FilePath]) -> Loci:
    """The genotypes of .bed files, each with its .bim and .fam beside it."""
    return join([_read(Path(path)) for path in paths], paths)


def _read(path: Path) -> Loci:
    with open_bytes(path) as file:
        if (start := file.read(len(MAGIC))) != MAGIC:
            raise InputError("not a SNP-major .bed file; write one with plink --make-bed", path)
    with path.open("rb") as raw:
        if raw.read(len(MAGIC)) != start:
            raise InputError("a .bed file must be unzipped first", path)
    names = _names(path.with_suffix(".fam"))
    sites = sum(bool(text.strip()) for _, text in read_lines(path.with_suffix(".bim")))
    size, needed = path.stat().st_size, len(MAGIC) + sites * -(-len(names) // 4)
    if size != needed:
        raise InputError(
            f"{size:,} bytes, where the {len(names):,} samples of the .fam and {sites:,} sites of "
            f"the .bim need {needed:,}: a file is cut off, or they do not belong together",
            path,
        )
    return Loci.of_snps(names, [BedCalls(path.resolve(), len(names), sites, range(sites))])


def _names(fam: Path) -> list[str]:
    """Individuals' ids; where those repeat, joined to their families' as PLINK joins them."""
    rows = []
    for number, text in read_lines(fam):
        if cells := text.split():
            if len(cells) < COLUMNS:
                raise InputError(f"{len(cells)} columns, where {COLUMNS} are needed", fam, number)
            rows.append(cells)
    if not rows:
        raise InputError("the file is empty", fam)
    names = [row[1] for row in rows]
    if len(set(names)) < len(names):
        names = [f"{row[0]}_{row[1]}" for row in rows]
    check_names(names, fam)
    return names

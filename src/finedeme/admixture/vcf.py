"""local-ancestry.vcf.gz: the targets' calls, with each allele's ancestry."""

import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from finedeme.data.ancestry import Ancestry, ChromosomeAncestry
from finedeme.data.arrays import Array, Ints
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.store import Genotypes
from finedeme.io.sites import Sites
from finedeme.version import __version__

PIECE_CALLS = 1 << 19
_BGZF_TEXT = 0xFF00
_BGZF_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")


class _Piece(NamedTuple):
    sites: Sites
    alleles: Ints
    """Sites x haplotypes."""
    painted: ChromosomeAncestry
    """With only these sites' bins."""
    copies: int


def write_vcf(path: Path, ancestry: Ancestry, genotypes: Genotypes, runtime: Runtime) -> None:
    """`genotypes` are the targets'. A chromosome that was not painted has no ancestries."""
    assert ancestry.local is not None
    copies = max(2, *(int(chromosome.ploidy.max()) for chromosome in genotypes.chromosomes))
    painted = ancestry.local.chromosomes

    def pieces() -> Iterator[_Piece]:
        waiting, offset = list(painted), 0
        step = max(PIECE_CALLS // len(ancestry.names), 1)
        for chromosome in genotypes.chromosomes:
            count = len(chromosome.positions)
            if waiting and waiting[0].positions is chromosome.positions:
                whole = waiting.pop(0)
            else:
                unknown = np.full((1, chromosome.ploidy.sum()), -1, np.int8)
                bins = np.zeros(count, np.int64)
                whole = ChromosomeAncestry(
                    chromosome.name, chromosome.positions, bins, chromosome.ploidy, unknown, None
                )
            for start in range(0, count, step):
                rows = np.arange(start, min(start + step, count))
                alleles = genotypes.haplotypes(chromosome, rows)
                yield _Piece(
                    genotypes.sites[offset + start : offset + rows[-1] + 1],
                    alleles,
                    _part(whole, rows),
                    copies,
                )
            offset += count
        assert not waiting, "the painted chromosomes must be those of `genotypes`"

    probabilities = painted[0].percentages is not None
    with path.open("wb") as file:
        file.write(_bgzf(_header(ancestry, genotypes, copies, probabilities).encode()))
        file.writelines(runtime.map(_records, pieces()))
        file.write(_bgzf_block(b""))  # marks the end


def _part(whole: ChromosomeAncestry, rows: Ints) -> ChromosomeAncestry:
    bins = whole.bins[rows]
    used = slice(bins[0], bins[-1] + 1)
    percentages = None if whole.percentages is None else whole.percentages[used]
    return whole._replace(
        positions=whole.positions[rows],
        bins=bins - bins[0],
        calls=whole.calls[used],
        percentages=percentages,
    )


def _escaped(name: str) -> str:
    """htslib takes only letters, digits, `_` and `.` in the keys of a header line, and no digit
    or `.` first. Any other character is written as `_x2B_`, in the hex of its code point."""
    return re.sub(r"^[0-9.]|[^A-Za-z0-9_.]|_(?=x[0-9A-F]+_)", lambda c: f"_x{ord(c[0]):X}_", name)


def _header(ancestry: Ancestry, genotypes: Genotypes, copies: int, probabilities: bool) -> str:
    contigs = dict.fromkeys(_word(chromosome.name) for chromosome in genotypes.chromosomes)
    formats = [("GT", "1", "String", "Genotype")]
    formats += [
        (f"AN{n}", "1", "Integer", f"Ancestry of haplotype {n}") for n in range(1, copies + 1)
    ]
    formats += [
        (f"ANP{n}", ".", "Float", f"Probability of each ancestry on haplotype {n}")
        for n in range(1, copies * probabilities + 1)
    ]
    sources = ",".join(f"{_escaped(name)}={n}" for n, name in enumerate(ancestry.sources))
    lines = [
        "##fileformat=VCFv4.2",
        f"##source=finedeme {__version__}",
        *(f"##contig=<ID={name}>" for name in contigs),
        *('##FORMAT=<ID={},Number={},Type={},Description="{}">'.format(*each) for each in formats),
        f"##ANCESTRY=<{sources}>",
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *ancestry.names]),
    ]
    return "".join(f"{line}\n" for line in lines)


def _word(name: str) -> str:
    """A chromosome's name, with only the characters that VCF allows in one."""
    return re.sub(r"[^\w!#$%&*+./:;=?@^|~-]", "_", name) or "0"


def _records(piece: _Piece) -> bytes:
    """Every cell is laid out at its widest, and the bytes left at 0 are then squeezed out."""
    painted, copies, sites = piece.painted, piece.copies, piece.sites
    ploidy = painted.ploidy
    held = np.arange(copies) < ploidy[:, None]
    columns = np.minimum(
        (np.cumsum(ploidy) - ploidy)[:, None] + np.arange(copies), ploidy.sum() - 1
    )

    def spread(values: Array, blank: int) -> Array:
        """Rows x haplotypes to rows x samples x copies."""
        if held.all():
            return values.reshape(len(values), len(ploidy), copies, *values.shape[2:])
        values = values[:, columns]
        values[:, ~held] = blank
        return values

    alleles = spread(piece.alleles, -1)
    calls = _spelled(alleles, "|")
    calls[:, :, 0, 0] = ord("\t")
    calls[:, ~held & (np.arange(copies) > 0)] = 0
    rest = [_spelled(spread(painted.calls, -1), ":")]
    keys = ["GT", *(f"AN{n}" for n in range(1, copies + 1))]
    if painted.percentages is not None:
        keys += [f"ANP{n}" for n in range(1, copies + 1)]
        words = _table([f",{n / 100:g}" for n in range(101)] + [",."])
        chances = words.take(spread(painted.percentages, 101), axis=0)
        chances[:, :, :, 0, 0] = ord(":")
        rest.append(chances)
    fields = np.concatenate([part.reshape(*part.shape[:2], -1) for part in rest], axis=2)
    cells = np.concatenate([calls.reshape(*calls.shape[:2], -1), fields[painted.bins]], axis=2)

    name, ending = _word(painted.name), f"\t.\tPASS\t.\t{':'.join(keys)}"
    highest = alleles.max(axis=(1, 2)).tolist()
    each = zip(
        sites.position.tolist(), sites.id.tolist(), sites.alleles.tolist(), highest, strict=True
    )
    starts = [
        f"{name}\t{at}\t{id or '.'}\t{_alleles(spelled, most)}{ending}".encode()
        for at, id, spelled, most in each
    ]
    text, width = cells.tobytes(), cells[0].size
    lines = [start + text[row * width : (row + 1) * width] for row, start in enumerate(starts)]
    return _bgzf(b"\n".join([*lines, b""]).replace(b"\0", b""))


def _alleles(spelled: str, highest: int) -> str:
    """REF and ALT. Alleles that the input did not spell are symbolic."""
    if not spelled:
        spelled = ",".join(["N", *(f"<ALLELE{n}>" for n in range(1, max(highest, 1) + 1))])
    reference, _, others = spelled.partition(",")
    return f"{reference}\t{others or '.'}"


def _table(words: list[str]) -> Array:
    """A row of bytes for each word, filled up with 0."""
    return np.array(words, "S").view(np.uint8).reshape(len(words), -1)


def _spelled(numbers: Ints, before: str) -> Array:
    """The bytes of each number after a separator, on a new last axis. -1 is unknown."""
    words = [f"{before}{n}" for n in range(int(numbers.max(initial=0)) + 1)]
    return _table([*words, f"{before}."]).take(numbers, axis=0)


def _bgzf(text: bytes) -> bytes:
    view = memoryview(text)
    return b"".join(
        _bgzf_block(view[at : at + _BGZF_TEXT]) for at in range(0, len(text), _BGZF_TEXT)
    )


def _bgzf_block(text: bytes | memoryview) -> bytes:
    packed = zlib.compress(text, 1, -15)
    size = struct.pack("<H", len(packed) + 25)
    return _BGZF_HEADER + size + packed + struct.pack("<II", zlib.crc32(text), len(text))

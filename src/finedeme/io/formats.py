"""Telling the genotype formats apart, opening the inputs, and matching their samples."""

from collections.abc import Sequence
from itertools import islice
from typing import TypeAlias

from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Haplotypes, Source, open_haplotypes
from finedeme.io.genotypes.haps import looks_like_haps, open_haps
from finedeme.io.genotypes.phase import looks_like_phase, open_phase
from finedeme.io.genotypes.plink import is_bed, open_bed
from finedeme.io.genotypes.vcf import is_vcf
from finedeme.io.genotypes.vcf_blocks import open_genotype_vcf
from finedeme.io.rad import layouts as rad
from finedeme.io.text.samples import check_names, choose, mismatch, read_ids
from finedeme.storage.files import FilePath, open_bytes

Input: TypeAlias = FilePath | Haplotypes

GENOTYPE_FORMATS = ("vcf", "haps", "phase", "bed")


def recognise(path: FilePath) -> str | None:
    """One of `GENOTYPE_FORMATS`, "bed" or a RAD layout; None for any other file."""
    if is_bed(path):
        return "bed"
    if is_vcf(path):
        return rad.recognise(path) or "vcf"
    with open_bytes(path) as file:
        head = [line.strip() for line in islice(iter(lambda: file.readline(200), b""), 8)]
    lines = [line.decode("utf-8-sig", "replace") for line in head if line]
    if looks_like_phase(path, lines[:4]):
        return "phase"
    if looks_like_haps(path, "".join(lines[:1])):
        return "haps"
    return rad.recognise(path)


def open_sources(
    inputs: Sequence[Input], formats: Sequence[str], ids: FilePath | None, ploidy: int | None
) -> tuple[list[Source], tuple[str, ...]]:
    """The inputs, and the samples to read from all of them, in the first one's order."""
    listed = [entry.name for entry in read_ids(ids)] if ids else None
    sources = []
    for number, (data, kind) in enumerate(zip(inputs, formats, strict=True), 1):
        if isinstance(data, Haplotypes):
            sources.append(open_haplotypes(data, number, ploidy))
        elif kind == "phase":
            sources.append(open_phase(data, listed, ploidy))
        elif kind == "bed":
            sources.append(open_bed(data))
        else:
            sources.append(open_haps(data) if kind == "haps" else open_genotype_vcf(data))
        check_names(sources[-1].names, sources[-1].origin)
    first = sources[0]
    names = tuple(first.names[index] for index in choose(ids, first.names)) if ids else first.names
    for source in sources[1:]:
        lacking = set(names) - set(source.names)
        if lacking or (not ids and len(source.names) > len(names)):
            raise InputError(
                f"its {len(source.names)} samples are not the {len(names)} of"
                f" {ids or first.origin}: {_difference(source.names, names)}. "
                "--ids can pick those that all files share",
                source.origin,
            )
    return sources, names


def _difference(given: Sequence[str], names: Sequence[str]) -> str:
    extra, lacking = sorted(set(given) - set(names)), sorted(set(names) - set(given))
    if extra and lacking:
        return mismatch(given, names)
    return f"it also has {extra[0]!r}" if extra else f"it lacks {lacking[0]!r}"

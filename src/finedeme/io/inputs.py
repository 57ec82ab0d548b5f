"""From the user's files to data that a painter takes, and the choice of that painter."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.formats import GENOTYPE_FORMATS, Input, open_sources, recognise
from finedeme.io.genotypes.collect import collect
from finedeme.io.genotypes.haplotypes import Haplotypes, beside
from finedeme.io.genotypes.haps import sample_file
from finedeme.io.genotypes.order import put_in_order
from finedeme.io.genotypes.packed import Spool
from finedeme.io.genotypes.store import Genotypes
from finedeme.io.model import choose_model
from finedeme.io.rad.layouts import LAYOUTS, read_rad
from finedeme.io.study import Study
from finedeme.io.text.donors import read_donors
from finedeme.io.text.grid import looks_like_matrix
from finedeme.io.text.maps import read_map
from finedeme.io.text.samples import choose
from finedeme.options.painting import PaintOptions

FORMATS = ("vcf", "haps", "phase", "bed", "rad")


class Inputs(NamedTuple):
    """Inputs whose formats are known, and whose data are yet to be read."""

    items: Sequence[Input]
    formats: list[str]
    files: list[Path]
    """Every file that reading will open, including maps and those found beside the inputs."""
    names: tuple[str, ...] | None
    """The samples, where the headers give them."""

    @property
    def is_matrix(self) -> bool:
        return self.formats[0] == "matrix"


def recognise_inputs(items: Sequence[Input], options: PaintOptions) -> Inputs:
    """Tell each input's format, and refuse what is seen to be wrong without reading the data."""
    formats = _formats(items, options)
    return Inputs(items, formats, _files(items, formats, options), _names(items, formats, options))


def _names(
    inputs: Sequence[Input], formats: list[str], options: PaintOptions
) -> tuple[str, ...] | None:
    if formats[0] not in GENOTYPE_FORMATS:
        return None
    sources, names = open_sources(inputs, formats, options.ids, options.ploidy)
    if options.donors is not None:
        read_donors(options.donors, sources[0].names, options.ids)
    return names


def _files(inputs: Sequence[Input], formats: list[str], options: PaintOptions) -> list[Path]:
    """Every file that painting reads, including those found beside the inputs."""
    files = [
        *options.map_files,
        options.ids,
        None if isinstance(options.donors, Mapping) else options.donors,
    ]
    for path, kind in zip(inputs, formats, strict=True):
        if not isinstance(path, Haplotypes):
            suffixes = {"phase": [".recombfile"], "bed": [".bim", ".fam"]}.get(kind, [])
            files += [path, *(beside(path, suffix) for suffix in suffixes)]
            files += [sample_file(path)] if kind == "haps" else []
    return [Path(file) for file in files if file is not None]


def read_study(known: Inputs, options: PaintOptions, runtime: Runtime) -> Study:
    inputs, formats = known.items, known.formats
    if formats[0] not in GENOTYPE_FORMATS:
        return _read_loci(inputs, formats, options, runtime)
    sources, names = open_sources(inputs, formats, options.ids, options.ploidy)
    panel = None
    if options.donors is not None:
        panel = read_donors(options.donors, sources[0].names, options.ids)
    tracks = [track for path in options.map_files for track in read_map(path)]
    if runtime.work:
        runtime.work.mkdir(parents=True, exist_ok=True)
    spool = Spool(runtime.work)
    with runtime.progress("Reading", unit=" sites", unit_scale=True) as bar:
        collected = collect(sources, names, spool, options.ploidy, runtime.threads, bar.update)
    order = put_in_order(collected)
    choice = choose_model(collected, order, options.unlinked)
    source = (
        Genotypes.of(collected, order)
        if choice.phased
        else collected.loci(order.rows, collected.sites[order.rows])
    )
    runtime.say(
        f"Read {len(names):,} samples at {len(source):,} sites."
        f" Using the {choice.model} model: {choice.reason}."
    )
    return Study(choice.model, choice.reason, source, tracks, panel)


def _formats(inputs: Sequence[Input], options: PaintOptions) -> list[str]:
    if not inputs:
        raise InputError("no input was given")
    if options.format not in (None, *FORMATS, *LAYOUTS):
        known = ", ".join([*FORMATS, *LAYOUTS])
        raise InputError(f"--format must be one of {known}, not {options.format!r}")
    formats = []
    for data in inputs:
        kind = "phase" if isinstance(data, Haplotypes) else options.format or recognise(data)
        if kind is None:
            assert not isinstance(data, Haplotypes)
            if looks_like_matrix(data):
                if len(inputs) > 1:
                    raise InputError("is a matrix, so it must be the only input", data)
                return ["matrix"]
            raise InputError(
                "not recognised as VCF, BCF, haps, phase, PLINK .bed or RAD loci; see --format",
                data,
            )
        formats.append(kind)
    families = {
        "vcf" if kind in GENOTYPE_FORMATS else "bed" if kind == "bed" else "rad" for kind in formats
    }
    if len(families) > 1:
        raise InputError(
            f"inputs of these kinds cannot be painted together: {', '.join(sorted(set(formats)))}"
        )
    return formats


def _read_loci(
    inputs: Sequence[Input], formats: list[str], options: PaintOptions, runtime: Runtime
) -> Study:
    paths = [path for path in inputs if not isinstance(path, Haplotypes)]
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("the same file is given twice")
    loci = read_rad(paths, options.format if options.format in LAYOUTS else None, options.ploidy)
    data = Study("rad", f"the input is {LAYOUTS.get(formats[0], 'RAD loci')}", loci)
    loci = data.loci()
    if options.ids:
        loci = loci.select([loci.names[index] for index in choose(options.ids, loci.names)])
    runtime.say(
        f"Read {len(loci.names):,} samples at {len(loci):,} loci."
        f" Using the {data.model.replace('rad', 'RAD')} model: {data.reason}."
    )
    return data._replace(source=loci)

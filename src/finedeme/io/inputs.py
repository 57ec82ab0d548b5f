"""From the user's files to a `Study`: each is recognised once, and then read once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.formats import ANY_RAD, BY_NAME, MATRIX, Format, recognise
from finedeme.io.genotypes.collect import collect
from finedeme.io.genotypes.haplotypes import Haplotypes, Source, beside, open_haplotypes
from finedeme.io.genotypes.order import put_in_order
from finedeme.io.genotypes.packed import Spool
from finedeme.io.genotypes.request import Request
from finedeme.io.genotypes.store import Genotypes
from finedeme.io.head import Head
from finedeme.io.model import Choice, choose_model
from finedeme.io.rad.join import join, without_distances
from finedeme.io.sites import chromosome_key, numbered_range
from finedeme.io.study import Study
from finedeme.io.text.donors import DonorPanel, read_donors
from finedeme.io.text.maps import read_map
from finedeme.io.text.samples import check_names, common_samples
from finedeme.options.checking import parse_regions
from finedeme.options.painting import PaintOptions
from finedeme.storage.files import FilePath

Input: TypeAlias = FilePath | Haplotypes


class Inputs(NamedTuple):
    """Inputs whose formats are known, and whose data are yet to be read."""

    formats: list[Format]
    """Of the files; arrays have none."""
    heads: list[Head]
    files: list[Path]
    """Every file that reading will open, including maps and those found beside the inputs."""
    sources: Sequence[Source] = ()
    """For genotypes at sites: each input, with its header read."""
    names: tuple[str, ...] | None = None
    """The samples, where the headers give them."""
    panel: DonorPanel | None = None

    @property
    def is_matrix(self) -> bool:
        return MATRIX in self.formats


def recognise_inputs(items: Sequence[Input], options: PaintOptions) -> Inputs:
    """Tell each input's format, and refuse what is seen to be wrong without reading the data."""
    if not items:
        raise InputError("no input was given")
    heads = [Head(item) for item in items if not isinstance(item, Haplotypes)]
    formats = [recognise(head, options.format) for head in heads]
    if options.unlinked:
        formats = [BY_NAME["vcf"] if kind.name == "rad-vcf" else kind for kind in formats]
    inputs = Inputs(formats, heads, _files(heads, formats, options))
    if inputs.is_matrix and len(items) > 1:
        path = heads[formats.index(MATRIX)].path
        raise InputError("is a matrix, so it must be the only input", path)
    if 0 < sum(kind.open is None for kind in formats) < len(items):
        kinds = ", ".join(sorted({kind.name for kind in formats}))
        raise InputError(f"RAD loci and other genotypes cannot be painted together: {kinds}")
    opened = [kind.open(h, options) for kind, h in zip(formats, heads, strict=True) if kind.open]
    if formats and not opened:
        return inputs
    sources = [
        open_haplotypes(item, number, options.ploidy)
        if isinstance(item, Haplotypes)
        else opened.pop(0)
        for number, item in enumerate(items, 1)
    ]
    names, panel = _samples([(source.origin, source.names) for source in sources], options)
    return inputs._replace(sources=sources, names=names, panel=panel)


def read_study(
    inputs: Inputs,
    options: PaintOptions,
    runtime: Runtime,
    chromosomes: Collection[str] | None = None,
) -> Study:
    """With `chromosomes`, or else `--region`, only their sites are read. RAD loci all are."""
    if inputs.is_matrix:
        raise InputError("is already a matrix, and holds no genotypes", inputs.heads[0].path)
    if inputs.sources:
        request = Request(_chooser(chromosomes, options), runtime.threads)
        study = _read_sites(inputs, options, runtime, request)
    else:
        study = _read_loci(inputs, options, runtime)
    unit, model = ("loci", "RAD") if study.model == "rad" else ("sites", study.model)
    count = len(study.genotypes.chromosomes) if study.genotypes else 0
    where = f" on {count:,} chromosome{'s' * (count > 1)}" if count else ""
    runtime.say(
        f"Read {len(study.names):,} samples at {len(study.source):,} {unit}{where}."
        f" Using the {model} model: {study.reason}."
    )
    return study


def _chooser(
    chromosomes: Collection[str] | None, options: PaintOptions
) -> Callable[[str], bool] | None:
    regions = parse_regions(options.regions) if chromosomes is None else []
    if chromosomes is None and not regions:
        return None
    keys = set(map(chromosome_key, chromosomes or (name for r in regions for name in r[:2])))
    spans = [span for region in regions if (span := numbered_range(region.text))]

    def choose(name: str) -> bool:
        key = chromosome_key(name)
        return key in keys or (key.isdecimal() and any(int(key) in span for span in spans))

    return choose


def _files(heads: list[Head], formats: list[Format], options: PaintOptions) -> list[Path]:
    donors = None if isinstance(options.donors, Mapping) else options.donors
    files = [*options.map_files, options.ids, donors]
    for head, kind in zip(heads, formats, strict=True):
        path = Path(head.path)
        files += sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        files += [beside(path, suffix) for suffix in kind.beside]
    return [Path(file) for file in files if file is not None]


def _samples(
    held: Sequence[tuple[FilePath, tuple[str, ...]]], options: PaintOptions
) -> tuple[tuple[str, ...], DonorPanel | None]:
    """From each input and its samples: those to read, and the donors among them."""
    for origin, names in held:
        check_names(names, origin)
    names = common_samples(held, options.ids)
    if options.donors is None:
        return names, None
    return names, read_donors(options.donors, held[0][1], options.ids)


def _read_sites(inputs: Inputs, options: PaintOptions, runtime: Runtime, request: Request) -> Study:
    assert inputs.names is not None
    tracks = [track for path in options.map_files for track in read_map(path)]
    if runtime.work:
        runtime.work.mkdir(parents=True, exist_ok=True)
    for note in dict.fromkeys(note for source in inputs.sources for note in source.notes):
        runtime.say(note)
    with runtime.progress("Reading", unit=" sites", unit_scale=True) as bar:
        spool = Spool(runtime.work)
        collected = collect(
            inputs.sources, inputs.names, spool, options.ploidy, request, bar.update
        )
    order = put_in_order(collected)
    left_out = collected.losses.in_words(options.min_depth, inputs.sources[0].origin)
    if repeats := len(collected.sites) - len(order.rows):
        left_out.append(f"{repeats:,} repeated record{'s' * (repeats > 1)}")
    choice = choose_model(collected, order, options.unlinked)
    if options.format == ANY_RAD and not options.unlinked:
        choice = Choice("rad", "--format rad was given")
    left_out += choice.left_out
    if choice.model == "linked" and (unplaced := int((~order.placed).sum())):
        left_out.append(f"{unplaced:,} site{'s' * (unplaced > 1)} with no position")
        order = order.only(order.placed)
    source = (
        Genotypes.of(collected, order, choice.sorted_only)
        if choice.phased
        else collected.loci(order.rows, collected.sites[order.rows])
    )
    rest = tracks, inputs.panel, tuple(left_out), collected.losses.depths, request.unread
    return Study(choice.model, choice.reason, source, *rest)


def _read_loci(inputs: Inputs, options: PaintOptions, runtime: Runtime) -> Study:
    pairs = zip(inputs.formats, inputs.heads, strict=True)
    parts = [(head.path, *kind.read(head, options)) for kind, head in pairs if kind.read]
    names, panel = _samples([(path, loci.names) for path, loci, _ in parts], options)
    loci, losses = join(parts, names)
    model, reason = "rad", f"the input is {inputs.formats[0].title}"
    if options.unlinked:
        model, reason, loci = "unlinked", "--unlinked was given", without_distances(loci)
    left_out = tuple(losses.in_words(options.min_depth, parts[0][0]))
    return Study(model, reason, loci, (), panel, left_out, losses.depths)

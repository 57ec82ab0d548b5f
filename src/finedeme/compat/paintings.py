"""ChromoPainter's sampled paintings and per-site donor probabilities, in its own files."""

import gzip
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from finedeme.admixture.paths import Haplotype
from finedeme.data.arrays import Floats, Ints
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime, Shared
from finedeme.io.loci import indices
from finedeme.io.study import Study
from finedeme.io.text.samples import read_ids
from finedeme.options.commands import Paint
from finedeme.painting.linked.fitting import Fit
from finedeme.painting.linked.plan import make_plan

SAMPLES, PER_SITE = "samples", "copyprobsperlocus"
_DIGITS = 6


class _Panel(NamedTuple):
    alleles: Shared
    owners: Ints
    columns: Ints
    width: int
    numbers: Ints
    """What each donor haplotype is called in the file."""
    positions: Ints
    morgans: Floats
    fit: Fit


class _Task(NamedTuple):
    panel: _Panel
    kinds: tuple[str, ...]
    heading: str
    owner: int
    alleles: Ints
    samples: int
    seed: list[int]


def files(root: Path, samples: int, per_site: bool) -> dict[str, Path]:
    wanted = {SAMPLES: samples, PER_SITE: per_site}
    return {kind: Path(f"{root}.{kind}.out.gz") for kind in wanted if wanted[kind]}


def check_one_chromosome(study: Study) -> None:
    if study.genotypes is not None and (count := len(study.genotypes.chromosomes)) > 1:
        raise InputError(f"-s and -b take one chromosome at a time, and -g has {count:,}")


def write(
    paths: dict[str, Path],
    study: Study,
    recipients: Sequence[str],
    samples: int,
    options: Paint,
    runtime: Runtime,
) -> None:
    """Under the Ne and mu of `options`. Each haplotype is a gzip member of its own."""
    assert study.genotypes is not None
    quiet = Runtime(runtime.threads)
    plan = make_plan(study.genotypes, study.tracks, study.panel, options, quiet, needs_c=False)
    genome, (stretch,), names = plan.genome, plan.genome.stretches, study.names
    alleles, owners = genome.haplotypes(stretch), stretch.owners
    if alleles.min() < 0:
        from finedeme.painting.linked.imputing import fill_gaps  # compiled only if needed

        fill_gaps(genome, alleles, owners, stretch.morgans, plan.fit, runtime)
    listed = [entry.name for entry in read_ids(options.ids, names)] if options.ids else names
    copies = np.arange(len(owners)) - np.searchsorted(owners, owners)
    numbers = indices(listed, names)[owners] * stretch.ploidy.max() + copies + 1
    donors, design, chromosome = genome.donors(owners), genome.design, stretch.chromosomes[0]
    panel = _Panel(
        alleles=runtime.share("donors", alleles.take(donors, axis=1)),
        owners=owners[donors],
        columns=design.columns[owners[donors]],
        width=design.width,
        numbers=numbers[donors],
        positions=chromosome.positions,
        morgans=stretch.morgans,
        fit=plan.fit,
    )
    seed = secrets.randbits(63) if options.seed is None else options.seed

    def tasks() -> Iterator[_Task]:
        for sample in indices(names, recipients).tolist():
            for column in np.flatnonzero(owners == sample).tolist():
                heading = f"HAP {copies[column] + 1} {names[sample]}\n"
                own_seed = [seed, chromosome.checksum, column]
                yield _Task(
                    panel,
                    tuple(paths),
                    heading,
                    sample,
                    alleles[:, column].copy(),
                    samples,
                    own_seed,
                )

    headers = {
        # Readers take the 21st word for the number of samples.
        SAMPLES: "EM_iter = 0 (N_e = 0 / copy_prop = 0 / mutation = 0 / mutationGLOBAL = 0),"
        f" nsamples = {samples}, N_e_start = {plan.fit.ne:f}, region_size = {plan.region:f}\n",
        PER_SITE: " ".join(["pos", *(design.groups or names)]) + "\n",
    }
    with ExitStack() as stack:
        opened = [stack.enter_context(path.open("wb")) for path in paths.values()]
        for file, kind in zip(opened, paths, strict=True):
            file.write(_zipped(headers[kind].encode()))
        for members in runtime.map(_one_haplotype, tasks()):
            for file, member in zip(opened, members, strict=True):
                file.write(member)


def _zipped(text: bytes) -> bytes:
    return gzip.compress(text, 1, mtime=0)


def _one_haplotype(task: _Task) -> list[bytes]:
    panel, fit = task.panel, task.panel.fit
    allowed = panel.owners != task.owner
    haplotype = Haplotype(panel.alleles.get(), task.alleles, allowed, panel.morgans, fit.ne, fit.mu)
    members = []
    if SAMPLES in task.kinds:
        paths = panel.numbers[haplotype.paintings(task.samples, np.random.default_rng(task.seed))]
        rows = (f"{number}{_words(path)}\n" for number, path in enumerate(paths, 1))
        members.append(_zipped("".join([task.heading, *rows]).encode()))
    if PER_SITE in task.kinds:
        parts = (
            _zipped(_decimals(panel.positions[sites][::-1], posterior[::-1]))
            for sites, posterior in haplotype.posteriors(panel.columns, panel.width)
        )
        members.append(b"".join([_zipped(task.heading.encode()), *parts]))
    return members


def _words(path: Ints) -> str:
    starts = np.flatnonzero(np.diff(path, prepend=0))
    runs = zip(path[starts].tolist(), np.diff(starts, append=len(path)).tolist(), strict=True)
    return "".join(f" {donor}" * length for donor, length in runs)


def _decimals(positions: Ints, chances: Floats) -> bytes:
    """A line for each position, with each chance as ` 0.123456`."""
    left = np.rint(chances * 10**_DIGITS).astype(np.int32)
    text = np.empty((*chances.shape, _DIGITS + 3), np.uint8)
    text[..., 0], text[..., 2] = ord(" "), ord(".")
    for place in (*range(_DIGITS + 2, 2, -1), 1):
        left, text[..., place] = np.divmod(left, 10)
        text[..., place] += ord("0")
    lines = zip(positions.tolist(), text, strict=True)
    return b"".join(b"%d%b\n" % (position, row.tobytes()) for position, row in lines)

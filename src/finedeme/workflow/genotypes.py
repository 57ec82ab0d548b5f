"""A run's genotypes: read and checked once, and read again from a painting's recorded inputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from finedeme.data.coancestry import Coancestry, Origin
from finedeme.data.quality import Quality
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.options.declare import flags_of
from finedeme.options.painting import PaintOptions
from finedeme.quality.wording import listed
from finedeme.storage.files import digest
from finedeme.workflow import sizes
from finedeme.workflow.fingerprint import fingerprint

if TYPE_CHECKING:
    from finedeme.io.inputs import Inputs
    from finedeme.io.study import Study


@dataclass
class Genotypes:
    items: Sequence[Path | Haplotypes]
    inputs: "Inputs"
    options: PaintOptions
    vet: Callable[[Sequence[str]], object] | None = None
    """Given the samples' names as soon as they are read, and may stop the work by raising."""
    _checked: "tuple[Study, Quality] | None" = None

    def read(self, runtime: Runtime) -> "Study":
        from finedeme.io.inputs import read_study

        return read_study(self.inputs, self.options, runtime)

    def checked(self, runtime: Runtime, *, sharded: bool = False) -> "tuple[Study, Quality]":
        if self._checked is None:
            from finedeme.quality.check import check

            sizes.check_start(self.inputs, self.options)
            study = self.read(runtime)
            if study.model != "linked" and sharded:
                cause = f"--shard is for the linked model, but {study.reason}; paint it whole"
                raise InputError(cause)
            if study.model != "linked" and study.panel is None:
                sizes.check_unphased(len(study.names), study.reason)
                sizes.check_painting(len(study.names), runtime.work)
            for note in unused(study, self.options):
                runtime.say(note)
            if self.vet:
                self.vet(study.names)
            self._checked = check(study, self.options, runtime)
        return self._checked

    def as_painted(self, quality: Quality, runtime: Runtime) -> "Study":
        """The checked study, without a second search for relatives."""
        from finedeme.quality.check import check_again

        if self._checked is None:
            return check_again(self.read(runtime), quality, self.options, runtime)
        return self._checked[0]

    @property
    def files(self) -> list[Path]:
        return list(
            filter(Path.is_file, [*self.inputs.files, *self.options.files_of(PaintOptions)])
        )

    @cached_property
    def hashes(self) -> dict[Path, str]:
        return {path: digest(path) for path in self.files}

    def key(self) -> dict[str, Any]:
        """The inputs by content, and the options that the painting depends on."""
        values = self.options.values_of(PaintOptions)
        # An input that is a folder, as a Zarr store is, counts by the files in it.
        items = [item for item in self.items if not (isinstance(item, Path) and item.is_dir())]
        named = [*items, *self.options.files_of(PaintOptions)]
        beside = [path for path in self.hashes if path not in named]
        return dict(fingerprint(values | {"inputs": [*items, *beside]}, self.hashes))

    def origin(self) -> Origin | None:
        if not all(isinstance(item, Path) for item in self.items):
            return None
        values = self.options.values_of(PaintOptions)
        given = [option.name for option in self.options.given(PaintOptions)]
        return Origin(
            tuple(_absolute(self.items)),
            {name: _absolute(values[name]) for name in given},
            {_absolute(path): content for path, content in self.hashes.items()},
        )


def unused(study: "Study", options: PaintOptions) -> Iterator[str]:
    """Options that were given, and that turn out to mean nothing for these data."""
    idle: dict[str, tuple[str, ...]] = {}
    if study.model != "linked":
        model = "RAD" if study.model == "rad" else study.model
        idle[f"by the {model} model"] = ("maps", "ne", "region_chunks", *["mu"] * (model == "RAD"))
    if study.depths is None and options.min_depth:
        idle["since the input has no read depths"] = ("min_depth",)
    given = {option.name: flags_of(option) for option in options.given(PaintOptions)}
    for why, names in idle.items():
        if flags := [given[name][-1] for name in names if name in given]:
            yield f"{listed(flags)} {'are' if flags[1:] else 'is'} not used {why}."


def _absolute(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_absolute(item) for item in value]
    return str(value.absolute()) if isinstance(value, Path) else value


def recognise(items: Sequence[Path | Haplotypes], options: PaintOptions) -> Genotypes:
    from finedeme.io.inputs import recognise_inputs

    return Genotypes(items, recognise_inputs(items, options), options)


def recorded(matrix: Coancestry) -> Genotypes:
    """The inputs that a painting was made from, if they are still what they were."""
    advice = "Give `run` the genotypes and this result folder, or cluster with --one-c"
    if (origin := matrix.origin) is None:
        raise InputError(f"the genotypes are needed, and this painting records none. {advice}")
    for path, content in origin.hashes.items():
        if not Path(path).exists() or digest(path) != content:
            fate = "has changed" if Path(path).exists() else "is gone"
            raise InputError(f"this input of the painting is needed, and {fate}. {advice}", path)
    return recognise([Path(path) for path in origin.inputs], PaintOptions(**origin.options))


def study_of(matrix: Coancestry, genotypes: Genotypes | None, runtime: Runtime) -> "Study":
    """The checked study that `matrix` was painted from."""
    genotypes = genotypes or recorded(matrix)
    return genotypes.as_painted(matrix.quality, replace(runtime, quiet=True))

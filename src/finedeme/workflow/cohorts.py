"""Inputs that may hold different samples, such as a reference panel and a study of one's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

from finedeme.admixture.merging import merge
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.loci import indices
from finedeme.io.model import MOST_UNPHASED
from finedeme.io.study import Study
from finedeme.io.text.donors import read_donors
from finedeme.io.text.samples import choose, read_ids
from finedeme.options.painting import PaintOptions
from finedeme.quality.chromosomes import choose_sites
from finedeme.storage.files import FilePath
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.genotypes import Genotypes, unused
from finedeme.workflow.sources import Genotyped, as_list, genotypes_of


@dataclass
class Cohorts:
    """Each of `parts` is the files of one set of samples."""

    parts: list[Genotypes]
    options: PaintOptions

    @classmethod
    def of(cls, inputs: Genotyped, options: PaintOptions) -> "Cohorts":
        items, alone = as_list(inputs), replace(options, ids=None, donors=None)
        groups: dict[frozenset[str], list[Any]] = {}
        for item in items if len(items) > 1 else ():
            groups.setdefault(frozenset(_names(_genotypes(item, alone))), []).append(item)
        listed = (
            {entry.name for entry in read_ids(options.ids) if entry.include}
            if options.ids and groups
            else None
        )
        if len(groups) < 2 or (listed and all(listed <= names for names in groups)):
            return cls([_genotypes(inputs, options)], options)
        return cls([_genotypes(group, alone) for group in groups.values()], options)

    @property
    def files(self) -> list[Path]:
        named = [path for part in self.parts for path in part.inputs.files]
        return list(dict.fromkeys([*named, *self.options.files_of(PaintOptions)]))

    @property
    def names(self) -> tuple[str, ...] | None:
        """All their samples, where the headers give them."""
        each = [part.inputs.names for part in self.parts]
        return tuple(dict.fromkeys(n for names in each for n in names or ())) if all(each) else None

    def key(self) -> dict[str, Any]:
        """The inputs by content, and the options that the work depends on."""
        keys = [part.key() for part in self.parts]
        chosen = fingerprint({"ids": self.options.ids, "donors": self.options.donors})
        return keys[0] | dict(chosen) | {"inputs": [key["inputs"] for key in keys]}

    def read(self, runtime: Runtime) -> tuple[Study, set[str], list[str]]:
        """The chromosomes that are used, the badly phased samples, and notes on the reading."""
        options, study = self.options, self.parts[0].read(runtime)
        unphased, left_out = _badly_phased(study), list(study.left_out)
        for part in self.parts[1:]:
            other = part.read(runtime)
            unphased = unphased | _badly_phased(other)
            left_out += other.left_out
            origins = _origin(self.parts[0]), _origin(part)
            study = merge(study, other, origins, runtime)._replace(unread=study.unread)
        if len(self.parts) > 1:
            if options.donors is not None:
                study = study._replace(panel=read_donors(options.donors, study.names, options.ids))
            if options.ids is not None:
                study = study.with_samples(
                    [study.names[n] for n in choose(options.ids, study.names)]
                )
        kept, more = choose_sites(study, options, runtime)
        notes = [f"Left out {'; '.join(left_out + more)}."] if left_out or more else []
        for note in (*unused(study, options), *notes):
            runtime.say(note)
        return study.with_sites(kept), unphased, notes


def _badly_phased(study: Study) -> set[str]:
    if study.model != "linked" or (genotypes := study.genotypes) is None:
        return set()
    unphased = sum(chromosome.unphased for chromosome in genotypes.chromosomes)
    collected = genotypes.collected
    heterozygotes = collected.heterozygotes.total[indices(collected.names, study.names)]
    return set(compress(study.names, unphased > MOST_UNPHASED * heterozygotes))


def _genotypes(inputs: Genotyped, options: PaintOptions) -> Genotypes:
    genotypes = genotypes_of(inputs, options)
    if genotypes.inputs.is_matrix:
        raise InputError("is a coancestry matrix, and genotypes are needed", _origin(genotypes))
    return genotypes


def _names(genotypes: Genotypes) -> Sequence[str]:
    return genotypes.inputs.names or genotypes.read(Runtime(1)).names


def _origin(genotypes: Genotypes) -> FilePath:
    first = genotypes.items[0]
    return first if isinstance(first, Path) else "the haplotypes in memory"

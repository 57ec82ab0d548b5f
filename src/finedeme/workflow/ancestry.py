"""The `ancestry` command: read the donors and targets, find the ancestries, write the files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from finedeme.admixture.ancestry import check_sources, find_ancestry
from finedeme.admixture.sources import Sources, with_whole_targets
from finedeme.admixture.vcf import write_vcf
from finedeme.data.ancestry import Ancestry
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.text.donors import read_donors
from finedeme.io.text.samples import mismatch
from finedeme.options.ancestry import FindAncestry
from finedeme.options.declare import FilePath
from finedeme.reporting.ancestry.pages import write_ancestry
from finedeme.workflow.cohorts import Cohorts
from finedeme.workflow.fingerprint import fingerprint
from finedeme.workflow.one_stage import in_folder
from finedeme.workflow.settings import labels_for
from finedeme.workflow.sources import Genotyped

VCF = "local-ancestry.vcf.gz"
_TABLES = "sources ancestry groups fit hybrids tracts dates dating-curves"
OUTPUTS = ("ancestry.html", VCF, *(f"{name}.tsv" for name in _TABLES.split()))


def ancestry(
    inputs: Genotyped, out: FilePath | None, options: FindAncestry, runtime: Runtime
) -> Ancestry:
    if options.donors is None:
        raise InputError("--donors is needed: a table with each donor and its source")
    cohorts = Cohorts.of(inputs, options.painting())
    if (names := cohorts.names) is not None and options.ids is None:
        check_sources(Sources.of(names, read_donors(options.donors, names, None).groups))

    def key() -> dict[str, Any]:
        return cohorts.key() | fingerprint(
            {"labels": options.labels, "probabilities": options.probabilities}
        )

    def work(runtime: Runtime, place: Path | None) -> Ancestry:
        study, unphased, notes = cohorts.read(runtime)
        options.check_model(study.model, study.reason)
        assert study.panel is not None
        donors, wanted = study.panel
        if options.ids is None and (strangers := donors.keys() - set(study.names)):
            raise InputError(f"a donor is not a sample: {mismatch(strangers, study.names)}")
        labels = {} if options.labels is None else labels_for(options.labels, study.names)
        used = [name for name in study.names if not wanted or name in wanted or name in donors]
        study = with_whole_targets(study.with_samples(used), donors)
        found = find_ancestry(
            study, donors, labels, cohorts.options, runtime, options.probabilities, unphased
        )
        found = replace(found, notes=(*notes, *found.notes))
        if place is not None:
            write_ancestry(place, found)
            if found.local and study.genotypes is not None:
                write_vcf(place / VCF, found, study.genotypes.select(found.names), runtime)
        return found

    files = [*cohorts.files, *options.files_of(FindAncestry)]
    return in_folder(
        out, "ancestry", key, OUTPUTS, list(dict.fromkeys(files)), Ancestry, work, options, runtime
    )

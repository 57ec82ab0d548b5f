"""Reading only some chromosomes, and reading on several threads."""

import pytest
from reading import writers as w
from reading.helpers import spelled, study_of

from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.inputs import read_study, recognise_inputs
from finedeme.options.painting import PaintOptions
from finedeme.quality.check import check

COHORT = w.Cohort.random(1, sites=120)


@pytest.mark.parametrize("write", [w.vcf, w.bed, w.pgen, w.ped, w.eigenstrat, w.zarr, w.dart])
@pytest.mark.parametrize("threads", [1, 3])
def test_some_chromosomes_of_every_format(tmp_path, write, threads):
    path, options = write(tmp_path / "x", COHORT), PaintOptions()
    part = read_study(recognise_inputs([path], options), options, Runtime(threads), ["chr02"])
    assert spelled(part) == spelled(study_of(path))[40:80]
    assert part.unread == ("1", "3")


def test_a_region_reads_only_its_chromosomes(tmp_path):
    path = w.vcf(tmp_path / "x", COHORT)
    options = PaintOptions(regions="2:1-10000 3", exclude="1")
    study, quality = check(study_of(path, regions=options.regions), options, Runtime(1))
    assert len(study.source) == 50
    assert quality.left_out == ("1 chromosome outside --region", "30 sites outside --region")
    with pytest.raises(InputError, match="the input has 1, 2, 3"):
        study_of(path, regions="4-7")

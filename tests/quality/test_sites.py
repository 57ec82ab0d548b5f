"""Which chromosomes, regions and sites are used."""

import numpy as np
import pytest
from quality.planted import RUNTIME, as_study, demes, with_gaps
from stages import read

from finedeme.errors import InputError
from finedeme.io.sites import Sites
from finedeme.options.checking import Checking
from finedeme.options.painting import PaintOptions
from finedeme.quality.check import check
from finedeme.quality.chromosomes import choose_sites

EACH = 100


def genome(names):
    calls = demes(np.random.default_rng(1), (30,), EACH * len(names))
    positions = np.tile(np.arange(1, EACH + 1) * 100_000, len(names))
    return calls, Sites.of(np.repeat(list(map(str, names)), EACH), positions)


def gone(calls, sites, **options):
    kept, _ = choose_sites(as_study(calls, sites), Checking(**options), RUNTIME)
    return list(dict.fromkeys(sites.chromosome[~kept].tolist()))


SEX = "X chrX Chr_Y z W XY PAR1 X1 chrX_random chrY_KI270740v1_random SUPER_Z LGX NC_000023.11"
ORGANELLES = "MT chrM Mito ChrC Pt Pltd chloroplast mitochondrion_genome NC_012920.1"


@pytest.mark.parametrize("name", (SEX + " " + ORGANELLES).split())
def test_the_usual_names(name):
    data = genome(["1", "2", name])
    assert gone(*data) == [name]
    assert gone(*data, keep_sex_chromosomes=True) == [name] * (name in ORGANELLES.split())
    assert gone(*data, keep_organelles=True) == [name] * (name in SEX.split())


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("chrI chrIX chrX chrXI chrM", "chrM"),
        ("groupIX groupX groupXIX", ""),
        ("I II III IV V X MtDNA", "X MtDNA"),
        ("A B C D", ""),
        ("A1 B1 C1 X", "X"),
        ("X1 X2 X3 X4 X5 X6 X7", ""),
        ("2L 2R scaffold_12 contig_x7 chrUn 0", ""),
        ("X Y", ""),  # with no autosomes, they are what the study is about
    ],
)
def test_names_that_only_look_special(names, expected):
    assert gone(*genome(names.split())) == expected.split()


@pytest.mark.parametrize("autosomes", [22, 23, 38])
def test_numbers_are_codes_only_when_the_genotypes_say_so(autosomes):
    codes = [autosomes + 1, autosomes + 3, autosomes + 4]
    calls, sites = genome([*range(1, autosomes + 1), *codes])
    assert gone(calls, sites) == []
    x = sites.chromosome == str(codes[0])
    calls[x, ::2, 1] = calls[x, ::2, 0]
    assert gone(calls, sites) == list(map(str, codes))
    assert gone(calls, sites, keep_sex_chromosomes=True) == [str(codes[-1])]


def test_human_codes_in_samples_without_heterozygotes():
    calls, sites = genome([*range(1, 25), 90])
    assert gone(calls[..., :1], sites) == ["90"]
    sites.position[:] *= np.where(sites.chromosome == "23", 15, 5)
    assert gone(calls[..., :1], sites) == ["23", "24", "90"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (
            "hapmap3/genome.bed",
            ["114 sites on the sex chromosomes 23 and 25", "9 sites on the organelle 26"],
        ),
        ("wolves/wolves.bed", []),
    ],
)
def test_real_numbered_chromosomes(shared, path, expected):
    study = read([shared / "data/genotypes" / path], PaintOptions(), RUNTIME)
    assert choose_sites(study, Checking(), RUNTIME)[1] == expected


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({"regions": "2"}, [0, 100, 0, 0]),
        ({"regions": "1-2, x"}, [100, 100, 0, 100]),
        ({"regions": ["CHR1:1-1,000,000", "3:9900000-"]}, [10, 0, 2, 0]),
        ({"regions": "1:100000,2", "exclude": "2:1-5000000"}, [1, 50, 0, 0]),
        ({"exclude": [1, 3]}, [0, 100, 0, 0]),
    ],
)
def test_regions(options, counts):
    calls, sites = genome(["chr1", "chr2", "chr3", "chrX"])
    kept, _ = choose_sites(as_study(calls, sites), Checking(**options), RUNTIME)
    assert kept.reshape(4, EACH).sum(axis=1).tolist() == counts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regions": "7"}, "no chromosome 7; the input has chr1 and chr2"),
        ({"exclude": "1:9-3"}, "ends before it starts"),
        ({"exclude": "1,2"}, "no site is left"),
        ({"min_allele_count": 99}, "no site is left"),
        ({"drop_related": True, "cluster_related": True}, "cannot both"),
    ],
)
def test_choices_that_cannot_be_met(options, message):
    with pytest.raises(InputError, match=message):
        check(as_study(*genome(["chr1", "chr2"])), Checking(**options), RUNTIME)


def test_least_allele_count_and_call_rate():
    calls, sites = genome(["1", "2", "3"])
    calls = with_gaps(np.random.default_rng(2), calls, 0.2)
    options = Checking(min_allele_count=4, min_call_rate=0.8)
    study, quality = check(as_study(calls, sites), options, RUNTIME)
    called = (calls[..., 0] >= 0).sum(axis=1) >= 24
    minor = np.minimum(*((calls == allele).sum(axis=(1, 2)) for allele in (0, 1)))
    assert study.sites.position.tolist() == sites.position[called & (minor >= 4)].tolist()
    assert quality.left_out == (
        f"{np.sum(~called)} sites with a call rate under 80%",
        f"{np.sum(called & (minor < 4))} sites with a minor allele count under 4",
    )


def test_an_organelle_that_is_asked_for_stays_though_it_divides_the_samples():
    calls, sites = genome([*range(1, 20), "MT"])
    calls[-EACH:] = (np.arange(30) % 2)[:, None]
    study, quality = check(as_study(calls, sites), Checking(keep_organelles=True), RUNTIME)
    assert (len(study.source), quality.local_divisions) == (len(calls), ())

"""Genotype files as people save them."""

import gzip

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from reading.helpers import spelled, study_of
from strategies import damaged

from finedeme.errors import InputError
from finedeme.io.genotypes import store
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.io.genotypes.packed import Packed
from finedeme.io.inputs import recognise_inputs
from finedeme.options.painting import PaintOptions

HEADER = (
    '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="x">\n'
    '##FORMAT=<ID=PS,Number=1,Type=Integer,Description="x">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
)
ROWS = ["10 0|1 1|1 0|0", "20 0|0 .|. 1|0", "35 1|0 0|1 1|1"]
ALLELES = [[0, 1, 1, 1, 0, 0], [0, 0, -1, -1, 1, 0], [1, 0, 0, 1, 1, 1]]
PHASE = "6\n3\nP 10 20 35\n001\n100\n190\n191\n011\n001\n"
HAPS = "1 a 10 A C 0 1 1 1 0 0\n1 b 20 A C 0 0 ? ? 1 0\n1 c 35 A C 1 0 0 1 1 1\n"
SAMPLE = "ID_1 ID_2 missing\n0 0 0\nf a 0\nf b 0\nf c 0\n"
per_example = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def vcf(rows=ROWS, names="a b c", chromosome="1", fields="GT", alt="C,G", check="."):
    lines = [
        "\t".join([chromosome, position, ".", "A", alt, ".", check, ".", fields, *calls])
        for position, *calls in map(str.split, rows)
    ]
    return HEADER + "\t".join(names.split()) + "\n" + "".join(line + "\n" for line in lines)


@pytest.fixture
def save(tmp_path):
    (tmp_path / "x.sample").write_text(SAMPLE)

    def write(name, text):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write


def read(*paths, **options):
    """The genotypes, and each chromosome's sites x haplotypes."""
    found = study_of(*paths, **options).genotypes
    return found, [found.haplotypes(chromosome).tolist() for chromosome in found.chromosomes]


SPELLINGS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "trailing tabs": lambda text: (
        text.replace("\n", "\t\n").replace(">\t", ">").replace("2\t\n", "2\n")
    ),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("zipped", ["", ".gz"])
@pytest.mark.parametrize(("name", "text"), [("x.vcf", vcf()), ("x.haps", HAPS), ("x.txt", PHASE)])
def test_every_format_gives_the_same(save, name, text, zipped, spell):
    found, (alleles,) = read(save(name + zipped, spell(text)))
    assert alleles == ALLELES
    assert found.chromosomes[0].positions.tolist() == [10, 20, 35]
    assert found.names == (("IND1", "IND2", "IND3") if name == "x.txt" else ("a", "b", "c"))
    assert found.missingness() == pytest.approx([0, 1 / 3, 0])


def test_the_older_phase_layout(save):
    older = PHASE.replace("6\n", "0\n3\n", 1).replace("35\n", "35\nSSS\n")
    assert read(save("x.inp", older))[1] == [ALLELES]


def test_a_gap_is_an_allele_of_a_phase_file_and_a_dot_is_missing(save):
    study = study_of(save("x.phase", "6\n2\nP 1 2\nAG\n-T\nAG\n.G\nCG\nA-\n"))
    assert spelled(study) == [["-/A", "A", "A/C"], ["G/T", "G/G", "-/G"]]


@pytest.mark.parametrize("first", ["--- 1 ---", "SNP1 SNP2 SNP3", "--- --- ---", "a b c"])
def test_the_first_column_of_haps_may_not_be_a_chromosome(save, first):
    rows = (name + row[1:] for name, row in zip(first.split(), HAPS.splitlines(True), strict=True))
    assert read(save("x.haps", "".join(rows)))[1] == [ALLELES]


def test_haploid_diploid_and_missing_calls_side_by_side(save):
    rows = ["1 0 1|0 .", "2 1 0|0 1|1", "3 0 1 0", "4 . ./. 0|2", "5 1|0 2|1 1|0"]
    found, (alleles,) = read(save("x.vcf", vcf(rows)))
    assert found.chromosomes[0].ploidy.tolist() == [1, 2, 2]
    assert alleles == [
        [0, 1, 0, -1, -1],
        [1, 0, 0, 1, 1],
        [0, 1, -1, 0, -1],
        [-1, -1, -1, 0, 2],
        [1, 2, 1, 1, 0],
    ]


def test_haploids(save):
    assert read(save("x.vcf", vcf(["1 0 1 .", "2 1 2 0"])))[1] == [[[0, 1, -1], [1, 2, 0]]]
    called_diploid = save("y.vcf", vcf(["1 0/0 1/1 0/1", "2 1/1 2/2 0/0"]))
    assert read(called_diploid, ploidy=1)[1] == [[[0, 1, -1], [1, 2, 0]]]
    ids = save("ids", "\n".join("uvwxyz"))
    assert read(save("x.phase", PHASE), ids=ids)[0].chromosomes[0].ploidy.tolist() == [1] * 6


def test_sites_are_sorted_and_a_repeated_record_counts_once(save):
    rows = [ROWS[2], ROWS[0], ROWS[1], ROWS[0], "10 0|0 0|0 0|1"]
    found, (alleles,) = read(save("x.vcf", vcf(rows)))
    assert found.chromosomes[0].positions.tolist() == [10, 10, 20, 35]
    assert alleles == [ALLELES[0], [0, 0, 0, 0, 0, 1], *ALLELES[1:]]
    assert study_of(save("x.vcf", vcf(rows))).left_out == ("1 repeated record",)


def test_equal_calls_are_no_repeat_without_a_place_or_with_other_alleles(save):
    unplaced = study_of(save("x.vcf", vcf(["0 0|1 1|1 0|0"] * 3, chromosome="0")))
    assert (len(unplaced.sites), unplaced.model) == (3, "unlinked")
    other = vcf(ROWS[:1], alt="T").splitlines(True)[-1]
    assert study_of(save("x.vcf", vcf(ROWS[:1]) + other)).sites.alleles.tolist() == ["A,C,G", "A,T"]


def test_the_linked_model_does_without_sites_that_have_no_place(save):
    stray = vcf(["0 0|1 0|0 0|0"], chromosome="0").splitlines(True)[-1]
    study = study_of(save("x.vcf", vcf() + stray))
    assert (study.model, study.left_out) == ("linked", ("1 site with no position",))


@pytest.mark.parametrize("unphased", [False, True])
@per_example
@given(marks=st.lists(st.booleans(), min_size=6, max_size=6).filter(any))
def test_leaving_sites_out_is_as_if_they_had_not_been_read(save, unphased, marks):
    text = vcf(chromosome="2") + vcf(ROWS[::-1], chromosome="10").split("c\n")[-1]
    study = study_of(save("x.vcf", text.replace("|", "/") if unphased else text))
    assert study.sites.chromosome.tolist() == ["2"] * 3 + ["10"] * 3
    kept = study.with_samples("cb").with_sites(np.array(marks))
    rows = np.flatnonzero(marks)
    assert spelled(kept) == [spelled(study)[row][:0:-1] for row in rows]
    assert kept.sites.position.tolist() == [[10, 20, 35][row % 3] for row in rows]
    assert kept.source.missingness() == pytest.approx([0, np.mean(rows % 3 == 1)])


def test_samples_are_matched_by_name_and_parts_are_joined(save):
    start = save("a.vcf", vcf(ROWS[:2], chromosome="chr2"))
    end = save("b.vcf", vcf(["35 1|1 1|0 0|1"], "c a b", "2"))
    other = save("c.vcf", vcf(chromosome="10"))
    found, alleles = read(other, end, start)
    assert [chromosome.name for chromosome in found.chromosomes] == ["chr2", "10"]
    assert alleles == [ALLELES, ALLELES]


def test_ids_pick_and_name(save):
    ids = save("ids", "a p 1\nb p 0\nc q 1\n")
    for path in save("x.vcf", vcf()), save("x.phase", PHASE), save("x.haps", HAPS):
        found, (alleles,) = read(path, ids=ids)
        assert found.names == ("a", "c") == recognise_inputs([path], PaintOptions(ids=ids)).names
        assert alleles == [row[:2] + row[4:] for row in ALLELES]


def test_files_beside_the_inputs_are_known(save):
    paths = [save("x.haps", HAPS), save("y.phase.gz", PHASE)]
    beside = [save("x.sample", SAMPLE), save("y.recombfile", ""), save("ids", "a\nb\nc\n")]
    assert set(recognise_inputs(paths, PaintOptions(ids=beside[-1])).files) == {*paths, *beside}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.vcf": vcf(), "b.vcf": vcf(ROWS[1:], chromosome="chr1")}, "given twice"),
        ({"a.phase": PHASE, "b.phase": PHASE}, "given twice"),
        ({"chr1.phase": PHASE, "chr2.phase.gz": PHASE}, "given twice"),
        ({"a.vcf": vcf([*ROWS, "20 0|0 .|. 0|1", "35 0|1 1|0 1|1"])}, "twice, from position 20"),
        ({"a.vcf": vcf()[:-3]}, "line 7: the file is cut off in its last call"),
        ({"a.vcf": vcf(["1e3 0|1 0|0 0|0"])}, "line 5: the position '1e3'"),
        ({"a.vcf": vcf(check="q10")}, "all its 3 records failed FILTER; --keep-filtered"),
        ({"a.vcf": vcf(["1 0 0 " + "/".join("0" * 33)])}, "limit of 32"),
        ({"a.vcf": vcf(), "b.vcf": vcf(names="a b 1_c", chromosome="2")}, "'1_c'.*'c'"),
        ({"a.vcf": vcf(names="a b a")}, "'a' is repeated"),
        ({"a.vcf": vcf(["1 0|3 0|0 0|0"])}, "line 5: the call of a, .0.3., has an allele that ALT"),
        ({"a.vcf": vcf(["1 0|_ 0|0 0|0"])}, "line 5: the call of a.*damaged"),
        ({"a.vcf": vcf(["1 1 2 3"], fields="PS")}, "no record has GT"),
        ({"a.vcf": vcf()[:-6]}, "line 7: 11 columns"),
        ({"a.vcf": vcf()[:-2]}, "line 7.*cut off"),
        ({"a.vcf": vcf([])}, "no sites"),
        ({"a.vcf": gzip.compress(vcf().encode())[:-12]}, "cut off"),
        ({"a.phase": PHASE[:-4]}, "5 haplotypes, where 6"),
        ({"a.phase": PHASE + "000\n"}, "line 10: more than"),
        ({"a.phase": PHASE.replace("190", "1x0")}, "line 6: allele 2"),
        ({"a.phase": PHASE.replace(" 35", "")}, "line 3: 2 positions"),
        ({"a.phase": PHASE.replace("6", "5", 1)}, "--ploidy"),
        ({"a.phase": PHASE.replace("6", "999999998", 1)}, "limit"),
        ({"a.haps": HAPS}, r"no \.sample"),
        ({"x.haps": HAPS[:-3]}, "line 3: 5 alleles"),
        ({"x.haps": HAPS.replace("?", "2")}, "line 2: an allele"),
    ],
)
def test_faults_are_named(save, files, cause):
    with pytest.raises(InputError, match=cause):
        read(*(save(name, text) for name, text in files.items()))


def test_bgzip_cut_between_blocks(shared, save):
    data = (shared / "data/genotypes/eur300/sequence.bcf").read_bytes()
    with pytest.raises(InputError, match="cut off"):
        read(save("x.bcf", data[:-28]))


def test_too_many_sites(save, monkeypatch):
    monkeypatch.setattr(store, "MAX_SITES", 2)
    with pytest.raises(InputError, match="limit of 2 sites"):
        read(save("x.vcf", vcf()))


@pytest.mark.parametrize(("name", "text"), [("x.vcf", vcf()), ("x.haps", HAPS), ("x.phase", PHASE)])
@settings(per_example, max_examples=150)
@given(data=st.data())
def test_damage_is_read_or_refused(save, name, text, data):
    try:
        study = study_of(save(name, data.draw(damaged(text.encode()))))
    except InputError as error:
        assert name in str(error)
    else:
        assert len(spelled(study)) == len(study.sites) > 0


@pytest.mark.parametrize(
    ("odd", "fields", "model"),
    [
        (lambda site: "1/1", "GT", "linked"),
        (lambda site: "0/1", "GT", "unlinked"),
        (lambda site: "0/1" if site == 7 else "0|1", "GT", "linked"),
        (lambda site: "/0/1" if site == 7 else "|0|1", "GT", "linked"),
        (lambda site: "0/1" if site % 5 else "0|1", "GT", "unlinked"),
        (lambda site: "0|1:1", "GT:PS", "linked"),
        (lambda site: f"0|1:{site // 3}", "GT:PS", "unlinked"),
        (lambda site: f"0|1:x{site // 3},x{site // 3}", "GT:PSL", "unlinked"),
    ],
)
def test_unphased_heterozygotes_are_never_taken_as_phased(save, odd, fields, model):
    rows = [f"{site} 0|1 1|0 {odd(site)}" for site in range(1, 41)]
    study = study_of(save("x.vcf", vcf(rows, fields=fields)))
    assert study.model == model
    if model == "linked":
        last = study.genotypes.haplotypes(study.genotypes.chromosomes[0])[:, -1]
        assert (last < 0).tolist() == [odd(site).endswith("0/1") for site in range(1, 41)]


def cohort(save, spoil, spoiled):
    """Twenty samples with real phase, of which the first few have their calls rewritten."""
    calls = np.random.default_rng(1).choice(["0|0", "0|1", "1|0"], (300, 20))
    calls[:, :spoiled] = np.strings.replace(calls[:, :spoiled], *spoil)
    rows = [" ".join([str(site), *row]) for site, row in enumerate(calls, 1)]
    return study_of(save("x.vcf", vcf(rows, " ".join(f"s{i}" for i in range(20)))))


@pytest.mark.parametrize(
    ("spoil", "spoiled", "reason"),
    [
        (("1|0", "0|1"), 20, "the same way round"),
        (("0|1", "1|0"), 20, "the same way round"),
        (("1|0", "0|1"), 5, "5 of 20 samples are badly phased"),
        (("|", "/"), 5, "5 of 20 samples are badly phased"),
    ],
)
def test_many_badly_phased_samples_mean_the_unlinked_model(save, spoil, spoiled, reason):
    study = cohort(save, spoil, spoiled)
    assert (study.model, len(study.names)) == ("unlinked", 20)
    assert reason in study.reason


@pytest.mark.parametrize("spoil", [("1|0", "0|1"), ("|", "/")])
def test_one_badly_phased_sample_does_not_cost_the_others_their_phase(save, spoil):
    study = cohort(save, spoil, 1)
    assert study.model == "linked"
    assert study.left_out[0].startswith("the badly phased calls of s0 (")
    alleles = study.genotypes.haplotypes(study.genotypes.chromosomes[0])
    assert (alleles[:, 0] < 0).tolist() == [row[0] == "A/C" for row in spelled(study)]
    assert alleles[:, 2:].min() == 0


def test_stars_mark_unphased_calls_in_haps(save):
    rows = [f"1 m{k} {k} A C 0 1 1 0 1 1\n" for k in range(2, 40)]
    found, (alleles,) = read(save("x.haps", "".join(["1 m1 1 A C 0* 1* 1* 1* 0 0\n", *rows])))
    assert alleles[0] == [-1, -1, 1, 1, 0, 0]
    assert found.chromosomes[0].unphased.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "data",
    [
        Haplotypes(np.zeros((4, 3), int), np.arange(4)),
        Haplotypes(np.zeros((4, 3)), np.arange(3)),
        Haplotypes(np.zeros((4, 3), int), np.array([1, 3, 2])),
        Haplotypes(np.zeros((4, 3), int), np.arange(3), "abc"),
        Haplotypes(np.zeros((4, 3), int), np.arange(3), centimorgans=np.full(3, np.nan)),
    ],
)
def test_arrays_are_checked(data):
    with pytest.raises(InputError, match="chromosome 1"):
        recognise_inputs([data], PaintOptions())


@given(st.integers(0, 10**6), st.integers(-2, 3), st.integers(4, 100))
def test_packing_round_trip(seed, lowest, highest):
    calls = np.random.default_rng(seed).integers(lowest, highest, (5, 7, 3)).astype(np.int8)
    assert np.array_equal(np.asarray(Packed.of(calls)[1:]), calls[1:])

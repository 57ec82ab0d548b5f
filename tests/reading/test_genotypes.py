"""Genotype files as people save them."""

import gzip
from contextlib import closing

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from strategies import damaged

from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.formats import open_sources, recognise
from finedeme.io.genotypes import store
from finedeme.io.genotypes.haplotypes import Haplotypes
from finedeme.io.genotypes.packed import Packed, Spool
from finedeme.io.genotypes.store import read_genotypes
from finedeme.io.inputs import read_study, recognise_inputs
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


def vcf(rows=ROWS, names="a b c", chromosome="1", fields="GT", alt="C,G"):
    lines = [
        "\t".join([chromosome, position, ".", "A", alt, ".", ".", ".", fields, *calls])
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


def read(*paths, ids=None, ploidy=None):
    """The genotypes, and each chromosome's sites x haplotypes."""
    formats = [recognise(path) or path.suffix[1:] for path in paths]
    with closing(Spool()) as spool:
        found = read_genotypes(*open_sources(paths, formats, ids, ploidy), spool, ploidy)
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


@per_example
@given(st.integers(0, 10**6), st.integers(0, 40))
def test_htslib_and_the_direct_reader_agree(save, monkeypatch, seed, change):
    monkeypatch.setattr("finedeme.io.genotypes.vcf_blocks.block_length", lambda _: 7)
    rng = np.random.default_rng(seed)
    calls = ["0|0", "0|1", "2|1", "1/1", "0/1", ".|.", "./.", "1|.", "./0"]
    rows = [" ".join([str(site), *rng.choice(calls, 3)]) for site in range(1, 41)]
    plain = vcf(rows)
    lines = plain.splitlines(keepends=True)
    mixed = "".join(
        lines[: 4 + change] + [line.replace("\n", "\r\n") for line in lines[4 + change :]]
    )
    (first, ours), (second, theirs) = read(save("a.vcf", plain)), read(save("b.vcf", mixed))
    assert ours == theirs
    assert np.array_equal(first.chromosomes[0].unphased, second.chromosomes[0].unphased)
    known = {
        "0|0": [0, 0],
        "0|1": [0, 1],
        "2|1": [2, 1],
        "1/1": [1, 1],
        "1|.": [1, -1],
        "./0": [-1, 0],
    }
    assert ours == [[[a for c in row.split()[1:] for a in known.get(c, [-1, -1])] for row in rows]]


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
    beside = [save("x.sample", SAMPLE), save("y.recombfile", "")]
    assert set(recognise_inputs(paths, PaintOptions()).files) == {*paths, *beside}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.vcf": vcf(), "b.vcf": vcf(ROWS[1:], chromosome="chr1")}, "given twice"),
        ({"a.phase": PHASE, "b.phase": PHASE}, "given twice"),
        ({"a.vcf": vcf(), "b.vcf": vcf(names="a b 1_c", chromosome="2")}, "'1_c'.*'c'"),
        ({"a.vcf": vcf(names="a b a")}, "repeats no sample"),
        ({"a.vcf": vcf(["1 0|3 0|0 0|0"])}, "1:1 has a call of allele 3"),
        ({"a.vcf": vcf(["1 0|_ 0|0 0|0"])}, "line 5: the record is cut off, damaged"),
        ({"a.vcf": vcf(["1 1 2 3"], fields="PS")}, "line 5.*no GT"),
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
        found, alleles = read(save(name, data.draw(damaged(text.encode()))))
    except InputError as error:
        assert name in str(error)
    else:
        assert sum(map(len, alleles)) == len(found) > 0


@pytest.mark.parametrize(
    ("odd", "fields", "model"),
    [
        (lambda site: "1/1", "GT", "linked"),
        (lambda site: "0/1", "GT", "unlinked"),
        (lambda site: "0/1" if site == 7 else "0|1", "GT", "linked"),
        (lambda site: "0/1" if site % 5 else "0|1", "GT", "unlinked"),
        (lambda site: "0|1:1", "GT:PS", "linked"),
        (lambda site: f"0|1:{site // 3}", "GT:PS", "unlinked"),
    ],
)
def test_unphased_heterozygotes_are_never_taken_as_phased(save, odd, fields, model):
    path = save(
        "x.vcf", vcf([f"{site} 0|1 1|0 {odd(site)}" for site in range(1, 41)], fields=fields)
    )
    data = read_study(recognise_inputs([path], PaintOptions()), PaintOptions(), Runtime(1))
    assert data.model == model
    last = data.genotypes.haplotypes(data.genotypes.chromosomes[0])[:, -1]
    if fields == "GT":
        assert (last < 0).tolist() == [odd(site) == "0/1" for site in range(1, 41)]


def test_stars_mark_unphased_calls_in_haps(save):
    found, (alleles,) = read(save("x.haps", HAPS.replace("C 0 1 1 1", "C 0* 1* 1* 1*")))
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

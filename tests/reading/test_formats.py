"""The same genotypes give the same study in every format, and other files are named."""

import gzip
import pickle
import re
from dataclasses import fields
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import writers as w
from reading.helpers import spelled, study_of
from strategies import damaged

from finedeme.errors import InputError
from finedeme.io.formats import BY_NAME
from finedeme.io.inputs import recognise_inputs
from finedeme.options.painting import PaintOptions
from finedeme.options.reading import Reading

IUPAC = {"AG": "R", "CT": "Y", "CG": "S", "AT": "W", "GT": "K", "AC": "M"}
CELLS = {
    "0/1/2": lambda c: c.coded(0, 1, 2, "NA"),
    "0/1/2 and 9": lambda c: c.coded(0, 1, 2, 9),
    "0/1/2 and -1": lambda c: c.coded(0, 1, 2, -1),
    "pandas' floats": lambda c: c.coded("0.0", "1.0", "2.0", ""),
    "NumPy's floats": lambda c: c.coded("0.00e+00", "1.00e+00", "2.00e+00", "nan"),
    "A/G": lambda c: c.cells("{}/{}".format, "NA"),
    "AG": lambda c: c.cells("{}{}".format, "NN"),
    "IUPAC": lambda c: c.cells(lambda a, b: IUPAC.get("".join(sorted(a + b)), a), "N"),
    "0/1": lambda c: c.coded("0/0", "0/1", "1/1", "./."),
    "001/002": lambda c: c.coded("001/001", "001/002", "002/002", "000/000"),
}


def table(cells, in_rows, **options):
    return lambda stem, c: w.table(stem, c, CELLS[cells](c), in_rows, **options)


PLACED = {
    "vcf": w.vcf,
    "bed": w.bed,
    "pgen": w.pgen,
    "ped": w.ped,
    "ped, compound": partial(w.ped, gap=""),
    "eigenstrat": w.eigenstrat,
    "eigenstrat, packed": partial(w.eigenstrat, packing="GENO"),
    "eigenstrat, transposed": partial(w.eigenstrat, packing="TGENO"),
    "dart": w.dart,
    "dart, two rows": partial(w.dart, rows=2),
    "zarr": w.zarr,
}
UNPLACED = {
    "genepop": w.genepop,
    "genepop, three digits": partial(w.genepop, digits=3, between=", "),
    **{
        f"structure, {rows} rows, header {header}, {leading} columns": partial(
            w.structure, rows=rows, header=header, leading=leading
        )
        for rows in (1, 2)
        for header in (True, False)
        for leading in range(4)
    },
    "structure, from Stacks": partial(w.structure, missing=0),
    "structure, from ipyrad": partial(w.structure, header=False, leading=0, first=0, suffix=".str"),
    **{f"table, {cells} in rows": table(cells, True) for cells in CELLS},
    **{f"table, {cells} in columns": table(cells, False) for cells in CELLS},
    "table, from R": table("0/1/2", True, corner=(), separator=" "),
    "table, from PLINK": w.plink_raw,
}
WRITERS = PLACED | UNPLACED


@pytest.fixture(scope="module")
def stem(tmp_path_factory):
    return lambda: tmp_path_factory.mktemp("formats") / "a.b.c"


def assert_same_genotypes(study, cohort):
    """Whichever allele of a site is counted."""
    calls = np.concatenate([piece.read() for piece in study.loci().pieces])
    counts = np.where(calls.min(axis=2) < 0, -1, calls.sum(axis=2))
    flipped = np.where(counts < 0, -1, 2 - counts)
    assert (study.model, list(study.names)) == ("unlinked", cohort.names)
    assert ((counts == cohort.counts).all(axis=1) | (flipped == cohort.counts).all(axis=1)).all()


@pytest.mark.parametrize("form", WRITERS)
@settings(max_examples=6)
@given(st.integers(0, 1000), st.integers(12, 30), st.sampled_from([50, 201]))
def test_the_same_genotypes_give_the_same_study(stem, form, seed, samples, sites):
    if form == "zarr":
        pytest.importorskip("zarr")
    cohort = w.Cohort.random(seed, samples, sites)
    path = WRITERS[form](stem(), cohort)
    assert recognise_inputs([path], PaintOptions()).formats[0].name == form.split(",")[0]
    study = study_of(path)
    assert_same_genotypes(study, cohort)
    if "header False" not in form and "ipyrad" not in form:
        assert study.sites.id.tolist() == cohort.ids
    if form in PLACED:
        assert spelled(study) == cohort.cells(lambda *pair: "/".join(sorted(pair)), "")
        assert [study.sites.label(k) for k in range(sites)] == [
            f"{c}:{p}" for c, p in cohort.places
        ]


@pytest.mark.parametrize("form", [f for f in WRITERS if f != "zarr" and "False" not in f][::3])
@settings(max_examples=25)
@given(data=st.data())
def test_damage_is_read_or_refused(stem, form, data):
    path = WRITERS[form](stem(), w.Cohort.random(1, 8, 20))
    victim = data.draw(st.sampled_from(sorted(path.parent.iterdir())))
    victim.write_bytes(data.draw(damaged(victim.read_bytes())))
    try:
        study = study_of(path)
    except InputError as error:
        assert str(path.parent) in str(error)
    else:
        assert len(spelled(study)) == len(study.sites) > 0


def test_a_worker_is_sent_the_calls_themselves(stem):
    cohort = w.Cohort.random(2)
    study = study_of(w.bed(stem(), cohort))
    assert_same_genotypes(study._replace(source=pickle.loads(pickle.dumps(study.source))), cohort)


@pytest.mark.parametrize("write", [w.bed, w.dart, w.genepop])
def test_ids_and_donors_serve_unphased_formats(stem, write):
    cohort = w.Cohort.random(3)
    path = write(stem(), cohort)
    ids = w.text(path.with_name("ids"), ([name] for name in cohort.names[2:]))
    donors = {"fish_03": "north", "fish_04": "south"}
    study = study_of(path, ids=ids, donors=w.text(path.with_name("donors"), donors.items()))
    assert_same_genotypes(
        study, cohort._replace(names=cohort.names[2:], counts=cohort.counts[:, 2:])
    )
    assert study.panel.groups == donors


def test_the_help_names_every_format():
    (about,) = (each.metadata["about"] for each in fields(Reading) if each.name == "format")
    assert set(BY_NAME) <= set(re.findall(r"[a-z-]+", about.help))


def test_a_table_that_could_lie_either_way_asks(stem):
    cohort = w.Cohort.random(4, 40, 30)
    rows = [["", *(f"x{k}" for k in range(30))], *zip(cohort.names, *cohort.counts, strict=True)]
    path = w.text(stem(), rows, ",")
    with pytest.raises(InputError, match=r"40 rows or its 30 columns\? Give --format table-rows"):
        study_of(path)
    assert_same_genotypes(study_of(path, format="table-rows"), cohort)
    assert len(study_of(path, format="table-columns").names) == 30


@pytest.mark.parametrize("cells", ["0/1/2", "A/G"])
def test_the_names_of_the_rows_may_come_last_or_be_absent(stem, cells):
    cohort = w.Cohort.random(8)
    rows = [[*cohort.ids, "id"], *zip(*CELLS[cells](cohort), cohort.names, strict=True)]
    assert_same_genotypes(study_of(w.text(stem(), rows)), cohort)
    unnamed = cohort._replace(names=[f"IND{k}" for k in range(1, 13)])
    assert_same_genotypes(study_of(w.text(stem(), [row[:-1] for row in rows])), unnamed)


def test_counts_that_need_a_ploidy(stem):
    cohort = w.Cohort.random(5)
    path = w.table(stem(), cohort, cohort.coded(0, 1, 4, "NA"), True)
    with pytest.raises(InputError, match=r"line \d+: '4' is not a count from 0 to 2.*--ploidy"):
        study_of(path)
    assert spelled(study_of(path, ploidy=4)) == cohort.coded("0/0/0/0", "0/0/0/1", "1/1/1/1", "")
    path = w.table(stem(), cohort, cohort.coded(-1, 0, 1, "NA"), True)
    with pytest.raises(InputError, match="is -1 a homozygote"):
        study_of(path)
    assert_same_genotypes(study_of(path, ploidy=2), cohort)


def test_repeated_names(stem):
    cohort = w.Cohort.random(6)._replace(names=["lake"] * 12)
    assert study_of(w.genepop(stem(), cohort)).names[:3] == ("lake", "lake_2", "lake_3")
    path = w.bed(stem(), cohort)
    w.text(path.with_suffix(".fam"), ([f"f{k}", "1", 0, 0, 0, -9] for k in range(12)))
    assert study_of(path).names[:2] == ("f0_1", "f1_1")


def test_a_tree_sequence_is_its_vcf(stem):
    msprime = pytest.importorskip("msprime")
    trees = msprime.sim_ancestry(6, sequence_length=1e4, recombination_rate=1e-4, random_seed=1)
    trees = msprime.sim_mutations(trees, 2e-3, random_seed=1)
    trees.dump(path := stem())
    path.with_suffix(".vcf").write_text(trees.as_vcf(allow_position_zero=True))
    ours, theirs = study_of(path), study_of(path.with_suffix(".vcf"))
    assert (ours.model, ours.names, spelled(ours)) == ("linked", theirs.names, spelled(theirs))
    haplotypes = (s.genotypes.haplotypes(s.genotypes.chromosomes[0]) for s in (ours, theirs))
    assert np.array_equal(*haplotypes)


@pytest.mark.parametrize(
    ("form", "suffix", "change", "message"),
    [
        ("bed", ".bed", lambda data: data[:-1], "cut off"),
        ("bed", ".bed", lambda data: b"\x6c\x1b\x00" + data[3:], "not a SNP-major"),
        ("bed", ".bed", gzip.compress, "unzipped first"),
        ("bed", ".bim", lambda data: data * 2, "do not belong together"),
        ("bed", ".fam", lambda data: data[:-8], "line 12: 3 columns"),
        ("bed", ".fam", lambda data: b"", "empty"),
        ("bed", ".fam", None, r"a\.b\.fam: no such file"),
        ("pgen", ".pgen", lambda data: data[:-9], "damaged"),
        ("pgen", ".psam", lambda data: data + b"extra\tNA\n", "does not belong"),
        ("ped", ".ped", lambda data: data[:-3], "line 12: 119 alleles"),
        ("eigenstrat", ".geno", lambda data: data[:-13], "59 rows, where the .snp has 60"),
        ("eigenstrat, packed", ".geno", lambda data: data[:-1], "cut off"),
        ("genepop", ".txt", lambda data: data[:-6], "'fish_11' has 59 genotypes"),
        ("structure, from Stacks", ".txt", lambda data: data[: data.rindex(b"fish")], "1 rows"),
        ("structure, from ipyrad", ".str", lambda data: data.replace(b"\t-9", b"", 1), "line 1: "),
        ("dart, two rows", ".csv", lambda data: data[: data.rindex(b"snp")], "pairs"),
        ("dart", ".csv", lambda data: data.replace(b",2\n", b",17\n"), "read counts"),
        ("table, A/G in rows", ".csv", lambda data: data[:-2] + b"Q\n", "line 13"),
    ],
)
def test_faults_are_named(stem, form, suffix, change, message):
    path = WRITERS[form](stem(), w.Cohort.random(7))
    victim = path.with_suffix(suffix)
    victim.write_bytes(change(victim.read_bytes())) if change else victim.unlink()
    with pytest.raises(InputError, match=message):
        study_of(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.txt", b"marker\tallele1\tallele2\tInd0\tInd0\tInd0\n", "likelihoods.*Call genotypes"),
        ("x", b"1 rs1 100 A C" + b" 1 0 0 0.1 0.9 0" * 8 + b"\n", "Oxford.*plink2 --gen"),
        ("x.bgen", bytes(16) + b"bgen\xff", "BGEN.*plink2 --bgen"),
        ("x.fa", b">one\nACGTACGTACGT\n>two\nACGTACGTACGA\n", "alignment.*snp-sites"),
        ("x.xlsx", b"PK\x03\x04\xff", "Save the sheet as CSV"),
        ("x.tped", b"1 rs1 0 100 A A A C\n" * 5, "--tfile"),
        ("x.bim", b"1 rs1 0 100 A C\n" * 5, r"Give the \.bed"),
        ("x.txt", b"Dear colleague,\nplease find attached\n", "not recognised"),
    ],
)
def test_formats_that_are_not_read_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        study_of(tmp_path / name)


@pytest.mark.parametrize(
    ("file", "samples", "sites"),
    [
        ("genotypes/layouts/cats.gen", 237, 9),
        ("genotypes/layouts/dart-two-row.csv", 250, 255),
        ("genotypes/layouts/jays.ped.gz", 95, 2725),
        ("awkward/individuals-in-rows.csv", 80, 96),
        ("awkward/dosages.csv", 30, 200),
        ("awkward/coded.rad.tsv", 10, 100),
    ],
)
def test_real_files(shared, file, samples, sites):
    study = study_of(shared / "data" / file)
    assert (len(study.names), len(study.sites)) == (samples, sites)


@pytest.mark.parametrize(
    ("line", "sample"),
    [
        ("1 rs1 100000 A G 0 1 1 1", "ID_1 ID_2 missing\n0 0 0\nf a 0\nf b 0"),
        ('"1" "rs1" 1e+05 "A" "G" 0 1 1 1', "ID_1,ID_2,missing,site\n0,0,0,text\nf,a,0,x\nf,b,0,y"),
        ("1\trs1\t100000.0\tA\tG\t0\t1\t1\t1", "ID Missing sex\n0 0.0 d\na 0 1\nb 1 2"),
    ],
)
def test_haps_as_r_and_pandas_write_them(tmp_path, line, sample):
    (tmp_path / "x.sample").write_text(sample)
    (path := tmp_path / "x.haps").write_text(line)
    study = study_of(path)
    assert (study.names, study.sites.label(0)) == (("a", "b"), "1:100000")
    assert spelled(study) == [["A/G", "G/G"]]
    for position in ("1,000", "1.000", "1.5", "nan"):
        path.write_text(f"1 rs1 {position} A G 0 1 1 1")
        with pytest.raises(InputError, match=f"line 1: the position, .* '{position}'"):
            study_of(path)


@pytest.mark.parametrize(("name", "alleles"), [("x.txt", " 0 0 0" * 11), ("x.haps", " 0 1 0" * 11)])
def test_haplotypes_are_not_taken_for_probabilities(tmp_path, name, alleles):
    rows = [["ID_1", "ID_2"], [0, 0], *(["f", k] for k in range(18))]
    w.text(tmp_path / "x.sample", rows)
    (tmp_path / name).write_text(f"1 rs1 100 A G{alleles} 0 0 1\n")
    assert spelled(study_of(tmp_path / name))[0][-1] == "A/G"

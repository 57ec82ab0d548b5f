"""Reading only some chromosomes, and reading on several threads."""

import gzip
import shutil
import subprocess
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from reading import writers as w
from reading.helpers import spelled, study_of
from strategies import damaged

from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.inputs import read_study, recognise_inputs
from finedeme.io.vcf import text as vcf_text
from finedeme.io.vcf.index import read_index
from finedeme.options.painting import PaintOptions
from finedeme.quality.check import check

COHORT = w.Cohort.random(1, sites=120)


@pytest.mark.parametrize(
    "write",
    [
        w.vcf,
        w.bed,
        w.pgen,
        w.ped,
        w.eigenstrat,
        partial(w.eigenstrat, packing="GENO"),
        w.zarr,
        w.dart,
    ],
)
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


INDEXES = {
    "tbi": ("x.vcf.gz", "z", "-t"),
    "csi": ("x.vcf.gz", "z", "-c"),
    "csi, other bins": ("x.vcf.gz", "z", "-cm9"),
    "bcf": ("x.bcf", "b", "-c"),
}
CONTIGS = ["chr1", "chr2", "HLA:01", "chr10"]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Several blocks of bgzip for each long chromosome, with phase sets, depths and failures."""
    rng, names = np.random.default_rng(1), [f"s{k}" for k in range(40)]
    rows = [["##fileformat=VCFv4.2"], ['##FILTER=<ID=low,Description="">']]
    rows += [[f"##contig=<ID={name}>"] for name in ["empty", *CONTIGS]]
    fields = {"GT": "String", "DP": "Integer", "PS": "Integer"}
    rows += [[f'##FORMAT=<ID={k},Number=1,Type={v},Description="">'] for k, v in fields.items()]
    rows += [["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names]]
    for name, sites in zip(CONTIGS, (400, 400, 3, 300), strict=True):
        for k in range(sites):
            calls = [f"{a % 2}|{b % 2}:{b}:{k // 150}" for a, b in rng.integers(60, size=(40, 2))]
            check = "PASS" if k % 50 else "low"
            rows.append([name, 1 + 997 * k, ".", "A", "C", ".", check, ".", "GT:DP:PS", *calls])
    return w.text(tmp_path_factory.mktemp("plain") / "x.vcf", rows)


def indexed(plain, folder, kind):
    if not shutil.which("bcftools"):
        pytest.skip("needs bcftools")
    name, form, flag = INDEXES[kind]
    subprocess.run(["bcftools", "view", f"-O{form}", "-o", folder / name, plain], check=True)
    subprocess.run(["bcftools", "index", "-f", flag, folder / name], check=True)
    return folder / name


def contents(path, chromosomes=None, threads=1):
    options = PaintOptions()
    study = read_study(recognise_inputs([path], options), options, Runtime(threads), chromosomes)
    whole = study.genotypes
    alleles = [(c.name, whole.haplotypes(c).tobytes()) for c in whole.chromosomes]
    return alleles, study.left_out, study.depths.tolist(), study.unread


@pytest.mark.parametrize("kind", INDEXES)
@pytest.mark.parametrize("chromosomes", [None, ["1"], ["2", "HLA:01"], ["1", "10"]])
def test_an_index_and_threads_change_nothing(plain, tmp_path, monkeypatch, kind, chromosomes):
    path, expected = indexed(plain, tmp_path, kind), contents(plain, chromosomes)
    assert all(chromosome in contents(plain)[0] for chromosome in expected[0])
    assert contents(path, chromosomes) == expected
    monkeypatch.setattr(vcf_text, "CHUNK", 1)
    assert contents(path, chromosomes, threads=3) == expected


@pytest.mark.parametrize("kind", INDEXES)
def test_an_index_spares_the_other_chromosomes(plain, tmp_path, kind):
    path = indexed(plain, tmp_path, kind)
    spans = read_index(path, ["empty", *CONTIGS] if kind == "bcf" else None)
    assert [span.chromosome for span in spans] == CONTIGS
    data = bytearray(path.read_bytes())
    data[(spans[-1].stop >> 16) - 100] ^= 0xFF
    path.write_bytes(data)
    assert contents(path, ["1"]) == contents(plain, ["1"])
    for chromosomes in (None, ["10"]):
        with pytest.raises(InputError, match="damaged"):
            contents(path, chromosomes, threads=2)


@pytest.mark.parametrize("kind", INDEXES)
def test_the_index_of_an_earlier_file_is_passed_over(plain, tmp_path, kind):
    (short := tmp_path / "short.vcf").write_text(plain.read_text().rsplit("\nchr2\t", 99)[0] + "\n")
    indexed(short, tmp_path, kind)
    (stale,) = tmp_path.glob("x.*i")
    earlier = stale.read_bytes()
    path = indexed(plain, tmp_path, kind)
    stale.write_bytes(earlier)
    assert contents(path, ["2"]) == contents(plain, ["2"])


def test_a_damaged_index_is_passed_over_or_named(plain, tmp_path):
    path = indexed(plain, tmp_path, "tbi")
    index, expected = path.with_suffix(".gz.tbi"), contents(plain, ["2"])[0]

    @settings(max_examples=40)
    @given(damaged(gzip.decompress(index.read_bytes())))
    def holds(data):
        index.write_bytes(data)
        with suppress(InputError):
            assert contents(path, ["2"])[0] == expected

    holds()


def test_a_fault_found_through_an_index_is_placed(plain, tmp_path):
    if not shutil.which("tabix"):
        pytest.skip("needs tabix")
    path = tmp_path / "x.vcf"
    path.write_text(plain.read_text().replace("chr2\t998\t.\tA\tC", "chr2\t998\t.\tA\t."))
    subprocess.run(["bgzip", path], check=True)
    with pytest.raises(InputError, match="line 413: the call of"):
        contents(tmp_path / "x.vcf.gz", ["2"])
    subprocess.run(["tabix", tmp_path / "x.vcf.gz"], check=True)
    with pytest.raises(InputError, match="at chr2:998, the call of"):
        contents(tmp_path / "x.vcf.gz", ["2"])

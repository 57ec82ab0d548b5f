"""VCF records: our parser of the text against htslib, and against the right values."""

import numpy as np
import pytest
from cyvcf2 import VCF, Writer
from hypothesis import given
from hypothesis import strategies as st
from reading.helpers import spelled, study_of

from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Losses, heterozygous
from finedeme.io.head import Head
from finedeme.io.vcf import text as vcf_text
from finedeme.io.vcf.source import open_vcf
from finedeme.options.reading import Reading

FIELDS = {"GT": "1,Type=String", "DP": "1,Type=Integer", "PS": "1,Type=Integer"}
FIELDS |= {"AD": "R,Type=Integer", "GQ": "1,Type=Integer"}
HEADER = (
    '##fileformat=VCFv4.2\n##contig=<ID=1>\n##contig=<ID=X>\n##FILTER=<ID=low,Description="">\n'
    + "".join(f'##FORMAT=<ID={id},Number={kind},Description="">\n' for id, kind in FIELDS.items())
    + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\n"
)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("vcf") / "x.vcf"

    def write(*records, header=HEADER):
        """A record is its position, FILTER, FORMAT and calls."""
        rows = (r.split() if isinstance(r, str) else r for r in records)
        lines = (
            row if len(row) == 12 else ["1", row[0], ".", "A", "C", ".", row[1], ".", *row[2:]]
            for row in rows
        )
        path.write_text(header + "".join("\t".join(line) + "\n" for line in lines))
        return path

    return write


@st.composite
def records(draw):
    alleles = draw(st.sampled_from([1, 2, 2, 2, 3, 12]))
    extra = draw(st.just([]) | st.lists(st.sampled_from([*FIELDS][1:]), unique=True))
    fields = ["GT", *extra] if not extra or draw(st.integers(0, 9)) else extra
    allele = st.sampled_from([*map(str, range(alleles)), "."])
    number = st.sampled_from(["0", "1", "7", "250", "."])
    ploidy = draw(st.sampled_from([st.just(2), st.just(2), st.integers(1, 5)]))

    def value(field):
        if field == "GT":
            marked = (draw(st.sampled_from("|||/")) + draw(allele) for _ in range(draw(ploidy)))
            return "".join(marked)[1:]
        if field == "AD":
            return ",".join(draw(st.sampled_from("003")) for _ in range(alleles))
        return draw(number)

    # Trailing fields may be left out, but htslib drops one that nobody has.
    counts = [len(fields), *(draw(st.integers(1, len(fields))) for _ in "bc")]
    calls = [":".join(map(value, fields[:count])) for count in counts]
    alt = ",".join("C" * k for k in range(1, alleles)) or "."
    start = [draw(st.sampled_from("11X")), str(draw(st.integers(1, 10**9)))]
    check, name = draw(st.sampled_from([".", "PASS", "low"])), draw(st.sampled_from([".", "rs1"]))
    return [*start, name, "A", alt, ".", check, ".", ":".join(fields), *calls]


def contents(path, options):
    rows, losses = [], Losses()
    for sites, calls, unphased, lost in open_vcf(Head(path), options).blocks():
        losses += lost
        unknown = heterozygous(calls) & (False if unphased is None else unphased)
        for row in range(len(sites)):
            alleles = [[a for a in call if a >= -1] for call in calls[row].tolist()]
            site = sites.label(row), sites.id[row], sites.alleles[row]
            rows.append((site, alleles, unknown[row].tolist()))
    return rows, [np.broadcast_to(count, 3).tolist() for count in vars(losses).values()]


@given(st.lists(records(), min_size=1, max_size=8), st.booleans(), st.sampled_from([0, 1, 5]))
def test_our_parser_agrees_with_htslib(save, lines, keep_filtered, min_depth):
    path = save(*lines)
    reader = VCF(str(path))
    writer = Writer(str(path.with_suffix(".bcf")), reader, "wb")
    for variant in reader:
        writer.write_record(variant)
    writer.close()
    options = Reading(keep_filtered=keep_filtered, min_depth=min_depth)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vcf_text, "CHUNK", 1)
        assert contents(path, options) == contents(path.with_suffix(".bcf"), options)


def test_failed_records_and_shallow_calls(save):
    path = save(
        "1 PASS GT:DP 0/1:0 1/1:4 0/0:NA",
        "2 low GT 0/1 0/1 0/1",
        "3 . GT:AD 0/1:3,5 0/0:0,0 1/1",
        "4 . DP 1 2 3",
    )
    study = study_of(path)
    assert spelled(study) == [["", "C/C", "A/A"], ["A/C", "", "C/C"]]
    assert study.left_out == (
        "1 record that failed FILTER",
        "1 record without GT",
        "2 calls with no reads",
    )
    np.testing.assert_equal(study.depths, [4, 2, np.nan])
    assert spelled(study_of(path, min_depth=5))[0] == ["", "", "A/A"]
    assert spelled(study_of(path, min_depth=0, keep_filtered=True))[:2] == [
        ["A/C", "C/C", "A/A"],
        ["A/C"] * 3,
    ]


def test_a_file_whose_every_call_lacks_reads_says_what_to_do(save):
    with pytest.raises(InputError, match="--min-depth 0"):
        study_of(save("1 . GT:DP 0/1:0 1/1:0 0/0:0"))


def test_positions_may_be_past_two_to_the_31(save):
    positions = [2_147_483_000, 3_000_000_000, 5_000_000_000]
    path = save(*(f"{at} . GT:DP 0|1:1 0|0:1 1|1:1" for at in positions))
    assert study_of(path).sites.position.tolist() == positions


@pytest.mark.parametrize(
    "header",
    [
        HEADER.replace("INFO\t", "INFO    \t"),
        HEADER.replace("\n", "\t\t\r\n"),
        HEADER.replace("##FILTER", '"##FILTER'),
        HEADER[HEADER.index("#CHROM") :],
    ],
)
def test_headers_as_editors_leave_them(save, header):
    study = study_of(save("1 . GT 0/1 1/1 0/0", header=header))
    assert (study.names, spelled(study)) == (("a", "b", "c"), [["A/C", "C/C", "A/A"]])


def test_threads_change_nothing(save, monkeypatch):
    monkeypatch.setattr(vcf_text, "CHUNK", 1)
    calls = np.random.default_rng(1).choice(["0|0", "0|1", "1|0", ".|."], (200, 3))
    path = save(*([str(at), ".", "GT", *row] for at, row in enumerate(calls, 1)))
    assert spelled(study_of(path, threads=3)) == spelled(study_of(path))
    path.write_text(path.read_text() + "1\t201\n")
    with pytest.raises(InputError, match="line 211: 2 columns"):
        study_of(path, threads=3)

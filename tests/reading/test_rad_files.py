"""RAD loci in every layout, as programs write them and as people save them."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading.helpers import study_of

from finedeme.errors import InputError
from finedeme.io.formats import recognise as format_of
from finedeme.io.head import Head
from finedeme.io.rad import alleles as rad_alleles
from finedeme.io.rad import pieces
from finedeme.io.vcf import text as vcf_text

NAMES = ("007", "a-b", "Åsa_1", "x.y")
CELLS = [
    ["AC", "AC/GT", "GT", "AC"],
    ["", "T", "C/T", "T"],
    ["ACG", "ACG", "ACG/TTA", ""],
    ["A/G", "G", "", "G"],
]
VCF_HEAD = (
    '##fileformat=VCFv4.2\n{source}##INFO=<ID=snp_columns,Number=.,Type=Integer,Description="">\n'
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{names}\n"
)


def recognise(path):
    return format_of(Head(path)).name


def read_rad(paths, layout="rad", ploidy=None):
    return study_of(*paths, format=layout, ploidy=ploidy).loci()


def spelled(loci):
    """Each cell's distinct haplotypes, in the form of `CELLS`."""
    rows = []
    for piece in loci.pieces:
        text = piece.bases.tobytes().decode()
        for locus, width, at in zip(piece.read(), piece.widths, piece.starts, strict=True):
            cells = ({text[at + h * width :][:width] for h in cell if h >= 0} for cell in locus)
            rows.append(["/".join(sorted(cell)) for cell in cells])
    return rows


def table(names=NAMES, cells=CELLS, separator="\t", gap="", heads=(), leads=lambda k: (), quote=""):
    rows = [[*heads, *names], *([*leads(k), *(c or gap for c in r)] for k, r in enumerate(cells))]
    return "".join(separator.join(f"{quote}{c}{quote}" for c in row) + "\n" for row in rows)


def stacks(names=NAMES, cells=CELLS, head="# Catalog Locus ID", **options):
    return table(names, cells, gap="-", heads=(head, "Cnt"), leads=lambda k: (k + 1, 3), **options)


def alleles(names=NAMES, cells=CELLS, mark=""):
    text = ""
    for k, row in enumerate(cells):
        for name, cell in zip(names, row, strict=True):
            for copy, hap in enumerate((cell.split("/") * 2)[:2] if cell else ()):
                text += f"{mark}{name}_{copy}    TG-N{'A'.join(hap)}C\n"
        text += f"//      * |{k}|\n"
    return text


def vcf(records, names=NAMES, source=""):
    head = VCF_HEAD.format(source=source, names="\t".join(names))
    lines = (
        "\t".join([chrom, str(pos), ".", ref, alt, ".", ".", info, "GT", *calls.split()])
        for chrom, pos, ref, alt, info, calls in records
    )
    return head + "\n".join(lines) + "\n"


def haps_vcf(names=NAMES, cells=CELLS):
    records = []
    for k, row in enumerate(cells):
        kinds = sorted({h for cell in row for h in cell.split("/") if h}) or ["N"]
        pairs = [(cell.split("/") * 2)[:2] for cell in row]
        calls = " ".join("/".join(str(kinds.index(h)) if h else "." for h in p) for p in pairs)
        records.append((str(k), 0, kinds[0], ",".join(kinds[1:]) or ".", "snp_columns=1", calls))
    return vcf(records, names)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rad")

    def write(content, name="loci"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return write


IN_FULL = [
    [f"{cell}/{cell}" if cell and "/" not in cell else cell for cell in row] for row in CELLS
]


@pytest.mark.parametrize("text", [table(), stacks(cells=IN_FULL), alleles(), haps_vcf()])
def test_haploids_that_were_called_as_diploids(save, text):
    study = study_of(save(text), format="rad", ploidy=1)
    assert study.loci().pieces[0].read().shape[2] == 1
    assert spelled(study.loci()) == [["" if "/" in c else c for c in row] for row in CELLS]
    assert study.left_out[0].startswith("4 calls of more haplotypes than the ploidy")


OLD_EXPORT = ("Catalog ID", "Annotation", "Chr", "BP", *"efghijkl")
FORMS = {
    "matrix": (table(), "rad-matrix"),
    "chromosome column": (table(heads=["Chr"], leads=lambda k: ["un"]), "rad-matrix"),
    "byte-order mark": ("\ufeff" + table(heads=["Chr"], leads=lambda k: ["X"]), "rad-matrix"),
    "old export": (
        table(heads=OLD_EXPORT, leads=lambda k: [k, "", "un", *"1A23-A45x"]),
        "rad-matrix",
    ),
    "commas": (table(separator=","), "rad-matrix"),
    "commas and spaces": (table(separator=", "), "rad-matrix"),
    "semicolons": (table(separator=";", quote='"'), "rad-matrix"),
    "spaces": (table(separator="  ", gap="-"), "rad-matrix"),
    "R's row names": (
        table(separator=" ", gap="NA", leads=lambda k: [k + 1], quote='"'),
        "rad-matrix",
    ),
    "pandas' index": (table(separator=",", heads=[""], leads=lambda k: [k]), "rad-matrix"),
    "a named index": (table(heads=["Marker"], leads=lambda k: [f"m{k}"]), "rad-matrix"),
    "notes first": (table(heads=["Chr", "gene"], leads=lambda k: ["X", "opsin"]), "rad-matrix"),
    "notes last": (table([*NAMES, "note"], [[*row, "seen twice"] for row in CELLS]), "rad-matrix"),
    "lower case": (table(cells=[[c.lower() for c in row] for row in CELLS]), "rad-matrix"),
    "CRLF": (table().replace("\n", "\r\n"), "rad-matrix"),
    "CR": (table().replace("\n", "\r"), "rad-matrix"),
    "blank lines": ("\n" + table().replace("\n", "\n\n"), "rad-matrix"),
    "no last newline": (table()[:-1], "rad-matrix"),
    "trailing tabs": (table().replace("\n", "\t\n"), "rad-matrix"),
    "a title": ("Loci of 2024\t\t\t\n" + table(), "rad-matrix"),
    "a comment": (table() + "# end\n", "rad-matrix"),
    "gzip": (gzip.compress(table().encode()), "rad-matrix"),
    **{f"gap {gap}": (table(gap=gap), "rad-matrix") for gap in (" ", "-/-", "N/N", "NNN", "NaN")},
    "stacks 2": (stacks(), "stacks"),
    "stacks 1": (stacks(head="Catalog ID"), "stacks"),
    "stacks with spaces": (stacks(separator=" "), "stacks"),
    "stacks through R": (stacks(head="X..Catalog.Locus.ID", separator=",", quote='"'), "stacks"),
    "ipyrad": (alleles(), "alleles"),
    "ipyrad, edited": ("\n" + alleles().replace("\n", " \r\n\r\n").rstrip(), "alleles"),
    "ipyrad, CR": (alleles().replace("\n", "\r"), "alleles"),
    "pyRAD": (alleles(mark=">"), "alleles"),
    "haps.vcf": (haps_vcf(), "haps-vcf"),
    "haps.vcf without INFO": (
        haps_vcf().replace("snp_columns=1", ".").replace("##INFO", "##source=Stacks\n##INFO"),
        "haps-vcf",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_loci(save, form):
    content, layout = FORMS[form]
    path = save(content)
    assert recognise(path) == layout
    loci = read_rad([path])
    assert (loci.names, spelled(loci)) == (NAMES, CELLS)


@pytest.mark.parametrize(
    "text",
    [
        "#Cfactor 1\nRecipient A C G\nA 0 1 1\nC 1 0 1\nG 1 1 0\n",
        "Recipient,a,b,c\na,NA,NA,NA\nb,1,0,1\nc,1,1,0\n",
        "4\n3\nP 1 2 3\nACG\nACG\nATG\nATG\n",
        "1 rs1 100 A C 0 1 0 0\n1 rs2 200 A A 0 1 0 0\n",
        vcf([("1", 5, "A", "C", ".", "0/1 0/0 0/0 1/1")]),
    ],
)
def test_other_files_are_not_taken_for_rad(save, text):
    assert recognise(save(text)) in ("matrix", "phase", "haps", "vcf")


@pytest.mark.parametrize(
    "source", ['##source="Stacks v2.60"\n', "##source=ipyrad_v.0.9\n", "##source=pyRAD.v.3\n"]
)
def test_a_vcf_is_rad_by_its_source(save, source):
    text = vcf([("1", 5, "A", "C", ".", "0/1 0/0 0/0 1/1")], source=source)
    assert recognise(save(text)) == "rad-vcf"
    assert study_of(save(text), unlinked=True).model == "unlinked"


def test_haplotypes_that_recur_are_not_the_names_of_a_matrix(save):
    kinds = ["AAAC", "AACC", "ACCC", "CCCC"]
    cells = [["AAAC/CCCC"] * 4, *([*kinds[k:], *kinds[:k]] for k in (0, 1, 2, 3, 0))]
    assert recognise(save(table(cells=cells))) == "rad-matrix"


def test_unlinked_takes_each_haplotype_for_an_allele(save):
    study = study_of(save(haps_vcf()), unlinked=True)
    assert study.model == "unlinked"
    assert not study.loci().pieces[0].widths.any()


def test_loci_have_their_places_and_haplotypes(save):
    text = table(heads=["Chr", "BP"], leads=lambda k: ["XY"[k % 2], 10 * k + 5])
    sites = study_of(save(text)).sites
    assert (sites.chromosome.tolist(), sites.position.tolist()) == (list("XYXY"), [5, 15, 25, 35])
    assert sites.alleles.tolist() == ["AC,GT", "T,C", "ACG,TTA", "A,G"]
    assert study_of(save(stacks())).sites.id.tolist() == ["1", "2", "3", "4"]
    sites = study_of(save(alleles().replace("|2|", "|2:chrZ:70-160|"))).sites
    assert (sites.label(2), sites.id[2]) == ("chrZ:70", "2")


def test_a_haplotype_with_unknown_bases_is_kept_if_only_one_can_be_meant(save):
    row = ["ACG/ATG", "TTA", "ANG/ANG", "NCG/TNN", "NNN/ACG", "NA", "GNG/ACG", "AN/AN"]
    names = [f"s{i}" for i in range(8)]
    found = spelled(read_rad([save(table(names, [row, ["AA", "CC"] * 2 + ["NA"] * 4]))]))
    assert found == [["ACG/ATG", "TTA", "", "ACG/TTA", *[""] * 4], ["AA", "CC"] * 2 + [""] * 4]


def test_failed_records_and_calls_without_reads_are_left_out_of_loci(save):
    records = [("1", at, "A", "C", ".", "0|1:5 0|0:0 1|1:9 0|0:2") for at in (10, 20, 30)]
    text = vcf(records).replace("\tGT\t", "\tGT:DP\t").replace("C\t.\t.", "C\t.\tbad", 1)
    study = study_of(save(text), format="rad")
    assert spelled(study.loci()) == [["AA/CC", "", "CC", "AA"]]
    assert study.left_out == ("1 record that failed FILTER", "2 calls with no reads")
    assert study.with_samples(NAMES[::-1]).depths.tolist() == [2, 9, 0, 5]
    kept = study_of(save(text), format="rad", keep_filtered=True, min_depth=0)
    assert spelled(kept.loci()) == [["AAA/CCC", "AAA", "CCC", "AAA"]]


@pytest.mark.parametrize("block", [1, 7, 100])
def test_alignments_may_straddle_blocks(save, monkeypatch, block):
    monkeypatch.setattr(rad_alleles, "CHUNK", block)
    assert spelled(read_rad([save(alleles())])) == CELLS
    with pytest.raises(InputError, match="line 25: expected a name and a sequence"):
        read_rad([save(alleles().replace("007_1    TG-NGC", "007_1"))])


def test_names_may_hold_spaces_and_commas(save):
    names = ("1a", "Isle of Man 2", "Smith, J", "50%")
    assert read_rad([save(table(names))]).names == names
    assert read_rad([save(alleles(names))], "alleles").names == names


@pytest.mark.parametrize("cell", ["-", "N/N", "consensus", "AN/AN"])
def test_a_locus_that_nobody_has_is_empty(save, cell):
    assert spelled(read_rad([save(stacks(cells=[[cell] * 4, *CELLS]))])) == [[""] * 4, *CELLS]


def test_too_many_haplotypes_blank_only_their_cell(save):
    path = save(table(cells=[["A/C/G", "A", "C", "A"], *CELLS]))
    assert spelled(read_rad([path]))[0] == ["", "A", "C", "A"]
    assert study_of(path).left_out[0].startswith("1 call of more haplotypes")
    assert spelled(read_rad([path], ploidy=4))[0] == ["A/C/G", "A", "C", "A"]


def test_polyploids_written_in_full_need_no_option(save):
    loci = read_rad([save(table(cells=[["A/A/A/C", "A/A/C/C", "C/C/C/C", "C/C/C/C"]]))])
    assert (loci.pieces[0].read()[0] == 0).sum(axis=1).tolist() == [3, 2, 0, 0]


def test_a_locus_may_have_hundreds_of_haplotypes(save):
    row = ["".join("ACGT"[i >> s & 3] for s in range(0, 10, 2)) * 8 for i in range(300)]
    text = table([f"s{i}" for i in range(300)], [row, ["A"] * 300])
    assert spelled(read_rad([save(text)]))[0] == row


@pytest.mark.parametrize("chunk", [1, 100, 10_000])
def test_phased_snps_close_together_form_a_locus(save, monkeypatch, chunk):
    monkeypatch.setattr(vcf_text, "CHUNK", chunk)
    monkeypatch.setattr(vcf_text, "FEWEST_LINES", 0)
    records = [
        ("1", 10, "A", "C", ".", "0|1 0/0 0/1 0|1"),
        ("1", 1010, "A", "C", ".", "1|0 1/1 0|1 0/1"),  # the last sample's phase is unknown
        ("1", 2011, "A", "C", ".", "0|1 0|0 0|. 1|1"),
        ("2", 2012, "A", "C", ".", "0/1 0/0 0/1 1/1"),
        ("2", 2013, "A", "C", ".", "0/1 0/0 0/0 1/1"),
    ]
    loci = read_rad([save(vcf(records))])
    assert spelled(loci) == [
        ["AC/CA", "AC", "AA/CC", ""],
        ["A/C", "A", "", "C"],
        ["A/C", "A", "A/C", "C"],
        ["A/C", "A", "A", "C"],
    ]


def test_files_are_joined_by_name(save):
    backwards = table(NAMES[::-1], [row[::-1] for row in CELLS[1:]])
    assert spelled(read_rad([save(table()), save(backwards, "more")])) == CELLS + CELLS[1:]
    with pytest.raises(InputError, match="more: the same loci are given twice"):
        read_rad([save(table()), save(stacks(), "more")])
    with pytest.raises(InputError, match=r"more: .* 'x_y' where the data have 'x\.y'"):
        read_rad([save(table()), save(table().replace("x.y", "x_y"), "more")])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table(("a", "b", "a", "c")), "'a' is repeated"),
        (table().split("\n", 1)[1], "line 1: the header of sample names is missing"),
        (table() + "A\tA\tA\tA\tC\n", "line 6: 5 cells, where the header calls for 4"),
        (table() + "A\tA", "line 6: 2 cells.*cut off"),
        (table() + "AC\tAC\tAC\tA", r"line 6: the haplotype of x\.y differs in length"),
        (gzip.compress(table().encode())[:-9], "cut off"),
        (alleles().rsplit("//", 1)[0], "cut off"),
        (alleles().replace("//      * |0|\n", ""), "line 1: .*is a // lost"),
        (alleles().replace("TG-NAACC", "TG-NAAC", 1), "line 1: the sequences .* differ in length"),
        ("a  ACGT\nb  ACRT\n//  |0|\n", r"line 1: 'a' does not end in _0.*\.alleles\.loci"),
        (haps_vcf(cells=[["A", "AC", "A", "A"]]), "0:0 differ in length"),
        ("", "empty"),
    ],
)
def test_faults_are_named(save, content, message):
    with pytest.raises(InputError, match=message):
        read_rad([save(content)])


def test_no_such_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tsv: no such file"):
        read_rad([tmp_path / "absent.tsv"])


@pytest.mark.parametrize("write", [table, alleles, haps_vcf])
def test_input_past_the_limits_is_refused(save, monkeypatch, write):
    with pytest.raises(InputError, match="--ploidy must be at least 1 and at most 32"):
        read_rad([save(write())], ploidy=10**9)
    monkeypatch.setattr(pieces, "MAX_RAD_CELLS", 15)
    with pytest.raises(InputError, match="limit of 15 samples x loci"):
        read_rad([save(write())])


def test_too_many_haplotypes_at_a_locus_are_refused(save):
    row = ["".join("ACGT"[i >> s & 3] for s in range(0, 14, 2)) for i in range(4097)]
    with pytest.raises(InputError, match="line 3: more than the limit of 4,096 haplotypes"):
        read_rad([save(table([f"s{i}" for i in range(4097)], [["A"] * 4097, row]))])


@st.composite
def studies(draw):
    """Names, and loci at which everyone varies in every column, as alignments must to be kept."""
    name = st.text("bdé019._-", min_size=1, max_size=5).map("s{}".format)
    names = draw(st.lists(name, min_size=4, max_size=7, unique=True))
    cells = [["A/C"] * len(names)]
    for width in draw(st.lists(st.sampled_from([1, 2, 5, 40]), max_size=5)):
        cell = st.sets(st.text("ACGT", min_size=width, max_size=width), max_size=2)
        row = ["/".join(sorted(draw(cell))) for _ in names[1:]]
        row.insert(draw(st.integers(0, len(row))), f"{'A' * width}/{'T' * width}")
        cells.append(row)
    return tuple(names), cells


@pytest.mark.parametrize("write", [table, stacks, alleles, haps_vcf])
@given(study=studies())
def test_round_trip(save, write, study):
    loci = read_rad([save(write(*study))])
    assert (loci.names, spelled(loci)) == study


@pytest.mark.parametrize("write", [table, stacks, alleles, haps_vcf])
@given(
    start=st.floats(0, 1),
    cut=st.sampled_from([0, 1, 3, 20, 10**6]),
    junk=st.lists(st.sampled_from([*b'\t\n /|"#,ACN_09\0\xff']), max_size=4).map(bytes),
)
def test_damage_gives_loci_or_an_input_error(save, write, start, cut, junk):
    content = write().encode()
    at = int(start * len(content))
    path = save(content[:at] + junk + content[at + cut :])
    try:
        loci = read_rad([path])
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert all(len(row) == len(loci.names) for row in spelled(loci))

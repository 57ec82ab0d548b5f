import csv
import html
import re
from dataclasses import replace

import numpy as np
import pytest
from reporting import results
from reporting.results import AWKWARD, clustering_of, matrix, nested, result, unconverged

from finedeme.clustering.model import Forced, Model
from finedeme.data.coancestry import Coancestry, CopyingModel
from finedeme.data.evidence import Evidence, Group
from finedeme.data.quality import Quality, RelatedPair
from finedeme.errors import InputError
from finedeme.io.text.samples import read_assignments
from finedeme.reporting import OUTPUTS, frame
from finedeme.reporting.write import write_report
from finedeme.workflow.result import Result

NAMES = [*AWKWARD, *(f"s{i}" for i in range(48))]


def read_tsv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def words(page):
    """The text that a reader sees, by section."""
    sections = re.findall(r'(?s)<section id="(\w+)">(.*?)</section>', page.read_text("utf-8"))
    blocks = ((key, re.sub(r"</?(p|li|h\d|t[dh]|summary)\b[^>]*>", " ", s)) for key, s in sections)
    text = {key: " ".join(html.unescape(re.sub("<[^>]*>", "", s)).split()) for key, s in blocks}
    for section in text.values():  # what a slip in a template leaves
        assert not re.findall(
            r"\b(?:nan|inf|None)\b(?! (?:were|are))|[a-z]\.[A-Z][a-z]|\w [,.] ", section
        )
    return text


@pytest.fixture
def page(tmp_path):
    return lambda *data, **options: words(write_report(tmp_path, *data, figures=False, **options))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    coancestry, clustering, options = nested(NAMES)
    folder, labels = tmp_path_factory.mktemp("report"), clustering.labels
    about = {"inputs": ["/home/private/fish.vcf"], "versions": {"numpy": "2.0"}}
    inflated = {2: labels, 4: labels * 0}
    options["followed"] = Result(coancestry, clustering).followed
    write_report(
        folder, coancestry, clustering, k=2, inflated=inflated, provenance=about, **options
    )
    return folder, clustering


def test_exactly_the_declared_files_are_written(whole):
    folder, _ = whole
    written = sorted(path for path in folder.rglob("*") if path.is_file())
    declared = [path for pattern in OUTPUTS for path in folder.glob(pattern)]
    assert written == sorted(declared) and len(written) == len(OUTPUTS)
    for path in (folder / "figures").iterdir():
        assert path.suffix[1:].upper().encode() in path.read_bytes()[:4]


def test_figures_keep_their_text_editable_and_their_bytes(tmp_path):
    for name in "ab":
        write_report(tmp_path / name, *result([3, 2]))
    for path in (tmp_path / "a").rglob("*.*"):
        assert path.read_bytes() == (tmp_path / "b" / path.relative_to(tmp_path / "a")).read_bytes()
        assert path.suffix != ".pdf" or b"/FontFile2" in path.read_bytes()


def test_the_first_screen_says_what_is_firm_and_what_is_not(whole):
    firm, rest = words(whole[0] / "report.html")["summary"].split("What is not")
    assert "The chains agreed." in firm
    assert "2 of the 4 divisions" in firm and "1 of the 5 populations raises no doubt: P5." in firm
    for expected in (
        "P1 and P2 form a gradient",
        "Weak evidence parts P3 from P4: one block of the genome carries 60% of the difference.",
        "1 sample could belong elsewhere: </script>.",
        "1 relative of other samples took no part",
        "1 division of the samples rests on a few loci",
        "P5 stands out in a technical measure (the share of missing calls)",
        "Left out: 1 sample; 9 loci that do not vary.",
    ):
        assert expected in rest


def test_the_methods_are_ready_for_a_paper_and_name_no_path(whole):
    methods = words(whole[0] / "report.html")["methods"]
    for expected in (
        "We left out 9 loci that do not vary.",
        "at 3,000 RAD loci",
        "each of 20 genomic blocks",
        "(seed 7)",
        "We held 1 related sample out",
        "jackknife over 25 blocks",
        "numpy 2.0",
    ):
        assert expected in methods
    text, references = methods.split("Works to cite")
    cited = set(re.findall(r"(\w+) (?:et al\.|and \w+) (\d{4})", text))
    assert cited == set(re.findall(r"(?:^|\d) ([A-Z][a-z]+) [A-Z]+,.*?\((\d{4})\)", references))
    assert len(cited) == references.count("doi:") == 6
    source = (whole[0] / "report.html").read_text("utf-8")
    assert "From fish.vcf" in source and "/home/private" not in source


def test_the_tables_hold_the_results_numbers(whole):
    folder, clustering = whole
    table = {path.stem: read_tsv(path) for path in (folder / "tables").iterdir()}
    first = next(row for row in table["samples"] if row["sample"] == "</script>")
    expected = f"P{(clustering.labels[0] + 1) % 5 + 1}", "0.25", "0.75"
    assert (first["runner-up"], first["with runner-up"], first["certainty"]) == expected
    assert {"first": "P2", "second": "P5", "Fst": "0.06", "low": "0.056", "high": "0.064"} in table[
        "fst"
    ]
    assert [row["verdict"] for row in table["tree"]] == ["firm", "firm", "weak", "gradient"]
    assert [row["locus"] for row in table["local-divisions"]][-2:] == ["chr2:100", "chr2:250"]
    assert [
        row["population"] for row in table["missingness"] if row["follows missingness"] == "yes"
    ] == ["P5"]
    assert sum(int(row["pairs"]) for row in table["geography"]) == 58 * 57 // 2


def test_no_table_holds_a_formula(whole):
    tables = whole[0] / "tables"
    samples = {row["sample"] for row in read_tsv(tables / "samples.tsv")}
    assert samples == {f"'{name}" if name[0] in "=@" else name for name in NAMES}
    for path in tables.iterdir():
        for row in read_tsv(path):
            assert not any(cell.startswith(("=", "@", "+")) for cell in [*row, *row.values()])


def test_assignments_at_a_cut_read_back(whole):
    folder, clustering = whole
    found = read_assignments(folder / "assignments.k2.tsv", clustering.names)
    expected = clustering.tree.cut(2)[clustering.labels]
    assert ((found == found[0]) == (expected == expected[0])).all()


def test_a_bad_cut_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="K = 4: choose from 1 to 3"):
        write_report(tmp_path, *result([3, 3, 3]), k=4)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("stopped", "agreement", "chains", "verdict", "methods"),
    [
        ("agreed", "pooled", 2, "agreed only after they had pooled", "only after they had shared"),
        ("agreed", "one-chain", 1, "there was only one", "no second chain"),
        ("max-time", "none", 2, "did not agree in the time allowed", "did not converge"),
        ("interrupted", "none", 2, "interrupted before it converged", "did not converge"),
        ("running", "none", 2, "The run is still going", "are provisional"),
        ("imported", "none", 1, "had not settled", "an existing run"),
        ("imported", "one-chain", 1, "This run was imported", "no second chain"),
    ],
)
def test_agreement_is_claimed_only_as_recorded(page, stopped, agreement, chains, verdict, methods):
    text = page(*unconverged(stopped, agreement, chains))
    assert verdict in text["summary"] and methods in text["methods"]
    assert "independently" not in text["summary"] + text["methods"]


def test_an_unconverged_run_names_its_failed_checks_and_disputed_samples(page):
    text = page(*unconverged())
    assert "1 of the 3 populations is settled, the same in every chain: P3." in text["summary"]
    assert "The chains dispute 2 samples: s0 and s3." in text["summary"]
    assert "placed with a certainty" not in text["summary"]
    for expected in (
        "The checks that fail: Log posterior and Coincidence.",
        "fails: R-hat above 1.01 and fewer than 400 effective draws",
        "fails: above 0.2 0.480",
    ):
        assert expected in text["uncertainty"]
    assert "are certain" not in text["uncertainty"]


@pytest.mark.parametrize(
    ("sizes", "verdict"), [([9], "No structure was found"), ([5, 4], "clear-cut")]
)
def test_chains_that_were_not_run_are_not_said_to_agree(page, sizes, verdict):
    coancestry, clustering = result(sizes)
    forks = nested()[1].evidence.forks[-1:] * (len(sizes) - 1)
    evidence = Evidence(20, forks, (Group((0,), 9, 0.37, None),))
    diagnostics = {"agreement": "none", "stopped": "agreed", "sampled_groups": 0}
    text = page(coancestry, replace(clustering, evidence=evidence, diagnostics=diagnostics))
    assert verdict in text["summary"] and "agreed" not in " ".join(text.values())
    assert "converge" not in " ".join(text.values()) and "may change" not in text["summary"]


def test_a_run_at_one_c_shows_what_a_larger_c_does(page):
    coancestry, clustering = result([4, 3, 3])
    labels = clustering.labels
    clustering = replace(clustering, model=Model(c=0.25))
    clustering.diagnostics["c_raised_from"] = 0.1
    text = page(coancestry, clustering, inflated={2: np.minimum(labels, 1), 4: labels * 0})
    assert "K would be 2 at 2 times the noise and 1 at 4 times the noise." in text["summary"]
    assert "twice as noisy as estimated: P1." in text["summary"]
    assert "c, was raised from 0.1 to 0.25" in text["summary"]
    assert "c = 0.25, raised from the matrix's 0.1" in text["methods"]
    assert "merges with P3" in text["uncertainty"]


@pytest.mark.parametrize(
    ("details", "expected"),
    [({}, "came from a genetic map"), ({"assumed_cm_per_mb": 1.0}, "We assumed 1 cM/Mb")],
)
def test_the_methods_say_where_distances_came_from(page, details, expected):
    details |= {"sites": 900, "centimorgans": 470.2, "fitted": ["ne"]}
    data = result([3, 3], details=details, copying_model=CopyingModel("linked", 618, 0.001))
    methods = page(*data)["methods"]
    assert expected in methods and "470 cM" in methods and "Ne = 618 (fitted)" in methods


def test_advice_on_relatives_is_what_would_work(page):
    coancestry, labels = matrix([8, 8, 2])
    a, b = np.flatnonzero(labels == 2)
    coancestry.counts[[a, b], [b, a]] *= 5
    text = page(coancestry, clustering_of(coancestry, labels))
    assert "P3 is just one close pair" in text["summary"]
    assert "they are all of P3" in text["artefacts"] and "--ids" in text["artefacts"]
    assert "--drop-related" not in text["artefacts"]

    searched = replace(coancestry, quality=Quality(degree_sought=2))
    assert "P3 is just one close pair" in page(searched, clustering_of(searched, labels))["summary"]

    pair = RelatedPair(f"s{a}", f"s{b}", "duplicate", 0.5)
    quality = Quality(related=(pair,), degree_sought=1, held_out=(pair.second,))
    related, at_one_c = replace(coancestry, quality=quality), clustering_of(coancestry, labels)
    text = page(related, at_one_c)
    assert "they are all of P3" in text["artefacts"]
    assert "We held" not in text["methods"] and "took no part" not in text["summary"]
    evidence = Evidence(20, nested()[1].evidence.forks[-1:] * 2, ())
    text = page(related, replace(at_one_c, evidence=evidence))
    assert "need no action" in text["artefacts"] and "--ids" not in text["artefacts"]


def test_samples_at_sea_that_would_be_on_land_are_questioned(page):
    coancestry, clustering = result([3, 3])
    germany = {name: (52.0 + i / 5, 9.0 + i / 5) for i, name in enumerate(coancestry.names)}
    assert "swapped" not in page(coancestry, clustering, coordinates=germany)["summary"]
    swapped = {name: (east, north) for name, (north, east) in germany.items()}
    assert "may be swapped" in page(coancestry, clustering, coordinates=swapped)["summary"]


def test_continents_are_named_and_outside_the_tree(page):
    coancestry, labels = matrix([3, 3, 3])
    members = tuple(coancestry.names[i] for i in np.flatnonzero(labels == 0))
    model = Model(c=0.1, forced=(Forced("Africa", members, continent=True),))
    clustering = clustering_of(coancestry, labels, merges=[[1, 2]], outside=(0,), model=model)
    assert "Africa (outside the tree)" in page(coancestry, clustering)["populations"]


def test_reference_mode(page, tmp_path):
    text = page(*results.donor_panel(), coordinates={"a": (1, 2), "b": (3, 4), "c": (3, 5)})
    assert "3 fixed donor groups" in text["summary"] and "delta" not in " ".join(text.values())
    averages = read_tsv(tmp_path / "tables/population-coancestry.tsv")
    assert {"recipient": "P1", "north": "7", "'=south": "3", "unused": "0"} in averages
    # P3 is half of each of the others, but with two donor groups anything between them would be.
    mixtures = {row["target"]: row for row in read_tsv(tmp_path / "tables/mixtures.tsv")}
    assert (mixtures["P3"]["P1"], mixtures["P1"]["P3"]) == ("", "1")


def test_a_table_too_large_for_the_page_is_still_in_the_folder(page, tmp_path, monkeypatch):
    monkeypatch.setattr(frame, "LARGEST_TABLE", 300)
    assert "pca.tsv is too large for the page" in page(*result([9, 9]))["relationships"]
    assert len(read_tsv(tmp_path / "tables/pca.tsv")) == 18


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("labels", [[0, 0], [0, 1], [0, 1, 2, 3]], ids=str)
def test_the_smallest_results_with_identical_rows(tmp_path, labels):
    n, labels = len(labels), np.array(labels)
    coancestry = Coancestry(tuple("abcd"[:n]), 1 - np.eye(n), 1)
    clustering = clustering_of(coancestry, labels, chains=1, draws=1)
    more = {"inflated": {2: labels * 0}, "coordinates": dict.fromkeys("ab", (-90, 180))}
    path = write_report(
        tmp_path, coancestry, clustering, diversity=results.diversity_of(labels), **more
    )
    assert f"among {n} samples" in words(path)["methods"]

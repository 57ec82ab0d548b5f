import csv
import html
import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from reporting.results import AWKWARD, clustering_of, matrix, result

from finedeme.clustering.model import Forced, Model
from finedeme.data.coancestry import Coancestry
from finedeme.data.quality import Quality, RelatedPair
from finedeme.errors import InputError
from finedeme.io.text.samples import read_assignments
from finedeme.reporting import OUTPUTS, plots, write
from finedeme.reporting.write import write_report


def read_tsv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def words(page):
    """The text that a reader sees."""
    body = re.search("<main>(.*)</main>", page.read_text(encoding="utf-8"), re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


@pytest.fixture
def page_only(tmp_path, monkeypatch):
    """Writes a report without its figures, which take most of the time, and gives its text."""
    monkeypatch.setattr(write, "_write_figures", lambda *_: None)
    return lambda *args, **options: words(write_report(tmp_path, *args, **options))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    coancestry, labels = matrix(
        [5, 4, 3],
        names=AWKWARD,
        set_aside={"@blank": "typed at 0 loci"},
        related=(RelatedPair("a&b", "@blank", "duplicate", 0.5),),
        details={"model": "rad", "loci": 3000, "left_out": ["9 loci that do not vary"]},
    )
    coancestry = replace(coancestry, quality=Quality(measures={"missingness": 0.5 * (labels == 2)}))
    clustering = clustering_of(coancestry, labels)
    folder = tmp_path_factory.mktemp("report")
    write_report(
        folder,
        coancestry,
        clustering,
        labels=dict(zip(AWKWARD, reversed(AWKWARD), strict=True)),
        k=2,
        inflated={2: labels, 4: labels * 0},
        provenance={"inputs": ["/home/private/fish.vcf"], "versions": {"numpy": "2.0"}},
    )
    return folder, clustering


def test_exactly_the_declared_files_are_written(awkward):
    folder, _ = awkward
    written = sorted(path for path in folder.rglob("*") if path.is_file())
    declared = [path for pattern in OUTPUTS for path in folder.glob(pattern)]
    assert written == sorted(declared) and len(written) == len(OUTPUTS)
    for path in (folder / "figures").iterdir():
        assert path.suffix[1:].upper().encode() in path.read_bytes()[:4]


def test_the_page_says_what_happened(awkward):
    text = words(awkward[0] / "report.html")
    for expected in (
        "The chains agreed.",
        "1 sample left out",
        "typed at 0 loci",
        "Missing data may have made 1 population: P3",
        "K would be 3 at 2 times c and 1 at 4 times c.",
        "3,000 RAD loci",
        "Left out 9 loci that do not vary.",
        "Malinsky M",
        "(seed 7)",
        "numpy 2.0",
        "From fish.vcf",
        *AWKWARD,
    ):
        assert expected in text
    assert "/home/private" not in (awkward[0] / "report.html").read_text(encoding="utf-8")


def test_no_table_holds_a_formula(awkward):
    tables = awkward[0] / "tables"
    samples = {row["sample"] for row in read_tsv(tables / "samples.tsv")}
    assert samples == {f"'{name}" if name[0] in "=@" else name for name in AWKWARD}
    for path in tables.iterdir():
        for row in read_tsv(path):
            assert not any(cell.startswith(("=", "@", "+")) for cell in [*row, *row.values()])


def test_assignments_at_a_cut_read_back(awkward):
    folder, clustering = awkward
    assert [row["sample"] for row in read_tsv(folder / "assignments.k2.tsv")] == AWKWARD
    found = read_assignments(folder / "assignments.k2.tsv", clustering.names)
    expected = clustering.tree.cut(2)[clustering.labels]
    assert ((found == found[0]) == (expected == expected[0])).all()


def test_a_bad_cut_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="K = 4: choose from 1 to 3"):
        write_report(tmp_path, *result([3, 3, 3]), k=4)
    assert not list(tmp_path.iterdir())


def test_a_table_of_old_labels_does_not_outlive_them(page_only, tmp_path):
    assert "Labels against populations" in page_only(*result([3, 3]), labels={"s0": "x"})
    page_only(*result([3, 3]))
    assert not (tmp_path / "tables/labels.tsv").exists()


@pytest.mark.parametrize(
    ("stopped", "chains", "expected"),
    [
        ("max-time", 2, ["did not agree in the time allowed", "did not converge"]),
        ("interrupted", 2, ["interrupted before the chains agreed", "before it converged"]),
        ("imported", 1, ["One chain cannot show", "had not settled", "an existing run"]),
        ("agreed", 1, ["there was only one"]),
    ],
)
def test_agreement_is_claimed_only_when_shown(page_only, stopped, chains, expected):
    coancestry, labels = matrix([3, 3])
    diagnostics = {"stopped": stopped, "rhat": {"k": 1.4, "f": None}}
    fields = {"converged": stopped == "agreed", "seed": None, "diagnostics": diagnostics}
    text = page_only(coancestry, clustering_of(coancestry, labels, chains=chains, **fields))
    assert all(phrase in text for phrase in expected)
    assert "The chains agreed" not in text and "seed" not in text


def test_continents_are_named_and_outside_the_tree(page_only):
    coancestry, labels = matrix([3, 3, 3])
    members = tuple(coancestry.names[i] for i in np.flatnonzero(labels == 0))
    model = Model(c=0.1, forced=(Forced("Africa", members, continent=True),))
    clustering = clustering_of(coancestry, labels, merges=[[1, 2]], outside=(0,), model=model)
    assert "P1 Africa (outside the tree)" in page_only(coancestry, clustering)


def test_reference_mode(page_only, tmp_path):
    counts = np.array([[8.0, 2, 0], [6, 4, 0], [1, 9, 0], [4, 6, 0]])
    coancestry = Coancestry(tuple("abcd"), counts, 1, donors=("north", "=south", "unused"))
    text = page_only(coancestry, clustering_of(coancestry, np.array([0, 0, 1, 2])))
    assert "3 fixed donor groups" in text and "delta" not in text
    averages = read_tsv(tmp_path / "tables/population-coancestry.tsv")
    assert {"recipient": "P1", "north": "7", "'=south": "3", "unused": "0"} in averages
    mixtures = {row["target"]: row for row in read_tsv(tmp_path / "tables/mixtures.tsv")}
    assert (mixtures["P3"]["P1"], mixtures["P3"]["P2"]) == ("0.5", "0.5")


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("labels", [[0, 0], [0, 1], [0, 1, 2, 3]], ids=str)
def test_the_smallest_results_with_identical_rows(tmp_path, labels):
    n = len(labels)
    coancestry = Coancestry(tuple("abcd"[:n]), 1 - np.eye(n), 1)
    clustering = clustering_of(coancestry, np.array(labels), chains=1, draws=1)
    text = words(write_report(tmp_path, coancestry, clustering, inflated={2: np.zeros(n, int)}))
    assert f"among {n} samples" in text
    assert not re.search(r"\b(nan|inf)\b", text)


@pytest.mark.parametrize("name", ["coancestry", "coincidence", "distances", "tree", "pca"])
def test_plots_draw_on_the_axes_given_and_keep_names_as_text(name):
    coancestry, clustering = result([1] * 12)
    labels = dict(zip(coancestry.names, AWKWARD, strict=True))
    data = (clustering,) if name in ("coincidence", "tree") else (coancestry, clustering)
    figure = Figure(figsize=(10, 5))
    other, ax = figure.subplots(1, 2)
    assert getattr(plots, f"plot_{name}")(*data, labels=labels, ax=ax) is ax
    figure.draw_without_rendering()  # "$$\frac{1}{$$" would fail here as TeX
    for label in AWKWARD[:8]:
        texts = [text for text in ax.findobj(Text) if label in text.get_text()]
        assert texts and not any(text.get_parse_math() for text in texts)
    assert not other.has_data()


@pytest.mark.parametrize("sizes", [[100, 1, 1, 1, 2, 1, 60], [1] * 150], ids=["uneven", "many"])
def test_no_names_overlap_in_a_heat_map(sizes):
    coancestry, clustering = result(sizes)
    labels = {name: f"A long name for place {i % 30}" for i, name in enumerate(coancestry.names)}
    ax = Figure(figsize=(6, 9), dpi=300).add_subplot()
    plots.plot_coancestry(coancestry, clustering, labels=labels, ax=ax)
    boxes = [text.get_window_extent().padded(-1) for text in ax.texts]
    assert len(boxes) >= 37
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)

"""The page in a real browser: with a finger at 390 px, and with a mouse at 1280."""

import re
import shutil
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from reporting import results
from reporting.results import AWKWARD

from finedeme.analysis.pca import pca
from finedeme.plotting.layout import Layout
from finedeme.reporting.write import write_report

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the browser tests need chromium on PATH")

expect.set_options(timeout=60_000)

NAMES = [*AWKWARD, *(f"s{i}" for i in range(48))]


def with_options(data, **options):
    return *data, options


RESULTS = {
    "converged": lambda: results.nested(NAMES),
    "unconverged": lambda: with_options(results.unconverged(), inflated={2: np.arange(15) % 2}),
    "imported": lambda: with_options(results.unconverged("imported", "one-chain", 1)),
    "one-population": lambda: with_options(results.result([11])),
    "donor-panel": lambda: with_options(results.donor_panel()),
    "large": lambda: with_options(results.large(10_000, 40)),
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    @cache
    def write(name):
        coancestry, clustering, options = RESULTS[name]()
        folder = tmp_path_factory.mktemp(name)
        path = write_report(folder, coancestry, clustering, figures=False, **options)
        return path, coancestry, Layout(clustering, options.get("labels"))

    return write


class Reader:
    def __init__(self, page, touch, written):
        self.page, self.touch, self.written = page, touch, written
        self.panel, self.tooltip = page.locator("#selection"), page.locator("#tooltip")

    def open(self, name):
        self.path, self.coancestry, self.layout = self.written(name)
        self.page.goto(self.path.as_uri())
        self.page.wait_for_selector("body.ready")
        return self.page

    def press(self, target):
        target = self.page.locator(target) if isinstance(target, str) else target
        # Near the top, clear of a phone's panel.
        target.evaluate("element => element.scrollIntoView({block: 'start', inline: 'nearest'})")
        target.tap() if self.touch else target.click()

    def place(self, figure, x, y):
        """Scrolls to a point of a figure's frame, given as shares of it, and gives where it is."""
        frame = self.page.locator(f"#figure-{figure} svg[role=img] > rect[fill=none]").last
        box = frame.evaluate(
            """async (frame, y) => {
                const {top, height} = frame.getBoundingClientRect();
                scrollBy(0, top + y * height - 300);
                await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
                return frame.getBoundingClientRect().toJSON();
            }""",
            y,
        )
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def point(self, figure, x, y):
        at = self.place(figure, x, y)
        self.page.touchscreen.tap(*at) if self.touch else self.page.mouse.click(*at)
        return self.tooltip

    def search(self, text):
        self.page.locator("#search").fill(text)
        self.page.keyboard.press("Enter")

    def save(self, target):
        with self.page.expect_download() as download:
            self.press(target)
        return Path(download.value.path())


@pytest.fixture(params=["touch", "mouse"])
def reader(request, browser, written):
    """Afterwards, it fails on any error, dialog or request."""
    touch = request.param == "touch"
    size = {"width": 390 if touch else 1280, "height": 844}
    page = browser.new_page(viewport=size, has_touch=touch, is_mobile=touch)
    page.set_default_timeout(120_000)
    faults, requests = [], []
    page.on("console", lambda note: note.type in ("error", "warning") and faults.append(note.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    yield (reader := Reader(page, touch, written))
    page.close()
    assert faults == []
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [
        reader.path.as_uri()
    ]


@pytest.mark.parametrize("name", RESULTS)
def test_every_kind_of_result_is_drawn_within_the_screen(reader, name):
    page = reader.open(name)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for figure in page.locator("figure:visible").all():
        expect(figure.locator("svg[role=img]")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    markup = re.sub(r'base64,[^"]*', "", page.locator("main").inner_html())
    assert not re.findall("NaN|undefined|Infinity", markup)
    assert reader.path.stat().st_size < 15e6

    expect(reader.point("coancestry", 0.7, 0.1)).to_contain_text("Recipient: ")
    expect(reader.panel).to_contain_text("What it copies")


def last_number(tooltip):
    return float(tooltip.inner_text().split()[-1])


def test_a_cell_gives_its_names_as_typed_and_its_value(reader):
    reader.open("converged")
    place, counts = np.argsort(reader.layout.samples), reader.coancestry.counts
    for recipient, donor in (0, 8), (7, 11), (3, 3):
        tooltip = reader.point(
            "coancestry", (place[donor] + 0.5) / 60, (place[recipient] + 0.5) / 60
        )
        expect(tooltip).to_contain_text(f"Recipient: {AWKWARD[recipient]} (")
        expect(tooltip).to_contain_text(f"Donor: {AWKWARD[donor]} (")
        if recipient == donor:
            expect(tooltip).to_contain_text("Chunks copied: none")
        else:
            assert last_number(tooltip) == pytest.approx(counts[recipient, donor])

    reader.press(reader.page.get_by_label("population averages"))
    expect(reader.page.locator("#figure-population-coancestry svg[role=img]")).to_be_visible()
    tooltip = reader.point("population-coancestry", 0.9, 0.1)
    expect(tooltip).to_contain_text("Mean chunks copied")
    mean = counts[np.ix_(reader.layout.members(0), reader.layout.members(4))].mean()
    assert last_number(tooltip) == pytest.approx(mean, abs=0.006)


def test_a_block_of_a_large_matrix_gives_its_mean(reader):
    reader.open("large")
    order = reader.layout.samples
    reader.search(f"s{order[5003]}")
    zoom = reader.page.locator("#figure-coancestry").get_by_text("Zoom to selection")
    reader.press(zoom)  # to the places from 4998 to 5008, in blocks of seven
    tooltip = reader.point("coancestry", 0.9, 0.1)
    expect(tooltip).to_contain_text(f"Recipient: s{order[4998]} to s{order[5004]}")
    expect(tooltip).to_contain_text(f"Donor: s{order[5005]} to s{order[5011]}")
    block = reader.coancestry.counts[order[4998:5005]][:, order[5005:5012]]
    assert last_number(tooltip) == pytest.approx(block.mean(), abs=0.006)


def test_a_search_finds_a_sample_and_marks_it_everywhere(reader):
    page = reader.open("converged")
    labels = reader.layout.clustering.labels
    reader.search("</SCR")
    expect(reader.panel.locator("h3")).to_have_text("</script>")
    for fact in (
        f"PopulationP{labels[0] + 1}",
        "Certainty0.75",
        f"P{(labels[0] + 1) % 5 + 1}, in 25% of draws",
    ):
        expect(reader.panel).to_contain_text(fact)
    expect(reader.panel.locator("tr")).to_have_count(6)
    expect(page.locator("#table-samples tr.selected")).to_contain_text("</script>")
    expect(page.locator("#table-populations tr.selected")).to_contain_text(f"P{labels[0] + 1}")
    for figure in "pca", "map":
        expect(page.locator(f"#figure-{figure} g.chosen path")).to_have_count(1)
    assert page.locator("#figure-coancestry path.chosen").first.get_attribute("d")

    first, second, *_ = reader.coancestry.related[0]
    reader.search(second)
    expect(reader.panel).to_contain_text(f"{first} (first-degree, kinship 0.251)")
    expect(reader.panel).to_contain_text("after the populations were found")
    reader.search("@blank")
    expect(reader.panel).to_contain_text("typed at 0 loci")
    reader.search("华南")
    expect(page.locator("#table-samples tbody tr")).to_have_count(10)
    reader.press(reader.panel.get_by_text("Clear"))
    expect(page.locator("tr.selected")).to_have_count(0)


def test_a_cut_is_clamped_lists_its_members_and_saves_what_k_writes(reader, tmp_path):
    page = reader.open("converged")
    box = page.locator("#cut-number")
    for typed, meant in ("2", "2"), ("20", "5"), ("0", "1"), ("3", "3"):
        box.fill(typed)
        box.blur()
        expect(box).to_have_value(meant)
    expect(page.locator("#table-groups tbody tr")).to_have_count(3)
    groups = reader.layout.groups(3)
    reader.press(page.locator("#table-groups").get_by_text("G2"))
    members = reader.panel.locator("#members button").all_text_contents()
    assert sorted(members) == sorted(np.array(NAMES)[groups == 1])

    coancestry, clustering, _ = RESULTS["converged"]()
    write_report(tmp_path, coancestry, clustering, k=3, figures=False)
    assert (
        reader.save("#save-groups").read_bytes() == (tmp_path / "assignments.k3.tsv").read_bytes()
    )


def test_any_two_components_are_plotted(reader):
    page = reader.open("converged")
    page.locator("#pca-across").select_option("2")
    page.locator("#pca-up").select_option("6")
    scores = pca(reader.coancestry).scores[:, [2, 6]]
    sample = scores[:, 0].argmax()
    x, y = (0.06 + (scores[sample] - scores.min(axis=0)) / np.ptp(scores, axis=0)) / 1.12
    expect(reader.point("pca", x, 1 - y)).to_contain_text(f"{NAMES[sample]} (")
    expect(page.locator("#figure-pca")).to_contain_text("PC7")


def test_zooming_never_takes_over_scrolling(reader):
    page = reader.open("converged")
    figure, order = page.locator("#figure-coancestry"), reader.layout.samples
    if reader.touch:
        reader.point("coancestry", 0.5, 0.25)
        reader.press(reader.panel.get_by_text("Clear"))
        reader.press(figure.get_by_label("Zoom in"))
    else:
        page.mouse.move(*reader.place("coancestry", 0.255, 0.005))
        page.mouse.down()
        x, y = reader.place("coancestry", 0.745, 0.005)
        page.mouse.move(
            x, y + 0.49 * (x - reader.place("coancestry", 0, 0.005)[0]) / 0.745, steps=3
        )
        page.mouse.up()
    tooltip = reader.point("coancestry", 0.51, 0.51)
    expect(tooltip).to_contain_text(f"Recipient: {NAMES[order[15]]} (")
    expect(tooltip).to_contain_text(f"Donor: {NAMES[order[30]]} (")

    x, y = reader.place("coancestry", 0.5, 0.5)
    before, picture = page.evaluate("scrollY"), figure.locator("image").last.get_attribute("href")
    if reader.touch:
        session = page.context.new_cdp_session(page)
        for kind, step in (
            ("touchStart", 0),
            *(("touchMove", s) for s in range(1, 6)),
            ("touchEnd", None),
        ):
            points = [] if step is None else [{"x": x, "y": y - 30 * step}]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    else:
        page.mouse.wheel(0, 150)
    page.wait_for_function(f"scrollY > {before} + 50")
    assert figure.locator("image").last.get_attribute("href") == picture


def test_both_ends_of_the_colour_range_move(reader):
    figure = reader.open("converged").locator("#figure-coancestry")
    pictures = {figure.locator("image").last.get_attribute("href")}
    for end in "lightest", "darkest":
        figure.locator(f"input[name={end}]").fill("0.5")
        pictures.add(figure.locator("image").last.get_attribute("href"))
    assert len(pictures) == 3


def test_tables_keep_their_ids_in_view_and_all_can_be_saved(reader):
    page = reader.open("converged")
    page.evaluate("document.querySelectorAll('.scroll').forEach(each => each.scrollLeft = 999)")
    assert page.locator("#table-diversity tbody td").first.bounding_box()["x"] >= 0
    tables = reader.path.parent / "tables"
    offered = page.evaluate(
        "[...document.querySelectorAll('[data-save]')].map(b => b.dataset.save)"
    )
    assert {path.stem for path in tables.iterdir()} - set(offered) == {"k-distribution"}
    assert reader.save("[data-save=samples]").read_bytes() == (tables / "samples.tsv").read_bytes()


def test_figures_can_be_saved(reader):
    figure = reader.open("converged").locator("#figure-coancestry")
    drawing = ElementTree.parse(reader.save(figure.get_by_label("Save as SVG")))
    assert "华南" in drawing.getroot().itertext()
    with Image.open(reader.save(figure.get_by_label("Save as PNG"))) as image:
        assert image.width > 1200 and len(image.getcolors(10**6)) > 200


def test_print_keeps_the_keys_and_whole_tables_within_the_paper(reader):
    page = reader.open("converged")
    page.set_viewport_size({"width": 690, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    expect(page.locator("aside")).to_be_hidden()
    expect(page.locator("#figure-coancestry image").first).to_be_visible()
    expect(page.locator("#figure-tree svg[role=img]")).to_contain_text("P5 44GR (16)")
    tables = page.locator("table:visible").all()
    assert max(box["x"] + box["width"] for box in (table.bounding_box() for table in tables)) <= 690

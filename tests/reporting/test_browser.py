"""The page in a real browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from reporting.results import AWKWARD, result

from finedeme.reporting import charts, scenes, write
from finedeme.reporting.layout import Layout

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the browser tests need chromium on PATH")

MODEL = "Bokeh.documents[0].get_model_by_name"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_report(browser, tmp_path, monkeypatch):
    """Opens a report, and afterwards fails on any error, dialog or request."""
    monkeypatch.setattr(write, "_write_figures", lambda *_: None)
    page = browser.new_page(viewport={"width": 1200, "height": 1000})
    faults = []
    page.on("console", lambda note: note.type in ("error", "warning") and faults.append(note.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    address = (tmp_path / "report.html").as_uri()

    def open_(*data, **options):
        write.write_report(tmp_path, *data, **options)
        page.goto(address)
        page.wait_for_function("Bokeh.documents[0]?.is_idle")
        return page

    yield open_
    page.close()
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [address]


def pixel(page, plot, x, y):
    """Scrolls to a plot, and gives where a point of its data is on the screen."""
    return page.evaluate(
        f"""([name, x, y]) => {{
            const view = Bokeh.index.find_one({MODEL}(name));
            view.el.scrollIntoView({{block: "center"}});
            const corner = view.el.getBoundingClientRect();
            const {{x_scale, y_scale}} = view.frame;
            return [corner.left + x_scale.compute(x), corner.top + y_scale.compute(y)];
        }}""",
        [plot, x, y],
    )


def hover(page, plot, x, y):
    """A plot that was just shown is laid out a few frames later, and misses a move before that."""
    tooltip = page.locator(".bk-tooltip-content").filter(visible=True)
    for _ in range(25):
        page.mouse.move(*pixel(page, plot, x, y), steps=2)
        page.wait_for_timeout(100)
        if tooltip.count():
            break
    return tooltip


def test_hover_gives_names_as_typed_and_values(open_report):
    coancestry, clustering = result([5, 4, 3], names=AWKWARD)
    labels = dict(zip(AWKWARD, AWKWARD, strict=True))
    page = open_report(coancestry, clustering, labels=labels)
    expect(page.locator("h2")).to_have_count(7)
    order = Layout(clustering, labels).samples
    for row in range(0, 12, 2):
        recipient, donor = order[row], order[11 - row]
        tooltip = hover(page, "coancestry", 11 - row + 0.5, row + 0.5)
        expect(tooltip).to_contain_text(f"Recipient: {AWKWARD[recipient]} in P")
        expect(tooltip).to_contain_text(f"Donor: {AWKWARD[donor]} in P")
        expect(tooltip).to_contain_text(f"Chunks copied: {coancestry.counts[recipient, donor]:g}")
    expect(hover(page, "coancestry", 0.5, 0.5)).to_contain_text("Chunks copied: none")

    point = page.evaluate(
        f"['x', 'y'].map(c => {MODEL}('pca-0').renderers[0].data_source.data[c][8])"
    )
    expect(hover(page, "pca-0", *point)).to_contain_text(f"{AWKWARD[8]} ({AWKWARD[8]}) in P")


def test_zoom_averages_and_colours(open_report):
    coancestry, clustering = result([40, 30, 30])
    page = open_report(coancestry, clustering, labels={"s0": "first"})
    page.mouse.move(*pixel(page, "coancestry", 20.1, 50.1))
    page.mouse.down()
    page.mouse.move(*pixel(page, "coancestry", 29.9, 59.9), steps=3)
    page.mouse.up()
    page.wait_for_function(f"Math.round({MODEL}('coancestry').x_range.end) === 30")
    layout = Layout(clustering, {"s0": "first"})
    expected = [coancestry.names[i] for i in layout.samples[50:60]]
    page.wait_for_function(
        "name => finedeme.tick('coancestry', 'rows', 55.5) === name", arg=expected[5]
    )
    expect(hover(page, "coancestry", 25.5, 52.5)).to_contain_text(f"Recipient: {expected[2]} in")

    before = page.evaluate(f"{MODEL}('coancestry-colours').high")
    page.locator(".key input").first.fill("1")
    assert page.evaluate(f"{MODEL}('coancestry-colours').high") > before

    page.get_by_label("population averages").check()
    rows, columns = (layout.members(a) for a in layout.leaves[:2])
    tooltip = hover(page, "population-coancestry", 1.5, 0.5)
    expect(tooltip).to_contain_text("Mean chunks copied")
    shown = float(re.search(r"copied: ([\d.]+)", tooltip.inner_text())[1])
    assert shown == pytest.approx(coancestry.counts[rows][:, columns].mean(), rel=3e-4)

    page.locator("#marking").get_by_label("population").check()
    markers = page.evaluate(f"{MODEL}('pca-2').renderers[0].data_source.data.marker")
    assert len(set(zip(markers, clustering.labels, strict=True))) == len(set(markers)) == 3


def test_the_cut_gives_the_groups_that_k_writes(open_report):
    coancestry, clustering = result([3, 2, 4, 1, 2, 5])
    page = open_report(coancestry, clustering, k=4)
    layout = Layout(clustering)
    expect(page.locator("#table-groups tbody tr")).to_have_count(4)
    for k, control in ((1, "#cut"), (3, "#cut-number"), (6, "#cut")):
        page.locator(control).fill(str(k))
        groups = layout.groups(k)[layout.samples[layout.edges[:-1]]]
        expect(page.locator("#table-populations td.group")).to_have_text(
            [f"G{g + 1}" for g in groups]
        )
    # The tree's leaves meet their rows.
    tree, table = (page.locator(f".tree {part}").bounding_box() for part in ("svg", "tbody"))
    assert (tree["y"], tree["height"]) == (table["y"], table["height"])


def test_one_population_averaged_in_blocks(open_report, monkeypatch):
    monkeypatch.setattr(scenes, "MAX_SAMPLES", 4)
    monkeypatch.setattr(charts, "TRACE_POINTS", 7)
    coancestry, clustering = result([11])
    page = open_report(coancestry, clustering)
    expect(page.locator("#summary")).to_contain_text("No structure was found")
    expect(page.locator("#coancestry")).to_contain_text("the mean of a block")
    tooltip = hover(page, "coancestry", 4.5, 10.5)
    expect(tooltip).to_contain_text("Recipient: s9 to s10")
    expect(tooltip).to_contain_text("Donor: s3 to s5")
    expect(tooltip).to_contain_text(f"copied: {coancestry.counts[9:, 3:6].mean():.4g}")

"""The two pages, in a real browser as narrow as a phone."""

import shutil

import pytest

import finedeme

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")


@pytest.fixture
def page():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(
            viewport={"width": 390, "height": 800}
        )
        faults = []
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith("http") and faults.append(r.url))
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert not faults


def tooltip_at(page, figure, x, y):
    page.locator(f"#figure-{figure} .canvas").click(position={"x": x, "y": y})
    return page.inner_text("#tooltip")


def test_ancestry(page, files, found):
    page.goto((files / "out/ancestry.html").as_uri())
    page.wait_for_selector("#figure-dates svg")
    assert page.locator("#figure-hybrids [data-tip]").count() == len(found.names)
    page.select_option("#figure-dates select", "pure")
    assert "no evidence" in page.text_content("#figure-dates svg")
    page.select_option("#figure-tracts select", index=2)
    page.locator("#figure-proportions").scroll_into_view_if_needed()
    page.wait_for_timeout(300)  # a scroll hides the tooltip
    assert "do not explain" in tooltip_at(page, "proportions", 352, 100)


def test_assign(page, mixed, files, tmp_path):
    (tmp_path / "ids").write_text("\n".join(mixed.donors))
    matrix = finedeme.paint(files / "all.vcf", ids=tmp_path / "ids", quiet=True)
    finedeme.assign(
        finedeme.cluster(matrix, seed=1, quiet=True), files / "all.vcf", tmp_path, quiet=True
    )
    page.goto((tmp_path / "assign.html").as_uri())
    page.wait_for_selector("#figure-probabilities svg")
    assert "fit no population" in page.inner_text(".verdict")
    assert page.locator("#table-assignments tbody tr").count() == len(mixed.kinds)

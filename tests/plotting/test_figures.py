import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text
from reporting.results import AWKWARD, clustering_of, large, matrix, places_of, result

from finedeme.data.coancestry import Coancestry
from finedeme.plotting import heat_maps, marks, plots
from finedeme.plotting.coastlines import Region
from finedeme.plotting.layout import Layout


def test_averages_by_hand():
    counts = np.array([[99.0, 6, 2], [4, 99, 4], [1, 3, 99]])  # the diagonal is ignored
    coancestry = Coancestry(tuple("abc"), counts, 1)
    layout = Layout(clustering_of(coancestry, np.array([0, 0, 1])))
    np.testing.assert_allclose(heat_maps.mean_chunks(coancestry, layout), [[5, 3], [2, np.nan]])


def test_block_means_leave_out_the_diagonal():
    rng = np.random.default_rng(0)
    values, order = rng.uniform(size=(11, 11)), rng.permutation(11)
    padded = np.full((12, 12), np.nan)
    padded[:11, :11] = values[np.ix_(order, order)]
    np.fill_diagonal(padded, np.nan)
    expected = np.nanmean(padded.reshape(4, 3, 4, 3), axis=(1, 3))
    found = heat_maps.block_means(values, order, order, 4, skip_diagonal=True)
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("averages", [False, True])
def test_relatives_do_not_wash_out_the_colours(averages):
    coancestry, labels = matrix([4, 4, 4])
    before = heat_maps.coancestry_map(
        coancestry, Layout(clustering_of(coancestry, labels)), averages=averages
    )
    pair = np.flatnonzero(labels == 0)[:2]
    coancestry.counts[pair, pair[::-1]] *= 30
    after = heat_maps.coancestry_map(
        coancestry, Layout(clustering_of(coancestry, labels)), averages=averages
    )
    assert after.high - after.low == pytest.approx(before.high - before.low, rel=0.1)


def test_block_means_of_a_sparse_matrix():
    coancestry, _ = large(50, 2, donors=8)
    order = np.random.default_rng(0).permutation(50)
    means = (
        heat_maps.block_means(each.counts, order, order, 7, skip_diagonal=True)
        for each in (coancestry, coancestry.dense())
    )
    np.testing.assert_allclose(*means, rtol=1e-6)


@pytest.mark.parametrize("zoomed", [False, True])
def test_each_cell_is_drawn_in_its_place_and_colour(zoomed):
    coancestry, clustering = result([4, 3, 2])
    canvas = FigureCanvasAgg(Figure(figsize=(5, 6), dpi=80))
    ax = plots.plot_coancestry(coancestry, clustering, ax=canvas.figure.add_subplot())
    if zoomed:
        ax.set(xlim=(1, 8), ylim=(8, -1))
    canvas.draw()
    pixels, order = np.asarray(canvas.buffer_rgba())[::-1], Layout(clustering).samples
    for row, column in (0, 1), (1, 7), (7, 2), (5, 4):
        x, y = ax.transData.transform((column + 0.5, row + 0.5)).astype(int)
        expected = ax.images[0].to_rgba(coancestry.counts[order[row], order[column]], bytes=True)
        assert tuple(pixels[y, x]) == expected


@pytest.mark.parametrize("name", ["coancestry", "coincidence", "distances", "tree", "pca", "map"])
def test_plots_draw_on_the_axes_given_and_keep_names_as_text(name):
    coancestry, clustering = result([1] * 12)
    labels = dict(zip(coancestry.names, AWKWARD, strict=True))
    data = (clustering,) if name in ("coincidence", "tree") else (coancestry, clustering)
    if name == "map":
        data = clustering, places_of(coancestry.names, clustering.labels)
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


def test_chinese_names_are_given_a_font_that_has_them():
    if not marks.further_fonts("华"):
        pytest.skip("no font with Chinese is installed")
    coancestry, clustering = result([2, 2])
    figure = Figure()
    labels = dict.fromkeys(coancestry.names, "华南")
    plots.plot_tree(clustering, labels=labels, ax=figure.add_subplot())
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each glyph that it lacks
        figure.draw_without_rendering()


def region_of(*places):
    return Region.around([str(p) for p in places], {str(p): p for p in places})


def test_the_coast_is_where_it_should_be():
    madrid, paris, biscay, baikal = (40.4, -3.7), (48.9, 2.4), (45.5, -5), (53.2, 107.8)
    assert region_of(madrid, paris).share_on_land == 1
    assert region_of(madrid, biscay).share_on_land == 0.5
    assert any(Path(lake).contains_point(baikal[::-1]) for lake in region_of(baikal).layers[1])


def test_a_map_spans_the_date_line():
    region = region_of((67, 175), (66, -160))  # Chukotka and Alaska
    assert 160 < region.west < 175 and 200 < region.east < 215
    assert region.share_on_land == 1


@given(st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=1, max_size=5))
def test_a_map_holds_all_its_samples(places):
    region = region_of(*places)
    longitude, latitude = region.places.T
    assert region.west <= longitude.min() <= longitude.max() <= region.east <= region.west + 360.01
    assert -90 <= region.south <= latitude.min() <= latitude.max() <= region.north <= 90
    assert 0.3 < region.aspect < 5

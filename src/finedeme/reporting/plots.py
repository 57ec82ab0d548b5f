"""The figures, for use from Python. Each draws on `ax`, or on a new figure, and returns the Axes.

`labels` maps sample names to known groups. `order` lists labels, population ids or samples to
put first, as far as the tree allows. Names and keys lie outside the Axes, as tick labels do:
leave them room, or save with `bbox_inches="tight"`.
"""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from finedeme.analysis.relationships import COMPONENTS
from finedeme.clustering.result import Clustering
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.reporting import drawing, scenes
from finedeme.reporting.findings import Findings
from finedeme.reporting.layout import Layout


def _axes(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    left, bottom, right, top = 1.5, 0.9, 2.6, 0.3  # inches for names and keys
    width, height = left + inches[0] + right, bottom + inches[1] + top
    place = left / width, bottom / height, inches[0] / width, inches[1] / height
    return pyplot.figure(figsize=(width, height)).add_axes(place)


def _heat_map(
    scene: scenes.HeatMap, ax: Axes | None, low: float | None = None, high: float | None = None
) -> Axes:
    return drawing.draw_heat_map(_axes(ax, drawing.heat_map_inches(scene)), scene, low, high)


def plot_coancestry(
    coancestry: Coancestry,
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    averages: bool = False,
    vmin: float | None = None,
    vmax: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The coancestry heat map under its tree, of individuals or of population `averages`."""
    findings = Findings(coancestry, Layout(clustering, labels, order))
    return _heat_map(scenes.coancestry_map(findings, averages=averages), ax, vmin, vmax)


def plot_coincidence(
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """The share of draws in which each two individuals are together."""
    return _heat_map(scenes.coincidence_map(Layout(clustering, labels, order)), ax)


def plot_distances(
    coancestry: Coancestry,
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """The total variation distance between populations' copying profiles."""
    findings = Findings(coancestry, Layout(clustering, labels, order))
    return _heat_map(scenes.distance_map(findings), ax)


def plot_tree(
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    k: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The tree with its support, and with `k` the cut that leaves so many groups."""
    layout = Layout(clustering, labels, order)
    return drawing.draw_tree(_axes(ax, drawing.tree_inches(layout)), layout, k)


def plot_pca(
    coancestry: Coancestry,
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    components: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """Two principal components, marked by label or, without labels, by population."""
    if not all(1 <= component <= COMPONENTS for component in components):
        raise InputError(f"components are numbered from 1 to {COMPONENTS}, not {components}")
    layout = Layout(clustering, labels, order)
    pca = Findings(coancestry, layout).components
    groups = scenes.sample_categories(layout, by_label=bool(layout.labels))
    shown = components[0] - 1, components[1] - 1
    return drawing.draw_pca(_axes(ax, drawing.PCA_INCHES), pca, groups, shown)

"""The figures, for use from Python. Each draws on `ax`, or on a new figure, and returns the Axes.

`labels` maps sample names to known groups. `order` lists labels, population ids or samples to
put first, as far as the tree allows. Names and keys lie outside the Axes, as tick labels do:
leave them room, or save with `bbox_inches="tight"`.
"""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from finedeme.analysis.pca import COMPONENTS, pca
from finedeme.analysis.profiles import distances, labels_of
from finedeme.clustering.result import Clustering
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.io.text.coordinates import read_coordinates
from finedeme.options.declare import FilePath
from finedeme.plotting import heat_maps
from finedeme.plotting.coastlines import Region
from finedeme.plotting.draw_heat_map import draw_heat_map, heat_map_inches
from finedeme.plotting.draw_points import PCA_INCHES, draw_map, draw_pca, map_inches
from finedeme.plotting.draw_tree import draw_tree, tree_inches
from finedeme.plotting.layout import Layout


def _axes(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    left, bottom, right, top = 1.5, 0.9, 2.6, 0.3  # inches for names and keys
    width, height = left + inches[0] + right, bottom + inches[1] + top
    place = left / width, bottom / height, inches[0] / width, inches[1] / height
    return pyplot.figure(figsize=(width, height)).add_axes(place)


def _heat_map(
    heat_map: heat_maps.HeatMap,
    ax: Axes | None,
    low: float | None = None,
    high: float | None = None,
) -> Axes:
    return draw_heat_map(_axes(ax, heat_map_inches(heat_map)), heat_map, low, high)


def plot_coancestry(
    coancestry: Coancestry,
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    averages: bool = False,
    lengths: bool = False,
    vmin: float | None = None,
    vmax: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The coancestry heat map under its tree, of individuals or of population `averages`.

    It shows the number of chunks copied or, with `lengths`, their total length.
    """
    labels_of(coancestry, clustering)
    if lengths and coancestry.lengths is None:
        raise InputError("this matrix has no chunk lengths: they need phased genotypes")
    layout = Layout(clustering, labels, order)
    heat_map = heat_maps.coancestry_map(coancestry, layout, averages=averages, lengths=lengths)
    return _heat_map(heat_map, ax, vmin, vmax)


def plot_coincidence(
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """The share of draws in which each two individuals are together."""
    return _heat_map(heat_maps.coincidence_map(Layout(clustering, labels, order)), ax)


def plot_distances(
    coancestry: Coancestry,
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """The total variation distance between populations' copying profiles."""
    values = distances(coancestry, clustering).values
    return _heat_map(heat_maps.distance_map(Layout(clustering, labels, order), values), ax)


def plot_tree(
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    k: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The tree with each fork's evidence or support. `k` marks the cut into so many groups."""
    layout = Layout(clustering, labels, order)
    return draw_tree(_axes(ax, tree_inches(layout)), layout, k)


def plot_pca(
    coancestry: Coancestry,
    clustering: Clustering,
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    components: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """Two principal components. Colours are populations, and shapes are labels."""
    if min(components) < 1:
        raise InputError(f"components are numbered from 1, not {components}")
    labels_of(coancestry, clustering)
    found = pca(coancestry, max(COMPONENTS, *components))
    shown = components[0] - 1, components[1] - 1
    return draw_pca(_axes(ax, PCA_INCHES), found, Layout(clustering, labels, order), shown)


def plot_map(
    clustering: Clustering,
    coordinates: FilePath | Mapping[str, Sequence[float]],
    *,
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """The samples by population, where they were taken.

    `coordinates` is a table of them, or a mapping from names to (latitude, longitude).
    """
    region = Region.around(clustering.names, read_coordinates(coordinates, clustering.names))
    return draw_map(_axes(ax, map_inches(region)), region, Layout(clustering, labels, order))

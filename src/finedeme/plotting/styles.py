"""Colours and markers. A colour always means a population, and a marker's shape a label."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Array, Floats, Ints
from finedeme.plotting.layout import UNLABELLED, Layout

# Matplotlib's "petroff10" cycle, which was chosen for colour-blind readers, less its greys.
_FEW = ("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#92dadd", "#a96b59", "#e76300", "#b9ac70")
SHAPES = ("circle", "square", "triangle", "diamond", "wedge", "plus", "cross", "star")
MOST_LABELS = 60
"""The rarest beyond these share one track."""
_SHADES = 32

# From OKLab, in which equal steps look equal, to linear sRGB.
_TO_CONES = np.array([[1, 0.39634, 0.21580], [1, -0.10556, -0.06385], [1, -0.08948, -1.29149]])
_TO_RGB = np.array(
    [[4.07674, -3.30771, 0.23097], [-1.26844, 2.60976, -0.34132], [-0.00420, -0.70342, 1.70761]]
)


class Category(NamedTuple):
    name: str
    members: Ints
    shape: str


def label_categories(layout: Layout) -> list[Category]:
    """Each label with its samples. They get shapes only if there are enough to go round."""
    counts = Counter(layout.labels)
    common = dict(counts.most_common(MOST_LABELS))
    kept = [name for name in layout.label_order if name in common and name != UNLABELLED]
    number = {name: index for index, name in enumerate(kept)}
    codes = np.array([number.get(label, len(kept)) for label in layout.labels], dtype=int)
    if len(kept) < len(counts):
        kept.append(
            UNLABELLED if len(counts) <= MOST_LABELS else f"({len(counts) - len(kept)} others)"
        )
    shapes = SHAPES if len(kept) <= len(SHAPES) else SHAPES[:1] * len(kept)
    return [Category(name, np.flatnonzero(codes == i), shapes[i]) for i, name in enumerate(kept)]


def distinct_colours(count: int) -> list[str]:
    """Past eight, the hue turns steadily, so that neighbours in a tree look akin, and the
    lightness jumps, so that they can still be told apart."""
    if count <= len(_FEW):
        return list(_FEW[:count])
    hue = np.radians(255 + 335 * np.arange(count) / count)
    lightness = np.resize([0.50, 0.81, 0.66], count)
    lab = np.column_stack([lightness, 0.15 * np.cos(hue), 0.15 * np.sin(hue)])
    linear = ((lab @ _TO_CONES.T) ** 3 @ _TO_RGB.T).clip(0, 1)
    return _hex(linear ** (1 / 2.2))


def _hex(rgb: Floats) -> list[str]:
    return ["#{:02x}{:02x}{:02x}".format(*row) for row in np.rint(255 * rgb).astype(int)]


def _shades(colour: str, positions: Floats) -> list[str]:
    """From nearly black at 0, through the colour, to nearly white at 1."""
    base = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8) / 255
    stops = np.array([0.3 * base, base, 0.8 + 0.2 * base])
    return _hex(np.column_stack([np.interp(positions, [0, 0.5, 1], c) for c in stops.T]))


def _hues(layout: Layout) -> list[str]:
    """For each population. Those of one gradient share theirs."""
    head = {a: gradient[0] for gradient in layout.gradients for a in gradient}
    heads = list(dict.fromkeys(head.get(a, a) for a in layout.leaves.tolist()))
    colours = dict(zip(heads, distinct_colours(len(heads)), strict=True))
    return [colours[head.get(a, a)] for a in range(layout.k)]


def population_colours(layout: Layout) -> list[str]:
    """The stretches of a gradient are shades of one colour."""
    colours = _hues(layout)
    for gradient in layout.gradients:
        middles = np.array([np.median(layout.positions[layout.members(a)]) for a in gradient])
        for a, shade in zip(gradient, _shades(colours[gradient[0]], middles), strict=True):
            colours[a] = shade
    return colours


def sample_colours(layout: Layout) -> Array:
    """Their populations' colours, but shaded smoothly along a gradient."""
    hues, labels = _hues(layout), layout.clustering.labels
    colours = np.array(hues)[labels]
    for gradient in layout.gradients:
        inside = np.isin(labels, gradient)
        steps = np.round(layout.positions[inside] * _SHADES) / _SHADES
        colours[inside] = _shades(hues[gradient[0]], steps)
    return colours

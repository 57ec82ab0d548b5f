"""Text and lines, as every figure draws them. Sizes are in points."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

INK = "#222222"
FONT = 7.0


def size_in_points(ax: Axes) -> tuple[float, float]:
    box = ax.bbox
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def _installed() -> Iterator[font_manager.FontEntry]:
    """Upright fonts, with plain sans-serif ones first. The "last resort" font draws only boxes."""
    fonts = (font for font in font_manager.fontManager.ttflist if font.style == "normal")
    ranked = sorted(fonts, key=lambda f: ("Sans" not in f.name, "Mono" in f.name, f.name, f.fname))
    return (font for font in ranked if "Last Resort" not in font.name)


@cache
def _family_with(character: str) -> str | None:
    """An installed font for a character that matplotlib's own lacks, as it does Chinese."""
    if font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_char_index(ord(character)):
        return None
    for font in _installed():
        if font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def further_fonts(text: str) -> list[str]:
    families = (_family_with(character) for character in sorted(set(text)) if ord(character) > 127)
    return [family for family in dict.fromkeys(families) if family]


def literal(text: str) -> dict[str, Any]:
    """The style that shows a user's text as typed: never as mathematics, and in any script."""
    families = [*matplotlib.rcParams["font.family"], *further_fonts(text)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def write(ax: Axes, x: float, y: float, text: str, size: float = FONT, **style: Any) -> None:
    ax.text(x, y, text, fontsize=size, **{"va": "center", "color": INK, **literal(text), **style})


def rule(ax: Axes, lines: Any, colour: str = INK, width: float = 0.6, **style: Any) -> None:
    """Each line is x and y at one end, then at the other."""
    ends = list(np.reshape(lines, (-1, 2, 2)))
    collection = LineCollection(ends, colors=colour, linewidths=width, clip_on=False, **style)
    ax.add_collection(collection, autolim=False)

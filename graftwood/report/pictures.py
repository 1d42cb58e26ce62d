"""Plots, diagrams and formulas as SVG to put in a page. Their libraries escape the text inside."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
from markupsafe import Markup
from matplotlib import mathtext
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from evosearch.drawing import render

_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_SIGNS = {"less": "<", "greater": ">", "bar": "|", "asciitilde": "~", "asciicircum": "^"}
_SIGNS["backslash"] = "\\\\"
"""LaTeX's commands for signs in text, which Matplotlib would print as they are spelled."""
_FORMULA_POINTS, _POINTS_PER_INCH = 19, 72


class Picture(NamedTuple):
    """An SVG element, and its natural width as CSS writes it."""

    svg: Markup
    width: str


def plot(draw: Callable[..., Any], size: tuple[float, float] = (4.6, 3.4)) -> Markup:
    """Call `draw` with new axes as `ax`."""
    return figure(lambda new: draw(ax=new.add_subplot()), size)


def figure(draw: Callable[[Figure], Any], size: tuple[float, float]) -> Markup:
    # Text is left to the browser, which has fonts for the scripts that Matplotlib's lack.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        draw(new := Figure(figsize=size, layout="constrained"))
        return _saved(new).svg


def diagram(model: Any) -> Picture:
    return _inline(render(model.to_graphviz()).decode())


def equation(latex: str) -> Picture | None:
    """The formula in outlines, which need no font. None if a name has signs that can't be set."""
    font = FontProperties(size=_FORMULA_POINTS, math_fontfamily="stix", family="STIXGeneral")
    if not set(map(ord, latex)) <= get_font(findfont(font)).get_charmap().keys():
        return None
    text = re.sub(rf"\\text({'|'.join(_SIGNS)})\{{\}}", lambda sign: _SIGNS[sign[1]], f"${latex}$")
    # Fractions are set full size, unless one stands in an exponent.
    if not re.search(r"\^\{[^}]*\\frac", text):
        text = text.replace(r"\frac{", r"\dfrac{")
    try:
        width, height, depth, *_ = mathtext.MathTextParser("path").parse(text, prop=font)
    except ValueError:
        return None
    margin = _FORMULA_POINTS / 4
    size = width + 2 * margin, height + 2 * margin
    new = Figure(figsize=(size[0] / _POINTS_PER_INCH, size[1] / _POINTS_PER_INCH))
    new.text(margin / size[0], (depth + margin) / size[1], text, fontproperties=font)
    with matplotlib.rc_context({"svg.fonttype": "path"}):
        return _saved(new)


def _saved(drawn: Figure) -> Picture:
    drawn.savefig(svg := io.StringIO(), format="svg", metadata=_NO_METADATA)
    return _inline(svg.getvalue())


def _inline(svg: str) -> Picture:
    element = svg[svg.index("<svg") :]
    return Picture(Markup(element), element.split('width="', 1)[1].split('"', 1)[0])

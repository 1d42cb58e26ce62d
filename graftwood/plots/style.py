"""What all the plots share: colours, axes with plain numbers, and users' text kept as text."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from numpy.typing import ArrayLike, NDArray

from evosearch.learning.cells.dates import as_datetimes
from evosearch.text import printable
from graftwood.inputs import Input
from graftwood.numerals import plain, typeset

LINE, MARK, GUIDE, INK = "#2a6fb0", "#d9730d", "#90a4ae", "#263238"
COLOURS = [LINE, MARK, "#009e73", "#cc79a7", "#56b4e9", "#7a5195", "#8c6d31", "#555555"]
"""They can be told apart by the colour-blind."""
MOST_POINTS, MOST_BOLD_POINTS = 2000, 150
_LONGEST_LABEL = 24
_WIDE_RATIO = 50
_CROWDED_SHARE = 0.2
_LONGEST_PLAIN, _MOST_DIGITS = 9, 12
_FEWEST_TICKS, _MOST_TICKS, _MOST_DIVIDED_DECADES, _NARROW_RATIO = 3, 7, 5, 10
_CHARACTERS_IN_A_SPACE = 3.2
"""How many digits fit in what Matplotlib counts as one tick's space, with a gap after them."""
_CHARACTERS_ACROSS = 30


def prepare(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    if not ax.has_data():
        ax.set_prop_cycle(color=COLOURS)
    return ax


def shortened(label: object, longest: int = _LONGEST_LABEL) -> str:
    text = printable(str(label))
    return text if len(text) <= longest else text[: longest - 1] + "…"


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[Any], **options: Any) -> None:
    # Matplotlib would leave out a label that starts with an underscore.
    legend = ax.legend(handles, ["label"] * len(handles), frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=shortened(label), parse_math=False)
    legend.get_title().set_parse_math(False)


def spans_decades(values: ArrayLike) -> bool:
    """Whether the numbers are positive, and a linear axis would crowd half of them together."""
    known = np.asarray(values, np.float64)
    known = known[np.isfinite(known)]
    if not len(known) or known.min() <= 0:
        return False
    high = known.max()
    return bool(high > _WIDE_RATIO * known.min() and np.median(known) < _CROWDED_SHARE * high)


def _label(value: float, ends: NDArray[np.float64]) -> str:
    """With no offset or common factor for the reader to apply, and no comma in a year."""
    text = plain(value, _MOST_DIGITS)
    if len(text) > _LONGEST_PLAIN and len(text.strip("-0.,")) <= _LONGEST_PLAIN // 2:
        mantissa, power = f"{value:e}".split("e")
        text = f"{plain(float(mantissa))}e{int(power)}"
    return typeset(text.replace(",", "") if abs(ends).max() < 10_000 else text)


class _Ticks(ticker.Locator):
    """As many round numbers as have room for their labels."""

    axis: Any

    def __call__(self) -> Any:
        ends = np.sort(self.axis.get_view_interval())
        for ticks in self._choices(*ends):
            ticks = ticks[(ticks >= ends[0]) & (ticks <= ends[1])]
            longest = max((len(_label(tick, ends)) for tick in ticks), default=0)
            across = self.axis is self.axis.axes.xaxis
            room = max(longest / _CHARACTERS_IN_A_SPACE, 1) if across else 1
            if len(ticks) * room <= max(self.axis.get_tick_space(), _FEWEST_TICKS):
                break
        return ticks

    def _choices(self, low: float, high: float) -> Iterator[NDArray[np.float64]]:
        """Sets of ticks, from the most to the fewest."""
        if self.axis.get_scale() == "log" and high > _NARROW_RATIO * low > 0:
            powers = np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
            if len(powers) <= _MOST_DIVIDED_DECADES:
                yield np.outer(10**powers, [1, 2, 5]).ravel()
            if high < _NARROW_RATIO**2 * low:  # It may hold only one power of ten.
                yield np.outer(10**powers, [1, 3]).ravel()
            else:
                yield from (10 ** powers[powers % step == 0] for step in (1, 2, 3, 5, 10, 25, 100))
            return
        for bins in range(_MOST_TICKS, 1, -1):
            ticks = np.asarray(ticker.MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high))
            yield np.where(abs(ticks) < 1e-9 * (high - low), 0.0, ticks)


def number_axis(axis: Any, log: bool = False) -> None:
    if log:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        axis.set_minor_formatter(ticker.NullFormatter())
    axis.set_major_locator(_LogTicks() if log else _Ticks())
    axis.set_major_formatter(lambda value, _: _label(value, axis.get_view_interval()))


class _LogTicks(_Ticks):
    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        (usual := ticker.LogLocator()).set_axis(self.axis)
        return usual.nonsingular(v0, v1)


def share_axis(axis: Axis) -> None:
    axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{plain(100 * share)}%")


def positions(one: Input, values: NDArray[np.float64]) -> Any:
    """Where an input's numbers stand on its axis."""
    return dates.date2num(as_datetimes(values)) if one.column.kind == "time" else values


def input_axis(ax: Axes, one: Input, log: bool = False) -> None:
    """Mark the x axis with an input's numbers or times."""
    if one.column.kind == "time":
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=6))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        number_axis(ax.xaxis, log)


def category_axis(ax: Axes, names: Sequence[str]) -> None:
    names = [shortened(name, 16) for name in names]
    crowded = len(names) * max(map(len, names), default=0) > _CHARACTERS_ACROSS
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(len(names)), names, parse_math=False, **slant)
    ax.set_xlim(-0.6, len(names) - 0.4)

"""A dictionary of the curves that measurements usually follow, each on a grid of its constants."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.objective.losses import Floats

_X, _A, _B = map(variable, range(3))
_ONE = number(1)
_SCALED = call("mul", _B, call("add", _X, _A))

_DECAY = call("exp", call("mul", _A, _X))
_DECAY_IN_INVERSE = call("exp", call("div", _A, _X))
_POWER = call("pow", _X, _A)
_SHIFTED_POWER = call("pow", call("add", _X, _A), _B)
_POLE = call("div", _ONE, call("add", _X, _A))
_SATURATION = call("div", _X, call("add", _X, _A))
_LOGARITHM = call("log", call("add", _X, _A))
_SIGMOID = call("div", _ONE, call("add", _ONE, call("exp", _SCALED)))
_SIGMOID_IN_LOG = call("div", _ONE, call("add", _ONE, call("pow", call("div", _A, _X), _B)))
_PEAK = call("exp", call("mul", _B, call("square", call("add", _X, _A))))
_BROAD_PEAK = call("div", _ONE, call("add", call("square", call("add", _X, _A)), _B))
_HINGE = call("max", _X, _A)
_PLATEAU = call("min", _X, _A)
_WAVE = call("sin", call("add", call("mul", _A, _X), _B))

FORMS = (
    *(_X, _POWER, _SHIFTED_POWER, _LOGARITHM, _POLE, _SATURATION, _DECAY, _DECAY_IN_INVERSE),
    *(_SIGMOID, _SIGMOID_IN_LOG, _PEAK, _BROAD_PEAK, _HINGE, _PLATEAU, _WAVE),
)
"""Each family of curves, as a formula in the input and two constants."""

_EXPONENTS = np.array([-8, -6, -4, -3, -2, -1.4, -1, -0.5, -0.2, 0.2, 0.5, 0.8, 1.4, 2, 3, 4, 6])
_RATES = np.geomspace(0.3, 100, 16)
"""Factors of e over the input's span."""

_LARGEST_EXPONENT = 80.0
"""The exponential of more would leave float32's range."""

_DISTANCES = np.geomspace(0.003, 10, 12)
"""From the input's nearer end to a pole, in spans."""

_FREQUENCIES_PER_CYCLE, _PHASES = 4, 4
"""A wave on the grid is within an eighth of a turn of any other, at both ends of the span."""

_MOST_ROWS_IN_FLOAT64 = 128
"""A few precise rows need the digits, and many need the speed."""

_MOST_CYCLES, _MOST_CENTRES = 160, 128


@dataclass(frozen=True)
class Dictionary:
    """Curves in one input, on some rows.

    Attributes:
        families: Each family's place among the curves.
        constants: Each curve's two constants.
        values: Each curve on the rows, and `squares` their squares.
    """

    families: dict[int, slice]
    constants: Floats
    values: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, x: Floats, names: Collection[str]) -> "Dictionary":
        """For the values `x` of an input, from the primitives in `names`."""
        families, constants, values, count = {}, [], [], 0
        dtype = np.float32 if len(x) > _MOST_ROWS_IN_FLOAT64 else np.float64
        for form, a, b in _grids(x):
            if all(node.name in names for node in form.walk() if node.function):
                pairs = np.column_stack([one.ravel() for one in np.broadcast_arrays(a, b)])
                curves = form.evaluate(_columns(x, pairs, form is _WAVE).__getitem__)
                curves = np.broadcast_to(curves, (len(pairs), len(x)))
                curves = curves / abs(curves).max(axis=1, keepdims=True)
                usable = np.isfinite(curves).all(axis=1)
                if not usable.any():
                    continue
                families[FORMS.index(form)] = slice(count, count := count + int(usable.sum()))
                constants.append(pairs[usable])
                # Tails that would be subnormal in float32 slow every product a hundredfold.
                values.append(np.where(abs(curves) < 1e-15, 0, curves)[usable].astype(dtype))
        table = np.vstack(values)
        return cls(families, np.vstack(constants), table, table**2)

    def curve(self, family: int, index: int, x: Expression) -> Expression:
        parts = [x, *map(number, self.constants[index])]
        return FORMS[family].substitute(parts.__getitem__)


def _columns(x: Floats, pairs: Floats, single: bool) -> list[Any]:
    """Waves are most of the dictionary, and a sine is many times quicker in float32."""
    columns = [x, pairs[:, :1], pairs[:, 1:]]
    return [column.astype(np.float32) for column in columns] if single else columns


def _grids(x: Floats) -> Iterator[tuple[Expression, Any, Any]]:
    """Each form, with values for its two constants that broadcast against each other."""
    low, high, levels = x.min(), x.max(), np.unique(x)
    span, rates = high - low, np.concatenate([-_RATES, _RATES])
    yield _X, 0.0, 0.0
    if len(levels) < 4:
        return
    gap = np.median(np.diff(levels))
    finest = max(gap, span / _MOST_CENTRES)
    slopes = np.geomspace(_RATES[0] / span, max(_RATES[-1] / span, 1 / gap), len(_RATES))
    slopes = np.concatenate([-slopes, slopes])
    yield _DECAY, slopes[abs(np.maximum(slopes * low, slopes * high)) < _LARGEST_EXPONENT], 0.0
    yield _POLE, np.concatenate([span * _DISTANCES - low, -span * _DISTANCES - high]), 0.0
    yield _LOGARITHM, span * _DISTANCES - low, 0.0
    yield _SHIFTED_POWER, span * _DISTANCES[:, None] - low, _EXPONENTS[2::3]
    knots = np.quantile(levels, np.linspace(0.05, 0.95, 19))
    yield _HINGE, knots, 0.0
    yield _PLATEAU, knots, 0.0
    if low >= 0:
        least = levels[levels > 0][0]
        yield _POWER, _EXPONENTS, 0.0
        yield _SATURATION, np.geomspace(least / 3, 10 * high, 12), 0.0
    if low > 0:
        slopes = rates / (1 / low - 1 / high)
        yield _DECAY_IN_INVERSE, slopes[abs(slopes) / low < _LARGEST_EXPONENT], 0.0
        yield _SIGMOID_IN_LOG, knots[::2, None], np.array([-4, -2, -1.2, 1.2, 2, 4])
    widths = span / 2.0 ** np.arange(1, max(np.log2(span / finest), 2) + 1)
    centres = [np.arange(low, high + width / 2, width / 1.5) for width in widths]
    shifts, widths = -np.concatenate(centres), np.repeat(widths, list(map(len, centres)))
    yield _PEAK, shifts, -1 / widths**2
    yield _BROAD_PEAK, shifts, widths**2
    steep = widths > span / _LARGEST_EXPONENT
    yield _SIGMOID, shifts[steep], np.array([[-2], [2]]) / widths[steep]
    most_cycles = min(len(levels) / 2, _MOST_CYCLES)
    cycles = np.arange(0.75, most_cycles, 1 / _FREQUENCIES_PER_CYCLE)[:, None]
    yield _WAVE, 2 * np.pi * cycles / span, np.pi * np.arange(_PHASES) / _PHASES

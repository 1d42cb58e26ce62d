"""exp, log, trigonometry and powers for float32 lanes, right to a few units in the last place.

Each reduces its argument to a short interval and applies a polynomial. NaN, infinity and
overflow come out as they do in NumPy.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

_ROUNDER = 1.5 * 2**23
"""Adding this rounds a float32 to a whole number, which then stands in its lowest bits."""

_ONE_BITS, _ROOT_HALF_BITS, _ROUNDER_BITS = np.array([1, 0.5**0.5, _ROUNDER], "f4").view("i4")


def exp(x: Any) -> Any:
    x = np.where(x > 89.0, 89.0, np.where(x < -104.0, -104.0, x))
    rounded = x * (1 / np.log(2)) + _ROUNDER
    rest = _less_multiple(x, rounded - _ROUNDER, np.log(2), parts=2)
    value = 1 + rest * _polynomial(rest, lambda r: np.expm1(r) / r, -0.347, 0.347, 5)
    # In two steps, since the power of two may itself be out of range.
    power = rounded.reinterpret() - _ROUNDER_BITS
    for part in (power >> 1, power - (power >> 1)):
        value = value * ((part << 23) + _ONE_BITS).reinterpret()
    return value


def log(x: Any) -> Any:
    subnormal = x < 2.0**-126
    bits = np.where(subnormal, x * 2.0**23, x).reinterpret()
    power = (bits - _ROOT_HALF_BITS) >> 23
    mantissa = (bits - (power << 23)).reinterpret()
    exponent = (power + _ROUNDER_BITS).reinterpret() - _ROUNDER
    exponent = np.where(subnormal, exponent - 23, exponent)
    ratio = (mantissa - 1) / (mantissa + 1)
    value = exponent * np.log(2) + _odd(ratio, lambda s: 2 * np.arctanh(s), 0.172, 3)
    edge = np.where(x == 0, -np.inf, np.where(x < 0, np.nan, x))
    return np.where((x > 0) & (x < np.inf), value, edge)


def sin(x: Any) -> Any:
    return _wave(x, 0.0).unless_any(abs(x) > 2.0**18, lambda: x.call("sin"))


def cos(x: Any) -> Any:
    return _wave(x, 0.5).unless_any(abs(x) > 2.0**18, lambda: x.call("cos"))


def tanh(x: Any) -> Any:
    far = np.copysign(1 - 2 / (exp(2 * abs(x)) + 1), x)
    return np.where(abs(x) < 0.6, _odd(x, np.tanh, 0.6, 5), far)


def tan(x: Any) -> Any:
    return sin(x) / cos(x)


def sinh(x: Any) -> Any:
    return np.where(abs(x) < 1, _odd(x, np.sinh, 1.0, 3), np.copysign(_halves(x, -1.0), x))


def cosh(x: Any) -> Any:
    return _halves(x, 1.0)


def log10(x: Any) -> Any:
    return log(x) * (1 / np.log(10))


def log1p(x: Any) -> Any:
    """Goldberg's correction for the rounding of 1 + x."""
    rounded = 1 + x
    return np.where((rounded == 1) | (x == np.inf), x, log(rounded) * (x / (rounded - 1)))


def erf(x: Any) -> Any:
    size = np.minimum(abs(x), 4.0)  # From here on it rounds to 1.
    tail = exp(-size * size) * _polynomial(1 / size, lambda r: special.erfcx(1 / r), 0.25, 1.0, 7)
    return np.where(size < 1, _odd(x, special.erf, 1.0, 6), np.copysign(1 - tail, x))


def arctan(x: Any) -> Any:
    steep = abs(x) > 1
    angle = _odd(np.where(steep, 1 / abs(x), abs(x)), np.arctan, 1.0, 8)
    return np.copysign(np.where(steep, np.pi / 2 - angle, angle), x)


def arcsin(x: Any) -> Any:
    return arctan(x / np.sqrt((1 - x) * (1 + x)))


def arccos(x: Any) -> Any:
    return 2 * arctan(np.sqrt((1 - x) / (1 + x)))


def power(base: Any, exponent: Any) -> Any:
    size = np.where((abs(base) == 1) | (exponent == 0), 1.0, exp(exponent * log(abs(base))))
    whole = np.floor(exponent) == exponent
    odd = whole & (np.floor(exponent * 0.5) < exponent * 0.5)
    value = np.where(odd, np.copysign(size, base), size)
    return np.where((base < 0) & (base > -np.inf) & ~whole, np.nan, value)


_EXPONENTIAL = exp, log, log10, log1p, power, sinh, cosh, tanh
_CIRCULAR = sin, cos, tan, arcsin, arccos, arctan
SINGLE_PRECISION: dict[np.ufunc, Callable[..., Any]] = {special.erf: erf}
SINGLE_PRECISION |= {getattr(np, f.__name__): f for f in (*_EXPONENTIAL, *_CIRCULAR)}
"""These stand in for NumPy's functions, which would call the C library once for each lane."""


def _halves(x: Any, sign: float) -> Any:
    """(exp|x| + sign·exp(−|x|)) / 2, which is finite a little further than exp|x| is."""
    root = exp(abs(x) * 0.5)
    half = (0.5 * root) * root
    return half + (0.25 * sign) / half


def _wave(x: Any, shift: float) -> Any:
    """sin(x + shift·π)."""
    rounded = (x * (1 / np.pi) + shift if shift else x * (1 / np.pi)) + _ROUNDER
    rest = _less_multiple(x, rounded - _ROUNDER - shift, np.pi, parts=3)
    sign = rounded.reinterpret() << 31
    return (_odd(rest, np.sin, 1.62, 4).reinterpret() ^ sign).reinterpret()


def _less_multiple(x: Any, count: Any, unit: float, parts: int) -> Any:
    """x − count·unit, with `unit` split into float32 parts so that no digits cancel."""
    for _ in range(parts):
        part = float(np.float32(unit))
        x = count.call("fma", -part, x)
        unit -= part
    return x


def _odd(x: Any, function: Callable[[Any], Any], reach: float, degree: int) -> Any:
    return x * _polynomial(x * x, lambda s: function(s**0.5) / s**0.5, 0, reach**2, degree)


def _polynomial(
    x: Any, function: Callable[[Any], Any], low: float, high: float, degree: int
) -> Any:
    """Horner's rule on the function's Chebyshev interpolant."""
    series = Chebyshev.interpolate(function, degree, [low, high]).convert(kind=Polynomial)
    *lower, value = series.coef.tolist()
    for coefficient in reversed(lower):
        value = value * x + coefficient
    return value

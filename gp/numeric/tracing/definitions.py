"""NumPy's functions in terms of simpler ones, for tracing them and for differentiating them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    np.square: lambda x: x * x,
    np.positive: lambda x: x * 1.0,
    np.negative: lambda x: x * -1.0,
    np.reciprocal: lambda x: 1 / x,
    np.fabs: abs,
    np.isnan: lambda x: ~(x == x),
    np.isinf: lambda x: abs(x) == np.inf,
    np.isfinite: lambda x: abs(x) < np.inf,
    np.not_equal: lambda x, y: ~(x == y),
    np.logical_and: lambda x, y: (x != 0) & (y != 0),
    np.logical_or: lambda x, y: (x != 0) | (y != 0),
    np.logical_not: lambda x: x == 0,
    np.minimum: lambda x, y: np.where((x < y) | np.isnan(x), x, y),
    np.maximum: lambda x, y: np.where((x > y) | np.isnan(x), x, y),
    np.sign: lambda x: np.where(abs(x) > 0, np.where(x > 0, 1.0, -1.0), x),
    np.heaviside: lambda x, at_zero: np.where(x == 0, at_zero, (np.sign(x) + 1) / 2),
    np.copysign: lambda x, y: np.where(y < 0, -abs(x), abs(x)),
    np.exp2: lambda x: np.exp(x * np.log(2)),
    np.expm1: lambda x: np.exp(x) - 1,
    np.log2: lambda x: np.log(x) / np.log(2),
    np.log1p: lambda x: np.log(1 + x),
    np.logaddexp: lambda x, y: np.where(
        x == y, (x + y) / 2 + np.log(2), np.maximum(x, y) + np.log1p(np.exp(-abs(x - y)))
    ),
    np.cbrt: lambda x: np.copysign(abs(x) ** (1 / 3), x),
    np.hypot: lambda x, y: np.sqrt(x * x + y * y),
    np.arcsinh: lambda x: np.copysign(np.log(abs(x) + np.hypot(x, 1.0)), x),
    np.arctanh: lambda x: np.log((1 + x) / (1 - x)) / 2,
    special.erfc: lambda x: 1 - special.erf(x),
    special.expit: lambda x: 1 / (1 + np.exp(-x)),
}

FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.clip: lambda x, low, high: _bounded(_bounded(x, np.maximum, low), np.minimum, high),
    np.zeros_like: lambda x: np.where(x == x, 0.0, 0.0),
    np.ones_like: lambda x: np.zeros_like(x) + 1,
    np.round: np.rint,
}


def small_power(base: Any, exponent: Any) -> Any:
    """`base**exponent` for the exponents that need no logarithm, or else `None`."""
    if not isinstance(exponent, int | float) or exponent not in (-2, -1, 0.5, 1, 2, 3, 4):
        return None
    if exponent == 0.5:
        return np.sqrt(base)
    product = base * 1.0
    for _ in range(int(abs(exponent)) - 1):
        product = product * base
    return product if exponent > 0 else 1 / product


def _bounded(x: Any, choose: np.ufunc, bound: Any) -> Any:
    return x if bound is None else choose(x, bound)

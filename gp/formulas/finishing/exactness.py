"""Telling whether a formula fits to the last digits that the target has."""

import numpy as np

from gp.formulas.objective.losses import Floats

_FLOAT64, _FLOAT32 = 3e-15, 6e-8
"""The share of a value that a short formula loses to rounding."""

_FEWEST_TO_TELL = 10
"""With fewer fractional values, their digits may be few by chance."""

_DECIMAL_DIGITS = range(8, 15)
"""A target that was saved with so many digits is exact to them. With fewer, it is noisy."""

_LEAST_TOLERANCE, _TOLERANCE_IN_ROUNDINGS = 1e-12, 3.0
"""A law can magnify the rounding of its inputs, and of its own steps."""

_SMALL_QUANTILE, _SMALLEST_SHARE = 0.1, 1e-60
"""Values below this quantile may be differences of larger ones, and have those ones' errors."""


def precision_of(y: Floats) -> float:
    """The target's rounding error as a share: of float64, of float32, or of a decimal file."""
    fractional = y[y % 1 != 0][:1000]
    if len(fractional) < _FEWEST_TO_TELL:
        return _FLOAT64
    bits = np.frexp(fractional)[0] * 2**24
    if not (bits % 1).any() and (bits % 2).mean() > 0.2:
        return _FLOAT32
    digits = [len(f"{value:.14e}".split("e")[0].strip("-0")) - 1 for value in fractional.tolist()]
    most = max(digits)
    return 2 * 10.0**-most if most in _DECIMAL_DIGITS and np.median(digits) == most else _FLOAT64


def error_scales(y: Floats) -> Floats:
    """The size against which each row's error is judged, so that no huge row hides the rest."""
    sizes = abs(y[y != 0]) if y.any() else np.ones(1)
    return abs(y) + max(np.quantile(sizes, _SMALL_QUANTILE), _SMALLEST_SHARE * sizes.max())


def tolerance_for(precision: float) -> float:
    """The root mean square of the scaled errors that counts as none."""
    return max(_LEAST_TOLERANCE, _TOLERANCE_IN_ROUNDINGS * precision)

"""Rounding fitted constants to the digits that their errors leave meaningful."""

import math
from collections.abc import Callable, Sequence

from gp.formulas.objective.losses import Floats

MOST_MOVE = 1 / 3
"""In standard errors. No constant, and no prediction, moves by more."""

_TRIES, _TIGHTENING = 12, 5.0
"""A formula far from linear in its constants may need more digits than the errors suggest."""


def rounded(
    values: Floats, factor: Floats, is_factor: Sequence[bool], harm: Callable[[Floats], float]
) -> Floats:
    """Round the last value, move the others to make up for it, and go on so to the first.

    This is Babai's nearest plane, so constants that are correlated keep their fit.

    Args:
        factor: The upper Cholesky factor of the inverse of the values' covariance.
        is_factor: Which would look odd as 1.
        harm: The true rise in χ² that some values bring.
    """
    for attempt in range(_TRIES if len(values) else 0):
        allowance = MOST_MOVE / math.sqrt(len(values)) / _TIGHTENING**attempt
        moved = values.copy()
        for at in reversed(range(len(values))):
            best = values[at] - factor[at] @ (moved - values) / factor[at, at]
            moved[at] = _shortest(best, allowance / abs(factor[at, at]), is_factor[at])
        if harm(moved) <= 2 * MOST_MOVE**2:
            return moved
    return values


def _shortest(value: float, tolerance: float, avoid_one: bool) -> float:
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    near = (one for one in candidates if abs(one - value) <= tolerance)
    return next((one for one in near if not (avoid_one and abs(one) == 1)), value)

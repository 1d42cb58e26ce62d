"""Placing a threshold where the rows support it, and writing it in few digits."""

import math

import numpy as np

from gabil.kernels.hypotheses import Floats
from gabil.model.rules import Kind

_TIME_STEPS = (86400.0, 3600.0, 60.0, 1.0)


def grain_of(cells: Floats, kind: Kind) -> float:
    """A whole unit of which all the cells are multiples, or 0 if there is none."""
    for unit in _TIME_STEPS if kind == "time" else (1.0,):
        if all(not (part / unit > np.floor(part / unit)).any() for part in (cells[:64], cells)):
            return unit
    return 0.0


def readable(low: float, high: float, kind: Kind, grain: float) -> float:
    """The roundest threshold from `low` to `high`, or one that parts the cells in the same way."""
    middle = low / 2 + high / 2
    if kind == "time":
        choices = (round(middle / unit) * unit for unit in (*_TIME_STEPS, 1e-3))
    else:
        choices = (float(f"{middle:.{digits}g}") if digits else 0.0 for digits in range(17))
    threshold = float(next((choice for choice in choices if low <= choice <= high), middle))
    return math.floor(threshold / grain) * grain if grain else threshold


def middle_of_gap(low: float, high: float) -> tuple[float, float]:
    """The middle of the thresholds that part two neighbouring values."""
    return _between(low, high, 0.3), _between(low, high, 0.7)


def likely_range(values: Floats, gains: Floats) -> tuple[float, float] | None:
    """The middle of the posterior of a threshold t, if the values differ.

    Its log likelihood is the sum of `gains` where `values` ≤ t. With no noise, this is the middle
    of the margin. With noise, it is steadier than the one threshold with the fewest errors.
    """
    order = values.argsort()
    values, totals = values[order], gains[order].cumsum()
    gaps = np.flatnonzero(values[1:] != values[:-1])
    if not len(gaps):
        return None
    widths = np.maximum(values[gaps + 1] / 2 - values[gaps] / 2, 5e-324)
    log_mass = totals[gaps] + np.log(widths)
    mass = np.exp(log_mass - log_mass.max())
    running = mass.cumsum()
    ends = []
    for point in (0.35 * running[-1], 0.65 * running[-1]):
        found = running.searchsorted(point)
        share = 1 - (running[found] - point) / mass[found]
        ends.append(_between(values[gaps[found]], values[gaps[found] + 1], share))
    return ends[0], ends[1]


def _between(low: float, high: float, share: float) -> float:
    point = float((1 - share) * low + share * high)
    return point if low <= point < high else float(low)

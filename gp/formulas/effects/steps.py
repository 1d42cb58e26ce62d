"""Where a target jumps as a column passes a threshold."""

import math
from typing import NamedTuple

import numpy as np

from gp.formulas.data.calendar import DAY, HOUR
from gp.formulas.data.features import Feature
from gp.formulas.objective.losses import Floats

_AS_GOOD = 1.0
"""Nats. Of the thresholds within this of the best, the roundest is taken."""

_RAMP = 0.04
"""The share of the rows, on each side of a threshold, over which a ramp rises."""


class Cut(NamedTuple):
    """Any threshold between `low` and `high` gains about `nats`, beside a straight line."""

    nats: float
    low: float
    high: float


def best_cut(x: Floats, residuals: Floats, weights: Floats, fewest: float) -> Cut | None:
    """`x` is sorted, and `weights` turn squared residuals into nats."""
    places = np.flatnonzero(x[1:] > x[:-1])
    if len(places) < 2 or not (whole := weights.sum()) > 0:
        return None
    places = places[(places + 1 >= fewest) & (len(x) - places - 1 >= fewest)]
    line = (x - weights @ x / whole) / (x[-1] - x[0])
    line /= math.sqrt(weights @ line**2) + 1e-300
    residuals = residuals - weights @ residuals / whole - line * (weights @ (line * residuals))
    below, along, overlap = (np.cumsum(weights * v)[places] for v in (1.0, line, residuals))
    novelty = below * (1 - below / whole) - along**2
    gains = overlap**2 / np.where(novelty > 1e-9 * whole, novelty, np.inf)
    if not gains.max(initial=0) > 0:
        return None
    # The step itself takes noise out of the residuals, and so sharpens its own threshold.
    squares = float(weights @ residuals**2)
    noise = min(2 * (squares - gains.max()) / len(x), 1.0)
    best, worse = int(gains.argmax()), np.flatnonzero(gains < gains.max() - _AS_GOOD * abs(noise))
    first = worse[worse < best].max(initial=-1) + 1
    last = worse[worse > best].min(initial=len(places)) - 1
    return Cut(float(gains[best]), float(x[places[first]]), float(x[places[last] + 1]))


def step_at(cut: Cut, column: int, is_time: bool) -> Feature:
    """The step at the roundest number, or the plainest time, that makes the cut."""
    middle = (cut.low + cut.high) / 2
    if is_time:
        options = [float(math.floor(cut.high / unit) * unit) for unit in (DAY, HOUR, 60, 1)]
        moment = next((one for one in options if one > cut.low), cut.high)
        return Feature(column, "at least", moment, "time")
    options = [0.0, *(float(f"{middle:.{digits}g}") for digits in range(1, 18))]
    value = next(one for one in options if cut.low <= one <= cut.high)
    return Feature(column, "at least" if value == cut.high else "above", value)


def as_ramp(x: Floats, step: Floats) -> Floats:
    """The step, smoothed over the nearest rows. A steep but smooth curve fits this better."""
    share = 1 - step.mean()
    ends = np.clip([share - _RAMP, share + _RAMP], 0, 1)
    low, high = np.nanquantile(x, ends, method="nearest")
    return np.nan_to_num((x - low) / (high - low)).clip(0, 1) if low < high else step

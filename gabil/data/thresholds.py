"""Placing a threshold where the rows support it, and writing it in the column's own steps."""

import math
from dataclasses import dataclass

import numpy as np

from gabil.kernels.hypotheses import Floats
from gabil.model.conditions import Kind, just_under

_TIME_STEPS = (86400.0, 3600.0, 60.0, 1.0)
_DECIMALS = range(-6, 5)  # Steps from a million down to 0.0001.
_SAMPLE = 256  # A step that fails on these first cells is not tried on the rest.
_MOST_STEPS = 2**50  # Beyond this many, floats can no longer tell one step from the next.
# Ages are whole even if those of infants are not, so this share of the cells may lie between steps.
_OFF_STEP_SHARE = 0.1
# A threshold is the roundest number in this middle part of a gap, or of its posterior.
_MIDDLE_OF_GAP, _MIDDLE_OF_POSTERIOR = (0.3, 0.7), (0.35, 0.65)


@dataclass(frozen=True)
class Grid:
    """The steps in which a column is recorded.

    Attributes:
        kind: Numbers or times.
        step: What nearly all its cells are multiples of, or 0 if there is no such number.
        off_step: The cells that are not, sorted.
    """

    kind: Kind
    step: float
    off_step: Floats

    @classmethod
    def of(cls, cells: Floats, rows: Floats, kind: Kind) -> "Grid":
        """`rows` is how many times each cell occurs."""
        telling = np.abs(cells) > 0  # Zeros and gaps fit any step.
        cells, rows = cells[telling], rows[telling]
        steps = _TIME_STEPS if kind == "time" else [10.0**-places for places in _DECIMALS]
        for step in steps if len(cells) else ():
            allowed = _OFF_STEP_SHARE if step <= 1 and kind != "time" else 0.0
            for part in (slice(_SAMPLE), slice(None)):
                off_step = _snap(cells[part], step) != cells[part]
                if rows[part][off_step].sum() > allowed * rows[part].sum():
                    break
            else:
                if np.abs(cells).max() < _MOST_STEPS * step:
                    return cls(kind, step, np.unique(cells[off_step]))
        return cls(kind, 0.0, cells[:0])

    def upper_bound(self, low: float, high: float) -> float:
        """A readable t for `x ≤ t`, that parts the cells as some t from `low` to `high` does."""
        return self.roundest(*(self._steps_below(low, high) or (low, high)))

    def lower_bound(self, low: float, high: float) -> float:
        """The same for `x > t`. It reads as `x ≥ 54` if the column has steps."""
        below, steps = self.upper_bound(low, high), self._steps_below(low, high)
        if not steps:
            return below
        first = self.roundest(*(float(_snap(end + self.step, self.step)) for end in steps))
        rounder_below = self.step < 1 and len(f"{below:.15g}") < len(f"{first:.15g}")
        return below if rounder_below else just_under(first)

    def roundest(self, low: float, high: float) -> float:
        middle = low / 2 + high / 2
        if self.kind == "time":
            choices = (round(middle / unit) * unit for unit in (*_TIME_STEPS, 1e-3))
        else:
            choices = (float(f"{middle:.{digits}g}") if digits else 0.0 for digits in range(17))
        return float(next((choice for choice in choices if low <= choice <= high), middle))

    def _steps_below(self, low: float, high: float) -> tuple[float, float] | None:
        """Both ends rounded down to steps, unless some cells near them lie between steps."""
        if not self.step:
            return None
        first, last = (float(_snap(end, self.step)) for end in (low, high))
        first, last = (
            float(_snap(near - self.step, self.step)) if near > end else near
            for near, end in ((first, low), (last, high))
        )
        start, stop = self.off_step.searchsorted([first, last + self.step])
        return (first, last) if start == stop else None


def _snap(values: Floats | float, step: float) -> Floats:
    """The nearest multiples of a step, as they would be read from text."""
    with np.errstate(over="ignore"):
        if step < 1:
            return np.asarray(np.rint(values * np.rint(1 / step)) / np.rint(1 / step))
        return np.asarray(np.rint(np.divide(values, step)) * step)


def middle_of_gap(low: float, high: float) -> tuple[float, float]:
    """The middle of the thresholds that part two neighbouring values."""
    return _between(low, high, _MIDDLE_OF_GAP[0]), _between(low, high, _MIDDLE_OF_GAP[1])


def likely_range(values: Floats, gains: Floats) -> tuple[float, float] | None:
    """The middle of the posterior of a threshold t, if the values differ.

    Its log likelihood is the sum of `gains` where `values` ≤ t. With no noise, this is the middle
    of the margin. With noise, it is steadier than the one threshold that fits best.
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
    for point in (share * running[-1] for share in _MIDDLE_OF_POSTERIOR):
        found = running.searchsorted(point)
        share = 1 - (running[found] - point) / mass[found]
        ends.append(_between(values[gaps[found]], values[gaps[found] + 1], share))
    return ends[0], ends[1]


def settled(
    interval: tuple[float, float], values: Floats, gains: Floats, grid: Grid
) -> tuple[float, float]:
    """An interval with its finite ends moved to where the rows support them.

    `gains` is the log likelihood that each row gains by lying inside it.
    """
    low, high = interval
    inside = values <= high
    if low > -math.inf and (span := likely_range(values[inside], -gains[inside])):
        low = grid.lower_bound(*span)
    inside = values > low
    if high < math.inf and (span := likely_range(values[inside], gains[inside])):
        high = grid.upper_bound(*span)
    return (low, high) if low < high else interval


def _between(low: float, high: float, share: float) -> float:
    point = float((1 - share) * low + share * high)
    return point if low <= point < high else float(low)

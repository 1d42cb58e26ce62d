"""A function of real vectors, as the optimisers see it: a cost, with derivatives and a budget."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evosearch.control.rounds import Rounds

Vector = NDArray[np.float64]
Function = Callable[[Vector], Any]

FAR = 1e100
"""A descent that gets this far from 0 has diverged."""
_SLOPE_STEP, _CURVATURE_STEP = 6e-6, 1e-4
"""The cube and fourth roots of float64's precision, which balance truncation against rounding."""


class Ended(Exception):
    """Ends a descent from inside an optimiser. Its argument is the reason."""


class Objective:
    """Counts calls, keeps the best point, stays within the bounds, and turns NaN into infinity."""

    def __init__(
        self,
        rounds: Rounds,
        function: Function,
        bounds: Vector,
        gradient: Function | None,
        hessian: Function | None,
    ) -> None:
        self.rounds, self.function, self.bounds = rounds, function, bounds
        self._gradient, self._hessian = gradient, hessian
        self._last: tuple[bytes, float] = b"", math.nan

    def clip(self, x: Vector) -> Vector:
        return np.minimum(np.maximum(x, self.bounds[:, 0]), self.bounds[:, 1])

    def inside(self, x: Vector) -> Vector:
        """Move a point a little way off any bound that it is close to."""
        low, high = self.bounds.T
        margin = 1e-3 * np.minimum(high - low, np.maximum(np.abs(x), 1.0))
        return np.clip(x, low + margin, high - margin)

    def reflect(self, x: Vector) -> Vector:
        """Bring a point within the bounds as if they were mirrors."""
        low, high = self.bounds.T
        period = 2 * (high - low)
        x = np.where(x < low, low + (low - x) % period, x)
        x = np.where(x > high, high - (x - high) % period, x)
        return np.where(x < low, 2 * low - x, x)

    def cost(self, x: Vector) -> float:
        x = self.clip(x)
        if x.tobytes() != self._last[0]:
            self._last = x.tobytes(), self._evaluate(x)
        return self._last[1]

    def _evaluate(self, x: Vector) -> float:
        rounds = self.rounds
        self._end_if_over()
        if not np.abs(x).max() < FAR:
            raise Ended("undefined" if np.isnan(x).any() else "diverged")
        value = float(np.asarray(self.function(x.copy())).item())
        rounds.evaluations += 1
        rounds.offer(x, value)
        if rounds.sign * value == -math.inf:
            raise Ended("diverged")
        return math.inf if math.isnan(value) else rounds.sign * value

    def _end_if_over(self) -> None:
        if self.rounds.best is not None and self.rounds.over:
            raise Ended("")

    def gradient(self, x: Vector) -> Vector:
        return _finite(self._slope(x))

    def hessian(self, x: Vector) -> Vector:
        if self._hessian is None:
            rows = self._differences(self._slope, x, _CURVATURE_STEP)
            return _finite((rows + rows.T) / 2)
        return _finite(self._given("hessian", self._hessian, x, (len(x), len(x))))

    def _slope(self, x: Vector) -> Vector:
        if self._gradient is None:
            return self._differences(self.cost, x, _SLOPE_STEP)
        return self._given("gradient", self._gradient, x, (len(x),))

    def _given(self, name: str, derivative: Function, x: Vector, shape: tuple[int, ...]) -> Vector:
        self._end_if_over()
        result = np.asarray(derivative(self.clip(x)), np.float64)
        if result.size != math.prod(shape):
            raise ValueError(f"{name} must return the shape {shape}, not {result.shape}.")
        return self.rounds.sign * result.reshape(shape)

    def _differences(self, function: Function, x: Vector, relative_step: float) -> Vector:
        """Central differences, one-sided at a bound. SciPy's public ones ignore bounds."""
        rows, x = [], self.clip(x)
        sizes = np.maximum(np.abs(x), np.minimum(1.0, self.bounds[:, 1] - self.bounds[:, 0]))
        for axis, step in enumerate(np.diag(relative_step * sizes)):
            for shrinking in (1.0, 1e-3, 1e-6):  # The function may be undefined close by.
                above, below = self.clip(x + shrinking * step), self.clip(x - shrinking * step)
                row = (function(above) - function(below)) / (above[axis] - below[axis])
                if np.isfinite(row).all():
                    break
            rows.append(row)
        return np.array(rows)


def read_space(start: ArrayLike | None, bounds: ArrayLike | None) -> tuple[Vector | None, Vector]:
    """Check a start and bounds, and return the bounds as a row of low and high for each axis."""
    first = None if start is None else np.array(start, np.float64, ndmin=1)
    if first is not None and not (first.ndim == 1 and first.size and np.abs(first).max() < FAR):
        raise ValueError("start must be a list of finite numbers.")
    if bounds is None:
        if first is None:
            raise ValueError("Give a start, or bounds to draw one from.")
        return first, np.tile([-math.inf, math.inf], (len(first), 1))
    box = np.array(bounds, np.float64, ndmin=2)
    if box.shape[1:] != (2,) or (first is not None and len(box) != len(first)):
        raise ValueError("bounds must be a (low, high) pair for each variable.")
    box = np.where(np.isnan(box), [-math.inf, math.inf], box)  # None, as in SciPy, is no bound.
    if not (box[:, 0] < box[:, 1]).all():
        raise ValueError("Each low bound must be below its high bound.")
    if first is None and not np.isfinite(box).all():
        raise ValueError("Give a start, or finite bounds to draw one from.")
    if first is not None and not ((box[:, 0] <= first) & (first <= box[:, 1])).all():
        raise ValueError("start lies outside the bounds.")
    return first, box


def _finite(derivative: Vector) -> Vector:
    if not np.isfinite(derivative).all():
        raise Ended("undefined")
    return derivative

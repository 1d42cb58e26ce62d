"""The range of each primitive's output, given the range of each argument.

A bound is NaN or infinite where the primitive has a pole or a gap inside those ranges.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from gp.numeric.tracing.tracers import Tracer

_GRID_POINTS = {1: 33, 2: 9}
"""Along each argument of a user's function, by its number of arguments."""

Range = tuple[Any, Any]
Bounds = Callable[..., Range]


def monotonic(function: Callable[..., Any]) -> Bounds:
    """For a function whose extremes lie at the corners."""

    def bounds(x: Range, y: Range | None = None) -> Range:
        corners = [function(a) for a in x] if y is None else [function(a, b) for a in x for b in y]
        return reduce(np.minimum, corners), reduce(np.maximum, corners)

    return bounds


def even(function: Callable[[Any], Any]) -> Bounds:
    """For a function that rises on both sides of 0."""

    def bounds(x: Range) -> Range:
        low, high = monotonic(function)(x)
        return np.where(_holds_zero(x), function(0.0), low), high

    return bounds


def wave(function: Callable[[Any], Any], peak: float) -> Bounds:
    """For a sine wave that peaks at `peak`."""

    def bounds(x: Range) -> Range:
        reaches = partial(_holds_angle, x, period=2 * np.pi)
        low, high = monotonic(function)(x)
        return np.where(reaches(peak + np.pi), -1.0, low), np.where(reaches(peak), 1.0, high)

    return bounds


def tangent(x: Range) -> Range:
    return np.where(_holds_angle(x, np.pi / 2, np.pi), np.nan, np.tan(x[0])), np.tan(x[1])


def quotient(x: Range, y: Range) -> Range:
    low, high = monotonic(np.divide)(x, y)
    return np.where(_holds_zero(y), np.nan, low), high


def power(base: Range, exponent: Range) -> Range:
    low, high = monotonic(np.power)(base, exponent)
    varies = exponent[0] < exponent[1]
    undefined = (_holds_zero(base) & (exponent[0] < 0)) | ((base[0] < 0) & varies)
    low = np.where(_holds_zero(base), np.minimum(low, 0.0), low)
    return np.where(undefined, np.nan, low), high


def sampled(function: Callable[..., Any]) -> Bounds:
    """An estimate for a user's function, from a grid that includes zero and the whole numbers."""

    def bounds(*ranges: Range) -> Range:
        even_points = _GRID_POINTS[len(ranges)]
        points = 2 * even_points + 1

        def value_at(index: Any) -> Any:
            arguments = []
            for low, high in ranges:
                index, own = _divide(index, points)
                kind, step = _divide(own, even_points)
                x = low + (high - low) * (step / (even_points - 1))
                x = np.where(kind == 0, x, np.where(kind == 1, np.rint(x), 0.0))
                arguments.append(np.clip(x, low, high))
            return function(*arguments)

        if isinstance(low := ranges[0][0], Tracer):
            return low.extremes(value_at, points ** len(ranges))
        values = value_at(np.arange(points ** len(ranges), dtype=np.result_type(low))[:, None])
        return np.min(np.atleast_2d(values), axis=0), np.max(np.atleast_2d(values), axis=0)

    return bounds


def defined(bounds: Range, *arguments: Range) -> Range:
    """`bounds`, made NaN if an argument is unbounded: a pole stays a pole under tanh."""
    poison = reduce(np.add, [0.0 * (high - low) for low, high in arguments])
    return bounds[0] + poison, bounds[1] + poison


def _divide(whole: Any, by: int) -> tuple[Any, Any]:
    quotient = np.floor((whole + 0.5) / by)
    return quotient, whole - quotient * by


def _holds_angle(x: Range, angle: float, period: float) -> Any:
    return np.floor((x[1] - angle) / period) * period + angle >= x[0]


def _holds_zero(x: Range) -> Any:
    return (x[0] <= 0) & (x[1] >= 0)

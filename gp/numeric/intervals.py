"""The range of each primitive's output, given the range of each argument.

A bound is NaN or infinite where the primitive has a pole or a gap inside those ranges.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

Range = tuple[Any, Any]
Bounds = Callable[..., Range]


def monotonic(function: Callable[..., Any]) -> Bounds:
    """For a function whose extremes lie at the corners."""

    def bounds(x: Range, y: Range | None = None) -> Range:
        corners = [function(a) for a in x] if y is None else [function(a, b) for a in x for b in y]
        return reduce(np.minimum, corners), reduce(np.maximum, corners)

    return bounds


def even(function: Callable[[Any], Any]) -> Bounds:
    """For a function that rises on both sides of f(0) = 0."""

    def bounds(x: Range) -> Range:
        low, high = monotonic(function)(x)
        return np.where(_holds_zero(x), 0.0, low), high

    return bounds


def wave(function: Callable[[Any], Any], peak: float) -> Bounds:
    """For a sine wave that peaks at `peak`."""

    def bounds(x: Range) -> Range:
        def reaches(angle: float) -> Any:
            return np.floor((x[1] - angle) / (2 * np.pi)) * (2 * np.pi) + angle >= x[0]

        low, high = monotonic(function)(x)
        return np.where(reaches(peak + np.pi), -1.0, low), np.where(reaches(peak), 1.0, high)

    return bounds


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
        grids = []
        for low, high in ranges:
            grid = np.linspace(low, high, 9 if len(ranges) > 1 else 33)
            grids.append(np.clip(np.concatenate([grid, grid.round(), 0 * grid[:1]]), low, high))
        values = function(*grids) if len(grids) == 1 else _on_pairs(function, *grids)
        return values.min(axis=0), values.max(axis=0)

    return bounds


def defined(bounds: Range, *arguments: Range) -> Range:
    """`bounds`, made NaN if an argument is unbounded: a pole stays a pole under tanh."""
    poison = reduce(np.add, [0.0 * (high - low) for low, high in arguments])
    return bounds[0] + poison, bounds[1] + poison


def _on_pairs(function: Callable[..., Any], x: Any, y: Any) -> Any:
    return function(np.repeat(x, len(y), axis=0), np.concatenate([y] * len(x)))


def _holds_zero(x: Range) -> Any:
    return (x[0] <= 0) & (x[1] >= 0)

"""Proving a formula's sign, or its slope's, over a box of inputs, by interval arithmetic."""

import math
from collections.abc import Callable
from functools import cache, reduce

import numpy as np

from gp.formulas.expression.poles import bounds_of, range_width_of
from gp.formulas.expression.terms import Product, Terms, divided, lowest_powers, scaled
from gp.formulas.expression.tree import Expression
from gp.formulas.objective.losses import Floats
from gp.formulas.requirements.derivatives import derivative, expanded
from gp.numeric.intervals import Range

_MOST_BOXES, _MOST_SPLITS = 4096, 40
"""Past these, doubt counts as a failure."""


def is_never_negative(formula: Expression, low: Floats, high: Floats) -> bool:
    def bounds(lows: Floats, highs: Floats) -> Range:
        plain, other = bounds_of(formula, lows, highs), _bounds(terms, lows, highs)
        return np.fmax(plain[0], other[0]), np.fmin(plain[1], other[1])

    try:
        terms = expanded(formula)
    except OverflowError:
        return False
    return _is_defined(formula, low, high) and _holds(bounds, formula.inputs(), low, high)


def is_monotonic(formula: Expression, index: int, sign: int, low: Floats, high: Floats) -> bool:
    """Whether it never falls as the input rises, or with a `sign` of -1 never rises."""
    try:
        slope = scaled(derivative(formula, index), sign)
    except OverflowError:
        return False
    if not slope:
        return True
    inputs = sorted({i for product in slope for atom, _ in product for i in atom.inputs()})
    return _is_defined(formula, low, high) and _holds(
        lambda lows, highs: _bounds(slope, lows, highs), inputs, low, high
    )


def _is_defined(formula: Expression, low: Floats, high: Floats) -> bool:
    return math.isfinite(range_width_of(formula, low, high))


def _holds(
    bounds: Callable[[Floats, Floats], Range], inputs: list[int], low: Floats, high: Floats
) -> bool:
    """Whether a quantity is 0 or more. Boxes in doubt are bisected."""
    lows, highs = low[:, None], high[:, None]
    for split in range(_MOST_SPLITS):
        with np.errstate(all="ignore"):
            bottom, top = bounds(lows, highs)
        if not (doubtful := ~(bottom >= 0)).any():
            return True
        if (top < 0).any() or not inputs or doubtful.sum() > _MOST_BOXES:
            break
        lows, highs = np.tile(lows[:, doubtful], 2), np.tile(highs[:, doubtful], 2)
        index, half = inputs[split % len(inputs)], lows.shape[1] // 2
        middle = (lows[index, :half] + highs[index, :half]) / 2
        highs[index, :half] = lows[index, half:] = middle
    return False


def _bounds(terms: Terms, lows: Floats, highs: Floats) -> Range:
    """The tighter of two bounds: on the terms, and with their common factor taken out."""
    zero = np.zeros(lows.shape[1])

    @cache
    def of_atom(atom: Expression) -> Range:
        return bounds_of(atom, lows, highs)

    def of_product(product: Product, coefficient: float) -> Range:
        powers = (_raised(of_atom(atom), exponent) for atom, exponent in product)
        return reduce(_times, powers, (zero + coefficient, zero + coefficient))

    def of_sum(parts: Terms) -> Range:
        ends = [of_product(*term) for term in parts.items()]
        return sum((end[0] for end in ends), zero), sum((end[1] for end in ends), zero)

    common = lowest_powers(terms)
    plain, other = of_sum(terms), _times(of_product(common, 1), of_sum(divided(terms, 1, common)))
    return np.fmax(plain[0], other[0]), np.fmin(plain[1], other[1])


def _times(x: Range, y: Range) -> Range:
    """An infinite end is a limit, so with an end of 0 it gives 0."""
    corners = [np.where((a == 0) | (b == 0), 0.0, a * b) for a in x for b in y]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _raised(x: Range, exponent: float) -> Range:
    """A slope may be infinite at the end of a range, as a root's is at 0."""
    ends = np.power(x[0] + 0.0, exponent), np.power(np.where(x[1] == 0, -0.0, x[1]), exponent)
    low, high, straddles = np.minimum(*ends), np.maximum(*ends), (x[0] < 0) & (x[1] > 0)
    if exponent < 0:
        low = low if exponent % 2 == 0 else np.where(straddles, -np.inf, low)
        return low, np.where(straddles, np.inf, high)
    return np.where(straddles, np.minimum(low, 0.0), low), high

"""The simple values that a fitted constant is offered, and the nats that each would save."""

import numpy as np
from numpy.typing import NDArray

from gp.formulas.expression import numerals
from gp.formulas.expression.tree import Expression
from gp.formulas.finishing.snapping import Offers
from gp.formulas.objective.complexity import FITTED_NATS
from gp.formulas.objective.losses import Floats

_NEIGHBOURS = np.arange(-3, 3)
"""The numerals on each side of a value that are offered."""

_TERM_NATS = 2.0
"""About the least that the nodes of a term cost. A coefficient of 0 saves them."""

_NO_MOVE = 0.002
"""Enough to move a redundant constant, and no other."""

_MOST_SAVED = 3.0
"""A value is never taken for a numeral that is over 2.5 standard errors away."""

_IDENTIFIED = 4.5
"""A value is taken for a numeral if it is so precise that about 1 in 100 would lie near one."""

_HIGHEST_EXPONENT = 16

_DIGITS = np.arange(1, 16)
_PER_DIGIT = 0.1
"""In an exact law, where the error is at its floor, any saving will do. So these only rank."""


def offers_for_noise(formula: Expression, tempering: float) -> Offers:
    """Offer a change of form: a term dropped, a factor of 1, a plain exponent, or a known number.

    `tempering` is the evidence, over the part of it that may be spent on a longer formula.
    """
    factors, exponents = places_of_factors(formula), places_of_exponents(formula)

    def offers(
        parameters: NDArray[np.int32], values: Floats, spread: Floats
    ) -> tuple[Floats, Floats]:
        places, size, sign = (
            parameters[:, :1],
            abs(values)[:, None],
            np.copysign(1.0, values)[:, None],
        )
        digits = 0.5 * np.log1p((size / spread[:, None]) ** 2)
        halves = np.hstack([np.round(size), np.round(2 * size) / 2]).clip(0.5, _HIGHEST_EXPONENT)
        beside = numerals.VALUES[_beside(size)]
        targets = np.hstack([np.ones_like(size), halves, beside])
        support = digits - numerals.surprises(targets)
        expected = np.zeros(targets.shape, bool)
        expected[:, :3] = np.isin(places, exponents)
        savings = np.where(expected | (support > _IDENTIFIED), FITTED_NATS + support, 0.0)
        # The ranking must survive the cap, or a near numeral would beat a plainer one.
        savings = np.where(expected, savings, np.minimum(savings, _MOST_SAVED + 0.05 * support))
        # Only redundant constants are vague, so the smallest of them becomes the 1.
        free_one = _NO_MOVE * (1 - 0.02 * abs(np.log(size)).clip(max=9)) * np.isin(places, factors)
        savings[:, :1] = np.maximum(savings[:, :1], free_one)
        dropped = tempering * (
            _TERM_NATS + FITTED_NATS + (digits - 0.5 * np.log(tempering)).clip(0)
        )
        return np.hstack([0 * size, sign * targets]), np.hstack([dropped, savings])

    return offers


def offers_for_redundancy(formula: Expression) -> Offers:
    """Offer 0 and 1, but only to constants that the others can make up for."""
    factors = places_of_factors(formula)

    def offers(parameters: NDArray[np.int32], values: Floats, _: Floats) -> tuple[Floats, Floats]:
        targets = np.column_stack([0 * values, np.copysign(1.0, values)])
        can_vanish = np.column_stack([values == values, np.isin(parameters[:, 0], factors)])
        return targets, _NO_MOVE * can_vanish

    return offers


def offers_for_a_law(formula: Expression) -> Offers:
    """Offer each constant 0, 1, the numerals beside it, and itself to each number of digits."""
    factors, rounding = places_of_factors(formula), _PER_DIGIT * (16 - _DIGITS)
    whole_node = rounding[0] + _TERM_NATS

    def offers(
        parameters: NDArray[np.int32], values: Floats, spread: Floats
    ) -> tuple[Floats, Floats]:
        size, sign = abs(values)[:, None], np.copysign(1.0, values)[:, None]
        place = 10.0 ** (np.floor(np.log10(size)) + 1 - _DIGITS)
        beside = _beside(size)
        # A numeral counts only if it would be a surprise for so precise a value to be near one.
        support = np.log(size / spread[:, None]) - numerals.SURPRISES[beside]
        # Only redundant constants are vague, so the smallest of them becomes the 1.
        one = (whole_node - 0.01 * np.log(size).clip(-9, 9)) * np.isin(parameters[:, :1], factors)
        targets = (
            0 * sign,
            sign,
            sign * numerals.VALUES[beside],
            np.round(values[:, None] / place) * place,
        )
        savings = (
            np.full_like(size, whole_node + FITTED_NATS),
            one,
            np.where(support > 0, rounding[0] + np.minimum(support, 2 + 0.05 * support), 0.0),
            np.broadcast_to(rounding, place.shape),
        )
        return np.hstack(targets), np.hstack(savings)

    return offers


def places_of_factors(formula: Expression) -> list[int]:
    """Where a constant would vanish if it were 1."""
    places = []
    for at, node in enumerate(formula.walk()):
        if node.name in ("mul", "div", "pow"):
            places += [at + 1] * (node.name == "mul") + [at + 1 + node.arguments[0].size]
    return places


def places_of_exponents(formula: Expression) -> list[int]:
    return [
        at + node.size - 1
        for at, node in enumerate(formula.walk())
        if node.name == "pow" and node.arguments[1].value is not None
    ]


def _beside(size: Floats) -> NDArray[np.intp]:
    above = np.searchsorted(numerals.VALUES, size)
    return np.clip(above + _NEIGHBOURS, 0, len(numerals.VALUES) - 1)

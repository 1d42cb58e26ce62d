"""Numbers that a person knows on sight: simple fractions, and their multiples of powers of π."""

import math
from typing import Any, NamedTuple

import numpy as np

from gp.formulas.expression.tree import Expression


class Numeral(NamedTuple):
    """numerator / denominator × π ** pi_power."""

    numerator: int
    denominator: int
    pi_power: float

    @property
    def value(self) -> float:
        if self.pi_power % 1:  # The whole fraction is under the root, as in 1/sqrt(2π).
            return math.sqrt(self._replace(pi_power=2 * self.pi_power).value)
        above = self.numerator * math.pi ** max(self.pi_power, 0)
        return above / (self.denominator * math.pi ** max(-self.pi_power, 0))

    @property
    def surprise(self) -> float:
        """About the logarithm of how many numerals are as simple, in nats."""
        for_pi = {0.0: 1.0, 1.0: 3.5}.get(abs(self.pi_power), 5.5)
        return for_pi + 1.3 * math.log(self.numerator * self.denominator)


_MULTIPLES_OF_PI = 14, 15, 18, 20, 24, 25, 30, 36, 40, 48, 50, 60, 80, 100, 120
"""Round frequencies, in radians."""


def _all_numerals() -> dict[float, Numeral]:
    wholes = [*range(1, 13), 16, 32, 64]
    numerals = [
        Numeral(numerator, denominator, power)
        for power in (0, 1, -1, 2, -2, 0.5, -0.5)
        for numerator in wholes
        for denominator in wholes
        if math.gcd(numerator, denominator) == 1
        and (power == 0 or min(numerator, denominator) <= (3 if abs(power) == 1 else 1))
    ]
    numerals += [Numeral(whole, 1, 1) for whole in _MULTIPLES_OF_PI]
    return {numeral.value: numeral for numeral in sorted(numerals, key=lambda n: n.value)}


NUMERALS = _all_numerals()
"""Positive numerals by their exact float value, in order."""

VALUES = np.array(list(NUMERALS))
SURPRISES = np.array([numeral.surprise for numeral in NUMERALS.values()])


def is_numeral(value: float) -> bool:
    """Whether it is 0 or a numeral exactly. A constant that was fitted to noise never is."""
    return not value or abs(value) in NUMERALS


def count_fitted(formula: Expression) -> int:
    return sum(not is_numeral(value) for value in formula.constants().values())


def nearest(size: float) -> float:
    """The value of the nearest numeral."""
    return float(VALUES[np.abs(VALUES - size).argmin()])


def tidy(value: float) -> float:
    """Undo the last-digit error that arithmetic leaves in a numeral or a short decimal."""
    if math.isclose(numeral := nearest(abs(value)), abs(value), rel_tol=1e-15):
        return math.copysign(numeral, value)
    short = float(f"{value:.14g}")
    return short if math.isclose(short, value, rel_tol=1e-15) else value


def surprises(sizes: Any) -> Any:
    """The surprise of each size that is a numeral. Any other is infinitely surprising."""
    places = np.searchsorted(VALUES, sizes).clip(max=len(VALUES) - 1)
    return np.where(VALUES[places] == sizes, SURPRISES[places], np.inf)

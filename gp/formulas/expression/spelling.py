"""Writing an exact law as a person would: `sqrt(2*g*h)`, and not `1.4142135623730951*sqrt(g*h)`."""

import math
from collections.abc import Iterator
from functools import lru_cache

from gp.formulas.export.text import number_text
from gp.formulas.expression import numerals
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.terms import Product, Terms, multiplied, raised
from gp.formulas.expression.tree import Expression, call

_LONG_NUMBER, _OTHER_NUMBER, _MINUS, _FRACTION_IN_A_FRACTION = 3.0, 0.1, 0.3, 1.2
"""In nodes."""

_BEAM = 4
_FITTED = 1e-8
"""Fitted constants may be this far from their true values."""


def reading_cost(formula: Expression, slack: float = 0.0) -> float:
    """The formula's nodes, and a little more for each thing that makes a reader stop.

    A number counts as a simple one that it is within a share `slack` of.
    """
    cost = float(formula.size)
    for node in formula.walk():
        if node.value is not None:
            cost += _number_cost(node.value, slack)
        elif node.name == "div":
            cost += _FRACTION_IN_A_FRACTION * sum(map(_fractions, node.arguments))
    return cost


def _fractions(formula: Expression) -> int:
    """Those that a reader meets. A ratio to a power reads as one quantity."""
    if formula.name in ("square", "pow"):
        return 0
    if formula.value is not None:
        return "/" in number_text(numerals.tidy(formula.value)).text
    return (formula.name == "div") + sum(map(_fractions, formula.arguments))


@lru_cache(4096)
def _number_cost(value: float, slack: float = _FITTED) -> float:
    size = abs(value)
    numeral = numerals.NUMERALS[numerals.nearest(size)]
    if math.isclose(size, numeral.value, rel_tol=slack):
        cost = _OTHER_NUMBER * min(numeral.surprise - 1, 4)
    elif math.isclose(size, float(f"{size:.5g}"), rel_tol=slack):
        cost = 5 * _OTHER_NUMBER
    else:
        cost = _LONG_NUMBER
    return cost + _MINUS * (value < 0)


class Speller(Simplifier):
    """A slower simplifier, which aims at the least `reading_cost` and looks two moves ahead."""

    _REWRITABLE = ("add", "sub", "log")

    @staticmethod
    def _measure(formula: Expression) -> float:
        return reading_cost(formula, _FITTED)

    def _cost(self, terms: Terms) -> float:
        return self._measure(self._write(terms))

    def _moves(self, terms: Terms) -> list[Terms]:
        first = sorted(self._rewritings(terms), key=self._cost)[:_BEAM]
        return first + [second for one in first for second in self._rewritings(one)]

    def _other_forms(
        self, atom: Expression, power: float, coefficient: float, rest: Product
    ) -> Iterator[Terms]:
        if atom.name != "log":
            yield from super()._other_forms(atom, power, coefficient, rest)
            inner = self._read(atom)
            # Any factor of the term can move into the sum, and any divisor can move out of it.
            factors = [(1.0, raised((factor,), -1 / power)) for factor in rest]
            factors += [(1.0, (f,)) for product in inner for f in product if f[1] < 0]
            factors += [(abs(c), ()) for c in (abs(coefficient) ** (-1 / power), *inner.values())]
            yield from self._taking_out(inner, power, factors)
        elif power.is_integer():
            scale, inside = self._as_term(self._read(atom.arguments[0]))
            if scale == 1 and all(self._is_positive(one) for one, _ in inside):
                for root in dict.fromkeys(exponent for _, exponent in inside):
                    plain = self._write({tuple((a, e / root) for a, e in inside): 1.0})
                    yield {((call("log", plain), power),): root**power}

    def _quarter_turns(self, shift: float) -> int:
        nearest = super()._quarter_turns(shift)
        if math.isclose(shift, nearest * math.pi / 2, rel_tol=_FITTED):
            return nearest
        turns = sorted(range(nearest - 4, nearest + 5), key=lambda n: abs(n - nearest))
        return min(turns, key=lambda n: _number_cost(abs(shift - n * math.pi / 2)) >= _LONG_NUMBER)

    def _write_term(self, coefficient: float, product: Product) -> Expression:
        plain = super()._write_term(numerals.tidy(coefficient), product)
        rooted = tuple(factor for factor in product if factor[1] % 1 == 0.5)
        if not rooted or "sqrt" not in self._names or _number_cost(coefficient) < _LONG_NUMBER:
            return plain
        if len(rooted) > 1 and not all(self._is_positive(atom) for atom, _ in rooted):
            return plain
        root = call("sqrt", super()._write_term(numerals.tidy(coefficient**2), raised(rooted, 2)))
        factors = multiplied(product, raised(rooted, -1), [(root, 1.0)])
        inside = super()._write_term(math.copysign(1, coefficient), factors)
        return min(plain, inside, key=self._measure)

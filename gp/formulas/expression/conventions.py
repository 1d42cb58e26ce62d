"""Writing fitted constants where a textbook puts them, so that each has its usual meaning.

A decay has a lifetime, `exp(-t/12)`. A peak has a centre and a width, a saturation its limit and
its half-way point, and a wave its phase. A polynomial is multiplied out, from its highest power.
"""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress

from gp.formulas.expression.numerals import count_fitted, is_numeral, tidy
from gp.formulas.expression.simplifying import ARITHMETIC_ERRORS, Simplifier
from gp.formulas.expression.terms import (
    Product,
    Terms,
    added,
    divided,
    lowest_powers,
    multiplied,
    raised,
    scaled,
)
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.objective.losses import Floats

_WAVES = (0.0, "sin"), (math.pi / 2, "cos")
"""Each as a sine with this phase."""

_HIGHEST_EXPANDED = 8
_FAR_FROM_ZERO = 3.0
"""In spans. A polynomial in such an input keeps its brackets, or its terms would all but cancel."""


class Conventions(Simplifier):
    """For inputs that range from `low` to `high`."""

    def __init__(self, names: Collection[str], low: Floats, high: Floats) -> None:
        super().__init__(names, [index for index, least in enumerate(low) if least > 0])
        self._low, self._high = low, high

    def respell(self, formula: Expression) -> Expression:
        """The same function, with no more constants. It may have a few more nodes."""
        try:
            usual = self._spelled(formula)
        except ARITHMETIC_ERRORS:
            return formula
        usual = usual.fold(lambda value: number(tidy(value)), variable, call)
        finite = all(map(math.isfinite, usual.constants().values()))
        no_more = any(count(usual) <= count(formula) for count in (count_fitted, _count_not_one))
        return usual if finite and no_more and self.allows(usual) else formula

    def tied_differences(self, formula: Expression) -> Iterator[Expression]:
        """The formula with some `a*exp(u) - b*exp(v)` as `a*(exp(u) - exp(v))`, where v may be 0.

        Such a difference starts from 0, as a charge, a dose or a current does.
        """
        for place, node in enumerate(formula.walk()):
            terms: Terms = {}
            if node.name in ("add", "sub"):
                with suppress(*ARITHMETIC_ERRORS):
                    terms = self._distributed(self._read(node))
            if len(terms) == 2 and all(map(_is_one_at_zero, terms)):
                (first, a), (second, b) = sorted(terms.items(), key=lambda term: -term[1])
                if a > 0 > b != -a:
                    difference = self._write({first: 1.0, second: -1.0})
                    yield formula.replacing({place: call("mul", number((a - b) / 2), difference)})

    def _spelled(self, formula: Expression) -> Expression:
        if not formula.function:
            return formula
        terms = self._distributed(self._read(formula))
        polynomial = self._as_polynomial(terms, len(formula.constants()))
        # A law with no fitted constant has been spelled with more care than this would take.
        return self._sum(polynomial or terms) if polynomial or count_fitted(formula) else formula

    def _distributed(self, terms: Terms) -> Terms:
        """`a*(s + b)` as `a*s + c`, in which each constant is the size of a term."""
        parts = []
        for product, coefficient in terms.items():
            is_bracket = len(product) == 1 and product[0][1] == 1 and product[0][0].function
            inner = self._read(product[0][0]) if is_bracket else {}
            if len(inner) > 1 and sum(map(is_numeral, inner.values())) <= 1 - is_numeral(
                coefficient
            ):
                parts.append(scaled(inner, coefficient))
            else:
                parts.append({product: coefficient})
        return added(*parts)

    def _sum(self, terms: Terms) -> Expression:
        return self._written(self._each_term(terms))

    def _each_term(self, terms: Terms) -> Terms:
        spelled = (self._term(coefficient, product) for product, coefficient in terms.items())
        return added(*({product: coefficient} for coefficient, product in spelled))

    def _written(self, terms: Terms, constant_first: bool = False) -> Expression:
        parts = [(c, product) for product, c in sorted(terms.items(), key=_by_degree)]
        if constant_first or sum(_degree(product) >= 1 for product in terms) < 2:
            parts.sort(key=lambda part: (part[0] < 0, bool(part[1]) == constant_first))
        total = self._write_term(*parts[0]) if parts else number(0)
        for coefficient, product in parts[1:]:
            sign = -1 if coefficient < 0 and "sub" in self._names else 1
            term = self._write_term(sign * coefficient, product)
            total = call("add" if sign > 0 else "sub", total, term)
        return total

    def _term(self, coefficient: float, product: Product) -> tuple[float, Product]:
        factors: list[tuple[Expression, float]] = []
        for atom, power in product:
            scale, own = self._factor(atom, power, coefficient)
            coefficient *= scale
            factors += own
        return coefficient, multiplied(factors)

    def _factor(self, atom: Expression, power: float, coefficient: float) -> tuple[float, Product]:
        """`atom**power` as a number times some factors. `coefficient` is the term's."""
        if not atom.function:
            return 1.0, ((atom, power),)
        free = not is_numeral(coefficient)
        base = atom.arguments[0].value or 0
        if atom.name == "exp" or (atom.name == "pow" and base > 0 and not is_numeral(base)):
            rate = power * (math.log(base) if atom.name == "pow" else 1)
            exponent = scaled(self._read(atom.arguments[-1]), rate)
            if (
                atom.name == "pow"
                or abs(power) != 1
                or not all(map(is_numeral, exponent.values()))
                or count_fitted(atom)
            ):
                return self._decay_or_peak(exponent, free)
        if atom.name in ("sin", "cos") and count_fitted(atom) and {"sin", "cos"} <= self._names:
            return self._wave(atom, power, coefficient)
        if atom.name in ("add", "sub"):
            return self._bracket(atom, power, coefficient)
        return 1.0, ((call(atom.function, *map(self._spelled, atom.arguments)), power),)

    def _decay_or_peak(self, exponent: Terms, free: bool) -> tuple[float, Product]:
        """The exponential of `exponent`. If `free`, a factor can come out."""
        expanded = self._expanded(exponent) or exponent
        inputs = {atom for product in expanded for atom, _ in product}
        x = next(iter(inputs))
        if len(inputs) == 1 and x.index is not None and "div" in self._names:
            c, b, a = (expanded.get(((x, float(n)),) if n else (), 0.0) for n in range(3))
            is_quadratic = expanded.keys() <= {(), ((x, 1.0),), ((x, 2.0),)}
            if is_quadratic and a < 0:
                centre, height = -b / (2 * a), c - b * b / (4 * a)
                in_range = self._low[x.index] <= centre <= self._high[x.index]
                if len(exponent) == 1 or (in_range and free):
                    offset = self._sum(added({((x, 1.0),): 1.0, (): -centre}))
                    z = offset if a == -1 else call("div", offset, number((-a) ** -0.5))
                    z = self._write_power(z, 2)
                    scale = math.exp(height) if len(exponent) > 1 else 1.0
                    return scale, ((call("exp", call("mul", number(-1), z)), 1.0),)
            if expanded.keys() == {((x, 1.0),)} and -1 < b < 0 and not is_numeral(b):
                decay = call("div", call("mul", number(-1), x), number(-1 / b))
                return 1.0, ((call("exp", decay), 1.0),)
        linear = all(_degree(product) <= 1 for product in expanded) and len(inputs) == 1
        if free and linear and abs(shift := expanded.get((), 0.0)) and abs(shift) < 200:
            scale, product = self._decay_or_peak(added(expanded, {(): -shift}), free)
            return scale * math.exp(shift), product
        return 1.0, ((call("exp", self._sum(exponent)), 1.0),)

    def _wave(self, atom: Expression, power: float, coefficient: float) -> tuple[float, Product]:
        """A rising angle, a positive amplitude, and then the least phase, by a sine or a cosine."""
        angle = self._read(atom.arguments[0])
        if len(expanded := self._expanded(angle) or angle) <= 2:
            angle = expanded
        phase = angle.get((), 0.0)
        if is_numeral(phase) or len(angle) == 1:
            return 1.0, ((call(atom.name, self._sum(angle)), power),)
        rest, phase, scale = (
            added(angle, {(): -phase}),
            phase + (atom.name == "cos") * math.pi / 2,
            1,
        )
        if max(rest.values()) < 0:
            rest, phase = scaled(rest, -1.0), math.pi - phase
        if coefficient < 0 and power == 1:
            phase, scale = phase + math.pi, -1
        options = [(math.remainder(phase - turn, math.tau), name) for turn, name in _WAVES]
        phase, name = min(options, key=lambda option: abs(option[0]))
        if abs(phase) > math.pi / 2 and scale == -1:
            phase, scale = math.remainder(phase + math.pi, math.tau), 1
        return scale, ((call(name, self._leading(rest, phase)), power),)

    def _leading(self, terms: Terms, constant: float) -> Expression:
        name = "sub" if constant < 0 and "sub" in self._names else "add"
        return call(name, self._sum(terms), number(abs(constant) if name == "sub" else constant))

    def _bracket(self, atom: Expression, power: float, coefficient: float) -> tuple[float, Product]:
        """A sum to a power. One with fitted constants loses any fractions and leads with a 1."""
        inner: Terms = self._read(atom)
        inner = self._as_polynomial(inner, len(atom.constants())) or inner
        scale, outside, free = 1.0, multiplied(), not is_numeral(coefficient)
        if count_fitted(atom) and power < 0 and power.is_integer():
            below = [
                (a, e)
                for a, e in lowest_powers(inner)
                if e < 0 and is_numeral(e) and a.index is not None
            ]
            if len(inner) == 2 and len(below) == 1:
                outside, inner = raised(tuple(below), power), divided(inner, 1.0, tuple(below))
        inner = self._each_term(inner)
        if free and power < 0 and (sigmoid := self._sigmoid_in_log(inner)):
            return scale * inner[()] ** power, multiplied(outside, [(sigmoid, power)])
        # A sigmoid is 1 plus an exponential. Any other sum has its highest power of the input bare.
        has_exponential = any(a.name == "exp" for product in inner for a, _ in product)
        lead = inner.get(()) if has_exponential else inner[min(inner.items(), key=_by_degree)[0]]
        has_a_one = 1 in map(abs, inner.values())
        is_wanted = free and power < 0 and abs(lead or 1) != 1 if has_a_one else free or power == -1
        if lead and is_wanted and count_fitted(atom) and (power.is_integer() or lead > 0):
            scale, inner = lead**power, divided(inner, lead, ())
        # No double negatives: -2*(x - 1) is 2*(1 - x).
        negatives = sum(c < 0 for c in inner.values())
        if power % 2 == 1 and 2 * negatives + (coefficient * scale < 0) > len(inner):
            scale, inner = -scale, scaled(inner, -1.0)
        first = power < 0 and len(inner) == 2 and min(inner.values()) > 0
        return scale, multiplied(outside, [(self._written(inner, first), power)])

    def _sigmoid_in_log(self, inner: Terms) -> Expression | None:
        """`a + b*x**p` over `a`, as `1 + (x/K)**p`, in which K is the half-way point."""
        product = max(inner)
        if len(inner) != 2 or len(product) != 1 or min(inner.values()) <= 0 or () not in inner:
            return None
        (x, exponent), ratio = product[0], inner[()] / inner[product]
        if x.index not in self._positive or is_numeral(exponent):
            return None
        half_way = number(ratio ** (1 / exponent))
        base = call("div", *((x, half_way) if exponent > 0 else (half_way, x)))
        return call("add", number(1), call("pow", base, number(abs(exponent))))

    def _as_polynomial(self, terms: Terms, n_constants: int) -> Terms | None:
        """With the brackets that hold one input alone multiplied out, if that adds no constant."""
        plain = {p: c for p, c in terms.items() if len({i for a, _ in p for i in a.inputs()}) <= 1}
        parts = {p: self._expanded({p: c}) for p, c in plain.items()}
        expanded = added(*filter(None, parts.values()))
        degrees = {p: _degree(p) for p in expanded}
        if not any(degree > 1 for degree in degrees.values()):
            return None
        for index in {atom.index for product in expanded for atom, _ in product}:
            low, high = self._low[index], self._high[index]
            if min(abs(low), abs(high)) > _FAR_FROM_ZERO * (high - low):
                return None
        whole = added(expanded, {p: c for p, c in terms.items() if not parts.get(p)})
        whole = {p: tidy(c) for p, c in whole.items()}
        inside = sum(len(atom.constants()) for product in whole for atom, _ in product)
        needed = inside + sum(abs(c) != 1 or not p for p, c in whole.items())
        return whole if needed <= n_constants else None

    def _expanded(self, terms: Terms) -> Terms | None:
        """As a polynomial in the inputs, or None if it isn't one."""
        total: Terms = {}
        for product, coefficient in terms.items():
            part: Terms = {(): coefficient}
            for atom, power in product:
                inner = self._expanded(self._read(atom)) if atom.name in ("add", "sub") else None
                inner = {((atom, 1.0),): 1.0} if atom.index is not None else inner
                if not (inner and power.is_integer() and 0 < power <= _HIGHEST_EXPANDED):
                    return None
                for _ in range(int(power)):
                    part = added(*(scaled(part, c, p) for p, c in inner.items()))
            total = added(total, part)
        return total


def _count_not_one(formula: Expression) -> int:
    return sum(abs(value) != 1 for value in formula.constants().values())


def _is_one_at_zero(product: Product) -> bool:
    return all(
        atom.name == "exp" or (atom.name == "pow" and atom.arguments[0].value is not None)
        for atom, _ in product
    )


def _degree(product: Product) -> float:
    """In the inputs, if the product holds nothing else."""
    return sum(e for _, e in product) if all(a.index is not None for a, _ in product) else 0.5


def _by_degree(term: tuple[Product, float]) -> tuple[bool, float, Product]:
    return not term[0], -_degree(term[0]), term[0]

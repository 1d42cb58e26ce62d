"""Making a formula smaller without changing its value where it is defined.

A formula is read as a sum of terms, each a coefficient times powers of atoms. Then products are
multiplied out and factors taken out for as long as that saves nodes. SymPy is far too slow to do
this inside the search, and doesn't aim at the fewest nodes.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial, reduce

from gp.formulas.expression.terms import (
    Product,
    Terms,
    added,
    divided,
    lowest_powers,
    multiplied,
    raised,
    scaled,
    shared_powers,
)
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.numeric.primitives import BUILT_IN, Function

ARITHMETIC_ERRORS = OverflowError, ZeroDivisionError, ValueError
"""What folding a formula's constants can raise."""

_INVERSES = {("exp", "log"), ("log", "exp"), ("sin", "asin"), ("cos", "acos")}
_POWERS = {"square": 2.0, "sqrt": 0.5}
_PARITY = {"sin": -1, "tanh": -1, "asin": -1, "atan": -1, "cos": 1, "abs": 1}


class Simplifier:
    """Simplifies with the primitives in `names`, where it can. `positive` inputs are above 0."""

    _REWRITABLE: tuple[str, ...] = ("add", "sub")

    def __init__(self, names: Collection[str], positive: Collection[int] = ()) -> None:
        self._names = {"add", "mul", *names}
        self._positive = set(positive)
        self._read = cache(self._read_terms)
        self._write_product = cache(self._arrange_product)

    def simplify(self, expression: Expression) -> Expression:
        """The smallest form found, or `expression` if that needs a primitive that isn't allowed."""
        try:
            simpler = self._write(self._shrink(self._read(expression)))
        except ARITHMETIC_ERRORS:
            return expression
        finite = all(math.isfinite(node.value or 0) for node in simpler.walk())
        better = self._measure(simpler) <= self._measure(expression) or not self.allows(expression)
        return simpler if finite and better and self.allows(simpler) else expression

    def spelled_as_usual(self, expression: Expression) -> Expression:
        """The formula without the tricks that save a node or two but puzzle a reader."""

        def respell(function: Function, *arguments: Expression) -> Expression:
            pair, inner = (function.name, arguments[0].name), arguments[0].arguments
            if pair in (("cos", "asin"), ("sin", "acos")):
                return call("sqrt", call("sub", number(1), call("square", *inner)))
            if pair == ("sqrt", "exp"):
                return call("exp", call("mul", number(0.5), *inner))
            if function.name == "add" and _is_sum(last := arguments[1]):
                first = respell(function, arguments[0], last.arguments[0])
                return call(last.name, first, last.arguments[1])
            return call(function, *arguments)

        usual = expression.fold(number, variable, respell)
        return self.simplify(usual) if usual != expression and self.allows(usual) else expression

    def allows(self, expression: Expression) -> bool:
        return all(node.name in self._names for node in expression.walk() if node.function)

    @staticmethod
    def _measure(formula: Expression) -> float:
        return formula.size

    def _read_terms(self, expression: Expression) -> Terms:
        if expression.value is not None:
            return added({(): expression.value})
        if not expression.function:
            return {((expression, 1.0),): 1.0}
        name, parts = expression.name, [self._read(part) for part in expression.arguments]
        if all(part.keys() <= {()} for part in parts):
            values = [number(part.get((), 0.0)) for part in parts]
            return added({(): float(call(expression.function, *values).evaluate(float))})
        if name in ("add", "sub", "neg"):
            return added(*parts[:-1], scaled(parts[-1], 1.0 if name == "add" else -1.0))
        if name in ("mul", "div"):
            coefficient, product = self._as_term(parts[1])
            if name == "div":
                coefficient, product = 1 / coefficient, raised(product, -1)
            own, factors = self._as_term(parts[0])
            return self._from_term(own * coefficient, multiplied(factors, product))
        if name in _POWERS or (name == "pow" and parts[1].keys() <= {()}):
            return self._power(parts[0], _POWERS.get(name) or parts[1].get((), 0.0))
        if name == "pow" and parts[0].keys() == {()} and parts[0][()] > 0:
            return self._exponential(parts[1], math.log(parts[0][()])) or self._apply(
                expression.function, parts
            )
        return self._apply(expression.function, parts)

    def _as_term(self, terms: Terms) -> tuple[float, Product]:
        if len(terms) > 1:
            terms = self._shrink(terms)
        if len(terms) > 1:
            return 1.0, ((self._write(terms), 1.0),)
        return next(((c, product) for product, c in terms.items()), (0.0, ()))

    def _from_term(self, coefficient: float, product: Product) -> Terms:
        if len(product) == 1 and product[0][1] == 1 == abs(coefficient) and _is_sum(product[0][0]):
            return scaled(self._read(product[0][0]), coefficient)
        return added({product: coefficient})

    def _is_positive(self, atom: Expression) -> bool:
        """Whether it is plainly never below 0."""
        if atom.name in ("add", "mul", "div"):
            return all(map(self._is_positive, atom.arguments))
        never_negative = atom.name in ("exp", "square", "sqrt", "abs") or (atom.value or 0) > 0
        return never_negative or atom.index in self._positive

    def _power(self, base: Terms, power: float) -> Terms:
        coefficient, product = self._as_term(base)
        if len(product) == 1 and product[0][0].name == "exp" and coefficient > 0:
            inside = self._read(product[0][0].arguments[0])
            if merged := self._exponential(inside, power * product[0][1]):
                return scaled(merged, coefficient**power)
        if (
            "abs" in self._names
            and power == 0.5
            and coefficient > 0
            and [e for _, e in product] == [2]
        ):
            root = product[0][0]
            return {
                ((root if self._is_positive(root) else call("abs", root), 1.0),): coefficient**0.5
            }
        unsure = [exponent for atom, exponent in product if not self._is_positive(atom)]
        if power.is_integer() or (coefficient > 0 and unsure in ([], [1], [-1])):
            return self._from_term(coefficient**power, multiplied(raised(product, power)))
        return {((self._write({product: coefficient}), power),): 1.0}

    def _exponential(self, exponent: Terms, factor: float) -> Terms | None:
        """exp(factor × exponent), if the factor needs no nodes of its own."""
        product = scaled(exponent, factor)
        if "exp" in self._names and self._cost(product) <= self._cost(exponent):
            return self._apply(BUILT_IN["exp"], [product])
        return None

    def _apply(self, function: Function, parts: list[Terms]) -> Terms:
        """A function that isn't arithmetic, less any constants that can come out of it."""
        name, inner, factor = function.name, parts[0], 1.0
        shift = inner.get((), 0.0)
        if name == "exp" and 0 < abs(shift) < 200:
            inner, factor = added(inner, {(): -shift}), math.exp(shift)
        if name in ("sin", "cos") and shift and {"sin", "cos"} <= self._names:
            quarters = self._quarter_turns(shift)
            rest = shift - quarters * math.pi / 2
            inner = added(inner, {(): -shift}, {(): rest if abs(rest) > 1e-14 else 0.0})
            quarters += name == "cos"
            name, factor = "cos" if quarters % 2 else "sin", 1.0 if quarters % 4 < 2 else -1.0
        if name in _PARITY and max(inner.values()) < 0:
            inner, factor = scaled(inner, -1.0), factor * _PARITY[name]
        arguments = [self._write(self._shrink(part)) for part in (inner, *parts[1:])]
        if (name, arguments[0].name) in _INVERSES:
            return scaled(self._read(arguments[0].arguments[0]), factor)
        if name == "log" and len(inner) == 1 and (scale := next(iter(inner.values()))) > 0:
            atom = call(name, self._write(self._shrink(divided(inner, scale, ()))))
            return added({((atom, 1.0),): 1.0, (): math.log(scale)})
        return {((call(function if name == function.name else name, *arguments), 1.0),): factor}

    def _quarter_turns(self, shift: float) -> int:
        return round(shift / (math.pi / 2))

    def _shrink(self, terms: Terms) -> Terms:
        while True:
            best = min(self._moves(terms), key=self._cost, default=terms)
            if self._cost(best) >= self._cost(terms):
                return terms
            terms = best

    def _moves(self, terms: Terms) -> Iterable[Terms]:
        return self._rewritings(terms)

    def _rewritings(self, terms: Terms) -> Iterator[Terms]:
        groups: dict[object, Terms] = defaultdict(dict)
        for product, coefficient in terms.items():
            for atom, exponent in product:
                groups[atom, exponent > 0][product] = coefficient
                if atom.name in self._REWRITABLE:
                    others = {p: c for p, c in terms.items() if p != product}
                    rest = multiplied(product, [(atom, -exponent)])
                    for option in self._other_forms(atom, exponent, coefficient, rest):
                        yield added(others, scaled(option, coefficient, rest))
            if abs(coefficient) != 1 and product:
                groups[abs(coefficient)][product] = coefficient
        for group in {tuple(group): group for group in groups.values() if len(group) > 1}.values():
            others = {p: c for p, c in terms.items() if p not in group}
            scale, shared = max(group.values()), shared_powers(group)
            inner = self._write(divided(group, scale, shared))
            yield added(others, {multiplied(shared, [(inner, 1.0)]): scale})

    def _other_forms(
        self, atom: Expression, power: float, coefficient: float, rest: Product
    ) -> Iterator[Terms]:
        """Forms of `atom**power`, which stands in a term with `coefficient` and `rest`.

        A sum is multiplied out, or has some factor taken out.
        """
        inner = self._read(atom)
        if power == 1:
            yield inner
        if power == 2 and len(inner) <= 3:
            yield added(*(scaled(inner, c, product) for product, c in inner.items()))
        if len(inner) > 6:
            return
        products = [
            p for p in (lowest_powers(inner), *inner) if all(a.index is not None for a, _ in p)
        ]
        options = [(1.0, p) for p in dict.fromkeys(products) if p]
        options += [(c, ()) for c in dict.fromkeys([*inner.values(), -1.0]) if c != 1]
        yield from self._taking_out(inner, power, options)

    def _taking_out(
        self, inner: Terms, power: float, factors: Iterable[tuple[float, Product]]
    ) -> Iterator[Terms]:
        for scale, product in factors:
            if power.is_integer() or (scale > 0 and all(self._is_positive(a) for a, _ in product)):
                atom = self._write(divided(inner, scale, product))
                yield {multiplied(raised(product, power), [(atom, power)]): scale**power}

    def _cost(self, terms: Terms) -> float:
        plain = (
            (1.0, -1.0) if "sub" in self._names and max(terms.values(), default=0) > 0 else (1.0,)
        )
        costs = (self._write_term(1.0 if c in plain else 2.0, p).size + 1 for p, c in terms.items())
        return sum(costs)

    def _write(self, terms: Terms) -> Expression:
        order = sorted(terms.items(), key=lambda term: (term[1] < 0, not term[0], term[0]))
        total = self._write_term(order[0][1], order[0][0]) if order else number(0)
        for product, coefficient in order[1:]:
            if coefficient < 0 and "sub" in self._names:
                total = call("sub", total, self._write_term(-coefficient, product))
            else:
                total = call("add", total, self._write_term(coefficient, product))
        return total

    def _write_term(self, coefficient: float, product: Product) -> Expression:
        if not product:
            return number(coefficient)
        whole, is_divisor = self._write_product(product)
        if is_divisor:
            return call("div", number(coefficient), whole)
        return whole if coefficient == 1 else call("mul", number(coefficient), whole)

    def _arrange_product(self, product: Product) -> tuple[Expression, bool]:
        """The product, or its inverse and True if it has nothing above the line."""
        groups: dict[float, list[Expression]] = defaultdict(list)
        for atom, exponent in product:
            groups[exponent].append(atom)
        multiply = partial(reduce, partial(call, "mul"))
        sides: tuple[list[Expression], list[Expression]] = [], []
        for exponent in sorted(groups, key=lambda e: (abs(e) != 1, e % 1, abs(e), -e)):
            if exponent not in groups:
                continue
            base = multiply(groups[exponent])
            below = exponent < 0 and (2 * exponent).is_integer() and "div" in self._names
            if exponent > 0 and exponent != 1 and -exponent in groups and "div" in self._names:
                base = call("div", base, multiply(groups.pop(-exponent)))
            sides[below].append(self._write_power(base, -exponent if below else exponent))
        if sides[0] and sides[1]:
            return call("div", *map(multiply, sides)), False
        return multiply(sides[0] or sides[1]), not sides[0]

    def _write_power(self, base: Expression, power: float) -> Expression:
        if power == 1:
            return base
        for name, exponent in _POWERS.items():
            if power == exponent and name in self._names:
                return call(name, base)
        if "pow" not in self._names and 1 < power <= 8 and (2 * power).is_integer():
            if power % 2 == 0 and "square" in self._names:
                return call("square", self._write_power(base, power / 2))
            return call("mul", base, self._write_power(base, power - 1))
        return call("pow", base, number(power))


def _is_sum(atom: Expression) -> bool:
    return atom.name in ("add", "sub")

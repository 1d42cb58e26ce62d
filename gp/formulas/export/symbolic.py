"""Formulas in SymPy. Importing this imports SymPy."""

import operator
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import sympy
from sympy.utilities.lambdify import implemented_function

from gp.formulas.data.features import Feature
from gp.formulas.export.text import feature_text, known_numeral
from gp.formulas.expression.tree import Expression
from gp.numeric.primitives import BUILT_IN, Function

_LARGEST_KEPT_EXACT = 64
_OPERATORS: dict[str, Any] = {
    "add": operator.add,
    "sub": operator.sub,
    "div": operator.truediv,
    "pow": operator.pow,
    "neg": operator.neg,
    "square": lambda x: x**2,
}


class fill(sympy.Function):
    """`fill(x, c)` is `x`, or `c` where `x` is NaN."""

    _imp_ = staticmethod(lambda x, value: np.where(np.isnan(x), value, x))

    @classmethod
    def eval(cls, x: sympy.Expr, value: sympy.Expr) -> sympy.Expr | None:
        return value if x is sympy.nan else x if x.is_number else None


class Bracket(sympy.Function):
    """Iverson's bracket, for printing: 1 if its condition holds, and else 0."""


class Cases(sympy.Function):
    """A table of effects, for printing. Its arguments are each value and then its condition."""


class Written(sympy.Symbol):
    """A positive number that SymPy can't compute with. Its name is its digits."""

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 2, 0, "Number"  # So that it is printed before the symbols of a product


def to_sympy(
    formula: Expression, features: Sequence[Feature], names: Sequence[str], to_print: bool = False
) -> sympy.Expr:
    """An indicator is a symbol such as `colour=red`. SymPy may reorder and cancel terms.

    A set or a table of effects is a sum of such symbols, and a step is a `Piecewise`.

    `to_print` keeps the numbers as they are written, so that t/11.8 doesn't become 0.0847457*t.
    """

    def on_number(value: float) -> sympy.Expr:
        if numeral := known_numeral(value):
            root = 2 if numeral.pi_power % 1 else 1
            inside = sympy.Rational(*numeral[:2]) * sympy.pi ** int(root * numeral.pi_power)
            return int(np.sign(value)) * sympy.root(inside, root)
        # In print, a measured 3.5 must not turn into 7/2.
        largest_half = 1 if to_print else 4
        if (2 * value).is_integer() and abs(value) < (1e15 if value.is_integer() else largest_half):
            return sympy.Rational(value)
        return sympy.Float(repr(value), 17)

    def on_input(index: int) -> sympy.Expr:
        feature, name = features[index], names[features[index].column]
        if feature.is_step and not (to_print and feature.view):
            compare = sympy.Gt if feature.kind == "above" else sympy.Ge
            holds = compare(sympy.Symbol(name), on_number(float(feature.value or 0)))
            return Bracket(holds) if to_print else sympy.Piecewise((1, holds), (0, True))
        if feature.is_step:
            return sympy.Symbol(feature_text(feature, name)[1:-1].replace('"', ""))
        if feature.is_derived:
            name = f"{feature.view}({name})" if feature.view else name
            if to_print:
                return _as_printed(feature, name, on_number)
            return sympy.Add(
                *(
                    on_number(effect) * sympy.Symbol(f"{name}={category}")
                    for group, effect in feature.levels
                    for category in group
                )
            )
        if feature.is_indicator:
            return sympy.Symbol(
                f"{name}={feature.value}" if feature.kind == "equals" else f"{name} is missing"
            )
        symbol = sympy.Symbol(name)
        return symbol if feature.value is None else fill(symbol, on_number(float(feature.value)))

    return formula.fold(on_number, on_input, _apply_as_written if to_print else _apply)


def _as_printed(feature: Feature, name: str, on_number: Callable[[float], Any]) -> sympy.Expr:
    """A set is one symbol, and a table is a list of cases."""
    levels = [
        (on_number(effect), sympy.Symbol(f"{name} in {{{', '.join(map(str, group))}}}"))
        for group, effect in feature.levels
    ]
    levels += [] if feature.exhaustive else [(on_number(0.0), sympy.Symbol("otherwise"))]
    return levels[0][1] if feature.kind == "among" else Cases(*chain.from_iterable(levels))


def _apply_as_written(function: Function, *arguments: sympy.Expr) -> sympy.Expr:
    """Hide the number that SymPy would invert, raise to a power, or take out of an exponent."""
    if all(argument.is_number for argument in arguments):
        return _apply(function, *arguments)
    place, kept = int(function.name == "div"), list(arguments)
    if function.name in ("div", "pow", "square", "sqrt") and not (kept[0].is_number and not place):
        factor, rest = kept[place].as_coeff_Mul()
        kept[place] = _written(factor) * rest
    elif function.name == "exp":
        term, rest = kept[0].as_coeff_Add()
        kept[0] = _written(term) + rest
    return _apply(function, *kept)


def _written(number: sympy.Expr) -> sympy.Expr:
    if number.is_Rational and max(abs(number.p), number.q) <= _LARGEST_KEPT_EXACT:
        return number
    return int(sympy.sign(number)) * Written(repr(abs(float(number))))


def _apply(function: Function, *arguments: sympy.Expr) -> sympy.Expr:
    if all(argument.is_number for argument in arguments):
        # SymPy would work out 9**9**9 to its last digit.
        with np.errstate(all="ignore"):
            return sympy.Float(float(function(*(np.float64(complex(a).real) for a in arguments))))
    if function.name in ("pow", "square", "exp"):
        arguments = tuple(map(_with_large_numbers_inexact, arguments))
    if function.name == "mul":
        # Multiplied out, c*(x - 1.7e9) would lose the digits that matter.
        factors = sorted(arguments, key=lambda factor: not factor.is_Number)
        return sympy.Mul(*factors, evaluate=not (factors[0].is_Number and factors[1].is_Add))
    if function.name in _OPERATORS:
        return _OPERATORS[function.name](*arguments)
    if function is BUILT_IN["log10"]:
        return sympy.log(*arguments, 10)
    if function.symbolic:
        # Min and Max spend seconds comparing their arguments. Abs would take x to be complex,
        # and an x that is declared real doesn't equal a user's Symbol("x").
        options = {"evaluate": False} if function.symbolic in ("Abs", "Max", "Min") else {}
        return getattr(sympy, function.symbolic)(*arguments, **options)
    return implemented_function(function.name, function.apply)(*arguments)


def _with_large_numbers_inexact(expression: sympy.Expr) -> sympy.Expr:
    """Powers of powers of exact numbers would grow without end. So would exp(n*log(9*x))."""
    if expression.is_Rational and max(abs(expression.p), expression.q) > _LARGEST_KEPT_EXACT:
        return sympy.Float(expression, 17)
    if expression.is_Add and expression.has(sympy.log):
        return sympy.Add(*map(_with_large_numbers_inexact, expression.args))
    coefficient, rest = expression.as_coeff_Mul()
    if rest is not sympy.S.One and (inexact := _with_large_numbers_inexact(coefficient)).is_Float:
        return _apply(BUILT_IN["mul"], inexact, rest)
    return expression

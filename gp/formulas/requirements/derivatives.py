"""A formula and its derivative as sums of products, in which like terms have cancelled.

Interval arithmetic can't see that `(K + x) - x` is positive, so that is done here first.
"""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gp.formulas.expression.terms import Terms, added, raised, scaled
from gp.formulas.expression.tree import Expression, call, number
from gp.numeric.intervals import Range
from gp.numeric.primitives import Function, as_function

_MOST_TERMS = 64
"""A product that would have more is not multiplied out."""


def _step_bounds(x: Range) -> Range:
    low, high = 1.0 * (x[0] >= 0), 1.0 * (x[1] > 0)
    return np.minimum(low, high), np.maximum(low, high)


_STEP = Function("step", 1, lambda x: 1.0 * (x > 0), lambda x, out: (0.0,), _step_bounds)


def expanded(formula: Expression) -> Terms:
    name, arguments = formula.name, formula.arguments
    if formula.value is not None:
        return added({(): formula.value})
    if name in ("add", "sub"):
        sign = 1.0 if name == "add" else -1.0
        return added(expanded(arguments[0]), scaled(expanded(arguments[1]), sign))
    if name == "neg":
        return scaled(expanded(arguments[0]), -1.0)
    if name == "div":
        return _product(expanded(arguments[0]), _power(arguments[1], -1.0))
    if name == "mul":
        first, second = map(expanded, arguments)
        if len(first) * len(second) <= _MOST_TERMS:
            return _product(first, second)
    elif (exponent := _exponent(formula)) is not None:
        return _power(arguments[0], exponent)
    return {((formula, 1.0),): 1.0}


def derivative(formula: Expression, index: int) -> Terms:
    """By an input. Raises `OverflowError` if it has too many terms."""
    if formula.index == index:
        return {(): 1.0}
    if not formula.function or index not in formula.inputs():
        return {}
    first, last = formula.arguments[0], formula.arguments[-1]
    inner = [derivative(argument, index) for argument in formula.arguments]
    if formula.name == "div" and inner[1]:
        loss = scaled(_product(expanded(first), inner[1]), -1.0)
        slope = _product(added(_product(inner[0], expanded(last)), loss), _power(last, -2.0))
    elif (exponent := _exponent(formula)) is not None:
        slope = scaled(_product(_power(first, exponent - 1), inner[0]), exponent)
    else:
        slope = added(*map(_product, map(expanded, _partials(formula)), inner))
    if len(slope) > _MOST_TERMS**2 // 4:
        raise OverflowError
    return slope


def _partials(formula: Expression) -> list[Expression]:
    """The derivative of the outermost function by each of its arguments."""
    assert formula.function
    first, last = formula.arguments[0], formula.arguments[-1]
    if formula.name == "abs":
        return [call("sub", call(_STEP, first), call(_STEP, call("neg", first)))]
    if formula.name in ("min", "max"):
        steps = [call(_STEP, call("sub", first, last)), call(_STEP, call("sub", last, first))]
        return steps if formula.name == "max" else steps[::-1]
    slopes = formula.function.slopes(*map(_Symbol, (*formula.arguments, formula)))
    return list(map(_as_expression, slopes))


class _Symbol(NDArrayOperatorsMixin):
    """Makes a primitive's rule for its slopes write a formula."""

    def __init__(self, formula: Expression) -> None:
        self.formula = formula

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _Symbol(call(as_function(ufunc), *map(_as_expression, inputs)))


def _as_expression(value: Any) -> Expression:
    return value.formula if isinstance(value, _Symbol) else number(value)


def _exponent(formula: Expression) -> float | None:
    if formula.name == "pow":
        return formula.arguments[1].value
    return {"square": 2.0, "sqrt": 0.5}.get(formula.name)


def _power(base: Expression, exponent: float) -> Terms:
    terms = expanded(base)
    if exponent in (0, 1):
        return terms if exponent else {(): 1.0}
    if len(terms) == 1 and exponent.is_integer():
        ((product, coefficient),) = terms.items()
        return {raised(product, exponent): coefficient**exponent}
    return {((base, exponent),): 1.0}


def _product(first: Terms, second: Terms) -> Terms:
    return added(*(scaled(first, coefficient, by) for by, coefficient in second.items()))

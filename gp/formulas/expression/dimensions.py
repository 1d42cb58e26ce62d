"""Dimensional analysis: the linear equations that the dimensions in a formula must satisfy.

A dimension is a vector of exponents. Products add them, and a sum needs them equal.
"""

from collections.abc import Callable

import numpy as np

from gp.formulas.expression.tree import Expression
from gp.formulas.objective.losses import Floats

_POWERS = {"neg": 1.0, "abs": 1.0, "square": 2.0, "sqrt": 0.5}


def dimension_equations(
    formula: Expression, of_leaf: Callable[[Expression], Floats], target: Floats
) -> Floats:
    """Vectors that are all 0 if the formula is consistent and has the dimension `target`.

    `of_leaf` is asked in prefix order. An unknown dimension can be given an axis of its own.
    """
    equations = []

    def dimension(node: Expression) -> Floats:
        if not node.function:
            return of_leaf(node)
        if node.name == "pow" and (exponent := node.arguments[1].value) is not None:
            base = dimension(node.arguments[0])
            of_leaf(node.arguments[1])
            return exponent * base
        parts = list(map(dimension, node.arguments))
        if node.name in _POWERS:
            return _POWERS[node.name] * parts[0]
        if node.name in ("mul", "div"):
            return parts[0] + parts[1] if node.name == "mul" else parts[0] - parts[1]
        if node.name in ("add", "sub", "min", "max"):
            equations.append(parts[0] - parts[1])
            return parts[0]
        equations.extend(parts)
        return np.zeros(len(target))

    result = dimension(formula)
    return np.array([*equations, result - target])

"""Forward-mode automatic differentiation of a NumPy function, by dual numbers."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from gp.numeric.tracing.definitions import UFUNCS
from gp.numeric.tracing.tracers import Tracer, Untraceable

Slopes = Mapping[Any, Callable[..., tuple[Any, ...]]]
"""For each ufunc, its derivative by each argument, from the arguments and the result."""

_PIECEWISE_CONSTANT: set[np.ufunc] = {
    np.less,
    np.less_equal,
    np.equal,
    np.greater,
    np.greater_equal,
}
_PIECEWISE_CONSTANT |= {np.floor, np.ceil, np.rint, np.trunc, np.sign}


def derivatives(function: Callable[..., Any], slopes: Slopes, *arguments: Any) -> tuple[Any, ...]:
    """The function's derivative by each of its arguments, which is NaN wherever its value is."""
    results = (
        function(*(Dual(x, 1.0 if at == by else None, slopes) for at, x in enumerate(arguments)))
        for by in range(len(arguments))
    )
    return tuple(np.where(np.isnan(_primal(r)), np.nan, _tangent(r)) for r in results)


class Dual(Tracer):
    """A value and its derivative by one argument, which is `None` if it doesn't depend on that."""

    level = 1

    def __init__(self, primal: Any, tangent: Any, slopes: Slopes) -> None:
        self.primal, self.tangent, self.slopes = primal, tangent, slopes

    def _apply(self, ufunc: np.ufunc, *inputs: Any) -> Any:
        primals = list(map(_primal, inputs))
        if ufunc in _PIECEWISE_CONSTANT:
            return ufunc(*primals)
        if ufunc in self.slopes:
            result = ufunc(*primals)
            by_input = zip(self.slopes[ufunc](*primals, result), inputs, strict=True)
            terms = [slope * x.tangent for slope, x in by_input if _varies(x)]
            return Dual(result, reduce(operator.add, terms) if terms else None, self.slopes)
        if ufunc not in UFUNCS:
            raise Untraceable(f"the derivative of {ufunc.__name__} is unknown")
        defined = UFUNCS[ufunc](*inputs)
        if not isinstance(defined, Dual):
            return defined
        return Dual(ufunc(*primals), defined.tangent, self.slopes)  # The ufunc loses fewer digits.

    def _where(self, condition: Any, *choices: Any) -> Any:
        condition = _primal(condition)
        primal, tangent = (np.where(condition, *map(part, choices)) for part in (_primal, _tangent))
        return Dual(primal, tangent, self.slopes)


def _primal(x: Any) -> Any:
    return x.primal if isinstance(x, Dual) else x


def _varies(x: Any) -> bool:
    return isinstance(x, Dual) and x.tangent is not None


def _tangent(x: Any) -> Any:
    return x.tangent if _varies(x) else 0.0

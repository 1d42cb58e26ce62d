"""The base of the objects that stand in for arrays while a NumPy function is traced."""

from collections.abc import Callable, Hashable
from copy import copy
from typing import Any, NoReturn, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gp.numeric.tracing.definitions import FUNCTIONS, small_power


class Untraceable(TypeError):
    """A function does something to its argument that has no meaning for one row alone."""


class Tracer(NDArrayOperatorsMixin):
    """Passes elementwise operations to `_apply` and `_where`, and refuses all others."""

    level = 0
    """A tracer that holds other tracers has a higher level, and handles operations on both."""

    def _apply(self, ufunc: np.ufunc, *inputs: Any) -> Any:
        raise NotImplementedError

    def _where(self, condition: Any, *choices: Any) -> Any:
        raise NotImplementedError

    def extremes(self, function: Callable[[Any], Any], count: int) -> tuple[Any, Any]:
        """The least and the greatest of `function(0.0)`, `function(1.0)`, ..., traced only once."""
        raise NotImplementedError

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        if any(isinstance(x, Tracer) and x.level > self.level for x in inputs):
            return NotImplemented
        if method != "__call__" or options:
            raise Untraceable(f"it uses {ufunc.__name__} other than row by row")
        result = small_power(*inputs) if ufunc is np.power else None
        result = self._apply(ufunc, *inputs) if result is None else result
        if out is None:
            return result
        if type(out[0]) is not type(result):
            raise Untraceable(f"it writes the result of {ufunc.__name__} into an array")
        vars(out[0]).update(vars(result))  # As `x += 1` does, this changes every alias.
        return out[0]

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if any(getattr(kind, "level", 0) > self.level for kind in types):
            return NotImplemented
        if function is np.where and len(arguments) == 3:
            return self._where(*arguments)
        if function not in FUNCTIONS or options:
            raise Untraceable(f"it calls np.{function.__name__}")
        return FUNCTIONS[function](*arguments)

    def copy(self) -> Self:
        return copy(self)

    def astype(self, dtype: Any) -> Any:
        if np.dtype(dtype).kind != "f":
            raise Untraceable(f"it converts to {np.dtype(dtype)}")
        return self * 1.0

    def __bool__(self) -> NoReturn:
        raise Untraceable("it branches on a value, where np.where would do")

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise Untraceable("it needs a whole array")

    def __float__(self) -> NoReturn:
        raise Untraceable("it needs a Python number, as the math module does")


class Recorder(Tracer):
    """Lists the operations on it in `log`. That tells functions apart without compiling them."""

    def __init__(self, log: list[Hashable], *entry: Any) -> None:
        self.log, self.number = log, len(log)
        log.append(tuple(map(_describe, entry)))

    def _apply(self, ufunc: Any, *inputs: Any) -> Any:
        return Recorder(self.log, ufunc, *inputs)

    def _where(self, condition: Any, *choices: Any) -> Any:
        return self._apply(np.where, condition, *choices)

    def extremes(self, function: Callable[[Any], Any], count: int) -> tuple[Any, Any]:
        values = function(Recorder(self.log, range, count))
        return self._apply(min, values), self._apply(max, values)


def as_number(constant: Any) -> float:
    if np.ndim(constant):
        raise Untraceable("it uses an array of its own")
    return float(constant)


def _describe(part: Any) -> Hashable:
    if isinstance(part, Recorder):
        return part.number
    return part if callable(part) else as_number(part).hex()

"""The table of primitives, and DEAP primitive sets made from it."""

import difflib
import inspect
import keyword
import math
import operator
import random
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from deap.gp import PrimitiveSet
from scipy import special

from gp.numeric.intervals import (
    Bounds,
    Range,
    defined,
    even,
    monotonic,
    power,
    quotient,
    sampled,
    tangent,
    wave,
)
from gp.numeric.tracing.duals import derivatives
from gp.numeric.tracing.tracers import Tracer

FunctionSpec = str | Callable[..., Any]


@dataclass(frozen=True)
class Function:
    """All that the package knows of one primitive.

    Attributes:
        name: Its name in trees and in `functions=`.
        arity: How many arguments it takes.
        apply: The NumPy function, which is also traced into the compiled kernels.
        slopes: Its derivative by each argument, from the arguments and the result.
        bounds: Its range over ranges of arguments, which also marks its domain.
        symbolic: The name of its SymPy function, where Python has no operator for it.
        aliases: Other functions that mean the same in a DEAP set.
    """

    name: str
    arity: int
    apply: Callable[..., Any]
    slopes: Callable[..., tuple[Any, ...]]
    bounds: Bounds
    symbolic: str = ""
    aliases: tuple[Callable[..., Any], ...] = ()

    @property
    def built_in(self) -> bool:
        return BUILT_IN.get(self.name) is self

    @property
    def stored_name(self) -> str:
        """Its name in a model file, where a user's `erf` must not be taken for ours."""
        return f"gp.{self.name}" if self.built_in and self.name not in OPCODES else self.name

    def __call__(self, *arguments: Any) -> Any:
        if self.built_in:
            return self.apply(*arguments)
        return _on_copies(self.apply, *arguments)

    def over(self, *ranges: Range) -> Range:
        """Interval evaluation, on arrays or in a kernel. NaN shows a pole or a gap on the way."""
        return defined(self.bounds(*ranges), *ranges)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_function, (self.name if self.built_in else self.apply,)


def _built_in(
    name: str, apply: np.ufunc, slopes: Any, symbolic: str = "", bounds: Any = None, *aliases: Any
) -> Function:
    aliases += tuple(getattr(module, name) for module in (math, operator) if hasattr(module, name))
    return Function(name, apply.nin, apply, slopes, bounds or monotonic(apply), symbolic, aliases)


def _chosen(x: Any, y: Any, out: Any) -> tuple[Any, Any]:
    first = np.where(out == x, 1.0, 0.0 * x)
    return first, 1 - first


_TABLE = [
    _built_in("add", np.add, lambda x, y, out: (1.0, 1.0)),
    _built_in("sub", np.subtract, lambda x, y, out: (1.0, -1.0)),
    _built_in("mul", np.multiply, lambda x, y, out: (y, x)),
    _built_in(
        "div", np.divide, lambda x, y, out: (1 / y, -out / y), "", quotient, operator.truediv
    ),
    _built_in("pow", np.power, lambda x, y, out: (y * out / x, out * np.log(abs(x))), "", power),
    _built_in("neg", np.negative, lambda x, out: (-1.0,)),
    _built_in("square", np.square, lambda x, out: (2 * x,), "", even(np.square)),
    _built_in("sqrt", np.sqrt, lambda x, out: (0.5 / out,), "sqrt"),
    _built_in("exp", np.exp, lambda x, out: (out,), "exp"),
    _built_in("log", np.log, lambda x, out: (1 / x,), "log"),
    _built_in("sin", np.sin, lambda x, out: (np.cos(x),), "sin", wave(np.sin, np.pi / 2)),
    _built_in("cos", np.cos, lambda x, out: (-np.sin(x),), "cos", wave(np.cos, 0.0)),
    _built_in("tanh", np.tanh, lambda x, out: (1 - out * out,), "tanh"),
    _built_in("abs", np.abs, lambda x, out: (np.copysign(1.0, x),), "Abs", even(np.abs), abs),
    _built_in("asin", np.arcsin, lambda x, out: (1 / np.sqrt(1 - x * x),), "asin"),
    _built_in("acos", np.arccos, lambda x, out: (-1 / np.sqrt(1 - x * x),), "acos"),
    _built_in("atan", np.arctan, lambda x, out: (1 / (1 + x * x),), "atan"),
    _built_in("min", np.minimum, _chosen, "Min", None, min),
    _built_in("max", np.maximum, _chosen, "Max", None, max),
]

OPCODES = {function.name: opcode for opcode, function in enumerate(_TABLE)}
"""The primitives above are part of every kernel. Those below are compiled when a search uses them,
and a user's own function may take the name of one."""

_TABLE += [
    _built_in("tan", np.tan, lambda x, out: (1 + out * out,), "tan", tangent),
    _built_in("sinh", np.sinh, lambda x, out: (np.cosh(x),), "sinh"),
    _built_in("cosh", np.cosh, lambda x, out: (np.sinh(x),), "cosh", even(np.cosh)),
    _built_in("erf", special.erf, lambda x, out: (2 / np.pi**0.5 * np.exp(-x * x),), "erf"),
    _built_in("log10", np.log10, lambda x, out: (1 / (x * np.log(10)),)),
]

BUILT_IN = {function.name: function for function in _TABLE}
_BY_IDENTITY = {id(same): one for one in _TABLE for same in (one, one.apply, *one.aliases)}
_SLOPES = {function.apply: function.slopes for function in _TABLE}


def built_in_for(function: Callable[..., Any]) -> Function | None:
    """The table's entry for a function such as `operator.add`, `math.sin` or `np.exp`."""
    return _BY_IDENTITY.get(id(function))


def as_function(spec: FunctionSpec) -> Function:
    """Look up a built-in primitive, or describe a user's NumPy function of one or two arrays."""
    if isinstance(spec, Function):
        return spec
    if not callable(spec):
        if isinstance(spec, str) and spec in BUILT_IN:
            return BUILT_IN[spec]
        close = difflib.get_close_matches(str(spec).lower(), BUILT_IN, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"Unknown function {spec!r}.{hint} Choose from {', '.join(BUILT_IN)}.")
    if known := built_in_for(spec):
        return known
    name = getattr(spec, "__name__", "")
    if not name.isidentifier() or keyword.iskeyword(name) or name in OPCODES:
        raise ValueError(f"{spec!r} needs a name of its own: define it with `def`.")
    return custom_function(name, _count_arguments(spec), spec)


def custom_function(name: str, arity: int, apply: Callable[..., Any]) -> Function:
    if arity not in (1, 2):
        raise ValueError(f"{name} takes {arity} arguments; a numeric primitive takes one or two.")
    safe = partial(_on_copies, apply)
    return Function(name, arity, apply, lambda *xs: slopes_of(apply, *xs[:-1]), sampled(safe))


def slopes_of(apply: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
    """A user's function's derivative by each argument: exact if traced, and else by differences."""
    if isinstance(arguments[0], Tracer):
        return derivatives(apply, _SLOPES, *arguments)
    return _differences(partial(_on_copies, apply), *arguments)


def _on_copies(apply: Callable[..., Any], *arguments: Any) -> Any:
    """A user's function may write to its arguments, or give Booleans, whose sum is their `or`."""
    return 1 * apply(*map(copy, arguments))


def _count_arguments(function: Callable[..., Any]) -> int:
    if isinstance(function, np.ufunc):
        return function.nin
    return sum(p.default is p.empty for p in inspect.signature(function).parameters.values())


def _differences(apply: Callable[..., Any], *given: Any) -> tuple[Any, ...]:
    arguments = [np.asarray(values, np.float64) for values in given]
    slopes = []
    for index, values in enumerate(arguments):
        nudge = 1e-6 * (abs(values) + 1e-3)
        before, after = arguments[:index], arguments[index + 1 :]
        rise = apply(*before, values + nudge, *after) - apply(*before, values - nudge, *after)
        slopes.append(rise / (2 * nudge))
    return tuple(slopes)


def random_constant() -> float:
    return random.gauss(0.0, 1.0)


_CONSTANTS = PrimitiveSet("constants", 0)
_CONSTANTS.addEphemeralConstant("constant", random_constant)


def primitive_set(
    functions: Iterable[FunctionSpec], n_inputs: int, constants: bool = True
) -> PrimitiveSet:
    """A DEAP primitive set over the arguments ARG0, ARG1, ...

    Args:
        functions: Names from the table of primitives, or NumPy functions of one or two arrays.
        n_inputs: The number of arguments.
        constants: Whether random trees may hold random constants.
    """
    pset = PrimitiveSet("main", n_inputs)
    for function in map(as_function, functions):
        if function.name not in pset.mapping:
            pset.addPrimitive(function, function.arity, function.name)
        elif getattr(pset.context.get(function.name), "apply", None) is not function.apply:
            raise ValueError(f"The name {function.name!r} is used for two different things.")
    if constants:
        # DEAP keeps every ephemeral class for ever, so all sets share one.
        pset.mapping["constant"] = _CONSTANTS.mapping["constant"]
        pset.addEphemeralConstant("constant", random_constant)
    return pset

"""Compiling a rule that the kernels were built without, such as that of a user's function.

A kernel calls such a rule by address, on an array of doubles: see `loops.call_rule`.
"""

import ctypes
import inspect
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from gp.numeric.loops import HEADER, LoopWriter, Rule
from gp.numeric.tracing.tracers import Recorder, Untraceable

SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double))

_PROBES, _LEAST_AGREEMENT = 64, 0.9
"""A compiled rule must give what NumPy gives on this share of so many rows. Rounding may spoil a
few, while a function that draws random numbers or looks at its argument's type spoils most."""


_libraries: dict[Hashable, Any] = {}


class Shape(NamedTuple):
    """How a kernel calls a rule: on rows that it writes, rows that it reads, and plain numbers."""

    outputs: int
    inputs: int
    numbers: int

    @classmethod
    def of(cls, rule: Rule, n_arguments: int, n_numbers: int) -> "Shape":
        n_parameters = len(inspect.signature(rule).parameters)
        return cls(n_arguments - n_parameters, n_parameters - n_numbers, n_numbers)


def apply_rule(
    rule: Rule,
    shape: Shape,
    memory: NDArray[np.floating],
    length: float,
    arguments: Sequence[float],
) -> float:
    """Do with NumPy what the compiled loop would, and return the total of any further result."""
    n_rows = shape.outputs + shape.inputs
    rows = [memory[int(at) : int(at + length)] for at in arguments[:n_rows]]
    results = rule(*rows[shape.outputs :], *arguments[n_rows:])
    results = results if isinstance(results, tuple) else (results,)
    for row, result in zip(rows[: shape.outputs], results, strict=False):
        row[:] = result
    return float(np.sum(results[shape.outputs :]))


def compile_rule(rule: Rule, shape: Shape, dtype: np.dtype) -> int:
    """The address of the rule's machine code. Raises `Untraceable` with the reason for none."""
    try:
        with np.errstate(all="ignore"):
            key = _operations(rule, shape), shape, dtype
            with global_compiler_lock:
                if key not in _libraries:
                    _libraries[key] = _compile(
                        rule, shape, dtype, name=f"traced_rule_{len(_libraries)}"
                    )
                address = _libraries[key].get_pointer_to_function(_libraries[key].name)
            agrees = _agrees_with_numpy(address, rule, shape, dtype)
    except Untraceable:
        raise
    except Exception as error:  # A true fault in the function is raised again by NumPy.
        raise Untraceable(f"tracing it raised {error!r}") from error
    if not agrees:
        raise Untraceable("it gives other values when it is traced")
    return address


def _operations(rule: Rule, shape: Shape) -> Hashable:
    """What a rule does, which changes if a variable that it reads has."""
    log: list[Hashable] = []
    results = rule(*(Recorder(log) for _ in range(shape.inputs + shape.numbers)))
    Recorder(log, *results if isinstance(results, tuple) else [results])
    return tuple(log)


def _compile(rule: Rule, shape: Shape, dtype: np.dtype, name: str) -> Any:
    """A library that holds the rule's loop as a function of that name."""
    context, double, number = cpu_target.target_context, ir.DoubleType(), from_dtype(dtype)
    context.refresh()
    module = context.create_module(name)
    function = ir.Function(module, ir.FunctionType(double, [double.as_pointer()]), name)
    builder = ir.IRBuilder(function.append_basic_block())
    call = [
        builder.load(builder.gep(function.args[0], [ir.IntType(32)(index)]))
        for index in range(HEADER + sum(shape))
    ]
    address = builder.bitcast(call[0], ir.IntType(64))
    memory = builder.inttoptr(address, context.get_value_type(number).as_pointer())
    n_rows = shape.outputs + shape.inputs
    places = call[HEADER - 1 : HEADER + n_rows]  # The length comes first.
    arguments: list[Any] = [
        (types.int64, builder.fptosi(place, ir.IntType(64))) for place in places
    ]
    arguments += [(types.float64, value) for value in call[HEADER + n_rows :]]
    writer = LoopWriter(context, builder, memory, number, arguments, sums=1)
    writer.write(rule)
    builder.ret(builder.load(writer.totals[0]))
    library = context.codegen().create_library(name)
    library.add_ir_module(module)
    library.finalize()
    return library


def _agrees_with_numpy(address: int, rule: Rule, shape: Shape, dtype: np.dtype) -> bool:
    n_rows = shape.outputs + shape.inputs
    compiled = np.random.default_rng(0).normal(1.0, 1.5, n_rows * _PROBES).astype(dtype)
    plain = compiled.copy()
    arguments = [*range(0, len(plain), _PROBES), *np.linspace(0.7, 1.3, shape.numbers).tolist()]
    call = np.array([0] * (HEADER - 1) + [_PROBES, *arguments], np.float64)
    call.view(np.uint64)[0] = compiled.ctypes.data
    SIGNATURE(address)(call.ctypes.data_as(ctypes.POINTER(ctypes.c_double)))
    apply_rule(rule, shape, plain, _PROBES, arguments)
    close = np.isclose(compiled, plain, rtol=1e-2, atol=1e-4, equal_nan=True).reshape(n_rows, -1)
    return bool(close[: shape.outputs].mean(axis=1).min() >= _LEAST_AGREEMENT)

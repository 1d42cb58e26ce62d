"""A vector of numbers in a kernel that is being compiled.

Calling a NumPy function on `Lanes` writes its instructions into the kernel. So one line of NumPy
defines an operation both for arrays and for compiled code, and the result is always vectorised.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core.cgutils import alloca_once, for_range, get_or_insert_function

from gp.numeric.tracing.definitions import UFUNCS
from gp.numeric.tracing.elementary import SINGLE_PRECISION
from gp.numeric.tracing.tracers import Tracer, Untraceable, as_number

_ARITHMETIC = {np.add: "fadd", np.subtract: "fsub", np.multiply: "fmul", np.divide: "fdiv"}
_BITWISE: dict[np.ufunc, str] = {
    np.bitwise_and: "and_",
    np.bitwise_or: "or_",
    np.bitwise_xor: "xor",
}
_BITWISE[np.invert] = "not_"
_INTEGER = _BITWISE | {
    np.add: "add",
    np.subtract: "sub",
    np.left_shift: "shl",
    np.right_shift: "ashr",
}
_COMPARISONS = {np.less: "<", np.less_equal: "<=", np.equal: "==", np.greater: ">"}
_COMPARISONS |= {np.greater_equal: ">="}

_IN_LLVM = {"sqrt", "exp", "log", "log10", "sin", "cos", "tanh", "asin", "acos", "atan", "pow"}
_IN_LLVM |= {"fabs", "copysign", "floor", "ceil", "rint", "trunc"}
_IN_C = {"tan", "sinh", "cosh", "asinh", "atanh", "erf", "erfc", "expm1", "log1p", "cbrt", "hypot"}
_C_NAMES = {"absolute": "fabs", "power": "pow"}


class Lanes(Tracer):
    """Floats, integers or Booleans, one to a lane. `real` is the type of the kernel's floats."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value, real: Any = None) -> None:
        self.builder = builder
        self.value = value
        self.real = real or value.type
        self.kind = value.type.element
        self.single = isinstance(self.kind, ir.FloatType)
        self.boolean = self.kind == ir.IntType(1)

    def _apply(self, ufunc: np.ufunc, *inputs: Any) -> Any:
        if (self.boolean and ufunc in _BITWISE) or self.kind == ir.IntType(32):
            values = [self.like(x).value for x in inputs]
            return self._wrap(getattr(self.builder, _INTEGER[ufunc])(*values))
        if ufunc is np.add and all(isinstance(x, Lanes) and x.boolean for x in inputs):
            return inputs[0] | inputs[1]
        first, *others = operands = list(map(self.as_real, inputs))
        values = [operand.value for operand in operands]
        if ufunc in _COMPARISONS:
            return self._wrap(self.builder.fcmp_ordered(_COMPARISONS[ufunc], *values))
        if ufunc in _ARITHMETIC:
            # float64 rounds after every operation, exactly as NumPy does.
            flags = ["contract"] if first.single else []
            return self._wrap(getattr(self.builder, _ARITHMETIC[ufunc])(*values, flags=flags))
        if first.single and ufunc in SINGLE_PRECISION:
            return SINGLE_PRECISION[ufunc](*operands)
        name = _C_NAMES.get(ufunc.__name__, ufunc.__name__.replace("arc", "a"))
        if name in _IN_LLVM:
            return first.call(name, *others)
        if name in _IN_C:
            return first._call_c(name, values)
        if ufunc not in UFUNCS:
            raise Untraceable(f"it calls {ufunc.__name__}")
        return UFUNCS[ufunc](*operands)

    def _where(self, condition: Any, *choices: Any) -> Any:
        if not (isinstance(condition, Lanes) and condition.boolean):
            condition = self.as_real(condition) != 0
        values = [self.as_real(choice).value for choice in choices]
        return self._wrap(self.builder.select(condition.value, *values))

    def extremes(self, function: Callable[[Any], Any], count: int) -> tuple[Any, Any]:
        builder, places = self.builder, [alloca_once(self.builder, self.real) for _ in range(3)]
        for place, start in zip(places, (0.0, np.inf, -np.inf), strict=True):
            builder.store(self.as_real(start).value, place)
        with for_range(builder, ir.IntType(64)(count)):
            index, low, high = (self._wrap(builder.load(place)) for place in places)
            value = function(index)
            updated = index + 1, np.minimum(low, value), np.maximum(high, value)
            for place, lanes in zip(places, updated, strict=True):
                builder.store(lanes.value, place)
        return self._wrap(builder.load(places[1])), self._wrap(builder.load(places[2]))

    def as_real(self, other: Any) -> "Lanes":
        """A number, or lanes of Booleans or floats, as lanes of the kernel's floats."""
        if not isinstance(other, Lanes):
            return self._wrap(ir.Constant(self.real, [as_number(other)] * self.real.count))
        return self._wrap(self.builder.uitofp(other.value, self.real)) if other.boolean else other

    def like(self, other: Any) -> "Lanes":
        """`other`, spread over lanes of this type if it is a plain number."""
        if isinstance(other, Lanes):
            return other
        number = int(other) if isinstance(self.kind, ir.IntType) else float(other)
        return self._wrap(ir.Constant(self.value.type, [number] * self.value.type.count))

    def call(self, intrinsic: str, *others: Any) -> "Lanes":
        """Apply one of LLVM's functions to each lane."""
        values = [self.value, *(self.like(other).value for other in others)]
        return self._wrap(self._intrinsic(intrinsic, self.value.type, values))

    def reinterpret(self) -> "Lanes":
        """The same bits, as int32 if they were float32 and the other way round."""
        kind = ir.IntType(32) if self.single else ir.FloatType()
        vector = ir.VectorType(kind, self.value.type.count)
        return self._wrap(self.builder.bitcast(self.value, vector))

    def total(self) -> ir.Value:
        """The sum over the lanes."""
        values = [ir.Constant(self.kind, -0.0), self.value]
        return self._intrinsic("vector.reduce.fadd", self.kind, values, ["reassoc"])

    def unless_any(self, condition: "Lanes", instead: Callable[[], "Lanes"]) -> "Lanes":
        """These lanes, or `instead()` in the rare case that `condition` holds in one of them."""
        builder = self.builder
        bits = builder.bitcast(condition.value, ir.IntType(self.value.type.count))
        usual = builder.block
        with builder.if_then(builder.icmp_unsigned("!=", bits, bits.type(0)), likely=False):
            other, rare = instead(), builder.block
        merged = builder.phi(self.value.type)
        merged.add_incoming(self.value, usual)
        merged.add_incoming(other.value, rare)
        return self._wrap(merged)

    def _call_c(self, name: str, values: list[ir.Value]) -> "Lanes":
        """Call the C library once for each lane."""
        builder, result = self.builder, self.real(None)
        signature = ir.FunctionType(self.kind, [self.kind] * len(values))
        function = get_or_insert_function(builder.module, signature, name + "f" * self.single)
        function.attributes.add("readnone")  # So that repeated calls are merged.
        for lane in map(ir.IntType(32), range(self.real.count)):
            number = builder.call(function, [builder.extract_element(v, lane) for v in values])
            result = builder.insert_element(result, number, lane)
        return self._wrap(result)

    def _intrinsic(self, name: str, result: ir.Type, values: Any, flags: Any = ()) -> ir.Value:
        signature = ir.FunctionType(result, [value.type for value in values])
        name = f"llvm.{name}.v{self.value.type.count}{self.kind.intrinsic_name}"
        function = get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, values, fastmath=flags)

    def _wrap(self, value: ir.Value) -> "Lanes":
        return Lanes(self.builder, value, self.real)

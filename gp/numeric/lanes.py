"""A vector of numbers in a kernel that is being compiled.

Calling a NumPy function on `Lanes` writes its instructions into the kernel. So one line of NumPy
defines an operation both for arrays and for compiled code, and the result is always vectorised.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numpy.lib.mixins import NDArrayOperatorsMixin

from gp.numeric.elementary import SINGLE_PRECISION

_ARITHMETIC = {np.add: "fadd", np.subtract: "fsub", np.multiply: "fmul", np.divide: "fdiv"}
_BITWISE: dict[np.ufunc, str] = {
    np.add: "add",
    np.subtract: "sub",
    np.bitwise_and: "and_",
    np.bitwise_or: "or_",
}
_BITWISE |= {np.bitwise_xor: "xor", np.left_shift: "shl", np.right_shift: "ashr"}
_COMPARISONS = {np.less: "<", np.less_equal: "<=", np.equal: "==", np.greater: ">"}
_COMPARISONS |= {np.greater_equal: ">="}
_LLVM_NAMES = {np.absolute: "fabs", np.power: "pow", np.arcsin: "asin", np.arccos: "acos"}
_LLVM_NAMES |= {np.arctan: "atan"}

_COMPOSED: dict[np.ufunc, Callable[..., Any]] = {
    np.square: lambda x: x * x,
    np.negative: lambda x: x * -1.0,
    np.isnan: lambda x: ~(x == x),
    np.isfinite: lambda x: abs(x) < np.inf,
    np.minimum: lambda x, y: np.where((x < y) | np.isnan(x), x, y),
    np.maximum: lambda x, y: np.where((x > y) | np.isnan(x), x, y),
    np.invert: lambda x: x ^ 1,
}


class Lanes(NDArrayOperatorsMixin):
    """Floats, integers or Booleans, one to a lane."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder = builder
        self.value = value
        self.kind = value.type.element
        self.single = isinstance(self.kind, ir.FloatType)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> "Lanes":
        operands = [self.like(operand) for operand in inputs]
        values = [operand.value for operand in operands]
        if ufunc in _COMPOSED:
            return _COMPOSED[ufunc](*operands)
        if self.single and ufunc in SINGLE_PRECISION:
            return SINGLE_PRECISION[ufunc](*operands)
        if isinstance(self.kind, ir.IntType):
            return self._wrap(getattr(self.builder, _BITWISE[ufunc])(*values))
        if ufunc in _COMPARISONS:
            return self._wrap(self.builder.fcmp_ordered(_COMPARISONS[ufunc], *values))
        if ufunc in _ARITHMETIC:
            # float64 rounds after every operation, exactly as NumPy does.
            flags = ["contract"] if self.single else []
            return self._wrap(getattr(self.builder, _ARITHMETIC[ufunc])(*values, flags=flags))
        return operands[0].call(_LLVM_NAMES.get(ufunc, ufunc.__name__), *operands[1:])

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> "Lanes":
        if function is not np.where:
            return NotImplemented
        condition, *choices = args
        model = next(choice for choice in choices if isinstance(choice, Lanes))
        values = [model.like(choice).value for choice in choices]
        return self._wrap(self.builder.select(condition.value, *values))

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

    def _intrinsic(self, name: str, result: ir.Type, values: Any, flags: Any = ()) -> ir.Value:
        signature = ir.FunctionType(result, [value.type for value in values])
        name = f"llvm.{name}.v{self.value.type.count}{self.kind.intrinsic_name}"
        function = get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, values, fastmath=flags)

    def _wrap(self, value: ir.Value) -> "Lanes":
        return Lanes(self.builder, value)

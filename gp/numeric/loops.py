"""Turning a NumPy rule into a vectorised loop over rows of a kernel's memory."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gp.numeric.tracing.lanes import Lanes

STEP = 32
"""A loop's length is a multiple of this."""

N_KINDS = 4
"""The kinds of rule that one opcode may have in the table of `call_rule`."""

HEADER = 5
"""In a call to such a rule: the memory's address, a count, kind, opcode, length."""

Rule = Callable[..., Any]


def over_rows(rule: Rule | None = None, *, sums: int = 0) -> Any:
    """Make `rule` a loop that kernels call as `loop(memory, length, *outputs, *inputs)`.

    An integer argument is where a row starts in `memory`; a float is the same for every row.
    The rule returns a value for each output and then `sums` more, whose totals the loop returns.
    """
    if rule is None:
        return lambda rule: over_rows(rule, sums=sums)
    return _intrinsic([rule], sums, chosen=False)


def one_of(rules: Sequence[Rule], *, sums: int = 0) -> Any:
    """As `over_rows`, but called as `loop(which, memory, ...)` to run one of several rules."""
    return _intrinsic(rules, sums, chosen=True)


def _intrinsic(rules: Sequence[Rule], sums: int, chosen: bool) -> Any:
    def typer(typing_context: Any, *arguments: Any) -> Any:
        result = types.UniTuple(types.float64, sums) if sums > 1 else types.float64
        return result(types.StarArgTuple.from_types(arguments)), generate

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, packed: Any) -> Any:
        values = cgutils.unpack_tuple(builder, packed[0])
        arguments = list(zip(signature.args[0], values, strict=True))
        which = arguments.pop(0)[1] if chosen else ir.IntType(64)(0)
        array_type, array = arguments.pop(0)
        memory = context.make_array(array_type)(context, builder, array).data
        writer = LoopWriter(context, builder, memory, array_type.dtype, arguments, sums)
        done = builder.append_basic_block()
        switch = builder.switch(which, done)
        for index, rule in enumerate(rules):
            switch.add_case(which.type(index), case := builder.append_basic_block())
            builder.position_at_end(case)
            writer.write(rule)
            builder.branch(done)
        builder.position_at_end(done)
        totals = [builder.load(total) for total in writer.totals] or [ir.DoubleType()(0)]
        return cgutils.pack_array(builder, totals) if sums > 1 else totals[0]

    return intrinsic(typer)


class LoopWriter:
    """Writes rules' loops. `arguments` pairs a Numba type with a value: first the length."""

    def __init__(
        self,
        context: Any,
        builder: ir.IRBuilder,
        memory: Any,
        dtype: Any,
        arguments: Any,
        sums: int,
    ) -> None:
        length, *rest = arguments
        self.context, self.builder, self.data, self.dtype = context, builder, memory, dtype
        self.vector = ir.VectorType(context.get_value_type(self.dtype), 1024 // self.dtype.bitwidth)
        self.length = self._cast(length[0], length[1], types.intp)
        self.arguments = [self._argument(*argument) for argument in rest]
        self.totals = [cgutils.alloca_once_value(builder, ir.DoubleType()(0)) for _ in range(sums)]

    def write(self, rule: Rule) -> None:
        builder, index_type = self.builder, self.length.type
        n_outputs = len(self.arguments) - len(inspect.signature(rule).parameters)
        running = [cgutils.alloca_once_value(builder, self.vector(None)) for _ in self.totals]
        span = index_type(0), self.length, index_type(self.vector.count)
        with cgutils.for_range_slice(builder, *span) as (index, _):
            results = rule(*(self._read(source, index) for source in self.arguments[n_outputs:]))
            as_real = Lanes(builder, self.vector(None)).as_real
            results = list(map(as_real, results if isinstance(results, tuple) else [results]))
            for row, result in zip(self.arguments[:n_outputs], results, strict=False):
                builder.store(result.value, self._address(row, index), align=1)
            for place, result in zip(running, results[n_outputs:], strict=False):
                builder.store((Lanes(builder, builder.load(place)) + result).value, place)
        for place, total in zip(running, self.totals, strict=True):
            summed = Lanes(builder, builder.load(place)).total()
            builder.store(self._cast(self.dtype, summed, types.float64), total)

    def _argument(self, kind: types.Type, value: ir.Value) -> Any:
        """The address of a row, or a number spread over the lanes."""
        builder = self.builder
        if isinstance(kind, types.Integer):
            return builder.gep(self.data, [self._cast(kind, value, types.intp)])
        number = self._cast(kind, value, self.dtype)
        first = builder.insert_element(self.vector(None), number, ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), self.vector.count)(None)
        return Lanes(builder, builder.shuffle_vector(first, first, everywhere))

    def _read(self, source: Any, index: ir.Value) -> Lanes:
        if isinstance(source, Lanes):
            return source.copy()
        return Lanes(self.builder, self.builder.load(self._address(source, index), align=1))

    def _address(self, row: ir.Value, index: ir.Value) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(row, [index]), self.vector.as_pointer())

    def _cast(self, kind: types.Type, value: ir.Value, to: types.Type) -> ir.Value:
        return self.context.cast(self.builder, value, kind, to)


@intrinsic
def call_rule(typing_context: Any, table: Any, *arguments: Any) -> Any:
    """Call a rule that is no part of the kernel, as `(table, kind, opcode, length, *rows)`.

    The table holds the memory's address, and then the rules' by opcode and kind. A rule is a C
    function of an array of doubles: the bits of that address, a count, and the arguments.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        word, double = ir.IntType(64), ir.DoubleType()
        given = list(zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True))
        kind, op = (context.cast(builder, *each, types.int64) for each in given[:2])
        entries = builder.inttoptr(values[0], word.as_pointer())
        slot = builder.add(builder.mul(op, word(N_KINDS)), builder.add(kind, word(1)))
        header = builder.bitcast(builder.load(entries), double), double(len(given))
        doubles = [context.cast(builder, *each, types.float64) for each in given]
        call = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, [*header, *doubles]))
        rule_type = ir.FunctionType(double, [call.type]).as_pointer()
        rule = builder.inttoptr(builder.load(builder.gep(entries, [slot])), rule_type)
        return builder.call(rule, [call])

    return types.float64(types.int64, types.StarArgTuple.from_types(arguments)), generate

"""Trees as register instructions, and the interpreter that runs them on a block of rows.

An operand is a row of memory times a constant. So leaves and coefficients cost no instruction:
`2*x + 3` is one addition, of 2 × the row of x and 3 × a row of ones.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, lean_step
from gp.language import CONSTANT
from gp.numeric.loops import N_KINDS, Rule, call_rule, one_of, over_rows
from gp.numeric.primitives import BUILT_IN, OPCODES, Function
from gp.operators import Tree

BLOCK = 256
"""Rows worked on at once, so that registers stay in the first-level cache."""

ONES, FIRST_REGISTER = 0, BLOCK
UNSCALED = -1

RELAXED, FIRST_EXPONENT = 1, 2
"""Columns of a tree's values. A relaxed constant is multiplied by powers of the inputs."""

FREE, PINNED = 1.0, 2.0
"""In the `RELAXED` column: whether the exponents are fitted, or kept as they are."""

MUL = OPCODES["mul"]
POWERS = len(OPCODES)
FIRST_CUSTOM = POWERS + 1

FORWARD, BACKWARD, BOUNDS, LOSS = range(N_KINDS)
"""The kinds of rule that a kernel calls by address, for a function that it was built without."""

_FIELDS = "op", "out", "a", "b", "a_scale", "b_scale"
INSTRUCTION = np.dtype([(field, np.int32) for field in _FIELDS])
"""`out`, `a` and `b` are places in memory. A scale is the index of a constant's node."""


class Machine(NamedTuple):
    """One thread's memory, and how a language's codes map onto it.

    Memory holds a row of ones, then registers of one block each, then from `table` on, columns of
    any length. The logarithms for relaxed constants start at `logs`, `stride` apart. `meaning` is
    each primitive's opcode and each terminal's place; `rules` is the address of a `Callback`.
    """

    memory: NDArray[np.floating]
    tape: NDArray[np.void]
    operands: NDArray[np.int32]
    arity: NDArray[np.uint8]
    meaning: NDArray[np.int32]
    table: int
    logs: int
    stride: int
    rules: int


def forward_rule(function: Function) -> Rule:
    def rule(a: Any, b: Any, a_scale: Any, b_scale: Any) -> Any:
        return function.apply(*(a * a_scale, b * b_scale)[: function.arity])

    rule.__name__ = function.name
    return rule


def for_each_primitive(make_rule: Callable[[Function], Rule]) -> Any:
    return one_of([make_rule(BUILT_IN[name]) for name in OPCODES])


_forward = for_each_primitive(forward_rule)
scaled = over_rows(lambda row, factor: row * factor)
add_scaled = over_rows(lambda total, row, factor: total + row * factor)
_exponential = over_rows(lambda row: np.exp(row))


@lean_step(inline="always")
def scale_of(values: NDArray[np.float64], node: int) -> float:
    return 1.0 if node == UNSCALED else values[np.uint32(node), 0]


@lean_step(inline="always")
def in_block(table: int, place: int, start: int) -> int:
    """Where a row's part for the block at `start` lies: columns move on, registers don't."""
    return place + start if place >= table else place


@lean_step
def assemble(
    machine: Machine, tree: Tree, first: int, last: int, at: int, reuse: bool
) -> tuple[int, int, int]:
    """Write the subtree of nodes `first` to `last` onto the tape from `at`.

    Without `reuse`, instruction `i` keeps its result in register `i`, as derivatives need.
    Returns the end of the tape, and the place and scale of the result.
    """
    places, scales, live = machine.operands[0], machine.operands[1], 0
    top, one, two = np.uint64(0), np.uint64(1), np.uint64(2)  # Unsigned indices need no wrapping.
    for node in range(last - 1, first - 1, -1):
        code = tree.codes[np.uint64(node)]
        arity, op, scale = machine.arity[code], machine.meaning[code], UNSCALED
        a, a_scale, b, b_scale = ONES, UNSCALED, ONES, UNSCALED
        if tree.values.shape[1] > RELAXED and code == CONSTANT and tree.values[node, RELAXED]:
            op, scale, a_scale = POWERS, node, node
        elif arity == 0:
            places[top], scales[top] = op, node if code == CONSTANT else UNSCALED
            top += one
            continue
        else:
            a, a_scale = places[top - one], scales[top - one]
            if arity == 2:
                b, b_scale = places[top - two], scales[top - two]
            top -= np.uint64(arity)
        if op == MUL and a == ONES and b_scale == UNSCALED:
            places[top], scales[top] = b, a_scale
        elif op == MUL and b == ONES and a_scale == UNSCALED:
            places[top], scales[top] = a, b_scale
        else:
            live += 1 - ((a > ONES) & (a < machine.table)) - ((b > ONES) & (b < machine.table))
            step = machine.tape[np.uint64(at)]
            step["op"], step["out"] = op, FIRST_REGISTER + BLOCK * (live - 1 if reuse else at)
            step["a"], step["a_scale"], step["b"], step["b_scale"] = a, a_scale, b, b_scale
            places[top], scales[top] = step["out"], scale
            at += 1
        top += one
    return at, int64(places[0]), int64(scales[0])


@lean_step
def run(
    machine: Machine, values: NDArray[np.float64], first: int, last: int, start: int, count: int
) -> None:
    """Run instructions `first` to `last` on `count` rows from `start`."""
    memory, table = machine.memory, machine.table
    for index in range(np.uint64(first), np.uint64(last)):
        step = machine.tape[index]
        op, out = step["op"], step["out"]
        if op == POWERS:
            scaled(memory, count, out, ONES, 0.0)
            for log in range(values.shape[1] - FIRST_EXPONENT):
                exponent = values[step["a_scale"], FIRST_EXPONENT + log]
                if exponent:
                    row = machine.logs + log * machine.stride + start
                    add_scaled(memory, count, out, out, row, exponent)
            _exponential(memory, count, out, out)
            continue
        a, b = in_block(table, step["a"], start), in_block(table, step["b"], start)
        a_scale, b_scale = scale_of(values, step["a_scale"]), scale_of(values, step["b_scale"])
        if op < POWERS:
            _forward(op, memory, count, out, a, b, a_scale, b_scale)
        else:
            call_rule(machine.rules, FORWARD, op, count, out, a, b, a_scale, b_scale)

"""Interval evaluation of a tree on the tape: how far its output can go over the inputs' ranges."""

from typing import Any

import numpy as np

from evosearch.jit import int64, lean_step
from gp.formulas.kernels.least_squares import Workspace
from gp.numeric.intervals import monotonic
from gp.numeric.loops import STEP, Rule, call_rule
from gp.numeric.primitives import Function
from gp.numeric.tape import BOUNDS, POWERS, assemble, for_each_primitive, in_block, scale_of
from gp.operators import Tree


def bounds_rule(function: Function) -> Rule:
    def rule(a_low: Any, a_high: Any, b_low: Any, b_high: Any, a_scale: Any, b_scale: Any) -> Any:
        a = monotonic(lambda end: end * a_scale)((a_low, a_high))
        b = monotonic(lambda end: end * b_scale)((b_low, b_high))
        return function.over(*(a, b)[: function.arity])

    return rule


_bounds = for_each_primitive(bounds_rule)


@lean_step
def range_width(space: Workspace, tree: Tree) -> float:
    """The width of the tree's range, or infinity if it may have a pole or a gap.

    Each column holds its lower and then its upper end after its last row, `STEP` times each.
    """
    machine, none = space.machine, int64(0)
    memory, table, ends = machine.memory, machine.table, machine.stride - 3 * STEP
    end, place, scale = assemble(machine, tree, none, len(tree.codes), none, np.bool_(False))
    for step in machine.tape[:end]:
        op, out = step["op"], step["out"]
        a, b = in_block(table, step["a"], ends), in_block(table, step["b"], ends)
        a_scale = scale_of(tree.values, step["a_scale"])
        b_scale = scale_of(tree.values, step["b_scale"])
        rows = out, out + STEP, a, a + STEP, b, b + STEP, a_scale, b_scale
        if op < POWERS:
            _bounds(op, memory, STEP, *rows)
        else:
            call_rule(machine.rules, BOUNDS, op, STEP, *rows)
    result = in_block(table, place, ends)
    width = (memory[result + STEP] - memory[result]) * abs(scale_of(tree.values, scale))
    return width if width < np.inf else np.inf

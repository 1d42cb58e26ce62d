"""Fitting a tree's constants: Levenberg-Marquardt, with derivatives by reverse-mode autodiff."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, lean_kernel, lean_step
from gp.formulas.kernels.least_squares import (
    MAX_PARAMETERS,
    Workspace,
    add_products,
    weigh_block,
)
from gp.language import CONSTANT
from gp.numeric.levenberg_marquardt import Damping, Progress, levenberg_marquardt
from gp.numeric.loops import Rule, call_rule, over_rows
from gp.numeric.primitives import Function
from gp.numeric.tape import (
    BACKWARD,
    BLOCK,
    FIRST_EXPONENT,
    FREE,
    ONES,
    POWERS,
    RELAXED,
    assemble,
    for_each_primitive,
    in_block,
    run,
    scale_of,
)
from gp.operators import Tree

_EXPONENT_RIDGE = 0.02
"""An exponent moves by 1 only for about this share of the loss, or a faint term's would run off."""

_SINGLE = Damping(first=1e-4, least=1e-6, most=1e4, fall=8.0, rise=16.0, restart=1e-4)
_DOUBLE = _SINGLE._replace(least=1e-14)
"""As shares of each constant's curvature. Most fits start near their minimum and get few steps,
so the damping starts low and changes fast. It stays above the rounding of float32 or float64."""


def _operand(adjoint: Any, row: Any, scale: Any) -> tuple[Any, Any]:
    """The derivatives by an operand's row and by its scale. At a kink such as sqrt(0), take 0."""
    by_scale = adjoint * row
    return adjoint * scale, np.where(np.isfinite(by_scale), by_scale, 0.0)


def backward_rule(function: Function) -> Rule:
    def rule(adjoint: Any, out: Any, a: Any, b: Any, a_scale: Any, b_scale: Any) -> Any:
        slopes = function.slopes(*(a * a_scale, b * b_scale)[: function.arity], out)
        operands = zip(slopes, (a, b), (a_scale, b_scale), strict=False)
        return tuple(part for slope, *rest in operands for part in _operand(adjoint * slope, *rest))

    return rule


_backward = for_each_primitive(backward_rule)
_backward_root = over_rows(_operand)
_by_exponent = over_rows(lambda adjoint, out, log: _operand(adjoint * out, log, 1.0)[1])


@lean_step
def _list_parameters(space: Workspace, tree: Tree, frozen: NDArray[np.bool_]) -> int:
    count = 0
    space.row_of[-1] = space.layout.unused
    for node in range(len(tree.codes)):
        space.row_of[node] = space.layout.unused
        if tree.codes[node] != CONSTANT:
            continue
        relaxed = tree.values.shape[1] > RELAXED and tree.values[node, RELAXED] == FREE
        for column in range(tree.values.shape[1] if relaxed else 1):
            if column != RELAXED and not frozen[node, column] and count < MAX_PARAMETERS:
                if column == 0:
                    space.row_of[node] = space.layout.jacobian + BLOCK * count
                space.parameters[count, 0], space.parameters[count, 1] = node, column
                count += 1
    return count


@lean_step(inline="always")
def _adjoint(space: Workspace, place: int) -> int:
    is_register = ONES < place < space.machine.table
    return place + space.layout.to_adjoint if is_register else space.layout.unused


@lean_step
def _differentiate(
    space: Workspace,
    values: NDArray[np.float64],
    end: int,
    n_parameters: int,
    start: int,
    count: int,
) -> None:
    """Fill a block of the Jacobian, given the adjoint of the last instruction."""
    machine, row_of = space.machine, space.row_of
    memory, table, parameter = machine.memory, machine.table, 0
    for index in range(end - 1, -1, -1):
        step = machine.tape[index]
        op, out, adjoint = step["op"], step["out"], step["out"] + space.layout.to_adjoint
        if op == POWERS:
            # The tape runs against the order of nodes, so parameters come up in their own order.
            while parameter < n_parameters and space.parameters[parameter, 0] <= step["a_scale"]:
                log = space.parameters[parameter, 1] - FIRST_EXPONENT
                if log >= 0:
                    row = space.layout.jacobian + BLOCK * parameter
                    logs = machine.logs + log * machine.stride + start
                    _by_exponent(memory, count, row, adjoint, out, logs)
                parameter += 1
            continue
        to_a, by_a = _adjoint(space, step["a"]), row_of[step["a_scale"]]
        to_b, by_b = _adjoint(space, step["b"]), row_of[step["b_scale"]]
        if to_a == by_a == to_b == by_b:
            continue
        a, b = in_block(table, step["a"], start), in_block(table, step["b"], start)
        a_scale, b_scale = scale_of(values, step["a_scale"]), scale_of(values, step["b_scale"])
        rows = to_a, by_a, to_b, by_b, adjoint, out, a, b, a_scale, b_scale
        if op < POWERS:
            _backward(op, memory, count, *rows)
        else:
            call_rule(machine.rules, BACKWARD, op, count, *rows)


@lean_step
def _sweep(
    space: Workspace, values: NDArray[np.float64], program: tuple[int, int, int], n_parameters: int
) -> float:
    """The loss over all rows and, if there are parameters, their normal equations."""
    machine, (end, place, scale_node) = space.machine, program
    scale, loss = scale_of(values, scale_node), 0.0
    for start in range(0, space.n_rows, BLOCK):
        count = min(BLOCK, space.n_rows - start)
        run(machine, values, int64(0), end, start, count)
        loss += weigh_block(space, place, scale, n_parameters, start, count)
        if not loss < np.inf:
            return np.inf
        if n_parameters:
            to_root, by_root = _adjoint(space, place), space.row_of[scale_node]
            root = in_block(machine.table, place, start)
            _backward_root(machine.memory, count, to_root, by_root, space.layout.seed, root, scale)
            _differentiate(space, values, end, n_parameters, start, count)
            add_products(space, n_parameters, start, count)
    return loss


class _Problem(NamedTuple):
    space: Workspace
    values: NDArray[np.float64]
    program: tuple[int, int, int]
    n_parameters: int


@lean_step(forceinline=True)
def _linearise(problem: _Problem) -> float:
    space, values, program, count = problem
    for index in range(count):
        space.system.before[index] = values[space.parameters[index, 0], space.parameters[index, 1]]
    return _sweep(space, values, program, count)


@lean_step(forceinline=True)
def _damp(problem: _Problem, progress: Progress) -> None:
    """Marquardt's scaling. A gain halves the exponents' ridge, and a miss multiplies it by 8."""
    system = problem.space.system
    ridge = _EXPONENT_RIDGE * progress.loss * 2.0 ** (3 * progress.rejected - progress.accepted)
    for index in range(problem.n_parameters):
        system.ridge[index] = progress.damping * system.normal[index, index]
        system.ridge[index] += ridge if problem.space.parameters[index, 1] else 0.0


@lean_step(forceinline=True)
def _move(problem: _Problem) -> None:
    system, parameters = problem.space.system, problem.space.parameters
    for index in range(problem.n_parameters):
        node, column = parameters[index, 0], parameters[index, 1]
        problem.values[node, column] = system.before[index] + system.step[index]


@lean_step(forceinline=True)
def _loss(problem: _Problem) -> float:
    return _sweep(problem.space, problem.values, problem.program, int64(0))


_minimise = levenberg_marquardt(_linearise, _damp, _move, _loss, rcond=0.0)


@lean_kernel
def fit_constants(
    space: Workspace, tree: Tree, frozen: NDArray[np.bool_], steps: int, least_gain: float
) -> tuple[float, int]:
    """Improve the tree's values in place, and return its loss and the number of parameters.

    It stops after `steps` tries, or two that cut the loss by less than the share `least_gain`.
    """
    none = int64(0)
    program = assemble(space.machine, tree, none, len(tree.codes), none, np.bool_(False))
    count = _list_parameters(space, tree, frozen) if steps else none
    problem = _Problem(space, tree.values, program, count)
    loss = _linearise(problem)
    if not (count and loss < np.inf):
        return loss, none
    damping = _SINGLE if space.machine.memory.itemsize == 4 else _DOUBLE
    return _minimise(problem, space.system, count, loss, damping, steps, least_gain), count

"""One thread's workspace, and the Gauss-Newton pieces that all fitting shares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import lean_step
from gp.formulas.kernels.losses import CUSTOM, SURROGATES, loss_rule
from gp.numeric.cholesky import System
from gp.numeric.loops import call_rule, one_of, over_rows
from gp.numeric.tape import BLOCK, LOSS, Machine, in_block

MAX_PARAMETERS = 96
"""Constants fitted at once. Any more in one tree keep their values."""

MAX_TERMS = 24


class Layout(NamedTuple):
    """Places in the machine's memory.

    The columns are `target` and `root_weights`. The rest are one block long: a
    register's adjoint lies `to_adjoint` after it, and `jacobian` has a row for each parameter and
    then one for the residual.
    """

    to_adjoint: int
    seed: int
    unused: int
    prediction: int
    jacobian: int
    target: int
    root_weights: int


class Workspace(NamedTuple):
    """All that one thread needs to fit trees to a sample of rows.

    `parameters` lists the node and column of each value being fitted, and `row_of` gives the
    Jacobian row for each node's constant; its last entry is for no constant.
    """

    machine: Machine
    layout: Layout
    system: System
    parameters: NDArray[np.int32]
    row_of: NDArray[np.int32]
    n_rows: int
    loss: int
    width: float


_loss = one_of([loss_rule(surrogate) for surrogate in SURROGATES.values()], sums=1)
_four_products = over_rows(lambda x, a, b, c, d: (x * a, x * b, x * c, x * d), sums=4)


@lean_step
def weigh_block(
    space: Workspace, place: int, scale: float, n_parameters: int, start: int, count: int
) -> float:
    """Return a block's loss, and set its residual and the seed for derivatives."""
    memory, layout = space.machine.memory, space.layout
    residual = layout.jacobian + BLOCK * n_parameters
    output = in_block(space.machine.table, place, start)
    target, weights = layout.target + start, layout.root_weights + start
    rows = residual, layout.seed, output, target, weights, scale, space.width
    if space.loss == CUSTOM:
        return call_rule(space.machine.rules, LOSS, 0, count, *rows)
    return _loss(space.loss, memory, count, *rows)


@lean_step
def add_products(space: Workspace, n_parameters: int, start: int, count: int) -> None:
    """Add a block of the Jacobian to the normal equations. The first block starts them afresh."""
    memory, jacobian = space.machine.memory, space.layout.jacobian
    kept = 1.0 if start else 0.0
    for row in range(n_parameters + 1):
        sums = space.system.normal[row]
        for column in range(0, row + 1, 4):
            a = jacobian + BLOCK * column
            products = _four_products(
                memory, count, jacobian + BLOCK * row, a, a + BLOCK, a + 2 * BLOCK, a + 3 * BLOCK
            )
            for offset in range(4):
                at = np.uint64(column + offset)
                sums[at] = sums[at] + products[offset] if kept else products[offset]

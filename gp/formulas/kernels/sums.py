"""Linear scaling, term by term: the best coefficients for a sum are solved for, not searched."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.formulas.kernels.least_squares import (
    MAX_TERMS,
    Workspace,
    add_products,
    weigh_block,
)
from gp.formulas.kernels.losses import SQUARED
from gp.language import CONSTANT
from gp.numeric.cholesky import solve
from gp.numeric.loops import over_rows
from gp.numeric.tape import BLOCK, ONES, add_scaled, assemble, in_block, run, scale_of, scaled
from gp.operators import Tree, copy_nodes, lean_step, put_node, subtree_end

TERM = np.dtype(
    [(name, np.int64) for name in ("first", "last", "place", "scale")]
    + [(name, np.float64) for name in ("coefficient", "mean")]
)
"""A term's nodes, its operand, and its numbers. Term 0 is the intercept."""


class Arithmetic(NamedTuple):
    """The codes of the primitives that the search gives a special part, or -1."""

    add: int
    sub: int
    mul: int
    div: int


@over_rows(sums=1)
def _keep(output: Any, root_weight: Any, scale: Any) -> Any:
    return output * scale, output * scale * root_weight * root_weight


_centred = over_rows(lambda term, seed, mean: (term - mean) * seed)


@lean_step
def split_terms(
    arity: NDArray[np.uint8], codes: Arithmetic, tree: Tree, terms: NDArray[Any]
) -> int:
    """List the tree's terms without their coefficients. Return how many, or 0 if too many."""
    terms[0]["coefficient"] = 0.0
    node, count, negated = 0, 1, 0  # `negated` is a stack of bits, one for each term to come.
    while node < len(tree.codes):
        if tree.codes[node] == codes.add or tree.codes[node] == codes.sub:
            first = negated & 1
            negated = ((negated ^ (tree.codes[node] == codes.sub)) << 1) | first
            node += 1
            continue
        coefficient, negated = 1.0 - 2.0 * (negated & 1), negated >> 1
        while tree.codes[node] == codes.mul and tree.codes[node + 1] == CONSTANT:
            coefficient *= tree.values[node + 1, 0]
            node += 2
        end = subtree_end(arity, tree.codes, node)
        if tree.codes[node] == CONSTANT:
            terms[0]["coefficient"] += coefficient * tree.values[node, 0]
        elif count == MAX_TERMS:
            return 0
        else:
            terms[count]["first"], terms[count]["last"] = node, end
            terms[count]["coefficient"] = coefficient
            count += 1
        node = end
    return count


@lean_step
def size_of_sum(terms: NDArray[Any]) -> int:
    size = 1
    for term in terms[1:]:
        size += term["last"] - term["first"] + 3
    return size


@lean_step
def write_sum(codes: Arithmetic, tree: Tree, terms: NDArray[Any], out: Tree) -> int:
    """Write c₁·term₁ + c₂·term₂ + … + c₀, leaving out the terms whose coefficient is 0."""
    at = np.int64(0)
    for term in terms[1:]:
        if term["coefficient"]:
            at = put_node(out, put_node(out, at, codes.add, 0.0), codes.mul, 0.0)
            at = put_node(out, at, np.int64(CONSTANT), term["coefficient"])
            at = copy_nodes(tree, term["first"], term["last"], out, at)
    return put_node(out, at, np.int64(CONSTANT), terms[0]["coefficient"])


@lean_step
def _evaluate_terms(space: Workspace, tree: Tree, terms: NDArray[Any]) -> bool:
    """Store each term's column and its mean. Return whether all are finite."""
    machine, layout, end = space.machine, space.layout, np.int64(0)
    for term in terms[1:]:
        end, term["place"], term["scale"] = assemble(
            machine, tree, term["first"], term["last"], end, np.bool_(False)
        )
        term["mean"] = 0.0
    for start in range(0, space.n_rows, BLOCK):
        count = min(BLOCK, space.n_rows - start)
        run(machine, tree.values, np.int64(0), end, start, count)
        for index in range(1, len(terms)):
            term, column = terms[index], layout.terms + index * machine.stride + start
            output = in_block(machine.table, term["place"], start)
            weights, scale = layout.root_weights + start, scale_of(tree.values, term["scale"])
            term["mean"] += _keep(machine.memory, count, column, output, weights, scale)
            if not np.isfinite(term["mean"]):
                return False
    return True


@lean_step
def _sweep_terms(space: Workspace, terms: NDArray[Any], n_parameters: int) -> float:
    """The sum's loss and, if there are parameters, the normal equations of its coefficients."""
    memory, layout, loss = space.machine.memory, space.layout, 0.0
    total = layout.prediction
    for start in range(0, space.n_rows, BLOCK):
        count = min(BLOCK, space.n_rows - start)
        scaled(memory, count, total, ONES, terms[0]["coefficient"])
        for index in range(1, len(terms)):
            if terms[index]["coefficient"]:
                column = layout.terms + index * space.machine.stride + start
                add_scaled(memory, count, total, total, column, terms[index]["coefficient"])
        loss += weigh_block(space, total, 1.0, n_parameters, start, count)
        if n_parameters:
            scaled(memory, count, layout.jacobian, layout.seed, 1.0)
            for index in range(1, len(terms)):
                column = layout.terms + index * space.machine.stride + start
                row = layout.jacobian + index * BLOCK
                _centred(memory, count, row, column, layout.seed, terms[index]["mean"])
            add_products(space, n_parameters, start, count)
    return loss


@lean_step
def fit_sum(
    space: Workspace, tree: Tree, terms: NDArray[Any], baseline: tuple[float, float]
) -> float:
    """Solve for the coefficients and return the loss. `baseline` is the best constant and its loss."""
    if not _evaluate_terms(space, tree, terms):
        return np.inf
    # One step solves least squares from anywhere. Other losses gain from their parent's start.
    if space.loss == SQUARED or not _sweep_terms(space, terms, np.int64(0)) < baseline[1]:
        for term in terms:
            term["coefficient"] = 0.0
        terms[0]["coefficient"] = baseline[0]
    for index in range(len(terms)):
        space.system.ridge[index] = 0.0
    terms[0]["mean"] = 0.0
    for _ in range(3):
        before = _sweep_terms(space, terms, len(terms))
        solve(space.system, len(terms), 1e-5)
        for index in range(len(terms)):
            terms[index]["coefficient"] += space.system.step[index]
            terms[0]["coefficient"] -= space.system.step[index] * terms[index]["mean"]
        loss = _sweep_terms(space, terms, np.int64(0))
        # A fit near to exact takes another step, to mend the rounding of the first.
        if not loss < before * (1e-5 if space.loss == SQUARED else 0.97):
            break
    return loss if loss < np.inf else np.inf

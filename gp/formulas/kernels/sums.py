"""Linear scaling, term by term: the best coefficients for a sum are solved for, not searched."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, lean_step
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
from gp.operators import Tree, copy_nodes, put_node, subtree_end

TERM = np.dtype(
    [(name, np.int64) for name in ("first", "last", "place")]
    + [(name, np.float64) for name in ("scale", "coefficient", "mean")]
)
"""A term's nodes, its operand, and its numbers. Term 0 is the intercept."""


_MOST_SOLVES, _DEPENDENT = 3, 1e-5
"""A term with under this share of its square new is left out, since float32 can't tell."""

_GREAT_FALL, _SLIGHT_FALL = 1e-3, 0.97
"""The solve is repeated if it cut the squared error, or any other loss, to this share."""


class Arithmetic(NamedTuple):
    """The codes of the primitives that the search gives a special part, or -1."""

    add: int
    sub: int
    mul: int
    div: int


_weighted_sum = over_rows(lambda term, root_weight: term * root_weight * root_weight, sums=1)
_centred = over_rows(lambda term, seed, scale, mean: (term * scale - mean) * seed)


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
    at = int64(0)
    for term in terms[1:]:
        if term["coefficient"]:
            at = put_node(out, put_node(out, at, codes.add, 0.0), codes.mul, 0.0)
            at = put_node(out, at, int64(CONSTANT), term["coefficient"])
            at = copy_nodes(tree, term["first"], term["last"], out, at)
    return put_node(out, at, int64(CONSTANT), terms[0]["coefficient"])


@lean_step
def assemble_terms(space: Workspace, tree: Tree, terms: NDArray[Any]) -> int:
    """Put the terms on the tape, and return its end."""
    end = int64(0)
    for term in terms[1:]:
        end, term["place"], node = assemble(
            space.machine, tree, term["first"], term["last"], end, np.bool_(False)
        )
        term["scale"] = scale_of(tree.values, node)
    return end


@lean_step
def _sweep_terms(
    space: Workspace, tree: Tree, end: int, terms: NDArray[Any], n_rows: int, solving: bool
) -> float:
    """The sum's loss on the first rows and, if `solving`, its coefficients' normal equations."""
    machine, layout, loss = space.machine, space.layout, 0.0
    memory, total, n_parameters = machine.memory, layout.prediction, len(terms) * solving
    for start in range(0, n_rows, BLOCK):
        count = min(BLOCK, n_rows - start)
        run(machine, tree.values, int64(0), end, start, count)
        scaled(memory, count, total, ONES, terms[0]["coefficient"])
        for term in terms[1:]:
            if term["coefficient"]:
                output = in_block(machine.table, term["place"], start)
                add_scaled(memory, count, total, total, output, term["coefficient"] * term["scale"])
        loss += weigh_block(space, total, 1.0, n_parameters, start, count)
        if not solving:
            continue
        scaled(memory, count, layout.jacobian, layout.seed, 1.0)
        if start == 0:
            weight = _weighted_sum(memory, count, ONES, layout.root_weights)
        for index in range(1, len(terms)):
            term, row = terms[index], layout.jacobian + index * BLOCK
            output = in_block(machine.table, term["place"], start)
            if start == 0:  # Centred roughly, the equations stay well conditioned.
                first_sum = _weighted_sum(memory, count, output, layout.root_weights)
                term["mean"] = term["scale"] * first_sum / max(weight, 1e-30)
            _centred(memory, count, row, output, layout.seed, term["scale"], term["mean"])
        add_products(space, n_parameters, start, count)
    return loss


@lean_step
def restart_sum(
    space: Workspace, tree: Tree, end: int, terms: NDArray[Any], n_rows: int, constant: float
) -> None:
    """Set the sum to `constant`, unless its own coefficients are a better place to start."""
    # One step solves least squares from anywhere.
    if space.loss != SQUARED:
        own = _sweep_terms(space, tree, end, terms, n_rows, np.bool_(False))
        if own < weigh_block(space, int64(ONES), constant, int64(0), int64(0), n_rows):
            return
    for term in terms:
        term["coefficient"] = 0.0
    terms[0]["coefficient"] = constant


@lean_step
def fit_sum(space: Workspace, tree: Tree, end: int, terms: NDArray[Any], n_rows: int) -> float:
    """Solve for the coefficients on the first rows, and return those rows' part of the loss."""
    system, count = space.system, len(terms)
    terms[0]["mean"] = 0.0
    for _ in range(_MOST_SOLVES):
        before = _sweep_terms(space, tree, end, terms, n_rows, np.bool_(True))
        trace = before
        for index in range(count):
            system.ridge[index] = 0.0
            trace += system.normal[index, index]
        if not trace < np.inf:
            return np.inf
        solve(system, count, _DEPENDENT)
        loss = before
        for index in range(count):
            terms[index]["coefficient"] += system.step[index]
            terms[0]["coefficient"] -= system.step[index] * terms[index]["mean"]
            loss -= system.step[index] * system.normal[count, index]
        # The equations give the new squared error too, but after a great fall it is all rounding.
        if loss > before * (_GREAT_FALL if space.loss == SQUARED else _SLIGHT_FALL):
            break
    if space.loss != SQUARED or not loss > before * _GREAT_FALL:
        loss = _sweep_terms(space, tree, end, terms, n_rows, np.bool_(False))
    return loss if loss < np.inf else np.inf

"""Scoring trees: solve each tree's linear part, and fit the rest where it looks promising."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, lean_kernel, lean_step
from gp.formulas.kernels.constants import fit_constants
from gp.formulas.kernels.least_squares import Workspace
from gp.formulas.kernels.reach import reach
from gp.formulas.kernels.sums import (
    Arithmetic,
    assemble_terms,
    fit_sum,
    restart_sum,
    size_of_sum,
    split_terms,
    write_sum,
)
from gp.language import CONSTANT
from gp.operators import Bench, Tree, copy_tree, depth_of, put_node
from gp.population import Forest


class Effort(NamedTuple):
    """How much work a tree gets.

    Attributes:
        glimpses: Numbers of rows, rising, on which a sum is tried before it is tried on all.
        bars: For each glimpse and size, the loss over which a sum is dropped there.
        known: For each size, the losses of some sums on the first glimpse. Their twins are dropped.
        promising: For each size, the loss under which a tree's inner constants are fitted.
        steps: Most steps of that fit.
        least_gain: The share of the loss that a step must remove to be worth another.
        as_sums: Whether trees are sums of terms, and not trees of relaxed constants.
        constant: The best constant prediction.
    """

    glimpses: NDArray[np.int64]
    bars: NDArray[np.float64]
    known: NDArray[np.float64]
    promising: NDArray[np.float64]
    steps: int
    least_gain: float
    as_sums: bool
    constant: float


class Scores(NamedTuple):
    """The trees as scored; and each one's loss, the width of its range, and its loss by glimpse."""

    trees: Forest
    loss: NDArray[np.float64]
    reach: NDArray[np.float64]
    glimpsed: NDArray[np.float64]


@lean_step
def _count_constants(tree: Tree) -> int:
    count = 0
    for code in tree.codes:
        count += code == CONSTANT
    return count


@lean_step
def _is_among(loss: float, known: NDArray[np.float64]) -> bool:
    found = False
    for other in known:
        found |= abs(loss - other) < 1e-6 * other
    return found


@lean_step
def _race(
    space: Workspace, effort: Effort, tree: Tree, terms: NDArray[Any], glimpsed: NDArray[np.float64]
) -> float:
    """Fit a sum to more and more rows. Return its loss, or infinity once it falls behind."""
    end, size = assemble_terms(space, tree, terms), size_of_sum(terms)
    restart_sum(space, tree, end, terms, effort.glimpses[0], effort.constant)
    for stage, n_rows in enumerate(effort.glimpses):
        glimpsed[stage] = fit_sum(space, tree, end, terms, n_rows)
        if not glimpsed[stage] < effort.bars[stage, size]:
            return np.inf
        if stage == 0 and _is_among(glimpsed[0], effort.known[size]):
            return np.inf
    return fit_sum(space, tree, end, terms, space.n_rows)


@lean_kernel
def score(
    space: Workspace,
    bench: Bench,
    codes: Arithmetic,
    effort: Effort,
    terms: NDArray[Any],
    frozen: NDArray[np.bool_],
    trees: Forest,
    scores: Scores,
) -> None:
    """Score `trees` into `scores`. A dropped, undefined or oversized one has infinite loss."""
    limits, scored, none = bench.variation, scores.trees, int64(0)
    for index in range(len(trees.starts) - 1):
        nodes, at = slice(trees.starts[index], trees.starts[index + 1]), scored.starts[index]
        tree = Tree(trees.codes[nodes], trees.values[nodes])
        room = Tree(scored.codes[at:], scored.values[at:])
        n_terms = split_terms(bench.grammar.arity, codes, tree, terms) if effort.as_sums else 0
        solved = n_terms > 0 and size_of_sum(terms[:n_terms]) <= limits.max_size
        # With no room for coefficients, a single term stands as it is.
        stands = not effort.as_sums or 0 < n_terms <= 2 or limits.max_size < 12
        loss = (
            _race(space, effort, tree, terms[:n_terms], scores.glimpsed[index])
            if solved
            else np.inf
        )
        if loss == np.inf and (solved or not stands):
            scored.starts[index + 1] = at + put_node(room, none, int64(CONSTANT), 0.0)
            continue
        if solved:
            size = write_sum(codes, tree, terms[:n_terms], room)
            solved = (
                size <= limits.max_depth or depth_of(bench, room.codes[:size]) <= limits.max_depth
            )
        if not solved:
            loss, size = np.inf, copy_tree(tree, room)
        tree = Tree(room.codes[:size], room.values[:size])
        if solved:
            stands = effort.steps > 0 and loss < effort.promising[size]
        if stands and (not solved or _count_constants(tree) > n_terms):
            loss, _ = fit_constants(space, tree, frozen, effort.steps, effort.least_gain)
        scored.starts[index + 1], scores.loss[index] = at + size, loss
        if effort.as_sums and loss < effort.promising[size]:
            scores.reach[index] = reach(space, tree)

"""Scoring whole populations: as sums whose linear part is solved, or by fitting every constant."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, lean_kernel, lean_step
from gp.forest import Forest
from gp.formulas.kernels.constants import fit_constants
from gp.formulas.kernels.least_squares import Workspace
from gp.formulas.kernels.ranges import range_width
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

_TWIN_TOLERANCE = 1e-6
"""Sums whose losses agree to this share are one function, spelled in two ways."""

_SMALL_LIMIT = 12
"""Under this `max_size`, any tree that has no room for coefficients is scored as it stands."""


class Effort(NamedTuple):
    """How much work a sum gets.

    Attributes:
        stages: The race: rising numbers of rows on which a sum is tried before it is tried on all.
        cutoffs: For each stage and size, the loss over which a sum is dropped there.
        known: For each size, the losses of some sums at the first stage. Their twins are dropped.
        promising: For each size, the loss under which a tree's inner constants are fitted.
        steps: Most steps of that fit.
        least_gain: The share of the loss that a step must remove to be worth another.
        constant: The best constant prediction.
    """

    stages: NDArray[np.int64]
    cutoffs: NDArray[np.float64]
    known: NDArray[np.float64]
    promising: NDArray[np.float64]
    steps: int
    least_gain: float
    constant: float


class Scores(NamedTuple):
    """The trees as scored; and each one's loss, the width of its range, and its loss by stage."""

    trees: Forest
    loss: NDArray[np.float64]
    widths: NDArray[np.float64]
    stage_losses: NDArray[np.float64]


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
        found |= abs(loss - other) < _TWIN_TOLERANCE * other
    return found


@lean_step
def _race(
    space: Workspace, effort: Effort, tree: Tree, terms: NDArray[Any], losses: NDArray[np.float64]
) -> float:
    """Fit a sum to more and more rows. Return its loss, or infinity once it falls behind."""
    end, size = assemble_terms(space, tree, terms), size_of_sum(terms)
    restart_sum(space, tree, end, terms, effort.stages[0], effort.constant)
    for stage, n_rows in enumerate(effort.stages):
        losses[stage] = fit_sum(space, tree, end, terms, n_rows)
        if not losses[stage] < effort.cutoffs[stage, size]:
            return np.inf
        if stage == 0 and _is_among(losses[0], effort.known[size]):
            return np.inf
    return fit_sum(space, tree, end, terms, space.n_rows)


@lean_kernel
def score_sums(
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
        n_terms = split_terms(bench.grammar.arity, codes, tree, terms)
        solved = n_terms > 0 and size_of_sum(terms[:n_terms]) <= limits.max_size
        # With no room for coefficients, a single term stands as it is.
        needs_fit = 0 < n_terms <= 2 or limits.max_size < _SMALL_LIMIT
        loss = np.inf
        if solved:
            loss = _race(space, effort, tree, terms[:n_terms], scores.stage_losses[index])
        if loss == np.inf and (solved or not needs_fit):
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
            has_inner_constants = effort.steps > 0 and _count_constants(tree) > n_terms
            needs_fit = has_inner_constants and loss < effort.promising[size]
        if needs_fit:
            loss, _ = fit_constants(space, tree, frozen, effort.steps, effort.least_gain)
        scored.starts[index + 1], scores.loss[index] = at + size, loss
        if loss < effort.promising[size]:
            scores.widths[index] = range_width(space, tree)


@lean_kernel
def fit_each(
    space: Workspace,
    trees: Forest,
    frozen: NDArray[np.bool_],
    steps: int,
    least_gain: float,
    losses: NDArray[np.float64],
) -> None:
    """Fit all the constants of each tree in place, and write its loss."""
    for index in range(len(losses)):
        nodes = slice(trees.starts[index], trees.starts[index + 1])
        tree = Tree(trees.codes[nodes], trees.values[nodes])
        losses[index], _ = fit_constants(space, tree, frozen, steps, least_gain)

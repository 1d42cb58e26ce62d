"""Scoring a generation: solve each tree's linear part, and fit the rest where it looks promising."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import kernel
from gp.formulas.kernels.constants import fit_constants
from gp.formulas.kernels.least_squares import Workspace
from gp.formulas.kernels.reach import reach
from gp.formulas.kernels.sums import Arithmetic, fit_sum, size_of_sum, split_terms, write_sum
from gp.language import CONSTANT
from gp.operators import Bench, Tree, copy_tree, depth_of, lean_step
from gp.population import Forest


class Effort(NamedTuple):
    """How much work a tree gets.

    Attributes:
        promising: For each size, the loss under which a tree's inner constants are fitted.
        steps: Most steps of that fit.
        least_gain: The share of the loss that a step must remove to be worth another.
        as_sums: Whether trees are sums of terms, and not trees of relaxed constants.
        baseline: The best constant prediction, and its loss.
    """

    promising: NDArray[np.float64]
    steps: int
    least_gain: float
    as_sums: bool
    baseline: tuple[float, float]


class Scores(NamedTuple):
    """The trees as scored, each one's loss, and the width of its range."""

    trees: Forest
    loss: NDArray[np.float64]
    reach: NDArray[np.float64]


@lean_step
def _count_constants(tree: Tree) -> int:
    count = 0
    for code in tree.codes:
        count += code == CONSTANT
    return count


@kernel(_nrt=False)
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
    """Score `trees` into `scores`. A tree that is undefined or passes a limit has infinite loss."""
    limits, scored = bench.variation, scores.trees
    for index in range(len(trees.starts) - 1):
        nodes, at = slice(trees.starts[index], trees.starts[index + 1]), scored.starts[index]
        tree, room = (
            Tree(trees.codes[nodes], trees.values[nodes]),
            Tree(scored.codes[at:], scored.values[at:]),
        )
        n_terms = split_terms(bench.grammar.arity, codes, tree, terms) if effort.as_sums else 0
        solved = n_terms > 0 and size_of_sum(terms[:n_terms]) <= limits.max_size
        loss = np.inf
        if solved:
            loss = fit_sum(space, tree, terms[:n_terms], effort.baseline)
            size = write_sum(codes, tree, terms[:n_terms], room)
            solved = (
                size <= limits.max_depth or depth_of(bench, room.codes[:size]) <= limits.max_depth
            )
        if not solved:
            loss, size = np.inf, copy_tree(tree, room)
        tree = Tree(room.codes[:size], room.values[:size])
        if solved:
            worth_fitting = loss < effort.promising[size] and _count_constants(tree) > n_terms
        else:  # With no room for coefficients, a single term stands as it is.
            worth_fitting = not effort.as_sums or 0 < n_terms <= 2 or limits.max_size < 12
        if worth_fitting and (effort.steps or not solved):
            loss, _ = fit_constants(space, tree, frozen, effort.steps, effort.least_gain)
        scored.starts[index + 1], scores.loss[index] = at + size, loss
        if effort.as_sums and loss < effort.promising[size]:
            scores.reach[index] = reach(space, tree)

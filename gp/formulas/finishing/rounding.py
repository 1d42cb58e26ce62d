"""Moving fitted values to simple ones, one after another, while the data allow it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.sample import Floats
from gp.formulas.expression.numerals import tidy
from gp.formulas.objective.criterion import Criterion
from gp.formulas.search.fitter import Fit, Fitter
from gp.operators import Tree

Offers = Callable[[NDArray[np.int32], Floats, Floats], tuple[Floats, Floats]]
"""From parameters, their values and their uncertainty: some simple values for each, and the nats
that each would save."""

_MOST_ROUNDS = 40


def snap(
    fitter: Fitter,
    criterion: Criterion,
    tree: Tree,
    frozen: NDArray[np.bool_],
    offers: Offers,
    hunch: float = 0.0,
) -> float:
    """Fit the tree, then snap and freeze values, all in place. Return its loss.

    The loss's curvature predicts the harm of each move, and how the free values would make up
    for it; a refit checks each batch of moves. A move shorter than `hunch` is tried in any case.
    """
    fit = fitter.fit(tree, frozen, 40, 1e-5)
    refused: set[tuple[int, int, float]] = set()
    batch = len(fit.parameters)
    for _ in range(_MOST_ROUNDS):
        trial, trial_frozen = Tree(tree.codes, tree.values.copy()), frozen.copy()
        with np.errstate(all="ignore"):
            moves, saved = _plan(fit, criterion, trial, offers, hunch, refused, batch)
        if not moves:
            break
        for node, column, _value in moves:
            trial_frozen[node, column] = True
        refit = fitter.fit(trial, trial_frozen, 15, 1e-4)
        if criterion.length(refit.loss) - criterion.length(fit.loss) <= saved:
            tree.values[:], frozen[:], fit, batch = trial.values, trial_frozen, refit, 2 * batch
        elif len(moves) > 1:
            batch = len(moves) // 2
        else:
            refused.add(moves[0])
    return fit.loss


def _plan(
    fit: Fit,
    criterion: Criterion,
    tree: Tree,
    offers: Offers,
    hunch: float,
    refused: set[tuple[int, int, float]],
    batch: int,
) -> tuple[list[tuple[int, int, float]], float]:
    """Make up to `batch` of the best moves in `tree`. Return them, and the nats that they save."""
    scale = np.sqrt(np.diag(fit.curvature))
    scale[scale == 0] = 1
    scaled = fit.curvature / np.outer(scale, scale)
    if not (len(scale) and np.isfinite(scaled).all()):
        return [], 0.0
    # The ridge stands in for the arithmetic's precision, and lets redundant values move freely.
    ridge = np.eye(len(scale)) * (1e-6 if hunch else 1e-13)
    covariance = np.linalg.pinv(scaled + ridge, hermitian=True, rcond=0) / np.outer(scale, scale)
    covariance /= 2 * criterion.slope(fit.loss)
    places = tuple(fit.parameters.T)
    values, free = tree.values[places], np.ones(len(scale), bool)
    moves: list[tuple[int, int, float]] = []
    saved = 0.0
    while len(moves) < batch:
        variance = np.abs(np.diag(covariance)) + 1e-300
        targets, savings = offers(fit.parameters, values, np.sqrt(variance))
        distance = targets - values[:, None]
        harm = distance**2 / (2 * variance[:, None])
        harm = np.where(abs(distance) < hunch, np.minimum(harm, 0.9 * savings), harm)
        profit = np.nan_to_num(np.where(free[:, None], savings - harm, 0.0), nan=0.0)
        for node, column, value in refused:
            same = (fit.parameters == (node, column)).all(axis=1)[:, None]
            profit[same & np.isclose(targets, value, 1e-14, 0)] = 0
        index, option = np.unravel_index(profit.argmax(), profit.shape)
        if profit[index, option] <= 0:
            break
        pull = covariance[index] / variance[index]
        values += free * pull * distance[index, option]
        covariance = covariance - np.outer(pull, covariance[index])
        values[index], free[index] = tidy(targets[index, option]), False
        node, column = fit.parameters[index].tolist()
        moves.append((node, column, float(values[index])))
        saved += savings[index, option]
    tree.values[places] = values
    return moves, saved

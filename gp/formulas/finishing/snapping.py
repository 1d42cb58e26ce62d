"""Moving fitted values to simple ones, one after another, while the data allow it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gp.formulas.expression.numerals import tidy
from gp.formulas.objective.criterion import Criterion
from gp.formulas.objective.fitter import Fit, Fitter
from gp.formulas.objective.losses import Floats
from gp.operators import Tree

Offers = Callable[[NDArray[np.int32], Floats, Floats], tuple[Floats, Floats]]
"""From parameters, their values and their uncertainty: some simple values for each, and the nats
that each would save."""

_MOST_ROUNDS = 40
_FIRST_FIT, _REFIT = (40, 1e-5), (15, 1e-4)
"""Most steps, and the least gain that is worth another."""

_RIDGES: dict[type, float] = {np.float32: 1e-6, np.float64: 1e-13}
"""They stand in for the arithmetic's precision, and let redundant values move freely."""


def snap(
    fitter: Fitter,
    criterion: Criterion,
    tree: Tree,
    frozen: NDArray[np.bool_],
    offers: Offers,
    always_tried: float = 0.0,
) -> float:
    """Fit the tree, then snap and freeze values, all in place. Return its loss.

    The loss's curvature predicts the harm of each move, and how the free values would make up
    for it; a refit checks each batch of moves. Any move under `always_tried` is tried.
    """
    fit = fitter.fit(tree, frozen, *_FIRST_FIT)
    refused: set[tuple[int, int, float]] = set()
    batch = len(fit.parameters)
    for _ in range(_MOST_ROUNDS):
        trial, trial_frozen = Tree(tree.codes, tree.values.copy()), frozen.copy()
        with np.errstate(all="ignore"):
            covariance = _covariance(fit, criterion, _RIDGES[fitter.dtype])
            moves, saved = _plan(fit, covariance, trial, offers, always_tried, refused, batch)
        if not moves:
            break
        for node, column, _value in moves:
            trial_frozen[node, column] = True
        refit = fitter.fit(trial, trial_frozen, *_REFIT)
        if criterion.length(refit.loss) - criterion.length(fit.loss) <= saved:
            tree.values[:], frozen[:], fit, batch = trial.values, trial_frozen, refit, 2 * batch
        elif len(moves) > 1:
            batch = len(moves) // 2
        else:
            refused.add(moves[0])
    return fit.loss


def _covariance(fit: Fit, criterion: Criterion, ridge: float) -> Floats:
    """Of the fitted values. It is empty if the fit has failed."""
    scale = np.sqrt(np.diag(fit.curvature))
    scale[scale == 0] = 1
    scaled = fit.curvature / np.outer(scale, scale)
    if not (len(scale) and np.isfinite(scaled).all()):
        return np.zeros((0, 0))
    inverse = np.linalg.pinv(scaled + ridge * np.eye(len(scale)), hermitian=True, rcond=0)
    return inverse / np.outer(scale, scale) / (2 * criterion.slope(fit.loss))


def _plan(
    fit: Fit,
    covariance: Floats,
    tree: Tree,
    offers: Offers,
    always_tried: float,
    refused: set[tuple[int, int, float]],
    batch: int,
) -> tuple[list[tuple[int, int, float]], float]:
    """Make up to `batch` of the best moves in `tree`. Return them, and the nats that they save."""
    if not len(covariance):
        return [], 0.0
    places = tuple(fit.parameters.T)
    values, free = tree.values[places], np.ones(len(covariance), bool)
    moves: list[tuple[int, int, float]] = []
    saved = 0.0
    while len(moves) < batch:
        variance = np.abs(np.diag(covariance)) + 1e-300
        targets, savings = offers(fit.parameters, values, np.sqrt(variance))
        distance = targets - values[:, None]
        harm = distance**2 / (2 * variance[:, None])
        harm = np.where(abs(distance) < always_tried, np.minimum(harm, 0.9 * savings), harm)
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

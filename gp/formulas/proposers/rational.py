"""Polynomials and ratios of polynomials in one input, by linear algebra.

`y = P/Q` is linear in the coefficients once it is written `y*Q = P`. Dividing the weights by the
last `Q**2`, as Sanathanan and Koerner do, takes that fit to the true least squares.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.polynomial.polynomial import polyval

from evosearch.state import Turn
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.objective.losses import Floats
from gp.formulas.proposers.base import NEAR_A_LAW, Progress, Proposer
from gp.formulas.proposers.linear import solve
from gp.formulas.proposers.subproblems import Subproblem
from gp.formulas.proposers.symmetries import Symmetries

_HIGHEST_DEGREE, _HIGHEST_ALONE = 3, 6
"""Of a denominator and its numerator, and of a polynomial with no denominator."""

_ITERATIONS, _PROPOSED = 4, 3
_GENERATIONS = 1, 3, 7, 11
"""It depends on the weights alone, so it runs once under each of the first few."""

_EVERY, _ROWS_IF_JOINED = 8, 256
"""Near a law in several inputs, symmetries may join them into one. That is tried this often."""

_GRID = 256
"""Points at which a denominator must keep its sign."""


class RationalFunctions(Proposer):
    name = "rational-functions"

    def propose(self, progress: Progress, turn: Turn) -> list[Expression]:
        found = []
        wholes = self._in_one_input(progress, turn)
        for problem in (problem for whole in wholes for problem in whole.powers(1, 2, -2)):
            if rows := problem.posed():
                ranked = sorted(_fits(rows), key=lambda fit: fit[0])
                best = ranked[: _PROPOSED if problem.power == 1 else 1]
                found += [problem.restore(formula) for _, formula in best]
        return self.spelled(found)

    def _in_one_input(self, progress: Progress, turn: Turn) -> list[Subproblem]:
        """The problem, if it is due and has one input or can be brought to one by symmetries."""
        inputs = progress.closest.inputs() if len(self.sample.inputs) > 1 else [0]
        if len(inputs) == 1 and turn.generation in _GENERATIONS:
            return [Subproblem.whole(progress.rows, progress.closest, inputs)]
        is_due = turn.generation % _EVERY == _EVERY // 2 and progress.unexplained < NEAR_A_LAW
        if len(inputs) < 2 or not is_due:
            return []
        whole = Subproblem.whole(progress.rows.head(_ROWS_IF_JOINED), progress.closest, inputs)
        joined = Symmetries().apply(whole, self.simplifier(), turn.rng)
        if not (joined and len(joined.inputs) == 1):
            return []
        # Symmetries can't tell a ratio from its inverse, and one of them reads better.
        return [joined, replace(joined, inputs=(call("div", number(1), joined.inputs[0]),))]


def _fits(rows: Sample) -> Iterator[tuple[float, Expression]]:
    """A fit of each pair of degrees that has no pole among the rows, and its BIC."""
    x, evidence = rows.inputs[0], rows.evidence
    if not np.isfinite(x).all():
        return
    scale = float(abs(x).max()) or 1.0
    grid = np.linspace(x.min(), x.max(), _GRID) / scale
    scaled = replace(rows, inputs=rows.inputs / scale)
    for below in range(_HIGHEST_DEGREE + 1):
        for above in range(_HIGHEST_DEGREE + 1) if below else range(2, _HIGHEST_ALONE + 1):
            n_constants = above + below + 1
            if n_constants > evidence / 2:
                continue
            numerator, denominator = _coefficients(scaled, above, below)
            if abs(np.sign(polyval(grid, denominator)).sum()) == _GRID:
                formula = call("div", _horner(numerator, scale), _horner(denominator, scale))
                loss = rows.loss_of(rows.values_of(formula)) + 1e-28 * rows.baseline
                yield evidence * np.log(loss) + n_constants * np.log(evidence), formula


def _coefficients(rows: Sample, above: int, below: int) -> tuple[Floats, Floats]:
    """Of the numerator and the denominator, from the constant up. The denominator's is 1."""
    x, y, weights = rows.inputs[0], rows.y, rows.weights
    powers = x ** np.arange(max(above, below) + 1)[:, None]
    columns = np.vstack([powers[: above + 1], -y * powers[1 : below + 1]])
    for _ in range(_ITERATIONS if below else 1):
        found = solve(columns, y, weights)
        denominator = np.append(1.0, found[above + 1 :])
        weights = rows.weights / polyval(x, denominator) ** 2
    return found[: above + 1], denominator


def _horner(coefficients: Floats, scale: float) -> Expression:
    *lower, highest = map(number, coefficients / scale ** np.arange(len(coefficients)))
    for coefficient in reversed(lower):
        highest = call("add", call("mul", highest, variable(0)), coefficient)
    return highest

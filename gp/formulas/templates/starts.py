"""A global search for a form's constants, so that the user needs no starting values.

Dimensional analysis gives each constant a likely size. Many sets are drawn around those sizes, the
best descend, and later rounds draw one or two constants of the leaders afresh.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from evosearch.control.budget import Clock
from gp.formulas.expression.dimensions import dimension_equations
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.objective.losses import Floats
from gp.formulas.templates.descent import LeastSquares
from gp.numeric.primitives import Function

ROWS = 300
"""Enough to tell a form's local minima apart."""

_DRAWS_PER_CONSTANT, _MOST_DRAWS = 200, 800
_DESCENTS, _STEPS, _LEAST_GAIN = 24, 25, 1e-7
_LEADERS, _MOST_ROUNDS, _MOST_IDLE = 8, 24, 8
_SAME_LOSS, _PER_LOG_STEEPNESS = 1e-5, 100.0

_DECADES = 0.5, 1.0, 1.5, 4.0
"""A draw's spread around the likely size is one of these."""

_POSITIVE_SHARE, _ROW_SHARE = 0.7, 0.4
"""A constant with the dimension of a column is often a place in it, so rows give that share."""


class Starts:
    """`leaders` holds the best sets of constants so far, from the best down."""

    def __init__(self, problem: LeastSquares, rng: np.random.Generator) -> None:
        self.problem, self.rng, form = problem, rng, problem.form
        self.leaders, self.losses = np.empty((0, len(form.names))), np.empty(0)
        unbounded = np.isinf(form.low) & np.isinf(form.high)
        self._drawn = [k for k in range(len(form.names)) if not (k in form.linear and unbounded[k])]

    def search(self, clock: Clock, thorough: bool) -> None:
        """Go on until a round gains nothing, or if `thorough` two for each drawn constant."""
        idle, patience = 0, min(2 * len(self._drawn), _MOST_IDLE) if thorough else 1
        for _ in range(_MOST_ROUNDS):
            before = self.losses.min(initial=np.inf)
            self.add(self._promising())
            idle = 0 if self.losses.min(initial=np.inf) < before * (1 - _SAME_LOSS) else idle + 1
            if (idle >= patience and len(self.leaders)) or clock.expired or not self._drawn:
                break

    def add(self, starts: Floats) -> None:
        """Descend from these, and from the leaders, which may not have arrived yet."""
        found, losses = self.problem.descend(np.vstack([self.leaders, starts]), _STEPS, _LEAST_GAIN)
        found, losses = self._with_usual_signs(found, losses)
        kept: list[int] = []
        oddness = self._oddness(found)
        for index in np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()]:
            if not kept or losses[index] > losses[kept[-1]] * (1 + _SAME_LOSS):
                kept.append(index)
            elif oddness[index] < oddness[kept[-1]]:
                kept[-1] = index
        self.leaders, self.losses = found[kept[:_LEADERS]], losses[kept[:_LEADERS]]

    def _promising(self) -> Floats:
        form, rng = self.problem.form, self.rng
        count = min(_DRAWS_PER_CONSTANT * len(self._drawn), _MOST_DRAWS) + 1
        draws, families = self.draw(count), np.zeros(count, int)
        if len(self.leaders) and len(self._drawn) > 1:
            families[: 2 * count // 3] = 1 + rng.integers(len(self._drawn), size=2 * count // 3)
            parents = self.leaders[(len(self.leaders) * rng.random(count) ** 2).astype(int)]
            redrawn = rng.random(draws.shape) < 1 / len(self._drawn)
            redrawn[np.arange(count), np.take(self._drawn, families - 1)] = True
            draws = np.where(redrawn | (families == 0)[:, None], draws, parents)
        solved = self.problem.projected(draws)
        draws = np.where((solved >= form.low) & (solved <= form.high), solved, draws)
        order = np.argsort(self.problem.losses(draws), kind="stable")
        # Copies of a leader fit best at first, so each way of drawing gets its own places.
        share = max(_DESCENTS // (2 * max(families.max(), 1)), 1)
        chosen = [order[families[order] == 1 + k][:share] for k in range(families.max())]
        fresh = order[families[order] == 0][:_DESCENTS]
        return draws[np.concatenate([fresh, *chosen])]

    def draw(self, count: int) -> Floats:
        """Sets of constants around their likely sizes, and within their bounds."""
        rng, form, (exponents, factors) = self.rng, self.problem.form, self._dimensions
        shape, columns = (count, len(factors)), self._columns
        spans = np.where(np.ptp(columns, axis=1), np.ptp(columns, axis=1), self._sizes)
        scales = np.where(rng.random((*shape, 1)) < 0.5, self._sizes, spans)
        with np.errstate(all="ignore"):
            draws = np.prod(scales**exponents, axis=2) * factors
            draws *= 10 ** (rng.choice(_DECADES, shape) * rng.normal(size=shape))
            rows = abs(columns.T[rng.integers(columns.shape[1], size=shape)])
            rows += spans * rng.random((*shape, 1)) / columns.shape[1]
            by_row = (rng.random(shape) < _ROW_SHARE) & exponents.any(axis=1)
            draws = np.where(by_row, np.prod(rows**exponents, axis=2) * factors, draws)
            draws = np.nan_to_num(np.where(rng.random(shape) < _POSITIVE_SHARE, draws, -draws))
            inside = form.low + (form.high - form.low) * rng.random(shape)
            beside = np.where(np.isfinite(form.low), form.low + abs(draws), form.high - abs(draws))
        moved = np.where(np.isfinite(inside), inside, beside)
        return np.where((draws > form.low) & (draws < form.high), draws, moved)

    def _with_usual_signs(self, found: Floats, losses: Floats) -> tuple[Floats, Floats]:
        """Add the best with each negative constant made positive, since a width's sign is free."""
        form, best = self.problem.form, found[losses.argmin()]
        for k in np.flatnonzero(best < 0):
            flipped = best.copy()
            flipped[k] *= -1
            flipped = self.problem.projected(flipped[None]).clip(form.low, form.high)
            if (loss := self.problem.losses(flipped)[0]) <= losses.min() * (1 + _SAME_LOSS):
                found, losses, best = (
                    np.vstack([found, flipped]),
                    np.append(losses, loss),
                    flipped[0],
                )
        return found, losses

    def _oddness(self, found: Floats) -> Floats:
        """Of equal fits, prefer a gentle curve, and so no alias, and small positive constants."""
        exponents, factors = self._dimensions
        steepness = self.problem.form.steepness(found, self.problem.inputs)
        with np.errstate(all="ignore"):
            likely = np.prod(self._sizes**exponents, axis=1) * factors
            oddness = np.sum((found < 0) + abs(np.arcsinh(found / likely)), axis=1)
            return oddness + _PER_LOG_STEEPNESS * np.log(steepness + 1e-300)

    @cached_property
    def _columns(self) -> Floats:
        return np.nan_to_num(np.vstack([self.problem.inputs, self.problem.y]))

    @cached_property
    def _sizes(self) -> Floats:
        sizes = abs(self._columns).mean(axis=1)
        return np.where(sizes > 0, sizes, 1.0)

    @cached_property
    def _dimensions(self) -> tuple[Floats, Floats]:
        """Each constant as a product of powers of the columns, times a factor.

        Each column is a dimension of its own. The last axis is the logarithm of a plain number.
        """
        form = self.problem.form
        n_inputs, n_constants = form.n_inputs, len(form.names)
        axes = np.eye(n_inputs + n_constants + 2)

        def of_leaf(leaf: Expression) -> Floats:
            if leaf.index is not None:
                return axes[leaf.index]
            return axes[-1] * np.log(abs(leaf.value or 1.0))

        formula = form.expression.fold(number, variable, _without_free_exponent(n_inputs))
        equations = dimension_equations(formula, of_leaf, axes[-2])
        unknown = np.arange(n_inputs, n_inputs + n_constants)
        known = np.delete(equations, unknown, axis=1)
        solution = np.linalg.lstsq(equations[:, unknown], -known, rcond=None)[0].round(6)
        return solution[:, :-1].astype(np.float64), np.exp(solution[:, -1])


def _without_free_exponent(n_inputs: int) -> Callable[..., Expression]:
    """Takes an exponent that is a constant for 1, so that `K` in `K**n + x**n` is sized as `x`."""

    def on_call(function: Function, *arguments: Expression) -> Expression:
        if function.name == "pow" and min(arguments[1].inputs(), default=-1) >= n_inputs:
            return arguments[0]
        return call(function, *arguments)

    return on_call

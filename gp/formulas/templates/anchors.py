"""Points that a curve must pass through."""

from dataclasses import dataclass, replace

import numpy as np

from gp.formulas.expression.tree import Expression
from gp.formulas.objective.losses import Floats
from gp.formulas.templates.descent import LeastSquares

_WEIGHT, _ROUNDS = 1e4, 6
"""A point weighs so many times as much as all the rows. Its miss falls as much in each round."""


@dataclass(frozen=True)
class Anchors:
    """`inputs` has a row for each input. A miss of under `tolerance` counts as none."""

    inputs: Floats
    y: Floats
    tolerance: float

    def are_met_by(self, formula: Expression) -> bool:
        misses = formula.evaluate(self.inputs.__getitem__) - self.y
        return bool((abs(misses) <= self.tolerance).all())

    def added_to(self, problem: LeastSquares) -> LeastSquares:
        """The problem with the points as heavy rows."""
        roots = np.full(len(self.y), np.sqrt(_WEIGHT * np.sum(problem.roots**2)))
        return LeastSquares(
            problem.form,
            np.hstack([problem.inputs, self.inputs]),
            np.append(problem.y, self.y),
            np.append(problem.roots, roots),
        )

    def descend(self, problem: LeastSquares, start: Floats, steps: int, gain: float) -> Floats:
        """By the augmented Lagrangian method: each round aims as far beyond as the last missed."""
        heavy, constants = self.added_to(problem), start
        for _ in range(_ROUNDS):
            constants = heavy.descend(constants, steps, gain)[0]
            misses = self.y - problem.form.values(constants, self.inputs)[0]
            if not (abs(misses) > self.tolerance / _WEIGHT).any():
                break
            heavy = replace(heavy, y=heavy.y + np.append(0 * problem.y, misses))
        return constants

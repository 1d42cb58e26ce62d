"""Weighted linear least squares on the values of some terms, as the proposers use it."""

from collections.abc import Sequence

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, linear_sum
from gp.formulas.objective.losses import Floats


def solve(columns: Floats, target: Floats, weights: Floats) -> Floats:
    """The coefficient of each row of `columns`. They are NaN if any value is not finite."""
    roots = np.sqrt(weights / weights.max())
    design = columns * roots
    sizes = abs(design).max(axis=1) + 1e-300
    if not (np.isfinite(sizes).all() and np.isfinite(target * roots).all()):
        return np.full(len(columns), np.nan)
    return np.linalg.lstsq(design.T / sizes, target * roots)[0] / sizes


def best_sum(terms: Sequence[Expression], rows: Sample) -> Expression:
    """The terms with their best coefficients, and an intercept."""
    columns = np.array([np.ones(len(rows)), *map(rows.values_of, terms)])
    intercept, *coefficients = np.nan_to_num(solve(columns, rows.y, rows.weights))
    return linear_sum(coefficients, terms, intercept)

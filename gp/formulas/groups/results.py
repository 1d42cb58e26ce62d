"""From a fit to groups to a formula with tables of constants, and back."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from evosearch.learning.columns import Category
from gp.formulas.data.features import Feature, index_among
from gp.formulas.expression.tree import Expression, number, variable
from gp.formulas.finishing.uncertainty import GroupEstimate
from gp.formulas.groups.solving import Flags, GroupedSquares
from gp.formulas.objective.losses import Floats
from gp.formulas.templates.form import Form

_MOST_MOVE = 0.03
"""Rounding moves a constant by this share of the error that it has if the others are known."""


def rounded_table(problem: GroupedSquares, table: Floats, shared: Flags) -> Floats:
    """`problem`'s roots are the inverses of the rows' standard errors."""
    curvature = np.einsum("gkk->gk", problem.normal_equations(table)[0])
    curvature = np.where(shared, curvature.sum(axis=0), curvature)
    with np.errstate(all="ignore"):
        steps = 2 * _MOST_MOVE / np.sqrt(curvature) / abs(table)
        digits = np.nan_to_num(np.ceil(1 - np.log10(steps)), nan=1).clip(1, 17).astype(int)
    short = [float(f"{value:.{n}g}") for value, n in zip(table.flat, digits.flat, strict=True)]
    return np.reshape(short, table.shape).clip(problem.form.low, problem.form.high)


def with_tables(
    form: Form,
    shown: Floats,
    shared: Flags,
    column: int,
    labels: Sequence[Category],
    inputs: list[Any],
) -> Expression:
    """The formula, in which each constant that varies is a new one among the `inputs`."""
    groups = tuple((label,) for label in labels)
    parts: dict[int, Expression] = {}
    for k, values in enumerate(shown.T):
        table = Feature(column, "effect", None, "", groups, tuple(values.tolist()), exhaustive=True)
        part = number(values[0]) if shared[k] else variable(index_among(inputs, table))
        parts |= dict.fromkeys(form.places[k], part)
    return form.expression.replacing(parts)


def estimate_of(form: Form, table: Floats, shared: Flags, roots: Floats) -> GroupEstimate:
    """If nothing varies, one row says all, and no group is named."""
    rows = slice(1 if shared.all() else None)
    spare = (name for n in range(1, 2 * len(shared) + 1) if (name := f"c{n}") not in form.names)
    return GroupEstimate(
        names=[name or next(spare) for name in form.names],
        places=form.places,
        shared=shared.tolist(),
        values=table[rows].tolist(),
        roots=np.nan_to_num(roots[rows]).tolist(),
    )


def form_of(formula: Expression, estimate: GroupEstimate, n_inputs: int) -> Form:
    unknowns = {at: variable(n_inputs + k) for k, own in enumerate(estimate.places) for at in own}
    widest = np.full(len(estimate.names), math.inf)
    return Form(formula.replacing(unknowns), n_inputs, tuple(estimate.names), -widest, widest)

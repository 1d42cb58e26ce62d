"""Searching for one part of the closest formula, with the rest held as it is."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.tree import Expression, variable
from gp.formulas.proposers.subproblems import HOLE, Reformulation, Subproblem

_FROM_ITS_OWN_INPUTS = 0.7
"""The chance that the new part may use only the inputs that the old one did."""

_NUMBER_ODDS = 0.5
"""A number is cut out as often as a part with half a node to spare."""

_FLAT = 1e-3
"""A row whose slope is under this share of the median says nothing of the part."""


class Parts(Reformulation):
    name = "parts"
    chance = 0.35

    def apply(
        self, problem: Subproblem, simplifier: Simplifier, rng: np.random.Generator
    ) -> Subproblem:
        formula = simplifier.simplify(problem.estimate)
        odds = np.array(list(_odds_of_cuts(formula, None))) + 1e-9
        place = int(rng.choice(len(odds), p=odds / odds.sum()))
        part, inputs = list(formula.walk())[place], problem.inputs
        if 0 < len(part.inputs()) <= len(inputs) and rng.random() < _FROM_ITS_OWN_INPUTS:
            inputs = tuple(map(variable, part.inputs()))
        rows = _rows_for_part(problem.rows, formula, place, part)
        return Subproblem(rows, part, inputs, frame=formula.replacing({place: variable(HOLE)}))


def _rows_for_part(rows: Sample, formula: Expression, place: int, part: Expression) -> Sample:
    """What the part should be on each row, by one Newton step."""
    slopes = formula.gradient(rows.inputs.__getitem__, [place])[0] + np.zeros(len(rows))
    felt = abs(slopes) > _FLAT * np.median(abs(slopes))
    steps = np.where(felt, (rows.y - rows.values_of(formula)) / slopes, 0.0)
    return replace(rows, y=rows.values_of(part) + steps, weights=rows.weights * slopes**2)


def _odds_of_cuts(node: Expression, above: list[int] | None) -> Iterator[float]:
    """Cut out a long part that has fewer inputs than its parent, or else a number."""
    inputs = node.inputs()
    if not inputs:
        yield _NUMBER_ODDS
    else:
        yield 0.0 if above in (None, inputs) else max(node.size - 2 * len(inputs), 0)
    for argument in node.arguments:
        yield from _odds_of_cuts(argument, inputs)

"""Keeping an exponential from running away along a column's long tail."""

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.effects.safeguards import NEARLY_EXACT, fewest_rows
from gp.formulas.expression.tree import Expression, call, number, variable

_LONG_TAIL = 3.5
"""A long tail ends so many interquartile ranges beyond the median."""

_RUNAWAY = 0.7
"""An exponent runs away if it gains this much as a column goes one range beyond its end.
That is more than doubling, which is what a straight line would do."""


def capped(formula: Expression, sample: Sample) -> Expression:
    """The formula, with such a column held at the last value that has a handful of rows beyond."""
    exponentials = {at: node for at, node in enumerate(formula.walk()) if node.name == "exp"}
    if not (sample.everyday and exponentials):
        return formula
    if sample.loss_of(sample.values_of(formula)) < NEARLY_EXACT * sample.baseline:
        return formula
    return formula.replacing(
        {at: call("exp", _tamed(node.arguments[0], sample)) for at, node in exponentials.items()}
    )


def _tamed(exponent: Expression, sample: Sample) -> Expression:
    caps = {}
    for index in set(exponent.inputs()) - sample.derived.keys():
        values, end = sample.inputs[index], sample.high[index]
        low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
        if not 0 < _LONG_TAIL * (high - low) < end - middle:
            continue
        at_end, beyond = (
            sample.values_of(_with(exponent, {index: number(value)}))
            for value in (end, 2 * end - sample.low[index])
        )
        if np.median(beyond - at_end) > _RUNAWAY:
            cap = np.sort(values)[-1 - int(fewest_rows(sample))]
            caps[index] = call("min", variable(index), number(cap))
    return _with(exponent, caps)


def _with(formula: Expression, parts: dict[int, Expression]) -> Expression:
    return formula.substitute(lambda index: parts.get(index, variable(index)))

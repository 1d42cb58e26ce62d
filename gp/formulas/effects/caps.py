"""Caps on the parts of a formula that would run away, or fail, beyond the training rows."""

from collections.abc import Collection

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.effects.safeguards import fewest_rows, is_nearly_exact, may_fail
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.numeric.primitives import Function

_LONG_TAIL, _LOPSIDED = 3.5, 2.0
"""A long tail ends so many interquartile ranges from the median, or so many times as far as the
other end."""

_RUNAWAY = 0.7
"""An exponent runs away if it gains this much as a column goes one range beyond its end.
That is more than doubling, which is what a straight line would do."""

_NEED_ONE_SIGN = {"log": 0, "log10": 0, "sqrt": 0, "pow": 0, "div": 1}
"""Functions that fail where one of their arguments reaches 0, and which argument that is."""


def capped(formula: Expression, sample: Sample, names: Collection[str]) -> Expression:
    """The formula, with each such part held at the last value that has a handful of rows beyond."""

    def on_call(function: Function, *arguments: Expression) -> Expression:
        parts, node = list(arguments), call(function, *arguments)
        if function.name == "exp":
            parts[0] = _tamed(parts[0], sample)
        elif (place := _NEED_ONE_SIGN.get(function.name)) is not None and may_fail(node, sample):
            parts[place] = _kept_from_zero(parts[place], sample)
        return call(function, *parts)

    if not (sample.everyday and "min" in names and "max" in names):
        return formula
    return formula if is_nearly_exact(formula, sample) else formula.fold(number, variable, on_call)


def _kept_from_zero(part: Expression, sample: Sample) -> Expression:
    values, handful = np.sort(sample.values_of(part)), int(fewest_rows(sample))
    if values[0] >= 0 and values[handful] > 0 and part.inputs():
        return call("max", part, number(values[handful]))
    if values[-1] < 0 and part.inputs():
        return call("min", part, number(values[-1 - handful]))
    return part


def _tamed(exponent: Expression, sample: Sample) -> Expression:
    caps = {}
    for index in set(exponent.inputs()) - sample.derived.keys():
        values, end = sample.inputs[index], sample.high[index]
        low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
        is_lopsided = end - middle > _LOPSIDED * (middle - sample.low[index])
        if not (low < high and (is_lopsided or end - middle > _LONG_TAIL * (high - low))):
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

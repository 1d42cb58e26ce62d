"""Fewer inputs, from AI Feynman's symmetries in the slopes of a formula that nearly fits.

A close fit has the law's slopes even when its form is wrong. If the slopes by `a` and `b` cancel,
only `a - b` matters. If `a` times its slope is twice the value, `a**2` is a factor of the law.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.objective.losses import Floats
from gp.formulas.proposers.subproblems import Reformulation, Subproblem
from gp.numeric.forward_selection import ForwardSelection

_ROWS, _MOST_INPUTS = 96, 12
_TOLERANCES, _JITTER = (0.02, 0.3), 0.3
"""Each attempt allows its own misfit, and ranks the symmetries with its own errors."""

_MOST_TIES, _HIGHEST_POWER = 4, 8
_PER_TIE = 1.5
"""A relation that ties in one more input must hold this many times better."""


class _Input(NamedTuple):
    """An input, its values, and the slope by it with the others held still."""

    formula: Expression
    values: Floats
    slopes: Floats


class _Reduction(NamedTuple):
    """One input fewer. `misfit` is the share of that input's slopes which goes against it."""

    misfit: float
    inputs: list[_Input]
    factor: Expression = number(1)


class Symmetries(Reformulation):
    """Joins and drops inputs by the symmetries that the estimate nearly has, to a random degree."""

    name = "symmetries"
    chance = 0.7

    def apply(
        self, problem: Subproblem, simplifier: Simplifier, rng: np.random.Generator
    ) -> Subproblem | None:
        formula, sample = problem.estimate, problem.rows
        if not 0 < len(formula.inputs()) <= _MOST_INPUTS:
            return None
        with np.errstate(all="ignore"):
            output, inputs = _slopes(formula, sample.head(_ROWS))
            tolerance, factor = math.exp(rng.uniform(*np.log(_TOLERANCES))), number(1)
            while inputs:
                options = [*_sums(inputs), *_scalings(inputs, output)]
                best = min(
                    options, key=lambda o: o.misfit * rng.lognormal(0, _JITTER), default=None
                )
                if not (best and best.misfit < tolerance):
                    break
                inputs, factor = best.inputs, call("mul", factor, best.factor)
        if not 0 < len(inputs) < len(sample.inputs):
            return None
        return replace(problem, inputs=tuple(one.formula for one in inputs), factor=factor)


def _slopes(formula: Expression, rows: Sample) -> tuple[Floats, list[_Input]]:
    """The formula's values and its slopes, with the rows of huge values scaled down."""
    leaves = {at: node.index for at, node in enumerate(formula.walk()) if node.index is not None}
    output, slopes = (
        rows.values_of(formula),
        {index: np.zeros(len(rows)) for index in formula.inputs()},
    )
    for index, slope in zip(
        leaves.values(), formula.gradient(rows.inputs.__getitem__, list(leaves)), strict=True
    ):
        slopes[index] += slope
    level = abs(output) + np.median(abs(output))
    inputs = [_Input(variable(i), rows.inputs[i], own / level) for i, own in slopes.items()]
    return output / level, inputs if np.isfinite(output / level).all() else []


def _misfit(wanted: Floats, got: Floats) -> float:
    errors = wanted - got
    return math.sqrt((errors @ errors + 1e-300) / (wanted @ wanted + 1e-300))


def _sums(inputs: list[_Input]) -> Iterator[_Reduction]:
    """Pairs that act only through a sum or difference, of themselves or of their squares."""
    squared = [
        _Input(call("square", one.formula), one.values**2, one.slopes / (2 * one.values))
        for one in inputs
    ]
    for first, second in combinations(range(len(inputs)), 2):
        others = [one for index, one in enumerate(inputs) if index not in (first, second)]
        for forms in (inputs, squared):
            a, b = forms[first], forms[second]
            # Compared as changes in the inputs, since a square's slope is wild near 0.
            own = (
                np.ones(1) if forms is inputs else abs(inputs[first].values * inputs[second].values)
            )
            sign = math.copysign(1, (a.slopes * own) @ (b.slopes * own))
            misfit = _misfit(a.slopes * own, sign * b.slopes * own)
            if misfit < 1:
                if sign < 0 and a.values.sum() < b.values.sum():
                    a, b = b, a
                joined = call("add" if sign > 0 else "sub", a.formula, b.formula)
                both = _Input(joined, a.values + sign * b.values, (a.slopes + sign * b.slopes) / 2)
                yield _Reduction(misfit, [*others, both])


def _scalings(inputs: list[_Input], output: Floats) -> Iterator[_Reduction]:
    """Inputs whose effect is that of scaling other inputs and the output by powers of them."""
    effects = np.array([*(one.values * one.slopes for one in inputs), output])
    for index, one in enumerate(inputs):
        if one.values.min() <= 0:
            continue
        misfit, powers = min(_simple_mixes(effects, index), key=lambda mix: mix[0])
        if misfit < 1:
            times = partial(_times_power, one)
            pairs = enumerate(zip(inputs, powers, strict=False))
            others = [times(other, power) for at, (other, power) in pairs if at != index]
            yield _Reduction(misfit, others, call("pow", one.formula, number(powers[-1])))


def _simple_mixes(effects: Floats, index: int) -> Iterator[tuple[float, Floats]]:
    """Ever longer mixes of the other rows, in halves, that come near to row `index`."""
    selection = ForwardSelection(effects, effects[[index]])
    yield 1.0, np.zeros(len(effects))
    for count in range(min(_MOST_TIES, len(effects) - 1)):
        gains = selection.gains()
        gains[index] = 0
        if not gains.max() > 0:
            return
        selection.add(int(gains.argmax()))
        chosen, powers = effects[selection.chosen], np.zeros(len(effects))
        powers[selection.chosen] = np.linalg.solve(chosen @ chosen.T, chosen @ effects[index])
        powers = np.round(2 * powers) / 2
        if abs(powers).max() <= _HIGHEST_POWER:
            yield _misfit(effects[index], powers @ effects) * _PER_TIE**count, powers


def _times_power(base: _Input, other: _Input, power: float) -> _Input:
    if not power:
        return other
    formula = call("mul", other.formula, call("pow", base.formula, number(power)))
    return _Input(formula, other.values * base.values**power, other.slopes / base.values**power)

"""Fewer inputs for the search, from symmetries in the slopes of a formula that nearly fits.

A close fit has the law's slopes even when its form is wrong. If the slopes by `a` and `b` cancel,
only `a - b` matters. If `a` times its slope is twice the value, `a**2` is a factor of the law.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gp.formulas.data.sample import Floats, Sample
from gp.formulas.expression.tree import Expression, call, number, variable
from gp.formulas.proposers.views import View

_ROWS, _MOST_INPUTS, _MOST_TIES = 96, 12, 4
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


def reduced_view(formula: Expression, sample: Sample, rng: np.random.Generator) -> View | None:
    """Join and drop inputs by the symmetries that `formula` nearly has. How nearly is random."""
    used, rows = formula.inputs(), sample.head(_ROWS).inputs
    if not 0 < len(used) <= _MOST_INPUTS:
        return None
    with np.errstate(all="ignore"):
        output, inputs = _slopes(formula, rows, sample.high - sample.low)
        if not np.isfinite([one.slopes for one in inputs]).all():
            return None
        tolerance, factor = math.exp(rng.uniform(math.log(0.02), math.log(0.3))), number(1)
        while inputs:
            options = [*_sums(inputs), *_scalings(inputs, output)]
            best = min(options, key=lambda o: o.misfit * rng.lognormal(0, 0.3), default=None)
            if not (best and best.misfit < tolerance):
                break
            inputs, factor = best.inputs, call("mul", factor, best.factor)
    if not 0 < len(inputs) < len(rows):
        return None
    return View(tuple(one.formula for one in inputs), factor)


def _slopes(formula: Expression, rows: Floats, spans: Floats) -> tuple[Floats, list[_Input]]:
    """The formula's values and its slopes, with the rows of huge values scaled down."""
    used = formula.inputs()
    nudges = np.multiply.outer([1e-5, -1e-5], np.diag(spans[used]))
    ahead, behind = formula.evaluate(lambda i: rows[i] + nudges[:, used.index(i), :, None])
    output = (ahead[0] + behind[0]) / 2
    level = abs(output) + np.median(abs(output))
    slopes = (ahead - behind) / (2e-5 * spans[used, None] * level)
    inputs = [_Input(variable(i), rows[i], own) for i, own in zip(used, slopes, strict=True)]
    return output / level, inputs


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
    products = effects @ effects.T
    left, chosen = products.copy(), []
    yield 1.0, np.zeros(len(effects))
    for count in range(min(_MOST_TIES, len(effects) - 1)):
        usable = np.diag(left) > 1e-9 * np.diag(products)
        usable[index] = False
        if not usable.any():
            return
        pick = int(np.where(usable, left[index] ** 2 / np.diag(left), -1).argmax())
        chosen.append(pick)
        left = left - np.outer(left[pick], left[pick]) / left[pick, pick]
        powers = np.zeros(len(effects))
        powers[chosen] = np.linalg.solve(products[np.ix_(chosen, chosen)], products[index, chosen])
        powers = np.round(2 * powers) / 2
        if abs(powers).max() <= 8:
            yield _misfit(effects[index], powers @ effects) * _PER_TIE**count, powers


def _times_power(base: _Input, other: _Input, power: float) -> _Input:
    if not power:
        return other
    formula = call("mul", other.formula, call("pow", base.formula, number(power)))
    return _Input(formula, other.values * base.values**power, other.slopes / base.values**power)

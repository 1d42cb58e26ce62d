"""Finishing one formula in float64: simplify it, fit its constants fully, and round them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.formulas.data.rescaling import Units
from gp.formulas.data.sample import Floats, Sample
from gp.formulas.expression import numerals
from gp.formulas.expression.poles import reach_of
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.spelling import Speller, reading_cost
from gp.formulas.expression.tree import (
    Expression,
    call,
    from_tree,
    number,
    to_population,
    tree_at,
    variable,
)
from gp.formulas.finishing.rounding import Offers, snap
from gp.formulas.objective.criterion import PER_NODE, Criterion, formula_nats, wildness_nats
from gp.formulas.search.fitter import MARGIN, Fitter
from gp.language import Language
from gp.numeric.primitives import Function

_DIGITS = np.arange(1, 16)
_PER_DIGIT = 0.1
_LAW = 0.01
"""A formula that leaves less than this share of the loss may have numerals for constants."""
_MOST_RESPELLED = 50
"""Nodes. A longer formula would be slow to respell, and no pleasure to read anyway."""
_NEAR_POLE = 8.0
"""Nats for a pole that is outside the inputs' ranges, but within their margin."""


class Polished(NamedTuple):
    """A formula over the sample's inputs as the table has them, its loss by row, and its nats."""

    formula: Expression
    losses: Floats
    nats: float
    exact: bool


class Polisher:
    """Takes formulas in the search's units to finished ones in the table's."""

    def __init__(self, language: Language, sample: Sample, units: Units, room: int) -> None:
        # Shifts stay in place to the end: without them the constants are too alike to fit.
        self._scales, self._shifts = units.scales_alone(), units.shifts_alone()
        self._original, self._names = sample, set(language.pset.mapping)
        self.sample = self._shifts.apply(sample)
        self._positive = np.flatnonzero(self.sample.low > 0).tolist()
        self._fitter = Fitter(language, self.sample, np.float64, room)
        self.evidence = sample.evidence()
        self.criterion = Criterion.of(sample, self.evidence, _precision(sample.y))
        self._observations = max(self.evidence, len(sample))
        self._constant_loss = sample.loss_of(sample.best_constant())
        self._exact = max(self.criterion.floor, Criterion.of(self.sample, 1, 1e-9).floor)

    def constant(self) -> Polished:
        """The best formula of one node. It needs no compiled code."""
        sample = self._original
        value = sample.best_constant()
        allowed = self.criterion.length(sample.loss_of(value)) + _PER_DIGIT
        rounded = [float(f"{value:.{digits}g}") for digits in range(1, 18)]
        value = next(c for c in rounded if self.criterion.length(sample.loss_of(c)) <= allowed)
        formula, exact = number(value), not np.ptp(sample.y)
        return Polished(formula, sample.shares_of_loss(value), formula_nats(formula, 1), exact)

    def polish(self, found: Expression) -> Polished | None:
        """The finished formula, or None if it is inexact and may be undefined within the ranges."""
        simplifier = Simplifier(self._names, self._positive)
        formula = simplifier.simplify(
            self._scales.to_table(found).fold(number, variable, self._call)
        )
        if formula.size > self._fitter.room:
            return None
        for _ in range(4):
            snapped = self._snapped(formula)
            formula = simplifier.simplify(snapped).fold(_tidy_number, variable, call)
            if formula.size >= snapped.size:
                formula = formula if _digits(formula) <= _digits(snapped) else snapped
                break
        usual = simplifier.spelled_as_usual(formula)
        if usual != formula and usual.size <= self._fitter.room:
            formula = simplifier.simplify(self._snapped(usual)).fold(_tidy_number, variable, call)
        polished = self._judged(formula)
        if polished and polished.exact:
            # Constants that offset each other can rest anywhere, and are often a hair from whole.
            plainer = self._judged(simplifier.simplify(formula.fold(_nearly_whole, variable, call)))
            return plainer if plainer and plainer.exact else polished
        return polished

    def respelled(self, law: Polished) -> Polished:
        """An exact formula in its most readable form that is still exact."""
        if law.formula.size > _MOST_RESPELLED or self._shifts.shifts.any():
            return law
        speller = Speller(self._names, self._positive)
        formula = speller.simplify(law.formula)
        if formula == law.formula or formula.size > self._fitter.room:
            return law
        plainer = self._judged(speller.simplify(self._snapped(formula)))
        if plainer and plainer.exact and reading_cost(plainer.formula) < reading_cost(law.formula):
            return plainer
        return law

    def release(self) -> None:
        """Free the kernels' copy of the sample, which is made again if needed."""
        self._fitter = self._fitter.on(self.sample)

    def _call(self, function: Function, *arguments: Expression) -> Expression:
        """The call, or for a `min` or `max` that one side wins on nearly every row, that side.

        A bend that rests on a row or two can be of any steepness beyond them.
        """
        formula, sample = call(function, *arguments), self.sample
        for side in arguments if function.name in ("min", "max") else ():
            values = (one.evaluate(sample.inputs.__getitem__) for one in (side, formula))
            lost = np.sum(sample.weights * np.not_equal(*values))
            if lost <= min(2, len(sample) // 30) * sample.weights.min():
                return side
        return formula

    def _snapped(self, formula: Expression) -> Expression:
        language = self._fitter.language
        tree = tree_at(to_population([formula], language), 0)
        frozen = np.zeros(tree.values.shape, bool)
        # Among noise, a value near 1/π is chance.
        loss = self.sample.loss_of(formula.evaluate(self.sample.inputs.__getitem__))
        offers = _offers(formula, is_law=loss < _LAW * self._constant_loss)
        snap(self._fitter, self.criterion, tree, frozen, offers)
        return from_tree(tree, language)

    def _judged(self, shifted: Expression) -> Polished | None:
        formula, sample = self._shifts.to_table(shifted), self._original
        losses = sample.shares_of_loss(formula.evaluate(sample.inputs.__getitem__))
        if not math.isfinite(loss := losses.sum()):
            return None
        constants = sum(node.value is not None for node in shifted.walk())
        nats = formula_nats(shifted, len(sample.inputs))
        # With as many numbers as rows, any formula is exact.
        if loss <= self._exact and (2 * constants < self._observations or not shifted.inputs()):
            return Polished(formula, losses, nats, True)
        reach = reach_of(shifted, *self.sample.widened(MARGIN))
        if math.isinf(reach):
            reach, nats = reach_of(shifted, self.sample.low, self.sample.high), nats + _NEAR_POLE
        if math.isinf(reach) or 2 * constants > self._observations + 2:
            return None
        return Polished(formula, losses, nats + float(wildness_nats(reach, sample)), False)


def _precision(y: Floats) -> float:
    """The target's rounding error as a share: float32's, if it fills just that type's digits."""
    digits = np.frexp(y[y % 1 != 0])[0] * 2**24
    single = len(digits) >= 10 and not (digits % 1).any() and (digits % 2).mean() > 0.2
    return 6e-8 if single else 3e-15


def _tidy_number(value: float) -> Expression:
    return number(numerals.tidy(value))


def _nearly_whole(value: float) -> Expression:
    return number(round(value) if abs(value - round(value)) < 1e-5 else value)


def _digits(formula: Expression) -> int:
    values = (abs(node.value) for node in formula.walk() if node.value)
    return sum(len(repr(value)) for value in values if value not in numerals.NUMERALS)


def _offers(formula: Expression, is_law: bool) -> Offers:
    """Offer each constant 0, 1, the numerals beside it, and itself to each number of digits."""
    nodes = list(formula.walk())
    vanishes_at_one = np.zeros(len(nodes), bool)
    for index, node in enumerate(nodes):
        if node.name in ("mul", "div", "pow"):
            vanishes_at_one[index + 1] |= node.name == "mul"
            vanishes_at_one[index + 1 + node.arguments[0].size] = True
    rounding = _PER_DIGIT * (16 - _DIGITS)
    whole_node = rounding[0] + 3 * PER_NODE

    def offers(
        parameters: NDArray[np.int32], values: Floats, spread: Floats
    ) -> tuple[Floats, Floats]:
        size, sign = abs(values)[:, None], np.copysign(1.0, values)[:, None]
        place = 10.0 ** (np.floor(np.log10(size)) + 1 - _DIGITS)
        above = np.searchsorted(numerals.VALUES, size)
        beside = np.clip(above + np.arange(-3, 3), 0, len(numerals.VALUES) - 1)
        # A numeral counts only if it would be a surprise for so precise a value to be near one.
        support = np.log(size / spread[:, None]) - numerals.SURPRISES[beside]
        # Only redundant constants are vague, so the smallest of them becomes the 1.
        one = (whole_node - 0.01 * np.log(size).clip(-9, 9)) * vanishes_at_one[parameters[:, :1]]
        targets = (
            0 * sign,
            sign,
            sign * numerals.VALUES[beside],
            np.round(values[:, None] / place) * place,
        )
        savings = (
            np.full_like(size, whole_node + PER_NODE),
            one,
            np.where(
                is_law & (support > 0), rounding[0] + np.minimum(support, 2 + 0.05 * support), 0.0
            ),
            np.broadcast_to(rounding, place.shape),
        )
        return np.hstack(targets), np.hstack(savings)

    return offers

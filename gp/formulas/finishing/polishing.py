"""Polishing one formula in float64: simplify it, fit it fully, and drop what it doesn't need."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, partial

import numpy as np

from gp.formulas.data.rescaling import Rescaling
from gp.formulas.data.sample import Sample
from gp.formulas.expression import numerals
from gp.formulas.expression.conventions import Conventions
from gp.formulas.expression.simplifying import Simplifier
from gp.formulas.expression.spelling import Speller, reading_cost
from gp.formulas.expression.tree import Expression, call, from_tree, number, to_tree, variable
from gp.formulas.finishing import exactness
from gp.formulas.finishing.offers import offers_for_a_law, offers_for_noise, offers_for_redundancy
from gp.formulas.finishing.snapping import Offers, snap
from gp.formulas.objective.complexity import Complexity
from gp.formulas.objective.criterion import Criterion
from gp.formulas.objective.fitter import Fitter
from gp.formulas.objective.likelihood import Assessment, Likelihood
from gp.formulas.objective.noise import NoiseModel
from gp.formulas.objective.strays import may_have_strays
from gp.language import Language
from gp.numeric.primitives import Function

_MOST_ROUNDS = 4
"""Of snapping and simplifying. Each can open the way for the other."""

_MOST_RESPELLED = 50
"""Nodes. A longer formula would be slow to respell, and no pleasure to read anyway."""

_NEARLY_WHOLE = 1e-5
_ROWS_FOR_A_BEND, _MOST_ROWS_IGNORED = 30, 2
"""A `min` or `max` is dropped if one side wins on all but one row in 30, and all but two rows."""


class Polisher:
    """Works in the table's units, but with any offset columns still shifted.

    Without those shifts the constants would be too alike to fit.
    """

    def __init__(
        self,
        language: Language,
        sample: Sample,
        rescaling: Rescaling,
        room: int,
        noise_models: Sequence[NoiseModel],
        allows_strays: bool,
    ) -> None:
        self.language, self.original = language, sample
        self.shifts, self._scales = rescaling.shifts_alone(), rescaling.scales_alone()
        self.names = set(language.pset.mapping)
        self.likelihood = Likelihood(
            fitter=Fitter(language, self.shifts.apply(sample), np.float64, room),
            y=sample.y,
            precision=exactness.precision_of(sample.y),
            complexity=Complexity(language, sample.derived, sample.everyday),
            noise_models=noise_models,
            allows_strays=allows_strays and may_have_strays(sample.y),
        )

    @property
    def sample(self) -> Sample:
        return self.likelihood.sample

    def from_search(self, formula: Expression) -> Expression:
        return self._scales.to_table(formula)

    def to_search(self, formula: Expression) -> Expression:
        scaled = self._scales.to_search(formula)
        return self.simplifier().simplify(scaled) if scaled != formula else formula

    def simplifier(self) -> Simplifier:
        return Simplifier(self.names, self.sample.positive_inputs)

    def conventions(self) -> Conventions:
        return Conventions(self.names, self.sample.low, self.sample.high)

    def simplified(self, formula: Expression) -> Expression:
        return self.simplifier().simplify(formula.fold(number, variable, self._without_idle_bend))

    def has_room_for(self, formula: Expression) -> bool:
        return formula.size <= self.likelihood.fitter.room

    def weighted_by_importance(self) -> "Polisher":
        other = copy(self)
        other.likelihood = self.likelihood.on(self.sample.weighted_by_importance())
        return other

    def plain_loss(self, found: Expression, n_rows: int) -> float:
        """The user's own loss, on the first rows, of a formula in the search's units."""
        rows = self.sample.head(n_rows)
        fitted = rows.values_of(self.from_search(found))
        return rows.loss.as_reported().mean(rows.y, fitted, rows.weights)

    def polish(self, fit: Assessment) -> Assessment:
        """The formula without the terms and digits that the noise doesn't support."""
        sample = self.sample
        tempering = sample.evidence / sample.tempered_evidence
        offers = partial(offers_for_noise, tempering=tempering)
        return self._reassessed(fit, offers)

    def without_redundancy(self, fit: Assessment) -> Assessment:
        return self._reassessed(fit, offers_for_redundancy)

    def exact(self, formula: Expression) -> Expression | None:
        """The formula as an exact law with plain constants, if it can be made one."""
        if not (self.sample.loss.has_scale and self.has_room_for(formula)):
            return None
        law = self._snapped(formula, self._law_fitter, self._law_criterion, offers_for_a_law)
        if not self.is_exact(law):
            return None
        # Constants that offset each other can rest anywhere, and are often a hair from whole.
        plainer = self.simplifier().simplify(law.fold(_nearly_whole, variable, call))
        return plainer if self.is_exact(plainer) else law

    def respelled(self, law: Expression) -> Expression:
        """An exact law in its most readable form that is still exact."""
        if law.size > _MOST_RESPELLED or self.shifts.shifts.any():
            return law
        speller = Speller(self.names, self.sample.positive_inputs)
        formula = speller.simplify(law)
        if formula == law or not self.has_room_for(formula):
            return law
        plainer = speller.simplify(self.with_plain_digits(formula))
        return (
            plainer if self.is_exact(plainer) and reading_cost(plainer) < reading_cost(law) else law
        )

    def with_plain_digits(self, law: Expression) -> Expression:
        return _snapped_once(law, self._law_fitter, self._law_criterion, offers_for_a_law)

    def is_exact(self, formula: Expression) -> bool:
        sample = self.sample
        # With as many numbers as rows, any formula is exact.
        if formula.inputs() and 2 * len(formula.constants()) >= max(sample.evidence, len(sample)):
            return False
        with np.errstate(all="ignore"):
            errors = (sample.values_of(formula) - sample.y) / self._error_scales
            return bool(
                np.mean(errors**2) <= exactness.tolerance_for(self.likelihood.precision) ** 2
            )

    def _reassessed(self, fit: Assessment, offers: Callable[[Expression], Offers]) -> Assessment:
        if fit.formula.value is not None or not fit.misfit < math.inf:
            return fit
        fitter = self.likelihood.fitter.weighted(fit.weights)
        spent = fitter.sample.loss.has_scale * len(fit.formula.constants())
        evidence = max(self.sample.evidence - spent, 1.0)
        criterion = Criterion.of(fitter.sample, evidence, self.likelihood.precision)
        return self.likelihood.assess(
            self._snapped(fit.formula, fitter, criterion, offers), fit.noise
        )

    def _snapped(
        self,
        formula: Expression,
        fitter: Fitter,
        criterion: Criterion,
        offers: Callable[[Expression], Offers],
    ) -> Expression:
        simplifier = self.simplifier()

        def tidied(snapped: Expression) -> Expression:
            return simplifier.simplify(snapped).fold(_tidy_number, variable, call)

        for _ in range(_MOST_ROUNDS):
            snapped = _snapped_once(formula, fitter, criterion, offers)
            formula = tidied(snapped)
            if formula.size >= snapped.size:
                formula = formula if _digits(formula) <= _digits(snapped) else snapped
                break
        usual = simplifier.spelled_as_usual(formula)
        if usual != formula and self.has_room_for(usual):
            return tidied(_snapped_once(usual, fitter, criterion, offers))
        return formula

    def _without_idle_bend(self, function: Function, *arguments: Expression) -> Expression:
        """A bend that rests on a row or two can be of any steepness beyond them."""
        formula, sample = call(function, *arguments), self.sample
        for side in arguments if function.name in ("min", "max") else ():
            lost = sample.observations @ (sample.values_of(side) != sample.values_of(formula))
            if lost <= min(_MOST_ROWS_IGNORED, len(sample) // _ROWS_FOR_A_BEND):
                return side
        return formula

    @cached_property
    def _error_scales(self) -> np.ndarray:
        return exactness.error_scales(self.original.y)

    @cached_property
    def _law_fitter(self) -> Fitter:
        scales = self._error_scales
        return self.likelihood.fitter.weighted((scales.min() / scales) ** self.sample.loss.degree)

    @cached_property
    def _law_criterion(self) -> Criterion:
        rows = self._law_fitter.sample
        rounding = self.likelihood.precision * self._error_scales
        floor = max(rows.loss_of(rows.y + rounding), rows.loss_of(rows.y - rounding), 1e-300)
        return Criterion(rows.evidence * rows.loss.nats_per_observation, floor, relative=True)


def _snapped_once(
    formula: Expression,
    fitter: Fitter,
    criterion: Criterion,
    offers: Callable[[Expression], Offers],
) -> Expression:
    tree = to_tree(formula, fitter.language)
    snap(fitter, criterion, tree, np.zeros(tree.values.shape, bool), offers(formula))
    return from_tree(tree, fitter.language)


def _tidy_number(value: float) -> Expression:
    return number(numerals.tidy(value))


def _nearly_whole(value: float) -> Expression:
    return number(round(value) if abs(value - round(value)) < _NEARLY_WHOLE else value)


def _digits(formula: Expression) -> int:
    values = formula.constants().values()
    return sum(len(repr(abs(value))) for value in values if not numerals.is_numeral(value))

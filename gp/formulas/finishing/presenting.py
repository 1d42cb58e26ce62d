"""From a fit to the formula that is shown: respelled, given its errors, rounded, and unshifted."""

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from gp.formulas.expression.numerals import is_numeral
from gp.formulas.expression.tree import Expression, number, variable
from gp.formulas.finishing.offers import places_of_factors
from gp.formulas.finishing.polishing import Polisher
from gp.formulas.finishing.rounding import rounded
from gp.formulas.finishing.uncertainty import Estimate, linearise
from gp.formulas.objective.constraints import total_nats
from gp.formulas.objective.likelihood import Assessment
from gp.formulas.objective.losses import Floats
from gp.formulas.search.settings import Settings

_SAME_FIT = 0.05
"""A new spelling may lose so many nats of fit to rounding."""


@dataclass(frozen=True)
class Finished:
    """A formula over the sample's inputs, as the table has them.

    Attributes:
        misfit: The nats for the rows, and `score` those for the rows and the formula.
        deviance: On the sample's rows, less any strays. With error bars it is χ².
        pinned: Whether it is on the front even if a smaller formula fits better.
    """

    formula: Expression
    misfit: float
    score: float
    deviance: float
    estimate: Estimate | None
    pinned: bool = False

    def substitute(self, inputs: list[int]) -> "Finished":
        formula = self.formula.substitute(lambda index: variable(inputs[index]))
        return replace(self, formula=formula)


@dataclass(frozen=True)
class Presenter:
    polisher: Polisher
    settings: Settings

    def conventional(self, formula: Expression) -> Expression:
        """The formula as a textbook would write it, if that is allowed."""
        respelled = self.polisher.conventions().respell(formula)
        allowed = self.settings.within_limits(self.unshifted(respelled)) and self._obeys(respelled)
        return respelled if allowed else formula

    def respelled(self, fit: Assessment) -> Assessment:
        if (formula := self.conventional(fit.formula)) == fit.formula:
            return fit
        again = self.polisher.likelihood.fit(formula, fit.noise, fit.strays, steps=5)
        return again if again.misfit < fit.misfit + _SAME_FIT else fit

    def finished(
        self, fit: Assessment, score: float, *, exact: bool = False, best: Assessment | None = None
    ) -> Finished:
        """An exact law already has its digits. The deviance is on the rows that `best` keeps."""
        likelihood, formula = self.polisher.likelihood, fit.formula
        sample, kept = likelihood.sample, ~(best or fit).strays
        constants = formula.constants()
        places = [at for at in constants if not is_numeral(constants[at]) or formula.size == 1]
        estimate = None
        if math.isfinite(fit.misfit):
            estimate, factor, roots = linearise(fit, places, likelihood)

            def with_values(values: Floats) -> Expression:
                return fit.formula.replacing(dict(zip(places, map(number, values), strict=True)))

            def harm(values: Floats) -> float:
                with np.errstate(all="ignore"):
                    moves = likelihood.values_of(with_values(values)) - fit.fitted
                    return float(np.sum((roots * moves) ** 2))

            factors = np.isin(places, places_of_factors(formula)).tolist()
            if not exact:
                formula = with_values(rounded(np.array(estimate.values), factor, factors, harm))
            estimate = (
                self._unshifted_estimate(formula, estimate) if sample.loss.has_scale else None
            )
        deviances = likelihood.deviances(likelihood.values_of(formula), fit.noise)
        deviance = (
            np.average(deviances[kept], weights=sample.counts[kept])
            * sample.observations[kept].sum()
        )
        return Finished(self.unshifted(formula), fit.misfit, score, float(deviance), estimate)

    def _obeys(self, formula: Expression) -> bool:
        return total_nats(self.settings.constraints, formula, self.polisher.sample, True) < math.inf

    def unshifted(self, formula: Expression) -> Expression:
        return self.polisher.shifts.to_table(formula)

    def _unshifted_estimate(self, formula: Expression, estimate: Estimate) -> Estimate:
        shifts = self.polisher.shifts
        if formula.size == 1:  # The target's shift is added to the number itself.
            values = tuple(float(value + shifts.shifts[-1]) for value in estimate.values)
            return msgspec.structs.replace(estimate, values=values)
        marked = formula.replacing(dict.fromkeys(estimate.places, number(math.inf)))
        marks = [
            at for at, value in self.unshifted(marked).constants().items() if value == math.inf
        ]
        return msgspec.structs.replace(estimate, places=tuple(marks))

"""A search with units: first over dimensionless groups, and then with constants that have units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evosearch.control.budget import Clock
from evosearch.state import SearchState
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, call
from gp.formulas.objective.likelihood import Assessment
from gp.formulas.objective.noise import EVEN, noise_models
from gp.formulas.requirements.kinds import Flags, Outputs, Requirement
from gp.formulas.requirements.reading import Requirements
from gp.formulas.requirements.search import RequiredFinisher, RequiredSearch
from gp.formulas.search.main_search import MainSearch
from gp.formulas.search.run import FormulaSearch
from gp.formulas.search.settings import Settings
from gp.formulas.templates.composite import Path
from gp.formulas.units.buckingham import reduction
from gp.formulas.units.consistency import Dimensions
from gp.population import Population

CARRIER_NATS = 3.0
"""For a constant with units, which is a quantity that the table doesn't hold."""

_REDUCED_SHARE, _MOST_LEADS = 0.5, 8
"""The search over groups gets this share of the budget, and hands on so many formulas."""

_SECONDS_AFTER_INTERRUPT = 0.2


@dataclass(frozen=True)
class Consistent(Requirement):
    """Finishing can mend any tree with a constant, so none is turned away in the search."""

    dimensions: Dimensions

    def holds(self, formula: Expression) -> bool:
        return self.dimensions.carriers(formula) is not None

    def plainly_broken(self, trees: Population, outputs: Outputs) -> Flags:
        return np.zeros(len(trees), bool)


def with_consistency(
    requirements: Requirements, dimensions: Dimensions, sample: Sample
) -> Requirements:
    each = [*requirements.each, Consistent("have the target's units", sample, dimensions)]
    key = repr((requirements.key, dimensions.inputs.tolist(), dimensions.target.tolist()))
    return Requirements(each, requirements.anchors, key)


class UnitSearch(RequiredSearch):
    """The sample's columns are in one coherent system of units."""

    def __init__(
        self,
        dimensions: Dimensions,
        requirements: Requirements,
        sample: Sample,
        settings: Settings,
        **rest: Any,
    ) -> None:
        self.dimensions = dimensions
        self._leads: list[Expression] = []
        required = with_consistency(requirements, dimensions, sample)
        super().__init__(required, sample, settings, **rest)

    def run(
        self,
        clock: Clock,
        seed: int,
        state: SearchState | None,
        checkpoint: Path,
        focus: Callable[[Expression], Sample | None] | None,
    ) -> None:
        if self.has_answer:
            return
        if self._search_groups(Clock(_REDUCED_SHARE * clock.remaining), seed):
            self.finisher.finish([], clock)
        else:
            super().run(clock, seed, state, checkpoint, None)

    def _search_groups(self, clock: Clock, seed: int) -> bool:
        """Find some leads. Return whether one is an exact law that meets the requirements."""
        sample, polisher = self.sample, self.polisher
        if not (reduced := reduction(self.dimensions, sample.positive_inputs)):
            return False
        scale = sample.values_of(reduced.scale)
        inputs = np.reshape([sample.values_of(one) for one in reduced.groups], (-1, len(sample)))
        with np.errstate(all="ignore"):
            y, weights = sample.y / scale, sample.weights * (scale / scale.max()) ** 2
        if not (np.isfinite(inputs).all() and np.isfinite(y * y / weights).all()):
            return False
        # A ratio to the scale has even noise if the target has relative noise.
        is_even = not any(noise.power for noise in polisher.likelihood.noise_models)
        ratios = replace(
            sample,
            inputs=inputs,
            y=y,
            weights=weights if is_even else sample.weights,
            low=inputs.min(axis=1),
            high=inputs.max(axis=1),
            features=list(range(len(inputs))),
            derived={},
            cycles={},
            everyday=False,
        )
        search = FormulaSearch(
            ratios,
            replace(self.settings, n_outputs=round(2 * self.settings.n_outputs / _REDUCED_SHARE)),
            noise_models=[EVEN] if is_even else noise_models("auto", y, sample.loss, False),
            allows_strays=polisher.likelihood.allows_strays,
            seeds=[],
            written=[],
        )

        def take_leads() -> None:
            for one in search.finisher.answer.formulas[:_MOST_LEADS]:
                whole = call(
                    "mul", reduced.scale, one.formula.substitute(reduced.groups.__getitem__)
                )
                lead = polisher.simplifier().simplify(polisher.shifts.to_search(whole))
                self._leads += [lead] * (
                    polisher.simplifier().allows(lead) and polisher.has_room_for(lead)
                )

        try:
            search.run(clock, seed, None, None, None)
        except KeyboardInterrupt:
            take_leads()
            if self._leads:
                self.finisher.finish([], Clock(_SECONDS_AFTER_INTERRUPT))
            raise
        take_leads()
        self.result = search.result
        law = polisher.exact(self._leads[0]) if self._leads else None
        if not law or not self.settings.within_limits(law := polisher.shifts.to_table(law)):
            return False
        return self.requirements.are_met_by(law)

    def _new_finisher(self) -> RequiredFinisher:
        finisher = _Finisher(self.polisher, self.settings, self._written, self.requirements)
        finisher.dimensions, finisher.leads = self.dimensions, self._leads
        return finisher

    def _main_search(self, seeds: Sequence[Expression]) -> MainSearch:
        return super()._main_search([*seeds, *map(self.polisher.shifts.to_table, self._leads)])


class _Finisher(RequiredFinisher):
    dimensions: Dimensions
    leads: list[Expression]

    def finish(self, finalists: Sequence[Expression], clock: Clock) -> None:
        first = [*finalists[:1], *self.leads[:2]]
        super().finish(
            list(dict.fromkeys([*first, *finalists[1:4], *self.leads, *finalists])), clock
        )

    def _admitted(self, fit: Assessment, trusted: bool = False) -> Assessment | None:
        likelihood = self.polisher.likelihood
        if (formula := self.dimensions.repaired(fit.formula, fit.exact)) != fit.formula:
            if not self.polisher.has_room_for(formula):
                return None
            noise = fit.noise
            fit = (
                self._as_it_stands(formula, noise)
                if fit.exact
                else likelihood.assess(formula, noise)
            )
        nats = CARRIER_NATS * len(self.dimensions.carriers(fit.formula) or ())
        return super()._admitted(replace(fit, structure=fit.structure + nats), trusted)
